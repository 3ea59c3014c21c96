package replay

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/etcdreplay/etcd-replay/replay/internal/load"
	"github.com/etcdreplay/etcd-replay/replay/internal/remote"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// cleanFile, in a run's folder, has the command that removes its keys, for as long as some may be left.
const cleanFile = "clean-command.txt"

// Clean removes the keys and leases that a killed run left on a cluster, and counts them.
// It takes only a prefix of the form that runs make, and touches nothing else.
func Clean(ctx context.Context, cluster Remote, prefix string) (keys, leases int64, err error) {
	c, err := remote.Reopen(remote.Config(cluster), prefix)
	if err != nil {
		return 0, 0, usageError{err}
	}
	defer c.Close()
	removed, err := c.Clean(ctx)
	return removed.Keys, removed.Leases, interruptedOr(ctx, err)
}

// checkRemote refuses what only an etcd that the run starts can be given.
func (t *Target) checkRemote() error {
	const disk, own = "replay cannot touch the disks of a cluster that already runs", "a cluster that already runs has its own"
	for _, flag := range []struct {
		given     bool
		name, why string
	}{
		{len(t.Stalls) > 0, "--stall", disk}, {t.LoggedStalls, "--stalls", disk}, {t.StallScale != 0, "--stall-scale", disk},
		{t.SyncDelay != 0, "--sync-delay", disk}, {t.Neighbor != 0 || t.NeighborRate != 0, "--neighbor", disk},
		{!t.DiskLimit.IsZero(), "--disk-limit", disk}, {!t.WALDiskLimit.IsZero(), "--wal-disk-limit", disk},
		{t.PeerDelay != 0, "--peer-delay", "replay cannot touch the links of a cluster that already runs"},
		{t.Dir != "", "--dir", own + " disks"}, {t.WALDir != "", "--wal-dir", own + " disks"}, {len(t.MemberDirs) > 0, "--member-dir", own + " disks"},
		{t.Etcd != "", "--etcd", own + " etcd"}, {t.Go != "", "--go", own + " etcd"},
		{len(t.EtcdFlags) > 0, "--etcd-flag", own + " flags"}, {t.Members != 0, "--members", own + " members"},
	} {
		if flag.given {
			return usagef("%s needs an etcd that replay starts, so it cannot go with --endpoints: %s", flag.name, flag.why)
		}
	}
	return nil
}

// admit returns the target's cluster, unless the plan must not run there. The caller closes it.
func (t *Target) admit(ctx context.Context, plan *scenarios.Plan, stage func(string)) (_ *remote.Cluster, inUse bool, err error) {
	if err := t.check(plan); err != nil {
		return nil, false, err
	}
	cluster, err := remote.Open(remote.Config(*t.Remote))
	if err != nil {
		return nil, false, usageError{err}
	}
	stage("looking at the cluster")
	if inUse, err = cluster.Admit(ctx, plan); errors.As(err, new(remote.RoomError)) {
		err = tooLarge(plan, err)
	}
	if err != nil {
		cluster.Close()
		return nil, false, interruptedOr(ctx, err)
	}
	return cluster, inUse, nil
}

// describeRemote has the plan admitted, and notes what is about to be tested and what is left out.
func (r *runner) describeRemote(ctx context.Context) error {
	if r.opts.Probe {
		return usagef("--probe needs the disk of an etcd that replay starts, so it cannot go with --endpoints")
	} else if r.opts.Profile != "" {
		return usagef("only an etcd that replay starts can be profiled")
	}
	c, inUse, err := r.opts.admit(ctx, r.plan, r.stage)
	if err != nil {
		return err
	}
	run := r.run
	r.remote, run.Members, run.Cluster = c, c.Size, &results.Cluster{}
	run.EtcdBuild, run.EtcdVersion, run.EtcdGoVersion = "remote", c.Members[0].Version, c.Members[0].GoVersion
	run.Remote = &results.Remote{
		Endpoints: c.Endpoints, ClusterID: strconv.FormatUint(c.ID, 16), Prefix: c.Prefix(), InUse: inUse, Quota: c.Quota,
		CompactionsLeftOut: remote.Compactions(r.plan), BootLeftOut: r.plan.Store != nil, CleanCommand: c.CleanCommand(),
	}
	for _, m := range c.Members {
		run.Cluster.Members = append(run.Cluster.Members, results.Member{Name: m.Name})
		if m.Version != run.EtcdVersion {
			run.Note(results.Finding{Kind: results.FindingOtherVersion, Subject: m.Name, Detail: m.Version})
		}
	}
	if inUse {
		run.Note(results.Finding{Kind: results.FindingInUse})
	}
	run.Note(results.Finding{Kind: results.FindingCompactionsLeftOut, Count: run.Remote.CompactionsLeftOut})
	if store := r.plan.Store; store != nil {
		run.Note(results.Finding{Kind: results.FindingBootLeftOut, Count: store.Keys() + int64(len(r.plan.Preload))})
	}
	if unnamed := c.Size - len(c.Members); unnamed > 0 {
		run.Note(results.Finding{Kind: results.FindingSomeMembers, Count: int64(unnamed)})
	}
	return nil
}

// replayRemote sends the plan, checks the prefix, and however that went, removes what it wrote.
func (r *runner) replayRemote(ctx context.Context, recorder *results.Recorder) (err error) {
	c := r.remote
	if err := os.WriteFile(filepath.Join(r.opts.Out, cleanFile), []byte(c.CleanCommand()+"\n"), 0o666); err != nil {
		return fmt.Errorf("cannot store the run: %w", err)
	}
	if c.Leftovers != "" {
		r.notice("WARNING: " + c.Leftovers)
	}
	r.notice("If this run is killed, remove its keys with: " + c.CleanCommand())
	defer func(ctx context.Context) { err = errors.Join(err, r.cleanRemote(ctx)) }(context.WithoutCancel(ctx))
	ctx, stopGuarding := c.Guard(ctx)
	defer stopGuarding()

	generator, err := load.Prepare(ctx, load.Config{
		Plan: remote.Preloaded(r.plan), Speed: r.opts.Speed, Endpoints: c.Endpoints, TLS: c.TLS, Fence: c.DialOptions,
		Timers: r.opts.LeaseTimers, Record: func(s results.Sample) { recorder.Record(&s) },
	}, r.stage)
	if err != nil {
		return interruptedOr(ctx, err)
	}
	defer generator.Close()
	if err := interruptedOr(ctx, r.measureRemote(ctx, generator, recorder)); err != nil {
		r.run.Partial = err.Error()
		return err
	}
	r.stage("checking the store")
	var findings []results.Finding
	r.run.Cluster.AgreedAt, findings = c.Agree(ctx)
	checked := results.Run{}
	generator.Verify(ctx, &checked)
	if err := context.Cause(ctx); err != nil { // Checks that were cut short show nothing.
		r.run.Partial = err.Error()
		return err
	}
	r.run.Note(slices.Concat(findings, checked.Findings)...)
	return nil
}

func (r *runner) cleanRemote(ctx context.Context) error {
	r.stage("removing the run's keys")
	_, err := r.remote.Clean(ctx)
	if err == nil {
		r.run.Remote.Cleaned = true
		return os.Remove(filepath.Join(r.opts.Out, cleanFile))
	}
	left := results.Finding{Kind: results.FindingNotCleaned, Subject: r.remote.CleanCommand(), Detail: err.Error()}
	r.run.Note(left)
	// A run that is interrupted, or only warms up, shows neither its error nor its report.
	r.notice("WARNING: " + left.String())
	if errors.Is(err, remote.ErrDoubt) {
		return nil
	}
	return fmt.Errorf("cannot remove the run's keys: %w", err)
}

func (r *runner) notice(text string) {
	if r.opts.Progress != nil {
		r.opts.Progress(Progress{Stage: "connecting", Notice: text})
	}
}
