package comparison

import (
	"testing"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/arms"
)

// staged judges 9 rounds of a case that may have 33.
func staged(t *testing.T, other tweak) *Comparison {
	t.Helper()
	set, err := arms.Open(storeRoster(t, 9, nil, unchanged, other))
	succeed(t, err)
	set.Cases[0].Arms[0].MostRounds = 33
	return Judge(set)
}

func TestWhatACaseCatchesCountsTheRoundsToCome(t *testing.T) {
	catches := func(c *Comparison) float64 { return c.Cases[0].Contrasts[0].Effects[0].Catches }
	unsteady := func(r *results.Run, round int) { slowWrites(1+float64(round%3)/2)(r, round) }
	if fixed, more := catches(judged(t, 9, nil, unchanged, unsteady)), catches(staged(t, unsteady)); more > fixed/2 || more < fixed/8 {
		t.Errorf("9 rounds catch %.2f, and 33 would catch %.2f", fixed, more)
	}
}

func TestACaseIsOpenWhileMoreRoundsCouldTell(t *testing.T) {
	peak := func(factors ...float64) tweak {
		return func(r *results.Run, round int) { r.Server.PeakRSS = int64(40e6 * factors[round%len(factors)]) }
	}
	for name, test := range map[string]struct {
		other tweak
		open  bool
		gate  Gate
	}{
		"unchanged":                                      {unchanged, false, GateClear},
		"proven worse":                                   {moreAllocations, false, GateFailed},
		"a primary one may have grown":                   {allocating(0.99, 1.05), true, GateClear},
		"a primary one has likely shrunk":                {allocating(0.8, 0.9), false, GateClear},
		"another is only noisy":                          {peak(0.7, 1.4), false, GateClear},
		"another looks worse, but is too noisy to prove": {peak(0.95, 1.1, 1.7), false, GateClear},
		"another looks worse":                            {peak(1.08, 1.2), true, GateClear},
		"worse, and another looks so, too":               {inRounds(9, moreAllocations, peak(1.08, 1.2)), true, GateFailed},
	} {
		if c := staged(t, test.other); c.Open("start-up") != test.open || c.Gate != test.gate || c.Open("another") {
			t.Errorf("%s: open %v, %s for %q", name, c.Open("start-up"), c.Gate, reasons(c))
		}
	}
	for late, want := range map[int]bool{1: true, 4: false} {
		if c := judged(t, 5, nil, unchanged, inRounds(late, isLate)); c.Open("start-up") != want {
			t.Errorf("with %d of 5 rounds late, open is not %v", late, want)
		}
	}
	if judgedWith(t, allocating(1.03, 1.09), results.Accepted{Scenario: "start-up", Metric: "allocations", Bound: 0.12}).Open("start-up") {
		t.Error("a change well within its bound is open")
	}
}

func TestACaseWithSharesIsJudgedAlikeAloneAndAmongOthers(t *testing.T) {
	set, err := arms.Open(storeRoster(t, 9, nil, unchanged, unchanged))
	succeed(t, err)
	reach := func(cases, shares int) float64 {
		many := *set
		many.Cases, set.Cases[0].Arms[0].Shares = nil, shares
		for range cases {
			many.Cases = append(many.Cases, set.Cases[0])
		}
		return Judge(&many).Cases[0].Contrasts[0].Effects[0].Strict.High
	}
	if alone, among, unshared := reach(1, 6), reach(3, 6), reach(6, 0); alone != among || alone != unshared || alone <= reach(1, 0) {
		t.Errorf("the strict interval ends at %v alone, %v among three and %v among six without shares", alone, among, unshared)
	}
}
