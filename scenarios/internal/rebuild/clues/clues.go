// Package clues is the stage that reads a scenario. It answers, once, what the later stages ask
// of the log: which requests clients sent, when the disk was slow, which revision the store had
// when, and what kind of cluster it served.
package clues

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/model"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/rebuild/draft"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

const (
	// ClockSlack allows for logs that cut their times to milliseconds.
	ClockSlack = 2 * time.Millisecond
	// Turnaround is the longest that a client takes between a reply and its next call.
	Turnaround = 25 * time.Millisecond
	// stallLead keeps an inferred write far enough ahead of a stall to be synced before it.
	stallLead = 6 * time.Millisecond
)

// Span is the time that a plan covers. End is the scenario's, and Stop the plan's, which is
// later if a Soak is asked for.
type Span struct{ End, Stop, Soak time.Duration }

// Clues are what a log shows. Nothing changes them once they are read.
type Clues struct {
	Span
	Cluster
	Setup
	Scenario *evidence.Scenario
	Model    *model.Model
	// Fresh means that the store began empty, and Complete that the log holds every request.
	Fresh, Complete bool
	// Serving is when kube-apiserver began to serve, or 0 if the log does not show it starting.
	Serving time.Duration
	// Held is when the disk was stalled. Quiet is wider: it is when an inferred request might
	// have been slow enough to be logged.
	Held, Quiet schedule.Windows
	// Sampled is when etcd may have dropped lines.
	Sampled schedule.Windows
	// Logged has the requests of clients, in order. A stage that sends one takes a copy.
	Logged  []draft.Request
	Anchors []Anchor
	Notes   []string
}

// Read gathers the clues of s.
func Read(s *evidence.Scenario, span Span) (*Clues, error) {
	m, err := model.Load(s.Distribution)
	if err != nil {
		return nil, err
	}
	c := &Clues{
		Span: span, Scenario: s, Model: m, Held: schedule.Held(s), Logged: loggedOf(s),
		Fresh: s.Startup != nil && s.Startup.Fresh, Complete: s.Threshold == 0 && s.Source != evidence.SourceAPIServer && s.Source != evidence.SourceModel,
	}
	if i := slices.IndexFunc(s.Marks, func(m evidence.Mark) bool { return m.Kind == evidence.MarkServing }); i >= 0 {
		c.Serving = max(s.Marks[i].T.Duration(), 0)
	}
	slow := slices.Clone(c.Held)
	for i := range c.Logged {
		if d := &c.Logged[i]; d.Logged.Writes() && !c.Complete {
			slow = append(slow, schedule.Window{From: d.At, To: d.End()})
		}
	}
	for i := range slow {
		slow[i].From -= stallLead
	}
	for _, second := range s.Sampled {
		c.Sampled = append(c.Sampled, schedule.Window{From: second.Duration(), To: second.Duration() + time.Second})
	}
	c.Quiet, c.Sampled = schedule.Merge(slow), schedule.Merge(c.Sampled)
	c.Anchors = anchorsOf(c)
	pinOldReads(c.Logged, c.Anchors)
	if c.Cluster, c.Notes, err = identify(s, c.Logged, m); err != nil {
		return nil, err
	}
	m.KeepTo(c.Generation)
	c.Anchors = withRecalled(c)
	c.Setup = setupOf(c)
	return c, nil
}

// loggedOf drafts each logged request that a client sent.
func loggedOf(s *evidence.Scenario) []draft.Request {
	logged := make([]draft.Request, 0, len(s.Requests))
	for i := range s.Requests {
		e := &s.Requests[i]
		if e.Internal {
			continue
		}
		d := draft.Request{Request: schedule.Request{
			At: max(e.T.Duration(), 0), Op: e.Op, Verb: e.Verb, Key: string(e.Key), RangeEnd: string(e.RangeEnd),
			Lose:  e.Op == evidence.OpTxn && e.Outcome == evidence.OutcomeConflict && e.Verb != evidence.VerbRead,
			Limit: e.Limit, CountOnly: e.CountOnly, KeysOnly: e.KeysOnly, Serializable: e.Serializable,
			ValueSize: e.ValueSize, More: e.More, TTLSeconds: e.TTLSeconds, Origin: schedule.OriginLogged, Logged: e, Phase: draft.PhaseSteady,
		}}
		if d.Key == "" && d.RangeEnd != "" {
			d.Key = "\x00"
		}
		if s.KeyPrefix == "" {
			d.Client = e.Conn
		}
		// A revoke gets a lease of its own: one with keys attached would delete them unplanned.
		if e.Lease != 0 && e.Op != evidence.OpLeaseRevoke {
			d.LeaseName = strconv.FormatInt(e.Lease, 10)
		}
		logged = append(logged, d)
	}
	slices.SortStableFunc(logged, func(a, b draft.Request) int { return cmp.Compare(a.At, b.At) })
	nameByRevision(logged)
	resolveOverlaps(logged)
	return logged
}

// nameByRevision gives a keyless write the key of a later one that compared with its revision.
func nameByRevision(logged []draft.Request) {
	followers := map[int64]*draft.Request{}
	for i := range logged {
		if d := &logged[i]; d.Key != "" && d.Logged.ModRevision > 0 {
			followers[d.Logged.ModRevision] = d
		}
	}
	for i := range logged {
		if next := followers[logged[i].Logged.Revision]; next != nil && logged[i].Nameless() {
			logged[i].GuessAs(next.Key, next.ValueSize)
		}
	}
}

// resolveOverlaps settles which of two overlapping compares of one key won. The log does not
// say whether a write that failed was applied; beside another it cannot have been. Nor does
// kube-apiserver's say that a create found its key taken.
func resolveOverlaps(logged []draft.Request) {
	last := map[string]*draft.Request{}
	for i := range logged {
		d := &logged[i]
		if d.Key == "" || d.Op != evidence.OpTxn || !d.Wins() || d.Verb == evidence.VerbWrite {
			continue
		}
		if before := last[d.Key]; before != nil && before.End() > d.At {
			if d.Lose = d.Failed() || d.Verb == evidence.VerbCreate && before.Verb == d.Verb && !before.Failed(); d.Lose {
				continue
			}
			before.Lose = before.Failed()
		}
		last[d.Key] = d
	}
}

// Doubts says what the log lacks, and so how much of an inferred load is assumption.
func (c *Clues) Doubts() []string {
	const fewRequests = 5
	var notes []string
	if c.Model.Note != "" && c.Keys != "" {
		notes = append(notes, c.Model.Note)
	}
	switch last := len(c.Anchors) - 1; {
	case last < 0 && c.Fresh && c.Keys != "":
		notes = append(notes, "The log gives no revision, so the amount of load is that of a typical start-up, not a measurement of this one.")
	case last < 1 && !c.Fresh:
		notes = append(notes, "Little is known: the log gives no two revisions, so the rate of writes is unknown and may have been far higher.")
	case last >= 0 && c.End-c.Anchors[last].At > 10*time.Second:
		notes = append(notes, fmt.Sprintf("The log gives no revision after %.0f s, so the load from then on is assumed.", c.Anchors[last].At.Seconds()))
	}
	if len(c.Logged) < fewRequests {
		notes = append(notes, fmt.Sprintf("Little is known: the log shows only %d of the requests, and all the rest is assumed.", len(c.Logged)))
	}
	if cluster := c.Scenario.Cluster; cluster != nil && cluster.Pooled {
		notes = append(notes, "Each logged request goes to the member that logged it, and all others take the members in turn.")
	} else if c.Sharers > 1 {
		notes = append(notes, fmt.Sprintf("kube-apiserver is taken to have spread its calls over all %d members. The plan sends them all, on all those connections, to one.", c.Sharers))
	} else if c.Scenario.Members > 1 {
		notes = append(notes, "The cluster had several members. The plan sends the writes of all of them to one.")
	}
	if c.Scenario.Source == evidence.SourceAPIServer {
		notes = append(notes, "A kube-apiserver log gives no value sizes: they are typical ones.")
	}
	return notes
}
