package verdict

import (
	"fmt"
	"slices"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// toldElections is how many get a line of their own.
const toldElections = 2

// clusterHeadline is the sentence that a cluster adds to the headline.
func clusterHeadline(c *summary.Cluster) string {
	var parts, lost []string
	for _, m := range c.Members {
		if m.LostAt > 0 {
			lost = append(lost, m.Name+" at about "+phrase.Clock(m.LostAt))
		} else if m.Lost {
			lost = append(lost, m.Name)
		}
	}
	if len(lost) > 0 {
		parts = append(parts, "LOST "+phrase.List(lost))
	}
	if len(c.Elections) == 0 {
		parts = append(parts, "had no election")
	} else {
		parts = append(parts, "had "+phrase.Counted(len(c.Elections), "election"))
	}
	if c.Leaderless > 0 {
		parts = append(parts, "was without a leader for about "+phrase.Tenths(c.Leaderless))
	}
	return "The cluster of " + phrase.Count(c.Size) + " " + phrase.List(parts) + "."
}

// sayCluster tells what befell the members. It does so for an invalid run too, as that may be why.
func (v *Verdict) sayCluster(r *summary.Run) {
	c := r.Cluster
	if c == nil {
		return
	}
	if c.Strike != nil && !r.FlatOut() {
		v.say("%s", strike(r))
	}
	for _, e := range c.Elections[:min(len(c.Elections), toldElections)] {
		v.say("%s", election(r.Stored.Cluster, e))
	}
	if more := len(c.Elections) - toldElections; more > 0 {
		v.say("The page lists %s.", phrase.Counted(more, "later election"))
	}
	if gaps := r.Stored.Cluster.Leaderless; c.EndedLeaderless {
		v.say("From about %s to the end there was no leader.", phrase.Clock(gaps[len(gaps)-1].T))
	}
	for _, m := range c.Members {
		if m.Silent > 0 && !m.Lost {
			v.say("For about %s in all, first at %s, %s did not answer.", phrase.Tenths(m.Silent), phrase.Clock(m.Stored.Silent[0].T), m.Name)
		}
	}
	if r.Stands.Server && !r.FlatOut() {
		v.sayWriteCosts(r)
	}
}

func strike(r *summary.Run) string {
	s := r.Cluster.Strike
	subject := fmt.Sprintf("The stall of %s %s", s.Role, r.Stored.Cluster.Name(s.Member))
	if s.Trouble == summary.BadLinks {
		subject = fmt.Sprintf("The fault on the links of %s %s", s.Role, r.Stored.Cluster.Name(s.Member))
	}
	slow := func(h summary.Hurt) string { return phrase.Count(h.Slow) + " of " + phrase.Count(h.Requests) }
	switch {
	case s.Own.Requests+s.Others.Requests == 0:
		return subject + " met no request."
	case s.Own.Slow+s.Others.Slow == 0:
		return fmt.Sprintf("%s held no request for over 100 ms, of the %s that it met.", subject, phrase.Count(s.Own.Requests+s.Others.Requests))
	case s.Others.Slow == 0 && s.Others.Requests > 0:
		return fmt.Sprintf("%s held only the requests sent to it: %s took over 100 ms, and none of the %s sent to other members meanwhile.", subject, slow(s.Own), phrase.Count(s.Others.Requests))
	case s.Others.Slow == 0:
		return fmt.Sprintf("%s kept %s requests sent to it over 100 ms; none went to another member meanwhile.", subject, slow(s.Own))
	}
	return fmt.Sprintf("%s kept %s requests sent to it over 100 ms. Of those sent to other members meanwhile, %s took that long too, up to %s.",
		subject, slow(s.Own), slow(s.Others), phrase.Time(s.Others.Slowest))
}

// Trouble words what befell a leader, to follow its name.
func Trouble(trouble summary.Trouble) string {
	return map[summary.Trouble]string{
		summary.Held: "had its syncs held", summary.BadLinks: "had slow or cut links",
		summary.Silence: "did not answer", summary.SlowSyncs: "waited for a slow sync",
	}[trouble]
}

func election(c *results.Cluster, e summary.Election) string {
	won := c.Name(e.To) + " took over"
	if e.To == e.From && e.To > 0 {
		won = "it was elected again"
	}
	cause := "The leader, " + c.Name(e.From) + ", lost its term for no reason that was seen"
	if e.During != "" {
		cause = "The leader, " + c.Name(e.From) + ", " + Trouble(e.During) + ", and there was an election"
	}
	return fmt.Sprintf("%s: %s at %s, after about %s without a leader.", cause, won, phrase.Clock(e.T), phrase.Tenths(e.Leaderless))
}

// sayWriteCosts says what a fault that lasts the whole run cost a write, by where it was sent.
func (v *Verdict) sayWriteCosts(r *summary.Run) {
	c, faults := r.Cluster, &r.Stored.Faults
	uneven := faults.On != results.Placement{}
	switch {
	case uneven && !slices.ContainsFunc(c.Members, func(m *summary.Member) bool { return m.Writes.P50 == 0 }):
		var parts []string
		for _, m := range c.Members {
			parts = append(parts, phrase.Time(m.Writes.P50)+" at "+m.Name)
		}
		v.say("Write p50 was %s%s.", atMost(r), phrase.List(parts))
	case faults.PeerDelay > 0 && faults.On.PeerDelay == evidence.Everyone:
		v.say("A write sent to the leader waits for one round trip, and one sent to a follower for two. Here the first had %s, and the second %s.",
			median(r, c.ToLeader), median(r, c.ToFollowers))
	}
	if uneven || faults.PeerDelay > 0 || c.Strike != nil && c.Strike.Own.Slow > 0 && !faults.LoggedStalls {
		v.say("Each client takes the members in turn, as a kube-apiserver that knows all of them does, so one slow member touches every client.")
	}
}

func median(r *summary.Run, writes summary.Latency) string {
	if writes.P50 == 0 {
		return "too few for a p50 (" + phrase.Counted(writes.Count, "write") + ")"
	}
	return "a p50 of " + atMost(r) + phrase.Time(writes.P50) + " (" + phrase.Counted(writes.Count, "write") + ")"
}

// Who names the members that a fault strikes, after a preposition. It is empty for all of them.
func Who(preposition string, who evidence.Who) string {
	switch who {
	case evidence.Everyone:
		return ""
	case evidence.Leader:
		return " " + preposition + " the leader"
	case evidence.Follower:
		return " " + preposition + " one follower"
	}
	return " " + preposition + " member-" + string(who)
}

// linkFaults names what was done to the links for a time.
func linkFaults(f *results.Faults) string {
	if f.LoggedStalls {
		return "production's network faults"
	}
	if len(f.Links) > 1 {
		return phrase.Counted(len(f.Links), "fault") + " on the links"
	}
	link, of := f.Links[0], " between members"
	if link.Member > 0 {
		of = Who("of", evidence.MemberNumber(link.Member))
	}
	what := "a cut in"
	if link.Delay > 0 {
		what = "a delay of " + phrase.Time(link.Delay) + " on"
	}
	return fmt.Sprintf("%s the links%s for %s at %s", what, of, phrase.Time(link.Duration), phrase.Time(link.T))
}
