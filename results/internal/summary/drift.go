package summary

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

const (
	// A soak is cut into as many periods as leave each enough writes for a p90.
	fewestPeriods, mostPeriods, writesInPeriod = 6, 60, 120
	// A percentile has drifted when it has doubled and also gained a millisecond. Smaller
	// moves happen on an idle machine.
	driftFactor = 2
	driftFloor  = units.Millis(time.Millisecond)
)

// Trend is what a soak's write latency did.
type Trend string

// The trends.
const (
	Steady   Trend = "steady"
	Slower   Trend = "slower"
	Faster   Trend = "faster"
	TooShort Trend = "too short"
)

// Drift is the write latency of a soak over time.
type Drift struct {
	Trend Trend `json:"trend"`
	// Percentile is the lowest that shows the trend: "p50", "p90" or "p99".
	Percentile string `json:"percentile"`
	// Since is when a lasting rise of the median began, if the periods show one.
	Since units.Seconds `json:"since_s,omitempty"`
	// First and Last are the first and the last fifth of the steady state. The start-up is
	// another load, and is in neither.
	First   Period   `json:"first_fifth"`
	Last    Period   `json:"last_fifth"`
	Periods []Period `json:"periods"`

	step units.Seconds
}

// Period is the writes that were due in a part of a soak.
type Period struct {
	From units.Seconds `json:"from_s"`
	To   units.Seconds `json:"to_s"`
	results.Distribution

	histogram *hdrhistogram.Histogram
}

// Percentile looks up "p50", "p90" or "p99". It is 0 if too few samples lie above it.
func (p *Period) Percentile(name string) units.Millis {
	return map[string]units.Millis{"p50": p.P50, "p90": p.P90, "p99": p.P99}[name]
}

func newDrift(run *results.Run, scenario *scenarios.Scenario) *Drift {
	end := max(run.Elapsed, 1)
	steady := min(units.Seconds(float64(scenario.End)/float64(run.Speed)), end)
	fifth := (end - steady) / 5
	periods := min(max(run.Latency[results.AllWrites].Count/writesInPeriod, fewestPeriods), mostPeriods)
	d := &Drift{First: newPeriod(steady, steady+fifth), Last: newPeriod(end-fifth, end), step: roundStep(end, int(periods)+1)}
	for from := units.Seconds(0); from == 0 || from+d.step/2 < end; from += d.step {
		d.Periods = append(d.Periods, newPeriod(from, from+d.step))
	}
	d.Periods[len(d.Periods)-1].To = end
	return d
}

func newPeriod(from, to units.Seconds) Period {
	return Period{From: from, To: to, histogram: newHistogram(2)}
}

func (d *Drift) add(s *results.Sample) {
	if KindOf(s) != Write {
		return
	}
	d.Periods[min(max(int(s.T/d.step), 0), len(d.Periods)-1)].add(s.Latency)
	for _, fifth := range []*Period{&d.First, &d.Last} {
		if s.T >= fifth.From && s.T < fifth.To {
			fifth.add(s.Latency)
		}
	}
}

func (p *Period) add(latency units.Millis) { count(&p.Distribution, p.histogram, latency) }

func (p *Period) finish() { setPercentiles(&p.Distribution, p.histogram) }

func drifted(before, after units.Millis) bool {
	return before > 0 && after >= driftFactor*before && after >= before+driftFloor
}

func (d *Drift) finish() {
	d.First.finish()
	d.Last.finish()
	for i := range d.Periods {
		d.Periods[i].finish()
	}
	d.Trend, d.Percentile = Steady, "p50"
	if d.First.P50 == 0 || d.Last.P50 == 0 {
		d.Trend = TooShort
		return
	}
	for _, name := range []string{"p50", "p90", "p99"} {
		if drifted(d.First.Percentile(name), d.Last.Percentile(name)) {
			d.Trend, d.Percentile = Slower, name
			break
		}
	}
	if drifted(d.Last.P50, d.First.P50) && d.Trend == Steady {
		d.Trend = Faster
	}
	if d.Trend != Slower || d.Percentile != "p50" {
		return
	}
	for i := len(d.Periods) - 1; i >= 0 && drifted(d.First.P50, d.Periods[i].P50); i-- {
		d.Since = d.Periods[i].From
	}
}
