package bench

import (
	"testing"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
)

func TestJudgeNamesWhatBrokeFirst(t *testing.T) {
	lost := func(holder, kind string, at units.Seconds) results.Lease {
		return results.Lease{Holder: holder, Kind: kind, Lost: true, LostAt: []units.Seconds{at}}
	}
	leases := []results.Lease{lost("late", "election", 12), lost("kube-apiserver master lease", "master", 5), lost("early", "election", 11), {Holder: "kept"}}
	for _, c := range []struct {
		run  results.Run
		want results.Trial
	}{
		{results.Run{Leases: leases[3:]}, results.Trial{}},
		{results.Run{Leases: leases}, results.Trial{Broke: "the kube-apiserver master lease ran out", LeaderLost: "early lost its lease"}},
		{results.Run{Leases: leases[1:2], Health: new(lost("", "health", 2))}, results.Trial{Broke: "the apiserver's etcd health check failed"}},
		{results.Run{Leases: leases, Invalid: []string{"late"}}, results.Trial{Unjudged: "late"}},
	} {
		if got, err := judge(&c.run); got != c.want || err != nil {
			t.Errorf("got %+v and %v, want %+v", got, err, c.want)
		}
	}
}
