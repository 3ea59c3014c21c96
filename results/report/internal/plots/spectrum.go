// Package plots says what each plot of a run shows. Production is always black, writes are
// blue and reads orange, so that a reader learns the colours once.
package plots

import (
	"math"
	"slices"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/report/internal/chart"
)

// Curve is a histogram of nanoseconds, and its name.
type Curve struct {
	Label     string
	Histogram *hdrhistogram.Histogram
}

// Spectrum plots latency by percentile, on an axis of 1/(1-p). A line ends at the last percentile
// that has 10 samples above it. The slowest samples are no percentile, and stand apart.
func Spectrum(name, title string, curves ...Curve) *chart.Chart {
	c := &chart.Chart{
		Name: name, Title: title, Subtitle: "A line ends where fewer than 10 requests are slower. Counts are in brackets.",
		X: chart.Axis{Label: "percentile", Log: true, Min: 1}, Y: latencyAxis("latency"),
	}
	end := 10.0
	for _, curve := range curves {
		if curve.Histogram != nil {
			end = max(end, float64(curve.Histogram.TotalCount())/10)
		}
	}
	c.X.Max = math.Pow(end, 1.24)
	c.X.Ticks = append(slices.DeleteFunc([]chart.Tick{
		{At: 1, Label: "0"}, {At: 2, Label: "50"}, {At: 4, Label: "75"}, {At: 10, Label: "90"}, {At: 20, Label: "95"},
		{At: 50, Label: "98"}, {At: 100, Label: "99"}, {At: 1e3, Label: "99.9"}, {At: 1e4, Label: "99.99"},
		{At: 1e5, Label: "99.999"}, {At: 1e6, Label: "99.9999"},
	}, func(t chart.Tick) bool {
		return t.At > end || end >= 500 && (t.At == 4 || t.At == 20 || t.At == 50)
	}), chart.Tick{At: math.Pow(end, 1.15), Label: "slowest"})
	c.Bands = []chart.Band{{Color: chart.Grey.Tint(0.07), Ranges: [][2]float64{{math.Pow(end, 1.06), c.X.Max}}}}

	for i, curve := range curves {
		if curve.Histogram == nil || curve.Histogram.TotalCount() == 0 {
			continue
		}
		line := chart.Series{
			Label: curve.Label + " (" + phrase.Count(curve.Histogram.TotalCount()) + ")",
			Color: chart.HueOf(i), Shape: chart.ShapeOf(i), Dashed: i >= 4, Keyed: true,
		}
		var slowest float64
		line.Points, slowest = spectrumLine(curve.Histogram)
		across := (float64(i) + 0.5) / float64(len(curves))
		c.Series = append(c.Series, line, chart.Series{
			Style: chart.Marks, Color: line.Color, Shape: line.Shape,
			Points: []chart.Point{{X: math.Pow(end, 1.07+0.16*across), Y: slowest}},
		})
	}
	return c
}

func spectrumLine(h *hdrhistogram.Histogram) (line []chart.Point, slowest float64) {
	count := h.TotalCount()
	left := count
	for _, bar := range h.Distribution() {
		if bar.Count == 0 {
			continue
		}
		slowest = float64(bar.To) / 1e6
		// The bar's first sample has left-1 above it.
		if left > 10 {
			line = append(line,
				chart.Point{X: float64(count) / float64(left), Y: slowest},
				chart.Point{X: float64(count) / float64(max(left-bar.Count, 10)), Y: slowest})
		}
		left -= bar.Count
	}
	return line, slowest
}

func latencyAxis(label string) chart.Axis {
	return chart.Axis{Label: label, Log: true, Format: phrase.Millis}
}
