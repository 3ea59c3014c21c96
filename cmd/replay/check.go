package main

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/etcdreplay/etcd-replay/bench"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/gate"
	"github.com/etcdreplay/etcd-replay/results/report"
)

type checkFlags struct {
	runFlags
	insist, fixes bool
}

func newCheckCommand(con console) *cobra.Command {
	f := checkFlags{runFlags: runFlags{speed: 1}}
	cmd := &cobra.Command{
		Use:   "check [SCENARIO...]",
		Short: "Is this disk enough for etcd?",
		Long: `Replays each start-up on the disk alone, and then one beside a writer that behaves like a
node's first image pulls. With no scenario that takes about 3 minutes. The answer is one of:

  enough       etcd's limits hold alone, and nothing fails beside the writer
  at-risk      enough alone, but not beside the writer
  not-enough   not even alone
  cannot-tell  with the reason, and the command that would tell

The writer is skipped if a running etcd keeps its data on that device, or space is short.
It runs one member: for a cluster, check each member's disk, and see 'replay headroom --members 3'.`,
		Example: `  replay check --dir /mnt/disk
  replay check --dir /mnt/disk --fixes   after a bad answer: which fix works?
  replay check --disk-limit aws-gp3      a volume that you do not have yet`,
		ValidArgsFunction: completeScenarios,
		RunE:              func(cmd *cobra.Command, names []string) error { return runError(f.run(cmd, con, names)) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.out.register(flags)
	flags.BoolVar(&f.gate, "gate", false, "exit 3 if the disk is at risk or not enough, and 4 if that cannot be told")
	flags.BoolVar(&f.fixes, "fixes", false, "after a bad answer, check each fix in the same way, and rank them")
	flags.BoolVar(&f.insist, "insist", false, "run the writer even beside a running etcd, or where space is short")
	f.target.register(flags)
	f.logs.register(cmd)
	return cmd
}

func (f *checkFlags) run(cmd *cobra.Command, con console, names []string) error {
	ctx := cmd.Context()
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
	record := &results.Check{Program: os.Args[0], Scenarios: names, Flags: settings(cmd.Flags(), con.command.Args)}
	err = bench.Check(ctx, plans, record, bench.CheckOptions{Target: target, Out: dir, Insist: f.insist, Fixes: f.fixes, Progress: bar.update})
	bar.finish()
	if len(record.Trials) == 0 || len(record.Trials[0].Alone) == 0 {
		return err
	}
	if err := errors.Join(err, report.Redraw([]string{dir}, "", con.out)); err != nil || !f.gate {
		return err
	}
	verdict, err := gate.Check(dir)
	if err != nil {
		return err
	}
	return gateError(verdict)
}

// settings lists the flags in args that say what is tested, one word each.
func settings(flags *pflag.FlagSet, args []string) (words []string) {
	_ = flags.ParseAll(args, func(flag *pflag.Flag, value string) error { // They have been parsed once.
		switch {
		case slices.Contains([]string{"out", "out-under", "gate", "fixes"}, flag.Name):
		case value == flag.NoOptDefVal:
			words = append(words, "--"+flag.Name)
		default:
			words = append(words, "--"+flag.Name+"="+value)
		}
		return nil
	})
	return words
}
