package bench_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/etcdreplay/etcd-replay/bench"
	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

func ExampleCompare() {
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

	verdict, err := bench.Compare(context.Background(), bench.CompareOptions{
		Cases: []bench.Case{{Plan: plan, Speed: results.MaxSpeed}},
		Arms: []bench.Arm{
			{Name: "default", Target: replay.Target{Dir: dir}},
			{Name: "short batches", Target: replay.Target{Dir: dir, EtcdFlags: []string{"backend-batch-interval=10ms"}}},
		},
		Rounds: 1, // A verdict takes five.
		Out:    dir,
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(verdict.Outcome)
	// Output: unjudged
}
