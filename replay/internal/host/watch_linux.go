package host

import (
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"github.com/prometheus/procfs/blockdevice"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
)

// Watch looks at the machine a few times a second, on a clock that reads 0 at start, until stop is
// called. The processes are etcd's members, whose figures are summed.
func Watch(run *results.Run, etcdPIDs []int, start time.Time, record func(results.Look)) (stop func() *results.Surroundings) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return func() *results.Surroundings { return nil }
	}
	w := watcher{proc: proc, about: &results.Surroundings{}, etcds: etcdPIDs}
	disks := []results.Disk{run.Disk}
	if run.WALDisk != nil {
		disks = append(disks, *run.WALDisk)
	}
	if run.Cluster != nil {
		for _, member := range run.Cluster.Members {
			disks = append(disks, *member.Disk)
		}
	}
	if w.blocks, err = blockdevice.NewDefaultFS(); err == nil {
		w.about.Devices, w.about.JournalBytes = devicesUnder(disks, "/sys", Disk)
	}
	if etcd, err := proc.Proc(etcdPIDs[0]); err == nil {
		groups, _ := etcd.Cgroups() // A kernel without cgroups sets no limits.
		w.cpuStat = readLimits(w.about, groups, "/sys/fs/cgroup")
	}
	before, done := w.totals(), make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		ticker := time.NewTicker(results.LookEvery.Duration())
		defer ticker.Stop()
		for last := false; !last; {
			select {
			case <-ticker.C:
			case <-done:
				last = true
			}
			after := w.totals()
			record(between(&before, &after, start))
			before = after
		}
	})
	return func() *results.Surroundings {
		close(done)
		watching.Wait()
		return w.about
	}
}

type watcher struct {
	proc   procfs.FS
	blocks blockdevice.FS
	about  *results.Surroundings
	etcds  []int
	// cpuStat is the cpu.stat of the cgroup whose quota binds etcd, if there is one.
	cpuStat string
}

// totals is the kernel's counters at one moment. One that cannot be read is 0.
type totals struct {
	results.Look
	at      time.Time
	devices []blockdevice.IOStats
}

func (w *watcher) totals() totals {
	t := totals{at: time.Now()}
	for _, name := range w.about.Devices {
		stats, _, _ := w.blocks.SysBlockDeviceStat(name)
		t.devices = append(t.devices, stats)
	}
	t.Throttled = throttled(w.cpuStat)
	t.IOPressure, t.CPUPressure = pressure(w.proc, "io"), pressure(w.proc, "cpu")
	if stat, err := w.proc.Stat(); err == nil && len(stat.CPU) > 0 {
		t.Steal = units.Millis(stat.CPUTotal.Steal * 1e9 / float64(len(stat.CPU)))
	}
	for _, pid := range w.etcds {
		w.addProcess(&t, pid)
	}
	return t
}

func (w *watcher) addProcess(t *totals, pid int) {
	if etcd, err := w.proc.Proc(pid); err == nil {
		io, _ := etcd.IO()
		t.EtcdBytes += int64(io.ReadBytes + io.WriteBytes)
	}
	threads, _ := w.proc.AllThreads(pid)
	for _, thread := range threads {
		if stat, err := thread.Schedstat(); err == nil {
			t.EtcdCPU += units.Millis(stat.RunningNanoseconds)
			t.EtcdCPUWait += units.Millis(stat.WaitingNanoseconds)
		}
	}
	if len(threads) > 0 {
		stat, _ := threads[0].Stat()
		t.EtcdStopped = t.EtcdStopped || stat.State == "T" || stat.State == "t"
	}
}

func pressure(proc procfs.FS, resource string) units.Millis {
	stats, err := proc.PSIStatsForResource(resource)
	if err != nil || stats.Some == nil {
		return 0
	}
	return units.Millis(time.Duration(stats.Some.Total) * time.Microsecond)
}

// between is what the counters gained. A thread or a process that ends takes its counts with it.
func between(a, b *totals, start time.Time) results.Look {
	look := results.Look{
		T: units.Seconds(a.at.Sub(start)), Duration: units.Millis(b.at.Sub(a.at)),
		EtcdBytes:  gain(a.EtcdBytes, b.EtcdBytes),
		IOPressure: gain(a.IOPressure, b.IOPressure), CPUPressure: gain(a.CPUPressure, b.CPUPressure),
		Steal: gain(a.Steal, b.Steal), Throttled: gain(a.Throttled, b.Throttled),
		EtcdCPU: gain(a.EtcdCPU, b.EtcdCPU), EtcdCPUWait: gain(a.EtcdCPUWait, b.EtcdCPUWait), EtcdStopped: b.EtcdStopped,
	}
	const sector = 512
	for i, now := range b.devices {
		then := a.devices[i]
		look.DeviceBytes += int64(sector * gain(then.ReadSectors+then.WriteSectors, now.ReadSectors+now.WriteSectors))
		look.DeviceOps += int64(gain(then.ReadIOs+then.WriteIOs, now.ReadIOs+now.WriteIOs))
		busy := gain(then.IOsTotalTicks, now.IOsTotalTicks)
		// The busy time counts a whole timer tick for the shortest request. The requests' own times
		// are exact, but count only when they end.
		if then.IOsInProgress+now.IOsInProgress == 0 {
			busy = min(busy, gain(then.WeightedIOTicks, now.WeightedIOTicks))
		}
		look.DeviceBusy = max(look.DeviceBusy, min(units.Millis(time.Duration(busy)*time.Millisecond), look.Duration))
	}
	return look
}

func gain[N ~int64 | ~uint64](before, after N) N { return after - min(before, after) }
