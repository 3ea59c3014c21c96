package syncs

import (
	"cmp"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/bracket"
)

// member is what is known of one etcd's syncs, over one run or several.
type member struct {
	name        string
	wal, commit results.Buckets
	times       map[results.SyncKind][]time.Duration
	modelled    bool
}

func gatherBuckets(runs []*results.Run) []*member {
	newMember := func() *member { return &member{times: map[results.SyncKind][]time.Duration{}} }
	members := []*member{newMember()}
	for _, run := range runs {
		stored, leader := []results.Member{{Server: run.Server}}, 1
		if c := run.Cluster; c != nil {
			stored, leader = c.Members, c.LeaderAt(0)
		}
		for i := range stored {
			if i == len(members) {
				members = append(members, newMember())
			}
			m := members[i]
			m.wal, m.commit = Pool(m.wal, stored[i].Server.WALSync), Pool(m.commit, stored[i].Server.Commit)
			m.modelled = m.modelled || !run.Faults.DiskLimit.IsZero() && run.Faults.On.DiskLimit.Includes(i+1, len(stored), leader)
			if run.Cluster != nil {
				m.name = run.Cluster.Name(i + 1)
			}
		}
	}
	return members
}

// Worst has, for each kind of sync, the row of the member that stands worst to its limit.
func Worst(members []Times) Times {
	return Times{
		WAL:    slices.MaxFunc(members, func(a, b Times) int { return worse(&a.WAL, &b.WAL) }).WAL,
		Commit: slices.MaxFunc(members, func(a, b Times) int { return worse(&a.Commit, &b.Commit) }).Commit,
	}
}

func worse(a, b *Row) int {
	rank := func(r *Row) int {
		if r.Count == 0 {
			return -1
		}
		return slices.Index([]bracket.Standing{bracket.Under, bracket.Unclear, bracket.Over}, r.Standing)
	}
	shareOver := func(r *Row) float64 { return float64(r.OverLimit.Most) / float64(max(r.Count, 1)) }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(shareOver(a), shareOver(b)), cmp.Compare(a.Mean, b.Mean))
}
