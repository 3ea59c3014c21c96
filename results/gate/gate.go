// Package gate says whether stored results pass: a series of runs, by its leases, or a
// comparison, by its metrics. The figures behind a verdict are in the report's summary.json.
package gate

import (
	"github.com/etcdreplay/etcd-replay/results/internal/arms"
	"github.com/etcdreplay/etcd-replay/results/internal/comparison"
	"github.com/etcdreplay/etcd-replay/results/internal/history"
	"github.com/etcdreplay/etcd-replay/results/internal/stats"
)

// MinRounds is the fewest valid runs of each arm that a comparison can judge.
const MinRounds = stats.MinRuns

// Outcome is what a gate decided.
type Outcome string

// The outcomes.
const (
	Clear    = Outcome(comparison.GateClear)
	Failed   = Outcome(comparison.GateFailed)
	Unjudged = Outcome(comparison.GateUnjudged)
)

// Verdict is a gate's decision.
type Verdict struct {
	Outcome Outcome
	// Reasons are for people, and their wording may change. Unless the outcome is Clear there is
	// at least one, and the first decided it.
	Reasons []string
}

// Comparison judges the comparison that is stored in dir. It fails if an arm is worse than the base.
func Comparison(dir string) (*Verdict, error) {
	set, err := arms.Open(dir)
	if err != nil {
		return nil, err
	}
	c := comparison.Judge(set)
	return &Verdict{Outcome(c.Gate), c.Reasons}, nil
}

// Open reports whether more rounds of the named case could change the verdict on the comparison in dir.
func Open(dir, name string) (bool, error) {
	set, err := arms.Open(dir)
	if err != nil {
		return false, err
	}
	return comparison.Judge(set).Open(name), nil
}

// CheckHistory makes sure that a night can be added to the history file, which it creates if need be.
func CheckHistory(path string) error { return history.Check(path) }

// AddToHistory adds the comparison in dir to the history file, as a night. Several writers may do
// so at once, and a crash can lose only the night that is being written.
func AddToHistory(path, dir string) error {
	set, err := arms.Open(dir)
	if err != nil {
		return err
	}
	return history.Add(path, dir, comparison.Judge(set))
}
