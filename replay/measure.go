package replay

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/threshold"
	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/replay/internal/host"
	"github.com/etcdreplay/etcd-replay/replay/internal/load"
	"github.com/etcdreplay/etcd-replay/replay/internal/quorum"
	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/results"
)

const (
	// runUp lets every loop reach its first wait before the clock starts.
	runUp = 20 * time.Millisecond
	// statsPatience bounds a read of etcd's metrics, which must not hold up a Ctrl-C.
	statsPatience = 5 * time.Second
)

// measure is the part of a run during which the clock runs.
func (r *runner) measure(ctx context.Context, generator *load.Generator, recorder *results.Recorder) error {
	run := r.run
	// Preloading may have cost an election.
	statuses, err := r.etcd.Lead(ctx)
	before, errs := r.stats(ctx)
	if err := cmp.Or(err, cmp.Or(errs...)); err != nil {
		return err
	}
	run.Store = &results.StoreSize{Keys: before[0].Keys, Bytes: before[0].DBSize}
	start := r.startTime()
	stopFollowing := r.followQuorum(statuses, start)
	stopFaults, err := r.startFaults(ctx, start)
	if err != nil {
		stopFollowing()
		return err
	}
	run.Started, run.ClockStart = start, units.Seconds(start.Sub(r.members[0].Ready))
	stopClock := r.startClock(start, generator)
	stopWatching := host.Watch(run, r.etcd.PIDs(), start, recorder.RecordLook)
	sending, stopCheckpoints := r.checkpoints(ctx, generator, recorder)
	awaitRepeats := r.startRepeats(sending, start)

	run.Leases, run.Health, err = generator.Send(sending, start)
	repeated, repeatErr := awaitRepeats(err != nil)

	stopClock()
	run.Surroundings = stopWatching()
	stopFollowing()
	statsErr := r.noteServers(ctx, before)
	if err == nil {
		err = statsErr
	}
	run.Note(repeated...)
	run.Faults.Repeated = run.Found(results.FindingRepeated)
	faultsErr := errors.Join(stopFaults(), repeatErr)
	if r.quorum != nil {
		r.quorum.Note(run) // Only now are all the holds known.
	}
	// The last checkpoint may wait for the disk, so nothing that is measured comes after it.
	return errors.Join(cmp.Or(stopCheckpoints(), err), faultsErr)
}

// startTime returns when the clock is to read 0.
func (r *runner) startTime() time.Time {
	runtime.GC() // The garbage of preparing is not to be collected on the clock.
	if r.opts.Speed == results.MaxSpeed {
		return time.Now()
	}
	return time.Now().Add(runUp)
}

// startClock shows the run's progress until stop, which notes the load generator's side of it.
func (r *runner) startClock(start time.Time, generator *load.Generator) (stop func()) {
	cpuBefore, _ := ownUsage()
	waitBefore := host.CPUWait()
	stopProgress := r.reportProgress(start, generator)
	return func() {
		run, elapsed := r.run, max(time.Since(start), time.Microsecond)
		cpuAfter, peak := ownUsage()
		run.Elapsed, run.ClientCPU, run.ClientPeakRSS = units.Seconds(elapsed), units.Seconds(cpuAfter-cpuBefore), peak
		run.CPUPressure = min(float64(host.CPUWait()-waitBefore)/float64(elapsed), 1)
		stopProgress()
		generator.CountWatches(run)
		if run.CPUPressure > threshold.BusyCPU && r.opts.Speed != results.MaxSpeed {
			run.Note(results.Finding{Kind: results.FindingBusyCPU, Share: run.CPUPressure})
		}
	}
}

// stats reads every member's totals at once. Those of a member that gives none are zero, and its error says why.
func (r *runner) stats(ctx context.Context) ([]results.ServerStats, []error) {
	totals, errs := make([]results.ServerStats, len(r.members)), make([]error, len(r.members))
	var reading sync.WaitGroup
	for i, m := range r.members {
		reading.Go(func() { totals[i], errs[i] = m.stats(ctx) })
	}
	reading.Wait()
	return totals, errs
}

func (m *member) stats(ctx context.Context) (results.ServerStats, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statsPatience)
	defer cancel()
	return m.Stats(ctx)
}

// noteServers notes what the members have done since before. A cluster's lost member is a finding, and no error.
func (r *runner) noteServers(ctx context.Context, before []results.ServerStats) error {
	after, errs := r.stats(ctx)
	for i := range after {
		after[i] = server.Since(before[i], after[i])
		if c := r.run.Cluster; c != nil {
			c.Members[i].Server, c.Members[i].Died = after[i], r.members[i].ExitError() != nil
		}
	}
	if r.run.Server = server.Together(after...); slices.Contains(errs, nil) {
		return nil
	}
	return errs[0]
}

// followQuorum begins to follow a cluster whose members have just given these statuses. stop notes what it saw.
func (r *runner) followQuorum(statuses []quorum.Status, start time.Time) (stop func()) {
	if r.run.Cluster == nil {
		return func() {}
	}
	r.quorum = quorum.Watch(r.etcd.Conns, statuses, start, electionTimeout(r.run.Flags))
	return func() {
		r.quorum.Stop()
		r.quorum.Note(r.run)
	}
}

// electionTimeout is the one that etcd was given, or its own.
func electionTimeout(flags []results.FlagFate) time.Duration {
	for _, flag := range flags {
		if millis, given := strings.CutPrefix(flag.Used, "election-timeout="); given {
			timeout, _ := strconv.ParseInt(millis, 0, 64) // etcd has read it.
			return time.Duration(timeout) * time.Millisecond
		}
	}
	return time.Second
}

func (r *runner) reportProgress(start time.Time, generator *load.Generator) (stop func()) {
	if r.opts.Progress == nil {
		return func() {}
	}
	planned := max(r.opts.Speed.Scale(r.plan.End), r.lastFaultEnd())
	done := make(chan struct{})
	var reporting sync.WaitGroup
	reporting.Go(func() {
		ticker := time.NewTicker(250 * time.Millisecond)
		defer ticker.Stop()
		for {
			now := Progress{Stage: "replaying", Done: max(time.Since(start), 0), Total: planned}
			if share := generator.Share(); r.opts.Speed == results.MaxSpeed && share > 0 {
				now.Total = time.Duration(float64(now.Done) / share)
			} else if now.Done > planned+time.Second {
				now.Stage, now.Total = "replaying what the disk has held up", 0
			}
			r.opts.Progress(now)
			select {
			case <-ticker.C:
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		reporting.Wait()
	}
}

// ownUsage returns this process's CPU time so far, and its peak memory in bytes.
func ownUsage() (cpu time.Duration, peak int64) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	if peak = usage.Maxrss; runtime.GOOS == "linux" {
		peak <<= 10
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), peak
}
