package plots

import (
	"fmt"

	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/report/internal/chart"
)

// Tail plots the share of requests that were slower than each time. Production's curves begin
// at the log's threshold.
func Tail(r *summary.Run) *chart.Chart {
	first := r.Baseline.Tails[0]
	c := &chart.Chart{
		Name: "tail", Title: "Tail against tail",
		Subtitle: fmt.Sprintf("From %s to %s of the log. Lower and further left is better.", phrase.Clock(first.From), phrase.Clock(first.To)),
		X:        latencyAxis("latency"),
		Y:        chart.Axis{Label: "share of requests that were slower", Log: true, Format: phrase.Percent, Include: []float64{1, 0.1}},
	}
	threshold := r.Scenario.Threshold.Float()
	if threshold > 0 {
		c.Rules = []chart.Rule{{Label: "log's threshold", At: threshold}}
		c.Bands = []chart.Band{{Label: "hidden from production's log", Color: chart.Grey.Tint(0.09), Ranges: [][2]float64{{0, threshold}}}}
	}
	for _, tail := range r.Baseline.Tails {
		replay := chart.Series{
			Label: fmt.Sprintf("replay, %s", phrase.Counted(tail.ReplayTotal, string(tail.Kind))),
			Style: chart.Steps, Color: kindHue(tail.Kind), Dashed: tail.Kind == summary.Read,
		}
		left := tail.ReplayTotal
		for _, bar := range tail.Replayed.Distribution() {
			if bar.Count == 0 {
				continue
			}
			if left == tail.ReplayTotal {
				replay.Points = append(replay.Points, chart.Point{X: float64(bar.To) / 1e6, Y: 1})
			}
			left -= bar.Count
			replay.Points = append(replay.Points, chart.Point{X: float64(bar.To) / 1e6, Y: float64(left) / float64(tail.ReplayTotal)})
		}
		c.Series = append(c.Series, replay)
	}
	for _, tail := range r.Baseline.Tails {
		total := float64(tail.ProductionTotal)
		production := chart.Series{Label: productionLabel(tail), Style: chart.Steps, Color: chart.Ink, Dashed: tail.Kind == summary.Read}
		if len(tail.Logged) > 0 && threshold > 0 {
			production.Points = []chart.Point{{X: threshold, Y: float64(len(tail.Logged)) / total}}
		}
		for i, logged := range tail.Logged {
			production.Points = append(production.Points, chart.Point{X: logged.Float(), Y: float64(len(tail.Logged)-1-i) / total})
		}
		c.Series = append(c.Series, production)
	}
	return c
}

func productionLabel(tail *summary.Tail) string {
	logged, total := phrase.Count(len(tail.Logged)), phrase.Counted(tail.ProductionTotal, string(tail.Kind))
	if tail.LowerBound != "" {
		logged = "at least " + logged
	}
	if tail.Estimated {
		total += " (estimated)"
	}
	return "production, " + logged + " of " + total
}
