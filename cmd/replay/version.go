package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/etcdreplay/etcd-replay/internal/buildinfo"
	"github.com/etcdreplay/etcd-replay/replay"
)

func versions() string {
	return fmt.Sprintf("replay %s\netcd %s (embedded)\n%s %s/%s\n",
		buildinfo.Version(), replay.EmbeddedVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func newVersionCommand(con console) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the versions of replay, its embedded etcd and Go",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { fmt.Fprint(con.out, versions()) },
	}
}
