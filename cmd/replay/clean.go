package main

import (
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/etcdreplay/etcd-replay/replay"
)

func newCleanCommand(con console) *cobra.Command {
	var f remoteFlags
	cmd := &cobra.Command{
		Use:   "clean --endpoints URL,... PREFIX",
		Short: "Remove what a killed run left on a cluster",
		Long: `Removes the keys and leases of one run with --endpoints, and nothing else. Each such run prints
this command before it writes, and keeps it in its folder as clean-command.txt until it has cleaned up.`,
		Args: cobra.MatchAll(needs("the run's prefix"), cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			cluster, err := f.cluster()
			if err != nil {
				return err
			}
			keys, leases, err := replay.Clean(cmd.Context(), *cluster, args[0])
			if err == nil || keys+leases > 0 {
				fmt.Fprintf(con.out, "Removed %s and %s.\n", english.Plural(int(keys), "key", ""), english.Plural(int(leases), "lease", ""))
			}
			return runError(err)
		},
	}
	cmd.Flags().SortFlags = false
	f.registerConnection(cmd.Flags(), "the cluster's members, as `URL,...`")
	_ = cmd.MarkFlagRequired("endpoints") // It exists.
	return cmd
}
