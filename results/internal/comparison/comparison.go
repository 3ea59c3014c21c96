// Package comparison judges arms against a base, ranks nodes, and keeps the nightly history. Its
// types are the content of those reports' summary.json.
package comparison

import (
	"time"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/stats"
)

// summaryFormat is the version of the summary.json of a comparison and of a ranking.
const summaryFormat = 1

// Comparison is what two or more arms showed on the same plans: the content of its summary.json.
type Comparison struct {
	Format int `json:"format"`
	// Paired means that the arms ran in interleaved rounds on one machine.
	Paired  bool      `json:"paired"`
	Started time.Time `json:"started"`
	// Partial says why the rounds ended early.
	Partial string `json:"partial,omitempty"`

	Gate Gate `json:"gate"`
	// Headline is the answer in a sentence, and Reasons are the findings behind the gate.
	Headline string   `json:"headline"`
	Reasons  []string `json:"reasons,omitempty"`
	// Disks is there if the arms are on different disks or folders.
	Disks    *DiskAnswer `json:"disks,omitempty"`
	Warnings []string    `json:"warnings,omitempty"`
	Notes    []string    `json:"notes,omitempty"`
	Cases    []Case      `json:"cases"`
	// History is there after a nightly run, and ends with that night.
	History *History `json:"history,omitempty"`

	// dir is the folder of a paired comparison.
	dir string
}

// Gate is a comparison's verdict on whether any arm is worse than the base.
type Gate string

// The verdicts.
const (
	GateClear    Gate = "clear"
	GateFailed   Gate = "failed"
	GateUnjudged Gate = "unjudged"
)

// Case is one plan at one speed, run on every arm.
type Case struct {
	Name       string        `json:"name"`
	Scenario   string        `json:"scenario"`
	PlanDigest string        `json:"plan_digest"`
	Speed      results.Speed `json:"speed"`
	// Arms begins with the base, and Contrasts sets each of the others against it.
	Arms      []Arm      `json:"arms"`
	Contrasts []Contrast `json:"contrasts"`
}

// Arm is the runs of one target.
type Arm struct {
	Name string `json:"name"`
	// Runs are in order of rounds, invalid ones included.
	Runs []*results.Run `json:"-"`
	// Valid is how many of Runs count.
	Valid int `json:"valid_runs"`
	// Repeated is how many more were set aside and made again, because the generator was late.
	Repeated int `json:"repeated_runs"`
	// Facts say what was tested. Every arm has the same ones, in the same order.
	Facts []Fact                `json:"facts"`
	Probe *results.Distribution `json:"probe,omitempty"`
}

// Fact is one thing that a result records about what was tested.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Contrast is one arm against the base.
type Contrast struct {
	Base string `json:"base"`
	Arm  string `json:"arm"`
	// SameDisk means that the two share a disk and its faults. Only then do counts and CPU gate.
	SameDisk bool `json:"same_disk"`
	// Differences lists the facts in which the two differ.
	Differences []string `json:"differences,omitempty"`
	Effects     []Effect `json:"effects"`
}

// Effect is the change in one metric. Changes are fractions of the base: 0.1 is 10% more.
type Effect struct {
	Metric string `json:"metric"`
	Label  string `json:"label"`
	Unit   string `json:"unit"`
	// MoreIsBetter is false for most metrics.
	MoreIsBetter bool    `json:"more_is_better,omitempty"`
	Role         Role    `json:"role"`
	Finding      Finding `json:"finding"`

	// Base and Arm are the medians of BaseValues and ArmValues, which have a figure for each run.
	Base       float64   `json:"base"`
	Arm        float64   `json:"arm"`
	BaseValues []float64 `json:"base_values"`
	ArmValues  []float64 `json:"arm_values"`

	Change float64 `json:"change"`
	// Interval is the 90% interval of Change. It is nil if the rounds were too few.
	Interval *Interval `json:"interval,omitempty"`
	// Strict is the wider interval, corrected for the number of metrics, that must leave out 0
	// before a metric is called better or worse.
	Strict *Interval `json:"strict_interval,omitempty"`

	// The last three are signed as a regression is. MinEffect is the smallest that matters,
	// and Tolerance is the one that NoChange rules out.
	MinEffect float64 `json:"min_effect"`
	Tolerance float64 `json:"tolerance"`
	// Catches is the smallest that runs as many and as noisy as these catch four times in five.
	Catches float64 `json:"catches,omitempty"`
}

// Interval is a range of changes.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Role is a metric's part in the gate.
type Role string

// The roles.
const (
	// RolePrimary fails the gate if it is worse, and leaves it unjudged if it is inconclusive.
	RolePrimary Role = "primary"
	// RoleAlarm fails the gate if it is worse. It is too noisy to have to be cleared.
	RoleAlarm Role = "alarm"
	// RoleInfo has no part in the gate.
	RoleInfo Role = "info"
)

// Finding is what a comparison shows of one metric.
type Finding string

// The findings.
const (
	NoChange     = Finding(stats.NoChange)
	Better       = Finding(stats.Better)
	Worse        = Finding(stats.Worse)
	Inconclusive = Finding(stats.Inconclusive)
	TooFewRounds = Finding(stats.TooFewRounds)
)

// ValidRuns returns the runs that a verdict may rest on.
func (a Arm) ValidRuns() []*results.Run {
	var runs []*results.Run
	for _, run := range a.Runs {
		if counts(run) {
			runs = append(runs, run)
		}
	}
	return runs
}

func counts(r *results.Run) bool { return len(r.Invalid) == 0 && r.Partial == "" }
