// Package check is the one rule for "is this disk enough?". It asks that etcd's limits hold with
// the disk alone, and that nothing fails beside a competing writer. The limits cannot be the rule
// there too, since even a fast disk breaks them beside a writer.
package check

import (
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
)

// Verdict is the answer in one word.
type Verdict string

// The verdicts.
const (
	Enough     Verdict = "enough"
	AtRisk     Verdict = "at-risk"
	NotEnough  Verdict = "not-enough"
	CannotTell Verdict = "cannot-tell"
)

// Reason is what decided a verdict.
type Reason string

// The reasons for a firm verdict.
const (
	Held      Reason = "held"
	SlowSyncs Reason = "slow-syncs"
	Broke     Reason = "broke" // A health check, a lease or a request failed.
)

// The reasons why there is none.
const (
	NotADisk   Reason = "not-a-disk"  // It is memory, or etcd skipped its syncs.
	OfCluster  Reason = "cluster"     // Its members' syncs are pooled, and may be of several disks or share one.
	Invalid    Reason = "invalid-run" // A store's end state was wrong, or a watch missed an event.
	SpedUp     Reason = "sped-up"
	Unfinished Reason = "unfinished"
	ShortOfCPU Reason = "short-of-cpu" // That, or a pause, may be what failed.
	DiskInUse  Reason = "disk-in-use"  // Others used it while it was to be alone.
	TooClose   Reason = "too-close"    // Too few syncs, or too coarse a timing, to place it against a limit.
	EtcdOnDisk Reason = "etcd-on-disk" // The writer was left out, as for NoSpace.
	NoSpace    Reason = "no-space"
	TooLittle  Reason = "too-little-load" // The scenario has no lease, or too few syncs to meet the writer.
)

// Answer is the verdict on one disk. What has a JSON name is part of summary.json, where a
// figure that was not measured is null.
type Answer struct {
	Verdict  Verdict `json:"verdict"`
	Reason   Reason  `json:"reason"`
	Modelled bool    `json:"modelled"`
	// The percentiles are of the disk alone, and WorstStall is the longest sync beside the writer.
	WALSyncP50 *units.Millis `json:"wal_sync_p50_ms"`
	WALSyncP90 *units.Millis `json:"wal_sync_p90_ms"`
	WALSyncP99 *units.Millis `json:"wal_sync_p99_ms"`
	WorstStall *units.Millis `json:"worst_stall_ms"`

	Alone  *Stage        `json:"-"`
	Beside *Stage        `json:"-"`
	Harm   *results.Harm `json:"-"`
}

// Of judges a disk by its runs alone and beside the writer. harm says why there is none of the
// second kind, if that was the reason.
func Of(alone, beside []*results.Run, harm *results.Harm) (*Answer, error) {
	a := &Answer{Harm: harm}
	var err error
	if a.Alone, err = StageOf(alone); err != nil {
		return nil, err
	}
	if a.Beside, err = StageOf(beside); err != nil {
		return nil, err
	}
	a.Modelled = slices.ContainsFunc(alone, func(run *results.Run) bool { return run.Faults.Modelled() })
	if wal := a.Alone.Syncs.WAL.Exact; wal != nil && !a.Alone.any(void) {
		a.WALSyncP50, a.WALSyncP90, a.WALSyncP99 = measured(wal.P50), measured(wal.P90), measured(wal.P99)
	}
	if !a.Beside.any(void) {
		a.WorstStall = measured(a.Beside.Longest)
	}
	a.Verdict, a.Reason = a.decide()
	return a, nil
}

func measured(time units.Millis) *units.Millis {
	if time == 0 {
		return nil
	}
	return &time
}

func (a *Answer) decide() (Verdict, Reason) {
	alone, beside := a.Alone.JudgeAlone(), a.Beside.JudgeBeside()
	switch ofCluster := func(r *Run) bool { return r.Cluster != nil }; {
	case a.Alone.any(ofCluster) || a.Beside.any(ofCluster):
		return CannotTell, OfCluster
	case alone == SlowSyncs || alone == Broke:
		return NotEnough, alone
	// A disk that is at its limit alone needs the same remedy as one that is just under it.
	case beside == Broke && (alone == Held || alone == TooClose):
		return AtRisk, beside
	case alone != Held:
		return CannotTell, alone
	case a.Harm != nil && a.Harm.EtcdPID != 0:
		return CannotTell, EtcdOnDisk
	case a.Harm != nil:
		return CannotTell, NoSpace
	case beside != Held:
		return CannotTell, beside
	}
	return Enough, Held
}
