// Package stats is the arithmetic of comparisons. It knows nothing of etcd.
//
// Its data are one figure a run, never single requests, and it works on their logarithms, so
// that an effect is a ratio. Every estimator sets the extremes aside: on a shared machine some
// run is always disturbed, and that run must neither raise an alarm nor hide one.
package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// MinRuns is the fewest runs of each arm that give an interval.
const MinRuns = 5

// Estimate is the logarithm of a ratio, and how well it is known.
type Estimate struct {
	Log    float64
	StdErr float64
	// Freedom is the degrees of freedom. It is 0 if the runs were too few for an interval.
	Freedom float64
	// Exact means that Log/StdErr follows Student's t for normal noise, and is not only close to it.
	Exact bool
}

// Paired estimates other/base from positive figures taken in pairs: the trimmed mean of the
// log ratios, with the standard error of Tukey and McLaughlin.
func Paired(base, other []float64) Estimate {
	ratios := make([]float64, len(base))
	for i := range ratios {
		ratios[i] = math.Log(other[i] / base[i])
	}
	if len(ratios) < MinRuns {
		return Estimate{Log: Median(ratios)}
	}
	mean, variance, freedom := trimmed(ratios)
	return Estimate{mean, math.Sqrt(variance), freedom, int(freedom) == len(ratios)-1}
}

// Unpaired estimates other/base from two independent sets of positive figures, by Yuen's method.
func Unpaired(base, other []float64) Estimate {
	a, b := logs(base), logs(other)
	if min(len(a), len(b)) < MinRuns {
		return Estimate{Log: Median(b) - Median(a)}
	}
	meanA, varA, freeA := trimmed(a)
	meanB, varB, freeB := trimmed(b)
	// Welch's estimate of the freedom is at its highest just when a small, noisy side looks quiet by
	// chance, which multiplies false alarms. The smaller side's own freedom is safe.
	return Estimate{Log: meanB - meanA, StdErr: math.Sqrt(varA + varB), Freedom: min(freeA, freeB)}
}

// Extended is what a paired estimate from so many rounds would be after more of them, as noisy as those.
func (e Estimate) Extended(rounds, more int) Estimate {
	if more <= rounds {
		return e
	}
	return Estimate{Log: e.Log, StdErr: e.StdErr * math.Sqrt(float64(rounds)/float64(more)), Freedom: float64(more - 2*cutOf(more) - 1)}
}

// Interval returns bounds on Log, each of which is wrong with probability alpha.
func (e Estimate) Interval(alpha float64) (low, high float64) {
	reach := e.quantile(1-alpha) * e.StdErr
	return e.Log - reach, e.Log + reach
}

func (e Estimate) quantile(p float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: e.Freedom}.Quantile(p)
}

// cutOf is how many values are dropped from each end: one of 6 to 9, two of 10 to 13, and so on.
func cutOf(values int) int { return (values - 2) / 4 }

// trimmed returns the trimmed mean, its variance and its degrees of freedom.
func trimmed(values []float64) (mean, variance, freedom float64) {
	sorted := slices.Sorted(slices.Values(values))
	n := len(sorted)
	cut := cutOf(n)
	kept := sorted[cut : n-cut]
	for i := range cut {
		sorted[i], sorted[n-1-i] = kept[0], kept[len(kept)-1]
	}
	h := float64(len(kept))
	return stat.Mean(kept, nil), stat.Variance(sorted, nil) * float64(n-1) / (h * (h - 1)), h - 1
}

// Change turns the logarithm of a ratio into a fraction that is finite and above -1.
func Change(log float64) float64 { return math.Expm1(min(max(log, -30), 30)) }

// Median returns the middle of values, which must not be empty.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// spread estimates a standard deviation from the median distance to center.
func spread(values []float64, center float64) float64 {
	distances := make([]float64, len(values))
	for i, value := range values {
		distances[i] = math.Abs(value - center)
	}
	return Median(distances) / distuv.UnitNormal.Quantile(0.75)
}

func logs(values []float64) []float64 {
	out := make([]float64, len(values))
	for i, value := range values {
		out[i] = math.Log(value)
	}
	return out
}
