package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/etcdreplay/etcd-replay/bench"
	"github.com/etcdreplay/etcd-replay/results/gate"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

func newNightlyCommand(con console) *cobra.Command {
	var (
		rounds                = roundsFlags{speed: bench.NightlySpeed, rounds: bench.NightlyRounds}
		target                targetFlags
		logs                  logFlags
		base, history, accept string
		only                  []string
	)
	cmd := &cobra.Command{
		Use:   "nightly [SCENARIO...] --base VERSION|PATH",
		Short: "Compare a candidate etcd with a pinned base, and keep a history",
		Long: `nightly compares the etcd of --etcd with that of --base, adds the paired ratios to a history
file, and reports tonight's findings with the trend and any lasting shift.

It runs a suite: a production start-up at --speed, a compaction on a slow disk, a restart, lists,
watches, leases, churn and updates. Each takes 5 rounds, and more while its verdict is open. --only
runs a part of it. Scenarios that are named replace it, and all run at --speed. Without --etcd, the
candidate is the embedded version.`,
		Example:           `  replay nightly --base 3.6.18 --etcd ~/src/etcd --history history.jsonl --gate`,
		ValidArgsFunction: completeScenarios,
		RunE: func(cmd *cobra.Command, names []string) error {
			candidate, err := target.single()
			if err != nil {
				return err
			}
			if base == "" || history == "" {
				return exitf(exitUsage, "--base and --history cannot be empty")
			}
			opts := bench.CompareOptions{Arms: []bench.Arm{{Name: "base", Target: candidate}, {Name: "candidate", Target: candidate}}}
			opts.Arms[0].Etcd, opts.Accept = base, accept
			switch {
			case len(names) == 0 && logs.options != scenarios.ReadOptions{}:
				return exitf(exitUsage, "the suite's scenarios are fixed: name a scenario to use --nodes, --store or a flag that reads a log")
			case len(names) == 0:
				opts.Cases, err = suiteCases(rounds.speed, only)
			case len(only) > 0:
				return exitf(exitUsage, "--only chooses from the suite, which named scenarios replace: give one or the other")
			default:
				logs.replayOn(candidate)
				opts.Cases, err = rounds.cases(cmd, con, &logs, names)
			}
			if err != nil {
				return err
			}
			return rounds.run(con, opts, func(opts bench.CompareOptions) (*gate.Verdict, error) {
				if !cmd.Flags().Changed("rounds") {
					opts.Rounds = 0
				}
				return bench.Nightly(cmd.Context(), opts, history)
			})
		},
	}
	cmd.Flags().StringVar(&base, "base", "", "the pinned etcd: a `VERSION|PATH`, as for --etcd")
	cmd.Flags().StringVar(&history, "history", "history.jsonl", "the `FILE` that gains a line each night")
	cmd.Flags().StringVar(&accept, "accept", "", "a `FILE` of known changes that do not fail the gate; a failed night prints its entries")
	_ = cmd.MarkFlagRequired("base")
	cmd.Flags().SortFlags = false
	cmd.Flags().StringSliceVar(&only, "only", nil, "run only these `SCENARIOS` of the suite, as the suite does; separate them with commas")
	rounds.register(cmd.Flags())
	cmd.Flags().Lookup("rounds").DefValue = "as the suite says, or " + strconv.Itoa(bench.NightlyRounds) + " for a named scenario"
	target.register(cmd.Flags())
	logs.register(cmd)
	return cmd
}
