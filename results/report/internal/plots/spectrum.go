// Package plots says what each plot of a run shows. Production is always black, writes are
// blue and reads orange, so that a reader learns the colours once.
package plots

import (
	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/report/internal/chart"
)

// Curve is a histogram of nanoseconds, and its name.
type Curve struct {
	Label     string
	Histogram *hdrhistogram.Histogram
}

// Spectrum plots latency by percentile. A line ends at the last percentile that has 10
// samples above it, and the slowest sample is a hollow mark of its own.
func Spectrum(name, title string, curves ...Curve) *chart.Chart {
	c := &chart.Chart{
		Name: name, Title: title,
		Subtitle: "A line ends where fewer than 10 requests are slower. The hollow mark is the slowest request.",
		X: chart.Axis{Label: "percentile", Log: true, Include: []float64{1, 100}, Ticks: []chart.Tick{
			{At: 1, Label: "0"}, {At: 2, Label: "50"}, {At: 10, Label: "90"}, {At: 100, Label: "99"}, {At: 1e3, Label: "99.9"},
			{At: 1e4, Label: "99.99"}, {At: 1e5, Label: "99.999"}, {At: 1e6, Label: "99.9999"}, {At: 1e7, Label: "99.99999"},
		}},
		Y: latencyAxis("latency"),
	}
	for i, curve := range curves {
		if curve.Histogram == nil || curve.Histogram.TotalCount() == 0 {
			continue
		}
		count := curve.Histogram.TotalCount()
		line := chart.Series{Color: chart.HueOf(i), Shape: chart.ShapeOf(i), Dashed: i >= 4}
		slowest := line
		slowest.Style, slowest.Hollow = chart.Marks, true
		slowest.Label = curve.Label + " (" + phrase.Count(count) + ")"
		slowest.Points = []chart.Point{{X: float64(count), Y: float64(curve.Histogram.Max()) / 1e6}}
		left := count
		for _, bar := range curve.Histogram.Distribution() {
			if bar.Count == 0 || left < 10 {
				continue
			}
			y := float64(bar.To) / 1e6
			line.Points = append(line.Points, chart.Point{X: float64(count) / float64(left), Y: y})
			if left -= bar.Count; bar.Count > 1 {
				line.Points = append(line.Points, chart.Point{X: float64(count) / float64(max(left+1, 10)), Y: y})
			}
		}
		c.Series = append(c.Series, line, slowest)
	}
	return c
}

func latencyAxis(label string) chart.Axis {
	return chart.Axis{Label: label, Log: true, Format: phrase.Millis}
}
