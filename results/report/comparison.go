package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/etcdreplay/etcd-replay/results/gate"
	"github.com/etcdreplay/etcd-replay/results/internal/arms"
	"github.com/etcdreplay/etcd-replay/results/internal/comparison"
	"github.com/etcdreplay/etcd-replay/results/internal/disks"
	"github.com/etcdreplay/etcd-replay/results/internal/history"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/report/internal/doc"
	"github.com/etcdreplay/etcd-replay/results/report/internal/export"
)

// judged is the summary.json of a comparison.
type judged struct {
	Format int `json:"format"`
	*comparison.Comparison
	// Disks is there if the arms are on different disks or folders.
	Disks *disks.Answer `json:"disks,omitempty"`
	// History is there after a nightly run, and ends with that night.
	History *history.History `json:"history,omitempty"`
}

func judge(set *arms.Set) (c *judged, err error) {
	c = &judged{Format: 1, Comparison: comparison.Judge(set)}
	c.Blame()
	if c.Disks, err = disks.Of(c.Comparison); c.Disks != nil {
		c.Headline = map[bool]string{true: "PARTIAL. "}[c.Partial != ""] + c.Disks.Answer
	}
	return c, err
}

// openComparison judges the comparison in dir, and adds it to the history file if one is named.
func openComparison(dir, historyFile string) (c *judged, err error) {
	set, err := arms.Open(dir)
	if err != nil {
		return nil, err
	}
	if c, err = judge(set); err != nil {
		return nil, err
	}
	var added error
	if historyFile != "" {
		added = history.Add(historyFile, dir, c.Comparison)
	}
	c.History, err = history.OfNight(dir)
	return c, cmp.Or(added, err)
}

// Comparison judges the comparison in dir, writes its report there and prints the answer, all from
// one reading. If historyFile is not empty, the comparison is first added to it as a night.
func Comparison(dir, historyFile string, terminal io.Writer) (*gate.Verdict, error) {
	c, err := openComparison(dir, historyFile)
	if c == nil {
		return nil, err
	}
	return &gate.Verdict{Outcome: gate.Outcome(c.Gate), Reasons: c.Reasons}, errors.Join(err, drawingOf(c, writeComparison, printComparison, terminal)(dir))
}

// writeComparison writes report.html, summary.md, summary.json, junit.xml, the plots, perfdash/ and
// Go benchmark text: bench.txt with every arm, and a file for each arm under bench/.
func writeComparison(outDir string, c *judged) error {
	page := comparisonDocument(c)
	// The warnings follow the verdict, and a suite on a busy machine has screens of them.
	if from, to := 1+quietRoom.warnings, 1+len(c.Warnings); to > from+1 {
		page.Blocks = slices.Replace(page.Blocks, from, to, doc.Block(doc.Fold{Summary: phrase.Counted(to-from, "more warning"), Blocks: slices.Clone(page.Blocks[from:to])}))
	}
	if blocks := whereItWent(c); blocks != nil {
		page.Add(doc.Heading("Where it went"))
		page.Add(blocks...)
	}
	if blocks := slices.Concat(bisectBlocks(c), acceptBlocks(c)); len(blocks) > 0 {
		page.Add(doc.Heading("What next"))
		page.Add(blocks...)
	}
	for i, cs := range c.Cases {
		figures, err := comparisonSpectra(i, cs)
		if err != nil {
			return err
		}
		page.Add(doc.Heading(caseTitle(cs)))
		page.Add(figures...)
		for j, ct := range cs.Contrasts {
			page.Add(contrastBlocks(ct)...)
			if len(ct.Effects) > 0 {
				others := doc.Fold{Summary: "Metrics that do not gate", Blocks: []doc.Block{effectsTable(ct, false)}}
				page.Add(effectsFigure(fmt.Sprintf("effects-%d-%d", i+1, j+1), cs, ct), others, roundsFold(ct))
			}
		}
		page.Add(doc.Subheading("What was tested"), armsTable(cs))
	}
	if c.History != nil {
		page.Add(historyBlocks(c.History)...)
	}
	page.Add(doc.Heading("How to read this"), comparisonMethod(c))

	junit, err := export.JUnit(c.Comparison)
	files, perfdashErr := export.PerfdashFiles(c.Comparison)
	errs := []error{err, perfdashErr, publish(outDir, page, comparisonBrief(c), c)}
	files["junit.xml"] = junit
	maps.Copy(files, export.BenchmarkFiles(c.Comparison))
	for name, text := range files {
		errs = append(errs, replaceFile(filepath.Join(outDir, name), text))
	}
	return errors.Join(errs...)
}

// comparisonDocument begins a report with the answer and all that qualifies it.
func comparisonDocument(c *judged) *doc.Document {
	title := "A comparison with no whole round"
	if len(c.Cases) > 0 {
		var others []string
		for _, arm := range c.Cases[0].Arms[1:] {
			others = append(others, arm.Name)
		}
		title = phrase.List(others) + " against " + c.Cases[0].Arms[0].Name
	}
	method := "paired, in interleaved rounds"
	if !c.Paired {
		method = "unpaired"
	}
	d := &doc.Document{
		Title:    title + etcdsOf(c),
		Subtitle: fmt.Sprintf("%s; %s; gate: %s", c.Started.UTC().Format("2006-01-02 15:04 MST"), method, c.Gate),
	}
	tone := map[comparison.Gate]doc.Tone{comparison.GateClear: doc.Good, comparison.GateFailed: doc.Bad, comparison.GateUnjudged: doc.Warn}[c.Gate]
	if c.Disks != nil {
		tone = ""
	}
	d.Add(doc.Verdict{Tone: tone, Headline: c.Headline, Lines: c.Reasons})
	for _, warning := range c.Warnings {
		d.Add(doc.Callout{Tone: doc.Warn, Text: warning})
	}
	if c.Disks != nil {
		d.Add(diskBlocks(c.Disks)...)
	}
	for _, note := range c.Notes {
		d.Add(doc.Note(note))
	}
	return d
}

func caseTitle(cs comparison.Case) string {
	if cs.Speed == 1 {
		return cs.Name
	}
	return fmt.Sprintf("%s at speed %v", cs.Name, cs.Speed)
}

func comparisonMethod(c *judged) doc.Block {
	estimate := "A change is the trimmed mean of the rounds' log ratios, so one disturbed run does not move it."
	if !c.Paired {
		estimate = "A change is the difference of the two sides' trimmed means of logarithms, so one disturbed run does not move it."
	}
	return doc.List{
		"Each run gives one figure for each metric, and each arm's column is the median of these. " + estimate + " Latency is the client's, from when a request was due.",
		"Worse or better: the change is at least the metric's minimum effect, and a strict interval, corrected for the number of metrics, leaves out zero.",
		"No change: the 90% interval rules out a regression as large as the tolerance. A smaller one may be there. Anything else is inconclusive.",
		"Catches: the smallest regression that runs as many and as noisy as these would call worse four times in five.",
		"A primary metric fails the gate if it is worse, and leaves it unjudged if it is inconclusive. An alarm metric can only fail it.",
	}
}

// etcdsOf names the two etcds of a night, whose arms are called only candidate and base.
func etcdsOf(c *judged) string {
	if c.History == nil || len(c.Cases) == 0 {
		return ""
	}
	both := c.Cases[0].Arms
	return fmt.Sprintf(", etcd %s against %s", arms.EtcdOf(both[1].Runs[0]), arms.EtcdOf(both[0].Runs[0]))
}
