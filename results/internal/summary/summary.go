// Package summary works out what a stored run means. It reads the samples once, in bounded
// memory, and leaves out whatever the rules of measurement forbid for that run: a field that
// is nil may not be shown. What has a JSON name is part of summary.json.
package summary

import (
	"cmp"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/machine"
	"github.com/etcdreplay/etcd-replay/results/internal/survival"
	"github.com/etcdreplay/etcd-replay/results/internal/syncs"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// Slow is etcd's own threshold for logging a request.
const Slow = units.Millis(100 * time.Millisecond)

const maxStalls = 200

// Run is the meaning of one run.
type Run struct {
	// Name tells the run from the others in its report.
	Name     string              `json:"name"`
	Stored   *results.Run        `json:"-"`
	Scenario *scenarios.Scenario `json:"-"`

	// InCheck means that the run is a part of a check, which has its own answer about the disk.
	InCheck bool `json:"-"`

	Stands  Stands         `json:"stands"`
	Machine *machine.State `json:"machine"`
	// Cluster is nil for a lone member that the run started.
	Cluster *Cluster `json:"cluster,omitempty"`
	// Stalls are the longest of the machine's, from the longest down.
	Stalls []machine.Stall `json:"stalls,omitempty"`

	// Throughput, in requests a second, is all that a run at max speed measures.
	Throughput float64 `json:"requests_per_second,omitempty"`
	// Latency and the two fields after it are nil at max speed.
	Latency    map[scenarios.Class]results.Distribution    `json:"latency,omitempty"`
	Histograms map[scenarios.Class]*hdrhistogram.Histogram `json:"-"`
	// Syncs, in a cluster, has for each kind the member that did worst.
	Syncs []syncs.Row `json:"syncs,omitempty"`
	// Writing and Resting are the WAL syncs beside the competing writer, and between its bursts.
	Writing syncs.Row `json:"-"`
	Resting syncs.Row `json:"-"`
	// Slow counts the requests that took over 100 ms.
	Slow    int64        `json:"-"`
	Slowest units.Millis `json:"-"`
	// FirstError is what the first error said.
	FirstError string            `json:"-"`
	Survival   *survival.Outcome `json:"-"`

	// Baseline is nil when NoBaseline says why.
	Baseline   *Baseline `json:"baseline,omitempty"`
	NoBaseline string    `json:"no_baseline,omitempty"`
	Leases     []Lease   `json:"leases,omitempty"`
	Boot       *Boot     `json:"boot,omitempty"`
	Drift      *Drift    `json:"drift,omitempty"`
	Load       *Load     `json:"load"`
	Timeline   *Timeline `json:"-"`
}

// Stands says which of a run's conclusions may be relied on.
type Stands struct {
	Leases bool `json:"leases"`
	// Server is etcd's own sync times and counts.
	Server bool `json:"server"`
	// Latency is the request times. Where only Server stands they are upper bounds.
	Latency bool `json:"latency"`
}

// Baseline is the two true comparisons with a log.
type Baseline struct {
	Tails []*Tail `json:"tails"`
	Pairs []Pair  `json:"-"`
	// Reproduction is set if the run held syncs when production's were held, and for as long.
	Reproduction *Reproduction `json:"reproduction,omitempty"`
	// Of the LoggedWrites that won at a known revision, OnRevision came within 2% or 3 of it.
	LoggedWrites int `json:"logged_writes"`
	OnRevision   int `json:"logged_writes_on_revision"`

	// declaredWrites counts the revisions that declared load has added so far.
	declaredWrites int64
}

// Of reads a stored run.
func Of(stored *results.Run) (*Run, error) {
	scenario, err := stored.LoadScenario()
	if err != nil {
		return nil, err
	}
	r := &Run{
		Name: stored.Scenario, Stored: stored, Scenario: scenario,
		Survival: survival.Of(stored), NoBaseline: whyNoBaseline(stored, scenario),
		Load: newLoad(stored.Elapsed), Timeline: newTimeline(stored.Elapsed), Boot: newBoot(stored, scenario),
	}
	r.Stands = Stands{Leases: r.Survival.Leases.Judged(), Server: !stored.Void(), Latency: len(stored.Invalid) == 0}
	r.Cluster = newCluster(r)
	if r.Machine, err = machine.Of(stored); err != nil {
		return nil, err
	}
	r.Stalls = r.Machine.Longest()[:min(len(r.Machine.Stalls), maxStalls)]
	if !r.FlatOut() {
		r.Latency, r.Histograms = stored.Latency, map[scenarios.Class]*hdrhistogram.Histogram{}
		if err := r.readSyncs(); err != nil {
			return nil, err
		}
		if stored.Soak > 0 {
			r.Drift = newDrift(stored, scenario)
		}
	} else if stored.Elapsed > 0 {
		r.Throughput = float64(stored.Requests) / stored.Elapsed.Float()
	}
	if r.NoBaseline == "" {
		r.Baseline = &Baseline{Tails: newTails(scenario, r.reached())}
	}
	for sample, err := range stored.Samples() {
		if err != nil {
			return nil, err
		}
		r.add(&sample)
	}
	r.finish()
	return r, nil
}

// FlatOut says that the run was at max speed.
func (r *Run) FlatOut() bool { return r.Stored.Speed == results.MaxSpeed }

// WasSlow says that production was slow over a logged request. A debug-level log holds the
// quick ones too.
func (r *Run) WasSlow(logged units.Millis) bool {
	return logged > Slow || logged > 0 && r.Scenario.Threshold > 0
}

// reached is how much of the log's time the run covers.
func (r *Run) reached() units.Seconds {
	if r.Stored.Partial != "" {
		return r.Stored.Elapsed
	}
	return units.Seconds(1 << 62)
}

func whyNoBaseline(run *results.Run, scenario *scenarios.Scenario) string {
	switch {
	case scenario.Source == scenarios.SourceDeclared:
		return "the load is synthetic"
	case scenario.Modelled():
		return "the load is modelled"
	case run.Speed != 1:
		return "the run was not at real speed"
	case len(scenario.Requests) == 0:
		return "the log holds no slow request"
	}
	return ""
}

func (r *Run) add(s *results.Sample) {
	if r.Baseline != nil {
		r.Baseline.add(s)
	}
	r.Load.add(s)
	r.Timeline.add(s)
	if r.Cluster != nil {
		r.Cluster.add(s)
	}
	if survival.Failed(s) && s.Outcome == scenarios.OutcomeError {
		r.FirstError = cmp.Or(r.FirstError, s.Error)
	}
	if r.FlatOut() {
		return
	}
	r.record(s.Class, s.Latency)
	if s.Event > 0 {
		r.record(scenarios.ClassWatch, s.Event)
	}
	for _, event := range s.EarlierEvents {
		r.record(scenarios.ClassWatch, event)
	}
	if s.Latency > Slow {
		r.Slow++
	}
	r.Slowest = max(r.Slowest, s.Latency)
	if r.Drift != nil {
		r.Drift.add(s)
	}
}

// add leaves out declared load, which production never saw, and takes its writes off s.Revision.
func (b *Baseline) add(s *results.Sample) {
	declared := s.Origin == scenarios.OriginDeclared
	if declared && KindOf(s) == Write && s.Outcome == scenarios.OutcomeOK {
		b.declaredWrites++
	}
	if s.Revision -= b.declaredWrites; declared {
		s.Revision = 0
		return
	}
	for _, tail := range b.Tails {
		tail.add(s)
	}
	if s.Logged > 0 {
		b.Pairs = append(b.Pairs, newPair(s))
	}
	if KindOf(s) == Write && s.LoggedRevision > 0 && s.LoggedOutcome == scenarios.OutcomeOK {
		b.LoggedWrites++
		if off := max(s.Revision-s.LoggedRevision, s.LoggedRevision-s.Revision); off <= max(3, s.LoggedRevision/50) {
			b.OnRevision++
		}
	}
}

func (r *Run) record(class scenarios.Class, latency units.Millis) {
	if r.Histograms[class] == nil {
		r.Histograms[class] = newHistogram(3)
	}
	record(r.Histograms[class], latency)
}

func (r *Run) finish() {
	r.Load.finish()
	if r.Cluster != nil {
		r.Cluster.finish()
	}
	if r.Drift != nil {
		r.Drift.finish()
	}
	if b := r.Baseline; b != nil {
		b.Tails = finishTails(b.Tails)
		if faults := &r.Stored.Faults; faults.LoggedStalls && (faults.StallScale == 0 || faults.StallScale == 1) {
			b.Reproduction = reproduce(r)
		}
	}
	if r.Stored.Speed == 1 {
		r.Leases = leases(r)
	}
}

// Kind is the coarsest grouping of requests, which tails and timelines use.
type Kind string

// The kinds of request.
const (
	Write Kind = "write"
	Read  Kind = "read"
	Other Kind = "other"
)

// KindOf groups a sample.
func KindOf(s *results.Sample) Kind { return kindOfCall(s.Op, s.Verb) }

func kindOfCall(op scenarios.Op, verb scenarios.Verb) Kind {
	switch {
	case op == scenarios.OpRange, op == scenarios.OpTxn && verb == scenarios.VerbRead:
		return Read
	case op == scenarios.OpTxn, op == scenarios.OpPut, op == scenarios.OpDelete:
		return Write
	}
	return Other
}
