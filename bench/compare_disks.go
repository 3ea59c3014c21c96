package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/slug"
	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// caseToCheck is the case that shows whether the arms' disks are enough. There is none if they
// share a disk, if one is a cluster, or if nothing runs at real speed, where alone a lease can be judged.
func (t *contest) caseToCheck() (c Case, found bool) {
	var plans []*scenarios.Plan
	for _, c := range t.Cases {
		if c.Speed == 1 {
			plans = append(plans, c.Plan)
		}
	}
	if len(plans) == 0 || !t.judgesDisks() {
		return c, false
	}
	return t.Cases[slices.IndexFunc(t.Cases, func(c Case) bool { return c.Speed == 1 && c.Plan == besideWriter(plans) })], true
}

// checkDisks gives each disk the run that the rule of Check needs besides the rounds: one beside
// the competing writer or, if the rounds had a writer, one alone. These come last, so that no
// round meets the writer's leavings or the burst credit that it spent.
func (t *contest) checkDisks(ctx context.Context) error {
	c, found := t.caseToCheck()
	for i, arm := range t.Arms {
		recorded := &t.record.Cases[0].Arms[i]
		if !found || recorded.Check != "" {
			continue
		}
		target, stage := alone(c.target(arm)), "alone"
		if arm.Neighbor == 0 {
			target.Neighbor, stage = imagePull, "beside the writer"
		}
		if recorded.Harm = nil; target.Neighbor > 0 && !t.Insist {
			var err error
			if recorded.Harm, err = t.harm(target); err != nil {
				return err
			} else if recorded.Harm != nil {
				continue
			}
		}
		t.made++
		label, folder := fmt.Sprintf("%s %s, %s", c.Name, stage, arm.Name), fmt.Sprintf("%03d-%s-%s", t.made, slug.Of(stage), slug.Of(arm.Name))
		_, err := runUntil(ctx, c.Plan, replay.Options{Target: target, Out: filepath.Join(t.Out, folder), Progress: t.progressOf(label)}, checkedBy(c.Plan, target))
		if err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
		recorded.Check = folder
		if err := t.record.Save(t.Out); err != nil {
			return err
		}
	}
	return nil
}
