package report

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/report/internal/doc"
	"github.com/etcdreplay/etcd-replay/results/report/internal/runpage"
)

// Headroom writes the report of a headroom search into outDir, and prints its verdict.
func Headroom(outDir string, found *results.Headroom, terminal io.Writer) error {
	title := "Headroom of " + found.Scenario
	if found.Baseline.Run == "" {
		nothing := doc.Verdict{Tone: doc.Warn, Headline: title + ": PARTIAL, with no answer.", Lines: []string{"The search ended in its first trial." + howToResume("headroom", found.Settings)}}
		page := &doc.Document{Title: title, Blocks: []doc.Block{nothing}}
		return errors.Join(publish(outDir, page, page, found), doc.Print(terminal, nothing, pointer(outDir)))
	}
	baseline, err := results.Open(filepath.Join(found.Dir, found.Baseline.Run))
	if err != nil {
		return err
	}
	var answer []doc.Block
	if found.Nodes != nil {
		answer = append(answer, nodesVerdict(found, baseline))
	}
	if found.Disk != nil {
		answer = append(answer, leastDiskVerdict(found))
	}
	if found.SlowMember != nil {
		answer = append(answer, slowMemberVerdict(found))
	}
	if len(answer) == 0 || len(found.Searches) > 0 || found.Nodes == nil && found.Baseline.Broke+found.Baseline.Unjudged != "" {
		answer = append(answer, headroomVerdict(found, baseline))
	}
	for _, warning := range baseline.Warnings {
		answer = append(answer, doc.Callout{Tone: doc.Warn, Text: "Warning: " + warning + "."})
	}
	if found.SlowMember != nil {
		answer = append(answer, slowMemberTable(found))
	}
	if len(found.Searches) > 0 {
		answer = append(answer, bracketTable(found.Searches), headroomMethod(found))
	}
	if found.Members > 1 {
		answer = append(answer, clusterMethod(found))
	}
	page := &doc.Document{Title: title, Blocks: slices.Clone(answer)}
	if found.SlowMember != nil {
		page.Add(doc.Heading("Slow disks tried"), memberTrialTable(found.SlowMember))
	}
	if found.Nodes != nil {
		page.Add(doc.Heading("Sizes tried"), trialTable([]results.Search{{Strain: results.StrainNodes, Trials: found.Nodes.Trials}}))
	}
	if found.Disk != nil {
		page.Add(doc.Heading("Volumes tried"), diskTrialTable(found.Disk.Trials))
	}
	if len(found.Searches) > 0 {
		page.Add(doc.Heading("Trials"), trialTable(found.Searches))
	}
	page.Add(doc.Heading("What was tested"), runpage.Tested(baseline))
	if err := publish(outDir, page, &doc.Document{Title: title, Blocks: answer}, found); err != nil {
		return err
	}
	return doc.Print(terminal, append(answer, pointer(outDir))...)
}

func headroomMethod(found *results.Headroom) doc.Note {
	note := "Lease timers are assumed unless --lease-timers gave them. Each amount was tried once."
	if slices.ContainsFunc(found.Searches, func(s results.Search) bool { return s.Strain == results.StrainStall }) {
		note += fmt.Sprintf(" Each stall began at %s, just before a leader's renewal, and held both files. "+
			"One at another moment can be survived for up to one renewal period longer or shorter.", phrase.Clock(found.StallAt))
	}
	return doc.Note(note)
}

func headroomVerdict(found *results.Headroom, baseline *results.Run) doc.Verdict {
	subject := fmt.Sprintf("%s on %s with etcd %s", found.Scenario, baseline.Disk.Dir, baseline.EtcdVersion)
	if found.Members > 1 {
		subject = fmt.Sprintf("%s on %d members with etcd %s", found.Scenario, found.Members, baseline.EtcdVersion)
	}
	switch {
	case found.Baseline.Unjudged != "":
		return doc.Verdict{Tone: doc.Warn, Headline: subject + ": no answer, since the run with nothing added was invalid.", Lines: []string{found.Baseline.Unjudged}}
	case found.Baseline.Broke != "":
		return doc.Verdict{Tone: doc.Bad, Headline: subject + " has no headroom.", Lines: []string{"With nothing added, " + found.Baseline.Broke + "."}}
	}
	verdict := doc.Verdict{Headline: "Headroom of " + subject}
	if found.Partial != "" {
		verdict.Tone = doc.Warn
		verdict.Lines = append(verdict.Lines, "PARTIAL: the search ended early ("+found.Partial+"), so a bracket may be wide or missing."+howToResume("headroom", found.Settings))
	}
	for _, search := range found.Searches {
		if len(search.Trials) == 0 {
			continue
		}
		line := bracketSentence(strainName(search.Strain)+struck(search.Strain, baseline), search.Strain, search.FirstFailure)
		if b := search.LeaderLost; b.Broke != "" && b.Failed != search.FirstFailure.Failed {
			line += fmt.Sprintf(" Leaders survive %s; at %s %s.",
				amountOf(search.Strain, b.Survived), amountOf(search.Strain, b.Failed), b.Broke)
		}
		if verdict.Lines = append(verdict.Lines, line); search.Strain == results.StrainPeerDelay {
			verdict.Lines = append(verdict.Lines, peerDelayLines(search, found.Baseline, baseline)...)
		}
	}
	return verdict
}

func bracketSentence(name string, strain results.Strain, b results.Bracket) string {
	survived := fmt.Sprintf("%s: survives %s", name, amountOf(strain, b.Survived))
	if b.Survived == 0 {
		survived = name + ": survived nothing that was tried"
	}
	switch {
	case b.Failed == 0:
		return survived + ", the most that was tried."
	case b.Unjudged != "":
		return fmt.Sprintf("%s; the limit was not found, since %s could not be judged (%s).", survived, amountOf(strain, b.Failed), b.Unjudged)
	}
	return fmt.Sprintf("%s; at %s %s.", survived, amountOf(strain, b.Failed), b.Broke)
}

func bracketTable(searches []results.Search) doc.Table {
	table := doc.Table{Head: []string{"strain", "limit", "survived", "failed", "what broke first"}}
	for _, search := range searches {
		add := func(limit string, b results.Bracket) {
			failed, broke := amountOf(search.Strain, b.Failed), b.Broke
			if broke == "" {
				failed, broke = doc.Absent, "not found"
			}
			table.Add(strainName(search.Strain), limit, amountOf(search.Strain, b.Survived), failed, broke)
		}
		add("anything fails", search.FirstFailure)
		add("a leader is lost", search.LeaderLost)
		if search.Strain == results.StrainPeerDelay {
			add("elections begin", search.Elections)
		}
	}
	return table
}

func trialTable(searches []results.Search) doc.Table {
	table := doc.Table{Head: []string{"strain", "amount", "outcome", "run"}}
	for _, search := range searches {
		for _, trial := range search.Trials {
			tone, outcome := outcomeOf(trial)
			table.AddToned(tone, strainName(search.Strain), amountOf(search.Strain, trial.Amount), outcome, trial.Run)
		}
	}
	return table
}

func outcomeOf(trial results.Trial) (doc.Tone, string) {
	tone, outcome := doc.Good, "survived"
	switch {
	case trial.Unjudged != "":
		tone, outcome = doc.Warn, "not judged: "+trial.Unjudged
	case trial.LeaderLost != "" && trial.LeaderLost != trial.Broke:
		tone, outcome = doc.Bad, trial.Broke+", then "+trial.LeaderLost
	case trial.Broke != "":
		tone, outcome = doc.Bad, trial.Broke
	}
	if trial.Elections > 0 {
		outcome += "; " + phrase.Counted(trial.Elections, "election") + " in etcd"
	} else if trial.Unled {
		outcome += "; etcd was without a leader"
	}
	return tone, outcome
}

func strainName(strain results.Strain) string {
	switch strain {
	case results.StrainStall:
		return "One stall"
	case results.StrainSyncDelay:
		return "A delay on every sync"
	case results.StrainPeerDelay:
		return "A peer delay (round trip)"
	case results.StrainNodes:
		return "The cluster's size"
	}
	return "Load"
}

func amountOf(strain results.Strain, amount float64) string {
	switch {
	case amount == 0:
		return doc.Absent
	case strain == results.StrainNodes:
		return phrase.Counted(int(amount), "node")
	case strain == results.StrainLoad:
		return fmt.Sprintf("%g times", amount)
	}
	return phrase.Millis(amount * 1000)
}
