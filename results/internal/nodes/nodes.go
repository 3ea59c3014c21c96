// Package nodes ranks machines that ran the same plans, and marks the outliers.
package nodes

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/etcdreplay/etcd-replay/internal/threshold"
	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/arms"
	"github.com/etcdreplay/etcd-replay/results/internal/check"
	"github.com/etcdreplay/etcd-replay/results/internal/disks"
	"github.com/etcdreplay/etcd-replay/results/internal/metric"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/stats"
)

// outlierRatio is how many times the middle node's figure an outlier has at least. One run a
// node cannot show less.
const outlierRatio = 2

// Ranking is the content of a ranking's summary.json.
type Ranking struct {
	Format   int    `json:"format"`
	Headline string `json:"headline"`
	// RankedBy names the metric behind the order, and Unit is its unit.
	RankedBy  string   `json:"ranked_by"`
	Unit      string   `json:"unit"`
	Scenarios []string `json:"scenarios"`
	// Nodes has the fastest first, and those without a rank last.
	Nodes    []Node   `json:"nodes"`
	Warnings []string `json:"warnings,omitempty"`
}

// Node is one machine's results.
type Node struct {
	Name string `json:"name"`
	// Rank counts from 1. It is 0 if the node lacks a valid run of some scenario.
	Rank int `json:"rank"`
	// Value is the metric: its median over runs, and the geometric mean of that over scenarios.
	Value float64 `json:"value,omitempty"`
	// Slowdown is how many times slower than the middle node it is.
	Slowdown float64 `json:"slowdown,omitempty"`
	Outlier  bool    `json:"outlier"`
	// Why says what makes it an outlier, or why it has no rank.
	Why   []string      `json:"why,omitempty"`
	Disk  disks.Verdict `json:"disk"`
	Facts []arms.Fact   `json:"facts"`
	// Arm has the runs.
	arms.Arm `json:"-"`
}

// Rank ranks the machines whose results are in or below dirs, and marks the outliers.
func Rank(dirs ...string) (*Ranking, error) {
	nodes, err := openNodes(dirs)
	if err != nil {
		return nil, err
	}
	n := &Ranking{Format: 1, Nodes: nodes}
	if err := n.chooseScenarios(); err != nil {
		return nil, err
	}
	var ranked []*Node
	for i := range n.Nodes {
		node := &n.Nodes[i]
		node.Facts = arms.Facts(node.Runs[0])
		if node.Disk, err = disks.Judge(node.Arm); err != nil {
			return nil, err
		}
		for _, scenario := range n.Scenarios {
			if !slices.ContainsFunc(arms.RunsOf(node.Runs, scenario), arms.Whole) {
				node.Why = append(node.Why, strings.TrimSuffix("no valid run of "+scenario+": "+arms.FirstFault(arms.RunsOf(node.Runs, scenario)), ": "))
			}
		}
		if node.Why == nil {
			ranked = append(ranked, node)
		}
	}
	n.rank(ranked)
	slices.SortStableFunc(n.Nodes, func(a, b Node) int { return cmp.Compare(cmp.Or(a.Rank, math.MaxInt), cmp.Or(b.Rank, math.MaxInt)) })
	n.sumUp()
	return n, nil
}

// chooseScenarios keeps those that most nodes ran, and refuses different plans under one name.
func (n *Ranking) chooseScenarios() error {
	var all []*results.Run
	for _, node := range n.Nodes {
		all = append(all, node.Runs...)
	}
	var stray *results.Run
	for _, scenario := range arms.ScenarioNames(all) {
		runs, ranOn := arms.RunsOf(all, scenario), 0
		for _, run := range runs {
			if err := arms.SameLoad(runs[0], run); err != nil {
				return err
			}
		}
		for _, node := range n.Nodes {
			ranOn += min(len(arms.RunsOf(node.Runs, scenario)), 1)
		}
		if 2*ranOn > len(n.Nodes) {
			n.Scenarios = append(n.Scenarios, scenario)
		} else {
			stray = runs[0]
			n.Warnings = append(n.Warnings, fmt.Sprintf("%s ran on only %d of %d nodes, and has no part in the ranking.", scenario, ranOn, len(n.Nodes)))
		}
	}
	if len(n.Scenarios) == 0 {
		return fmt.Errorf("no scenario ran on most of the nodes, and different plans cannot be compared: %s ran %s, and %s ran %s",
			all[0].Dir, all[0].Scenario, stray.Dir, stray.Scenario)
	}
	return nil
}

// figures returns the nodes for which m stands in every scenario, and its figure for each.
func (n *Ranking) figures(nodes []*Node, m metric.Metric) (having []*Node, figures []float64) {
	for _, node := range nodes {
		var perScenario []float64
		for _, scenario := range n.Scenarios {
			if runs := arms.Where(arms.Where(arms.RunsOf(node.Runs, scenario), m.Stands), m.Has); len(runs) > 0 {
				perScenario = append(perScenario, stats.Median(m.Values(runs)))
			}
		}
		if len(perScenario) == len(n.Scenarios) {
			having, figures = append(having, node), append(figures, stat.GeometricMean(perScenario, nil))
		}
	}
	return having, figures
}

// rank orders the nodes by the first metric that all of them have, and looks for outliers in each.
func (n *Ranking) rank(nodes []*Node) {
	for _, name := range []string{metric.WriteP90, metric.WriteP50, metric.Throughput, metric.WALSyncTime} {
		m := metric.Named(name)
		having, figures := n.figures(nodes, m)
		if figures == nil {
			continue
		}
		slowdowns, middle := make([]float64, len(having)), stats.Median(figures)
		for i, figure := range figures {
			slowdowns[i] = math.Pow(figure/middle, m.Sign())
		}
		for i, outlier := range stats.HighOutliers(slowdowns, outlierRatio) {
			if outlier {
				having[i].mark("%s is %.1f times worse than the middle node's", m.Label, slowdowns[i])
			}
		}
		if n.RankedBy == "" && len(having) == len(nodes) {
			n.RankedBy, n.Unit = m.Label, m.Unit
			for i, node := range nodes {
				node.Value, node.Slowdown = figures[i], slowdowns[i]
			}
		}
	}
	if n.RankedBy == "" {
		return
	}
	slices.SortStableFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.Slowdown, b.Slowdown) })
	var slowest []float64
	short := 0
	for i, node := range nodes {
		node.Rank = i + 1
		// One stall moves no percentile, but it is what costs a lease. Below etcd's own
		// threshold, a maximum is noise.
		slowest = append(slowest, max(node.Disk.SlowestWrite, units.Millis(threshold.SlowRequest)).Float())
		if node.fallsShort() {
			short++
		}
	}
	for i, stalled := range stats.HighOutliers(slowest, outlierRatio) {
		if stalled {
			nodes[i].mark("its slowest write took %.0f ms", slowest[i])
		}
		if nodes[i].fallsShort() && 2*short < len(nodes) {
			nodes[i].mark("%s", nodes[i].Disk.Why)
		}
	}
}

func (n *Node) fallsShort() bool {
	return n.Disk.Verdict == check.NotEnough || n.Disk.Verdict == check.AtRisk
}

func (n *Node) mark(format string, args ...any) {
	n.Outlier, n.Why = true, append(n.Why, fmt.Sprintf(format, args...))
}

func (n *Ranking) sumUp() {
	var outliers, unranked, differing []string
	var verdicts []disks.Verdict
	for _, node := range n.Nodes {
		switch {
		case node.Outlier:
			outliers = append(outliers, node.Name)
		case node.Rank == 0:
			unranked = append(unranked, node.Name)
		}
		verdicts = append(verdicts, node.Disk)
		if node.Runs[0].Remote != nil {
			n.Warnings = append(n.Warnings, node.Name+" only sent the load: its figures are those of a cluster that already ran, and of the way there.")
		} else if disk := arms.WALDisk(node.Runs[0]); disk.InMemory {
			n.Warnings = append(n.Warnings, fmt.Sprintf("%s ran IN MEMORY (%s), so it says nothing of any disk.", node.Name, disk.FileSystem))
		} else if disk.Overlay {
			n.Warnings = append(n.Warnings, node.Name+" ran on an overlay file system, not directly on a disk.")
		}
		for i, fact := range node.Facts {
			if fact != n.Nodes[0].Facts[i] && fact.Name != "host" && fact.Name != "device" && !slices.Contains(differing, fact.Name) {
				differing = append(differing, fact.Name)
			}
		}
	}
	if len(differing) > 0 {
		n.Warnings = append(n.Warnings, "The nodes also differ in "+phrase.List(differing)+".")
	}
	switch ranked := len(n.Nodes) - len(unranked); {
	case len(outliers) > 0:
		n.Headline = fmt.Sprintf("%s among %d nodes: %s.", phrase.Counted(len(outliers), "outlier"), ranked, phrase.List(outliers))
	case ranked < stats.MinPeers:
		n.Headline = fmt.Sprintf("Cannot tell whether a node stands out: that takes valid runs from %d.", stats.MinPeers)
	default:
		n.Headline = fmt.Sprintf("None of the %d nodes stands out.", ranked)
	}
	n.Headline = strings.Join(append(disks.Sentences(verdicts), n.Headline), " ")
	if len(unranked) > 0 {
		n.Headline += " Not ranked: " + phrase.List(unranked) + "."
	}
}
