package user

import (
	"path/filepath"
	"testing"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

func TestReplay(t *testing.T) {
	scenario, err := scenarios.Load("static-pods")
	if err != nil {
		t.Fatal(err)
	}
	plan, err := scenarios.NewPlan(scenario, scenarios.PlanOptions{})
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	run, err := replay.Run(t.Context(), plan, replay.Options{
		Target: replay.Target{Dir: dir}, Out: filepath.Join(dir, "run"), Speed: results.MaxSpeed,
	})
	if err != nil {
		t.Fatal(err)
	}
	if run.Latency[results.AllWrites].Count < 300 || run.Errors > 0 || len(run.Invalid) > 0 {
		t.Errorf("got %+v", run)
	}
}
