package bench

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/gate"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// The nightly run's defaults.
const (
	NightlyRounds               = 12
	NightlySpeed  results.Speed = 10
)

// restartLength takes in a restart's first lists. Each run gives only one reading of etcd's start, so
// many short runs tell more than a few whole ones.
const restartLength = 10 * time.Second

// suite has a case for each kind of load that Kubernetes makes.
//
// A primary metric that is left inconclusive spoils the night, so each case names only what it is
// there for and measures steadily. It goes on for longest where rounds are short and noise is near
// what it must catch.
func suite(speed results.Speed) []Case {
	return []Case{
		{Name: "gateway-crds", Speed: speed, MostRounds: 17, Primary: "write-p50 allocations cpu-ratio"},
		// Compaction holds requests up only on a slow disk, so the suite makes one.
		{Name: "compaction", SyncDelay: 10 * time.Millisecond, MostRounds: 13, Primary: "write-p90"},
		{Name: "restart", Speed: 10, MostRounds: 33, Primary: "boot-time db-size"},
		{Name: "lists", MostRounds: 9, Primary: "allocated-bytes"},
		{Name: "watch-resume", MostRounds: 17, Primary: "peak-rss retained-heap"},
		// Its writes come one by one, so each has its own sync and their count is exact.
		{Name: "watch-lag", MostRounds: 17, Primary: "wal-syncs retained-heap goroutines"},
		{Name: "watch-fanout", MostRounds: 17, Primary: "watch-p50 allocations"},
		{Name: "lease-keys", MostRounds: 9, Primary: "allocations"},
		{Name: "churn", MostRounds: 9, Primary: "allocations retained-heap goroutines"},
		// Under a timed load half of etcd's CPU time goes to falling asleep and waking up, which hides its own work.
		// At full speed a slower etcd wakes its client more often, so their ratio alone would hide some too.
		{Name: "updates", Speed: results.MaxSpeed, MostRounds: 49, Primary: "server-cpu cpu-ratio allocations"},
	}
}

// NightlyCases returns the suite that a nightly run measures, with its production start-up at the given speed.
func NightlyCases(speed results.Speed) ([]Case, error) {
	cases := suite(speed)
	for i := range cases {
		cases[i].Rounds, cases[i].suite = gate.MinRounds, len(cases)
		scenario, err := scenarios.Load(cases[i].Name)
		if err != nil {
			return nil, err
		}
		if cases[i].Name == "restart" {
			scenario.End = scenarios.Seconds(restartLength)
		}
		scenario.Flags = append(scenario.Flags, quickElection()...)
		if cases[i].Plan, err = scenarios.NewPlan(scenario, scenarios.PlanOptions{AnySize: true}); err != nil {
			return nil, err
		}
	}
	return cases, nil
}

// quickElection spares a lone member the wait of up to a second before it elects itself, in every run.
func quickElection() []string { return []string{"heartbeat-interval=20", "election-timeout=100"} }

// withUsualElections is a plan of the suite for a cluster, which a busy moment would otherwise cost its leader.
func withUsualElections(plan *scenarios.Plan) *scenarios.Plan {
	changed, scenario := *plan, *plan.Scenario
	scenario.Flags = slices.DeleteFunc(slices.Clone(scenario.Flags), func(flag string) bool { return slices.Contains(quickElection(), flag) })
	changed.Scenario = &scenario
	return &changed
}

// Nightly is Compare for a base and one candidate, in NightlyRounds unless opts or a case says otherwise.
// It adds a whole comparison to the history file, and the report of opts.Out then has the trends.
func Nightly(ctx context.Context, opts CompareOptions, history string) (*gate.Verdict, error) {
	if len(opts.Arms) > 2 {
		return nil, errors.New("a nightly run has a base and one candidate")
	}
	if err := gate.CheckHistory(history); err != nil {
		return nil, err
	}
	opts.Cases = slices.Clone(opts.Cases)
	for i, c := range opts.Cases {
		opts.Cases[i].Rounds = cmp.Or(c.Rounds, NightlyRounds)
	}
	return compare(ctx, opts, history)
}
