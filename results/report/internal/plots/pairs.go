package plots

import (
	"fmt"
	"math"

	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/report/internal/chart"
)

// Pairs plots each logged request's replayed time over its time in production.
func Pairs(r *summary.Run) *chart.Chart {
	c := &chart.Chart{
		Name: "requests", Title: "Request against request",
		Subtitle: "Each mark is one logged request. Below the line, the replay was quicker than production.",
	}
	for i, kind := range []summary.Kind{summary.Write, summary.Read, summary.Other} {
		var pairs []summary.Pair
		for _, pair := range r.Baseline.Pairs {
			if pair.Kind == kind {
				pairs = append(pairs, pair)
			}
		}
		addPairs(c, chart.Series{Label: string(kind), Color: kindHue(kind), Shape: chart.ShapeOf(i)}, pairs)
	}
	addDiagonal(c)
	return c
}

// Reproduction is Pairs for all the runs that held production's stalls.
func Reproduction(runs []*summary.Run, total summary.Score) *chart.Chart {
	c := &chart.Chart{
		Name: "reproduction", Title: "Production's slow requests, made to happen again",
		Subtitle: fmt.Sprintf("With etcd's disk syncs held when production's were, %s of %s (%s) took within 25%% of their time in production.",
			phrase.Count(total.Within), phrase.Counted(total.Requests, "logged request"), phrase.Percent(total.Share())),
	}
	for i, r := range runs {
		rep := r.Baseline.Reproduction
		label := fmt.Sprintf("%s %d/%d", r.Name, rep.Within, rep.Requests)
		addPairs(c, chart.Series{Label: label, Color: chart.HueOf(i), Shape: chart.ShapeOf(i)}, rep.Scored)
	}
	addDiagonal(c)
	// One request that did not wait at all would squeeze the rest into a corner.
	c.Y.Min, c.Y.Max = c.X.Min/1.6, c.X.Max*1.6
	outside := 0
	for _, r := range runs {
		for _, pair := range r.Baseline.Reproduction.Scored {
			if ms := pair.Replayed.Float(); ms < c.Y.Min || ms > c.Y.Max {
				outside++
			}
		}
	}
	if outside > 0 {
		c.Subtitle += " The edge holds " + phrase.Count(outside) + " that fell off the scale."
	}
	return c
}

func addPairs(c *chart.Chart, known chart.Series, pairs []summary.Pair) {
	if len(pairs) == 0 {
		return
	}
	known.Style = chart.Marks
	guessed := known
	guessed.Label, guessed.Hollow = "", true
	for _, pair := range pairs {
		series := &known
		if len(pair.Guessed) > 0 {
			series = &guessed
		}
		series.Points = append(series.Points, chart.Point{X: pair.Logged.Float(), Y: pair.Replayed.Float()})
	}
	c.Series = append(c.Series, known, guessed)
}

// addDiagonal puts the line of equal times, and the tolerance around it, under the marks.
func addDiagonal(c *chart.Chart) {
	low, high, hollow := math.Inf(1), 0.0, false
	for _, series := range c.Series {
		for _, p := range series.Points {
			low, high, hollow = min(low, p.X), max(high, p.X), hollow || series.Hollow
		}
	}
	if high == 0 {
		low, high = 100, 1000
	}
	low, high = low/1.15, high*1.15
	c.Tall, c.X, c.Y = true, latencyAxis("in production (the server's clock)"), latencyAxis("replayed (the client's clock)")
	c.X.Min, c.X.Max = low, high
	c.Y.Include = []float64{low * (1 - summary.Tolerance)}
	edge := func(x float64) chart.Point {
		return chart.Point{X: x, Y: x * (1 + summary.Tolerance), Low: x * (1 - summary.Tolerance)}
	}
	band := chart.Series{Style: chart.Ribbon, Color: chart.Grey.Tint(0.17), Points: []chart.Point{edge(low), edge(high)}}
	equal := chart.Series{Color: chart.Grey.Tint(0.55), Points: []chart.Point{{X: low, Y: low}, {X: high, Y: high}}}
	c.Series = append([]chart.Series{band, equal}, c.Series...)
	c.Series = append(c.Series, chart.Series{Label: "within 25%", Style: chart.Ribbon, Color: band.Color})
	if hollow {
		c.Series = append(c.Series, chart.Series{Label: "hollow: key or size guessed", Style: chart.Marks, Color: chart.Grey, Hollow: true})
	}
}
