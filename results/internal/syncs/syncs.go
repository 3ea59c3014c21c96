// Package syncs sets a disk's sync times against etcd's limits, for one run or pooled over
// several. It uses the exact times if every run has them, and etcd's own buckets if not.
package syncs

import (
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/threshold"
	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/bracket"
)

// The p99 times that etcd's FAQ asks a disk to stay under.
const (
	walLimit    = units.Millis(threshold.WALSync)
	commitLimit = units.Millis(threshold.Commit)
)

// Row is the times of one kind of sync, against its limit. With a Count of 0 it is Unclear.
type Row struct {
	Name string `json:"name"`
	// Member is the name of the one whose syncs these are, in a cluster.
	Member string       `json:"member,omitempty"`
	Count  int64        `json:"count"`
	Mean   units.Millis `json:"mean_ms"`
	// Exact is nil if the row comes from etcd's buckets. If it is set, each bracket is one value.
	Exact *results.Distribution `json:"exact,omitempty"`
	// P99 is nil with fewer than 10 samples above it.
	P99       *bracket.Time    `json:"p99,omitempty"`
	Slowest   bracket.Time     `json:"slowest"`
	Limit     units.Millis     `json:"p99_limit_ms"`
	OverLimit bracket.Count    `json:"over_limit"`
	Over100ms bracket.Count    `json:"over_100ms"`
	Standing  bracket.Standing `json:"standing"`
}

// IsCommit tells a row of backend commits from one of WAL syncs.
func (r *Row) IsCommit() bool { return r.Name == commitName }

const commitName = "backend commit"

// Times is the two things that etcd sets a limit for.
type Times struct{ WAL, Commit Row }

// Rows lists those that occurred.
func (t Times) Rows() []Row { return occurred(t.WAL, t.Commit) }

func occurred(rows ...Row) []Row {
	return slices.DeleteFunc(rows, func(r Row) bool { return r.Count == 0 })
}

// Of pools the syncs of runs. Members are never pooled, since the quick ones would hide a slow
// one: of a cluster it gives, for each kind of sync, the member that did worst.
func Of(runs ...*results.Run) (Times, error) { return Allowing(0, runs...) }

// Allowing is Of with both limits raised by allowance.
func Allowing(allowance units.Millis, runs ...*results.Run) (Times, error) {
	members, err := ByMember(allowance, runs...)
	if err != nil {
		return Times{}, err
	}
	return Worst(members), nil
}

// ByMember pools the syncs of runs for each member, of which there is at least one.
func ByMember(allowance units.Millis, runs ...*results.Run) ([]Times, error) {
	members := gatherBuckets(runs)
	timed := !slices.ContainsFunc(runs, func(r *results.Run) bool { return r.SyncTimes == nil })
	for i := 0; timed && i < len(runs); i++ {
		for s, err := range runs[i].Syncs() {
			if err != nil {
				return nil, err
			}
			if number := max(s.Member, 1); number <= len(members) {
				members[number-1].times[s.Kind] = append(members[number-1].times[s.Kind], s.Duration.Duration())
			}
		}
	}
	all := make([]Times, len(members))
	for i, m := range members {
		all[i] = m.judge(allowance, timed)
		all[i].WAL.Member, all[i].Commit.Member = m.name, m.name
	}
	return all, nil
}

func (m *member) judge(allowance units.Millis, timed bool) Times {
	walLimit, commitLimit := walLimit+allowance, commitLimit+allowance
	t := Times{WAL: bucketRow("WAL sync", m.wal, walLimit), Commit: bucketRow(commitName, m.commit, commitLimit)}
	if !timed {
		return t
	}
	t.WAL = exactRow(t.WAL.Name, m.times[results.WALSync], walLimit)
	// The limit is on the whole commit. Its syncs are nearly all of a slow one, but where etcd's
	// own count shows the limit broken and theirs does not, etcd's stands. Over a model, all that
	// etcd's adds is this machine's CPU.
	exact := exactRow(t.Commit.Name, m.times[results.BackendCommit], commitLimit)
	if m.modelled || exact.Standing == bracket.Over || t.Commit.Standing != bracket.Over {
		t.Commit = exact
	}
	return t
}

// ByNeighbor splits a run's WAL syncs into those beside the competing writer and those between
// its bursts. Both are empty if there was no writer. In a cluster they are the first member's that had one.
func ByNeighbor(run *results.Run) (writing, resting Row, err error) {
	const writingName, restingName = "WAL sync, neighbour writing", "WAL sync, neighbour resting"
	n, number := run.Faults.Neighbor, 0
	if c := run.Cluster; c != nil && n != nil {
		number = 1 + slices.IndexFunc(c.Members, func(m results.Member) bool { return m.Neighbor != nil })
		defer func() { writing.Member, resting.Member = c.Name(number), c.Name(number) }()
	}
	switch {
	case n == nil:
		return Row{}, Row{}, nil
	case run.SyncTimes == nil:
		return bucketRow(writingName, n.WALSyncBusy, walLimit), bucketRow(restingName, n.WALSyncQuiet, walLimit), nil
	}
	times := map[bool][]time.Duration{}
	for s, err := range run.Syncs() {
		if err != nil {
			return Row{}, Row{}, err
		}
		if s.Kind == results.WALSync && s.Member == number {
			beside := slices.ContainsFunc(n.Bursts, func(b results.Burst) bool {
				return s.T < b.T+units.Seconds(b.Duration) && b.T < s.T+units.Seconds(s.Duration)
			})
			times[beside] = append(times[beside], s.Duration.Duration())
		}
	}
	return exactRow(writingName, times[true], walLimit), exactRow(restingName, times[false], walLimit), nil
}

func exactRow(name string, times []time.Duration, limit units.Millis) Row {
	var sum units.Millis
	var over int64
	for _, t := range times {
		if sum += units.Millis(t); t > limit.Duration() {
			over++
		}
	}
	d := results.NewDistribution(times)
	row := Row{
		Name: name, Count: d.Count, Mean: sum / units.Millis(max(d.Count, 1)), Exact: &d, Limit: limit,
		Slowest:   bracket.Time{Low: d.Max, High: d.Max},
		OverLimit: bracket.Count{Least: over, Most: over}, Over100ms: bracket.Count{Least: d.Over100ms, Most: d.Over100ms},
	}
	if d.P99 > 0 {
		row.P99 = &bracket.Time{Low: d.P99, High: d.P99}
	}
	row.Standing = bracket.Judge(row.OverLimit, row.Count)
	return row
}

func bucketRow(name string, b results.Buckets, limit units.Millis) Row {
	row := Row{Name: name, Limit: limit, Standing: bracket.Unclear}
	if slowest := bracket.Of(b.Bounds, b.AtMost, b.Count, 1); slowest != nil {
		row.Count, row.Mean, row.Slowest = b.Count, b.Sum/units.Millis(b.Count), *slowest
		row.P99, row.Over100ms = bracket.Of(b.Bounds, b.AtMost, b.Count, 0.99), bracket.Above(b, units.Millis(threshold.SlowRequest))
		row.Standing, row.OverLimit = bracket.Place(b, limit)
	}
	return row
}

// Pool adds up two histograms. Every etcd has the same bounds.
func Pool(sum, b results.Buckets) results.Buckets {
	if sum.Count == 0 {
		b.AtMost = slices.Clone(b.AtMost)
		return b
	}
	if slices.Equal(sum.Bounds, b.Bounds) && len(sum.AtMost) == len(b.AtMost) {
		sum.Count, sum.Sum = sum.Count+b.Count, sum.Sum+b.Sum
		for i, n := range b.AtMost {
			sum.AtMost[i] += n
		}
	}
	return sum
}
