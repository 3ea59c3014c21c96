package machine

import (
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// members is a cluster's, or the lone one.
func members(run *results.Run) []results.Member {
	if c := run.Cluster; c != nil && len(c.Members) > 0 {
		return c.Members
	}
	return []results.Member{{Server: run.Server, Neighbor: run.Faults.Neighbor}}
}

// slowestIn gives the index of the member that spent most of s in slow syncs, and how much. Members
// sync side by side, so their times do not add up.
func (e *evidence) slowestIn(s span) (member int, inSyncs units.Millis) {
	for i, slow := range e.slowByMember {
		if cover := slow.cover(s); cover > inSyncs {
			member, inSyncs = i, cover
		}
	}
	return member, inSyncs
}

// writersBeside is when a competing writer was at work on a member's disk.
func (e *evidence) writersBeside(member int) (writing spans) {
	own := e.members[member].Disk
	for i, m := range e.members {
		if m.Neighbor != nil && (i == member || e.syncs == nil || own != nil && m.Disk != nil && own.DeviceID == m.Disk.DeviceID) {
			for _, burst := range m.Neighbor.Bursts {
				writing.add(spanOf(burst.T, burst.Duration))
			}
		}
	}
	return writing
}

// delayed says that the delay on every sync makes up most of a member's time in its WAL. Where
// syncs were not timed, nothing shows which member was slow, and any will do.
func (e *evidence) delayed(member int) bool {
	faults, leader := &e.run.Faults, 1
	if e.run.Cluster != nil {
		leader = e.run.Cluster.LeaderAt(0)
	}
	for i := range e.members {
		wal := &e.members[i].Server.WALSync
		if (i == member || e.syncs == nil) && faults.On.SyncDelay.Includes(i+1, len(e.members), leader) && 2*faults.SyncDelay*units.Millis(wal.Count) > wal.Sum {
			return true
		}
	}
	return false
}

// onLinks says that what was done to the links accounts for half of a stall. A write that is sent to
// a follower takes two round trips.
func (e *evidence) onLinks(s span) bool {
	faults := &e.run.Faults
	var longestSync units.Millis
	for _, slow := range e.slowSyncs {
		if slow.overlap(s) > 0 {
			longestSync = max(longestSync, slow.longest)
		}
	}
	accounts := func(delay units.Millis) bool { return 4*delay >= s.longest && 2*delay > longestSync }
	var faulty spans
	for _, link := range faults.Links {
		if link.Delay == 0 || accounts(faults.PeerDelay+link.Delay) {
			faulty.add(spanOf(link.T, link.Duration))
		}
	}
	return accounts(faults.PeerDelay) || 2*faulty.cover(s) >= s.length()
}

// inQuorum names what the members' status showed for half of a stall, if anything.
func (e *evidence) inQuorum(s span) Cause {
	if e.run.Cluster == nil {
		return ""
	}
	fills := func(times []results.Span) bool {
		var all spans
		for _, t := range times {
			all.add(spanOf(t.T, t.Duration))
		}
		return 2*all.cover(s) >= s.length()
	}
	switch {
	case fills(e.run.Cluster.Leaderless):
		return NoLeader
	case slices.ContainsFunc(e.members, func(m results.Member) bool { return fills(m.Silent) }):
		return Silent
	}
	return ""
}

// waited is how much of a request's time was a stall. One that an election dropped goes on to its
// time-out, long after the cluster has recovered.
func (e *evidence) waited(s *results.Sample) units.Millis {
	if c := e.run.Cluster; c != nil && s.Outcome == scenarios.OutcomeTimeout {
		if gap, found := c.LeaderlessIn(results.Span{T: s.T, Duration: s.Latency}); found {
			return min(s.Latency, units.Millis(gap.End()-s.T))
		}
	}
	return s.Latency
}

// unseen says that nothing is known of some member's syncs.
func (e *evidence) unseen() bool {
	return e.run.Cluster != nil && e.syncs == nil &&
		(len(e.members) < e.run.Members || slices.ContainsFunc(e.members, func(m results.Member) bool { return len(m.Server.WALSync.Bounds) == 0 }))
}
