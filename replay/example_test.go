package replay_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

func ExampleRun() {
	scenario, err := scenarios.Load("static-pods")
	if err != nil {
		log.Fatal(err)
	}
	plan, err := scenarios.NewPlan(scenario, scenarios.PlanOptions{})
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	run, err := replay.Run(context.Background(), plan, replay.Options{
		Target: replay.Target{Dir: dir},
		Out:    filepath.Join(dir, "run"),
		Speed:  results.MaxSpeed,
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(run.Scenario, "ran with", run.Errors, "errors")
	// Output: static-pods ran with 0 errors
}
