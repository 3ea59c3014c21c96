package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/etcdreplay/etcd-replay/bench"
	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/gate"
	"github.com/etcdreplay/etcd-replay/results/report"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

type bisectFlags struct {
	opts             bench.BisectOptions
	result, scenario string
	speed            results.Speed
	out              outFlags
	target           targetFlags
}

func newBisectCommand(con console) *cobra.Command {
	f := bisectFlags{speed: bench.NightlySpeed}
	cmd := &cobra.Command{
		Use:   "bisect --good REV --bad REV CHECKOUT",
		Short: "Find the commit of etcd that made a metric worse",
		Long: `bisect builds and measures the commits between two revisions of an etcd checkout, until it has
the first that is bad. It confirms that one against its parent, and profiles the two.

It searches on one scenario and one metric: the worst of the result in --result or, without one,
what is worst when it runs the nightly suite on the two ends. --scenario and --metric narrow that.

The checkout is only read: commits are built elsewhere, and uncommitted changes play no part.
It exits 0 if it names one commit, and 4 if it cannot.`,
		Example: `  replay bisect --good v3.7.5 --bad main --result nightly ~/src/etcd
  replay bisect --good v3.5.15 --bad v3.5.16 --scenario compaction --metric write-p90 ~/src/etcd`,
		Args: cobra.MatchAll(needs("a git checkout of etcd"), cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.opts.Checkout = args[0]
			return runError(f.run(cmd, con))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.opts.Good, "good", "", "a `REV`ision without the regression")
	flags.StringVar(&f.opts.Bad, "bad", "", "a later `REV`ision with it")
	flags.StringVar(&f.result, "result", "", "search on what is worst in `DIR`, the result of a night or a comparison")
	flags.StringVar(&f.scenario, "scenario", "", "search on this `SCENARIO`")
	flags.StringVar(&f.opts.Metric, "metric", "", "search on the metric of this `NAME`, such as allocations or write-p90")
	_, _ = cmd.MarkFlagRequired("good"), cmd.MarkFlagRequired("bad")
	_ = cmd.RegisterFlagCompletionFunc("scenario", completeScenarios)
	f.out.register(flags)
	speedFlag(flags, &f.speed)
	flags.Lookup("speed").DefValue = "as in the result or the suite, else 10"
	f.target.register(flags)
	_ = flags.MarkHidden("etcd")
	return cmd
}

func (f *bisectFlags) run(cmd *cobra.Command, con console) (err error) {
	opts := f.opts
	if opts.Target, err = f.target.single(); err != nil {
		return err
	} else if opts.Target.Etcd != "" {
		return exitf(exitUsage, "bisect builds its etcds from the checkout, and takes no --etcd")
	}
	if _, err := gate.FindMetric(opts.Metric); err != nil && opts.Metric != "" {
		return exitError{exitUsage, err}
	}
	if opts.Cases, opts.Metric, err = f.cases(cmd, con, opts.Target); err != nil {
		return err
	}
	out, release, err := f.out.create()
	if err != nil {
		return err
	}
	defer release()
	progress := newProgress(con)
	opts.Out, opts.Progress = out, progress.update
	opts.Note = func(text string) {
		progress.finish()
		con.notef("%s", text)
	}
	found, err := bench.Bisect(cmd.Context(), opts)
	if progress.finish(); found == nil {
		return err
	}
	if err = errors.Join(err, report.Redraw([]string{out}, "", con.out)); err == nil && found.Outcome != results.BisectFound {
		return exitf(exitUnjudged, "no one commit is proven to be the first bad one")
	}
	return err
}

func (f *bisectFlags) cases(cmd *cobra.Command, con console, target replay.Target) (cases []bench.Case, metric string, err error) {
	if f.result != "" {
		c, metric, err := bench.WorstCase(f.result, f.scenario, f.opts.Metric)
		if len(f.target.syncDelays) > 0 {
			c.SyncDelay = 0
		}
		if cmd.Flags().Changed("speed") {
			c.Speed = f.speed
		}
		return []bench.Case{c}, metric, err
	}
	if cases, err = bench.NightlyCases(f.speed); err != nil || f.scenario == "" {
		return cases, f.opts.Metric, err
	}
	if cases = slices.DeleteFunc(cases, func(c bench.Case) bool { return c.Name != f.scenario }); len(cases) == 0 {
		var logs logFlags
		logs.replayOn(target)
		scenario, err := logs.load(cmd.Context(), con, f.scenario)
		if err != nil {
			return nil, "", err
		}
		plan, err := scenarios.NewPlan(scenario, scenarios.PlanOptions{AnySize: true})
		return []bench.Case{{Plan: plan, Speed: f.speed}}, f.opts.Metric, err
	}
	if cmd.Flags().Changed("speed") {
		cases[0].Speed = f.speed
	}
	return cases, f.opts.Metric, nil
}
