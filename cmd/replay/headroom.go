package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/etcdreplay/etcd-replay/bench"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/report"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

type headroomFlags struct {
	logs   logFlags
	target targetFlags
	out    resumableFlags
	only   []string
}

func newHeadroomCommand(con console) *cobra.Command {
	var f headroomFlags
	cmd := &cobra.Command{
		Use:   "headroom SCENARIO",
		Short: "Search for the least disk that is enough, and for how much a start-up survives",
		Long: `Replays the scenario again and again. First it searches modelled volumes for the least IOPS and
bandwidth that are enough, alone and beside a competing writer, and names the cloud classes that
pass. Then it puts this disk under a growing strain, and brackets two limits for each strain:
where anything first fails, and where a leader loses its lease. For a restart it begins with how
many nodes this machine restarts.

With --members it asks a cluster's questions: whether one slow disk is survived, as a follower's
and as the leader's, and how long a round trip between the members may be.

It prints how long it expects to take before it begins. Ctrl-C or a kill keeps what it has
found, and --resume goes on from there.`,
		Example: `  replay headroom static-pods --only disk
  replay headroom restart --only nodes --dir /mnt/disk
  replay headroom static-pods --dir /mnt/disk
  replay headroom static-pods --members 3 --only slow-member,peer-delay
  replay headroom etcd.log --only stall --lease-timers kube-vip=5/3/1`,
		Args:              cobra.MatchAll(needs("a log or a scenario; 'replay list' has the built-in ones"), cobra.MaximumNArgs(1)),
		ValidArgsFunction: completeScenarios,
		RunE:              func(cmd *cobra.Command, args []string) error { return runError(f.run(cmd.Context(), con, args[0])) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.out.register(flags)
	flags.StringSliceVar(&f.only, "only", nil, "search only these `STRAINS` of nodes, disk, stall, sync-delay and load, and a cluster's slow-member and peer-delay\n"+
		"(default: disk, stall, sync-delay and load; for a restart, nodes in place of load; with --members, a cluster's two, stall and sync-delay)")
	f.target.register(flags)
	f.logs.register(cmd)
	return cmd
}

func (f *headroomFlags) run(ctx context.Context, con console, name string) error {
	target, err := f.target.single()
	if err != nil {
		return err
	}
	// These two start a cluster unasked, so a log is to be read as one's.
	if f.logs.replayOn(target); slices.Contains(f.only, string(results.StrainPeerDelay)) || slices.Contains(f.only, string(results.StrainSlowMember)) {
		f.logs.options.Cluster = true
	}
	scenario, err := f.out.scenario(con, func() (*scenarios.Scenario, error) { return f.logs.load(ctx, con, name) })
	if err != nil {
		return err
	}
	dir, release, err := f.out.create(con)
	if err != nil {
		return err
	}
	defer release()

	bar := newProgress(con)
	opts := bench.HeadroomOptions{
		Target: target, Out: dir, Resume: f.out.resume != "", Progress: bar.update,
		Estimate: func(trials int, total time.Duration) {
			bar.finish()
			con.notef("The search takes about %d trials and %.0f min.", trials, max(total.Minutes(), 1))
		},
		Tried: func(label string, trial results.Trial) {
			bar.finish()
			con.notef("%s: %s", label, cmp.Or(trial.Unjudged, trial.LeaderLost, trial.Broke, "survived"))
		},
	}
	if len(f.only) == 0 {
		opts.Strains = bench.UsualStrains(scenario, target)
	}
	for _, strain := range f.only {
		opts.Strains = append(opts.Strains, results.Strain(strain))
	}
	found, err := bench.Headroom(ctx, scenario, opts)
	bar.finish()
	if found == nil {
		return err
	}
	return errors.Join(err, report.Headroom(dir, found, con.out))
}
