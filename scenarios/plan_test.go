package scenarios_test

import (
	"slices"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios"
)

func planOf(t *testing.T, name string) *scenarios.Plan {
	t.Helper()
	s, err := scenarios.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	p, err := scenarios.NewPlan(s, scenarios.PlanOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestBuiltinPlansReachTheirRevisions(t *testing.T) {
	for _, name := range []string{"static-pods", "envoy-crds", "gateway-crds", "cilium-rollout"} {
		p := planOf(t, name)
		revision, checked := 1+p.RevisionOffset, 0
		for _, r := range p.Unfold() {
			if !r.Wins() {
				continue
			}
			if revision++; r.Logged != nil {
				if checked++; max(revision-r.Logged.Revision, r.Logged.Revision-revision) > 3 {
					t.Errorf("%s: the write at %v makes revision %d, want %d", name, r.At, revision, r.Logged.Revision)
				}
			}
		}
		if checked < 10 || len(p.Preload) > 0 {
			t.Errorf("%s: %d logged writes, %d preloaded keys", name, checked, len(p.Preload))
		}
	}
}

// TestNothingInferredWouldHaveBeenLogged holds the plans to the logs' silence.
func TestNothingInferredWouldHaveBeenLogged(t *testing.T) {
	for _, name := range []string{"static-pods", "envoy-crds", "gateway-crds", "cilium-rollout", "lease-stalls"} {
		p := planOf(t, name)
		for _, r := range p.Unfold() {
			missable := p.Scenario.Source == scenarios.SourceAPIServer && (r.Resource == "health" || r.CountOnly)
			if r.Logged != nil || missable || r.Op != scenarios.OpTxn && r.Op != scenarios.OpRange {
				continue
			}
			for _, stall := range p.Scenario.Stalls {
				left := stall.T.Duration() + stall.Duration.Duration() - r.At
				if r.At >= stall.T.Duration() && left > p.Scenario.Threshold.Duration() {
					t.Errorf("%s: the %s of %s at %v would have waited %v", name, r.Op, r.Key, r.At, left)
				}
			}
		}
	}
}

func TestLoggedRenewalsAreRoundsOfTheirLoops(t *testing.T) {
	p := planOf(t, "lease-stalls")
	for _, r := range p.Requests {
		if r.Logged != nil && r.Logged.Key != "" && (r.Resource == "leases" || r.Resource == "masterleases") {
			t.Errorf("the %s of %s at %v is in no loop", r.Op, r.Key, r.At)
		}
	}
	for name, call := range map[string]time.Duration{
		"kube-scheduler": 5 * time.Second, "kube-controller-manager": 5 * time.Second, "cilium-operator": 5 * time.Second, "kube-vip": 0,
	} {
		want := scenarios.Timers{Lease: 15 * time.Second, Deadline: 10 * time.Second, Retry: 2 * time.Second, Call: call}
		i := slices.IndexFunc(p.Loops, func(l scenarios.Loop) bool { return l.Name == name })
		if i < 0 || p.Loops[i].Timers != want || p.Loops[i].Period != want.Retry {
			t.Errorf("no loop of %s with timers %+v", name, want)
		}
	}
}
