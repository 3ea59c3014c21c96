package quorum

import (
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// dateFromFaults lets each time without a leader begin with the fault that deposed it. The looks date it
// from the leader's last commit, and in a quiet moment that is up to an election time-out too soon.
func dateFromFaults(run *results.Run, electionTimeout time.Duration) {
	c := run.Cluster
	for i, gap := range c.Leaderless {
		leader, first := c.LeaderAt(gap.T), gap.End()
		struck := func(fault results.Span) {
			// A leader outlasts a moment's trouble.
			if fault.End() > gap.T && fault.Duration.Duration() > electionTimeout/2 {
				first = min(first, fault.T)
			}
		}
		for _, held := range run.Faults.Held {
			if held.On.Number() == leader && held.File != scenarios.FileDB {
				struck(results.Span{T: held.T, Duration: held.Duration})
			}
		}
		for _, link := range run.Faults.Links {
			if link.Member == 0 || link.Member == leader {
				struck(link.Span)
			}
		}
		// A fault that came much later, or just before the election, was not the cause.
		if first > gap.T && (first-gap.T).Duration() <= electionTimeout+results.StatusEvery.Duration() && (gap.End()-first).Duration() > electionTimeout/2 {
			c.Leaderless[i] = results.Span{T: first, Duration: units.Millis(gap.End() - first)}
		}
	}
}
