package replay

import (
	"cmp"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/plain"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// The limits of a cluster, which docs/cluster.md states.
const (
	maxMembers   = 7
	maxPeerDelay = time.Minute
)

// firstLeader is the member that leads when the clock starts.
const firstLeader = 1

// members is the size of the cluster that a plan is to run on.
func (t *Target) members(plan *scenarios.Plan) int {
	if t.Members == LoggedMembers {
		// A log proves a least size, and a cluster of an even one is on its way to the next.
		return plan.Scenario.Members | 1
	}
	return cmp.Or(t.Members, len(t.MemberDirs), 1)
}

// checkMembers refuses a cluster that cannot be, and a fault that has no member to strike.
func (t *Target) checkMembers(plan *scenarios.Plan) error {
	size := t.members(plan)
	switch {
	case t.Members == LoggedMembers && plan.Scenario.Members == 0:
		return usagef("%s does not show how many members there were: give their number, as in --members 3", plain.Text(plan.Scenario.Name))
	case size < 1 || size > maxMembers || size%2 == 0:
		return usagef("a cluster has 1, 3, 5 or 7 members, and not %d", size)
	case t.LoggedStalls && pooled(plan) != nil && size < len(pooled(plan).Members):
		return usagef("%s has the stalls of %d members, which %d cannot repeat: give --members logged wherever --stalls logged is",
			plain.Text(plan.Scenario.Name), len(pooled(plan).Members), size)
	case len(t.MemberDirs) > 0 && len(t.MemberDirs) != size:
		return usagef("give --member-dir once for each of the %d members, and not %d times", size, len(t.MemberDirs))
	case len(t.MemberDirs) > 0 && t.Dir != "":
		return usagef("--member-dir takes the place of --dir: give one or the other")
	case t.PeerDelay < 0 || t.PeerDelay > maxPeerDelay:
		return usagef("a peer delay is from 0 to 1 minute")
	case t.PeerDelay > 0 && size == 1:
		return usagef("a lone member has no peers: add --members 3")
	}
	struck := []evidence.Who{t.On.SyncDelay, t.On.DiskLimit, t.On.WALDiskLimit, t.On.Neighbor, t.On.PeerDelay}
	for _, stall := range t.Stalls {
		struck = append(struck, stall.On)
	}
	for _, who := range struck {
		if len(membersOf(who, size, firstLeader)) == 0 && size == 1 {
			return usagef("a lone member is the leader, so %s strikes nobody: add --members 3", plain.Text(who.Suffix()))
		} else if len(membersOf(who, size, firstLeader)) == 0 {
			return usagef("%s is none of the %d members", plain.Text(who.Suffix()), size)
		}
	}
	if one := membersOf(t.On.Neighbor, size, firstLeader); t.Neighbor > 0 && len(one) < size && len(t.MemberDirs) == 0 && t.diskOf(one[0], size).limit.IsZero() {
		return usagef("a writer beside one member needs that member to have its own disk: add --member-dir or --disk-limit")
	}
	return nil
}

// membersOf lists the numbers of the members that a fault strikes.
func membersOf(who evidence.Who, size, leader int) (numbers []int) {
	for number := 1; number <= size; number++ {
		if who.Includes(number, size, leader) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// memberDisk is what one member keeps its files on, and what is done to that for a whole run.
type memberDisk struct {
	dir             string
	limit, walLimit results.DiskLimit
	syncDelay       time.Duration
	neighbor        bool
}

func (t *Target) diskOf(number, size int) memberDisk {
	on := func(who evidence.Who) bool { return who.Includes(number, size, firstLeader) }
	d := memberDisk{dir: t.dir(), neighbor: t.Neighbor > 0 && on(t.On.Neighbor)}
	if len(t.MemberDirs) > 0 {
		d.dir = t.MemberDirs[number-1]
	}
	if on(t.On.DiskLimit) {
		d.limit = t.DiskLimit
	}
	if on(t.On.WALDiskLimit) {
		d.walLimit = t.WALDiskLimit
	}
	if on(t.On.SyncDelay) {
		d.syncDelay = t.SyncDelay
	}
	return d
}

// disks has each member's.
func (t *Target) disks(plan *scenarios.Plan) (disks []memberDisk) {
	size := t.members(plan)
	for i := range size {
		disks = append(disks, t.diskOf(i+1, size))
	}
	return disks
}

// sharedDisks finds the real devices that several members write to. Each list has a disk for each member.
func sharedDisks(lists ...[]results.Disk) (findings []results.Finding) {
	for _, disks := range lists {
		for i, disk := range disks {
			same := func(other results.Disk) bool { return other.DeviceID == disk.DeviceID }
			count := len(slices.DeleteFunc(slices.Clone(disks), func(other results.Disk) bool { return !same(other) }))
			found := results.Finding{Kind: results.FindingSharedDisk, Count: int64(count), Subject: cmp.Or(disk.Device, disk.Dir)}
			if count > 1 && slices.IndexFunc(disks, same) == i && !slices.Contains(findings, found) {
				findings = append(findings, found)
			}
		}
	}
	return findings
}
