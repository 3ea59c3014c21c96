package host

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/etcdreplay/etcd-replay/results"
)

// CPUWait is how long, since boot, some task has waited for a CPU. It is 0 if not known.
func CPUWait() time.Duration {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	pressure, err := proc.PSIStatsForResource("cpu")
	if err != nil || pressure.Some == nil {
		return 0
	}
	return time.Duration(pressure.Some.Total) * time.Microsecond
}

func hardware() (cpu string, memory int64) {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		memory = int64(info.Totalram) * int64(info.Unit)
	}
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cpus, err := proc.CPUInfo(); err == nil && len(cpus) > 0 {
			cpu = cpus[0].ModelName
		}
	}
	return cpu, memory
}

func describeMount(disk *results.Disk) {
	if mounts, err := procfs.GetMounts(); err == nil {
		describe(disk, mounts, "/sys")
	}
}

func describe(disk *results.Disk, mounts []*procfs.MountInfo, sys string) {
	mount := mountOf(disk, mounts)
	if mount == nil {
		return
	}
	disk.Device, disk.FileSystem, disk.MountOptions = mount.Source, mount.FSType, options(mount)
	// Subvolumes have device numbers of their own, and partitions too, yet they share a disk.
	disk.DeviceID = mount.MajorMinorVer
	block, err := filepath.EvalSymlinks(filepath.Join(sys, "dev/block", disk.DeviceID))
	if err != nil && strings.HasPrefix(mount.Source, "/dev/") {
		node, _ := filepath.EvalSymlinks(mount.Source)
		block, err = filepath.EvalSymlinks(filepath.Join(sys, "class/block", filepath.Base(cmp.Or(node, mount.Source))))
	}
	if err == nil {
		block = wholeDisk(block)
		if number, err := os.ReadFile(filepath.Join(block, "dev")); err == nil {
			disk.DeviceID = strings.TrimSpace(string(number))
		}
	}
	name := filepath.Base(block)
	disk.InMemory = slices.Contains([]string{"tmpfs", "ramfs", "devtmpfs", "rootfs"}, mount.FSType) ||
		strings.HasPrefix(name, "ram") || strings.HasPrefix(name, "zram")
	disk.Overlay = strings.Contains(mount.FSType, "overlay") || mount.FSType == "aufs"
}

// mountOf returns the mount that holds the folder: the deepest, and of those the latest. One
// with the folder's device number wins, since a later mount may hide a deeper one.
func mountOf(disk *results.Disk, mounts []*procfs.MountInfo) (best *procfs.MountInfo) {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	bestRank := -1
	for _, mount := range mounts {
		point := strings.TrimSuffix(unescape.Replace(mount.MountPoint), "/") + "/"
		rank := len(point)
		if mount.MajorMinorVer == disk.DeviceID {
			rank += unix.PathMax
		}
		if strings.HasPrefix(disk.Dir+"/", point) && rank >= bestRank {
			best, bestRank = mount, rank
		}
	}
	return best
}

// wholeDisk follows a partition, or a volume on one device, down to the disk's folder in sysfs.
func wholeDisk(block string) string {
	if _, err := os.Stat(filepath.Join(block, "partition")); err == nil {
		return filepath.Dir(block)
	}
	if below, _ := os.ReadDir(filepath.Join(block, "slaves")); len(below) == 1 {
		if next, err := filepath.EvalSymlinks(filepath.Join(block, "slaves", below[0].Name())); err == nil {
			return wholeDisk(next)
		}
	}
	return block
}

func options(mount *procfs.MountInfo) string {
	all := map[string]string{}
	maps.Copy(all, mount.SuperOptions)
	maps.Copy(all, mount.Options)
	var list []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		// An overlay's layers are long, differ in each container, and say nothing about speed.
		if !strings.Contains(name, "dir") || all[name] == "" {
			list = append(list, strings.TrimSuffix(name+"="+all[name], "="))
		}
	}
	return strings.Join(list, ",")
}
