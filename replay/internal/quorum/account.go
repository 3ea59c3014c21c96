// Package quorum follows a cluster by its members' status: who leads, when nobody does, and who
// is behind. It works alike on members that a run started and on those that it only talks to.
package quorum

import (
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
)

// Status is a member's last answer.
type Status struct {
	// Silent means that the answer is an old one, since the member gives no new one.
	Silent bool
	// Age is how long ago the answer came.
	Age        time.Duration
	ID, Leader uint64
	// Term is that of the last entry applied, so it changes later than Leader and Committed do.
	Term, Committed, Applied uint64
}

// Account works a cluster's story out from looks at all its members. It has no clock of its own.
type Account struct {
	// ElectionTimeout is the members'. They wait for a leader for up to twice as long.
	ElectionTimeout time.Duration
	// Unseen counts the cluster's members that are not looked at.
	Unseen int

	cluster results.Cluster
	last    time.Duration
	// commits are when the highest commit index rose, as far back as any member has yet to apply.
	commits []commit
	// leaderID is the present leader's, and worked when it was last seen to commit, or to take over.
	leaderID uint64
	worked   time.Duration
}

type commit struct {
	index uint64
	at    time.Duration
}

// Add takes a look at every member, in order. Times must not go back.
func (a *Account) Add(now time.Duration, members []Status) {
	if a.cluster.Members == nil {
		a.cluster.Members, a.last = make([]results.Member, len(members)), now
	}
	a.followLeader(now, members)
	a.followCommits(now, members)
	for i, m := range members {
		member := &a.cluster.Members[i]
		if m.Silent {
			member.Silent = extended(member.Silent, min(a.last, now-m.Age), now)
		}
		// The members are not asked at one instant, so only what was committed by an earlier look is overdue.
		if oldest := slices.IndexFunc(a.commits, func(c commit) bool { return c.index > m.Applied }); oldest >= 0 && a.commits[oldest].at < now {
			member.Lags = lagged(member.Lags, a.commits[oldest].at, now, a.commits[len(a.commits)-1].index-m.Applied)
		}
	}
	a.last = now
}

func (a *Account) followLeader(now time.Duration, members []Status) {
	leader, found := agreedLeader(members)
	if a.Unseen > 0 {
		// The unseen may be the rest of any leader's majority, so only the members that deny one count against it.
		if leader, found = newestLeader(members); !found && !slices.ContainsFunc(members, func(m Status) bool { return !m.Silent }) {
			return
		}
	}
	if !found {
		a.cluster.Leaderless = extended(a.cluster.Leaderless, a.last, now)
		return
	}
	leaders := a.cluster.Leaders
	if len(leaders) > 0 && leader.Term <= leaders[len(leaders)-1].Term {
		return
	}
	if len(leaders) > 0 {
		// Followers name a failed leader until their time-out, and most elections end between two looks.
		noticed := now
		if gaps := a.cluster.Leaderless; len(gaps) > 0 && gaps[len(gaps)-1].End().Duration() >= a.last {
			noticed = gaps[len(gaps)-1].T.Duration()
		}
		a.cluster.Leaderless = extended(a.cluster.Leaderless, max(min(a.worked, noticed), noticed-2*a.ElectionTimeout), now)
	}
	number := 1 + slices.IndexFunc(members, func(m Status) bool { return m.ID == leader.Leader })
	a.cluster.Leaders = append(leaders, results.Leadership{T: units.Seconds(now), Member: number, Term: leader.Term})
	a.leaderID, a.worked = leader.Leader, now
}

// agreedLeader returns the status of a member whose leader and term a majority shares.
func agreedLeader(members []Status) (Status, bool) {
	votes := map[[2]uint64]int{}
	for _, m := range members {
		if vote := [2]uint64{m.Leader, m.Term}; !m.Silent && m.Leader != 0 {
			if votes[vote]++; 2*votes[vote] > len(members) {
				return m, true
			}
		}
	}
	return Status{}, false
}

// newestLeader returns the status of the member that follows a leader in the highest term.
func newestLeader(members []Status) (newest Status, found bool) {
	for _, m := range members {
		if !m.Silent && m.Leader != 0 && m.Term >= newest.Term {
			newest, found = m, true
		}
	}
	return newest, found
}

func (a *Account) followCommits(now time.Duration, members []Status) {
	highest, leastApplied := uint64(0), members[0].Applied
	for _, m := range members {
		highest, leastApplied = max(highest, m.Committed), min(leastApplied, m.Applied)
	}
	if len(a.commits) == 0 || highest > a.commits[len(a.commits)-1].index {
		a.commits = append(a.commits, commit{highest, now})
		// A successor may be seen to commit before a majority is seen to follow it.
		leaders := a.cluster.Leaders
		if len(leaders) > 0 && slices.ContainsFunc(members, func(m Status) bool {
			return m.Committed == highest && m.Leader == a.leaderID && m.Term == leaders[len(leaders)-1].Term
		}) {
			a.worked = now
		}
	}
	for len(a.commits) > 1 && a.commits[0].index <= leastApplied {
		a.commits = a.commits[1:]
	}
}

// extended adds a time to spans, as part of those that it touches.
func extended(spans []results.Span, from, to time.Duration) []results.Span {
	for len(spans) > 0 && spans[len(spans)-1].End().Duration() >= from {
		from, spans = min(from, spans[len(spans)-1].T.Duration()), spans[:len(spans)-1]
	}
	if from == to {
		return spans
	}
	return append(spans, results.Span{T: units.Seconds(from), Duration: units.Millis(to - from)})
}

// lagged notes that a member has yet to apply so many entries, the first of which was committed at since.
func lagged(lags []results.Lag, since, now time.Duration, entries uint64) []results.Lag {
	if len(lags) == 0 || lags[len(lags)-1].End().Duration() < since {
		lags = append(lags, results.Lag{Span: results.Span{T: units.Seconds(since)}})
	}
	lag := &lags[len(lags)-1]
	lag.Duration, lag.Entries, lag.Behind = units.Millis(now-lag.T.Duration()), max(lag.Entries, entries), max(lag.Behind, units.Millis(now-since))
	return lags
}

// Leader is the number of the last member that a majority followed, or 0.
func (a *Account) Leader() int {
	if leaders := a.cluster.Leaders; len(leaders) > 0 {
		return leaders[len(leaders)-1].Member
	}
	return 0
}

// Note puts the story so far into a run, whose Cluster it replaces with a copy. It reads the faults that the run has by then.
func (a *Account) Note(run *results.Run) {
	cluster := *run.Cluster
	cluster.Leaders, cluster.Leaderless, cluster.Members = slices.Clone(a.cluster.Leaders), slices.Clone(a.cluster.Leaderless), slices.Clone(cluster.Members)
	for i, member := range a.cluster.Members {
		cluster.Members[i].Lags, cluster.Members[i].Silent = slices.Clone(member.Lags), slices.Clone(member.Silent)
	}
	run.Cluster, run.Elections = &cluster, max(len(cluster.Leaders)-1, 0)
	dateFromFaults(run, a.ElectionTimeout)
}
