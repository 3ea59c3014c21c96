package survival

import (
	"testing"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

func TestOnlyAHeldMajorityStopsEveryWrite(t *testing.T) {
	for _, c := range []struct {
		// ends has the end of each member's hold, in ms, or 0 for none.
		ends []int
		want int
	}{
		{[]int{9000}, 9000},
		{[]int{0, 0, 9000}, 0},
		{[]int{7000, 0, 9000}, 7000},
		{[]int{7000, 8000, 9000}, 8000},
		{[]int{0, 0, 0, 8000, 9000}, 0},
		{[]int{6000, 0, 0, 8000, 9000}, 6000},
	} {
		run := &results.Run{Members: len(c.ends)}
		for i, end := range c.ends {
			if end > 0 {
				run.Faults.Held = append(run.Faults.Held, scenarios.Stall{Duration: ms(end), On: evidence.MemberNumber(i + 1)})
			}
		}
		if got := injectedUntil(run, at(5000)); got != at(c.want) {
			t.Errorf("holds until %v stop writes until %v, want %d ms", c.ends, got.Duration(), c.want)
		}
	}
}
