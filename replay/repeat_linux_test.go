package replay_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

func TestLoggedCausesAreRepeatedAssumedOrLeftOut(t *testing.T) {
	t.Parallel()
	const scenario = `{"format": 2, "name": "causes", "source": "etcd", "end": 2,
		"stalls": [{"t": 1.6, "duration_ms": 100, "file": "wal"}],
		"episodes": [
			{"cause": "paused", "t": 0.1, "duration_ms": 700, "strikes": [{"after_s": 0.1, "duration_ms": 600}]},
			{"cause": "compaction", "t": 1, "duration_ms": 40, "strikes": [{"duration_ms": 40}]},
			{"cause": "defrag", "t": 1.2, "duration_ms": 50, "strikes": [{"duration_ms": 50, "bytes": 4000000}]},
			{"cause": "network", "t": 1.4, "duration_ms": 100},
			{"cause": "unknown", "t": 1.6, "duration_ms": 100}],
		"declared": {"loops": [{"key": "/a", "period_s": 0.05}]}}`
	reading, err := scenarios.Read(t.Context(), []string{"-"}, scenarios.ReadOptions{Stdin: strings.NewReader(scenario)})
	if err != nil {
		t.Fatal(err)
	}
	plan, err := scenarios.NewPlan(reading.Scenario, scenarios.PlanOptions{})
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	run, err := replay.Run(t.Context(), plan, replay.Options{Out: filepath.Join(dir, "run"), Target: replay.Target{Dir: dir, EtcdFlags: quickStart(), LoggedStalls: true}})
	if err != nil {
		t.Fatal(err)
	}
	checkStore(t, run)
	if !run.Faults.Repeated {
		t.Error("the run would pass for one on an undisturbed disk")
	}
	for cause, kind := range map[string]results.FindingKind{
		"paused": results.FindingRepeated, "compaction": results.FindingRepeated, "defrag": results.FindingRepeated,
		"network": results.FindingLeftOut, "unknown": results.FindingDiskAssumed,
	} {
		if !slices.ContainsFunc(run.Findings, func(f results.Finding) bool { return f.Kind == kind && f.Subject == cause && f.Count == 1 }) {
			t.Errorf("%s is not %s in %q", cause, kind, run.Warnings)
		}
	}
	log, err := os.ReadFile(filepath.Join(dir, "run", "etcd.log"))
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{"finished scheduled compaction", "finished defragmenting directory"} {
		if !strings.Contains(string(log), line) {
			t.Errorf("etcd did not log %q", line)
		}
	}
	// No sync is held that early, so only the pause can make a write that is due in it this slow.
	caught := false
	for _, s := range all(t, run.Samples()) {
		caught = caught || s.T.Duration() < 800*time.Millisecond && s.Latency.Duration() > 300*time.Millisecond
	}
	if !caught {
		t.Error("no request waited for the pause")
	}
}
