package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/etcdreplay/etcd-replay/bench"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/gate"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

const defaultCompareScenario = "gateway-crds"

func compareCommands(con console) []*cobra.Command {
	return []*cobra.Command{newCompareCommand(con), newNightlyCommand(con), newBisectCommand(con)}
}

func newCompareCommand(con console) *cobra.Command {
	var (
		rounds = roundsFlags{speed: 1, rounds: bench.DefaultRounds}
		arms   armFlags
		logs   logFlags
		insist bool
	)
	cmd := &cobra.Command{
		Use:   "compare [SCENARIO...]",
		Short: "Compare disks, etcd versions or settings, in interleaved rounds",
		Long: `compare runs the same plan on two or more arms, in interleaved rounds, and says of each
metric whether it is better, worse, unchanged or inconclusive against the first arm.

Repeating one of --dir, --etcd or --sync-delay makes the arms, and --arm spells out any other.
Flags that are given once apply to every arm. A single arm is compared with itself, which shows
the smallest change that this machine can catch. The default scenario is ` + defaultCompareScenario + `.

Lone members on different disks also get the verdict of 'replay check', from one more run each
beside its competing writer. After Ctrl-C or a kill, --resume finishes the rounds.`,
		Example: `  replay compare --dir /mnt/a --dir /mnt/b
  replay compare --etcd 3.5.12 --etcd 3.6.18 --speed 10 --gate
  replay compare compaction --etcd 3.5.15 --etcd 3.5.16 --sync-delay 10ms --gate
  replay compare --speed 10 --arm 'idle:' --arm 'busy: --neighbor 512MB'
  replay compare --members 3 --arm 'near:' --arm 'far: --peer-delay 20ms'`,
		ValidArgsFunction: completeScenarios,
		RunE: func(cmd *cobra.Command, names []string) error {
			opts := bench.CompareOptions{Insist: insist}
			var err error
			if opts.Arms, err = arms.arms(); err != nil {
				return err
			}
			for _, arm := range opts.Arms {
				logs.replayOn(arm.Target)
			}
			names = logs.orDefault(names, defaultCompareScenario)
			if opts.Cases, err = rounds.cases(cmd, con, &logs, names); err != nil {
				return err
			}
			return rounds.run(con, opts, func(opts bench.CompareOptions) (*gate.Verdict, error) {
				return bench.Compare(cmd.Context(), opts)
			})
		},
	}
	cmd.Flags().SortFlags = false
	rounds.register(cmd.Flags())
	cmd.Flags().BoolVar(&insist, "insist", false, "on different disks, run the competing writer even beside a running etcd, or where space is short")
	arms.register(cmd.Flags())
	logs.register(cmd)
	return cmd
}

// roundsFlags are what compare and nightly share.
type roundsFlags struct {
	out    resumableFlags
	speed  results.Speed
	rounds int
	gate   bool
}

func (f *roundsFlags) register(flags *pflag.FlagSet) {
	f.out.register(flags)
	speedFlag(flags, &f.speed)
	flags.IntVar(&f.rounds, "rounds", f.rounds, "run each arm `N` times; a verdict needs 5")
	flags.BoolVar(&f.gate, "gate", false, "exit 3 if an arm is worse than the base, and 4 if that cannot be judged")
}

func (f *roundsFlags) cases(cmd *cobra.Command, con console, logs *logFlags, names []string) ([]bench.Case, error) {
	var cases []bench.Case
	for _, name := range expandScenarios(names) {
		scenario, err := f.out.scenario(con, func() (*scenarios.Scenario, error) { return logs.load(cmd.Context(), con, name) })
		if err != nil {
			return nil, err
		}
		plan, err := scenarios.NewPlan(scenario, scenarios.PlanOptions{AnySize: true})
		if err != nil {
			return nil, err
		}
		cases = append(cases, bench.Case{Plan: plan, Speed: f.speed})
	}
	return cases, nil
}

// run measures, reports whatever was measured, and applies the gate.
func (f *roundsFlags) run(con console, opts bench.CompareOptions, measure func(bench.CompareOptions) (*gate.Verdict, error)) error {
	const mostRounds = 10000
	if f.rounds < 1 || f.rounds > mostRounds {
		return exitf(exitUsage, "--rounds is from 1 to %d, not %d", mostRounds, f.rounds)
	}
	out, release, err := f.out.create(con)
	if err != nil {
		return err
	}
	defer release()
	progress := newProgress(con)
	opts.Rounds, opts.Out, opts.Progress, opts.Terminal = f.rounds, out, progress.update, progress
	opts.Resume = f.out.resume != ""
	opts.Note = func(text string) {
		progress.finish()
		con.notef("%s", text)
	}
	verdict, err := measure(opts)
	progress.finish()
	if err != nil || !f.gate {
		return runError(err)
	}
	return gateError(verdict)
}
