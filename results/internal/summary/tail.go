package summary

import (
	"fmt"
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// Tail compares how many requests of a kind were slow, in production and in the replay, over
// the same window of time. A log holds nothing under its threshold, so no step is below it.
type Tail struct {
	Kind Kind          `json:"kind"`
	From units.Seconds `json:"from_s"`
	To   units.Seconds `json:"to_s"`
	// ProductionTotal is the revisions that the store gained in the window. Where the log does
	// not give those, and for reads, it is Estimated as the size of the rebuilt load.
	ProductionTotal int64 `json:"production_total"`
	Estimated       bool  `json:"production_total_estimated"`
	// LowerBound says why production may have had more slow requests than its log shows.
	LowerBound  string     `json:"lower_bound,omitempty"`
	ReplayTotal int64      `json:"replay_total"`
	Steps       []TailStep `json:"steps"`

	// Logged are production's times above the threshold, in rising order.
	Logged   []units.Millis          `json:"-"`
	Replayed *hdrhistogram.Histogram `json:"-"`
}

// TailStep counts the requests that took longer than Over.
type TailStep struct {
	Over       units.Millis `json:"over_ms"`
	Production int64        `json:"production"`
	Replay     int64        `json:"replay"`
}

// window is the part of a log over which shares are taken. revisions is 0 if not known.
type window struct {
	from, to  units.Seconds
	revisions int64
}

// logWindow runs from the first known revision to the last, as only there can writes be counted.
func logWindow(s *scenarios.Scenario, reached units.Seconds) window {
	var w window
	var first, last int64
	if s.Startup != nil && s.Startup.Fresh {
		first = 1
	}
	for _, anchor := range s.Anchors {
		if anchor.Revision == 0 || anchor.T > reached {
			continue
		}
		if first == 0 || anchor.Revision < first {
			first, w.from = anchor.Revision, anchor.T
		}
		last, w.to = max(last, anchor.Revision), max(w.to, anchor.T)
	}
	if last > first && s.Source == scenarios.SourceEtcd && s.Threshold > 0 {
		w.revisions = last - first
		return w
	}
	w = window{to: s.End}
	for i := range s.Requests {
		w.to = max(w.to, s.Requests[i].T+units.Seconds(s.Requests[i].Duration))
	}
	w.to = min(w.to, reached)
	return w
}

func newTails(s *scenarios.Scenario, reached units.Seconds) []*Tail {
	w := logWindow(s, reached)
	var tails []*Tail
	for _, kind := range []Kind{Write, Read} {
		t := &Tail{Kind: kind, From: w.from, To: w.to, Replayed: newHistogram(3), LowerBound: whyLowerBound(s, kind)}
		for i := range s.Requests {
			request := &s.Requests[i]
			inside := request.T <= w.to && request.T+units.Seconds(request.Duration) >= w.from
			if inside && !request.Internal && kindOfCall(request.Op, request.Verb) == kind && request.Duration > s.Threshold {
				t.Logged, t.From = append(t.Logged, request.Duration), min(t.From, request.T)
			}
		}
		slices.Sort(t.Logged)
		switch {
		case s.Threshold == 0:
			t.ProductionTotal = int64(len(t.Logged))
		case kind == Write && w.revisions > 0:
			t.ProductionTotal = w.revisions
		default:
			t.Estimated = true
		}
		for _, over := range tailSteps(s.Threshold) {
			notOver, _ := slices.BinarySearch(t.Logged, over+1)
			t.Steps = append(t.Steps, TailStep{Over: over, Production: int64(len(t.Logged) - notOver)})
		}
		tails = append(tails, t)
	}
	return tails
}

func tailSteps(threshold units.Millis) []units.Millis {
	if threshold == 0 {
		threshold = Slow
	}
	steps := []units.Millis{threshold}
	for _, ms := range []time.Duration{100, 250, 500, 1000, 2000, 5000, 10000} {
		if step := units.Millis(ms * time.Millisecond); step > threshold {
			steps = append(steps, step)
		}
	}
	return steps
}

func whyLowerBound(s *scenarios.Scenario, kind Kind) string {
	pooled := s.Cluster != nil && s.Cluster.Pooled
	switch members := s.Members; {
	case pooled && s.Cluster.Logs() > 1 && s.Cluster.Logs() < max(members, len(s.Cluster.Members)):
		return fmt.Sprintf("the logs are of %d members of %d", s.Cluster.Logs(), max(members, len(s.Cluster.Members)))
	case members > 1 && (!pooled || s.Cluster.Logs() == 1):
		return fmt.Sprintf("the log is of one member of %d", s.Members)
	case len(s.Sampled) > 0:
		return "etcd may have dropped lines of its log"
	case s.Source == scenarios.SourceAPIServer && kind == Read:
		return "kube-apiserver does not trace its own reads, such as health checks"
	case s.Source != scenarios.SourceEtcd || kind != Write || s.Threshold == 0:
		return ""
	case s.ApplyOnly:
		return "etcd before 3.5 does not log a transaction that only waited for the WAL"
	case s.Members == 0 && !pooled && (s.Startup == nil || !s.Startup.Fresh):
		return "the log does not say whether other members took writes too"
	}
	return ""
}

func (t *Tail) add(s *results.Sample) {
	// A logged request stays in the window that holds its original, even if it left later.
	at := s.T
	if s.Logged > 0 {
		at = s.LoggedT
	}
	if KindOf(s) != t.Kind || at < t.From || at > t.To {
		return
	}
	t.ReplayTotal++
	record(t.Replayed, s.Latency)
	for i := range t.Steps {
		if s.Latency > t.Steps[i].Over {
			t.Steps[i].Replay++
		}
	}
}

// finishTails drops the kinds that the replay never sent, and the steps that no request reached.
func finishTails(tails []*Tail) []*Tail {
	tails = slices.DeleteFunc(tails, func(t *Tail) bool { return t.ReplayTotal == 0 })
	for _, t := range tails {
		if t.Estimated {
			t.ProductionTotal = t.ReplayTotal
		}
		// A lost compare is logged, but gains no revision.
		t.ProductionTotal = max(t.ProductionTotal, int64(len(t.Logged)))
		for n := len(t.Steps); n > 1 && t.Steps[n-1].Production+t.Steps[n-1].Replay == 0; n-- {
			t.Steps = t.Steps[:n-1]
		}
	}
	return slices.DeleteFunc(tails, func(t *Tail) bool { return t.ProductionTotal == 0 })
}
