package stats

import (
	"math"
	"slices"
)

const (
	// Lasting is how many points in a row make a level.
	Lasting = 3
	// longestLevel bounds the points on each side of a shift that are weighed.
	longestLevel = 24
	// shiftScore is how many standard errors a shift must span. Every point of every series is
	// tried, so it is far above the usual 2.
	shiftScore = 5
	// medianError is how much less precise a median is than a mean.
	medianError = 1.25
)

// Shift is a lasting change of level.
type Shift struct {
	// At is the index of the first point on the new level.
	At            int
	Before, After float64
}

// Shifts finds where a series moved by at least minEffect and stayed. One or two stray points
// are no shift. leastNoise is what is known beforehand of a point's standard deviation, which
// a short series would understate.
func Shifts(series []float64, minEffect, leastNoise float64) []Shift {
	if len(series) < 2*Lasting {
		return nil
	}
	steps := make([]float64, len(series)-1)
	for i := range steps {
		steps[i] = series[i+1] - series[i]
	}
	noise := max(spread(steps, 0)/math.Sqrt2, leastNoise)

	var shifts []Shift
	levelStart := 0
	for at := Lasting; at+Lasting <= len(series); at++ {
		from := max(levelStart, at-longestLevel)
		for length := Lasting; length <= longestLevel; length *= 2 {
			to := min(at+length, len(series))
			if !moved(series[from:at], series[at:to], minEffect, noise) {
				continue
			}
			levelStart = from + bestSplit(series[from:min(to+Lasting, len(series))])
			after := series[levelStart:max(to, levelStart+Lasting)]
			shifts = append(shifts, Shift{levelStart, Median(series[from:levelStart]), Median(after)})
			at = levelStart + Lasting - 1
			break
		}
	}
	return shifts
}

func moved(before, after []float64, minEffect, noise float64) bool {
	level := Median(before)
	step := Median(after) - level
	stdErr := medianError * noise * math.Sqrt(1/float64(len(before))+1/float64(len(after)))
	if math.Abs(step) < max(minEffect, shiftScore*stdErr) {
		return false
	}
	return !slices.ContainsFunc(after[:Lasting], func(point float64) bool { return (point-level)/step < 0.5 })
}

// bestSplit cuts points into the two levels that lie closest to them.
func bestSplit(points []float64) int {
	best, least := Lasting, math.Inf(1)
	for at := Lasting; at+Lasting <= len(points); at++ {
		if cost := distance(points[:at]) + distance(points[at:]); cost < least {
			best, least = at, cost
		}
	}
	return best
}

func distance(points []float64) (sum float64) {
	level := Median(points)
	for _, point := range points {
		sum += math.Abs(point - level)
	}
	return sum
}
