package bench

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/bench/internal/bisect"
	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/gate"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// mostSuspects bounds how many of the largest differences between the ends are put to the proof.
const mostSuspects = 4

// suspect is a metric of a case, in which the bad end may be worse.
type suspect struct {
	Case
	metric gate.Metric
	// times is its least change, in minimum effects.
	times float64
}

// choose finds the case and metric to search on, and proves that the ends differ in it.
func (b *bisection) choose() (proven bool, err error) {
	good, bad := b.record.Good.ID, b.record.Bad.ID
	if b.programs[good] == b.programs[bad] {
		b.Note("The two ends build to the same program.")
		return false, nil
	}
	first := b.Cases[0]
	if _, err := warmUp(b.ctx, first.Plan, replay.Options{
		Target: first.target(b.arm(good)), Out: filepath.Join(b.Out, "warm-up"), Speed: first.Speed, Progress: b.progressOf("warm-up"),
	}); err != nil {
		return false, err
	}
	suspects := []suspect{{Case: first, metric: b.metrics[0]}}
	if len(b.Cases) > 1 || len(b.metrics) > 1 {
		if suspects, err = b.screen(good, bad); err != nil {
			return false, err
		}
	}
	for _, b.chosen = range suspects[:min(len(suspects), mostSuspects)] {
		b.ends, proven, err = b.scale(b.chosen).Prove(good, bad, math.Log(b.chosen.metric.MinEffect)/2)
		if err != nil {
			return false, err
		}
		if proven || len(suspects) == 1 {
			b.record.Scenario, b.record.Metric, b.record.Change = b.chosen.Name, b.chosen.metric.Name, b.change(b.ends.Size())
			return proven, b.record.Save()
		}
	}
	return false, nil
}

// screen runs every case twice on each end, and lists what was worse both times, the worst first.
func (b *bisection) screen(good, bad string) (suspects []suspect, err error) {
	b.Note(fmt.Sprintf("Comparing the two ends in %d runs, to find what is worst.", 4*len(b.Cases)))
	for _, c := range b.Cases {
		var runs [4]*results.Run
		for i, id := range []string{good, bad, bad, good} {
			if runs[i], err = b.run(c, id); err != nil {
				return nil, err
			}
		}
		for _, m := range b.metricsOf(c) {
			gap := bisect.Gap{Good: []float64{m.Cost(runs[0]), m.Cost(runs[3])}, Bad: []float64{m.Cost(runs[1]), m.Cost(runs[2])}}
			if times := gap.Least() / math.Log(m.MinEffect); slices.Min(slices.Concat(gap.Good, gap.Bad)) > 0 && times >= 0.5 {
				suspects = append(suspects, suspect{c, m, times})
			}
		}
	}
	slices.SortStableFunc(suspects, func(a, b suspect) int { return cmp.Compare(b.times, a.times) })
	return suspects, nil
}

// metricsOf lists what could fail a night in c, unless one metric was asked for.
func (b *bisection) metricsOf(c Case) []gate.Metric {
	if b.Metric != "" {
		return b.metrics
	}
	metrics := slices.Clone(b.metrics)
	for name := range strings.FieldsSeq(c.Primary) {
		if m, err := gate.FindMetric(name); err == nil && !slices.Contains(metrics, m) {
			metrics = append(metrics, m)
		}
	}
	return metrics
}

// WorstCase returns a case as the comparison in dir ran it, and the metric in which it is worst.
// scenario and metric, if not empty, narrow the choice. Given both, they need not have been worse.
// If the base was a cluster, the case runs on one like it, unless a target says how many members it has.
func WorstCase(dir, scenario, metric string) (c Case, worst string, err error) {
	roster, err := results.OpenRoster(dir)
	if err != nil {
		return c, "", fmt.Errorf("%s is not the result of a night or a comparison: %w", dir, err)
	}
	worse, err := gate.Worse(dir)
	if err != nil {
		return c, "", err
	}
	if at := slices.IndexFunc(worse, func(r gate.Regression) bool {
		return cmp.Or(scenario, r.Case) == r.Case && cmp.Or(metric, r.Metric.Name) == r.Metric.Name
	}); at >= 0 {
		scenario, metric = worse[at].Case, worse[at].Metric.Name
	} else if scenario == "" || metric == "" {
		return c, "", fmt.Errorf("%s has no such regression to search for; name both a scenario and a metric", dir)
	}
	at := slices.IndexFunc(roster.Cases, func(c results.RosterCase) bool { return c.Name == scenario && c.WholeRounds() > 0 })
	if at < 0 {
		return c, "", fmt.Errorf("%s has no round of %q", dir, scenario)
	}
	run, err := results.Open(filepath.Join(dir, roster.Cases[at].Arms[0].Runs[0]))
	if err != nil {
		return c, "", err
	}
	if run.Remote != nil {
		return c, "", fmt.Errorf("the base of %s is a cluster that already ran, on which no commit can be tried", dir)
	}
	stored, err := run.LoadScenario()
	if err != nil {
		return c, "", errors.Join(fmt.Errorf("%s lacks the scenario of %s", dir, scenario), err)
	}
	c = Case{Name: scenario, Speed: run.Speed, SyncDelay: run.Faults.SyncDelay.Duration()}
	if run.Members > 1 {
		c.cluster = storedCluster{run.Members, run.Faults.PeerDelay.Duration(), run.Faults.On}
	}
	c.Plan, err = scenarios.NewPlan(stored, scenarios.PlanOptions{AnySize: true})
	return c, metric, err
}
