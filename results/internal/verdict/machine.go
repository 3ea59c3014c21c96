package verdict

import (
	"cmp"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/machine"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
)

// Cause words a stall's cause, to follow "while".
func Cause(cause machine.Cause) string {
	return map[machine.Cause]string{
		machine.Injected: "syncs were held on purpose",
		machine.Others:   "the disk was busy with others",
		machine.Disk:     "the disk was slow by itself",
		machine.Syncs:    "syncs were slow",
		machine.CPU:      "the CPU was short",
		machine.Frozen:   "etcd was frozen",
		machine.Paused:   "replay or the whole machine was paused",
		machine.Work:     "etcd was computing",
		machine.Unknown:  "no sync was that slow",

		machine.Links:     "the links between members were slowed or cut on purpose",
		machine.NoLeader:  "the cluster had no leader",
		machine.Silent:    "a member did not answer",
		machine.Generator: "the load generator was late",
		machine.Unseen:    "not every member's syncs could be seen",
	}[cause]
}

// setting says in what conditions a run went as it did. With no fault, it names the disk only if
// nothing else caused the longest stall.
func setting(r *summary.Run) string {
	switch faults := &r.Stored.Faults; {
	case Disturbed(faults):
		return " under " + Faults(faults) + onModel(r.Stored)
	case r.Cluster.AnyLost():
		return ""
	case len(r.Stalls) > 0 && !r.Stalls[0].Cause.OnDisk() && r.Stalls[0].Cause != machine.Unseen:
		return " while " + Cause(r.Stalls[0].Cause)
	}
	return onDisk(r)
}

func onDisk(r *summary.Run) string {
	return cmp.Or(onModel(r.Stored), map[machine.Use]string{
		machine.Idle: " on an otherwise idle disk", machine.Shared: " on a disk that was not idle", machine.Unmeasured: " with no fault added",
	}[r.Machine.Disk])
}

func onModel(run *results.Run) (on string) {
	faults := &run.Faults
	// The run's own disks are only the first member's.
	if who := Who("with", faults.On.DiskLimit); who != "" && !faults.DiskLimit.IsZero() {
		on = who + " on a modelled volume (" + faults.DiskLimit.String() + ")"
	} else if !faults.DiskLimit.IsZero() {
		on = " on " + run.Disk.Device
	}
	if who := Who("of", faults.On.WALDiskLimit); who != "" && !faults.WALDiskLimit.IsZero() {
		on += " with the WAL" + who + " on a modelled volume (" + faults.WALDiskLimit.String() + ")"
	} else if !faults.WALDiskLimit.IsZero() && run.WALDisk != nil {
		on += " with the WAL on " + run.WALDisk.Device
	}
	return on
}

// sayMachine gives the causes of the stalls that nobody asked for, and what else was going on.
func (v *Verdict) sayMachine(r *summary.Run) {
	m := r.Machine
	if stalls := slices.DeleteFunc(m.Longest(), func(s machine.Stall) bool { return s.Cause == machine.Injected || s.Cause == machine.Links }); len(stalls) > 0 {
		v.say("%s", causes(m, stalls))
	}
	if m.Disk == machine.Shared && r.Stored.Faults.Neighbor == nil {
		v.say("The disk was not idle: others read and wrote at least %s on it, and it was busy for %s of the run.",
			phrase.Bytes(m.OtherBytes), phrase.Percent(float64(m.Total.DeviceBusy)/float64(m.Total.Duration)))
	}
	if m.CPUShort && r.Cluster != nil {
		v.say("The %d members and the load generator shared this machine's %s, which a real cluster's do not.", r.Cluster.Size, phrase.Counted(r.Stored.Machine.Cores, "core"))
	}
	// The run's own warning covers plain competition for the CPU.
	if m.CPUShort && (!r.Stored.Found(results.FindingBusyCPU) || m.Total.Throttled > 0) {
		v.say("The CPU was short: %s.", CPUWaits(&m.Total))
	}
}

// causes starts from the longest stall, and counts the rest by cause.
func causes(m *machine.State, stalls []machine.Stall) string {
	longest := stalls[0]
	text := "The longest stall"
	if m.Count(machine.Injected)+m.Count(machine.Links) > 0 {
		text += " that was not injected"
	}
	text += ", " + phrase.Time(longest.Duration) + " at " + phrase.Clock(longest.T) + ", came while " + Cause(longest.Cause)
	// A disk that was not timed may be why a leader fell or a member went silent.
	if !longest.Cause.OnDisk() && !slices.Contains([]machine.Cause{machine.Unseen, machine.NoLeader, machine.Silent}, longest.Cause) {
		text += ", so it says nothing of the disk"
	}
	var counts []string
	var counted []machine.Cause
	for _, stall := range stalls {
		if !slices.Contains(counted, stall.Cause) {
			counted, counts = append(counted, stall.Cause), append(counts, phrase.Count(m.Count(stall.Cause))+" while "+Cause(stall.Cause))
		}
	}
	switch {
	case len(counts) > 1:
		return text + ". In all, " + strings.Replace(phrase.List(counts), " while", " came while", 1) + "."
	case len(stalls) > 1:
		return text + ". " + phrase.Counted(len(stalls)-1, "shorter one") + " had the same cause."
	}
	return text + "."
}

// CPUWaits spells how etcd was kept from a CPU.
func CPUWaits(total *results.Look) string {
	parts := []string{"etcd's threads ran for " + phrase.Time(total.EtcdCPU) + " and waited for a CPU for " + phrase.Time(total.EtcdCPUWait)}
	if total.Throttled > 0 {
		parts = append(parts, "its cgroup was throttled for "+phrase.Time(total.Throttled))
	}
	if total.Steal > 0 {
		parts = append(parts, "the hypervisor took "+phrase.Time(total.Steal)+" from each CPU")
	}
	return strings.Join(parts, "; ")
}
