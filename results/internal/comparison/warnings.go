package comparison

import (
	"cmp"
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/threshold"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/arms"
	"github.com/etcdreplay/etcd-replay/results/internal/metric"
	"github.com/etcdreplay/etcd-replay/results/internal/survival"
)

// warn adds what a reader must know before trusting the findings.
func (c *Comparison) warn() {
	for _, name := range c.LeftOut {
		c.remark(true, Remark{Kind: map[bool]Kind{true: NoWholeRound, false: OneSideOnly}[c.Paired], Case: name})
	}
	for _, folder := range c.Unpaired {
		c.remark(true, Remark{Kind: Unpaired, Run: folder})
	}
	c.remark(c.Resumable, Remark{Kind: Resumable})
	for _, cs := range c.Cases {
		c.remark(cs.Arms[0].Runs[0].Found(results.FindingModelledLoad), Remark{Kind: ModelledLoad, Case: cs.Name})
		for i := range cs.Arms {
			c.warnOfArm(cs, i)
			c.warnOfCluster(cs.Name, cs.Arms[i])
		}
		for i, ct := range cs.Contrasts {
			a, b := cs.Arms[0].Runs[0], cs.Arms[i+1].Runs[0]
			both := func(when bool, kind Kind) { c.remark(when, Remark{Kind: kind, Base: ct.Base, Arm: ct.Arm}) }
			baseBuild, build := a.EtcdBuild+", "+a.EtcdGoVersion, b.EtcdBuild+", "+b.EtcdGoVersion
			started := a.Remote == nil && b.Remote == nil
			c.remark(started && !builtAlike(a, b), Remark{Kind: OtherBuild, Base: ct.Base, Arm: ct.Arm, BaseDetail: baseBuild, Detail: build})
			both(a.Machine.CPU != b.Machine.CPU || a.Machine.Cores != b.Machine.Cores || a.Machine.Kernel != b.Machine.Kernel, OtherMachine)
			both(a.Faults.Injector != b.Faults.Injector, OneInjector)
			both((a.SyncTimes == nil) != (b.SyncTimes == nil), OneTimed)
			both(!c.Paired && (a.EtcdVersion != b.EtcdVersion || a.ReplayVersion != b.ReplayVersion), OtherVersion)
			both(started && arms.Size(a) != arms.Size(b), OtherSize)
			both(started && arms.Size(a) == arms.Size(b) && !ct.SameDisk, OtherDisk)
			tail := ct.applies[metric.WriteP90] || !ct.applies[metric.WriteP50] && ct.applies[metric.ReadP90]
			c.remark(!tail && len(ct.Effects) > 0 && cs.Speed != results.MaxSpeed, Remark{Kind: NoTail, Case: cs.Name})
		}
	}
	c.remark(!c.Paired, Remark{Kind: NotInterleaved})
}

// builtAlike allows for a release and a checkout, which are built by the same command.
func builtAlike(a, b *results.Run) bool {
	fromSource := func(r *results.Run) bool { return r.EtcdBuild == "module" || r.EtcdBuild == "checkout" }
	return a.EtcdGoVersion == b.EtcdGoVersion && (a.EtcdBuild == b.EtcdBuild || fromSource(a) && fromSource(b))
}

func (c *Comparison) warnOfArm(cs Case, i int) {
	arm := cs.Arms[i]
	run, wal, whole := arm.Runs[0], arms.WALDisk(arm.Runs[0]), arms.Where(arm.Runs, arms.Whole)
	broken := arms.Where(arm.Runs, func(r *results.Run) bool { return !arms.Whole(r) })
	counted := func(kind Kind, count, of int, detail string) {
		c.remark(count > 0, Remark{Kind: kind, Case: cs.Name, Arm: arm.Name, Count: count, Of: of, Detail: detail})
	}
	for _, disk := range append(arms.Disks(run), wal) {
		c.remark(disk.InMemory, Remark{Kind: InMemory, Arm: arm.Name, Detail: disk.FileSystem})
		c.remark(disk.Overlay, Remark{Kind: Overlay, Arm: arm.Name})
	}
	on := arms.FaultsOf(run).On
	c.remark(run.Faults.Modelled(), Remark{Kind: Modelled, Arm: arm.Name, Detail: cmp.Or(run.Faults.DiskLimit, run.Faults.WALDiskLimit).String() + cmp.Or(on.DiskLimit, on.WALDiskLimit).Suffix()})
	c.remark(run.SkipsSyncs(), Remark{Kind: NoSyncs, Arm: arm.Name})
	counted(Repeated, arm.Repeated, 0, "")
	counted(NotCounted, len(broken), len(arm.Runs), arms.FirstFault(broken))
	counted(Late, len(whole)-arm.Valid, len(arm.Runs), "")
	busy := arms.Where(whole, func(r *results.Run) bool { return r.CPUPressure > threshold.BusyCPU })
	// A heavy load keeps a small machine busy by itself. Where no disks are compared, only lateness matters.
	ofDisks := slices.ContainsFunc(cs.Contrasts, func(ct Contrast) bool { return !ct.SameDisk })
	c.remark(len(busy) > len(whole)/2 && ofDisks, Remark{Kind: BusyCPU, Case: cs.Name})
	counted(LostLease, len(arms.Where(whole, func(r *results.Run) bool { return survival.Of(r).Leases == survival.Broke })), len(whole), "")
	for _, other := range cs.Arms[:i] {
		shared := (c.OnDisks() || !arms.Lone(run)) && arms.SameDevice(run, other.Runs[0]) && run.Disk.Dir != other.Runs[0].Disk.Dir
		c.remark(shared, Remark{Kind: SharedDevice, Base: other.Name, Arm: arm.Name, Detail: run.Disk.Device})
	}
}

func (c *Comparison) warnOfCluster(name string, arm arms.Arm) {
	run, whole := arm.Runs[0], arms.Where(arm.Runs, arms.Whole)
	for _, f := range run.Findings {
		c.remark(f.Kind == results.FindingSharedDisk, Remark{Kind: MembersShare, Arm: arm.Name, Count: int(f.Count), Detail: f.Subject})
	}
	elected := len(arms.Where(whole, func(r *results.Run) bool { return r.Elections > 0 }))
	c.remark(elected > 0, Remark{Kind: Elections, Case: name, Arm: arm.Name, Count: elected, Of: len(whole)})
	if run.Remote == nil {
		return
	}
	c.remark(true, Remark{Kind: NotStarted, Arm: arm.Name})
	c.remark(slices.ContainsFunc(arm.Runs, func(r *results.Run) bool { return r.Remote != nil && r.Remote.InUse }), Remark{Kind: InUse, Arm: arm.Name})
	c.remark(run.Remote.CompactionsLeftOut > 0, Remark{Kind: LessLoad, Case: name, Arm: arm.Name, Detail: "compactions are"})
	c.remark(run.Remote.BootLeftOut, Remark{Kind: LessLoad, Case: name, Arm: arm.Name, Detail: "etcd's own restart is"})
	syncTime := metric.Named(metric.WALSyncTime)
	untimed := len(arms.Where(whole, func(r *results.Run) bool { return syncTime.Applies(r) && withheld(syncTime, r) }))
	c.remark(untimed > 0, Remark{Kind: NoSyncTime, Arm: arm.Name, Count: untimed, Of: len(whole)})
}
