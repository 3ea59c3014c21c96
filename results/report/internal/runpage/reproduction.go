package runpage

import (
	"slices"

	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/internal/verdict"
	"github.com/etcdreplay/etcd-replay/results/report/internal/doc"
	"github.com/etcdreplay/etcd-replay/results/report/internal/plots"
)

const (
	// A reproduction below goodScore is shown as doubtful.
	goodScore = 0.8
	// Up to openMisses are listed in the open, and no more than listedMisses at all.
	openMisses   = 12
	listedMisses = 200
)

// reproduction opens a report whose runs held production's stalls.
func reproduction(runs []*summary.Run, withPlot bool) []doc.Block {
	judged, total := summary.Reproduced(runs)
	if len(judged) == 0 {
		return nil
	}
	blocks := []doc.Block{doc.Heading("Reproduction"), scoreVerdict(runs, judged, total)}
	if withPlot {
		blocks = append(blocks, doc.Figure{Chart: plots.Reproduction(judged, total)})
	}
	if len(judged) > 1 {
		blocks = append(blocks, scoreTable(judged, total))
	}
	misses := doc.Table{Head: []string{"missed request", "at", "production", "replay", "likely cause"}}
	for _, r := range judged {
		for _, miss := range r.Baseline.Reproduction.Misses {
			name := string(miss.Op) + " " + string(miss.Key)
			if slices.Contains(miss.Guessed, "key") {
				name += " (key guessed)"
			}
			if len(judged) > 1 {
				name = r.Name + ": " + name
			}
			if len(misses.Rows) < listedMisses {
				misses.Add(name, phrase.Clock(miss.T), phrase.Time(miss.Logged), timeOrAbsent(miss.Replayed), miss.Cause)
			}
		}
	}
	switch count := total.Requests - total.Within; {
	case count > len(misses.Rows):
		blocks = append(blocks, doc.Fold{Summary: "The first " + phrase.Count(len(misses.Rows)) + " of " + phrase.Count(count) + " misses", Blocks: []doc.Block{misses}})
	case count > openMisses:
		blocks = append(blocks, doc.Fold{Summary: "The " + phrase.Count(count) + " misses and their likely causes", Blocks: []doc.Block{misses}})
	case count > 0:
		blocks = append(blocks, misses)
	}
	return blocks
}

func scoreVerdict(runs, judged []*summary.Run, total summary.Score) doc.Verdict {
	v := doc.Verdict{Tone: doc.Good, Headline: verdict.Reproduction(total) + ".", Lines: []string{
		"Only etcd's disk syncs were held, at the times recovered from the log. No request or reply was delayed.",
	}}
	if slices.ContainsFunc(judged, func(r *summary.Run) bool { return r.Stored.Faults.Repeated }) {
		v.Lines[0] = "Pauses, defragmentations or compactions of the log were repeated, and syncs were held where the disk may have been the cause."
	}
	if slices.ContainsFunc(judged, func(r *summary.Run) bool { return len(r.Stored.Faults.Links) > 0 }) {
		v.Lines[0] = "The links between members were delayed or cut, and syncs were held, at the times recovered from the logs. No client's connection was touched."
	}
	if total.Share() < goodScore {
		v.Tone = doc.Warn
	}
	for _, r := range runs {
		switch faults := &r.Stored.Faults; {
		case !faults.LoggedStalls:
		case upperBounds(r):
			v.Tone, v.Lines = doc.Warn, append(v.Lines, r.Name+" is left out: its load generator was late.")
		case !r.Stands.Latency:
			v.Tone, v.Lines = doc.Warn, append(v.Lines, r.Name+" is left out: its run is invalid.")
		case !slices.Contains(judged, r):
		case r.Stored.Partial != "":
			v.Tone, v.Lines = doc.Warn, append(v.Lines, r.Name+" counts only up to "+phrase.Clock(r.Stored.Elapsed)+": its run is partial.")
		case faults.SyncDelay > 0 || faults.Neighbor != nil || faults.PeerDelay > 0:
			v.Lines = append(v.Lines, r.Name+" ran under more than that: "+verdict.Faults(faults)+".")
		}
	}
	return v
}

func scoreTable(judged []*summary.Run, total summary.Score) doc.Table {
	table := doc.Table{Head: []string{"scenario", "logged requests", "within 25%", "share"}}
	add := func(name string, score summary.Score) {
		var tone doc.Tone
		if score.Share() < goodScore {
			tone = doc.Warn
		}
		table.AddToned(tone, name, phrase.Count(score.Requests), phrase.Count(score.Within), phrase.Percent(score.Share()))
	}
	for _, r := range judged {
		add(r.Name, r.Baseline.Reproduction.Score)
	}
	add("all", total)
	table.Rows[len(judged)].Tone = doc.Sum
	return table
}
