package comparison

import (
	"fmt"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/percent"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/stats"
)

// judge completes a comparison whose cases have only their names and their arms' runs.
func (c *Comparison) judge() error {
	c.Format = summaryFormat
	for i := range c.Cases {
		if err := c.Cases[i].collect(c.Paired); err != nil {
			return err
		}
	}
	// The metrics that can fail the gate share one chance of a false alarm, and the rest another.
	family := map[bool]int{}
	c.eachEffect(func(e *Effect) { family[e.Role == RoleInfo]++ })
	c.eachEffect(func(e *Effect) { e.weigh(c.Paired, family[e.Role == RoleInfo]) })

	c.warn()
	c.decide()
	if c.comparesDisks() {
		c.Disks = c.answerDisks()
		c.Headline = c.Disks.Answer
	}
	return nil
}

func (c *Case) collect(paired bool) error {
	first := c.Arms[0].Runs[0]
	c.Scenario, c.PlanDigest, c.Speed = first.Scenario, first.PlanDigest, first.Speed
	for i := range c.Arms {
		arm := &c.Arms[i]
		for _, run := range arm.Runs {
			if err := sameLoad(first, run); err != nil {
				return err
			}
		}
		arm.Valid, arm.Facts = len(arm.ValidRuns()), facts(arm.Runs[0])
		if i > 0 {
			c.Contrasts = append(c.Contrasts, contrast(c.Arms[0], *arm, paired))
		}
	}
	return nil
}

func sameLoad(a, b *results.Run) error {
	switch {
	case a.PlanDigest != b.PlanDigest:
		return fmt.Errorf("%s and %s ran different plans (digests %s and %s), so they cannot be compared: run one scenario with one version of replay",
			a.Dir, b.Dir, a.PlanDigest, b.PlanDigest)
	case a.Speed != b.Speed:
		return fmt.Errorf("%s ran at speed %v and %s at %v, so they cannot be compared", a.Dir, a.Speed, b.Dir, b.Speed)
	case a.Soak != b.Soak:
		return fmt.Errorf("%s ran with --duration %v and %s with %v, so they cannot be compared", a.Dir, a.Soak.Duration(), b.Dir, b.Soak.Duration())
	}
	return nil
}

func (c *Comparison) eachEffect(visit func(*Effect)) {
	for _, cs := range c.Cases {
		for _, ct := range cs.Contrasts {
			for i := range ct.Effects {
				visit(&ct.Effects[i])
			}
		}
	}
}

// decide sets the gate. A proven regression fails it whatever else is open.
func (c *Comparison) decide() {
	var worse, open, better []string
	if c.Partial != "" {
		open = append(open, "the rounds ended early: "+c.Partial)
	}
	for _, cs := range c.Cases {
		open = append(open, cs.broken()...)
		for _, ct := range cs.Contrasts {
			where := fmt.Sprintf("%s, %s against %s", cs.Name, ct.Arm, ct.Base)
			if why := ct.unjudgeable(c.Paired); why != "" {
				open = append(open, where+": "+why)
				continue
			}
			if !ct.has(metricWriteP50) && !ct.has(metricReadP50) && !ct.has(metricThroughput) {
				open = append(open, where+": a run has too few requests for a median latency, which takes 20 writes or 20 reads")
			}
			for _, e := range ct.Effects {
				line := fmt.Sprintf("%s: %s is %s, %s", where, e.Label, e.Finding, e.Describe())
				switch {
				case e.Role == RoleInfo:
				case e.Finding == Worse:
					worse = append(worse, line)
				case e.Finding == Better:
					better = append(better, line)
				case e.Finding == Inconclusive && e.Role == RolePrimary:
					open = append(open, line+"; more rounds or a quieter machine would settle it")
				}
			}
		}
	}
	switch {
	case len(worse) > 0:
		c.Gate, c.Headline, c.Reasons = GateFailed, "Worse than the base in "+c.labels(Worse)+".", slices.Concat(worse, open, better)
	case len(open) > 0:
		c.Gate, c.Headline, c.Reasons = GateUnjudged, "Cannot tell whether anything got worse.", slices.Concat(open, better)
	case len(better) > 0:
		c.Gate, c.Headline, c.Reasons = GateClear, "No regression, and better in "+c.labels(Better)+".", better
	default:
		c.Gate, c.Headline = GateClear, "No change in any primary metric, within its tolerance."
	}
}

// broken lists the runs that are invalid for a reason that may be etcd's own fault.
func (c Case) broken() []string {
	var lines []string
	for _, arm := range c.Arms {
		for i, run := range arm.Runs {
			if len(run.Invalid) > 0 && !run.OnlyLate() {
				lines = append(lines, fmt.Sprintf("%s, %s: run %d is invalid: %s", c.Name, arm.Name, i+1, strings.Join(run.Invalid, "; ")))
				break
			}
		}
	}
	return lines
}

func (c Contrast) unjudgeable(paired bool) string {
	if len(c.Effects) == 0 {
		return "no valid runs to compare"
	}
	switch e := c.Effects[0]; {
	case e.Finding == TooFewRounds && paired:
		return fmt.Sprintf("too few rounds: %d valid, and an interval needs %d", len(e.ArmValues), stats.MinRuns)
	case e.Finding == TooFewRounds:
		return fmt.Sprintf("too few runs: %d and %d valid, and an interval needs %d of each", len(e.ArmValues), len(e.BaseValues), stats.MinRuns)
	}
	return ""
}

// labels names the gating metrics that have a finding anywhere.
func (c *Comparison) labels(finding Finding) string {
	var labels []string
	c.eachEffect(func(e *Effect) {
		if e.Finding == finding && e.Role != RoleInfo && !slices.Contains(labels, e.Label) {
			labels = append(labels, e.Label)
		}
	})
	return phrase.List(labels)
}

// Describe gives the change and its 90% interval, as in "+12% (+9.1% to +15%)".
func (e Effect) Describe() string {
	if e.Interval == nil {
		return percent.Signed(e.Change)
	}
	return fmt.Sprintf("%s (%s to %s)", percent.Signed(e.Change), percent.Signed(e.Interval.Low), percent.Signed(e.Interval.High))
}
