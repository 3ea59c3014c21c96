package results_test

import (
	"fmt"
	"log"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

func ExampleOpen() {
	run, err := results.Open("testdata/run-v1")
	if err != nil {
		log.Fatal(err)
	}
	logged := 0
	for sample, err := range run.Samples() {
		if err != nil {
			log.Fatal(err)
		}
		if sample.Origin == scenarios.OriginLogged {
			logged++
		}
	}
	histograms, err := run.Histograms()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(run.Requests, "requests,", logged, "logged,", histograms[results.AllWrites].TotalCount(), "writes")
	// Output: 84 requests, 7 logged, 14 writes
}
