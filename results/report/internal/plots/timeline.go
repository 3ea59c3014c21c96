package plots

import (
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/report/internal/chart"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// clock is the time axis that a run's plots share, so that they line up.
type clock struct {
	chart.Axis
	unit time.Duration
}

func newClock(r *summary.Run) clock {
	c, suffix := clock{unit: time.Second}, " s"
	if r.Stored.Elapsed.Duration() >= 10*time.Minute {
		c.unit, suffix = time.Minute, " min"
	}
	c.Label, c.Max = "time into the run", c.at(r.Stored.Elapsed)*1.01
	c.Format = func(v float64) string { return phrase.Number(v) + suffix }
	return c
}

func (c clock) at(t units.Seconds) float64 { return float64(t) / float64(c.unit) }

// ranges leaves out what begins after the axis ends, as a partial run's stalls may.
func (c clock) ranges(stalls []scenarios.Stall) [][2]float64 {
	var ranges [][2]float64
	for _, stall := range stalls {
		if c.at(stall.T) < c.Max {
			ranges = append(ranges, [2]float64{c.at(stall.T), c.at(stall.T + units.Seconds(stall.Duration))})
		}
	}
	return ranges
}

// bands shades when the disk was disturbed, here or in production.
func (c clock) bands(r *summary.Run) []chart.Band {
	var bands []chart.Band
	faults := &r.Stored.Faults
	if faults.Neighbor != nil {
		var bursts []scenarios.Stall
		for _, burst := range faults.Neighbor.Bursts {
			bursts = append(bursts, scenarios.Stall{T: burst.T, Duration: burst.Duration})
		}
		bands = append(bands, chart.Band{Label: "neighbour writing", Color: chart.Sky.Tint(0.2), Ranges: c.ranges(bursts)})
	}
	if r.Baseline != nil {
		bands = append(bands, chart.Band{Label: "stall in production", Color: chart.Grey.Tint(0.22), Ranges: c.ranges(r.Scenario.Stalls)})
	}
	held := chart.Band{Label: "syncs held here", Color: chart.Vermilion.Tint(0.18), Ranges: c.ranges(faults.Held)}
	if r.Cluster == nil {
		return append(bands, held)
	}
	held.Label = "syncs held on some member"
	return append(append(bands, held), c.clusterBands(r)...)
}

// Timeline plots every request at the time that it was due, with production's slow ones over it.
func Timeline(r *summary.Run) *chart.Chart {
	clock := newClock(r)
	c := &chart.Chart{
		Name: "timeline", Title: "Every request over time",
		Subtitle: "Each dot is a replayed request, at the time that it was due.",
		X:        clock.Axis, Y: latencyAxis("latency"), Bands: clock.bands(r), Tall: true,
	}
	dots, failures := map[summary.Kind][]chart.Point{}, []chart.Point(nil)
	for _, dot := range r.Timeline.Dots {
		if p := (chart.Point{X: clock.at(dot.T), Y: dot.Latency.Float()}); dot.Failed {
			failures = append(failures, p)
		} else {
			dots[dot.Kind] = append(dots[dot.Kind], p)
		}
	}
	var logged []chart.Point
	if r.Baseline != nil {
		for i := range r.Scenario.Requests {
			request := &r.Scenario.Requests[i]
			if r.WasSlow(request.Duration) && !request.Internal && clock.at(request.T) < clock.Max {
				logged = append(logged, chart.Point{X: clock.at(request.T), Y: request.Duration.Float()})
			}
		}
	}
	for _, series := range []chart.Series{
		{Label: "other call", Style: chart.Dots, Color: kindHue(summary.Other), Points: dots[summary.Other]},
		{Label: "read", Style: chart.Dots, Color: kindHue(summary.Read), Points: dots[summary.Read]},
		{Label: "write", Style: chart.Dots, Color: kindHue(summary.Write), Points: dots[summary.Write]},
		{Label: "failed or timed out", Style: chart.Marks, Color: chart.Vermilion, Shape: chart.Cross, Points: failures},
		{Label: "slow in production", Style: chart.Marks, Color: chart.Ink, Hollow: true, Points: logged},
	} {
		if len(series.Points) > 0 {
			c.Series = append(c.Series, series)
		}
	}
	return c
}

// Revisions plots the store's revision over time, with the revisions that the log gives.
func Revisions(r *summary.Run) *chart.Chart {
	clock := newClock(r)
	c := &chart.Chart{
		Name: "revision", Title: "Revision over time", Subtitle: "Each write that changes the store adds one revision.",
		X: clock.Axis, Y: chart.Axis{Label: "revision"},
	}
	replay := chart.Series{Label: "replay", Style: chart.Steps, Color: chart.Blue}
	if r.Baseline != nil && r.Load.Declared > 0 {
		replay.Label = "replay, less its declared writes"
	}
	var highest int64
	for _, rise := range &r.Timeline.Revisions {
		if rise.Revision > highest {
			highest = rise.Revision
			replay.Points = append(replay.Points, chart.Point{X: clock.at(rise.T), Y: float64(highest)})
		}
	}
	if highest > 0 {
		replay.Points = append(replay.Points, chart.Point{X: clock.at(r.Stored.Elapsed), Y: float64(highest)})
		if replay.Points[0].Y < float64(highest)/3 {
			c.Y.Include = []float64{0}
		}
	}
	c.Series = []chart.Series{replay}
	logged := chart.Series{Label: "in production's log", Style: chart.Marks, Color: chart.Ink, Hollow: true}
	for _, anchor := range r.Scenario.Anchors {
		if r.Baseline != nil && anchor.Revision > 0 && clock.at(anchor.T) < clock.Max {
			logged.Points = append(logged.Points, chart.Point{X: clock.at(anchor.T), Y: float64(anchor.Revision)})
		}
	}
	if len(logged.Points) > 0 {
		c.Series = append(c.Series, logged)
		c.Subtitle += " A line through the marks means that the load kept production's pace."
	}
	return c
}

// Load plots the requests a second, stacked by kind, with the logged ones on top.
func Load(r *summary.Run) *chart.Chart {
	clock, load := newClock(r), r.Load
	c := &chart.Chart{
		Name: "load", Title: "Load over time", Subtitle: "Stacked, in steps of " + phrase.Time(load.Step) + ".",
		X: clock.Axis, Y: chart.Axis{Label: "requests a second", Include: []float64{0}},
	}
	origin := "inferred "
	if load.Declared > 0 {
		origin = ""
	}
	floors := make([]float64, len(load.Slots))
	stack := func(label string, hue chart.Hue, count func(summary.Slot) int64) {
		series, total := chart.Series{Label: label, Style: chart.Area, Color: hue}, int64(0)
		for i, slot := range load.Slots {
			top := floors[i] + float64(count(slot))/load.Step.Float()
			series.Points = append(series.Points, chart.Point{X: clock.at(units.Seconds(i) * load.Step), Y: top, Low: floors[i]})
			floors[i], total = top, total+count(slot)
		}
		end := series.Points[len(series.Points)-1]
		end.X = clock.at(r.Stored.Elapsed)
		if series.Points = append(series.Points, end); total > 0 {
			c.Series = append(c.Series, series)
		}
	}
	stack(origin+"writes", chart.Blue.Tint(0.85), func(s summary.Slot) int64 { return s.Writes })
	stack(origin+"reads", chart.Orange.Tint(0.85), func(s summary.Slot) int64 { return s.Reads })
	stack(origin+"other calls", chart.Grey.Tint(0.45), func(s summary.Slot) int64 { return s.Others })
	stack("logged", chart.Ink, func(s summary.Slot) int64 { return s.Logged })
	return c
}

// Drift plots a soak's write latency, period by period.
func Drift(r *summary.Run) *chart.Chart {
	clock := newClock(r)
	c := &chart.Chart{
		Name: "drift", Title: "Write latency over the soak",
		Subtitle: "In periods of " + phrase.Time(r.Drift.Periods[0].To) + ". A percentile is drawn only where 10 writes of the period are slower.",
		X:        clock.Axis, Y: latencyAxis("write latency"),
	}
	for i, name := range []string{"p50", "p90", "p99", "slowest"} {
		marks := chart.Series{Label: name, Style: chart.Marks, Color: chart.HueOf(i), Shape: chart.ShapeOf(i), Hollow: name == "slowest"}
		for _, period := range r.Drift.Periods {
			value := period.Percentile(name)
			if name == "slowest" {
				value = period.Max
			}
			if value > 0 {
				marks.Points = append(marks.Points, chart.Point{X: clock.at((period.From + period.To) / 2), Y: value.Float()})
			}
		}
		if len(marks.Points) > 0 {
			c.Series = append(c.Series, marks)
		}
	}
	if r.Drift.Since > 0 {
		c.Rules = []chart.Rule{{Label: "slower from here", At: clock.at(r.Drift.Since)}}
	}
	return c
}
