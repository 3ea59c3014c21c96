package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/etcdreplay/etcd-replay/results/internal/comparison"
	"github.com/etcdreplay/etcd-replay/results/internal/metric"
	"github.com/etcdreplay/etcd-replay/results/internal/percent"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/report/internal/doc"
)

// room is how much of each kind an answer shows. The rest is counted.
type room struct{ worse, reasons, warnings int }

var (
	// With the rest of a failed night's answer, these fill 24 lines.
	screenRoom = room{worse: 4, reasons: 2, warnings: 1}
	// quietRoom is for a screen on which nothing is worse.
	quietRoom   = room{reasons: 8, warnings: 3}
	summaryRoom = room{worse: 12, reasons: 5, warnings: 2}
)

// first cuts lines down to most, and says how many more there are.
func first(lines []string, most int, noun string) []string {
	if len(lines) <= most {
		return lines
	}
	lines, more := slices.Clone(lines[:most]), len(lines)-most
	lines[most-1] += fmt.Sprintf(" (%s in the report)", phrase.Counted(more, "more "+noun))
	return lines
}

// findings is what is worse, the worst first, and then the other reasons and the warnings.
func findings(c *judged, most room) (blocks []doc.Block) {
	worse := c.Worse()
	if len(worse) > 0 {
		blocks = append(blocks, worseTable(worse, most.worse))
	}
	lines := first(c.Reasons[min(len(worse), len(c.Reasons)):], most.reasons, "finding")
	if len(c.NotNeeded()) > 0 {
		lines = append(slices.Clip(lines), "Accepted, and no longer needed: "+phrase.List(first(c.NotNeeded(), 3, "change")))
	}
	if len(lines) > 0 {
		blocks = append(blocks, doc.List(lines))
	}
	for _, warning := range first(c.Warnings, most.warnings, "warning") {
		blocks = append(blocks, doc.Callout{Tone: doc.Warn, Text: warning})
	}
	return blocks
}

func hasProfiles(r comparison.Regression) bool { return len(r.Profiles) > 0 }

func worseTable(worse []comparison.Regression, most int) doc.Table {
	table := doc.Table{Head: []string{"scenario", "is worse in", "by", "from", "to"}}
	if slices.ContainsFunc(worse, hasProfiles) {
		table.Head = append(table.Head, "grew most in")
	}
	for _, r := range worse[:min(len(worse), most)] {
		name, change := r.Case.Name, percent.Signed(r.Change)
		if len(r.Case.Arms) > 2 {
			name += ", " + r.Arm.Name
		}
		if r.Accepted != nil {
			change += ", accepted up to " + percent.Signed(r.Accepted.Bound)
		}
		table.AddToned(doc.Bad, name, r.Label, change, inUnit(r.Base, r.Unit), inUnit(r.Effect.Arm, r.Unit), grewMost(r.Profiles))
	}
	if len(worse) > most {
		table.Add(fmt.Sprintf("and %d more", len(worse)-most))
	}
	return table
}

// comparisonBrief is summary.md: the verdict and what is worse, and all else folded away.
func comparisonBrief(c *judged) *doc.Document {
	whole := comparisonDocument(c)
	d := &doc.Document{Title: c.Headline, Subtitle: whole.Title + "; " + whole.Subtitle}
	fold := func(summary string, blocks ...doc.Block) {
		if len(blocks) > 0 {
			d.Add(doc.Fold{Summary: summary, Blocks: blocks})
		}
	}
	if c.Disks != nil {
		d.Add(whyEach(c.Disks.Disks))
	}
	d.Add(findings(c, summaryRoom)...)
	d.Add(bisectBlocks(c)...)
	fold("Where it went", whereItWent(c)...)
	fold("If it is known and meant", acceptBlocks(c)...)
	fold("Every finding, warning and note", whole.Blocks...)
	for _, cs := range c.Cases {
		var blocks []doc.Block
		for _, ct := range cs.Contrasts {
			blocks = append(blocks, contrastBlocks(ct)...)
			if slices.ContainsFunc(ct.Effects, func(e comparison.Effect) bool { return e.Role == metric.Info }) {
				blocks = append(blocks, doc.Subheading("Metrics that do not gate"), effectsTable(ct, false))
			}
		}
		fold(caseTitle(cs), blocks...)
	}
	if c.History != nil {
		verdict := historyVerdict(c.History)
		fold("History: "+verdict.Headline, verdict)
	}
	fold("How to read this", comparisonMethod(c))
	return d
}

// printComparison writes the answer for a terminal. That of one scenario has its metrics before it,
// and that of several is cut to one screen.
func printComparison(w io.Writer, c *judged) error {
	worse, blocks := c.Worse(), []doc.Block{}
	profiled := slices.IndexFunc(worse, hasProfiles)
	if len(c.Cases) > 1 && c.Disks == nil {
		most := map[bool]room{true: screenRoom, false: quietRoom}[len(worse) > 0]
		blocks = append([]doc.Block{doc.Heading("Answer"), doc.Subheading(c.Headline)}, findings(c, most)...)
		if c.History != nil && len(worse) == 0 {
			blocks = append(blocks, doc.Text(historyVerdict(c.History).Headline))
		}
	} else {
		for _, cs := range c.Cases {
			blocks = append(blocks, doc.Heading(caseTitle(cs)))
			for _, ct := range cs.Contrasts {
				blocks = append(blocks, contrastBlocks(ct)...)
			}
		}
		if c.History != nil {
			blocks = append(blocks, doc.Heading("History"), historyVerdict(c.History))
		}
		blocks = slices.Concat(blocks, []doc.Block{doc.Heading("Answer")}, comparisonDocument(c).Blocks)
		if profiled >= 0 {
			blocks = append(blocks, worseTable(worse, screenRoom.worse))
		}
	}
	if profiled >= 0 {
		r := worse[profiled]
		blocks = append(blocks, doc.Text(fmt.Sprintf("To look into %s in %s:", r.Label, r.Case.Name)), pprofCommand(c.Dir, r.Profiles[0]))
	}
	blocks = append(blocks, bisectBlocks(c)...)
	if entries := acceptBlocks(c); len(c.Cases) == 1 {
		blocks = append(blocks, entries...)
	} else if entries != nil {
		blocks = append(blocks, doc.Text("If it is known and meant, "+markdownFile+" has the entries for --accept."))
	}
	return doc.Print(w, blocks...)
}
