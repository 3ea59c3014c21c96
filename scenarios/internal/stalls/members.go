package stalls

import (
	"cmp"
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

// Attribute takes a cluster's stalls, each on the member that logged it, and returns them in order,
// each on the member whose disk it was. late is when the leader's heartbeats were overdue.
//
// A wait for the database's lock and a timed sync are a member's own. A wait for raft is the
// leader's doing if the leader stood still too, or if most members did. And it is not the leader's
// if it waited for a majority whose syncs were timed.
func Attribute(c *evidence.Cluster, late schedule.Windows) (stalls []evidence.Stall) {
	// timed is when each member was in a timed sync, raft when its raft loop stood still for any reason.
	timed, raft := make([]cover, len(c.Members)+1), make([]cover, len(c.Members)+1)
	for _, stall := range c.Stalls {
		number, whole := stall.On.Number(), spanAt(stall.T, stall.Duration)
		if stall.File != evidence.FileDB {
			raft[number] = append(raft[number], whole)
		}
		if stall.File == evidence.FileWAL {
			timed[number] = append(timed[number], whole)
		}
	}
	var overdue cover
	for _, w := range late {
		overdue = append(overdue, span{w.From, w.To})
	}
	majority := func(each []cover, s span) bool {
		return 2*len(slices.DeleteFunc(slices.Clone(each), func(own cover) bool { return !own.most(s) })) > len(c.Members)
	}
	// For each leader: the waits for raft that it logged, and those that it caused.
	felt, caused := make([][]span, len(timed)), make([][]span, len(timed))
	for _, stall := range c.Stalls {
		number, whole, leader := stall.On.Number(), spanAt(stall.T, stall.Duration), c.LeaderAt(stall.T)
		switch {
		case stall.File != evidence.FileUnsure:
			stalls = append(stalls, stall)
		case majority(timed, whole), timed[leader].most(whole), len(timed[leader].touching(span{whole.from, whole.from + slow})) > 0:
			// Those syncs are held already, and the waits may outlast them by an election.
		case number == leader:
			felt[leader] = append(felt[leader], whole)
		case leader != 0 && (raft[leader].most(whole) || overdue.most(whole) || !c.Members[leader-1].Logged && majority(raft, whole)):
			caused[leader] = append(caused[leader], whole)
		default:
			stalls = append(stalls, stall)
		}
	}
	for leader := range felt {
		others := union(caused[leader], 0)
		for _, whole := range union(append(felt[leader], others...), 0) {
			stall := hold{whole, evidence.FileUnsure}.stall()
			if stall.On = evidence.MemberNumber(leader); len(others.touching(whole)) > 0 {
				stall.File = evidence.FileWAL // A leader's database holds up no follower.
			}
			stalls = append(stalls, stall)
		}
	}
	sortStalls(stalls)
	return stalls
}

// most reports whether c covers over half of s.
func (c cover) most(s span) bool {
	left := s.length()
	for _, part := range c.touching(s) {
		left -= min(part.to, s.to) - max(part.from, s.from)
	}
	return 2*left < s.length()
}

func sortStalls(stalls []evidence.Stall) {
	slices.SortStableFunc(stalls, func(a, b evidence.Stall) int { return cmp.Compare(a.T, b.T) })
}

// fitMembers fits each member's holds to the requests that its own disk held up.
func fitMembers(s *evidence.Scenario, requests []schedule.Request, scale float64) (holds []evidence.Stall) {
	for i := range s.Cluster.Members {
		own, on := *s, evidence.MemberNumber(i+1)
		own.Stalls = slices.DeleteFunc(slices.Clone(s.Stalls), func(stall evidence.Stall) bool { return stall.On != on })
		own.SlowSyncs = slices.DeleteFunc(slices.Clone(s.SlowSyncs), func(sync evidence.SlowSync) bool { return sync.Member != i+1 })
		if len(own.Stalls) == 0 {
			continue
		}
		for _, h := range fit(&own, seenBy(&own, i+1, requests), scale, i+1) {
			h.On = on
			holds = append(holds, h)
		}
	}
	sortStalls(holds)
	return holds
}

// seenBy returns the requests as one member's disk bears on them. Another member's writes pass
// through its WAL, but wait for it only while it leads.
func seenBy(own *evidence.Scenario, member int, requests []schedule.Request) []schedule.Request {
	var wal []span
	for _, stall := range own.Stalls {
		if stall.File == evidence.FileWAL {
			wal = append(wal, spanAt(stall.T, stall.Duration))
		}
	}
	held, seen := union(wal, 0), slices.Clone(requests)
	leads := func(t units.Seconds) bool { return own.Cluster.LeaderAt(t) == member }
	for i := range seen {
		r := &seen[i]
		if r.Logged == nil || r.Member == member || leads(r.Logged.T) && leads(r.Logged.End()) && held.most(spanAt(r.Logged.T, r.Logged.Duration)) {
			continue
		}
		r.Logged, r.Serializable = nil, true
	}
	return seen
}
