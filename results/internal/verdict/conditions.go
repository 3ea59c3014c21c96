package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/machine"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// Disturbed says that the run asked for a fault.
func Disturbed(f *results.Faults) bool {
	return len(f.Stalls) > 0 || f.Repeated || f.SyncDelay > 0 || f.Neighbor != nil || onLinks(f)
}

// bit says that a fault took effect. A stall that meets no sync holds nothing.
func bit(f *results.Faults) bool {
	return len(f.Held) > 0 || f.Repeated || f.SyncDelay > 0 || f.Neighbor != nil && f.Neighbor.Written > 0 || onLinks(f)
}

func onLinks(f *results.Faults) bool { return f.PeerDelay > 0 || len(f.Links) > 0 }

// Faults names what was done to the disks and links, to follow the word "under".
func Faults(f *results.Faults) string {
	var parts []string
	switch {
	case len(f.Stalls) == 0:
	case f.LoggedStalls && f.StallScale != 0 && f.StallScale != 1:
		parts = append(parts, "production's stalls at "+phrase.Number(f.StallScale)+" times their length")
	case f.LoggedStalls:
		parts = append(parts, "production's stalls")
	case len(f.Stalls) == 1:
		stall := f.Stalls[0]
		parts = append(parts, fmt.Sprintf("a stall of %s on %s at %s", phrase.Time(stall.Duration), File(stall.File)+Who("of", stall.On), phrase.Time(stall.T)))
	default:
		longest, on := f.Stalls[0].Duration, Who("on", f.Stalls[0].On)
		for _, stall := range f.Stalls {
			if longest = max(longest, stall.Duration); stall.On != f.Stalls[0].On {
				on = ""
			}
		}
		parts = append(parts, phrase.Counted(len(f.Stalls), "stall")+" of up to "+phrase.Time(longest)+on)
	}
	if f.Repeated {
		parts = append(parts, "production's pauses or upkeep")
	}
	if f.SyncDelay > 0 {
		parts = append(parts, "a delay of "+phrase.Time(f.SyncDelay)+" on every sync"+Who("of", f.On.SyncDelay))
	}
	if f.Neighbor != nil {
		parts = append(parts, "a neighbour writing "+phrase.Bytes(f.Neighbor.Size)+" at a time"+Who("beside", f.On.Neighbor))
	}
	if f.PeerDelay > 0 {
		parts = append(parts, "a round trip of "+phrase.Time(f.PeerDelay)+cmp.Or(Who("to", f.On.PeerDelay), " between members"))
	}
	if len(f.Links) > 0 {
		parts = append(parts, linkFaults(f))
	}
	return phrase.List(parts)
}

// File names the file of an injected stall.
func File(file scenarios.File) string {
	switch file {
	case scenarios.FileWAL:
		return "the WAL"
	case scenarios.FileDB:
		return "the database"
	}
	return "both files"
}

// Disks lists the folders under test, each once.
func Disks(run *results.Run) []*results.Disk {
	all := []*results.Disk{&run.Disk}
	if run.Cluster != nil {
		for _, m := range run.Cluster.Members {
			if m.Disk != nil && !slices.ContainsFunc(all, func(d *results.Disk) bool { return d.Dir == m.Disk.Dir && d.DeviceID == m.Disk.DeviceID }) {
				all = append(all, m.Disk)
			}
		}
	}
	if run.WALDisk != nil {
		all = append(all, run.WALDisk)
	}
	return all
}

func alarms(r *summary.Run) []string {
	var all []string
	for _, disk := range Disks(r.Stored) {
		if disk.InMemory {
			all = append(all, fmt.Sprintf("NOT A DISK: %s is in memory (%s), where a sync costs nothing. These figures say nothing about any disk.", disk.Dir, disk.FileSystem))
		}
	}
	if r.Stored.SkipsSyncs() {
		all = append(all, "NO SYNCS: etcd ran with unsafe-no-fsync, which loses data in a crash. These figures say nothing about the disk.")
	}
	return all
}

// warnings are the run's own, less those that an alarm already gives, and less the suspicion on the
// CPU where the stalls were seen to be the disk's.
func warnings(r *summary.Run) []string {
	dropped := []results.FindingKind{results.FindingInMemory, results.FindingNoSyncs}
	if len(r.Stalls) > 0 && r.Stalls[0].Cause.OnDisk() && r.Machine.Others != nil && r.Machine.Count(machine.CPU) == 0 {
		dropped = append(dropped, results.FindingBusyCPU)
	}
	var all []string
	for _, warning := range r.Stored.Warnings {
		if !slices.ContainsFunc(r.Stored.Findings, func(f results.Finding) bool {
			return slices.Contains(dropped, f.Kind) && f.String() == warning
		}) {
			all = append(all, Sentence(warning))
		}
	}
	return all
}
