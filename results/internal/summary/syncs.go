package summary

import (
	"slices"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/syncs"
)

func (r *Run) readSyncs() error {
	members, err := syncs.ByMember(0, r.Stored)
	if err != nil {
		return err
	}
	r.Syncs = syncs.Worst(members).Rows()
	if r.Cluster != nil {
		for i, m := range r.Cluster.Members {
			m.Syncs = members[i].Rows()
		}
	}
	if r.Writing, r.Resting, err = syncs.ByNeighbor(r.Stored); err != nil {
		return err
	}
	for s, err := range r.Stored.Syncs() {
		if err != nil {
			return err
		}
		if r.Timeline.addSync(s); r.Cluster != nil {
			r.Cluster.addSync(s)
		}
	}
	return nil
}

// PooledSyncs is the syncs of several runs together, since one start-up has too few for a p99.
// It is nil unless they all show the same undisturbed disk under the same etcd, at real speed.
func PooledSyncs(runs []*Run) []syncs.Row {
	var stored []*results.Run
	for _, r := range runs {
		stored = append(stored, r.Stored)
	}
	if len(stored) < 2 || slices.ContainsFunc(stored, func(r *results.Run) bool {
		first, f := stored[0], &r.Faults
		return r.Void() || r.Speed != 1 || r.SkipsSyncs() || len(f.Stalls) > 0 || f.Repeated || f.SyncDelay > 0 || f.Neighbor != nil ||
			r.Machine != first.Machine || r.EtcdVersion != first.EtcdVersion || !slices.Equal(deviceIDs(r), deviceIDs(first))
	}) {
		return nil
	}
	times, _ := syncs.Of(stored...) // Of has read each of the files already.
	return times.Rows()
}

// deviceIDs tells one set of disks from another. Those of a user's cluster are known only by its members.
func deviceIDs(r *results.Run) []string {
	if r.Remote != nil {
		return append([]string{r.Remote.ClusterID}, r.Remote.Endpoints...)
	}
	ids := []string{r.Disk.DeviceID, ""}
	if r.WALDisk != nil {
		ids[1] = r.WALDisk.DeviceID
	}
	if r.Cluster != nil {
		for _, m := range r.Cluster.Members {
			if m.Disk != nil {
				ids = append(ids, m.Disk.DeviceID)
			}
		}
	}
	return ids
}
