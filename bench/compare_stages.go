package bench

import (
	"slices"

	"github.com/etcdreplay/etcd-replay/results/gate"
)

// stages are the numbers of rounds after which a case is judged. Each is twice the last less one,
// which from 5 gives those at which one more round would be trimmed off again.
func (c Case) stages() []int {
	stages := []int{c.Rounds}
	for last := c.Rounds; last < c.MostRounds; stages = append(stages, last) {
		last = min(max(2*last-1, last+1), c.MostRounds)
	}
	return stages
}

// shares says into how many parts the chance of a false alarm is cut for a case, or is 0 if all
// metrics of the comparison share it alike. Every stage could raise an alarm, so each takes a part.
func (t *contest) shares(c Case) int {
	if !slices.ContainsFunc(t.Cases, func(c Case) bool { return c.suite > 0 || c.MostRounds > c.Rounds }) {
		return 0
	}
	return max(c.suite, len(t.Cases)) * len(c.stages())
}

// wanted is how many rounds a case needs, as far as those that are stored show.
func (t *contest) wanted(index int) int {
	c, done := t.Cases[index], t.record.Cases[index].WholeRounds()
	for _, stage := range c.stages() {
		if done < stage {
			return stage
		}
		// Runs that cannot be read end the case here, and the report then says why.
		if done == stage && stage < c.MostRounds {
			if open, _ := gate.Open(t.Out, c.Name); !open {
				break
			}
		}
	}
	return done
}
