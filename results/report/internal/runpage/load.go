package runpage

import (
	"fmt"

	"github.com/etcdreplay/etcd-replay/internal/story"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/internal/verdict"
	"github.com/etcdreplay/etcd-replay/results/report/internal/doc"
	"github.com/etcdreplay/etcd-replay/results/report/internal/plots"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

const (
	listedGroups = 40
	listedNotes  = 50
)

func (s section) load() {
	if s.Load.Total() == 0 {
		return
	}
	s.topic("Load")
	s.Add(doc.Text(origins(s.Run)))
	if bytes := s.Stored.PlanBytes; bytes.Planned > 0 {
		s.Add(doc.Text(story.Written(bytes) + "."))
	}
	s.figure(plots.Load(s.Run), "")
	s.Add(s.groupTable("phase", s.Load.Phases))
	s.Add(doc.Fold{Summary: "By resource", Blocks: []doc.Block{s.groupTable("resource", s.Load.Resources)}})
	var notes doc.List
	for _, source := range [][]string{s.Scenario.Notes, s.Stored.PlanNotes} {
		for _, note := range source[:min(len(source), listedNotes)] {
			notes = append(notes, verdict.Sentence(note))
		}
	}
	if len(notes) > 0 {
		s.Add(doc.Fold{Summary: "What was assumed (" + phrase.Counted(len(notes), "note") + ")", Blocks: []doc.Block{notes}})
	}
	caption := ""
	if b := s.Baseline; b != nil && b.LoggedWrites > 0 {
		caption = fmt.Sprintf("%s of %s landed within 2%% or 3 revisions of where production's did.",
			phrase.Count(b.OnRevision), phrase.Counted(b.LoggedWrites, "logged write"))
		if b.OnRevision < b.LoggedWrites && verdict.Disturbed(&s.Stored.Faults) {
			slow := "disk"
			if s.Cluster != nil {
				slow = "cluster"
			}
			caption += " A slow " + slow + " gets fewer writes, as lease holders wait for one renewal before they send the next."
		}
	}
	if remote := s.Stored.Remote; remote != nil && remote.InUse {
		caption = "The cluster is in use, so its other clients' writes add revisions too."
	}
	s.figure(plots.Revisions(s.Run), caption)
}

// origins says how much of the load is evidence.
func origins(r *summary.Run) string {
	load := r.Load
	share := func(count int64) string {
		return phrase.Count(count) + " (" + phrase.Percent(float64(count)/float64(max(load.Total(), 1))) + ")"
	}
	text := "Of " + phrase.Counted(load.Total(), "request") + ", "
	switch {
	case load.Declared == load.Total():
		return text + "all were declared in the scenario. The load is synthetic: no cluster was seen to send it."
	case r.Scenario.Source == scenarios.SourceModel && load.Declared == 0:
		return text + "all come from the model of a restart. No cluster was seen to send them."
	case load.Declared > 0:
		text += share(load.Declared) + " were declared in the scenario and are synthetic, "
	}
	text += share(load.Logged) + " came from the log, and " + share(load.Inferred) + " were inferred from its clues and from what every start-up does."
	if load.Guessed > 0 {
		text += " For " + phrase.Count(load.Guessed) + " of the logged ones, something that the log hides, such as the key or size, was guessed."
	}
	return text
}

func (s section) groupTable(subject string, groups []*summary.Group) doc.Table {
	if len(groups) > listedGroups {
		rest := &summary.Group{Name: phrase.Count(len(groups)-listedGroups+1) + " more"}
		for _, g := range groups[listedGroups-1:] {
			rest.Logged, rest.Inferred, rest.Declared = rest.Logged+g.Logged, rest.Inferred+g.Inferred, rest.Declared+g.Declared
			rest.Writes, rest.Bytes = rest.Writes+g.Writes, rest.Bytes+g.Bytes
		}
		groups = append(groups[:listedGroups-1:listedGroups-1], rest)
	}
	table := doc.Table{Head: []string{subject, "requests", "writes", "bytes written", "logged", "inferred"}}
	if s.Load.Declared > 0 {
		table.Head = append(table.Head, "declared")
	}
	for _, g := range groups {
		table.Add(g.Name, phrase.Count(g.Total()), phrase.Count(g.Writes), phrase.Bytes(g.Bytes),
			phrase.Count(g.Logged), phrase.Count(g.Inferred), phrase.Count(g.Declared))
	}
	return table
}
