package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// PlainAlpha gives the 90% interval, whose upper end clears a metric. It needs no correction
	// for the number of metrics, since a gate is clear only if every one of them is.
	PlainAlpha = 0.05
	// FalseAlarms is the chance that any of a family of unchanged metrics is called worse. It is
	// small because a gate runs every night.
	FalseAlarms = 0.005

	// tailAllowance makes up for Student's t being only an approximation for a trimmed mean, and
	// too thin far out: the runs that are kept now and then lie close together by chance. Unallowed
	// for, a level of 1 in 200 is passed up to 1.5 times too often, and 1 in 200,000 three times.
	// The excess grows as a small power of the odds, which raising the level to this one takes away.
	tailAllowance = 1.12

	power = 0.8
)

// Finding is what an estimate shows.
type Finding string

// The findings.
const (
	NoChange     Finding = "no change"
	Better       Finding = "better"
	Worse        Finding = "worse"
	Inconclusive Finding = "inconclusive"
	TooFewRounds Finding = "too few rounds"
)

// Rule judges the estimates of a metric for which more is worse. Its sizes are logarithms.
type Rule struct {
	// MinEffect is the smallest change that matters.
	MinEffect float64
	// Tolerance is the regression that NoChange rules out.
	Tolerance float64
	// Family is the number of metrics that share FalseAlarms.
	Family int
}

// Alpha is the level of e's strict interval. Bonferroni's correction gives each metric its share
// of FalseAlarms, and the level is set so that e really keeps to that share.
func (r Rule) Alpha(e Estimate) float64 {
	share := FalseAlarms / float64(r.Family)
	if e.Exact {
		return share
	}
	return math.Pow(share, tailAllowance)
}

// Judge says what e shows.
func (r Rule) Judge(e Estimate) Finding {
	if e.Freedom == 0 {
		return TooFewRounds
	}
	strictLow, strictHigh := e.Interval(r.Alpha(e))
	low, high := e.Interval(PlainAlpha)
	switch {
	case strictLow > 0 && e.Log >= r.MinEffect:
		return Worse
	case strictHigh < 0 && e.Log <= -r.MinEffect:
		return Better
	case high >= r.Tolerance:
		return Inconclusive
	case low > r.MinEffect || high < -r.MinEffect:
		// A likely change that falls short of proof is still not "no change".
		return Inconclusive
	}
	return NoChange
}

// Catches is the smallest regression that Judge would call Worse four times in five, in runs
// as many and as noisy as those behind e.
func (r Rule) Catches(e Estimate) float64 {
	z, critical := distuv.UnitNormal.Quantile(power), e.quantile(1-r.Alpha(e))
	// An error estimated from few runs is more often too small than too large.
	stdErr := e.StdErr * math.Sqrt(e.Freedom/distuv.ChiSquared{K: e.Freedom}.Quantile(0.5))
	// This is the normal approximation to the noncentral t distribution.
	proven := critical + z*math.Sqrt(1+critical*critical/(2*e.Freedom))
	return max(proven*stdErr, r.MinEffect+z*stdErr)
}

// Notices is the smallest regression whose 90% interval lies above zero four times in five.
func Notices(e Estimate) float64 {
	return (e.quantile(1-PlainAlpha) + distuv.UnitNormal.Quantile(power)) * e.StdErr
}
