package comparison

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/etcdreplay/etcd-replay/results"
)

// facts says what a run tested.
func facts(r *results.Run) []Fact {
	wal := "beside the database"
	if r.WALDisk != nil {
		wal = r.WALDisk.Device + ", " + r.WALDisk.FileSystem
	}
	return []Fact{
		{"etcd", etcdName(r)},
		{"etcd build", r.EtcdBuild + ", " + r.EtcdGoVersion},
		{"etcd flags", strings.Join(tuningFlags(r), " ")},
		{"faults", faultsName(r.Faults)},
		{"device", r.Disk.Device},
		{"file system", r.Disk.FileSystem},
		{"mount options", r.Disk.MountOptions},
		{"WAL", wal},
		{"host", r.Machine.Host},
		{"CPU", fmt.Sprintf("%d x %s", r.Machine.Cores, r.Machine.CPU)},
		{"memory", humanize.IBytes(uint64(max(r.Machine.MemoryBytes, 0)))},
		{"kernel", fmt.Sprintf("%s/%s %s", r.Machine.OS, r.Machine.Arch, r.Machine.Kernel)},
		{"replay", r.ReplayVersion},
	}
}

func etcdName(r *results.Run) string {
	if r.EtcdBuild == "checkout" && r.EtcdCommit != "" {
		return r.EtcdVersion + " at " + r.EtcdCommit
	}
	return r.EtcdVersion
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

func faultsName(f results.Faults) string {
	var parts []string
	if f.SyncDelay > 0 {
		parts = append(parts, fmt.Sprintf("%v on every sync", f.SyncDelay.Duration()))
	}
	if len(f.Stalls) > 0 {
		parts = append(parts, stallsName(f))
	}
	if len(parts) == 0 && f.Injector {
		parts = append(parts, "injector on, nothing held")
	}
	if f.Neighbor != nil {
		parts = append(parts, "a neighbour of "+humanize.IBytes(uint64(max(f.Neighbor.Size, 0))))
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ", ")
}

func stallsName(f results.Faults) string {
	const spelledOut = 3
	var names []string
	total := 0.0
	for _, stall := range f.Stalls {
		names = append(names, strings.TrimSuffix(fmt.Sprintf("%v+%v:%s", stall.T.Duration(), stall.Duration.Duration(), stall.File), ":"))
		total += stall.Duration.Float()
	}
	if len(names) > spelledOut {
		return fmt.Sprintf("%d stalls of %.0f ms in all", len(names), total)
	}
	return "stalls at " + strings.Join(names, " ")
}

func differences(base, arm []Fact) []string {
	var lines []string
	for i, fact := range base {
		from, to := fact.Value, arm[i].Value
		if from == to {
			continue
		}
		if fact.Name == "etcd flags" {
			from, to = wordsNotIn(from, to), wordsNotIn(to, from)
		}
		lines = append(lines, fmt.Sprintf("%s: %s against %s", fact.Name, orNone(to), orNone(from)))
	}
	return lines
}

func wordsNotIn(text, other string) string {
	shared := strings.Fields(other)
	return strings.Join(slices.DeleteFunc(strings.Fields(text), func(word string) bool { return slices.Contains(shared, word) }), " ")
}

func orNone(text string) string {
	if text == "" {
		return "none"
	}
	return text
}

// sameDisk reports whether two runs shared a disk and its faults.
func sameDisk(a, b *results.Run) bool { return sameDevice(a, b) && sameFaults(a, b) }

func sameDevice(a, b *results.Run) bool {
	return a.Machine == b.Machine && a.Disk.DeviceID == b.Disk.DeviceID && walDisk(a).DeviceID == walDisk(b).DeviceID
}

func sameFaults(a, b *results.Run) bool {
	return faultsName(a.Faults) == faultsName(b.Faults) && slices.Equal(a.Faults.Stalls, b.Faults.Stalls) && skipsSyncs(a) == skipsSyncs(b)
}

func walDisk(r *results.Run) results.Disk {
	if r.WALDisk != nil {
		return *r.WALDisk
	}
	return r.Disk
}

func skipsSyncs(r *results.Run) bool {
	return slices.ContainsFunc(tuningFlags(r), func(flag string) bool {
		return strings.Contains(flag, "unsafe-no-fsync") && !strings.HasSuffix(flag, "=false")
	})
}
