package scenarios_test

import (
	"context"
	"fmt"
	"log"

	"github.com/etcdreplay/etcd-replay/scenarios"
)

func ExampleRead() {
	paths := []string{"testdata/logs/etcd37-json.log"}
	reading, err := scenarios.Read(context.Background(), paths, scenarios.ReadOptions{Anonymize: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reading.Scenario.Source, len(reading.Scenario.Requests))
	// Output: etcd 7
}

func ExampleNewPlan() {
	scenario, err := scenarios.Load("gateway-crds")
	if err != nil {
		log.Fatal(err)
	}
	plan, err := scenarios.NewPlan(scenario, scenarios.PlanOptions{})
	if err != nil {
		log.Fatal(err)
	}
	origins := map[scenarios.Origin]int{}
	for _, request := range plan.Unfold() {
		origins[request.Origin]++
	}
	fmt.Println(origins[scenarios.OriginLogged], "logged; more inferred:", origins[scenarios.OriginInferred] > 1000)
	// Output: 34 logged; more inferred: true
}
