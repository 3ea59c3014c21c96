package stalls

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// Costs are in thousandths of one logged request whose time does not come back.
const (
	missCost = 1000
	// holdCost prefers few holds, and strayCost those that keep to the stalls and their files.
	holdCost  = 40
	strayCost = 300
	// noiseCost is for an inferred request that becomes slow enough to have been logged.
	noiseCost = 15
	// closeCost is that of a time within 7%.
	closeCost = 25

	// flush is a gap between holds that lets out everything that waits.
	flush     = 8 * time.Millisecond
	maxRounds = 12_000
	// trials is how many machines the holds are tried on, and glance how many can reject them.
	trials, glance = 24, 4
)

// A search anneals the holds in one window. It is seeded and counts in integers, so a plan
// gets the same holds everywhere.
type search struct {
	calls  []call
	stalls []hold
	// before are the settled holds that lead up to the window.
	before    []hold
	window    span
	threshold time.Duration
	// timed is where etcd itself timed one unbroken WAL sync.
	timed cover
	// must and may are when each of the two files has to be held, and can be, to agree with stalls.
	must, may [2]cover
	// felt is the episode's: no new hold is then on the database alone.
	felt bool
	// goodEnough is the cost below which the search stops.
	goodEnough int
	model      pipeline
	// instants are where a hold may usefully begin or end.
	instants []time.Duration
	trials   [trials]trial
	random   *rand.Rand
}

func newSearch(calls []call, stalls, before []hold, window span, timed cover, threshold time.Duration) *search {
	s := &search{
		calls: calls, stalls: stalls, before: before, window: window, timed: timed, goodEnough: holdCost * len(stalls),
		threshold: max(threshold, slow), random: rand.New(rand.NewPCG(1, 2)),
	}
	s.trials = machines(s.random)
	for i, file := range files() {
		s.must[i], s.may[i] = coverOf(stalls, file, false), coverOf(asFound(stalls), file, true)
	}
	for _, h := range asFound(stalls) {
		s.instants = append(s.instants, h.from, h.to)
	}
	for _, c := range calls {
		if c.logged > 0 {
			s.instants = append(s.instants, c.at-lead, c.at+c.logged)
			s.goodEnough += closeCost
		}
	}
	s.instants = slices.DeleteFunc(s.instants, func(t time.Duration) bool { return t < window.from || t > window.to })
	s.instants = append(s.instants, window.to)
	return s
}

// run improves on the best few of some first guesses, for as long as the budget of simulated
// calls allows. Holds come to suit the trials that they were searched on, so it keeps changing
// those, and picks among the results on new ones.
func (s *search) run(guesses [][]hold, budget int) []hold {
	const attempts, auditions = 4, 4
	var starts []fitted
	for _, holds := range guesses {
		if len(holds) > 0 {
			starts = append(starts, s.score(holds, nil, 0))
		}
	}
	byCost := func(a, b fitted) int { return a.cost - b.cost }
	slices.SortStableFunc(starts, byCost)
	starts = slices.CompactFunc(starts, func(a, b fitted) bool { return a.cost == b.cost })
	rounds := min(maxRounds, budget/(len(s.calls)*2*glance))
	if rounds < attempts*auditions*2 || s.done(starts[0]) {
		return starts[0].holds
	}
	results := []fitted{{holds: starts[0].holds}}
	for i := range attempts {
		rough := s.anneal(starts[i%len(starts)].holds, rounds/attempts*2/3, missCost/2)
		fine := s.anneal(rough.holds, rounds/attempts/3, missCost/20)
		if results = append(results, fitted{holds: fine.holds}); s.done(fine) {
			break
		}
	}
	for range auditions {
		s.trials = machines(s.random)
		for i := range results {
			results[i].cost += s.score(results[i].holds, nil, 0).cost
		}
	}
	return slices.MinFunc(results, byCost).holds
}

type fitted struct {
	holds []hold
	cost  int
	// byTrial is the part of the cost that the requests' times have in each trial.
	byTrial [trials]int
	// missed are the logged calls that do not come back, once for each trial in which they do not.
	missed []int
}

func (s *search) done(f fitted) bool { return len(f.missed) == 0 && f.cost <= s.goodEnough }

// anneal makes random changes. It keeps one that is worse by up to heat at first, and by less
// as it goes on, since a better fit often needs two changes at once.
func (s *search) anneal(holds []hold, rounds, heat int) fitted {
	s.trials = machines(s.random)
	now := s.score(holds, nil, 0)
	best := now
	for left := rounds; left > 0 && !s.done(best); left-- {
		slack := s.random.IntN(heat*left/rounds+1) * s.random.IntN(100) / 100
		if changed := s.score(s.change(now), &now, slack); changed.cost <= now.cost+slack {
			now = changed
		}
		if now.cost < best.cost {
			best = now
		}
	}
	return best
}

// score works out the cost of holds. Given a rival, it stops as soon as the first trials show
// them to be worse than that by well over slack, as most changes are.
func (s *search) score(holds []hold, rival *fitted, slack int) fitted {
	f := fitted{holds: holds}
	holds = tidy(append(slices.Clone(s.before), holds...))
	total, worse := 0, 0
	for n, t := range s.trials {
		due, ends := s.model.run(s.calls, holds, t)
		for i, c := range s.calls {
			if took := ends[i] - due[i]; c.logged > 0 {
				cost := c.cost(took)
				if f.byTrial[n] += cost; cost > missCost/2 {
					f.missed = append(f.missed, i)
				}
			} else if took > s.threshold {
				f.byTrial[n] += noiseCost
			}
		}
		if total += f.byTrial[n]; rival != nil {
			if worse += f.byTrial[n] - rival.byTrial[n]; n+1 >= glance && worse/(n+1) > slack+missCost/3 {
				return fitted{cost: math.MaxInt}
			}
		}
	}
	f.cost = total/trials + holdCost*len(holds) + s.stray(holds) + s.broken(holds)*missCost*len(s.calls)
	return f
}

// broken counts the timed syncs that no one hold covers. Letting one go early could save a
// lease that production lost.
func (s *search) broken(holds []hold) (n int) {
	for _, sync := range s.timed {
		if !slices.ContainsFunc(holds, func(h hold) bool {
			return h.file != evidence.FileDB && h.from <= sync.from+together && h.to >= sync.to-together
		}) {
			n++
		}
	}
	return n
}

func files() [2]evidence.File { return [2]evidence.File{evidence.FileWAL, evidence.FileDB} }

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
// A stall as found ends with etcd's queue draining, so a little at each edge is free.
func (s *search) stray(holds []hold) int {
	var apart, total time.Duration
	for i, file := range files() {
		held := coverOf(holds, file, true)
		for _, rest := range append(s.must[i].without(held), held.without(s.may[i])...) {
			apart += max(0, rest.length()-together) / 3 // the file matters less than the time
		}
	}
	for _, rest := range coverOf(s.stalls, "", true).without(coverOf(holds, "", true)) {
		apart += max(0, rest.length()-together)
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
