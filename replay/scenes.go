package replay

import (
	"context"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/replay/internal/cast"
	"github.com/etcdreplay/etcd-replay/replay/internal/links"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// sceneAhead is how long before a scene its parts are settled. It takes in the requests that are
// under way when a fault strikes.
const sceneAhead = 200 * time.Millisecond

// A scene is logged faults that follow each other closely. They name the logged members.
type scene struct {
	cast.Span
	stalls []scenarios.Stall
	links  []results.LinkFault
}

// pooled returns the cluster of a plan that has all members' logs, or nil.
func pooled(plan *scenarios.Plan) *evidence.Cluster {
	if c := plan.Scenario.Cluster; c != nil && c.Pooled {
		return c
	}
	return nil
}

// scenes groups the logged holds, the link faults and the strikes.
func (r *runner) scenes(holds []scenarios.Stall) (scenes []scene) {
	spans := r.repeats.Spans()
	for _, hold := range holds {
		spans = append(spans, cast.Span{From: hold.T.Duration(), To: hold.T.Duration() + hold.Duration.Duration()})
	}
	for _, link := range r.run.Faults.Links {
		spans = append(spans, cast.Span{From: link.T.Duration(), To: link.End().Duration()})
	}
	for _, span := range cast.Scenes(spans, 2*sceneAhead) {
		outside := func(t units.Seconds) bool { return t.Duration() < span.From || t.Duration() > span.To }
		scenes = append(scenes, scene{
			Span:   span,
			stalls: slices.DeleteFunc(slices.Clone(holds), func(s scenarios.Stall) bool { return outside(s.T) }),
			links:  slices.DeleteFunc(slices.Clone(r.run.Faults.Links), func(l results.LinkFault) bool { return outside(l.T) }),
		})
	}
	return scenes
}

// play gives each scene's faults to the members that have the logged ones' roles by then, on top
// of the steady delay. It returns the link faults as it gave them.
func (r *runner) play(ctx context.Context, start time.Time, scenes []scene, steady links.Faults) (given []results.LinkFault) {
	logged := pooled(r.plan)
	for _, s := range scenes {
		select {
		case <-time.After(time.Until(start.Add(s.From - sceneAhead))):
		case <-ctx.Done():
			return given
		}
		r.parts.Lead(logged.LeaderAt(units.Seconds(float64(s.From)*float64(r.opts.Speed))), r.quorum.Leader())
		for _, stall := range s.stalls {
			player := r.parts.Player(stall.On.Number())
			stall.On = evidence.MemberNumber(player)
			r.members[player-1].Injector.Add(stall)
		}
		for i, link := range s.links {
			s.links[i].Member = r.parts.Player(link.Member)
		}
		if steady.Timed = s.links; len(s.links) > 0 {
			r.etcd.Links.Arm(start, steady)
			given = append(given, s.links...)
		}
	}
	return given
}

// assumptions says what a cluster's logged stalls take for granted.
func (r *runner) assumptions() []results.Finding {
	switch c := pooled(r.plan); {
	case len(r.members) == 1:
	case c == nil:
		return []results.Finding{{Kind: results.FindingEveryMember, Count: int64(len(r.members))}}
	case c.Logs() < len(r.members):
		return []results.Finding{{Kind: results.FindingUnlogged, Count: int64(len(r.members) - c.Logs())}}
	}
	return nil
}
