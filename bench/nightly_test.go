package bench

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/gate"
)

func TestEachCaseHasItsOwnRoundsAndPrimaryMetrics(t *testing.T) {
	opts := quickComparison(t, "a", "b")
	opts.Cases = append(opts.Cases, opts.Cases[0])
	opts.Cases[0].Rounds, opts.Cases[1].Rounds, opts.Cases[1].Primary = 1, 2, "goroutines db-size"
	if cases := newContest(opts).Cases; cases[0].Rounds != opts.Rounds {
		t.Errorf("%d rounds were asked for, and a case has %d", opts.Rounds, cases[0].Rounds)
	}
	opts.Rounds = 0
	if _, err := Nightly(t.Context(), opts, filepath.Join(t.TempDir(), "history.jsonl")); err != nil {
		t.Fatal(err)
	}
	roster, err := results.OpenRoster(opts.Out)
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range roster.Cases {
		if c.WholeRounds() != i+1 || roster.Rounds != 2 || !slices.Equal(c.Primary, strings.Fields(opts.Cases[i].Primary)) {
			t.Errorf("of %d rounds, stored %+v", roster.Rounds, c)
		}
	}
}

func TestOnlyALoneMemberGetsTheSuitesShortElectionTimeOut(t *testing.T) {
	cases, err := NightlyCases(NightlySpeed)
	if err != nil {
		t.Fatal(err)
	}
	for _, members := range []int{3, 1} {
		arm := Arm{Target: replay.Target{Members: members}}
		for _, c := range newContest(CompareOptions{Cases: cases, Arms: []Arm{arm, arm}}).Cases {
			if short := slices.Contains(c.Plan.Scenario.Flags, "election-timeout=100"); short != (members == 1) {
				t.Errorf("%s on %d members has the flags %q", c.Name, members, c.Plan.Scenario.Flags)
			}
		}
	}
}

func TestBisectLooksAtAllThatFailsANight(t *testing.T) {
	search := &bisection{metrics: gate.Metrics()}
	for _, c := range suite(NightlySpeed) {
		for name := range strings.FieldsSeq(c.Primary) {
			if !slices.ContainsFunc(search.metricsOf(c), func(m gate.Metric) bool { return m.Name == name }) {
				t.Errorf("%s of %s is left out", name, c.Name)
			}
		}
	}
}
