package replay

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/replay/internal/cluster"
	"github.com/etcdreplay/etcd-replay/replay/internal/fill"
	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

// startEtcd starts the members, for a restart each on a copy of the filled store, and notes how that went.
// The context must share stores.
func (r *runner) startEtcd(ctx context.Context, recorder *results.Recorder) (err error) {
	r.stage("starting etcd")
	faults := &r.run.Faults
	cfg := cluster.Config{Relayed: r.opts.Injector || faults.PeerDelay > 0 || len(faults.Links) > 0}
	for i, m := range r.members {
		m.syncs = r.syncConfig(i, recorder)
		cfg.Members = append(cfg.Members, server.Config{
			Binary: r.binary, LoggedFlags: r.plan.Scenario.Flags, ExtraFlags: r.opts.EtcdFlags,
			Dir: m.dir, WALDir: r.opts.WALDir, LogPath: r.logPath(i + 1), Syncs: m.syncs, Env: r.profileEnv(),
		})
	}
	var boot *results.Boot
	if store := r.plan.Store; store != nil {
		boot = &results.Boot{Killed: store.Killed, WALEntries: store.WALEntries}
		kept, err := storesIn(ctx).borrow(r.plan, r.binary, len(r.members))
		if err != nil {
			return err
		}
		size := fill.SizeOf(r.plan)
		for i := range cfg.Members { // They may all read one disk.
			cfg.Members[i].RestoredBytes = int64(len(r.members)) * (size.Database + size.WAL())
		}
		cfg.Peers, cfg.Stopped = kept.peers, kept.giveBack
		cfg.Restore = func(ctx context.Context, members []cluster.Folders) (err error) {
			boot.FileBytes, err = r.restore(ctx, kept, members)
			r.stage("starting etcd on the filled store")
			return err
		}
	}
	if r.etcd, err = cluster.Start(ctx, cfg); err != nil {
		return err
	}
	for i, m := range r.members {
		m.Server = r.etcd.Members[i]
	}
	r.noteEtcd(r.members[0].Server)
	r.noteBoot(server.BootOf(r.etcd.Members...), boot)
	return nil
}

func (r *runner) logPath(member int) string {
	if member == 1 {
		return filepath.Join(r.opts.Out, "etcd.log")
	}
	return filepath.Join(r.opts.Out, fmt.Sprintf("etcd-%d.log", member))
}

func (r *runner) noteEtcd(etcd *server.Server) {
	r.run.EtcdVersion, r.run.EtcdGoVersion, r.run.EtcdCommit = etcd.Version, etcd.GoVersion, etcd.Commit
	r.run.Flags = etcd.Flags
	for _, warning := range etcd.Warnings {
		if warning.Kind != results.FindingEarlyAnswers || len(r.members) == 1 {
			r.run.Note(warning)
		}
	}
	if r.run.SkipsSyncs() {
		r.run.Note(results.Finding{Kind: results.FindingNoSyncs})
	}
}

// noteBoot completes boot, which is nil unless the start was on a filled store.
func (r *runner) noteBoot(start server.Boot, boot *results.Boot) {
	if r.run.BootTime, r.run.Boot = units.Millis(start.Time), boot; boot == nil {
		return
	}
	boot.ElectionWait, boot.PeerCheck, boot.ReadBytes = units.Millis(start.ElectionWait), units.Millis(start.PeerCheck), start.ReadBytes
	for i := range r.plan.Requests {
		if r.plan.Requests[i].Phase == schedule.PhaseFirstList {
			boot.FirstLists++
		}
	}
	// The milestones are read as production's are. A log that is too quiet has none.
	if own, err := scenarios.Load(r.logPath(start.Slowest + 1)); err == nil && own.Startup != nil {
		boot.Timings = own.Startup.Timings
	}
}

// restore gives each member its copy of the store, which it fills if need be. It returns the size of the smallest.
func (r *runner) restore(ctx context.Context, kept *keptStore, members []cluster.Folders) (size int64, err error) {
	image, err := kept.filled(func() (*fill.Image, error) {
		if err := r.opts.checkRoom(r.plan, false); err != nil {
			return nil, err
		}
		return fill.Make(ctx, r.binary, r.opts.dir(), r.plan, kept.peers, r.stage)
	})
	if err != nil {
		return 0, err
	}
	r.stage("copying the filled store")
	sizes := make([]int64, len(members))
	for i, m := range r.members {
		// A model answers no read, and the disk under it is to play no part.
		cold := m.limit.IsZero() && m.walLimit.IsZero()
		if sizes[i], err = image.CopyTo(ctx, i, members[i], cold); err != nil {
			return 0, err
		}
	}
	return slices.Min(sizes), nil
}
