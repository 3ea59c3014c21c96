package comparison

import (
	"slices"

	"github.com/etcdreplay/etcd-replay/results/internal/metric"
	"github.com/etcdreplay/etcd-replay/results/internal/stats"
)

// Open reports whether more rounds of a case could change what it does to the gate.
func (c *Comparison) Open(name string) bool {
	for _, cs := range c.Cases {
		for _, ct := range cs.Contrasts {
			// If most runs are late, so will the next ones be.
			fewLate := func(gap Remark) bool { return gap.Kind == FewOnTime && 2*gap.Count > len(cs.Arms[0].Runs) }
			if cs.Name == name && (slices.ContainsFunc(ct.Effects, Effect.open) || slices.ContainsFunc(ct.gaps, fewLate)) {
				return true
			}
		}
	}
	return false
}

// open reports whether a regression is neither proven nor ruled out. A primary metric must rule out its
// minimum effect. Any other is too noisy for that, and is followed up only if it looks worse, and
// by so much that the rounds to come could prove it.
func (e Effect) open() bool {
	if e.Role == metric.Info || e.Interval == nil || e.Outcome() == stats.Worse {
		return false
	}
	var allowed float64
	if e.Accepted != nil {
		allowed = e.size(e.Accepted.Bound)
	}
	least, most := e.ends()
	matters := e.size(e.MinEffect)
	if e.Role == metric.Primary {
		return most >= allowed+matters || e.Outcome() == stats.Inconclusive
	}
	return least > allowed && e.size(e.Change) >= e.size(e.Catches)*2/3
}
