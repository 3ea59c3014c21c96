package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/etcdreplay/etcd-replay/bench/internal/leastdisk"
	"github.com/etcdreplay/etcd-replay/internal/slug"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/gate"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

var errUnjudged = errors.New("a trial showed nothing either way")

// searchDisk goes on from the trials that found has, and stores it before each new one.
func (t *trials) searchDisk(ctx context.Context, found *results.Headroom) error {
	found.Disk = cmp.Or(found.Disk, &results.LeastDisk{})
	err := leastdisk.Search(found.Disk, func(limit results.DiskLimit, beside bool) (results.DiskTrial, error) {
		if err := found.Save(); err != nil {
			return results.DiskTrial{}, err
		}
		trial, err := t.tryDisk(ctx, limit, beside)
		if found.Disk.Unjudged = trial.Unjudged; err == nil && trial.Unjudged != "" {
			err = errUnjudged
		}
		return results.DiskTrial{Limit: limit, BesideWriter: beside, Run: trial.Run, Broke: trial.Broke}, err
	})
	if errors.Is(err, errUnjudged) {
		return nil
	}
	return err
}

// tryDisk runs the plan on a modelled volume. A run that shows nothing gets a second chance.
func (t *trials) tryDisk(ctx context.Context, limit results.DiskLimit, beside bool) (trial results.Trial, err error) {
	target, label := alone(t.opts.Target), limit.String()+" alone"
	if beside {
		target, label = t.opts.Target, limit.String()+" beside the writer"
		target.Neighbor = cmp.Or(target.Neighbor, imagePull)
	}
	// Each member gets such a volume, and a writer, of its own.
	target.DiskLimit, target.On.DiskLimit, target.On.Neighbor = limit, evidence.Everyone, evidence.Everyone
	for attempt := 0; attempt == 0 || attempt < 2 && trial.Unjudged != ""; attempt++ {
		t.made++
		folder := fmt.Sprintf("%02d-%s", t.made, slug.Of(label))
		run, err := t.run(ctx, t.plan, target, folder, label, checkedBy(t.plan, target))
		if err == nil {
			trial, err = gate.DiskTrial(run)
		}
		if trial.Run = folder; err != nil {
			return trial, err
		}
	}
	if t.opts.Tried != nil {
		t.opts.Tried(label, trial)
	}
	return trial, nil
}
