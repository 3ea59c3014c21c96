package gate_test

import (
	"fmt"
	"log"

	"github.com/etcdreplay/etcd-replay/results/gate"
)

func ExampleComparison() {
	// The second arm of this comparison had 5 ms added to every sync.
	verdict, err := gate.Comparison("../testdata/comparison-v1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(verdict.Outcome)
	// Output: failed
}
