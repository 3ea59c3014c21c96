package metric_test

import (
	"strings"
	"testing"

	"github.com/etcdreplay/etcd-replay/bench"
	"github.com/etcdreplay/etcd-replay/results/internal/metric"
)

// Package bench cannot see the metrics, and a misspelt name would quietly clear its gate.
func TestTheSuiteNamesMetricsThatExist(t *testing.T) {
	cases, err := bench.NightlyCases(bench.NightlySpeed)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		for _, name := range strings.Fields(c.Primary) {
			if metric.Named(name).Name == "" {
				t.Errorf("%s names %q, which is no metric", c.Name, name)
			}
		}
	}
}
