package comparison

import (
	"slices"
	"testing"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/metric"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// onThree is a cluster with a member on each of the devices, which allocates so many times as much.
func onThree(times int64, change func(*results.Run), devices ...string) tweak {
	return func(r *results.Run, _ int) {
		r.Members, r.Cluster = 3, &results.Cluster{}
		for _, device := range devices {
			r.Cluster.Members = append(r.Cluster.Members, results.Member{Disk: &results.Disk{Device: "/dev/" + device, DeviceID: device}})
		}
		r.Server.Allocations *= times
		change(r)
	}
}

func TestCountsGateOnlyClustersThatAreAlike(t *testing.T) {
	same := func(*results.Run) {}
	delayed := func(on evidence.Who) func(*results.Run) {
		return func(r *results.Run) { r.Faults.SyncDelay, r.Faults.On.SyncDelay = 1e6, on }
	}
	stalled := func(on evidence.Who) func(*results.Run) {
		return func(r *results.Run) { r.Faults.Stalls = slices.Repeat([]scenarios.Stall{{Duration: 1e9, On: on}}, 4) }
	}
	three := func(change func(*results.Run)) tweak { return onThree(1, change, "1", "1", "1") }
	more := func(change func(*results.Run)) tweak { return onThree(3, change, "1", "1", "1") }
	for name, test := range map[string]struct {
		base, other tweak
		want        Gate
		differs     string
	}{
		"alike":            {three(same), more(same), GateFailed, ""},
		"no delay, placed": {three(same), more(func(r *results.Run) { r.Faults.On.SyncDelay = evidence.Leader }), GateFailed, ""},
		"sizes":            {unchanged, more(same), GateClear, "etcd: 3.7.5, 3 members on one disk against 3.7.5"},
		"disks":            {three(same), onThree(3, same, "1", "1", "2"), GateClear, "device: /dev/1; /dev/1; /dev/2 against /dev/1"},
		"peer delay":       {three(same), more(func(r *results.Run) { r.Faults.PeerDelay = 20e6 }), GateClear, "20ms on each round trip"},
		"links":            {three(same), more(func(r *results.Run) { r.Faults.Links = make([]results.LinkFault, 1) }), GateClear, "links slow or cut"},
		"roles":            {three(delayed(evidence.Leader)), more(delayed(evidence.Follower)), GateClear, "sync@follower against 1ms on every sync@leader"},
		"stalled roles":    {three(stalled("")), more(stalled("2")), GateClear, "in all@2 against"},
	} {
		c := judged(t, 6, nil, test.base, test.other)
		if c.Gate != test.want || c.OnDisks() {
			t.Errorf("%s: %s, on disks %v: %v", name, c.Gate, c.OnDisks(), c.Reasons)
		}
		mentions(t, c.Cases[0].Contrasts[0].Differences, test.differs)
	}
}

func TestARunningClusterIsJudgedOnWhatItGives(t *testing.T) {
	running := func(change func(*results.Run)) tweak {
		return onThree(9, func(r *results.Run) {
			r.Remote, r.Disk = &results.Remote{Endpoints: []string{"there"}, CompactionsLeftOut: 1}, results.Disk{}
			change(r)
		})
	}
	slowSyncs := func(r *results.Run) { r.Server.WALSync.Sum *= 5 }
	for name, test := range map[string]struct {
		change func(*results.Run)
		want   Gate
		timed  bool
	}{
		"busy":         {func(*results.Run) {}, GateClear, true},
		"slow syncs":   {slowSyncs, GateFailed, true},
		"no metrics":   {func(r *results.Run) { r.Server = results.ServerStats{} }, GateClear, false},
		"some metrics": {func(r *results.Run) { slowSyncs(r); r.Remote.NoMetrics = []int{2} }, GateClear, false},
	} {
		c := judged(t, 6, nil, unchanged, running(test.change))
		has := func(name string) bool {
			return slices.ContainsFunc(c.Cases[0].Contrasts[0].Effects, func(e Effect) bool { return e.Metric == name })
		}
		warned := slices.ContainsFunc(c.Remarks, func(r Remark) bool { return r.Kind == NoSyncTime })
		if c.Gate != test.want || has(metric.WALSyncTime) != test.timed || warned == test.timed || has("allocations") || c.OnDisks() {
			t.Errorf("%s: %s, %v, %v", name, c.Gate, c.Reasons, c.Warnings)
		}
		mentions(t, c.Warnings, "compactions are left out")
	}
}
