// Package pool makes the scenario of a whole cluster from one member's and what its peers logged.
package pool

import (
	"cmp"
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/event"
)

// Members moves what all members logged into the scenario's own lists. It leaves a lone member's as it is.
func Members(s *evidence.Scenario) {
	if s.Cluster == nil {
		s.Cluster = assumed(s)
	}
	c := s.Cluster
	if c == nil || c.Pooled {
		return
	}
	for i := range s.Requests {
		s.Requests[i].Member = c.Own
	}
	for i := range s.SlowSyncs {
		s.SlowSyncs[i].Member = c.Own
	}
	s.Requests, s.Stalls, s.Members = once(slices.Concat(s.Requests, c.Requests)), c.Stalls, len(c.Members)
	s.ReadRounds, s.SlowSyncs, s.Episodes = append(s.ReadRounds, c.ReadRounds...), append(s.SlowSyncs, c.SlowSyncs...), append(s.Episodes, c.Episodes...)
	slices.SortStableFunc(s.Requests, func(a, b evidence.Request) int { return cmp.Compare(a.T, b.T) })
	slices.SortStableFunc(s.Episodes, func(a, b evidence.Episode) int { return a.Number - b.Number })
	for i := range s.Requests {
		s.End = max(s.End, s.Requests[i].End())
	}
	for _, stall := range s.Stalls {
		s.End = max(s.End, stall.T+units.Seconds(stall.Duration))
	}
	s.Cluster = &evidence.Cluster{Members: c.Members, Own: c.Own, Pooled: true, Leaders: c.Leaders, Outages: c.Outages}
}

// once keeps one request of a write that several members were slow to apply: that of the member
// that was called, which alone also waited for raft, or else the slowest.
func once(all []evidence.Request) (kept []evidence.Request) {
	byID := map[uint64]int{}
	for _, r := range all {
		switch first, seen := byID[r.ID]; {
		case !seen || r.ID == 0 || kept[first].Member == r.Member:
			byID[r.ID], kept = len(kept), append(kept, r)
		case kept[first].Duration <= kept[first].Apply && (r.Duration > r.Apply || r.Duration > kept[first].Duration):
			kept[first] = r
		}
	}
	return kept
}

// assumed is the cluster of a scenario that kept only one member's log, or nil if that had no peers.
// The member is a follower, unless its own trouble delayed heartbeats or cost an election.
func assumed(s *evidence.Scenario) *evidence.Cluster {
	size := s.Members | 1
	if s.Source != evidence.SourceEtcd || size == 1 || size > evidence.MaxMembers {
		return nil
	}
	c := &evidence.Cluster{Members: make([]evidence.Member, size), Own: size}
	own := &c.Members[size-1]
	own.Logged = true
	for i := range s.Episodes {
		e := &s.Episodes[i]
		if e.Cause != evidence.CauseDisk && e.Cause != evidence.CausePaused && e.Cause != evidence.CauseDefrag {
			continue
		}
		if e.Elsewhere {
			// The worst takes the first seat, which leads: a follower's trouble is not felt by its peers.
			if seat := slices.IndexFunc(c.Members[:size-1], func(m evidence.Member) bool { return m.Name == "" || m.Name == e.Member }); seat >= 0 {
				c.Members[seat].Name = e.Member
			}
			continue
		}
		own.Name = cmp.Or(own.Name, e.Member)
		if e.Cost.Elections > 0 || slices.ContainsFunc(e.Proofs, func(p evidence.Proof) bool { return p.Shows == string(event.LateHeartbeat) }) {
			c.Leaders = []evidence.Leadership{{Member: size}}
		}
	}
	for _, stall := range s.Stalls {
		stall.On = evidence.MemberNumber(size)
		c.Stalls = append(c.Stalls, stall)
	}
	return c
}

// LeaderFirst renumbers a pooled scenario's members so that the first leads at time 0, as in a
// replay. Where no log shows who led, that is the member that logged least.
func LeaderFirst(s *evidence.Scenario) {
	c := s.Cluster
	if c == nil {
		return
	}
	leader := c.LeaderAt(0)
	if leader == 0 {
		logged := make([]int, len(c.Members)+1)
		for i := range s.Requests {
			logged[s.Requests[i].Member]++
		}
		leader = 1 + slices.Index(logged[1:], slices.Min(logged[1:]))
	}
	swap := func(number *int) {
		switch *number {
		case leader:
			*number = 1
		case 1:
			*number = leader
		}
	}
	swap(&c.Own)
	c.Members[0], c.Members[leader-1] = c.Members[leader-1], c.Members[0]
	for i := range c.Leaders {
		swap(&c.Leaders[i].Member)
	}
	for i := range c.Outages {
		swap(&c.Outages[i].Member)
	}
	for i := range s.Requests {
		swap(&s.Requests[i].Member)
	}
	for i := range s.SlowSyncs {
		swap(&s.SlowSyncs[i].Member)
	}
	for i, stall := range s.Stalls {
		number := stall.On.Number()
		swap(&number)
		s.Stalls[i].On = evidence.MemberNumber(number)
	}
}
