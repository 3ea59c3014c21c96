package comparison

import (
	"math"
	"slices"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/arms"
	"github.com/etcdreplay/etcd-replay/results/internal/metric"
	"github.com/etcdreplay/etcd-replay/results/internal/stats"
)

// contrast collects the figures of arm and base, for each metric from the runs in which it stands.
// It leaves the findings open, since they depend on how many metrics the whole comparison has.
func contrast(base, arm arms.Arm, paired bool) Contrast {
	a, b := base.Runs[0], arm.Runs[0]
	c := Contrast{Base: base.Name, Arm: arm.Name, SameDisk: arms.SameDisk(a, b), Differences: arms.Differences(base.Facts, arm.Facts), applies: map[string]bool{}}
	whole := sides{base.Runs, arm.Runs}.where(paired, arms.Whole)
	if whole.least() < stats.MinRuns {
		kind := map[bool]Kind{true: FewRounds, false: FewRuns}[paired]
		c.gaps = append(c.gaps, Remark{Kind: kind, Count: len(whole[1]), Of: len(whole[0])})
	}
	for _, m := range metric.All() {
		if !meansTheSame(m, a, b) || !slices.ContainsFunc(slices.Concat(whole[:]...), m.Applies) {
			continue
		}
		if slices.ContainsFunc(slices.Concat(whole[:]...), func(r *results.Run) bool { return withheld(m, r) }) {
			continue
		}
		c.applies[m.Name] = true
		e := Effect{Metric: m.Name, Label: m.Label, Unit: m.Unit, MoreIsBetter: m.MoreIsBetter, Role: c.role(m, arm.Primary, a.Speed)}
		standing := whole.where(paired, m.Stands)
		if e.Role == metric.Primary {
			if standing.least() < stats.MinRuns && whole.least() >= stats.MinRuns {
				c.gaps = append(c.gaps, Remark{Kind: FewOnTime, Metric: m.Name, Count: standing.least()})
			}
			for i, name := range []string{base.Name, arm.Name} {
				if lacking := len(whole[i]) - len(arms.Where(whole[i], m.Has)); lacking > 0 {
					c.gaps = append(c.gaps, Remark{Kind: Missing, Metric: m.Name, Count: lacking, Of: len(whole[i]), Detail: name})
				}
			}
		}
		if given := standing.where(paired, m.Has); given.least() > 0 {
			e.BaseValues, e.ArmValues = m.Values(given[0]), m.Values(given[1])
			c.Effects = append(c.Effects, e)
		}
	}
	return c
}

// meansTheSame reports whether a metric means the same in two runs.
func meansTheSame(m metric.Metric, a, b *results.Run) bool {
	if (a.Remote != nil || b.Remote != nil) && m.Source == metric.Server {
		// Such a cluster's counts include others' load, and lack the compactions. A mean time is still its disk's.
		return m.Name == metric.WALSyncTime || m.Name == "commit-time"
	}
	switch m.Name {
	case metric.RetainedHeap, metric.Goroutines, metric.PeakRSS: // The embedded etcd shares its binary with the rest of replay.
		return (a.EtcdBuild == "embedded") == (b.EtcdBuild == "embedded")
	case metric.BootTime: // A model has no reads, so its start says nothing against another disk's.
		return a.Faults.DiskLimit == b.Faults.DiskLimit && a.Faults.WALDiskLimit == b.Faults.WALDiskLimit &&
			arms.FaultsOf(a).On.DiskLimit == arms.FaultsOf(b).On.DiskLimit && arms.Size(a) == arms.Size(b)
	case metric.CPURatio: // Another client is another yardstick.
		return a.ReplayVersion == b.ReplayVersion
	}
	return true
}

// withheld reports whether a cluster that already ran kept back a figure, or some member's part of it.
// No number of rounds would bring it, so it is left out and does not keep the gate open.
func withheld(m metric.Metric, r *results.Run) bool {
	return r.Remote != nil && m.Source == metric.Server && (len(r.Remote.NoMetrics) > 0 || !m.Has(r))
}

// role follows a case that names its primary metrics. The others can still fail the gate.
func (c Contrast) role(m metric.Metric, primary []string, speed results.Speed) metric.Role {
	named := c.SameDisk && len(primary) > 0 && m.Name != metric.Failures
	switch {
	case named && slices.Contains(primary, m.Name):
		return metric.Primary
	case named && speed == results.MaxSpeed && (m.Name == metric.WALSyncs || m.Name == metric.DiskBytes):
		return metric.Info // At full speed a faster etcd batches less, and would fail for it.
	case named && m.SameDisk != metric.Info:
		return metric.Alarm
	case (m.Name == metric.ReadP50 || m.Name == metric.ReadP90) && !c.applies[metric.WriteP50]:
		return metric.Primary
	case c.SameDisk:
		return m.SameDisk
	}
	return m.OtherDisk
}

// sides are the runs of the base and of the other arm.
type sides [2][]*results.Run

func (s sides) least() int { return min(len(s[0]), len(s[1])) }

// where keeps the runs that match or, if they are paired, the rounds in which both do.
func (s sides) where(paired bool, match func(*results.Run) bool) (kept sides) {
	if !paired {
		return sides{arms.Where(s[0], match), arms.Where(s[1], match)}
	}
	for i := range s[0] {
		if match(s[0][i]) && match(s[1][i]) {
			kept = sides{append(kept[0], s[0][i]), append(kept[1], s[1][i])}
		}
	}
	return kept
}

// weigh completes e from its values. family is how many metrics share its chance of a false alarm,
// and mostRounds is how far its case would go on for a regression, or 0.
func (e *Effect) weigh(paired bool, family, mostRounds int) {
	m := metric.Named(e.Metric)
	estimator := stats.Unpaired
	if paired {
		estimator = stats.Paired
	}
	estimate := estimator(e.BaseValues, e.ArmValues)
	rule := stats.Rule{MinEffect: math.Log(m.MinEffect), Tolerance: math.Log(m.Tolerance), Family: family}
	regression := estimate
	regression.Log *= m.Sign()

	e.Base, e.Arm = stats.Median(e.BaseValues), stats.Median(e.ArmValues)
	e.Change = stats.Change(estimate.Log)
	e.MinEffect, e.Tolerance = stats.Change(m.Sign()*rule.MinEffect), stats.Change(m.Sign()*rule.Tolerance)
	e.Finding = rule.Judge(regression)
	if e.Finding == stats.TooFewRounds {
		return
	}
	interval := func(alpha float64) *Interval {
		low, high := estimate.Interval(alpha)
		return &Interval{stats.Change(low), stats.Change(high)}
	}
	e.Interval, e.Strict = interval(stats.PlainAlpha), interval(rule.Alpha(estimate))
	catches := rule.Catches(regression.Extended(len(e.BaseValues), mostRounds))
	if mostRounds > len(e.BaseValues) && e.Role != metric.Primary {
		catches = max(catches, stats.Notices(regression)) // Only then does its case go on.
	}
	e.Catches = stats.Change(m.Sign() * catches)
}
