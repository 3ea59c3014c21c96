package comparison

import (
	"slices"
	"testing"

	"github.com/etcdreplay/etcd-replay/results"
)

func TestANightIsNotWarnedOfWhatEveryNightHas(t *testing.T) {
	busy := func(r *results.Run, _ int) { r.CPUPressure = 0.5 }
	built := func(how, goVersion string) tweak {
		return func(r *results.Run, _ int) { r.EtcdBuild, r.EtcdGoVersion = how, goVersion }
	}
	for name, test := range map[string]struct {
		base, other tweak
		kind        Kind
		want        bool
	}{
		"busy on one disk": {busy, busy, BusyCPU, false},
		"busy on two":      {busy, func(r *results.Run, _ int) { r.Disk.DeviceID = "2" }, BusyCPU, true},
		"a checkout":       {built("module", "go1"), built("checkout", "go1"), OtherBuild, false},
		"another Go":       {built("module", "go1"), built("checkout", "go2"), OtherBuild, true},
		"a binary":         {built("module", "go1"), built("binary", "go1"), OtherBuild, true},
	} {
		c := judged(t, 6, nil, test.base, test.other)
		if got := slices.ContainsFunc(c.Remarks, func(r Remark) bool { return r.Kind == test.kind }); got != test.want {
			t.Errorf("%s: %s is %v", name, test.kind, got)
		}
	}
}
