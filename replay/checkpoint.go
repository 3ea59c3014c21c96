package replay

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/replay/internal/load"
	"github.com/etcdreplay/etcd-replay/replay/internal/neighbor"
	"github.com/etcdreplay/etcd-replay/results"
)

// checkpointEvery is the most that a kill loses, and how soon a full disk is noticed.
const checkpointEvery = time.Second

// checkpoints stores the run as it stands, until stop is called. If that fails, the returned
// context ends, and stop says why.
func (r *runner) checkpoints(ctx context.Context, generator *load.Generator, recorder *results.Recorder) (_ context.Context, stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	begun := *r.run
	begun.Findings, begun.Warnings = slices.Clip(begun.Findings), slices.Clip(begun.Warnings)
	var err error
	var storing sync.WaitGroup
	storing.Go(func() {
		defer cancel()
		ticker := time.NewTicker(checkpointEvery)
		defer ticker.Stop()
		for last := false; !last && err == nil; {
			run := begun
			run.Elapsed = units.Seconds(max(time.Since(run.Started), time.Microsecond))
			run.Leases, run.Health = generator.Leases()
			for _, m := range r.members {
				if m.Injector != nil {
					run.WaitingSyncs = append(run.WaitingSyncs, m.Injector.Waiting()...)
				}
			}
			r.noteHolds(&run)
			if r.quorum != nil {
				r.quorum.Note(&run)
			}
			r.noteWriters(&run, (*neighbor.Neighbor).SoFar)
			if err, last = recorder.Checkpoint(&run), ctx.Err() != nil; err == nil {
				select {
				case <-ticker.C:
				case <-ctx.Done():
				}
			}
		}
	})
	return ctx, func() error {
		cancel()
		storing.Wait()
		return err
	}
}
