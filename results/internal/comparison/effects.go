package comparison

import (
	"math"
	"slices"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/stats"
)

// contrast collects the figures of arm and base for every metric that both have. It leaves
// the findings open, since they depend on how many metrics the whole comparison has.
func contrast(base, arm Arm, paired bool) Contrast {
	a, b := base.Runs[0], arm.Runs[0]
	c := Contrast{Base: base.Name, Arm: arm.Name, SameDisk: sameDisk(a, b), Differences: differences(base.Facts, arm.Facts)}
	baseRuns, armRuns := base.ValidRuns(), arm.ValidRuns()
	if paired {
		baseRuns, armRuns = validRounds(base.Runs, arm.Runs)
	}
	for _, m := range metrics() {
		e := Effect{Metric: m.name, Label: m.label, Unit: m.unit, MoreIsBetter: m.moreIsBetter, Role: m.otherDisk}
		if c.SameDisk {
			e.Role = m.sameDisk
		}
		e.BaseValues, e.ArmValues = m.values(baseRuns), m.values(armRuns)
		both := slices.Concat(e.BaseValues, e.ArmValues)
		switch {
		case len(baseRuns) == 0 || len(armRuns) == 0 || slices.Min(both) <= 0:
			continue
		case m.name == metricFailures && slices.Max(both) == 1:
			continue
		case m.name == metricPeakRSS && embedded(a) != embedded(b):
			// The embedded etcd shares its binary with the rest of replay.
			continue
		case m.name == metricCPURatio && a.ReplayVersion != b.ReplayVersion:
			// Another client is another yardstick.
			continue
		case (m.name == metricReadP50 || m.name == metricReadP90) && !c.has(metricWriteP50):
			e.Role = RolePrimary
		}
		c.Effects = append(c.Effects, e)
	}
	return c
}

func (c Contrast) has(metric string) bool {
	return slices.ContainsFunc(c.Effects, func(e Effect) bool { return e.Metric == metric })
}

func embedded(r *results.Run) bool { return r.EtcdBuild == "embedded" }

// validRounds drops each round in which either run is invalid.
func validRounds(base, arm []*results.Run) (keptBase, keptArm []*results.Run) {
	for i := range base {
		if counts(base[i]) && counts(arm[i]) {
			keptBase, keptArm = append(keptBase, base[i]), append(keptArm, arm[i])
		}
	}
	return keptBase, keptArm
}

func (m metric) values(runs []*results.Run) []float64 {
	values := make([]float64, len(runs))
	for i, run := range runs {
		values[i] = m.value(run)
	}
	return values
}

func metricNamed(name string) (metric, bool) {
	for _, m := range metrics() {
		if m.name == name {
			return m, true
		}
	}
	return metric{}, false
}

// weigh completes e from its values. family is how many metrics share its chance of a false alarm.
func (e *Effect) weigh(paired bool, family int) {
	m, _ := metricNamed(e.Metric)
	estimator := stats.Unpaired
	if paired {
		estimator = stats.Paired
	}
	estimate, rule := estimator(e.BaseValues, e.ArmValues), m.rule(family)
	regression := estimate
	regression.Log *= m.sign()

	e.Base, e.Arm = stats.Median(e.BaseValues), stats.Median(e.ArmValues)
	e.Change = change(estimate.Log)
	e.MinEffect, e.Tolerance = change(m.sign()*rule.MinEffect), change(m.sign()*rule.Tolerance)
	e.Finding = Finding(rule.Judge(regression))
	if e.Finding == TooFewRounds {
		return
	}
	interval := func(alpha float64) *Interval {
		low, high := estimate.Interval(alpha)
		return &Interval{change(low), change(high)}
	}
	e.Interval, e.Strict = interval(stats.PlainAlpha), interval(rule.Alpha())
	e.Catches = change(m.sign() * rule.Catches(regression))
}

// change turns the logarithm of a ratio into a fraction that is finite and above -1.
func change(log float64) float64 { return math.Expm1(min(max(log, -30), 30)) }
