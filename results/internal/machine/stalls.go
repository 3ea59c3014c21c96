package machine

import (
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/threshold"
	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/bracket"
)

// Cause is why a stall happened.
type Cause string

// The causes.
const (
	Injected Cause = "injected"   // The run held or delayed the syncs.
	Others   Cause = "others"     // Syncs were slow, on a disk that was busy with others.
	Disk     Cause = "disk"       // Syncs were slow, and the disk had little else to do.
	Syncs    Cause = "slow-syncs" // Syncs were slow, and the disk was not watched.
	CPU      Cause = "cpu"        // etcd or the generator waited for a CPU.
	Frozen   Cause = "frozen"     // etcd was stopped.
	Paused   Cause = "paused"     // replay did not run, and perhaps nothing on the machine did.
	Work     Cause = "etcd"       // etcd was computing.
	Unknown  Cause = "unknown"    // Syncs were not slow, and nothing else was seen.
)

// The causes that only a cluster has.
const (
	Links     Cause = "links"         // The run delayed or cut the links between members.
	NoLeader  Cause = "no-leader"     // No leader worked.
	Silent    Cause = "member-silent" // A member did not answer.
	Generator Cause = "generator"     // The load generator was late, on a machine that is not the servers'.
	Unseen    Cause = "not-seen"      // Nothing was seen, and some member's syncs could not be.
)

// OnDisk says that the disk is to blame, by itself or with others.
func (c Cause) OnDisk() bool { return c == Others || c == Disk || c == Syncs }

// Stall is a stretch in which some request or sync was always in the midst of taking over 100 ms.
type Stall struct {
	T        units.Seconds `json:"t"`
	Duration units.Millis  `json:"duration_ms"`
	Cause    Cause         `json:"cause"`
	// InSyncs is how much of it etcd spent in slow syncs: in a cluster, the member that spent most. It is
	// 0 if they were not timed.
	InSyncs units.Millis `json:"in_slow_syncs_ms,omitempty"`
	// OtherBytes and CPUWait are from the looks that overlap it. CPUWait adds up etcd's threads,
	// steal time and throttling. In a cluster the threads are the average member's.
	OtherBytes int64        `json:"other_bytes,omitempty"`
	CPUWait    units.Millis `json:"cpu_wait_ms,omitempty"`
}

// explain names the first cause that accounts for half of a stall. Those that stop the clock for
// etcd come before the disk, since they lengthen any sync that is under way.
func (e *evidence) explain(s span) Stall {
	first, end := e.during(s)
	near := sum(e.looks[first:end])
	near.EtcdCPU, near.EtcdCPUWait = near.EtcdCPU/units.Millis(len(e.members)), near.EtcdCPUWait/units.Millis(len(e.members))
	member, inSyncs := e.slowestIn(s)
	stall := Stall{T: s.from, Duration: s.length(), InSyncs: inSyncs, CPUWait: near.EtcdCPUWait + near.Steal + near.Throttled}
	var held spans
	for _, hold := range e.run.Faults.Held {
		held.add(spanOf(hold.T, hold.Duration))
	}
	var frozen, paused units.Millis
	for i := first; i < end; i++ {
		look := &e.looks[i]
		if e.others != nil {
			stall.OtherBytes += e.others[i]
		}
		if look.EtcdStopped {
			frozen += look.Duration
		}
		if look.Duration > 3*results.LookEvery {
			paused += s.overlap(spanOf(look.T, look.Duration))
		}
	}
	explains := func(part units.Millis) bool { return 2*part >= stall.Duration }
	slowSyncs := explains(stall.InSyncs) || e.syncs == nil && slices.ContainsFunc(e.members, func(m results.Member) bool {
		return bucketsExplain(&m.Server, e.run.Elapsed, s.longest)
	})
	inQuorum := e.inQuorum(s)
	switch {
	case explains(held.cover(s)):
		stall.Cause = Injected
	case e.onLinks(s):
		stall.Cause = Links
	case explains(frozen):
		stall.Cause = Frozen
	// Buckets only allow for a slow sync at some time, so what was seen at this time comes first.
	case inQuorum != "" && !explains(stall.InSyncs) && !explains(paused):
		stall.Cause = inQuorum
	case e.run.Remote != nil && explains(e.late.cover(s)):
		stall.Cause = Generator
	case slowSyncs && !e.deviceWasFree(&near, max(stall.InSyncs, stall.Duration/2)):
		stall.Cause = e.whySyncsWereSlow(s, member, stall.OtherBytes, &near)
	case explains(paused):
		stall.Cause = Paused
	case explains(near.EtcdCPU) && stall.CPUWait < near.EtcdCPU/2:
		stall.Cause = Work
	case slowSyncs && e.delayed(member):
		stall.Cause = Injected
	case explains(stall.CPUWait), explains(e.late.cover(s)), 2*near.CPUPressure > near.Duration,
		len(e.looks) == 0 && e.run.Remote == nil && e.run.CPUPressure > threshold.BusyCPU:
		stall.Cause = CPU
	case slowSyncs:
		stall.Cause = e.whySyncsWereSlow(s, member, stall.OtherBytes, &near)
	case e.unseen():
		stall.Cause = Unseen
	default:
		stall.Cause = Unknown
	}
	return stall
}

func (e *evidence) whySyncsWereSlow(s span, member int, otherBytes int64, near *results.Look) Cause {
	// Less than this is what any machine writes now and then.
	const trifle = 128 << 10
	const around = 2 * units.Seconds(time.Second)
	between, busyBetween := e.betweenSyncs(e.during(span{from: s.from - around, to: s.to + around}))
	switch {
	case e.delayed(member):
		return Injected
	case 2*e.writersBeside(member).cover(s) >= s.length():
		return Others
	case e.run.Faults.Modelled():
		return Disk
	case e.others == nil:
		return Syncs
	case otherBytes > trifle && 3*otherBytes > near.DeviceBytes, 2*busyBetween > between:
		return Others
	}
	return Disk
}

// bucketsExplain says that etcd's own histograms allow for syncs to have made a request so slow.
// A request waits for a few syncs in a row at most, unless the disk cannot keep up at all.
func bucketsExplain(server *results.ServerStats, elapsed units.Seconds, latency units.Millis) bool {
	wal, commit := server.WALSync, server.Commit
	return bracket.Above(wal, latency/4).Most+bracket.Above(commit, latency/4).Most > 0 ||
		units.Seconds(wal.Sum+commit.Sum) > elapsed/2
}
