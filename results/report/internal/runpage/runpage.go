// Package runpage lays out the report of one or several runs: in full for the page, and in
// brief for Markdown and the terminal.
package runpage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/internal/slug"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/internal/verdict"
	"github.com/etcdreplay/etcd-replay/results/report/internal/chart"
	"github.com/etcdreplay/etcd-replay/results/report/internal/doc"
)

// method says how the runs were made, and so what they cannot show.
func method(runs []*summary.Run) string {
	parts := []string{"Latency counts from when a request was due, on the client's clock; a log's times are the server's."}
	for _, r := range runs {
		limit := "The replay runs one etcd member on loopback, so it says nothing of a cluster's network or replication."
		if r.Stored.Remote != nil {
			limit = "On a cluster that already runs, request times include the network between this machine and the members. Their disks and machines are seen only through their /metrics."
		} else if r.Cluster != nil {
			limit = "The members run on one machine and share its CPUs with the load generator. Their links are loopback, with only the faults that were asked for."
		}
		if !slices.Contains(parts, limit) {
			parts = append(parts, limit)
		}
	}
	return strings.Join(parts, " ")
}

// Page is the whole report.
func Page(runs []*summary.Run) *doc.Document {
	d := newDocument(runs)
	d.Add(alarms(runs)...)
	d.Add(reproduction(runs, true)...)
	if len(runs) > 1 || slices.ContainsFunc(d.Blocks, isHeading) {
		d.Add(doc.Heading("Verdict"))
	}
	for _, r := range runs {
		d.Add(answer(r, runs)...)
	}
	d.Add(pooledSyncs(runs, true)...)
	for _, r := range runs {
		s := section{Run: r, Document: d, alone: len(runs) == 1}
		s.all()
	}
	d.Add(doc.Note(method(runs)))
	return d
}

// Brief is the report for a ticket: no plots, so that it can be pasted alone.
func Brief(runs []*summary.Run) *doc.Document {
	d := newDocument(runs)
	d.Add(alarms(runs)...)
	d.Add(reproduction(runs, false)...)
	d.Add(pooledSyncs(runs, true)...)
	for _, r := range runs {
		d.Add(doc.Heading(r.Name))
		d.Add(answer(r, runs)...)
		d.Add(latencyTable(r)...)
		d.Add(memberTable(r)...)
		d.Add(clusterDetails(r)...)
		details := bootTable(r)
		if r.Baseline != nil && len(r.Baseline.Tails) > 0 {
			details = append(details, tailTable(r)...)
		}
		if r.Stands.Server && len(r.Leases) > 0 {
			details = append(details, leaseTable(r)...)
		}
		details = append(details, syncTable(r)...)
		details = append(details, causeTable(r)...)
		details = append(details, doc.Text(origins(r)), tested(r), flagTable(r))
		d.Add(doc.Fold{Summary: "Details, and what was tested", Blocks: details})
	}
	d.Add(doc.Note(fewSamples + " " + method(runs)))
	return d
}

// Terminal is each run's verdict and table. What spans the runs comes last, where the eye is.
func Terminal(runs []*summary.Run) []doc.Block {
	blocks := alarms(runs)
	for _, r := range runs {
		blocks = append(blocks, answer(r, runs)...)
		blocks = append(blocks, latencyTable(r)...)
		blocks = append(blocks, memberTable(r)...)
	}
	if slices.ContainsFunc(runs, func(r *summary.Run) bool { return len(r.Latency) > 0 }) {
		blocks = append(blocks, doc.Note("Times count from when a request was due. "+fewSamples))
	}
	blocks = append(blocks, pooledSyncs(runs, false)...)
	if judged, total := summary.Reproduced(runs); len(runs) > 1 && len(judged) > 0 {
		blocks = append(blocks, scoreVerdict(runs, judged, total), scoreTable(judged, total))
	}
	return blocks
}

func isHeading(b doc.Block) bool {
	_, ok := b.(doc.Heading)
	return ok
}

func newDocument(runs []*summary.Run) *doc.Document {
	d := &doc.Document{Title: phrase.Counted(len(runs), "replay")}
	if len(runs) <= 3 {
		var names []string
		for _, r := range runs {
			names = append(names, r.Name)
		}
		d.Title = "Replay of " + phrase.List(names)
	}
	// The subtitle holds only what is true of every run.
	var shared []string
	for _, fact := range []func(*summary.Run) string{
		func(r *summary.Run) string { return "etcd " + r.Stored.EtcdVersion },
		func(r *summary.Run) string { return members(r.Stored) },
		func(r *summary.Run) string { return sharedDevice(r.Stored) },
		func(r *summary.Run) string {
			if r.Stored.Remote != nil {
				return "sent from " + r.Stored.Machine.Host
			}
			return r.Stored.Machine.Host
		},
		func(r *summary.Run) string { return speed(r.Stored) },
	} {
		if first := fact(runs[0]); first != "" && !slices.ContainsFunc(runs, func(r *summary.Run) bool { return fact(r) != first }) {
			shared = append(shared, first)
		}
	}
	d.Subtitle = strings.Join(append(shared, started(runs[0].Stored)), " · ")
	return d
}

// alarms gives each alarm once, above everything else.
func alarms(runs []*summary.Run) []doc.Block {
	var blocks []doc.Block
	for _, r := range runs {
		for _, alarm := range verdict.Of(r).Alarms {
			if block := doc.Block(doc.Callout{Tone: doc.Bad, Text: alarm}); !slices.Contains(blocks, block) {
				blocks = append(blocks, block)
			}
		}
	}
	return blocks
}

// answer is a run's verdict. Advice that an earlier run of the report has given is not repeated.
func answer(r *summary.Run, runs []*summary.Run) []doc.Block {
	v := verdict.Of(r)
	block := doc.Verdict{Tone: tone(v.Status), Headline: v.Headline, Lines: v.Lines}
	for _, warning := range v.Warnings {
		block.Lines = append(block.Lines, "Warning: "+warning)
	}
	if v.Advice != "" && !slices.ContainsFunc(runs[:slices.Index(runs, r)], func(earlier *summary.Run) bool { return verdict.Of(earlier).Advice == v.Advice }) {
		block.Lines = append(block.Lines, v.Advice)
	}
	return []doc.Block{block}
}

func tone(status verdict.Status) doc.Tone {
	switch status {
	case verdict.Invalid, verdict.LeaseLost:
		return doc.Bad
	case verdict.Unjudged, verdict.Degraded, verdict.Partial, verdict.Slow:
		return doc.Warn
	case verdict.Survived:
		return doc.Good
	}
	return ""
}

// section writes one run's part of the page.
type section struct {
	*summary.Run
	*doc.Document
	// alone means that the report has no other run, so that its topics are the page's parts.
	alone bool
}

func (s section) all() {
	if !s.alone {
		s.Add(doc.Heading(s.Name))
	}
	if !s.Stands.Server {
		s.Add(doc.Callout{Tone: doc.Bad, Text: "This run is invalid. What follows may help to find out why, and supports no conclusion."})
	}
	s.cluster()
	s.boot()
	s.latency()
	s.baseline()
	s.leases()
	s.drift()
	s.disk()
	s.machine()
	s.load()
	s.tested()
}

func (s section) topic(name string) {
	if s.alone {
		s.Add(doc.Heading(name))
	} else {
		s.Add(doc.Subheading(name))
	}
}

// figure names a plot for its run, and marks it so that it cannot mislead when it travels alone.
func (s section) figure(c *chart.Chart, caption string) {
	c.Name, c.Title = slug.Of(s.Name)+"-"+c.Name, s.Name+": "+strings.ToLower(c.Title[:1])+c.Title[1:]
	var marks []string
	if !s.Stands.Server {
		marks = append(marks, "INVALID RUN")
	} else if !s.Stands.Latency {
		marks = append(marks, "sent up to "+phrase.Time(s.Stored.Lateness.Max)+" late")
	}
	if s.Stored.Partial != "" {
		marks = append(marks, "partial run")
	}
	if len(verdict.Of(s.Run).Alarms) > 0 {
		marks = append(marks, "no disk was tested")
	}
	if s.Cluster != nil {
		marks = append(marks, phrase.Counted(s.Cluster.Size, "member"))
	}
	if s.Stored.Faults.Modelled() {
		marks = append(marks, "modelled disk")
	}
	if s.Stored.Speed != 1 {
		marks = append(marks, speed(s.Stored))
	}
	if s.Scenario.Modelled() {
		marks = append(marks, "modelled load")
	}
	if s.Load.Declared > 0 {
		marks = append(marks, "synthetic load")
	}
	if len(marks) > 0 {
		c.Title += fmt.Sprintf(" (%s)", strings.Join(marks, ", "))
	}
	s.Add(doc.Figure{Chart: c, Caption: caption})
}
