package replay

import (
	"cmp"

	"github.com/etcdreplay/etcd-replay/replay/internal/host"
	"github.com/etcdreplay/etcd-replay/results"
)

// NeighborHarm says what the target's competing writer would put at risk: an etcd that is in
// service on that device, or the last of its space. It returns nil if it sees nothing.
// Run does not ask, since whoever sets a Neighbor has chosen to.
func NeighborHarm(target Target) (*results.Harm, error) {
	size := cmp.Or(len(target.MemberDirs), max(target.Members, 1))
	if target.Members == LoggedMembers && len(target.MemberDirs) == 0 {
		size = maxMembers // They share one folder, so too many do no harm.
	}
	for number := 1; number <= size; number++ {
		disk := target.diskOf(number, size)
		// On a modelled disk the writer writes nothing.
		if !disk.limit.IsZero() || !target.On.Neighbor.Includes(number, size, firstLeader) {
			continue
		}
		if harm, err := harmIn(disk.dir, target.Neighbor); harm != nil || err != nil {
			return harm, err
		}
	}
	return nil, nil
}

func harmIn(dir string, size int64) (*results.Harm, error) {
	disk, err := host.Disk(dir)
	if err != nil {
		return nil, err
	}
	if pid := host.EtcdOn(disk); pid != 0 {
		return &results.Harm{EtcdPID: pid}, nil
	}
	free, total, err := host.Space(dir)
	if needed := harmlessSpace(size, free, total); err == nil && total > 0 && free < needed {
		return &results.Harm{Free: free, Needed: needed}, nil
	}
	return nil, err
}

// harmlessSpace is the free space at which writing size bytes leaves others room. A kubelet
// evicts pods when 15%, and again when 10%, is left, so the writer may cross neither line.
func harmlessSpace(size, free, total int64) int64 {
	const least = 1 << 30
	for _, line := range []int64{total / 100 * 15, total / 100 * 10} {
		if free >= line {
			return size + max(line, least)
		}
	}
	return size + least
}
