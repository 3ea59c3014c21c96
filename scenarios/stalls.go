package scenarios

import (
	"cmp"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/stalls"
)

// Seconds is units.Seconds: a time.Duration that JSON gives in seconds. Write Seconds(d) and s.Duration().
type Seconds = units.Seconds

// Millis is units.Millis: a time.Duration that JSON gives in milliseconds. Write Millis(d) and m.Duration().
type Millis = units.Millis

// StallAt returns a stall of both of etcd's files, from a time on the plan's clock.
func StallAt(at, length time.Duration) Stall { return Stall{T: Seconds(at), Duration: Millis(length)} }

// FitHolds returns the holds on etcd's syncs that bring back the times that a plan's log shows,
// in order. Each slow episode is stretched by scale, and 0 means 1. An episode may get several
// holds that touch: the first lets its sync go and the second catches the next, so they must
// not be merged. The same plan always gets the same holds. For a scenario that was read with
// [ReadOptions.Cluster], each names its member.
func FitHolds(p *Plan, scale float64) []Stall {
	return stalls.Fit(p.Scenario, p.Unfold(), cmp.Or(scale, 1))
}
