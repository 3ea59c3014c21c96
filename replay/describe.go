package replay

import (
	"cmp"
	"context"
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/buildinfo"
	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/replay/internal/cluster"
	"github.com/etcdreplay/etcd-replay/replay/internal/host"
	"github.com/etcdreplay/etcd-replay/replay/internal/probe"
	"github.com/etcdreplay/etcd-replay/results"
)

// describe finds the etcd to run, and notes what is about to be tested.
func (r *runner) describe(ctx context.Context) (err error) {
	r.run = &results.Run{
		Scenario: r.plan.Scenario.Name, PlanDigest: r.plan.Digest, PlanNotes: r.plan.Notes, PlanBytes: r.plan.Bytes,
		Speed: r.opts.Speed, Soak: units.Seconds(r.opts.Speed.Scale(r.plan.Soak)), ReplayVersion: buildinfo.Version(), Machine: host.Machine(),
	}
	if s := r.plan.Scenario; s.Modelled() && r.plan.Store != nil {
		r.run.Note(results.Finding{Kind: results.FindingModelledLoad, Count: int64(r.plan.Store.Nodes), Subject: s.Source})
	}
	if r.opts.Remote != nil {
		return r.describeRemote(ctx)
	}
	if r.binary, r.run.EtcdBuild, err = r.opts.prepare(ctx, r.plan, r.stage); err != nil {
		return err
	}
	if r.run.Faults, err = r.opts.faults(r.plan, r.opts.Speed); err != nil {
		return err
	}
	for _, disk := range r.opts.disks(r.plan) {
		r.members = append(r.members, &member{memberDisk: disk})
	}
	if r.run.Members = len(r.members); r.run.Members > 1 {
		r.run.Cluster = &results.Cluster{}
	}
	return r.describeDisks(ctx)
}

// describeDisks notes each member's disks. The run's own are the first member's.
func (r *runner) describeDisks(ctx context.Context) error {
	type place struct {
		dir, role string
		limit     results.DiskLimit
	}
	described, onDevices := map[place]results.Disk{}, map[string][]results.Disk{}
	describe := func(p place) (_ *results.Disk, err error) {
		disk, known := described[p]
		if !known {
			disk, err = r.describeDisk(ctx, p.dir, p.role, p.limit)
		}
		if described[p] = disk; p.limit.IsZero() {
			onDevices[p.role] = append(onDevices[p.role], disk)
		}
		return &disk, err
	}
	for i, m := range r.members {
		disk, err := describe(place{m.dir, "data", m.limit})
		var wal *results.Disk
		if err == nil && (r.opts.WALDir != "" || !m.walLimit.IsZero()) {
			wal, err = describe(place{cmp.Or(r.opts.WALDir, m.dir), "WAL", m.walLimit})
		}
		if err != nil {
			return err
		}
		if i == 0 {
			r.run.Disk, r.run.WALDisk = *disk, wal
		}
		if c := r.run.Cluster; c != nil {
			c.Members = append(c.Members, results.Member{Name: cluster.Name(i + 1), Disk: disk})
		}
		m.device = disk.DeviceID
	}
	r.noteOnce(sharedDisks(onDevices["data"], onDevices["WAL"])...)
	return nil
}

func (r *runner) describeDisk(ctx context.Context, dir, role string, limit results.DiskLimit) (results.Disk, error) {
	disk, err := host.Disk(dir)
	if err != nil {
		return disk, err
	}
	if !limit.IsZero() {
		on := map[string]string{"data": r.opts.On.DiskLimit.Suffix(), "WAL": r.opts.On.WALDiskLimit.Suffix()}[role]
		r.noteOnce(results.Finding{Kind: results.FindingModelled, Subject: role, Detail: limit.String() + on})
		return modelledDisk(disk.Dir, limit), nil
	}
	if disk.InMemory {
		r.noteOnce(results.Finding{Kind: results.FindingInMemory, Subject: role, Detail: disk.FileSystem})
	}
	if disk.Overlay {
		r.noteOnce(results.Finding{Kind: results.FindingOverlay, Subject: role})
	}
	if r.opts.Probe {
		r.stage("probing the disk")
		syncs, err := probe.Run(ctx, dir)
		if err != nil {
			return disk, err
		}
		disk.Probe = new(results.NewDistribution(syncs))
	}
	return disk, nil
}

// noteOnce is for what several members may have in common.
func (r *runner) noteOnce(findings ...results.Finding) {
	for _, f := range findings {
		if !slices.Contains(r.run.Findings, f) {
			r.run.Note(f)
		}
	}
}
