package stalls

import (
	"slices"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

func TestAWaitIsPutDownToTheDiskThatCausedIt(t *testing.T) {
	const wal, db, unsure = evidence.FileWAL, evidence.FileDB, evidence.FileUnsure
	on := func(member int, from, to time.Duration, file evidence.File) evidence.Stall {
		stall := hold{span{from * time.Millisecond, to * time.Millisecond}, file}.stall()
		stall.On = evidence.MemberNumber(member)
		return stall
	}
	type list = []evidence.Stall
	for name, c := range map[string]struct {
		logged, want list
		late         schedule.Windows
		noLeadersLog bool
	}{
		"all waited":            {logged: list{on(1, 100, 600, unsure), on(2, 50, 600, unsure)}, want: list{on(1, 50, 600, wal)}},
		"a follower alone":      {logged: list{on(2, 0, 600, unsure), on(1, 100, 220, unsure)}, want: list{on(2, 0, 600, unsure), on(1, 100, 220, unsure)}},
		"heartbeats were late":  {logged: list{on(2, 0, 600, unsure)}, late: schedule.Windows{{To: 600 * time.Millisecond}}, want: list{on(1, 0, 600, wal)}},
		"the leader's database": {logged: list{on(1, 0, 600, db), on(2, 0, 600, unsure)}, want: list{on(1, 0, 600, db), on(2, 0, 600, unsure)}},
		"a timed sync":          {logged: list{on(1, 0, 1500, wal), on(2, 200, 7200, unsure)}, want: list{on(1, 0, 1500, wal)}},
		"both followers' syncs": {logged: list{on(1, 0, 1500, unsure), on(2, 0, 1500, wal), on(3, 0, 1500, wal)}, want: list{on(2, 0, 1500, wal), on(3, 0, 1500, wal)}},
		"no log of the leader":  {logged: list{on(2, 0, 600, unsure), on(3, 0, 600, unsure)}, noLeadersLog: true, want: list{on(1, 0, 600, wal)}},
	} {
		cluster := &evidence.Cluster{
			Members: []evidence.Member{{Logged: !c.noLeadersLog}, {Logged: true}, {Logged: true}}, Leaders: []evidence.Leadership{{Member: 1}}, Stalls: c.logged,
		}
		if got := Attribute(cluster, c.late); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
