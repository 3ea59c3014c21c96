package arms

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/etcdreplay/etcd-replay/results"
)

// unknown stands for what a cluster that already ran does not tell.
const unknown = "unknown"

// Facts says what a run tested.
func Facts(r *results.Run) []Fact {
	wal := "beside the database"
	if r.WALDisk != nil {
		wal = r.WALDisk.Device + ", " + r.WALDisk.FileSystem
	}
	build, flags := r.EtcdBuild+", "+r.EtcdGoVersion, strings.Join(tuningFlags(r), " ")
	ofDisks := func(word func(results.Disk) string) string { return OfDisks(r, word) }
	if r.Remote != nil {
		build, flags, wal = "already running at "+strings.Join(r.Remote.Endpoints, ","), unknown, unknown
		ofDisks = func(func(results.Disk) string) string { return unknown }
	}
	return []Fact{
		{"etcd", EtcdOf(r).String() + ShapeOf(r).Suffix()},
		{"etcd build", build},
		{"etcd flags", flags},
		{"faults", FaultsOf(r).String()},
		{"device", ofDisks(func(d results.Disk) string { return d.Device })},
		{"file system", ofDisks(func(d results.Disk) string { return d.FileSystem })},
		{"mount options", ofDisks(func(d results.Disk) string { return d.MountOptions })},
		{"WAL", wal},
		{"host", r.Machine.Host},
		{"CPU", fmt.Sprintf("%d x %s", r.Machine.Cores, r.Machine.CPU)},
		{"memory", humanize.IBytes(uint64(max(r.Machine.MemoryBytes, 0)))},
		{"kernel", fmt.Sprintf("%s/%s %s", r.Machine.OS, r.Machine.Arch, r.Machine.Kernel)},
		{"replay", r.ReplayVersion},
	}
}

// tuningFlags leaves out the flags that name ports and folders, which differ from run to run.
func tuningFlags(r *results.Run) []string {
	var flags []string
	for _, f := range r.Flags {
		switch f.Fate {
		case "kept":
			flags = append(flags, f.Flag)
		case "translated":
			flags = append(flags, f.Used)
		}
	}
	slices.Sort(flags)
	return flags
}

// Differences words the facts in which an arm differs from the base.
func Differences(base, arm []Fact) []string {
	var lines []string
	for i, fact := range base {
		from, to := fact.Value, arm[i].Value
		if from == to {
			continue
		}
		if fact.Name == "etcd flags" && from != unknown && to != unknown {
			from, to = wordsNotIn(from, to), wordsNotIn(to, from)
		}
		lines = append(lines, fmt.Sprintf("%s: %s against %s", fact.Name, cmp.Or(to, "none"), cmp.Or(from, "none")))
	}
	return lines
}

func wordsNotIn(text, other string) string {
	shared := strings.Fields(other)
	return strings.Join(slices.DeleteFunc(strings.Fields(text), func(word string) bool { return slices.Contains(shared, word) }), " ")
}

// SameDisk reports whether two runs had as many members, on the same disks and under the same faults.
func SameDisk(a, b *results.Run) bool {
	return SameDevice(a, b) && FaultsOf(a) == FaultsOf(b) && slices.Equal(a.Faults.Stalls, b.Faults.Stalls) &&
		slices.Equal(a.Faults.Links, b.Faults.Links) && a.SkipsSyncs() == b.SkipsSyncs()
}

// SameDevice reports whether two runs kept each member's files on the same devices. Of a cluster that
// already ran, that is never known.
func SameDevice(a, b *results.Run) bool {
	return a.Remote == nil && b.Remote == nil && a.Machine == b.Machine && Size(a) == Size(b) && WALDisk(a).DeviceID == WALDisk(b).DeviceID &&
		slices.EqualFunc(Disks(a), Disks(b), func(a, b results.Disk) bool { return a.DeviceID == b.DeviceID })
}

// WALDisk is where a run kept its WAL.
func WALDisk(r *results.Run) results.Disk {
	if r.WALDisk != nil {
		return *r.WALDisk
	}
	return r.Disk
}
