package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/etcdreplay/etcd-replay/scenarios"
)

type logFlags struct{}

func (*logFlags) register(*cobra.Command) {}

func (*logFlags) load(_ context.Context, _ console, name string) (*scenarios.Scenario, error) {
	return scenarios.Load(name)
}
