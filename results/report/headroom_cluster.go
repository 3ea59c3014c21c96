package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/report/internal/doc"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

func slowMemberVerdict(found *results.Headroom) doc.Verdict {
	slow := found.SlowMember
	follower, leader := fateOf(slow, evidence.Follower, slow.AsFollower), fateOf(slow, evidence.Leader, slow.AsLeader)
	v := doc.Verdict{Tone: doc.Warn, Headline: fmt.Sprintf("On a follower, one slow disk in %d %s. On the leader it %s.", found.Members, follower, leader)}
	if follower == leader {
		v.Headline = fmt.Sprintf("On a follower or on the leader, one slow disk in %d %s.", found.Members, leader)
	}
	switch answers := []*bool{slow.AsFollower, slow.AsLeader}; {
	case slices.ContainsFunc(answers, func(survived *bool) bool { return survived != nil && !*survived }):
		v.Tone = doc.Bad
	case !slices.Contains(answers, nil):
		v.Tone = doc.Good
	}
	for _, strain := range []results.Strain{results.StrainSyncDelay, results.StrainStall} {
		if line := oneDiskLine(slow, strain); line != "" {
			v.Lines = append(v.Lines, line)
		}
	}
	if found.Partial != "" && len(found.Searches) == 0 {
		v.Lines = append(v.Lines, "PARTIAL: the search ended early ("+found.Partial+"), so a trial may be missing."+howToResume("headroom", found.Settings))
	}
	return v
}

func fateOf(slow *results.SlowMember, role evidence.Who, survived *bool) string {
	switch {
	case survived == nil:
		return "could not be judged"
	case *survived:
		return "is survived"
	case slices.ContainsFunc(slow.Trials, func(t results.MemberTrial) bool {
		return t.On == role && t.Strain == results.StrainSyncDelay && t.Broke+t.Unjudged == ""
	}):
		return "is survived, but NOT if it stalls"
	}
	return "is NOT survived"
}

// oneDiskLine says what one fault cost in each role, and whether it is any test of the quorum.
func oneDiskLine(slow *results.SlowMember, strain results.Strain) string {
	var fault, control string
	var costs, roles []string
	for _, t := range slow.Trials {
		switch {
		case t.Strain != strain:
		case t.On != evidence.Everyone:
			fault, costs, roles = faultName(t), append(costs, costOf(t.Trial)), append(roles, "on "+whose(t.On)+", "+costOf(t.Trial))
		case t.Broke == "" && t.Unjudged == "":
			control = " Nothing fails with that on every disk, either."
		}
	}
	if len(costs) == 0 {
		return ""
	} else if len(costs) == 2 && costs[0] == costs[1] {
		roles = []string{"in either role, " + costs[0]}
	}
	return fmt.Sprintf("With %s: %s.%s", fault, strings.Join(roles, "; "), control)
}

func costOf(trial results.Trial) string {
	switch {
	case trial.Unjudged != "":
		return "the trial showed nothing either way"
	case trial.LeaderLost != "":
		return trial.LeaderLost
	case trial.Broke != "":
		return trial.Broke + ", though this time no leader lost its lease"
	}
	return "nothing failed"
}

func faultName(t results.MemberTrial) string {
	if t.Strain == results.StrainStall {
		return "one stall of " + amountOf(t.Strain, t.Amount)
	}
	return amountOf(t.Strain, t.Amount) + " on every sync"
}

func whose(on evidence.Who) string {
	switch on {
	case evidence.Everyone:
		return "every member"
	case evidence.Follower:
		return "a follower"
	case evidence.Leader:
		return "the leader"
	}
	return fmt.Sprintf("member %d", on.Number())
}

// slowMemberTable sets the trials of each fault side by side, under the one with none.
func slowMemberTable(found *results.Headroom) doc.Table {
	table := doc.Table{Head: []string{"disk", "of", "write p50", "write p90", "outcome"}}
	add := func(fault, of string, trial results.Trial) {
		tone, outcome := outcomeOf(trial)
		table.AddToned(tone, fault, of, timeOrAbsent(trial.WriteP50), timeOrAbsent(trial.WriteP90), outcome)
	}
	add("as it is", whose(evidence.Everyone), found.Baseline)
	for _, strain := range []results.Strain{results.StrainSyncDelay, results.StrainStall} {
		for _, t := range found.SlowMember.Trials {
			if t.Strain == strain {
				add(faultName(t), whose(t.On), t.Trial)
			}
		}
	}
	return table
}

func memberTrialTable(slow *results.SlowMember) doc.Table {
	table := doc.Table{Head: []string{"disk", "of", "run"}}
	for _, t := range slow.Trials {
		table.Add(faultName(t), whose(t.On), t.Run)
	}
	return table
}

// struck says which members of a cluster had a strain, and what the target had of it already.
func struck(strain results.Strain, baseline *results.Run) string {
	switch faults := baseline.Faults; {
	case baseline.Cluster == nil:
	case strain == results.StrainStall:
		return " of every member"
	case strain == results.StrainSyncDelay:
		return " of " + whose(faults.On.SyncDelay)
	case strain == results.StrainPeerDelay:
		text := " between all members"
		if faults.On.PeerDelay != evidence.Everyone {
			text = " to " + whose(faults.On.PeerDelay)
		}
		if faults.PeerDelay > 0 {
			text += ", on top of " + phrase.Time(faults.PeerDelay)
		}
		return text
	}
	return ""
}

// peerDelayLines keep "survives" from being read as "is fit for".
func peerDelayLines(search results.Search, plain results.Trial, baseline *results.Run) (lines []string) {
	amount := func(seconds float64) string { return amountOf(search.Strain, seconds) }
	switch b := search.Elections; {
	case b.Broke != "" && b.Survived > 0:
		lines = append(lines, fmt.Sprintf("Elections begin between %s and %s.", amount(b.Survived), amount(b.Failed)))
	case b.Broke != "":
		lines = append(lines, fmt.Sprintf("Elections had begun at %s, the least that was tried.", amount(b.Failed)))
	case b.Survived > 0:
		lines = append(lines, fmt.Sprintf("There was no election up to %s.", amount(b.Survived)))
	}
	for _, t := range search.Trials {
		if t.Amount == search.FirstFailure.Survived && t.WriteP50 > 0 && plain.WriteP50 > 0 {
			lines = append(lines, fmt.Sprintf("Surviving is not being fast: at %s the median write took %s, against %s with nothing added.",
				amount(t.Amount), phrase.Time(t.WriteP50), phrase.Time(plain.WriteP50)))
		}
	}
	timeout := electionTimeoutMS(baseline)
	return append(lines, fmt.Sprintf("This link never varies, and loses nothing. For a real one etcd asks for an election timeout of ten round trips, so this one of %s suits up to %s.",
		phrase.Millis(timeout), phrase.Millis(timeout/10)))
}

func electionTimeoutMS(run *results.Run) float64 {
	timeout := 1000.0
	for _, flag := range run.Flags {
		_, _ = fmt.Sscanf(flag.Used, "election-timeout=%g", &timeout) // Any other flag leaves it as it is.
	}
	return timeout
}

func clusterMethod(found *results.Headroom) doc.Note {
	note := fmt.Sprintf("Every trial ran %d members on this one machine.", found.Members)
	if found.Nodes != nil || slices.ContainsFunc(found.Searches, func(s results.Search) bool { return s.Strain == results.StrainLoad }) {
		note += " They shared its CPU and memory, so with a machine each they would take more load and more nodes."
	}
	if found.Disk != nil {
		note += " Each had a modelled volume, and a writer, of its own."
	}
	if found.SlowMember != nil {
		note += fmt.Sprintf(" Each client takes the members in turn, as kube-apiserver does when it is given them all, so even a follower holds 1 in %d of every client's calls."+
			" Which calls those are is chance, and each slow disk was tried once.", found.Members)
	}
	return doc.Note(note)
}
