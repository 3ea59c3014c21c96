package plots

import (
	"math"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/report/internal/chart"
)

// Members draws a run with a lane for each member, on the timeline's clock.
func Members(r *summary.Run) *chart.Chart {
	clock, members := newClock(r), r.Cluster.Members
	c := &chart.Chart{
		Name: "members", Title: "Each member over time", X: clock.Axis, Tall: true, Bands: clock.leaderless(r),
		Subtitle: "A request runs from when it was due to its answer, in the lane of the member that it was sent to. Slower ones lie higher.",
	}
	for i, m := range members {
		if c.Y.Rows = append(c.Y.Rows, m.Name); i > 0 {
			c.Rules = append(c.Rules, chart.Rule{OnY: true, At: float64(i) - 0.5})
		}
	}
	// Y grows downwards, and a lane reaches half a row to each side.
	add := func(series chart.Series, y func(results.Span) float64, of func(*summary.Member) []results.Span) {
		for i, m := range members {
			for _, s := range of(m) {
				series.Points = append(series.Points, chart.Point{X: clock.at(s.End()), Y: float64(i) + y(s), Low: clock.at(s.T), High: clock.at(s.End())})
			}
		}
		if len(series.Points) > 0 {
			c.Series = append(c.Series, series)
		}
	}
	strips := func(label string, hue chart.Hue, y, thickness float64, of func(*summary.Member) []results.Span) {
		add(chart.Series{Label: label, Style: chart.Strips, Color: hue, Thickness: thickness}, func(results.Span) float64 { return y }, of)
	}
	strips("leads", chart.Green, -0.41, 0.08, func(m *summary.Member) []results.Span { return m.Lane.Led })
	strips("links slow or cut", chart.Sky.Tint(0.35), -0.07, 0.54, func(m *summary.Member) []results.Span { return m.Lane.Links })
	strips("syncs held", chart.Vermilion.Tint(0.25), -0.07, 0.48, func(m *summary.Member) []results.Span { return m.Lane.Held })
	strips("sync over etcd's limit", chart.Orange, 0.26, 0.06, func(m *summary.Member) []results.Span { return m.Lane.SlowSyncs.Spans() })
	strips("behind", chart.Grey.Tint(0.7), 0.34, 0.06, func(m *summary.Member) (spans []results.Span) {
		for _, lag := range m.Stored.Lags {
			spans = append(spans, lag.Span)
		}
		return spans
	})
	strips("no answer", chart.Purple, 0.42, 0.06, func(m *summary.Member) []results.Span { return m.Stored.Silent })
	height := func(s results.Span) float64 {
		above := func(took float64) float64 { return math.Log(max(took/summary.Slow.Float(), 1)) }
		return 0.14 - 0.42*above(s.Duration.Float())/above(max(r.Slowest.Float(), 2000))
	}
	add(chart.Series{Label: "request over 100 ms", Style: chart.Spans, Color: chart.Blue}, height,
		func(m *summary.Member) []results.Span { return m.Lane.SlowRequests.Spans() })
	add(chart.Series{Label: "failed or timed out", Style: chart.Spans, Color: chart.Vermilion, Shape: chart.Square}, height,
		func(m *summary.Member) []results.Span { return m.Lane.Failed.Spans() })
	return c
}

// leaderless shades the times without a leader.
func (c clock) leaderless(r *summary.Run) []chart.Band {
	if r.Cluster == nil {
		return nil
	}
	return []chart.Band{{Label: "no leader", Color: chart.Purple.Tint(0.25), Ranges: c.spans(r.Stored.Cluster.Leaderless)}}
}

func (c clock) spans(spans []results.Span) (ranges [][2]float64) {
	for _, s := range spans {
		if c.at(s.T) < c.Max {
			ranges = append(ranges, [2]float64{c.at(s.T), c.at(s.End())})
		}
	}
	return ranges
}

// clusterBands shades what a cluster adds to a run's faults.
func (c clock) clusterBands(r *summary.Run) []chart.Band {
	var links []results.Span
	for _, link := range r.Stored.Faults.Links {
		links = append(links, link.Span)
	}
	return append([]chart.Band{{Label: "links slow or cut", Color: chart.Sky.Tint(0.35), Ranges: c.spans(links)}}, c.leaderless(r)...)
}
