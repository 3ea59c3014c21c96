package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/etcdreplay/etcd-replay/bench"
	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/gate"
	"github.com/etcdreplay/etcd-replay/results/report"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

type runFlags struct {
	logs     logFlags
	target   targetFlags
	out      outFlags
	speed    results.Speed
	duration time.Duration
	gate     bool
	probe    bool
}

func newRunCommand(con console) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [SCENARIO...]",
		Short: "Replay start-ups on a real etcd and report how it fared",
		Long: `Replays each scenario on a fresh etcd, prints a verdict and writes a report.

With no scenario it replays static-pods, envoy-crds and gateway-crds, which takes about
2.5 minutes. 'production' stands for the built-in scenarios from real logs, 'all' for those and compaction.`,
		Example: `  replay run --dir /mnt/disk
  replay run etcd.log --stalls logged              make the logged incident happen again
  replay run gateway-crds --stall 22s+12s --gate   exit 3 if a 12 s stall costs a lease
  replay run static-pods --neighbor 512MB          beside a writer like an image unpack
  replay run cilium-rollout --duration 2h          a soak: do writes slow down with time?`,
		ValidArgsFunction: completeScenarios,
		RunE:              func(cmd *cobra.Command, names []string) error { return runError(f.run(cmd.Context(), con, names)) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.out.register(flags)
	speedFlag(flags, &f.speed)
	flags.DurationVar(&f.duration, "duration", 0, "keep the scenario's steady state going for `DURATION` in all, with compaction")
	flags.BoolVar(&f.gate, "gate", false, "exit 3 if a lease is lost, and 4 if that cannot be judged")
	flags.BoolVar(&f.probe, "probe", false, "first time raw writes and fdatasyncs on the disk, as the usual fio recipe does")
	f.target.register(flags)
	f.logs.register(cmd)
	return cmd
}

func (f *runFlags) run(ctx context.Context, con console, names []string) error {
	target, plans, err := f.prepare(ctx, con, names)
	if err != nil {
		return err
	}
	dir, release, err := f.out.create()
	if err != nil {
		return err
	}
	defer release()

	bar := newProgress(con)
	runs, err := bench.Series(ctx, plans, replay.Options{Target: target, Out: dir, Speed: f.speed, Probe: f.probe}, bar.update)
	bar.finish()
	if len(runs) == 0 {
		return err
	}
	if err := errors.Join(err, report.Runs(dir, runs, con.out)); err != nil || !f.gate {
		return err
	}
	return gateError(gate.Leases(runs))
}

// prepare turns the flags and the named scenarios into what is to run, and on what.
func (f *runFlags) prepare(ctx context.Context, con console, names []string) (replay.Target, []*scenarios.Plan, error) {
	target, err := f.target.single()
	if err != nil {
		return target, nil, err
	}
	f.logs.replayOn(target)
	plans, err := promptly(ctx, func() ([]*scenarios.Plan, error) { return f.plans(ctx, con, names) })
	return target, plans, err
}

func (f *runFlags) plans(ctx context.Context, con console, names []string) ([]*scenarios.Plan, error) {
	if f.duration < 0 {
		return nil, exitf(exitUsage, "--duration cannot be negative")
	}
	names = f.logs.orDefault(names, "static-pods", "envoy-crds", "gateway-crds")
	// With --speed, the duration is still time on the wall.
	soak := f.duration
	if f.speed != results.MaxSpeed {
		soak = time.Duration(min(float64(soak)*float64(f.speed), 1<<62))
	}
	all, err := f.logs.loadAll(ctx, con, expandScenarios(names))
	if err != nil {
		return nil, err
	}
	var plans []*scenarios.Plan
	for _, scenario := range all {
		plan, err := scenarios.NewPlan(scenario, scenarios.PlanOptions{AnySize: true})
		if err == nil && soak > 0 {
			if soak < plan.End {
				return nil, exitf(exitUsage, "--duration %v is shorter than %s itself", f.duration, scenario.Name)
			}
			plan, err = scenarios.NewPlan(scenario, scenarios.PlanOptions{Duration: soak, AnySize: true})
		}
		if err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

// expandScenarios replaces 'all' and 'production' with the built-in scenarios that they stand for.
func expandScenarios(names []string) (expanded []string) {
	for _, name := range names {
		switch name {
		case "all", "production":
			// The other synthetic scenarios press on etcd's code, and say nothing of what a cluster asks of a disk.
			expanded = append(expanded, slices.DeleteFunc(scenarios.Builtin(), func(builtin string) bool {
				scenario, err := scenarios.Load(builtin)
				logged := err != nil || scenario.Source == scenarios.SourceEtcd || scenario.Source == scenarios.SourceAPIServer
				return !logged && (name != "all" || builtin != "compaction")
			})...)
		default:
			expanded = append(expanded, name)
		}
	}
	return expanded
}

func completeScenarios(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(scenarios.Builtin(), func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveDefault
}
