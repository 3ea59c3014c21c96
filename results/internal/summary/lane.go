package summary

import (
	"maps"
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/threshold"
	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
)

// Lane is one member over time.
type Lane struct {
	// Led ends where the time without a leader begins.
	Led, Held, Links []results.Span
	// SlowSyncs are over etcd's limit for their kind, and SlowRequests over 100 ms.
	SlowSyncs, SlowRequests, Failed Longest
}

// Longest keeps the longest of the waits that began in each column of the timeline.
type Longest map[int]results.Span

func (l Longest) keep(column int, t units.Seconds, took units.Millis) {
	if took >= l[column].Duration {
		l[column] = results.Span{T: t, Duration: took}
	}
}

// Spans lists them in order of time.
func (l Longest) Spans() (spans []results.Span) {
	for _, column := range slices.Sorted(maps.Keys(l)) {
		spans = append(spans, l[column])
	}
	return spans
}

func newLane(run *results.Run, number int) Lane {
	lane := Lane{SlowSyncs: Longest{}, SlowRequests: Longest{}, Failed: Longest{}}
	for _, hold := range run.Faults.Held {
		if hold.On.Number() == number {
			lane.Held = append(lane.Held, results.Span{T: hold.T, Duration: hold.Duration})
		}
	}
	for _, link := range run.Faults.Links {
		if (link.Member == 0 || link.Member == number) && link.T < run.Elapsed {
			lane.Links = append(lane.Links, link.Span)
		}
	}
	for i, leader := range run.Cluster.Leaders {
		if leader.Member != number {
			continue
		}
		from, to := leader.T, run.Elapsed
		if i+1 < len(run.Cluster.Leaders) {
			to = run.Cluster.Leaders[i+1].T
		}
		lead := func(until units.Seconds) {
			if until = min(until, to); until > from {
				lane.Led = append(lane.Led, results.Span{T: from, Duration: units.Millis(until - from)})
			}
		}
		for _, gap := range run.Cluster.Leaderless {
			lead(gap.T)
			from = max(from, gap.End())
		}
		lead(to)
	}
	return lane
}

func (c *Cluster) addSync(s results.Sync) {
	took := s.Duration.Duration()
	if m := c.member(s.Member); m != nil && (s.Kind == results.WALSync && took > threshold.WALSync || s.Kind == results.BackendCommit && took > threshold.Commit) {
		m.Lane.SlowSyncs.keep(c.timeline.columnOf(s.T), s.T, s.Duration)
	}
}
