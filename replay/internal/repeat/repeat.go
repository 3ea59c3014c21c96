// Package repeat makes the causes of a log's episodes happen again to a real etcd: it stops a
// member's process, or has it defragment or compact a store of the logged size. The disk's
// episodes are the injector's, the network's are the links', and large reads are in the plan.
package repeat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/replay/internal/cast"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

// Schedule is what is to be done to etcd during a run. The zero value does nothing.
type Schedule struct {
	// Findings say which episodes are assumed to be the disk's, are sent with the plan, or are left out.
	Findings []results.Finding

	strikes []*strike
	client  *clientv3.Client
}

type strike struct {
	evidence.Strike
	cause evidence.Cause
	at    time.Duration
	// member is the logged one that it struck, or 0 for every member.
	member int
	// revision is what a compaction compacts to.
	revision int64
	took     time.Duration
}

// Member is a running etcd.
type Member struct {
	PID      int
	Endpoint string
}

// Of sorts a plan's episodes by what becomes of them on so many members. Speed moves a strike, and
// never shortens it.
func Of(plan *schedule.Plan, speed results.Speed, members int) *Schedule {
	s, scenario := &Schedule{}, plan.Scenario
	var outages []evidence.Outage
	if c := scenario.Cluster; c != nil && c.Pooled {
		outages = c.Outages
	}
	for i := range scenario.Episodes {
		e := &scenario.Episodes[i]
		member, known := struck(scenario, e)
		switch {
		case e.Cause == evidence.CauseDisk:
		case e.Cause == evidence.CauseUnknown:
			if slices.ContainsFunc(scenario.Stalls, func(stall evidence.Stall) bool { return e.Overlaps(stall.T, stall.Duration) }) {
				s.count(results.FindingDiskAssumed, e.Cause)
			}
		case e.Cause == evidence.CauseNetwork && slices.ContainsFunc(outages, func(o evidence.Outage) bool { return e.Overlaps(o.T, o.Duration) }):
			s.count(results.FindingLinksRepeated, e.Cause)
		case !known && !slices.ContainsFunc(scenario.Requests, func(r evidence.Request) bool { return e.Overlaps(r.T, r.Duration) }):
			// It struck another member, and this one felt nothing.
		case e.Cause == evidence.CauseLargeRead && known:
			s.count(results.FindingReadsRepeated, e.Cause)
		case s.add(e, member, plan.End, speed):
		case members > 1:
			s.count(results.FindingNotRepeated, e.Cause)
		default:
			s.count(results.FindingLeftOut, e.Cause)
		}
	}
	slices.SortStableFunc(s.strikes, func(a, b *strike) int { return cmp.Compare(a.at, b.at) })
	return s
}

// struck returns the logged member that an episode struck, or 0 if the scenario numbers none.
// known means that the scenario has that member's log.
func struck(s *evidence.Scenario, e *evidence.Episode) (member int, known bool) {
	c := s.Cluster
	switch {
	case c == nil || !c.Pooled:
		return 0, !e.Elsewhere
	case !e.Elsewhere:
		return c.Own, true
	}
	if i := slices.IndexFunc(c.Members, func(m evidence.Member) bool { return m.Name == e.Member }); i >= 0 {
		return i + 1, c.Members[i].Logged
	}
	return c.Own, false
}

func (s *Schedule) count(kind results.FindingKind, cause evidence.Cause) {
	i := slices.IndexFunc(s.Findings, func(f results.Finding) bool { return f.Kind == kind && f.Subject == string(cause) })
	if i < 0 {
		i, s.Findings = len(s.Findings), append(s.Findings, results.Finding{Kind: kind, Subject: string(cause)})
	}
	s.Findings[i].Count++
}

// add takes an episode's strikes that fall into the run, and reports whether there were any.
func (s *Schedule) add(e *evidence.Episode, member int, end time.Duration, speed results.Speed) (added bool) {
	if e.Cause != evidence.CausePaused && e.Cause != evidence.CauseDefrag && e.Cause != evidence.CauseCompaction {
		return false
	}
	for _, logged := range e.Strikes {
		at := (e.T + logged.After).Duration()
		if at < 0 {
			logged.Duration, at = logged.Duration+units.Millis(at), 0
		}
		if logged.Duration > 0 && at <= end {
			s.strikes, added = append(s.strikes, &strike{Strike: logged, cause: e.Cause, at: speed.Scale(at), member: member}), true
		}
	}
	return added
}

// End is when the last strike is expected to be over.
func (s *Schedule) End() (end time.Duration) {
	for _, k := range s.strikes {
		end = max(end, k.at+k.Duration.Duration())
	}
	return end
}

// Spans are when the strikes are expected to be at work.
func (s *Schedule) Spans() (spans []cast.Span) {
	for _, k := range s.strikes {
		spans = append(spans, cast.Span{From: k.at, To: k.at + k.Duration.Duration()})
	}
	return spans
}

// Start sets the strikes going, each on the member that has its part by then. Await waits for all of
// them, or cuts them short, and says how long they took. Either way it leaves the processes running.
func (s *Schedule) Start(ctx context.Context, members []Member, parts *cast.Parts, start time.Time) (await func(cutShort bool) ([]results.Finding, error)) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	errs := make([]error, len(s.strikes))
	for i, k := range s.strikes {
		running.Go(func() {
			if until(ctx, start.Add(k.at)) != nil {
				return
			}
			began := time.Now()
			victims := members
			if player := parts.Player(k.member); player > 0 || k.cause == evidence.CauseCompaction {
				victims = members[max(player-1, 0):][:1] // A compaction reaches the others by itself.
			}
			var striking errgroup.Group
			for _, victim := range victims {
				striking.Go(func() error { return s.strike(ctx, k, victim) })
			}
			if err := striking.Wait(); err != nil && ctx.Err() == nil {
				errs[i] = fmt.Errorf("cannot repeat the episode (%s) at %v: %w", k.cause, k.at.Round(time.Millisecond), err)
			}
			k.took = time.Since(began)
		})
	}
	return func(cutShort bool) ([]results.Finding, error) {
		defer cancel()
		if cutShort {
			cancel()
		}
		running.Wait()
		return s.outcomes(), errors.Join(errs...)
	}
}

func (s *Schedule) strike(ctx context.Context, k *strike, victim Member) (err error) {
	switch k.cause {
	case evidence.CauseDefrag:
		_, err = s.client.Defragment(ctx, victim.Endpoint)
	case evidence.CauseCompaction:
		// The plan's own compaction may just have taken the same history.
		if _, err = s.client.Compact(ctx, k.revision, clientv3.WithCompactPhysical()); errors.Is(err, rpctypes.ErrCompacted) {
			err = nil
		}
	default:
		err = pause(ctx, victim.PID, k.Strike)
	}
	return err
}

// pause stops the process for the whole strike or, as a CPU quota would, for most of each period.
func pause(ctx context.Context, pid int, k evidence.Strike) error {
	from := time.Now()
	end, period := from.Add(k.Duration.Duration()), cmp.Or(k.Period, k.Duration).Duration()
	for ; from.Before(end) && ctx.Err() == nil; from = from.Add(period) {
		if until(ctx, from.Add(k.Runs.Duration())) != nil {
			break
		}
		if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
			return err
		}
		_ = until(ctx, from.Add(min(period, end.Sub(from)))) // Cut short or not, it must go on.
		if err := syscall.Kill(pid, syscall.SIGCONT); err != nil {
			return err
		}
	}
	return nil //nolint:nilerr // being stopped is no failure
}

// outcomes sets the longest strike of each cause beside the log's.
func (s *Schedule) outcomes() (found []results.Finding) {
	for _, k := range s.strikes {
		if k.took == 0 {
			continue
		}
		i := slices.IndexFunc(found, func(f results.Finding) bool { return f.Subject == string(k.cause) })
		if i < 0 {
			i, found = len(found), append(found, results.Finding{Kind: results.FindingRepeated, Subject: string(k.cause)})
		}
		f := &found[i]
		f.Count, f.Time, f.Logged = f.Count+1, max(f.Time, units.Millis(k.took)), max(f.Logged, k.Duration)
	}
	return found
}

func until(ctx context.Context, t time.Time) error {
	select {
	case <-time.After(time.Until(t)):
	case <-ctx.Done():
	}
	return ctx.Err()
}
