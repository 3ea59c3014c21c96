package comparison

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/etcdreplay/etcd-replay/internal/threshold"
	"github.com/etcdreplay/etcd-replay/results"
)

// warn adds what a reader must know before trusting the findings.
func (c *Comparison) warn() {
	warn := func(format string, args ...any) { c.Warnings = appendOnce(c.Warnings, fmt.Sprintf(format, args...)) }
	note := func(format string, args ...any) { c.Notes = appendOnce(c.Notes, fmt.Sprintf(format, args...)) }
	for _, cs := range c.Cases {
		for i, arm := range cs.Arms {
			run := arm.Runs[0]
			if run.Disk.InMemory || walDisk(run).InMemory {
				warn("%s is IN MEMORY (%s): its syncs cost nothing, so it says nothing of any disk.", arm.Name, walDisk(run).FileSystem)
			}
			if run.Disk.Overlay || walDisk(run).Overlay {
				warn("%s is on an overlay file system, not directly on a disk: name a mounted volume with --dir.", arm.Name)
			}
			if skipsSyncs(run) {
				warn("%s runs with unsafe-no-fsync, and would lose data in a crash.", arm.Name)
			}
			if arm.Repeated > 0 {
				warn("%s, %s: %s set aside and made again, because the load generator was late.", cs.Name, arm.Name, english.Plural(arm.Repeated, "run was", "runs were"))
			}
			if lost := len(arm.Runs) - arm.Valid; lost > 0 {
				warn("%s, %s: %d of %d runs are invalid or cut short, and do not count: %s.", cs.Name, arm.Name, lost, len(arm.Runs), firstFault(arm.Runs))
			}
			if busy := countRuns(arm.ValidRuns(), func(r *results.Run) bool { return r.CPUPressure > threshold.BusyCPU }); busy > arm.Valid/2 {
				warn("%s: in most runs, tasks waited for a CPU over a quarter of the time, so slow requests may be the CPU's doing and not the disk's.", cs.Name)
			}
			if lost := countRuns(arm.ValidRuns(), lostLease); lost > 0 {
				warn("%s, %s: a lease was lost in %d of %d runs.", cs.Name, arm.Name, lost, arm.Valid)
			}
			for _, other := range cs.Arms[:i] {
				if c.comparesDisks() && sameDevice(run, other.Runs[0]) && run.Disk.Dir != other.Runs[0].Disk.Dir {
					warn("%s and %s share the same device (%s), so they are not two disks.", other.Name, arm.Name, run.Disk.Device)
				}
			}
		}
		for i, ct := range cs.Contrasts {
			base, run := cs.Arms[0].Runs[0], cs.Arms[i+1].Runs[0]
			if base.EtcdBuild != run.EtcdBuild || base.EtcdGoVersion != run.EtcdGoVersion {
				warn("%s (%s, %s) and %s (%s, %s) were not built alike, so a difference may come from the build.",
					ct.Base, base.EtcdBuild, base.EtcdGoVersion, ct.Arm, run.EtcdBuild, run.EtcdGoVersion)
			}
			if base.Machine.CPU != run.Machine.CPU || base.Machine.Cores != run.Machine.Cores || base.Machine.Kernel != run.Machine.Kernel {
				warn("%s and %s ran on different CPUs or kernels, so a difference may not be the disk's or etcd's.", ct.Base, ct.Arm)
			}
			if base.Faults.Injector != run.Faults.Injector {
				warn("Only one of %s and %s ran under the stall injector, which adds a little to every sync.", ct.Base, ct.Arm)
			}
			if !c.Paired && (base.EtcdVersion != run.EtcdVersion || base.ReplayVersion != run.ReplayVersion) {
				warn("%s and %s ran different versions of etcd or of replay.", ct.Base, ct.Arm)
			}
			if !ct.SameDisk {
				note("%s and %s do not share a disk and its faults, so counts and CPU do not gate them: a slower disk batches more, and would win on those.", ct.Base, ct.Arm)
			}
			if tail := ct.has(metricWriteP90) || !ct.has(metricWriteP50) && ct.has(metricReadP90); !tail && len(ct.Effects) > 0 && cs.Speed != results.MaxSpeed {
				warn("%s has too few requests in a run for a p90, so no tail latency is judged.", cs.Name)
			}
		}
	}
	if !c.Paired {
		note("The runs were not interleaved. The intervals cover the noise within each sitting, but not what changed between the two.")
	}
}

func lostLease(r *results.Run) bool { return len(r.LostLeases()) > 0 }

func countRuns(runs []*results.Run, match func(*results.Run) bool) (n int) {
	for _, run := range runs {
		if match(run) {
			n++
		}
	}
	return n
}

func firstFault(runs []*results.Run) string {
	for _, run := range runs {
		if run.Partial != "" {
			return run.Partial
		}
		if len(run.Invalid) > 0 {
			return run.Invalid[0]
		}
	}
	return ""
}

func appendOnce(lines []string, line string) []string {
	if slices.Contains(lines, line) {
		return lines
	}
	return append(lines, line)
}
