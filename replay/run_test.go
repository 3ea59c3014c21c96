package replay_test

import (
	"iter"
	"path/filepath"
	"testing"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

func quickStart() []string { return []string{"heartbeat-interval=10", "election-timeout=100"} }

// checkStore fails on any reason for invalidity but lateness, which is the test machine's affair.
func checkStore(t *testing.T, run *results.Run) {
	t.Helper()
	if run.Void() || run.Found(results.FindingLostCompares) {
		t.Error(run.Findings)
	}
}

func TestEveryProductionScenarioSendsEachLoggedRequestOnce(t *testing.T) {
	for _, name := range []string{"cilium-rollout", "envoy-crds", "gateway-crds", "lease-stalls", "static-pods"} {
		t.Run(name, func(t *testing.T) {
			scenario, err := scenarios.Load(name)
			if err != nil {
				t.Fatal(err)
			}
			plan, err := scenarios.NewPlan(scenario, scenarios.PlanOptions{})
			if err != nil {
				t.Fatal(err)
			}
			dir := t.TempDir()
			run, err := replay.Run(t.Context(), plan, replay.Options{
				Target: replay.Target{Dir: dir, EtcdFlags: quickStart()}, Out: filepath.Join(dir, "run"), Speed: results.MaxSpeed,
			})
			if err != nil {
				t.Fatal(err)
			}
			checkStore(t, run)
			if run.Errors+run.Timeouts > 0 || run.Watches < 40 || run.Server.WALSync.Count == 0 || run.PlanDigest != plan.Digest {
				t.Errorf("got %+v", run)
			}
			unsent := 0
			for _, request := range scenario.Requests {
				if !request.Internal {
					unsent++
				}
			}
			for _, sample := range all(t, run.Samples()) {
				if sample.Origin == scenarios.OriginLogged {
					if unsent--; (sample.Outcome == scenarios.OutcomeConflict) != (sample.LoggedOutcome == scenarios.OutcomeConflict) {
						t.Errorf("ended otherwise than in production: %+v", sample)
					}
				}
			}
			if unsent != 0 {
				t.Errorf("%d more requests were logged than sent", unsent)
			}
		})
	}
}

// all reads a run's samples or syncs.
func all[T any](tb testing.TB, stored iter.Seq2[T, error]) (read []T) {
	tb.Helper()
	for item, err := range stored {
		if err != nil {
			tb.Fatal(err)
		}
		read = append(read, item)
	}
	return read
}
