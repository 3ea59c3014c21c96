package replay_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

func clusterPlan(t *testing.T, file string) *scenarios.Plan {
	t.Helper()
	reading, err := scenarios.Read(t.Context(), []string{"-"}, scenarios.ReadOptions{Stdin: strings.NewReader(file), Cluster: true})
	if err != nil {
		t.Fatal(err)
	}
	plan, err := scenarios.NewPlan(reading.Scenario, scenarios.PlanOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// In the log c takes over from a. Here nobody does, so member 1 must take c's part, and member 3 a's.
func TestLoggedFaultsAndTheirRequestsFollowTheRoles(t *testing.T) {
	t.Parallel()
	plan := clusterPlan(t, `{"format": 3, "name": "roles", "source": "etcd", "members": 3, "threshold_ms": 100, "end": 6,
		"requests": [{"t": 4.5, "duration_ms": 500, "op": "range", "key": "/cut"}],
		"episodes": [
			{"cause": "paused", "t": 0.2, "duration_ms": 900, "member": "b", "elsewhere": true, "strikes": [{"duration_ms": 900}]},
			{"cause": "network", "t": 4, "duration_ms": 1000, "member": "a"},
			{"cause": "no-leader", "t": 1.3, "duration_ms": 100, "member": "a"}],
		"cluster": {"members": [{"name": "a", "logged": true}, {"name": "b", "logged": true}, {"name": "c", "logged": true}], "own": 1,
			"leaders": [{"member": 1}, {"t": 1.4, "member": 3}],
			"outages": [{"t": 4, "duration_ms": 1000, "member": 1}],
			"requests": [
				{"t": 0.7, "duration_ms": 400, "op": "range", "key": "/paused", "member": 2},
				{"t": 2.4, "duration_ms": 1100, "op": "put", "key": "/held", "value_size": 1, "member": 3}],
			"stalls": [{"t": 2, "duration_ms": 1500, "file": "wal", "on": "3"}]}}`)
	opts := onThree(t, replay.Target{LoggedStalls: true, EtcdFlags: []string{"election-timeout=4000"}})
	opts.Members = replay.LoggedMembers
	run, err := replay.Run(t.Context(), plan, opts)
	if err != nil {
		t.Fatal(err)
	}
	checkStore(t, run)
	if f := run.Faults; run.Elections != 0 || len(f.Held) != 1 || f.Held[0].On != "1" || len(f.Links) != 1 || f.Links[0].Member != 3 {
		t.Errorf("%d elections, and %+v", run.Elections, f)
	}
	for kind, want := range map[results.FindingKind]bool{
		results.FindingRepeated: true, results.FindingLinksRepeated: true, results.FindingNotRepeated: true,
		results.FindingLeftOut: false, results.FindingUnlogged: false, results.FindingEveryMember: false,
	} {
		if run.Found(kind) != want {
			t.Errorf("%s is not %v in %q", kind, want, run.Warnings)
		}
	}
	// None can end before its fault does, however busy the machine is.
	type end struct {
		member int
		after  time.Duration
	}
	want := map[scenarios.Key]end{"/paused": {2, 1100 * time.Millisecond}, "/held": {1, 3500 * time.Millisecond}, "/cut": {3, 5 * time.Second}}
	for _, s := range all(t, run.Samples()) {
		if w := want[s.Key]; s.Logged > 0 {
			if delete(want, s.Key); s.Member != w.member || s.T.Duration()+s.Latency.Duration() < w.after {
				t.Errorf("got %+v, want %+v", s, w)
			}
		}
	}
	if len(want) > 0 {
		t.Errorf("%v were not sent", want)
	}
	opts.Members, opts.Out = 1, opts.Out+"-alone"
	if _, err := replay.Run(t.Context(), plan, opts); !errors.Is(err, replay.ErrUsage) {
		t.Errorf("three members' stalls on one: %v", err)
	}
}

func TestOneLogOnThreeMembersSaysWhatItAssumes(t *testing.T) {
	t.Parallel()
	for members, want := range map[string]results.Finding{"1": {Kind: results.FindingEveryMember, Count: 3}, "3": {Kind: results.FindingUnlogged, Count: 2}} {
		t.Run(members, func(t *testing.T) {
			t.Parallel()
			// A held follower forwards nothing, so each member needs a write of its own to be sure of a sync.
			plan := clusterPlan(t, `{"format": 2, "name": "one", "source": "etcd", "threshold_ms": 100, "end": 1, "members": `+members+`,
				"requests": [{"t": 0.4, "duration_ms": 600, "op": "put", "key": "/a", "value_size": 1}],
				"declared": {"requests": [{"t": 0.4, "op": "put", "key": "/b/{n}", "count": 12, "every_s": 0.01}]},
				"stalls": [{"t": 0.3, "duration_ms": 1200, "file": "wal"}]}`)
			run, err := replay.Run(t.Context(), plan, onThree(t, replay.Target{LoggedStalls: true, EtcdFlags: []string{"election-timeout=4000"}}))
			if err != nil {
				t.Fatal(err)
			}
			var held []int
			for _, stall := range run.Faults.Held {
				held = append(held, stall.On.Number())
			}
			slices.Sort(held)
			if !slices.Contains(run.Findings, want) || members == "1" && !slices.Equal(held, []int{1, 2, 3}) || members == "3" && (len(held) != 1 || held[0] == 1) {
				t.Errorf("held the members %v, and found %q", held, run.Warnings)
			}
		})
	}
}
