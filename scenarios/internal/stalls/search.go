package stalls

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
)

// Costs are in thousandths of one logged request whose time does not come back.
const (
	missCost = 1000
	// holdCost prefers few holds, and strayCost those that keep to the stalls and their files.
	holdCost  = 40
	strayCost = 300
	// noiseCost is for an inferred request that becomes slow enough to have been logged.
	noiseCost = 15

	// flush is a gap between holds that lets out everything that waits.
	flush     = 8 * time.Millisecond
	maxRounds = 4000
)

// A search anneals the holds of one episode. It is seeded and counts in integers, so a plan
// gets the same holds everywhere.
type search struct {
	calls     []call
	stalls    []hold
	threshold time.Duration
	// instants are where a hold may usefully begin or end.
	instants []time.Duration
	trials   []trial
	random   *rand.Rand
}

func newSearch(calls []call, stalls []hold, threshold time.Duration) *search {
	const ms, µs = time.Millisecond, time.Microsecond
	s := &search{
		calls: calls, stalls: stalls, threshold: max(threshold, slow), random: rand.New(rand.NewPCG(1, 2)),
		trials: []trial{
			{5 * ms, 300 * µs, 300 * µs}, {55 * ms, 1500 * µs, 500 * µs}, {30 * ms, 600 * µs, 2 * ms},
			{80 * ms, 400 * µs, 800 * µs}, {18 * ms, 3 * ms, 1200 * µs}, {68 * ms, 800 * µs, 400 * µs},
			{43 * ms, 200 * µs, 3 * ms}, {93 * ms, 1000 * µs, 600 * µs},
		},
	}
	for _, h := range asFound(stalls) {
		s.instants = append(s.instants, h.from, h.to)
	}
	for _, c := range calls {
		if c.logged > 0 {
			s.instants = append(s.instants, c.at-lead, c.at+c.logged)
		}
	}
	slices.Sort(s.instants)
	return s
}

// run improves on holds for as long as the budget, in simulated calls, allows.
func (s *search) run(holds []hold, budget int) []hold {
	rounds := min(maxRounds, budget/(len(s.calls)*len(s.trials)))
	if rounds == 0 {
		return holds
	}
	cost := s.cost(holds)
	best, bestCost := holds, cost
	for round := range rounds {
		// Early on a worse set is taken too, since a good one often needs two changes at once.
		left := rounds - round
		if left == rounds/5 {
			holds, cost = best, bestCost
		}
		slack := max(0, left-rounds/5) * missCost / rounds
		changed := s.change(holds)
		if c := s.cost(changed); c <= cost+s.random.IntN(slack+1)*s.random.IntN(100)/100 {
			holds, cost = changed, c
		}
		if cost < bestCost {
			best, bestCost = holds, cost
		}
	}
	return best
}

func (s *search) cost(holds []hold) int {
	total := 0
	for _, t := range s.trials {
		due, ends := simulate(s.calls, holds, t)
		for i, c := range s.calls {
			if took := ends[i] - due[i]; c.logged > 0 {
				total += c.cost(took)
			} else if took > s.threshold {
				total += noiseCost
			}
		}
	}
	return total/len(s.trials) + holdCost*len(holds) + s.stray(holds)
}

// cost grows slowly with the error up to 18%, and steeply to a whole miss at 27%.
func (c call) cost(took time.Duration) int {
	if c.timedOut {
		took = min(took, c.logged)
	}
	permille := int(min((took-c.logged).Abs(), 2*c.logged) / max(1, c.logged/1000))
	return permille/3 + min(max(permille-180, 0), 90)*missCost/90
}

// stray is the cost of the time in which the holds and the stalls that were found disagree.
// It counts by the second too, so that a long stall keeps its length: leases depend on that.
func (s *search) stray(holds []hold) int {
	var apart, total time.Duration
	for _, file := range []evidence.File{evidence.FileWAL, evidence.FileDB} {
		held, must, may := coverOf(holds, file, true), coverOf(s.stalls, file, false), coverOf(asFound(s.stalls), file, true)
		for _, rest := range append(must.without(held), held.without(may)...) {
			apart += rest.length()
		}
	}
	for _, rest := range coverOf(s.stalls, "", true).without(coverOf(holds, "", true)) {
		apart += rest.length()
	}
	for _, h := range s.stalls {
		total += h.length()
	}
	return int(apart / max(1, min(total, time.Second)/strayCost))
}

// coverOf returns when a file, or any if it is empty, is held.
func coverOf(holds []hold, file evidence.File, withUnsure bool) cover {
	var spans []span
	for _, h := range holds {
		if file == "" || h.file == file || withUnsure && h.file == evidence.FileUnsure {
			spans = append(spans, h.span)
		}
	}
	return union(spans, 0)
}

// change returns holds with one random change.
func (s *search) change(holds []hold) []hold {
	holds = slices.Clone(holds)
	i := s.random.IntN(len(holds))
	h, at := holds[i], s.instant()
	file := []evidence.File{evidence.FileWAL, evidence.FileDB, evidence.FileUnsure}[s.random.IntN(3)]
	switch s.random.IntN(8) {
	case 0, 1: // let go of whatever is held at that instant, once or for a moment
		gap := flush * time.Duration(s.random.IntN(2))
		for j, cut := range holds {
			if cut.from < at && at < cut.to {
				holds[j].to = at
				holds = append(holds, hold{span{at + gap, cut.to}, cut.file})
			}
		}
	case 2:
		holds[i].file = file
	case 3:
		holds = append(holds, hold{span{min(at, h.from), max(at, h.from)}, file})
	case 4:
		other := s.instant()
		holds = append(holds, hold{span{min(at, other), max(at, other)}, file})
	case 5: // remove it, and perhaps leave its time to the one before
		if i > 0 && s.random.IntN(2) == 0 {
			holds[i-1].to = max(holds[i-1].to, h.to)
		}
		holds[i].to = h.from
	default: // move an edge, with those that touch it
		edge := []time.Duration{h.from, h.to}[s.random.IntN(2)]
		if s.random.IntN(2) == 0 {
			at = s.near(edge)
		}
		for j := range holds {
			for _, t := range []*time.Duration{&holds[j].from, &holds[j].to} {
				if *t == edge {
					*t = at
				}
			}
		}
	}
	holds = slices.DeleteFunc(holds, func(h hold) bool { return h.length() < flush })
	if len(holds) == 0 {
		return asFound(s.stalls)
	}
	sortHolds(holds)
	return holds
}

func (s *search) instant() time.Duration {
	at := s.instants[s.random.IntN(len(s.instants))]
	if s.random.IntN(3) == 0 {
		return s.near(at)
	}
	return at
}

// near returns a time within 1 ms to 256 ms of at, and inside the episode.
func (s *search) near(at time.Duration) time.Duration {
	reach := time.Millisecond << s.random.IntN(9)
	at += time.Duration(s.random.Int64N(int64(2*reach))) - reach
	return min(max(at, s.stalls[0].from-commitLead), s.stalls[len(s.stalls)-1].to)
}
