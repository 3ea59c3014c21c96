package quorum

import (
	"fmt"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/results"
)

// story looks at three members every 100 ms for 10 s. Member 1 leads and commits at each look, but
// for what change does. It gives the leaders, the times without one, and each member's lags.
func story(change func(at time.Duration, members []Status)) string {
	account := Account{ElectionTimeout: time.Second}
	for look := range uint64(100) {
		at, members := time.Duration(look)*100*time.Millisecond, make([]Status, 3)
		for i := range members {
			members[i] = Status{ID: uint64(11 + i), Leader: 11, Term: 2, Committed: look, Applied: look}
		}
		change(at, members)
		account.Add(at, members)
	}
	run := &results.Run{Cluster: &results.Cluster{Members: make([]results.Member, 3)}}
	account.Note(run)
	text := fmt.Sprint(run.Elections, " elections:")
	for _, leader := range run.Cluster.Leaders {
		text += fmt.Sprintf(" %d from %v", leader.Member, leader.T.Duration())
	}
	for _, gap := range run.Cluster.Leaderless {
		text += fmt.Sprintf("; none %v+%v", gap.T.Duration(), gap.Duration.Duration())
	}
	for i, member := range run.Cluster.Members {
		for _, lag := range member.Lags {
			text += fmt.Sprintf("; %d lags %v+%v by %d, %v", i+1, lag.T.Duration(), lag.Duration.Duration(), lag.Entries, lag.Behind.Duration())
		}
		for _, silent := range member.Silent {
			text += fmt.Sprintf("; %d silent %v+%v", i+1, silent.T.Duration(), silent.Duration.Duration())
		}
	}
	return text
}

func TestTheStoryOfACluster(t *testing.T) {
	const s = time.Second
	each := func(members []Status, change func(*Status)) {
		for i := range members {
			change(&members[i])
		}
	}
	standStill := func(m *Status) { m.Committed, m.Applied = 20, 20 }
	elect := func(m *Status) { m.Leader, m.Term = 13, 3 }
	replaceStalled := func(at time.Duration, m []Status) {
		if at >= 3500*time.Millisecond {
			each(m, elect)
		} else if at > 2*s {
			each(m, standStill)
		}
	}
	for name, test := range map[string]struct {
		change func(time.Duration, []Status)
		want   string
	}{
		"healthy, with one member asked a moment early": {func(_ time.Duration, m []Status) { m[1].Applied -= min(m[1].Applied, 1) }, "0 elections: 1 from 0s"},
		"a follower stalls": {func(at time.Duration, m []Status) {
			if at > 2*s && at < 7*s {
				standStill(&m[2])
			}
		}, "0 elections: 1 from 0s; 3 lags 2.1s+4.8s by 49, 4.8s"},
		"the leader stalls, and is replaced between two looks": {replaceStalled, "1 elections: 1 from 0s 3 from 3.5s; none 2s+1.5s"},
		"the new leader's first commit is not the old one's last": {func(at time.Duration, m []Status) {
			replaceStalled(at, m)
			if at == 3400*time.Millisecond {
				elect(&m[2])
				m[2].Committed++
			}
		}, "1 elections: 1 from 0s 3 from 3.5s; none 2s+1.5s"},
		"nor is it when a majority has yet to apply it": {func(at time.Duration, m []Status) {
			replaceStalled(at, m)
			if at == 3400*time.Millisecond {
				each(m[1:], func(m *Status) { m.Leader, m.Committed = 13, 21 })
			}
		}, "1 elections: 1 from 0s 3 from 3.5s; none 2s+1.5s"},
		"an idle time before an election is not all without a leader": {func(at time.Duration, m []Status) {
			if at > 2*s {
				each(m, standStill)
			}
			if at >= 9*s {
				each(m, elect)
			}
		}, "1 elections: 1 from 0s 3 from 9s; none 7s+2s"},
		"a member that is cut off campaigns alone": {func(at time.Duration, m []Status) {
			if at > 2*s {
				m[1].Leader, m[1].Term = 0, 9
			}
		}, "0 elections: 1 from 0s"},
		"silence counts from the last answer, though it is noticed later": {func(at time.Duration, m []Status) {
			if at > 3*s && at <= 5*s {
				m[2].Silent, m[2].Age = true, at-2*s
			}
		}, "0 elections: 1 from 0s; 3 silent 2s+3s"},
		"two die for good": {func(at time.Duration, m []Status) {
			if at > 2*s {
				each(m, standStill)
				m[1].Silent, m[2].Silent = true, true
			}
		}, "0 elections: 1 from 0s; none 2s+7.9s; 2 silent 2s+7.9s; 3 silent 2s+7.9s"},
	} {
		if got := story(test.change); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}
