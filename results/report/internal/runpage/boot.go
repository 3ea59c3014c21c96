package runpage

import (
	"fmt"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/internal/verdict"
	"github.com/etcdreplay/etcd-replay/results/report/internal/doc"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

func (s section) boot() {
	if s.Boot == nil {
		return
	}
	s.topic("etcd's start")
	s.Add(bootTable(s.Run)...)
	run, boot := s.Stored, s.Stored.Boot
	facts := doc.Facts{
		{"Before it", fmt.Sprintf("%s, with %s entries in the WAL after its last snapshot", verdict.Stop(boot.Killed), phrase.Count(boot.WALEntries))},
		{"Files", fmt.Sprintf("%s of database and WAL; %s were read from the disk", phrase.Bytes(boot.FileBytes), phrase.Bytes(boot.ReadBytes))},
	}
	if run.Store != nil {
		facts = append(facts, [2]string{"Store", phrase.Counted(run.Store.Keys, "key") + " in a file of " + phrase.Bytes(run.Store.Bytes)})
	}
	if boot.ListsServed > 0 {
		facts = append(facts, [2]string{"First lists", fmt.Sprintf("%s, which took %s in all; the last was served at %s",
			phrase.Counted(boot.FirstLists, "page"), phrase.Time(boot.ListTime), phrase.Time(boot.ListsServed))})
	}
	if name := "Peak memory"; run.Server.PeakRSS > 0 {
		if s.Cluster != nil {
			name += " of the largest member"
		}
		facts = append(facts, [2]string{name, phrase.Bytes(run.Server.PeakRSS) + ", from this start to the run's end, with the mapped database"})
	}
	s.Add(facts)
	note := "Stalls, delays and the competing writer begin once etcd is ready. The plan sets when each first list leaves."
	if boot.ElectionWait > 0 {
		note = "Before the leader is elected lies a random wait, here " + phrase.Time(boot.ElectionWait) + ". " + note
	}
	if s.Cluster != nil {
		note += " The members started together. The steps are those of the slowest to load its store, and “ready” is when all were."
	} else if s.Scenario.Members > 1 && s.Boot.Ready().Production > 0 {
		note += " Production's member also had to wait for the others."
	}
	s.Add(doc.Note(note))
}

// bootTable has etcd's milestones, beside production's if the log has those.
func bootTable(r *summary.Run) []doc.Block {
	if r.Boot == nil {
		return nil
	}
	names := map[string]string{
		evidence.MarkBackendOpened: "database opened", evidence.MarkStoreRestored: "WAL read and index built",
		evidence.MarkLeaderElected: "leader elected", evidence.MarkReady: "ready",
	}
	cell := func(d units.Millis) string {
		if d == 0 {
			return "-"
		}
		return phrase.Time(d)
	}
	columns := 2
	for _, step := range r.Boot.Steps {
		if step.Production > 0 {
			columns = 3
		}
	}
	table := doc.Table{Head: []string{"after etcd's first line", "here", "in production"}[:columns]}
	for _, step := range r.Boot.Steps {
		table.Add([]string{names[step.Kind], cell(step.Replay), cell(step.Production)}[:columns]...)
	}
	return []doc.Block{table}
}
