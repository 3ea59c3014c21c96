package stats

import "math"

// MinPeers is the fewest values among which one can stand out.
const MinPeers = 3

// outlierScore is Iglewicz and Hoaglin's limit for a score built on medians.
const outlierScore = 3.5

// HighOutliers marks the positive values that are at least minRatio times their median, and
// far outside the spread of the rest. A few values give a poor measure of spread, so one that is
// minRatio times further still is marked whatever that is.
func HighOutliers(values []float64, minRatio float64) []bool {
	marks := make([]bool, len(values))
	if len(values) < MinPeers {
		return marks
	}
	points := logs(values)
	center, least := Median(points), math.Log(minRatio)
	limit := center + min(max(least, outlierScore*spread(points, center)), 2*least)
	for i, point := range points {
		marks[i] = point >= limit
	}
	return marks
}
