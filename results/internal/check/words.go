package check

import (
	"fmt"
	"slices"

	"github.com/etcdreplay/etcd-replay/results/internal/bracket"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/survival"
	"github.com/etcdreplay/etcd-replay/results/internal/syncs"
)

// Why gives the figures that decide the verdict, or the reason why there is none.
func (a *Answer) Why() string {
	switch {
	case a.Verdict == AtRisk:
		return "beside the writer " + a.Beside.Why(a.Reason)
	case a.Verdict == Enough:
		return fmt.Sprintf("alone %s, and beside the writer %s", a.Alone.Limits(), a.Beside.Fate())
	case a.Verdict == NotEnough:
		return "even alone " + a.Alone.Why(a.Reason)
	case a.Reason == EtcdOnDisk:
		return fmt.Sprintf("the writer was skipped, since a running etcd (process %d) keeps its data on this device", a.Harm.EtcdPID)
	case a.Reason == NoSpace:
		return fmt.Sprintf("the writer was skipped, since space is short: %s is free, and it takes %s to do no harm", phrase.Bytes(a.Harm.Free), phrase.Bytes(a.Harm.Needed))
	}
	return a.Alone.Why(a.Reason)
}

// Why words what JudgeAlone or JudgeBeside found.
func (s *Stage) Why(reason Reason) string {
	switch reason {
	case Held, Broke:
		return s.Fate()
	case SlowSyncs:
		return s.Limits()
	case TooClose:
		return "the syncs are too few, or too close to etcd's limit, to call: " + s.Limits()
	case NotADisk:
		if s.any(func(r *Run) bool { return r.SkipsSyncs() }) {
			return "etcd ran with unsafe-no-fsync, so no disk was tested"
		}
		return "the folder is in memory, so no disk was tested"
	}
	return map[Reason]string{
		Invalid:    "a run was invalid: etcd's store or its watches did not show what it had acknowledged",
		OfCluster:  "it ran a cluster, and a disk is judged under one member, as 'replay check' runs it",
		SpedUp:     "the runs were not at real speed",
		Unfinished: "the check did not run to its end",
		ShortOfCPU: "the machine was short of CPU, or paused, and that may be what was slow",
		DiskInUse:  "it was too slow, but other programs were using it, so it was never alone",
		TooLittle:  "the scenario asks too little: it takes a lease, and writes that go on through the writer's first unpack",
	}[reason]
}

// Limits sets the syncs that decide against etcd's limit for them.
func (s *Stage) Limits() string {
	row := s.Syncs.WAL
	if commit := s.Syncs.Commit; commit.Count > 0 && worse(commit, row) {
		row = commit
	}
	if row.P99 == nil {
		return fmt.Sprintf("%v of %s took over %s (etcd allows 1 in 100)", row.OverLimit, phrase.Counted(row.Count, row.Name), phrase.Time(row.Limit))
	}
	return fmt.Sprintf("the p99 of %s was %v (etcd's limit is %s)", phrase.Counted(row.Count, row.Name), row.P99, phrase.Time(row.Limit))
}

func worse(a, b syncs.Row) bool {
	order := []bracket.Standing{bracket.Under, bracket.Unclear, bracket.Over}
	return slices.Index(order, a.Standing) > slices.Index(order, b.Standing)
}

// Fate gives the longest sync, and what it cost.
func (s *Stage) Fate() string {
	return fmt.Sprintf("the longest sync took %s, and %s", s.LongestSync(), s.Failures())
}

// LongestSync spells Longest.
func (s *Stage) LongestSync() string {
	if s.AtLeast {
		return "at least " + phrase.Time(s.Longest)
	}
	return phrase.Time(s.Longest)
}

// Failures names the worst kind of failure, in the run that had most of it.
func (s *Stage) Failures() string {
	var leaders, leases, checks int
	var requests int64
	for _, run := range s.Runs {
		leaders, leases = max(leaders, len(run.Outcome.Only(survival.Leader))), max(leases, len(run.Outcome.Only(survival.Lease)))
		checks, requests = checks+len(run.Outcome.Only(survival.Health)), max(requests, run.Outcome.Failed)
	}
	switch {
	case leaders == 1:
		return "a leader lost its lease"
	case leaders > 1:
		return fmt.Sprintf("%d leaders lost their leases", leaders)
	case leases > 0:
		return phrase.Counted(leases, "lease") + " ran out"
	case checks > 0:
		return "a health check failed"
	case requests > 0:
		return phrase.Counted(requests, "request") + " failed"
	case s.unusable() != "" || s.undecided() != "":
		return "no failure was proven"
	}
	return "nothing failed"
}
