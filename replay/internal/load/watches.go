package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/pkg/v3/adt"

	"github.com/etcdreplay/etcd-replay/replay/internal/store"
	"github.com/etcdreplay/etcd-replay/replay/internal/wire"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// watches keeps the plan's watches open, and an account of the events that each is owed.
type watches struct {
	g *Generator
	// ctx ends the watches.
	ctx   context.Context
	close context.CancelFunc
	// streams has one for each connection, which its watches share as they do in client/v3.
	streams []*wire.Stream
	// patience is how long the end of a run waits for the next event that is owed.
	patience time.Duration
	// someLag and someResume say what kinds of watch the plan has.
	someLag, someResume bool
	// lagging ends when the plan's requests have.
	lagging context.Context
	hurryUp context.CancelFunc

	mu     sync.Mutex
	opened []*watch
	// bySpan finds the watches of a key.
	bySpan adt.IntervalTree
	// history holds every acknowledged change, if some watch is to begin in the past.
	history []change
	// owed counts the entries of every watch's owed.
	owed   int
	events int64
	missed int
	broken error
}

// watch is one watch's account. An event can come before its write's reply or after it.
type watch struct {
	span store.Span
	from int64
	// timed is false for a watch that lags, whose delays are its own doing.
	timed bool
	// owed are the acknowledged writes that it has not heard of, and early the times at which it
	// heard of writes that are not acknowledged. Both are by revision. An event that is not timed
	// holds no sample.
	owed  map[int64]*heldSample
	early map[int64]time.Duration
	// matched is the last write that was found to concern it.
	matched int64
}

type change struct {
	key      string
	revision int64
}

func newWatches(g *Generator, plan *scenarios.Plan) *watches {
	ctx, cancel := context.WithCancel(context.Background())
	w := &watches{g: g, ctx: ctx, close: cancel, patience: 10 * time.Second, bySpan: adt.NewIntervalTree()}
	w.lagging, w.hurryUp = context.WithCancel(ctx)
	for i := range plan.Requests {
		if request := &plan.Requests[i]; request.Op == scenarios.OpWatch {
			w.someLag, w.someResume = w.someLag || request.Lag > 0, w.someResume || request.Pinned
		}
	}
	return w
}

// open starts a watch as kube-apiserver's cache does, and returns when etcd has confirmed it.
func (w *watches) open(ctx context.Context, request *scenarios.Request) error {
	account, stream := w.add(request), w.streams[w.g.clientOf(request.Conn)]
	if request.Lag > 0 {
		// Its pauses must hold up no other watch.
		stream = w.g.conns[len(w.g.conns)-1].NewStream(w.ctx)
	}
	sent := &wire.Watch{Key: request.Key, End: request.RangeEnd, From: account.from, PrevKV: !request.NoPrevKV}
	sent.Heard = func(revisions []int64) {
		w.receive(account, revisions)
		w.pause(request.Lag)
	}
	sent.Ended = func(err error) {
		if w.g.guest() && errors.Is(err, rpctypes.ErrCompacted) {
			// The cluster's own compactions come when they please, and may be ahead of all that the run has seen.
			raise(&w.g.compacted, sent.Compacted)
			w.g.sawRevision(sent.Compacted)
			w.overtaken(account, *request)
		} else if (request.Lag > 0 || request.Pinned) && errors.Is(err, rpctypes.ErrCompacted) && sent.From < w.g.compacted.Load() {
			w.overtaken(account, *request)
		} else {
			w.broke(account, err)
		}
	}
	return stream.Watch(ctx, sent)
}

// add opens an account. A write that is acknowledged from here on either lies before it or is owed to it.
func (w *watches) add(request *scenarios.Request) *watch {
	w.mu.Lock()
	defer w.mu.Unlock()
	account := &watch{
		span: store.Span{Key: request.Key, End: request.RangeEnd}, from: w.g.revision.Load() + 1, timed: request.Lag == 0,
		owed: map[int64]*heldSample{}, early: map[int64]time.Duration{},
	}
	if request.Pinned {
		const firstWrite = 2
		account.from = max(account.from-request.Behind, w.g.compacted.Load()+1, firstWrite)
		for _, past := range w.history {
			if account.span.Has(past.key) {
				w.owe(account, past.revision, nil)
			}
		}
	}
	w.opened = append(w.opened, account)
	w.bySpan.Insert(intervalOf(account.span), account)
	return account
}

func (w *watches) pause(lag time.Duration) {
	if lag > 0 {
		select {
		case <-time.After(lag):
		case <-w.lagging.Done():
		}
	}
}

// overtaken is a watch that was planned to be behind, and whose next events a planned compaction
// has taken. That is no fault of etcd's. It begins again at the newest revision, as kube-apiserver's does.
func (w *watches) overtaken(account *watch, request scenarios.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	account.from = math.MaxInt64
	for revision := range account.owed {
		w.writeOff(account, revision)
	}
	request.Pinned = false
	go func() { _ = w.open(w.ctx, &request) }() // A failure is noted where it happens.
}

// intervalOf spells a span for the tree, in which "" stands for no end.
func intervalOf(span store.Span) adt.Interval {
	switch key := cmp.Or(span.Key, "\x00"); span.End {
	case "":
		return adt.NewStringAffinePoint(key)
	case "\x00":
		return adt.NewStringAffineInterval(key, "")
	default:
		return adt.NewStringAffineInterval(key, span.End)
	}
}

func (w *watches) broke(account *watch, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx.Err() == nil {
		w.broken = fmt.Errorf("the watch on %q broke: %w", account.span.Key, err)
	}
}
