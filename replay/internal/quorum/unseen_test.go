package quorum

import (
	"fmt"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/results"
)

func TestSomeMembersAreNoProofThatNobodyLeads(t *testing.T) {
	follows, silent, denies := Status{ID: 12, Leader: 11, Term: 2}, Status{ID: 13, Silent: true}, Status{ID: 13, Term: 2}
	account := Account{ElectionTimeout: time.Second, Unseen: 1}
	for look, members := range [][]Status{{follows, silent}, {follows, denies}, {silent, silent}, {follows, silent}, {silent, denies}, {follows, silent}} {
		account.Add(time.Duration(look)*time.Second, members)
	}
	run := &results.Run{Cluster: &results.Cluster{Members: make([]results.Member, 2)}}
	account.Note(run)
	if gaps := run.Cluster.Leaderless; len(gaps) != 1 || fmt.Sprint(gaps[0].T.Duration(), gaps[0].Duration.Duration()) != "3s 1s" || run.Elections != 0 {
		t.Errorf("%+v", run.Cluster)
	}
}
