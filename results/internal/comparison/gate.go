package comparison

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/arms"
	"github.com/etcdreplay/etcd-replay/results/internal/metric"
	"github.com/etcdreplay/etcd-replay/results/internal/percent"
	"github.com/etcdreplay/etcd-replay/results/internal/stats"
)

// Judge sets every arm against the base. A proven regression fails the gate whatever else is open.
func Judge(set *arms.Set) *Comparison {
	c := &Comparison{Set: set, Gate: GateClear}
	for _, runs := range set.Cases {
		cs := Case{Case: runs}
		for _, arm := range cs.Arms[1:] {
			cs.Contrasts = append(cs.Contrasts, contrast(cs.Arms[0], arm, c.Paired))
		}
		c.Cases = append(c.Cases, cs)
	}
	c.remark(c.Partial != "", Remark{Kind: EndedEarly, Detail: c.Partial})
	for _, run := range arms.Where(c.Aside, (*results.Run).Void) {
		c.remark(true, Remark{Kind: VoidAside, Run: filepath.Base(run.Dir), Detail: strings.Join(run.Invalid, "; ")})
	}
	for _, cs := range c.Cases {
		for _, arm := range cs.Arms {
			if i := slices.IndexFunc(arm.Runs, (*results.Run).Void); i >= 0 {
				c.remark(true, Remark{Kind: VoidRun, Case: cs.Name, Arm: arm.Name, Count: i + 1, Detail: strings.Join(arm.Runs[i].Invalid, "; ")})
			}
		}
		family := familyOf(1, c.Cases...)
		if shares := cs.Arms[0].Shares; shares > 0 {
			family = familyOf(shares, cs)
		}
		for _, ct := range cs.Contrasts {
			for i, e := range ct.Effects {
				ct.Effects[i].weigh(c.Paired, family[e.Role == metric.Info], cs.Arms[0].MostRounds)
				c.accept(cs.Name, &ct.Effects[i])
			}
			c.giveReasons(cs.Name, ct)
		}
	}
	c.remarkOnAccepted()
	c.warn()
	slices.SortStableFunc(c.Remarks, func(a, b Remark) int { return cmp.Compare(a.weight(), b.weight()) })
	if len(c.Remarks) > 0 {
		c.Gate = cmp.Or(map[weight]Gate{fails: GateFailed, open: GateUnjudged}[c.Remarks[0].weight()], GateClear)
	}
	c.word()
	return c
}

// familyOf counts each metric of the cases that many times, by whether it is only shown. Those that
// can fail the gate share one chance of a false alarm, and the rest another.
func familyOf(times int, cases ...Case) map[bool]int {
	family := map[bool]int{}
	for _, cs := range cases {
		for _, ct := range cs.Contrasts {
			for _, e := range ct.Effects {
				family[e.Role == metric.Info] += times
			}
		}
	}
	return family
}

func (c *Comparison) giveReasons(name string, ct Contrast) {
	say := func(when bool, r Remark) {
		r.Case, r.Arm, r.Base = name, ct.Arm, ct.Base
		c.remark(when, r)
	}
	for _, gap := range ct.gaps {
		say(true, gap)
	}
	say(len(ct.applies) > 0 && !ct.applies[metric.WriteP50] && !ct.applies[metric.ReadP50] && !ct.applies[metric.Throughput], Remark{Kind: FewRequests})
	for i, e := range ct.Effects {
		kind := map[stats.Finding]Kind{stats.Worse: GotWorse, stats.Better: GotBetter, stats.Inconclusive: Unsettled}[e.Outcome()]
		if kind == GotWorse && e.Accepted != nil {
			kind = BeyondBound
		}
		say(kind != "" && e.Role != metric.Info && (kind != Unsettled || e.Role == metric.Primary), Remark{Kind: kind, Metric: e.Metric, effect: &ct.Effects[i]})
	}
}

// Describe gives the change and its 90% interval, as in "+12% (+9.1% to +15%)".
func (e Effect) Describe() string {
	if e.Interval == nil {
		return percent.Signed(e.Change)
	}
	return fmt.Sprintf("%s (%s to %s)", percent.Signed(e.Change), percent.Signed(e.Interval.Low), percent.Signed(e.Interval.High))
}
