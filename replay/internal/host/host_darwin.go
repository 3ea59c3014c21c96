package host

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/etcdreplay/etcd-replay/results"
)

// CPUWait is 0: only Linux counts the time that tasks wait for a CPU.
func CPUWait() time.Duration { return 0 }

// Watch sees nothing: what it looks at is Linux's.
func Watch(*results.Run, []int, time.Time, func(results.Look)) (stop func() *results.Surroundings) {
	return func() *results.Surroundings { return nil }
}

func hardware() (cpu string, memory int64) {
	cpu, _ = unix.Sysctl("machdep.cpu.brand_string")
	size, _ := unix.SysctlUint64("hw.memsize")
	return cpu, int64(size)
}

func describeMount(disk *results.Disk) {
	var stat unix.Statfs_t
	if unix.Statfs(disk.Dir, &stat) == nil {
		disk.Device = unix.ByteSliceToString(stat.Mntfromname[:])
		disk.FileSystem = unix.ByteSliceToString(stat.Fstypename[:])
		disk.InMemory = disk.FileSystem == "tmpfs"
	}
}
