package quorum

import (
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

func TestALeaderWorksUntilItIsStruck(t *testing.T) {
	// The leader last committed at 11.5 s, and was replaced at 13.2 s.
	account := Account{ElectionTimeout: time.Second, cluster: results.Cluster{
		Leaders: []results.Leadership{{Member: 1}, {T: 13.2e9, Member: 2}}, Leaderless: []results.Span{{T: 11.5e9, Duration: 1.7e9}},
	}}
	hold := func(at units.Seconds, length units.Millis, file evidence.File, on evidence.Who) results.Faults {
		return results.Faults{Held: []scenarios.Stall{{T: at, Duration: length, File: file, On: on}}}
	}
	for name, test := range map[string]struct {
		faults results.Faults
		from   units.Seconds
	}{
		"no fault":           {results.Faults{}, 11.5e9},
		"its WAL":            {hold(12.1e9, 5e9, scenarios.FileWAL, "1"), 12.1e9},
		"its links":          {results.Faults{Links: []results.LinkFault{{Span: results.Span{T: 12e9, Duration: 3e9}, Member: 1}}}, 12e9},
		"its database":       {hold(12.1e9, 5e9, scenarios.FileDB, "1"), 11.5e9},
		"another's WAL":      {hold(12.1e9, 5e9, scenarios.FileWAL, "3"), 11.5e9},
		"for a moment":       {hold(12.1e9, 50e6, scenarios.FileWAL, "1"), 11.5e9},
		"before that commit": {hold(11.4e9, 5e9, scenarios.FileWAL, "1"), 11.5e9},
		"too late":           {hold(13e9, 5e9, scenarios.FileWAL, "1"), 11.5e9},
	} {
		run := &results.Run{Faults: test.faults, Cluster: &results.Cluster{}}
		account.Note(run)
		if gap := run.Cluster.Leaderless[0]; gap.T != test.from || gap.End() != 13.2e9 {
			t.Errorf("%s: without a leader from %v to %v", name, gap.T.Duration(), gap.End().Duration())
		}
	}
}
