package comparison

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/etcdreplay/etcd-replay/internal/threshold"
	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/stats"
)

// DiskAnswer says which of several disks to choose.
type DiskAnswer struct {
	// Answer says which disks are enough, and then which is faster.
	Answer string        `json:"answer"`
	Disks  []DiskVerdict `json:"disks"`
	Caveat string        `json:"caveat"`
}

// DiskVerdict says whether one disk was enough for the load, over all of its valid runs.
type DiskVerdict struct {
	Name string `json:"name"`
	// Enough is "enough", "not enough" or "cannot tell".
	Enough string `json:"enough"`
	Why    string `json:"why"`

	Writes       int64                 `json:"writes"`
	SlowWrites   int64                 `json:"writes_over_100ms"`
	SlowestWrite units.Millis          `json:"slowest_write_ms"`
	WALSync      results.Buckets       `json:"wal_sync"`
	Commit       results.Buckets       `json:"commit"`
	Probe        *results.Distribution `json:"probe,omitempty"`
}

const (
	diskEnough    = "enough"
	diskNotEnough = "not enough"
	diskUnknown   = "cannot tell"
)

func (c *Comparison) comparesDisks() bool {
	arms := c.Cases[0].Arms
	if c.Paired {
		return arms[0].Probe != nil
	}
	a, b := arms[0].Runs[0], arms[1].Runs[0]
	return !sameDevice(a, b) || a.Disk.Dir != b.Disk.Dir
}

func (c *Comparison) answerDisks() *DiskAnswer {
	answer := &DiskAnswer{Caveat: "\"Enough\" means that no lease was lost, no request failed and etcd's syncs met its advice, " +
		"for this load on one member. Short runs on an idle disk do not show throttling, spent burst credit " +
		"or a competing writer: try --neighbor, and replay run --duration."}
	if c.Cases[0].Speed != 1 {
		answer.Caveat += " Leases are judged only at --speed 1."
	}
	by := map[string][]string{}
	for i, arm := range c.Cases[0].Arms {
		var runs []*results.Run
		for _, cs := range c.Cases {
			runs = append(runs, cs.Arms[i].ValidRuns()...)
		}
		verdict := judgeDisk(arm.Name, runs)
		verdict.Probe = arm.Probe
		answer.Disks = append(answer.Disks, verdict)
		by[verdict.Enough] = append(by[verdict.Enough], arm.Name)
	}
	sentences := enoughSentences(by, len(answer.Disks))
	for i := range c.Cases[0].Contrasts {
		sentences = append(sentences, c.faster(i))
	}
	answer.Answer = strings.Join(sentences, " ")
	return answer
}

func enoughSentences(by map[string][]string, disks int) []string {
	switch {
	case len(by[diskEnough]) == 2 && disks == 2:
		return []string{"For this load, both are enough."}
	case len(by[diskNotEnough]) == 2 && disks == 2:
		return []string{"For this load, neither is enough."}
	}
	var sentences []string
	for _, form := range [][2]string{
		{diskEnough, "For this load, %s %s enough."},
		{diskNotEnough, "For this load, %s %s not enough."},
		{diskUnknown, "We cannot tell whether %s %s enough."},
	} {
		if names := by[form[0]]; len(names) > 0 {
			sentences = append(sentences, fmt.Sprintf(form[1], english.WordSeries(names, "and"), english.PluralWord(len(names), "is", "are")))
		}
	}
	return sentences
}

// faster says how the arm of the given contrast stands to the base, over every case.
func (c *Comparison) faster(contrast int) string {
	first := c.Cases[0].Contrasts[contrast]
	if first.SameDisk {
		return fmt.Sprintf("We cannot tell which disk is faster: %s and %s are on the same device.", first.Base, first.Arm)
	}
	found := map[Finding][]Effect{}
	for _, cs := range c.Cases {
		for _, e := range cs.Contrasts[contrast].Effects {
			if e.Role == RolePrimary {
				found[e.Finding] = append(found[e.Finding], e)
			}
		}
	}
	evidence := func(e Effect) string { return fmt.Sprintf("%s %s", e.Label, e.Describe()) }
	switch worse, better := found[Worse], found[Better]; {
	case len(worse) > 0 && len(better) > 0:
		return fmt.Sprintf("Neither is faster throughout: %s has %s but %s.", first.Arm, evidence(better[0]), evidence(worse[0]))
	case len(worse) > 0:
		return fmt.Sprintf("%s is slower than %s: %s.", first.Arm, first.Base, evidence(worse[0]))
	case len(better) > 0:
		return fmt.Sprintf("%s is faster than %s: %s.", first.Arm, first.Base, evidence(better[0]))
	case len(found[TooFewRounds]) > 0 || len(found) == 0:
		return fmt.Sprintf("We cannot tell whether %s or %s is faster: that takes %d valid runs of each.", first.Base, first.Arm, stats.MinRuns)
	case len(found[Inconclusive]) > 0:
		return fmt.Sprintf("We cannot tell whether %s or %s is faster: the runs were too noisy.", first.Base, first.Arm)
	}
	return fmt.Sprintf("Neither %s nor %s is clearly faster.", first.Base, first.Arm)
}

func judgeDisk(name string, runs []*results.Run) DiskVerdict {
	v := DiskVerdict{Name: name}
	var failed int64
	for _, run := range runs {
		// Flat out, a request's latency is only its wait in line.
		if writes := run.Latency[results.AllWrites]; run.Speed != results.MaxSpeed {
			v.Writes, v.SlowWrites, v.SlowestWrite = v.Writes+writes.Count, v.SlowWrites+writes.Over100ms, max(v.SlowestWrite, writes.Max)
		}
		v.WALSync, v.Commit = pool(v.WALSync, run.Server.WALSync), pool(v.Commit, run.Server.Commit)
		failed += run.Errors + run.Timeouts
	}
	wal, walWhy := meetsAdvice("WAL syncs", v.WALSync, threshold.WALSync)
	commit, commitWhy := meetsAdvice("backend commits", v.Commit, threshold.Commit)
	switch lost := countRuns(runs, lostLease); {
	case len(runs) == 0:
		v.Enough, v.Why = diskUnknown, "it has no valid run"
	case lost > 0:
		v.Enough, v.Why = diskNotEnough, fmt.Sprintf("a lease was lost in %d of %d runs", lost, len(runs))
	case countRuns(runs, func(r *results.Run) bool { return r.Health != nil && r.Health.Lost }) > 0:
		v.Enough, v.Why = diskNotEnough, "the apiserver's health check failed"
	case failed > 0:
		v.Enough, v.Why = diskNotEnough, fmt.Sprintf("%d requests failed or timed out", failed)
	case wal == diskNotEnough || wal == diskUnknown && commit != diskNotEnough:
		v.Enough, v.Why = wal, walWhy
	case commit != diskEnough:
		v.Enough, v.Why = commit, commitWhy
	default:
		v.Enough, v.Why = diskEnough, walWhy
	}
	return v
}

// meetsAdvice judges a histogram's p99 by counts, since limit falls inside one of its buckets.
func meetsAdvice(what string, b results.Buckets, limit time.Duration) (verdict, why string) {
	above, _ := slices.BinarySearch(b.Bounds, units.Millis(limit))
	if b.Count == 0 || above == 0 || above >= len(b.AtMost) {
		return diskUnknown, "etcd reported no " + what
	}
	say := func(bound int) string {
		return fmt.Sprintf("%d of %d %s took over %v, and etcd advises at most 1%% over %v",
			b.Count-b.AtMost[bound], b.Count, what, b.Bounds[bound].Duration(), limit)
	}
	surely, maybe := b.Count-b.AtMost[above], b.Count-b.AtMost[above-1]
	switch {
	case 100*maybe <= b.Count:
		return diskEnough, say(above - 1)
	case 100*surely > b.Count && surely >= threshold.SamplesAbove:
		return diskNotEnough, say(above)
	}
	return diskUnknown, say(above - 1)
}

// pool adds up two histograms. Every etcd has the same bounds.
func pool(sum, b results.Buckets) results.Buckets {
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
