package scenarios

import "github.com/etcdreplay/etcd-replay/scenarios/internal/stalls"

// FitHolds returns the holds on etcd's syncs that bring back the times that a plan's log shows,
// in order. Each slow episode is stretched by scale, and 0 means 1. An episode may get several
// holds that touch: the first lets its sync go and the second catches the next, so they must
// not be merged. The same plan always gets the same holds.
func FitHolds(p *Plan, scale float64) []Stall {
	if len(p.Scenario.Stalls) == 0 {
		return nil
	}
	if scale == 0 {
		scale = 1
	}
	return stalls.Fit(p.Scenario, p.Unfold(), scale)
}
