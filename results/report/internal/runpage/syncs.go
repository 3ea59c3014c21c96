package runpage

import (
	"fmt"
	"slices"

	"github.com/etcdreplay/etcd-replay/results/internal/bracket"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/internal/syncs"
	"github.com/etcdreplay/etcd-replay/results/internal/verdict"
	"github.com/etcdreplay/etcd-replay/results/report/internal/doc"
)

func syncTable(r *summary.Run) []doc.Block {
	if len(r.Syncs) == 0 {
		return nil
	}
	rows := slices.Clone(r.Syncs)
	if r.Cluster != nil {
		rows = nil
		for _, m := range r.Cluster.Members {
			rows = append(rows, m.Syncs...)
		}
	}
	table, note := syncRows(append(rows, r.Writing, r.Resting), r.Stands.Server)
	if r.Stored.Remote != nil {
		note += " They are all of a member's syncs while the clock ran, whichever client caused them."
	}
	if faults := &r.Stored.Faults; faults.SyncDelay > 0 || len(faults.Held) > 0 {
		note += " These times include what was injected, so they do not judge the disk."
	} else if faults.Modelled() {
		note += " These times come from a model, so they do not judge the real disk."
	}
	return []doc.Block{table, doc.Note(note)}
}

// pooledSyncs is what several runs show of their disk together.
func pooledSyncs(runs []*summary.Run, withTable bool) []doc.Block {
	rows := summary.PooledSyncs(runs)
	if len(rows) == 0 {
		return nil
	}
	blocks := []doc.Block{doc.Text(fmt.Sprintf("%s, over all %s: %s.",
		verdict.DiskName(&runs[0].Stored.Faults), phrase.Counted(len(runs), "run"), verdict.SyncStandings(rows)))}
	if withTable {
		table, _ := syncRows(rows, true)
		blocks = append(blocks, table)
	}
	return blocks
}

func syncRows(rows []syncs.Row, judged bool) (table doc.Table, note string) {
	note = "etcd asks that 99 in 100 WAL syncs take under 10 ms, and backend commits under 25 ms. "
	exact := slices.ContainsFunc(rows, func(row syncs.Row) bool { return row.Exact != nil })
	if exact {
		table.Head = []string{"each one timed", "count", "mean", "p50", "p90"}
		note += "A commit counts from the start of its first sync to the end of its last. "
	} else {
		table.Head = []string{"as etcd timed it", "count", "mean"}
		note += "It counts them in buckets that double, so times and counts are ranges. "
	}
	table.Head = append(table.Head, "p99", "slowest", "over 100 ms", "p99 limit", "over the limit", "p99 is")
	ranges := ""
	for _, row := range rows {
		if row.Count == 0 {
			continue
		}
		cells := []string{row.Name, phrase.Count(row.Count), phrase.Time(row.Mean)}
		if row.Member != "" {
			cells[0] = row.Member + ": " + row.Name
		}
		if exact && row.Exact == nil {
			cells = append(cells, doc.Absent, doc.Absent)
			ranges = "The ranges are etcd's own buckets, which also count its work before the syncs. "
		} else if exact {
			cells = append(cells, timeOrAbsent(row.Exact.P50), timeOrAbsent(row.Exact.P90))
		}
		tone, p99, standing := doc.Tone(""), doc.Absent, string(row.Standing)
		if row.P99 != nil {
			p99 = row.P99.String()
		}
		switch {
		case !judged:
			standing = "not judged"
		case row.Standing == bracket.Over:
			tone = doc.Warn
		case row.P99 == nil:
			standing = "unknown: too few"
		}
		table.AddToned(tone, append(cells, p99, row.Slowest.String(), row.Over100ms.String(), phrase.Time(row.Limit), row.OverLimit.String(), standing)...)
	}
	return table, note + ranges + "A p99 needs 1,000 of them, which --duration gives."
}
