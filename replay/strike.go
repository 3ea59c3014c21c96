package replay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/etcdreplay/etcd-replay/replay/internal/links"
	"github.com/etcdreplay/etcd-replay/replay/internal/neighbor"
	"github.com/etcdreplay/etcd-replay/replay/internal/repeat"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// castAhead is how long before a stall begins its role is given to a member.
const castAhead = 50 * time.Millisecond

// startFaults arms the injectors and the links, and starts the neighbours. stop ends all and notes what they did.
func (r *runner) startFaults(ctx context.Context, start time.Time) (stop func() error, err error) {
	ctx, cancel := context.WithCancel(ctx)
	castCtx, stopCasting := context.WithCancel(ctx)
	var casting sync.WaitGroup
	var given []results.LinkFault
	stop = func() (err error) {
		defer cancel()
		stopCasting()
		casting.Wait()
		if len(given) == len(r.run.Faults.Links) {
			r.run.Faults.Links = given
		}
		if r.etcd.Links != nil {
			r.etcd.Links.Disarm()
		}
		for _, m := range r.members {
			if m.Injector != nil {
				m.Injector.Disarm()
			}
		}
		r.noteHolds(r.run)
		r.noteWriters(r.run, func(writer *neighbor.Neighbor) *results.Neighbor {
			did, writeErr := writer.Stop()
			err = errors.Join(err, writeErr)
			return did
		})
		return err
	}
	if err := r.startWriters(ctx, start); err != nil {
		return nil, errors.Join(err, stop())
	}
	faults := &r.run.Faults
	steady := links.Faults{Delay: faults.PeerDelay.Duration()}
	if faults.On.PeerDelay != evidence.Everyone {
		steady.Distant = membersOf(faults.On.PeerDelay, len(r.members), firstLeader)[0]
	}
	if r.etcd.Links != nil {
		r.etcd.Links.Arm(start, steady)
	}
	// The logged holds come first among the stalls. Those that name a member follow its role.
	inScenes, played := 0, faults.LoggedStalls && pooled(r.plan) != nil
	if played {
		inScenes = len(faults.Stalls) - len(r.opts.Stalls)
	}
	byRole := r.armInjectors(start, faults.Stalls[inScenes:])
	casting.Go(func() { r.cast(castCtx, start, byRole) })
	if played {
		scenes := r.scenes(faults.Stalls[:inScenes])
		casting.Go(func() { given = r.play(castCtx, start, scenes, steady) })
	}
	return stop, nil
}

// startRepeats sets the log's pauses, defragmentations and compactions going.
func (r *runner) startRepeats(ctx context.Context, start time.Time) (await func(cutShort bool) ([]results.Finding, error)) {
	members := make([]repeat.Member, len(r.members))
	for i, m := range r.members {
		members[i] = repeat.Member{PID: m.PID(), Endpoint: m.Endpoint}
	}
	return r.repeats.Start(ctx, members, &r.parts, start)
}

// startWriters starts one competing writer on each disk that is to have one.
func (r *runner) startWriters(ctx context.Context, start time.Time) (err error) {
	for i, m := range r.members {
		hasOne := func(other *member) bool { return other.writer != nil && other.device == m.device && m.limit.IsZero() }
		if !m.neighbor || slices.ContainsFunc(r.members[:i], hasOne) {
			continue
		}
		walSyncs := func() results.Buckets {
			now, _ := m.stats(ctx) // The death of an etcd is noticed elsewhere.
			return now.WALSync
		}
		if m.writer, err = neighbor.Start(ctx, m.dir, m.syncs.Backend, r.opts.Neighbor, r.opts.NeighborRate, start, walSyncs); err != nil {
			return err
		}
	}
	return nil
}

// armInjectors gives each member the stalls that are known to be its own, and returns the others in order.
func (r *runner) armInjectors(start time.Time, stalls []scenarios.Stall) (byRole []scenarios.Stall) {
	own := make([][]scenarios.Stall, len(r.members))
	for _, stall := range stalls {
		if (stall.On == evidence.Leader || stall.On == evidence.Follower) && r.quorum != nil && stall.T.Duration() > castAhead {
			byRole = append(byRole, stall)
			continue
		}
		for _, number := range membersOf(stall.On, len(r.members), firstLeader) {
			own[number-1] = append(own[number-1], stall)
		}
	}
	for i, m := range r.members {
		if m.Injector != nil {
			m.Injector.Arm(start, own[i], m.syncDelay)
		}
	}
	slices.SortStableFunc(byRole, func(a, b scenarios.Stall) int { return cmp.Compare(a.T, b.T) })
	return byRole
}

// cast gives each stall to the member that has its role by then.
func (r *runner) cast(ctx context.Context, start time.Time, stalls []scenarios.Stall) {
	for _, stall := range stalls {
		select {
		case <-time.After(time.Until(start.Add(stall.T.Duration() - castAhead))):
		case <-ctx.Done():
			return
		}
		for _, number := range membersOf(stall.On, len(r.members), r.quorum.Leader()) {
			r.members[number-1].Injector.Add(stall)
		}
	}
}

// noteHolds notes in run what the injectors have done so far.
func (r *runner) noteHolds(run *results.Run) {
	run.Faults.Held = nil
	for i, m := range r.members {
		if m.Injector == nil {
			continue
		}
		for _, held := range m.Injector.Held() {
			if len(r.members) > 1 {
				held.On = evidence.MemberNumber(i + 1)
			}
			run.Faults.Held = append(run.Faults.Held, held)
		}
		if why := m.Injector.Untimed(); why != nil && !run.Found(results.FindingUntimed) {
			run.Note(results.Finding{Kind: results.FindingUntimed, Detail: why.Error()})
		}
	}
	slices.SortStableFunc(run.Faults.Held, func(a, b scenarios.Stall) int { return cmp.Compare(a.T, b.T) })
}

// noteWriters notes in run what each competing writer did. The run's own is the first.
func (r *runner) noteWriters(run *results.Run, did func(*neighbor.Neighbor) *results.Neighbor) {
	for i, m := range slices.Backward(r.members) {
		if m.writer == nil {
			continue
		}
		if run.Faults.Neighbor = did(m.writer); run.Cluster != nil {
			run.Cluster.Members[i].Neighbor = run.Faults.Neighbor
		}
	}
}
