package replay

import (
	"github.com/etcdreplay/etcd-replay/replay/internal/inject"
	"github.com/etcdreplay/etcd-replay/replay/internal/volume"
	"github.com/etcdreplay/etcd-replay/results"
)

// syncConfig says who answers the syncs of the member at an index, and whether they are timed.
func (r *runner) syncConfig(i int, recorder *results.Recorder) inject.Config {
	m, faults := r.members[i], &r.run.Faults
	cfg := inject.Config{Needed: faults.Injector, Backend: volume.New(m.limit), WAL: volume.New(m.walLimit)}
	if len(r.members) > 1 {
		cfg.Member = i + 1
	}
	if cfg.WAL == nil && r.opts.WALDir == "" {
		cfg.WAL = cfg.Backend
	}
	if !r.opts.UntimedSyncs || faults.Modelled() {
		cfg.Record = recorder.RecordSync
	}
	return cfg
}

// modelledDisk describes the model and not the disk under it, which plays no part.
func modelledDisk(dir string, limit results.DiskLimit) results.Disk {
	return results.Disk{Dir: dir, Device: "a modelled volume (" + limit.String() + ")", DeviceID: "model:" + limit.String(), FileSystem: "ext4"}
}
