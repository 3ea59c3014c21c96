package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// imagePull is what the competing writer unpacks at a time, unless the target says otherwise.
const imagePull = 512e6

// CheckOptions say which disk to check, and where to keep the runs.
type CheckOptions struct {
	// Target is under every run, and is a lone member. Its Neighbor is the competing writer, and 512 MB if 0.
	Target replay.Target
	// Out is an existing, empty folder.
	Out string
	// Insist runs the writer even where replay.NeighborHarm advises against it.
	Insist bool
	// Fixes goes on after a bad answer, and checks each fix in the same way.
	Fixes bool
	// Progress, if set, follows each run.
	Progress func(label string, p replay.Progress)
}

// Check replays each plan on the disk alone, and then one beside a competing writer. It adds the
// runs to record, which may hold the command's words, and keeps that stored in opts.Out, so that
// whatever was measured can be reported after an error too. gate.Check gives the answer.
func Check(ctx context.Context, plans []*scenarios.Plan, record *results.Check, opts CheckOptions) error {
	if len(plans) == 0 || opts.Out == "" {
		return errors.New("a check needs a plan and a folder")
	}
	if slices.ContainsFunc(plans, func(p *scenarios.Plan) bool { return !onOneDisk(opts.Target, p.Scenario) }) || opts.Target.PeerDelay > 0 {
		return usagef("a check judges one disk under one member, since each member of a cluster writes everything, and several on one disk would multiply its load: " +
			"check each member's disk with --dir, and ask 'replay headroom SCENARIO --members 3' about one slow disk or the link")
	}
	ctx, unshare := replay.ShareStores(ctx)
	defer unshare()
	opts.Target.Neighbor = cmp.Or(opts.Target.Neighbor, imagePull)
	if opts.Progress == nil {
		opts.Progress = func(string, replay.Progress) {}
	}
	for _, plan := range plans {
		if err := replay.Prepare(ctx, plan, alone(opts.Target), func(p replay.Progress) { opts.Progress(plan.Scenario.Name, p) }); err != nil {
			return err
		}
	}
	record.Dir, record.Partial = opts.Out, "it was killed, or is still running"
	c := &checker{CheckOptions: opts, plans: plans, record: record, folders: reportFiles()}
	err := c.try(ctx, results.CheckTrial{}, opts.Target)
	if err == nil && opts.Fixes {
		err = c.tryFixes(ctx)
	}
	if record.Partial = ""; err != nil {
		record.Partial = err.Error()
	}
	if len(record.Trials[0].Alone) == 0 {
		return err
	}
	return errors.Join(err, record.Save())
}

// checker makes the runs of one check.
type checker struct {
	CheckOptions
	plans   []*scenarios.Plan
	record  *results.Check
	folders map[string]bool
}

func alone(target replay.Target) replay.Target {
	target.Neighbor, target.NeighborRate = 0, 0
	return target
}

// try adds a trial to the record, and makes the runs that it lacks.
func (c *checker) try(ctx context.Context, begun results.CheckTrial, target replay.Target) error {
	c.record.Trials = append(c.record.Trials, begun)
	trial := &c.record.Trials[len(c.record.Trials)-1]
	for i := len(trial.Alone); i < len(c.plans); i++ {
		err := c.run(ctx, c.plans[i], alone(target), trial.Fix, func(folder string) { trial.Alone = append(trial.Alone, folder) })
		if err != nil {
			return err
		}
	}
	if !c.Insist {
		var err error
		if trial.Harm, err = replay.NeighborHarm(target); err != nil || trial.Harm != nil {
			return err
		}
	}
	return c.run(ctx, besideWriter(c.plans), target, trial.Fix, func(folder string) { trial.Beside = folder })
}

// besideWriter picks the first plan that has a leader to lose.
func besideWriter(plans []*scenarios.Plan) *scenarios.Plan {
	return plans[max(slices.IndexFunc(plans, hasLeader), 0)]
}

// run makes one run, and has it noted in the record if anything was measured.
func (c *checker) run(ctx context.Context, plan *scenarios.Plan, target replay.Target, fix results.Fix, note func(folder string)) error {
	name, label := plan.Scenario.Name, plan.Scenario.Name+" alone"
	if target.Neighbor > 0 {
		name += " beside the writer"
		label = name
	}
	if fix != "" {
		name, label = fmt.Sprintf("%s %s", fix, name), fmt.Sprintf("%s: %s", fix, label)
	}
	folder := folderFor(name, c.folders)
	run, err := runUntil(ctx, plan, replay.Options{
		Target: target, Out: filepath.Join(c.Out, folder), Progress: func(p replay.Progress) { c.Progress(label, p) },
	}, checkedBy(plan, target))
	if run == nil {
		return err
	}
	note(folder)
	return errors.Join(err, c.record.Save())
}

// checkedBy is when a run that is still going is ended. By then any stall that was under way at
// the plan's end has cost a leader its lease, so the rest would only add minutes.
func checkedBy(plan *scenarios.Plan, target replay.Target) time.Duration {
	end := plan.End
	for _, stall := range target.Stalls {
		end = max(end, stall.T.Duration()+stall.Duration.Duration())
	}
	timers := longestTimers(plan, target)
	return end + 2*timers.Deadline + timers.Retry
}
