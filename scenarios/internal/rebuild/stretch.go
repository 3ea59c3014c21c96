package rebuild

import (
	"slices"
	"sort"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/model"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

const (
	// leastGap keeps two steps from being due at the same instant.
	leastGap = 100 * time.Microsecond
	// mostStretch is how much slower than recorded a script may run. Time beyond that is idle.
	mostStretch = 2
	// mostSqueeze is how much faster an add-on may run before the rest of a script gives way.
	mostSqueeze = 3
)

// marks has the times at which the script passes each of its marks.
type marks map[string][]time.Duration

// timeline is a script with a time for each step that begins before the plan ends.
type timeline struct {
	steps []model.Step
	times []time.Duration
	// nameless has the logged writes that stand for steps, by the step's index.
	nameless map[int]*draft
	marks    marks
}

// freeClock is a clock that stands still in the quiet times, as the chains of a start-up do.
type freeClock struct {
	quiet schedule.Windows
	// stopped[i] is the quiet time before quiet[i]; the last entry is all of it.
	stopped []time.Duration
}

func newFreeClock(quiet schedule.Windows) freeClock {
	c := freeClock{quiet, make([]time.Duration, len(quiet)+1)}
	for i, w := range quiet {
		c.stopped[i+1] = c.stopped[i] + w.To - w.From
	}
	return c
}

func (c freeClock) free(t time.Duration) time.Duration {
	i := c.quiet.Index(t)
	if i < len(c.quiet) {
		t = min(t, c.quiet[i].From)
	}
	return t - c.stopped[i]
}

func (c freeClock) real(free time.Duration) time.Duration {
	i := sort.Search(len(c.quiet), func(i int) bool { return c.quiet[i].From-c.stopped[i] > free })
	return free + c.stopped[i]
}

// stretch times a script so that it meets the pins and its own cues, and then runs on at its own pace.
func (b *builder) stretch(s script, pins []pin) timeline {
	line := timeline{steps: s.steps, nameless: map[int]*draft{}, marks: marks{}}
	clock := newFreeClock(b.quiet)
	from, cursor := time.Duration(0), clock.free(0)
	exact := cuesOf(pins, s.steps)
	b.hurry(s.steps, exact)
	for _, c := range mergeCues(exact, s.cues) {
		steps := s.steps[len(line.times):c.steps]
		if c.nameless != nil {
			steps = steps[:len(steps)-1]
		}
		cursor = max(cursor, clock.free(from))
		available := clock.free(c.at) - cursor
		if available < time.Duration(len(steps))*leastGap && countWins(steps) > 0 {
			// The log missed these writes although the disk was slow, or it has one member's only.
			for i := range steps {
				line.times = append(line.times, from+scale(c.at-from, i+1, len(steps)+1))
			}
		} else {
			origin := cursor
			for _, offset := range spread(steps, max(available, 0)) {
				cursor = max(origin+offset, cursor+min(leastGap, max(available, 0)/time.Duration(len(steps)+1)))
				line.times = append(line.times, clock.real(cursor))
			}
		}
		if c.nameless != nil {
			line.nameless[len(line.times)] = c.nameless
			line.times = append(line.times, c.at)
		}
		from = c.at
	}
	cursor = max(cursor, clock.free(from))
	for _, step := range s.steps[len(line.times):] {
		if cursor += step.Gap; clock.real(cursor) > b.stop {
			break
		}
		line.times = append(line.times, clock.real(cursor))
	}
	for i, at := range line.times {
		if step := &s.steps[i]; step.Action == model.Mark {
			line.marks[step.Path] = append(line.marks[step.Path], at)
		}
	}
	return line
}

// hurry closes the gaps that the log shows to be over. Revisions place a request in the
// bootstrap only to within a few writes, but its key can show that it came after a long gap.
func (b *builder) hurry(steps []model.Step, cues []cue) {
	const reach = 30
	for _, d := range b.logged {
		i := sort.Search(len(cues), func(i int) bool { return cues[i].at > d.At+turnaround }) - 1
		if i < 0 || d.At > b.quiet.Leave(cues[i].at) || cues[i].steps >= len(steps) || steps[cues[i].steps].Phase != phaseBootstrap {
			continue
		}
		from := max(cues[i].steps-reach, 0)
		near := steps[from:min(cues[i].steps+reach, len(steps))]
		same := slices.IndexFunc(near, func(s model.Step) bool { return b.keys.key(s.Path) == d.Key })
		for j := cues[i].steps; j <= from+same; j++ {
			steps[j].Gap = min(steps[j].Gap, model.ReadToWrite)
		}
	}
}

// cuesOf turns counts of writes into counts of steps. Reads go with the write before them.
func cuesOf(pins []pin, steps []model.Step) []cue {
	cues := make([]cue, len(pins))
	next, writes := 0, 0
	for i, p := range pins {
		before := writes
		for ; writes < p.writes; next++ {
			if steps[next].Wins() {
				writes++
			}
		}
		for p.nameless == nil && writes > before && next < len(steps) && !steps[next].Wins() && !idles(&steps[next]) && steps[next].Gap < turnaround {
			next++
		}
		cues[i] = cue{p.at, next, p.nameless}
	}
	return cues
}

func idles(step *model.Step) bool { return step.Action == model.Pause || step.Action == model.Wait }

// mergeCues adds to the exact cues those of the others that contradict none before or after them.
func mergeCues(exact, others []cue) []cue {
	merged := make([]cue, 0, len(exact)+len(others))
	for _, c := range others {
		for len(exact) > 0 && exact[0].steps <= c.steps {
			merged, exact = append(merged, exact[0]), exact[1:]
		}
		if c.at > 0 && (len(merged) == 0 || merged[len(merged)-1].at < c.at) &&
			(len(exact) == 0 || c.at+time.Duration(exact[0].steps-c.steps)*time.Millisecond < exact[0].at) {
			merged = append(merged, c)
		}
	}
	return append(merged, exact...)
}

// The kinds of gap, in the order in which they give way when time is short.
const (
	gapPause = iota
	// gapAddOn is short in effect where installs overlap, which the script cannot express.
	gapAddOn
	gapWait
	gapBusy
	gapKinds
)

func gapKind(step *model.Step) int {
	switch {
	case step.Action == model.Pause:
		return gapPause
	case step.Action == model.Wait:
		return gapWait
	case step.Phase == phaseAddOns:
		return gapAddOn
	}
	return gapBusy
}

// spread returns the steps' offsets within the available time.
func spread(steps []model.Step, available time.Duration) []time.Duration {
	// The last step leaves a moment for its own sync before the logged request that follows.
	available -= min(2*time.Millisecond, available/time.Duration(len(steps)+1))
	var recorded [gapKinds]time.Duration
	left := available
	for i := range steps {
		recorded[gapKind(&steps[i])] += steps[i].Gap
		left -= steps[i].Gap
	}
	fitted := recorded
	least := [gapKinds]time.Duration{gapAddOn: recorded[gapAddOn] / mostSqueeze, gapBusy: recorded[gapBusy]}
	for kind := range gapKinds {
		given := min(max(-left, 0), recorded[kind]-least[kind])
		fitted[kind], left = fitted[kind]-given, left+given
	}
	switch working := fitted[gapAddOn] + fitted[gapBusy]; {
	case left > 0 && recorded[gapPause] > 0:
		fitted[gapPause] += left
	case left != 0:
		to := min(working+left, mostStretch*working)
		fitted[gapAddOn], fitted[gapBusy] = scale(to, fitted[gapAddOn], working), scale(to, fitted[gapBusy], working)
	}
	offsets := make([]time.Duration, len(steps))
	var offset time.Duration
	for i := range steps {
		kind := gapKind(&steps[i])
		offset += scale(fitted[kind], steps[i].Gap, recorded[kind])
		offsets[i] = offset
	}
	return offsets
}
