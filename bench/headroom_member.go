package bench

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"github.com/etcdreplay/etcd-replay/bench/internal/ladder"
	"github.com/etcdreplay/etcd-replay/internal/threshold"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// slowSync is what a slow disk adds to each sync: ten times what etcd allows.
const slowSync = 10 * threshold.WALSync

// memberTrials lists the trials that tell whether one slow disk is survived. They are far from the
// limits that a search finds, since near one it is luck whether a call goes to the slow member.
func memberTrials(stall time.Duration) (list []results.MemberTrial) {
	for _, on := range []evidence.Who{evidence.Follower, evidence.Leader, evidence.Everyone} {
		list = append(list,
			results.MemberTrial{Strain: results.StrainSyncDelay, On: on, Trial: results.Trial{Amount: slowSync.Seconds()}},
			results.MemberTrial{Strain: results.StrainStall, On: on, Trial: results.Trial{Amount: ladder.Rounded(stall.Seconds())}})
	}
	return list
}

// fatalStall outlasts the deadline of every leader that a run had.
func fatalStall(leases []results.Lease) time.Duration {
	var longest time.Duration
	for _, lease := range leases {
		if lease.Kind == string(scenarios.LoopElection) {
			longest = max(longest, lease.Deadline.Duration())
		}
	}
	return cmp.Or(longest, 10*time.Second) * 13 / 10
}

// trySlowMember makes the trials that found lacks, and stores it before each.
func (t *trials) trySlowMember(ctx context.Context, found *results.Headroom) error {
	baseline, err := results.Open(filepath.Join(found.Dir, found.Baseline.Run))
	if err != nil {
		return err
	}
	found.SlowMember = cmp.Or(found.SlowMember, &results.SlowMember{})
	all := memberTrials(fatalStall(baseline.Leases))
	for _, next := range all[min(len(found.SlowMember.Trials), len(all)):] {
		if err := found.Save(); err != nil {
			return err
		}
		if next.Trial, err = t.tryOn(ctx, next.Strain, next.Amount, next.On); err != nil {
			return err
		}
		found.SlowMember.Add(next)
	}
	return nil
}

// withCluster adds to a trial how the cluster fared, if its run had one.
func withCluster(trial results.Trial, run *results.Run) results.Trial {
	if run.Cluster == nil || trial.Unjudged != "" {
		return trial
	}
	trial.Elections, trial.Unled = run.Elections, run.Elections > 0 || len(run.Cluster.Leaderless) > 0
	// A late generator moves a percentile by no more than its greatest lateness.
	writes := run.Latency[results.AllWrites]
	if run.Partial == "" && (len(run.Invalid) == 0 || 10*run.Lateness.Max < writes.P50) {
		trial.WriteP50, trial.WriteP90 = writes.P50, writes.P90
	}
	return trial
}
