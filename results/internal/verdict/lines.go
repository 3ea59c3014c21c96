package verdict

import (
	"fmt"
	"strings"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/bracket"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/internal/syncs"
)

func (v *Verdict) sayFailures(r *summary.Run) {
	run := r.Stored
	failed := r.Survival.Failed + r.Survival.Excused
	if failed == 0 {
		return
	}
	first := ""
	if r.FirstError != "" {
		first = fmt.Sprintf(" The first error was “%.160s”.", r.FirstError)
	}
	if c := r.Cluster; c != nil && c.FailedLeaderless > 0 {
		first += " " + phrase.Count(c.FailedLeaderless) + " of those met a time without a leader."
	}
	if r.Survival.Excused > 0 {
		first += " The generator's lateness may have caused " + phrase.Count(r.Survival.Excused) + " of the time-outs."
	}
	v.say("Of %s, %s timed out and %s failed; they count in every figure.%s",
		phrase.Counted(run.Requests, "request"), phrase.Count(run.Timeouts), phrase.Count(failed-run.Timeouts), first)
}

func (v *Verdict) sayBaseline(r *summary.Run) {
	if r.Baseline == nil {
		if r.Stored.Speed != 1 {
			v.say("At %v times real speed there is no production baseline and no lease verdict.", r.Stored.Speed)
		}
		if r.Stored.Speed == 1 || r.Load.Declared > 0 {
			v.say("There is no production baseline: %s.", r.NoBaseline)
		}
		return
	}
	if rep := r.Baseline.Reproduction; rep != nil && r.Stands.Latency {
		v.say("%s.", Reproduction(rep.Score))
	}
	if len(r.Baseline.Tails) == 0 {
		return
	}
	tail := r.Baseline.Tails[0]
	step := tail.Steps[0]
	v.say("%ss over %s: %s here, %s in production.", strings.TrimSuffix(Sentence(string(tail.Kind)), "."), phrase.Time(step.Over),
		ReplayShare(r, tail, step), ProductionShare(tail, step))
}

// Reproduction spells a score.
func Reproduction(score summary.Score) string {
	return fmt.Sprintf("%s of %s (%s) were reproduced within 25%% of their time in production",
		phrase.Count(score.Within), phrase.Counted(score.Requests, "logged request"), phrase.Percent(score.Share()))
}

// Share spells a count with its total.
func Share(count, total int64) string {
	if count == 0 {
		return "0 of " + phrase.Count(total)
	}
	return fmt.Sprintf("%s of %s (%s)", phrase.Count(count), phrase.Count(total), phrase.Percent(float64(count)/float64(total)))
}

// ReplayShare is Share, and says if it is an upper bound.
func ReplayShare(r *summary.Run, tail *summary.Tail, step summary.TailStep) string {
	if step.Replay == 0 {
		return Share(0, tail.ReplayTotal)
	}
	return atMost(r) + Share(step.Replay, tail.ReplayTotal)
}

// ProductionShare is Share, and says what of it is an estimate or a lower bound.
func ProductionShare(tail *summary.Tail, step summary.TailStep) string {
	share := Share(step.Production, tail.ProductionTotal)
	if tail.Estimated {
		share = strings.Replace(share, " of ", " of an estimated ", 1)
	}
	switch {
	case tail.LowerBound == "":
		return share
	case step.Production == 0:
		return "none logged" + strings.TrimPrefix(share, "0")
	}
	return "at least " + share
}

func (v *Verdict) sayDisk(r *summary.Run) {
	if len(r.Syncs) == 0 {
		return
	}
	faults := &r.Stored.Faults
	worst := ""
	if r.Cluster != nil && len(r.Cluster.Members) > 1 {
		worst = ", at the worst member"
	}
	// Held syncs say nothing of the disk, and the page has their times.
	if faults.SyncDelay > 0 {
		v.say("With the delay%s: %s.", worst, SyncStandings(r.Syncs))
	} else if len(faults.Held) == 0 && !faults.Repeated {
		v.say("%s%s: %s.", DiskName(faults), worst, SyncStandings(r.Syncs))
	}
	if faults.Neighbor != nil {
		v.sayNeighbor(r)
	}
}

func (v *Verdict) sayNeighbor(r *summary.Run) {
	if r.Writing.Count == 0 {
		v.say("No WAL sync was timed while the neighbour wrote.")
		return
	}
	resting := ""
	if r.Resting.Count > 0 {
		resting = fmt.Sprintf("; while it rested, %s and %v", phrase.Time(r.Resting.Mean), r.Resting.Slowest)
	}
	v.say("While the neighbour wrote, WAL syncs%s took %s on average and %v at worst%s.", whose(&r.Writing), phrase.Time(r.Writing.Mean), r.Writing.Slowest, resting)
}

// DiskName begins a sentence about a run's syncs.
func DiskName(f *results.Faults) string {
	if f.Modelled() && f.On.DiskLimit+f.On.WALDiskLimit != "" {
		return "Real and modelled disks"
	}
	if f.Modelled() {
		return "Modelled disk"
	}
	return "Disk"
}

// SyncStandings says how each kind of sync stands to etcd's limit for it.
func SyncStandings(rows []syncs.Row) string {
	var parts []string
	for i := range rows {
		parts = append(parts, syncStanding(&rows[i]))
	}
	return strings.Join(parts, "; ")
}

// whose follows the name of a row's syncs.
func whose(s *syncs.Row) string {
	if s.Member == "" {
		return ""
	}
	return " on " + s.Member
}

func syncStanding(s *syncs.Row) string {
	limit, counted := phrase.Time(s.Limit), phrase.Counted(s.Count, s.Name)+whose(s)
	switch {
	case s.P99 == nil:
		return fmt.Sprintf("%v of %s took over etcd's %s limit", s.OverLimit, counted, limit)
	case s.Standing == bracket.Unclear:
		return fmt.Sprintf("the p99 of %s is %v, too coarse to judge against etcd's %s limit", counted, s.P99, limit)
	}
	return fmt.Sprintf("the p99 of %s is %v, %s etcd's %s limit", counted, s.P99, s.Standing, limit)
}

// Drift spells what a soak's writes did.
func Drift(d *summary.Drift) string {
	if d.Trend == summary.TooShort {
		return "The soak's steady state had too few writes to show a drift. Give a longer --duration."
	}
	change := fmt.Sprintf("write %s was %s in the first fifth of the steady state (%s) and %s in the last (%s)",
		d.Percentile, phrase.Time(d.First.Percentile(d.Percentile)), phrase.Counted(d.First.Count, "write"),
		phrase.Time(d.Last.Percentile(d.Percentile)), phrase.Count(d.Last.Count))
	switch {
	case d.Trend == summary.Faster:
		return "Writes grew faster: " + change + "."
	case d.Trend == summary.Steady:
		return "No lasting slowdown of twofold or more: " + change + "."
	case d.Since > 0:
		return "Writes slowed from about " + phrase.Time(d.Since) + " on, as they do when burst credit runs out: " + change + "."
	}
	return "Writes slowed: " + change + "."
}
