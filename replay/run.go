package replay

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/etcdreplay/etcd-replay/replay/internal/cast"
	"github.com/etcdreplay/etcd-replay/replay/internal/cluster"
	"github.com/etcdreplay/etcd-replay/replay/internal/inject"
	"github.com/etcdreplay/etcd-replay/replay/internal/load"
	"github.com/etcdreplay/etcd-replay/replay/internal/neighbor"
	"github.com/etcdreplay/etcd-replay/replay/internal/quorum"
	"github.com/etcdreplay/etcd-replay/replay/internal/remote"
	"github.com/etcdreplay/etcd-replay/replay/internal/repeat"
	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

func init() { server.BecomeChild() }

// Run replays a plan on a fresh etcd, or for a restart on one that starts on a filled store,
// and stores what it measured in opts.Out.
//
// If ctx is cancelled, etcd or its quorum dies, or opts.Out fills up once the clock is running, Run returns both
// an error and the stored Run, marked as partial. If it fails sooner, it leaves nothing behind.
// Either way the etcd and its data are gone when it returns, or on a Remote the run's keys and leases.
func Run(ctx context.Context, plan *scenarios.Plan, opts Options) (*results.Run, error) {
	if opts.Speed == 0 {
		opts.Speed = 1
	}
	if opts.Out == "" || opts.Speed < 0 {
		return nil, usagef("a run needs a folder for its results, and a speed above 0")
	}
	ctx, release := ShareStores(ctx)
	defer release()
	r := &runner{plan: plan, opts: opts, stage: stageReporter(opts.Progress), repeats: new(repeat.Schedule)}
	if err := r.describe(ctx); err != nil {
		return nil, interruptedOr(ctx, err)
	}
	play := r.replay
	if r.remote != nil {
		defer r.remote.Close()
		play = r.replayRemote
	}
	recorder, err := results.NewRecorder(opts.Out, plan.Scenario)
	if err != nil {
		return nil, fmt.Errorf("cannot store the run: %w", err)
	}
	err = interruptedOr(ctx, play(ctx, recorder))
	stored := recorder.Close(r.run)
	if r.run.Started.IsZero() {
		return nil, errors.Join(err, os.RemoveAll(opts.Out))
	}
	if stored != nil {
		if err == nil || err.Error() != stored.Error() {
			err = errors.Join(err, stored)
		}
		written, openErr := results.Open(opts.Out)
		if openErr != nil {
			return nil, err
		}
		written.Partial = stored.Error()
		return written, err
	}
	return r.run, err
}

// interruptedOr names the cancellation, if there was one, rather than whatever it made fail.
func interruptedOr(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// runner is the state of one Run.
type runner struct {
	plan    *scenarios.Plan
	opts    Options
	stage   func(string)
	binary  string
	members []*member
	etcd    *cluster.Cluster
	// remote takes the place of binary, members and etcd, on a cluster that already runs.
	remote *remote.Cluster
	// quorum follows a cluster while the clock runs. It is nil for a lone member.
	quorum  *quorum.Watcher
	repeats *repeat.Schedule
	// parts says which member plays which logged one.
	parts cast.Parts
	run   *results.Run
}

// member is one etcd of a run, with its disk.
type member struct {
	*server.Server
	memberDisk
	device string
	syncs  inject.Config
	writer *neighbor.Neighbor
}

// replay starts etcd, sends the plan, checks the store and stops etcd.
func (r *runner) replay(ctx context.Context, recorder *results.Recorder) (err error) {
	if err := r.startEtcd(ctx, recorder); errors.As(err, new(*server.FlagError)) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.etcd.Stop()) }()
	ctx, cancel := r.etcd.WhileAlive(ctx)
	defer cancel()

	first := r.members[0].Server
	if r.opts.LoggedStalls {
		r.repeats = repeat.Of(r.plan, r.opts.Speed, len(r.members))
		r.run.Note(r.assumptions()...)
	}
	r.run.Note(r.repeats.Findings...)
	defer r.repeats.Close()
	var generator *load.Generator
	err = r.etcd.NeedingAll(ctx, func(ctx context.Context) (err error) {
		if err := r.repeats.Prepare(ctx, first.Endpoint, first.TLS, r.stage); err != nil {
			return err
		}
		generator, err = load.Prepare(ctx, load.Config{
			Plan: r.plan, Speed: r.opts.Speed, Endpoints: r.etcd.Endpoints(), TLS: first.TLS,
			Timers: r.opts.LeaseTimers, LastStallEnd: r.lastFaultEnd(), Player: r.parts.Player, Record: func(s results.Sample) { recorder.Record(&s) },
		}, r.stage)
		return err
	})
	if err != nil {
		return interruptedOr(ctx, err)
	}
	defer generator.Close()
	if err := r.profiled(ctx, first, func() error { return r.measure(ctx, generator, recorder) }); err != nil {
		r.run.Partial = interruptedOr(ctx, err).Error()
		return interruptedOr(ctx, err)
	}
	r.checkStore(ctx, generator)
	r.noteRest(ctx, generator)
	return r.profileRest(ctx, first)
}

// checkStore notes whatever is wrong with what the members hold at the end.
func (r *runner) checkStore(ctx context.Context, generator *load.Generator) {
	r.stage("checking the store")
	if c := r.run.Cluster; c != nil {
		var findings []results.Finding
		c.AgreedAt, findings = r.etcd.Agree(ctx)
		r.run.Note(findings...)
	}
	if err := r.repeats.Clear(ctx); err != nil {
		r.run.Note(results.Finding{Kind: results.FindingEndStateLost, Detail: err.Error()})
	} else {
		generator.Verify(ctx, r.run)
	}
}

func (r *runner) lastFaultEnd() time.Duration {
	end := max(lastStallEnd(r.run.Faults.Stalls), r.repeats.End())
	for _, link := range r.run.Faults.Links {
		end = max(end, link.End().Duration())
	}
	return end
}
