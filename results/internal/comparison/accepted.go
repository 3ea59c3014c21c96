package comparison

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/accept"
	"github.com/etcdreplay/etcd-replay/results/internal/arms"
	"github.com/etcdreplay/etcd-replay/results/internal/metric"
	"github.com/etcdreplay/etcd-replay/results/internal/stats"
)

// Acceptance is how an effect stands to the entry that accepts it.
type Acceptance struct {
	Bound    float64  `json:"bound"`
	Reason   string   `json:"reason"`
	Standing Standing `json:"standing"`
}

// Standing is where a change lies against its bound.
type Standing string

// The standings.
const (
	// Within clears the metric. As "no change" does of the base, it rules out that a primary
	// one exceeds the bound by its tolerance.
	Within Standing = "within"
	// Unsure is within the bound, but too noisy to rule that out.
	Unsure Standing = "unsure"
	// Beyond is judged as if there were no entry.
	Beyond Standing = "beyond"
	// Unused has no regression that needs accepting.
	Unused Standing = "unused"
)

// size is the logarithm of a change, and positive for a regression.
func (e Effect) size(change float64) float64 {
	return metric.Named(e.Metric).Sign() * math.Log1p(change)
}

// ends are the sizes at the ends of the 90% interval.
func (e Effect) ends() (least, most float64) {
	low, high := e.size(e.Interval.Low), e.size(e.Interval.High)
	return min(low, high), max(low, high)
}

// accept sets a weighed effect against its entry, if it has one.
func (c *Comparison) accept(name string, e *Effect) {
	at := slices.IndexFunc(c.Accepted, func(a results.Accepted) bool { return a.Scenario == name && a.Metric == e.Metric })
	if at < 0 || e.Interval == nil {
		return
	}
	e.Accepted = &Acceptance{Bound: c.Accepted[at].Bound, Reason: c.Accepted[at].Reason, Standing: Within}
	size, bound := e.size(e.Change), e.size(e.Accepted.Bound)
	_, most := e.ends()
	switch {
	// A change near the minimum effect is called worse on some nights, so its entry is still needed.
	case e.Role == metric.Info || e.Finding != stats.Inconclusive && size < e.size(e.MinEffect)/2:
		e.Accepted.Standing = Unused
	case size > bound:
		e.Accepted.Standing = Beyond
	case most >= bound+e.size(e.Tolerance) && e.Role == metric.Primary:
		e.Accepted.Standing = Unsure
	}
}

// Outcome is what an effect does to the gate: its finding, unless that was accepted, or all that is
// in doubt is whether it is a gain.
func (e Effect) Outcome() stats.Finding {
	switch {
	case e.Finding == stats.Inconclusive && e.size(e.Interval.Low) < 0 && e.size(e.Interval.High) < 0:
		return stats.NoChange
	case e.Accepted != nil && e.Accepted.Standing == Within:
		return stats.NoChange
	case e.Accepted != nil && e.Accepted.Standing == Unsure:
		return stats.Inconclusive
	}
	return e.Finding
}

// remarkOnAccepted shows every entry, but for one that is beyond its bound and so a reason already.
func (c *Comparison) remarkOnAccepted() {
	for _, a := range c.Accepted {
		r := Remark{Kind: NotRun, Case: a.Scenario, Metric: a.Metric}
		for _, cs := range c.Cases {
			if cs.Name != a.Scenario {
				continue
			}
			r.Kind = NotWeighed
			for _, ct := range cs.Contrasts {
				for i, e := range ct.Effects {
					if e.Metric == a.Metric && e.Accepted != nil {
						kind := map[Standing]Kind{Within: IsAccepted, Unused: NotNeeded}[e.Accepted.Standing]
						c.remark(kind != "", Remark{Kind: kind, Case: cs.Name, Arm: ct.Arm, Base: ct.Base, Metric: e.Metric, Detail: a.Reason, effect: &ct.Effects[i]})
						r.Kind = ""
					}
				}
			}
		}
		c.remark(r.Kind != "", r)
	}
}

// NotNeeded names the entries that can be taken out of the file.
func (c *Comparison) NotNeeded() (names []string) {
	for _, r := range c.Remarks {
		if r.Kind == NotNeeded {
			names = append(names, r.Metric+" in "+r.Case)
		}
	}
	return names
}

// Entry is the line that would accept a regression. Its bound leaves room for the noise of other
// nights: the far end of the interval, and the metric's minimum effect on top.
func (r Regression) Entry(started time.Time) string {
	m := metric.Named(r.Metric)
	_, most := r.ends()
	bound := m.Sign() * math.Ceil(100*math.Abs(stats.Change(m.Sign()*(most+r.size(r.MinEffect))))) / 100
	reason := fmt.Sprintf("%s against %s, seen on %s", arms.EtcdOf(r.Arm.Runs[0]), arms.EtcdOf(r.Case.Arms[0].Runs[0]), started.UTC().Format(time.DateOnly))
	return accept.Line(results.Accepted{Scenario: r.Case.Name, Metric: r.Metric, Bound: max(bound, -0.99), Reason: reason})
}
