package main

import (
	"github.com/spf13/cobra"

	"github.com/etcdreplay/etcd-replay/bench"
	"github.com/etcdreplay/etcd-replay/results/gate"
)

func newNightlyCommand(con console) *cobra.Command {
	var (
		rounds        = roundsFlags{speed: bench.NightlySpeed, rounds: bench.NightlyRounds}
		target        targetFlags
		logs          logFlags
		base, history string
	)
	cmd := &cobra.Command{
		Use:   "nightly [SCENARIO...] --base VERSION|PATH",
		Short: "Compare a candidate etcd with a pinned base, and keep a history",
		Long: `nightly compares the etcd of --etcd with that of --base, adds the paired ratios to a history
file, and reports tonight's findings with the trend and any lasting shift.

Unless scenarios are named, it runs gateway-crds at --speed, and compaction at real speed with
10 ms added to every sync. Without --etcd, the candidate is the embedded version.`,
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
			opts.Arms[0].Etcd = base
			if len(names) == 0 {
				opts.Cases, err = bench.NightlyCases(rounds.speed)
			} else {
				opts.Cases, err = rounds.cases(cmd, con, &logs, names)
			}
			if err != nil {
				return err
			}
			return rounds.run(con, opts, func(opts bench.CompareOptions) (*gate.Verdict, error) {
				return bench.Nightly(cmd.Context(), opts, history)
			})
		},
	}
	cmd.Flags().StringVar(&base, "base", "", "the pinned etcd: a `VERSION|PATH`, as for --etcd")
	cmd.Flags().StringVar(&history, "history", "history.jsonl", "the `FILE` that gains a line each night")
	_ = cmd.MarkFlagRequired("base")
	cmd.Flags().SortFlags = false
	rounds.register(cmd.Flags())
	target.register(cmd.Flags())
	logs.register(cmd)
	return cmd
}
