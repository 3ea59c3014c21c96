package plots

import (
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/report/internal/chart"
)

// Syncs plots every WAL sync and backend commit at its start, on the timeline's clock.
func Syncs(r *summary.Run) *chart.Chart {
	clock := newClock(r)
	c := &chart.Chart{
		Name: "syncs", Title: "Every sync over time", Subtitle: "Each dot is one of etcd's waits for the disk, at the time that it began.",
		X: clock.Axis, Y: latencyAxis("time taken"), Bands: clock.bands(r),
	}
	if r.Cluster != nil {
		c.Subtitle = "Each dot is one member's wait for its disk, at the time that it began. The members' lanes show whose the slow ones were."
	}
	points := map[results.SyncKind][]chart.Point{}
	for _, s := range r.Timeline.Syncs {
		points[s.Kind] = append(points[s.Kind], chart.Point{X: clock.at(s.T), Y: s.Duration.Float()})
	}
	c.Series = []chart.Series{
		{Label: "backend commit", Style: chart.Dots, Color: chart.Orange, Points: points[results.BackendCommit]},
		{Label: "WAL sync", Style: chart.Dots, Color: chart.Blue, Points: points[results.WALSync]},
	}
	for _, row := range r.Syncs {
		c.Rules = append(c.Rules, chart.Rule{Label: "etcd's limit for a " + row.Name, OnY: true, At: row.Limit.Float()})
		c.Y.Include = append(c.Y.Include, row.Limit.Float())
	}
	return c
}
