// Package comparison judges arms against a base: the change in each metric, and the gate. Its
// types are the content of a comparison's summary.json.
package comparison

import (
	"github.com/etcdreplay/etcd-replay/results/internal/arms"
	"github.com/etcdreplay/etcd-replay/results/internal/blame"
	"github.com/etcdreplay/etcd-replay/results/internal/metric"
	"github.com/etcdreplay/etcd-replay/results/internal/stats"
)

// Comparison is what two or more arms showed on the same plans.
type Comparison struct {
	*arms.Set
	Gate Gate `json:"gate"`
	// Remarks are the reasons for the gate, weightiest first, and what else a reader must know.
	Remarks []Remark `json:"remarks,omitempty"`
	Cases   []Case   `json:"cases"`

	// The rest is made last, for people: the answer in a sentence, and Remarks in words.
	Headline string   `json:"headline"`
	Reasons  []string `json:"reasons,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Notes    []string `json:"notes,omitempty"`
}

// Gate is a comparison's verdict on whether any arm is worse than the base.
type Gate string

// The verdicts.
const (
	GateClear    Gate = "clear"
	GateFailed   Gate = "failed"
	GateUnjudged Gate = "unjudged"
)

// Case sets each arm but the first against that one.
type Case struct {
	arms.Case
	Contrasts []Contrast `json:"contrasts"`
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

	// applies has the metrics that these runs should give, and gaps says where a primary one lacks runs.
	applies map[string]bool
	gaps    []Remark
}

// Effect is the change in one metric. Changes are fractions of the base: 0.1 is 10% more.
type Effect struct {
	Metric string `json:"metric"`
	Label  string `json:"label"`
	Unit   string `json:"unit"`
	// MoreIsBetter is false for most metrics.
	MoreIsBetter bool          `json:"more_is_better,omitempty"`
	Role         metric.Role   `json:"role"`
	Finding      stats.Finding `json:"finding"`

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
	// Catches is the smallest that runs as many and as noisy as these catch four times in five, with
	// the further rounds that it would bring about.
	Catches float64 `json:"catches,omitempty"`

	// Accepted is there if the metric has an entry among the accepted changes.
	Accepted *Acceptance `json:"accepted,omitempty"`
	// Profiles say in which functions a metric that fails the gate grew.
	Profiles []blame.Growth `json:"profiles,omitempty"`
}

// Interval is a range of changes.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}
