package host

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/procfs"

	"github.com/etcdreplay/etcd-replay/results"
)

func TestDescribe(t *testing.T) {
	sys := t.TempDir()
	in := func(path string) string { return filepath.Join(sys, path) }
	if err := errors.Join(os.MkdirAll(in("sda/sda2"), 0o755), os.MkdirAll(in("dev/block"), 0o755),
		os.WriteFile(in("sda/dev"), []byte("8:0\n"), 0o644), os.WriteFile(in("sda/sda2/partition"), nil, 0o644),
		os.Symlink(in("sda/sda2"), in("dev/block/8:2"))); err != nil {
		t.Fatal(err)
	}
	mounts := []*procfs.MountInfo{
		{MountPoint: "/", MajorMinorVer: "0:30", FSType: "overlay", Source: "overlay", SuperOptions: map[string]string{"rw": "", "upperdir": "/x"}},
		{MountPoint: `/my\040disk`, MajorMinorVer: "8:2", FSType: "ext4", Source: "/dev/sda2", Options: map[string]string{"nodiratime": "", "data": "ordered"}},
		{MountPoint: "/my", MajorMinorVer: "0:31", FSType: "tmpfs", Source: "tmpfs"},
	}
	for device, want := range map[string]results.Disk{
		"8:2":  {Dir: "/my disk/a", Device: "/dev/sda2", DeviceID: "8:0", FileSystem: "ext4", MountOptions: "data=ordered,nodiratime"},
		"0:31": {Dir: "/my", Device: "tmpfs", DeviceID: "0:31", FileSystem: "tmpfs", InMemory: true},
		"0:30": {Dir: "/mystery", Device: "overlay", DeviceID: "0:30", FileSystem: "overlay", MountOptions: "rw", Overlay: true},
	} {
		got := results.Disk{Dir: want.Dir, DeviceID: device}
		describe(&got, mounts, sys)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestThisHost(t *testing.T) {
	if m := Machine(); m.Kernel == "" || m.MemoryBytes == 0 {
		t.Errorf("got %+v", m)
	}
	if disk, err := Disk(""); err != nil || disk.FileSystem == "" || !filepath.IsAbs(disk.Dir) {
		t.Errorf("got %+v, %v", disk, err)
	}
}
