package bench

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

func TestTheStallSearchFindsALeadersDeadline(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "leader.json")
	err := os.WriteFile(path, []byte(`{"format": 1, "name": "leader", "source": "declared", "end": 1,
		"flags": ["heartbeat-interval=10", "election-timeout=100"],
		"declared": {"loops": [{"name": "hasty", "kind": "election", "key": "/lease", "period_s": 0.02, "lease_s": 2.1, "deadline_s": 2}]}}`), 0o666)
	if err != nil {
		t.Fatal(err)
	}
	scenario, err := scenarios.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	out := t.TempDir()
	if _, err := Headroom(t.Context(), scenario, HeadroomOptions{
		Target: replay.Target{Dir: t.TempDir()}, Out: out, Strains: []results.Strain{results.StrainStall},
	}); err != nil {
		t.Fatal(err)
	}
	found, err := results.OpenHeadroom(out)
	if err != nil {
		t.Fatal(err)
	}
	if len(found.Searches) == 0 || found.Searches[0].LeaderLost.Unjudged != "" {
		t.Skipf("the machine is too busy for valid runs: %+v", found)
	}
	b := found.Searches[0].LeaderLost
	if b.Survived < 1.5 || b.Failed > 3 || b.Failed/b.Survived > 1.2 || b.Broke != "hasty lost its lease" {
		t.Errorf("got %+v, want a narrow bracket near the 2 s deadline", b)
	}
}
