package runpage

import (
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/internal/verdict"
	"github.com/etcdreplay/etcd-replay/results/report/internal/doc"
	"github.com/etcdreplay/etcd-replay/results/report/internal/plots"
)

const listedElections = 100

func (s section) cluster() {
	if s.Cluster == nil {
		return
	}
	s.topic("The cluster")
	if !s.FlatOut() {
		s.figure(plots.Members(s.Run), "")
	}
	s.Add(memberTable(s.Run)...)
	s.Add(clusterDetails(s.Run)...)
}

// memberTable has the requests that each member was sent, and how it kept up.
func memberTable(r *summary.Run) []doc.Block {
	if r.Cluster == nil {
		return nil
	}
	table := doc.Table{Head: []string{"member", "at the start", "requests", "p50", "p90", "p99", "slowest", "over 100 ms", "longest lag", "silent"}}
	if upperBounds(r) {
		table.Head[0] = "member (upper bounds)"
	}
	for _, m := range r.Cluster.Members {
		d, slow, tone := m.Requests, phrase.Count(m.Requests.Over100ms), doc.Tone("")
		if r.FlatOut() {
			slow = doc.Absent
		}
		if m.Lost {
			tone = doc.Bad
		}
		table.AddToned(tone, m.Name, string(m.Role), phrase.Count(d.Count), timeOrAbsent(d.P50), timeOrAbsent(d.P90), timeOrAbsent(d.P99), timeOrAbsent(d.Max),
			slow, tenthsOrAbsent(m.LongestLag), tenthsOrAbsent(m.Silent))
	}
	return []doc.Block{table}
}

func tenthsOrAbsent(d units.Millis) string {
	if d == 0 {
		return doc.Absent
	}
	return phrase.Tenths(d)
}

// clusterDetails follow the memberTable, but for the terminal.
func clusterDetails(r *summary.Run) []doc.Block {
	c := r.Cluster
	if c == nil {
		return nil
	}
	note := "A request counts for the member that it was last sent to. A lag is how long an entry that was committed waited for the member to apply it. " +
		"Lag, silence and elections come from each member's status, asked ten times a second; a dash means that none was seen."
	reached := int64(0)
	for _, m := range c.Members {
		reached += m.Requests.Count
	}
	if rest := r.Stored.Requests - reached; rest > 0 {
		note += " The rows leave out " + phrase.Counted(rest, "request") + " that opened a watch or reached no member."
	}
	blocks := []doc.Block{doc.Note(note), memberServers(r)}
	if len(c.Elections) > 0 {
		table := doc.Table{Head: []string{"election won at", "by", "from", "which", "term", "without a leader"}}
		for _, e := range c.Elections[:min(len(c.Elections), listedElections)] {
			trouble := doc.Absent
			if e.During != "" {
				trouble = verdict.Trouble(e.During)
			}
			table.Add(phrase.Clock(e.T), r.Stored.Cluster.Name(e.To), r.Stored.Cluster.Name(e.From), trouble, phrase.Count(int64(e.Term)), phrase.Tenths(e.Leaderless))
		}
		blocks = append(blocks, table, doc.Note("The time without a leader counts from the fault that deposed the old one, or else from its last commit or from when a majority lost it. summary.json has every election."))
	}
	if c.AgreedAt > 0 {
		return append(blocks, doc.Text("At the end the members' stores were the same, at revision "+phrase.Count(c.AgreedAt)+"."))
	}
	return append(blocks, doc.Text("The members' stores were not shown to be the same at the end."))
}

// memberServers has what each member ran on and used. A column of which nothing is known is left out.
func memberServers(r *summary.Run) doc.Table {
	head := []string{"member", "disk", "endpoint", "WAL syncs", "slowest", "commits", "slowest", "CPU time", "peak memory", "database"}
	bytes := func(n int64) string {
		if n == 0 {
			return doc.Absent
		}
		return phrase.Bytes(n)
	}
	var rows [][]string
	for i, m := range r.Cluster.Members {
		row, server := slices.Repeat([]string{doc.Absent}, len(head)), &m.Stored.Server
		row[0], row[7], row[8], row[9] = m.Name, timeOrAbsent(units.Millis(server.CPU)), bytes(server.PeakRSS), bytes(server.DBSize)
		if m.Disk != nil {
			row[1] = device(m.Disk)
		}
		if remote := r.Stored.Remote; remote != nil && i < len(remote.Endpoints) {
			row[2] = remote.Endpoints[i]
		}
		for _, kind := range m.Syncs {
			column := 3
			if kind.IsCommit() {
				column = 5
			}
			row[column], row[column+1] = phrase.Count(kind.Count), kind.Slowest.String()
		}
		rows = append(rows, row)
	}
	table := doc.Table{Rows: make([]doc.Row, len(rows))}
	for column, name := range head {
		if slices.ContainsFunc(rows, func(row []string) bool { return row[column] != doc.Absent }) {
			table.Head = append(table.Head, name)
			for i, row := range rows {
				table.Rows[i].Cells = append(table.Rows[i].Cells, row[column])
			}
		}
	}
	return table
}
