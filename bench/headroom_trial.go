package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/quota"
	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/gate"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// trials makes the runs of one headroom search.
type trials struct {
	opts    HeadroomOptions
	plan    *scenarios.Plan
	stallAt time.Duration
	made    int
	// members is the size of the cluster, once a trial has run on one.
	members int
}

// try runs the plan under one amount of a strain. A delay goes to the members that have the target's own.
func (t *trials) try(ctx context.Context, strain results.Strain, amount float64) (results.Trial, error) {
	on := map[results.Strain]evidence.Who{results.StrainSyncDelay: t.opts.Target.On.SyncDelay, results.StrainPeerDelay: t.opts.Target.On.PeerDelay}
	return t.tryOn(ctx, strain, amount, on[strain])
}

// tryOn puts the strain on some of the members. A run that is invalid gets a second chance.
func (t *trials) tryOn(ctx context.Context, strain results.Strain, amount float64, on evidence.Who) (trial results.Trial, err error) {
	label := fmt.Sprintf("%s %v%s", strain, seconds(amount), on.Suffix())
	plan, target := t.plan, t.opts.Target
	switch strain {
	case results.StrainStall:
		stall := scenarios.Stall{T: units.Seconds(t.stallAt), Duration: units.Millis(seconds(amount)), On: on}
		target.Stalls = append(slices.Clone(target.Stalls), stall)
	case results.StrainSyncDelay:
		target.SyncDelay, target.On.SyncDelay = target.SyncDelay+seconds(amount), on
	case results.StrainPeerDelay:
		target.PeerDelay, target.On.PeerDelay = target.PeerDelay+seconds(amount), on
	case results.StrainLoad:
		label = fmt.Sprintf("load x%g", amount)
		var tooLarge error
		if plan, tooLarge = scenarios.NewPlan(plan.Scenario, scenarios.PlanOptions{Load: int(amount), AnySize: true}); tooLarge == nil {
			tooLarge = quota.Check(plan, target.EtcdFlags)
		}
		if tooLarge != nil {
			plan, trial = nil, results.Trial{Amount: amount, Unjudged: tooLarge.Error()}
		}
	}
	for attempt := 0; plan != nil && attempt < 2 && (attempt == 0 || trial.Unjudged != ""); attempt++ {
		t.made++
		folder := strings.TrimSuffix(fmt.Sprintf("%02d-%s-%g-%s", t.made, strain, amount, on), "-")
		run, err := t.run(ctx, plan, target, folder, label, t.cutAt(strain, amount))
		if err != nil {
			return trial, err
		}
		if trial = withCluster(gate.Trial(run), run); run.Cluster != nil {
			t.members = run.Members
		}
		trial.Amount, trial.Run = amount, folder
	}
	if t.opts.Tried != nil {
		t.opts.Tried(label, trial)
	}
	return trial, nil
}

// cutAt is when every round that the strain can have touched is over. What is still queued on a
// very slow disk by then could take many minutes more, and would change no verdict.
func (t *trials) cutAt(strain results.Strain, amount float64) time.Duration {
	if strain != results.StrainStall {
		return afterLastRound(t.plan, t.opts.Target)
	}
	timers := longestTimers(t.plan, t.opts.Target)
	end := t.stallAt + seconds(amount) + timers.Retry + time.Second
	if clustered(t.opts.Target, t.plan.Scenario) {
		// An election drops proposals, which fail only when their time is up.
		end += timers.Deadline
	}
	return end
}

func afterLastRound(plan *scenarios.Plan, target replay.Target) time.Duration {
	return plan.End + longestTimers(plan, target).Deadline + time.Second
}

func (t *trials) run(ctx context.Context, plan *scenarios.Plan, target replay.Target, folder, label string, cutAt time.Duration) (*results.Run, error) {
	return runUntil(ctx, plan, replay.Options{
		Target: target, Out: filepath.Join(t.opts.Out, folder), Progress: t.reporter(fmt.Sprintf("trial %d, %s", t.made, label)),
	}, cutAt)
}

func (t *trials) reporter(label string) func(replay.Progress) {
	return func(p replay.Progress) {
		if t.opts.Progress != nil {
			t.opts.Progress(label, p)
		}
	}
}

func seconds(amount float64) time.Duration {
	return time.Duration(amount * float64(time.Second)).Round(time.Microsecond)
}
