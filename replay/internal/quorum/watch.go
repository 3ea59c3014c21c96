package quorum

import (
	"context"
	"slices"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/etcdreplay/etcd-replay/replay/internal/wire"
	"github.com/etcdreplay/etcd-replay/results"
)

// silentAfter is how old a member's last answer may be. It allows for a long link.
const silentAfter = time.Second

// Watcher keeps the Account of a running cluster.
type Watcher struct {
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	account Account
	latest  []Status
	heard   []time.Time
}

// Watch follows the members, each on its own connection, on a clock that reads 0 at start.
// first is what they answered just before.
func Watch(members []*wire.Conn, first []Status, start time.Time, electionTimeout time.Duration) *Watcher {
	return WatchSome(members, len(members), first, start, electionTimeout)
}

// WatchSome is Watch for members of a cluster of the given size.
func WatchSome(members []*wire.Conn, size int, first []Status, start time.Time, electionTimeout time.Duration) *Watcher {
	w := &Watcher{account: Account{ElectionTimeout: electionTimeout, Unseen: size - len(members)}, latest: slices.Clone(first), heard: slices.Repeat([]time.Time{start}, len(members))}
	w.account.Add(0, first)
	ctx, stop := context.WithCancel(context.Background())
	w.stop = stop
	period := results.StatusEvery.Duration()
	for i, conn := range members {
		w.every(ctx, start, func() {
			if status, err := Ask(ctx, conn); err == nil {
				w.mu.Lock()
				w.latest[i], w.heard[i] = status, time.Now()
				w.mu.Unlock()
			}
		})
	}
	// A member that is slow to answer holds up no look.
	w.every(ctx, start.Add(period/5), func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		for i, heard := range w.heard {
			// A member is not to blame for a time in which this process stood still.
			w.latest[i].Age = time.Since(heard)
			w.latest[i].Silent = w.latest[i].Age > silentAfter+w.overslept(start)
		}
		w.account.Add(time.Since(start), w.latest)
	})
	return w
}

// overslept is how much later than it was due this look is.
func (w *Watcher) overslept(start time.Time) time.Duration {
	return max(time.Since(start)-w.account.last-results.StatusEvery.Duration(), 0)
}

func (w *Watcher) every(ctx context.Context, from time.Time, do func()) {
	w.running.Go(func() {
		for period := results.StatusEvery.Duration(); ; do() {
			select {
			case <-time.After(period - time.Since(from)%period):
			case <-ctx.Done():
				return
			}
		}
	})
}

// Ask returns a member's status.
func Ask(ctx context.Context, member *wire.Conn) (Status, error) {
	reply, err := member.Status(ctx)
	if err != nil {
		return Status{}, err
	}
	return StatusOf(reply), nil
}

// StatusOf is what matters here of a member's answer.
func StatusOf(reply *pb.StatusResponse) Status {
	return Status{ID: reply.GetHeader().GetMemberId(), Leader: reply.Leader, Term: reply.RaftTerm, Committed: reply.RaftIndex, Applied: reply.RaftAppliedIndex}
}

// Leader is [Account.Leader].
func (w *Watcher) Leader() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.account.Leader()
}

// Note is [Account.Note].
func (w *Watcher) Note(run *results.Run) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.account.Note(run)
}

// Stop ends the looks.
func (w *Watcher) Stop() {
	w.stop()
	w.running.Wait()
}
