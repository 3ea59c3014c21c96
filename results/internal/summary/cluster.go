package summary

import (
	"cmp"
	"slices"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/survival"
	"github.com/etcdreplay/etcd-replay/results/internal/syncs"
)

// Cluster is how the members fared. Its times that come from their status are exact only to
// results.StatusEvery.
type Cluster struct {
	// Size may be more than len(Members), if the run talked to only some.
	Size      int        `json:"size"`
	Members   []*Member  `json:"members"`
	Elections []Election `json:"elections"`
	// Leaderless is all the time in which no leader worked, and EndedLeaderless says that none did at the end.
	Leaderless      units.Millis `json:"leaderless_ms"`
	EndedLeaderless bool         `json:"ended_leaderless,omitempty"`
	// FailedLeaderless counts the requests that were under way in such a time, and failed or timed out.
	FailedLeaderless int64 `json:"failed_while_leaderless,omitempty"`
	AgreedAt         int64 `json:"agreed_at_revision,omitempty"`
	// ToLeader and ToFollowers are the writes, by the role that their member had when they were due.
	ToLeader    Latency `json:"writes_to_leader,omitzero"`
	ToFollowers Latency `json:"writes_to_followers,omitzero"`
	// Strike is set if holds and link faults met just one member.
	Strike *Strike `json:"strike,omitempty"`

	stored   *results.Cluster
	flatOut  bool
	timeline *Timeline
}

// Role is what a member is to raft.
type Role string

// The roles.
const (
	Leader   Role = "leader"
	Follower Role = "follower"
)

// Member is one etcd of a cluster, and the requests that were sent to it.
type Member struct {
	Number int    `json:"number"`
	Name   string `json:"name"`
	// Role is as the clock began.
	Role Role          `json:"role"`
	Disk *results.Disk `json:"disk,omitempty"`
	// Requests has only its count at max speed.
	Requests Latency     `json:"requests"`
	Writes   Latency     `json:"writes,omitzero"`
	Failed   int64       `json:"failed"`
	Syncs    []syncs.Row `json:"syncs,omitempty"`
	// LongestLag is the longest that a committed entry waited for it.
	LongestLag units.Millis `json:"longest_lag_ms"`
	Silent     units.Millis `json:"silent_ms"`
	// Lost means that it was dead or gave no answer at the end. LostAt is its last answer, if that was seen.
	Lost   bool          `json:"lost,omitempty"`
	LostAt units.Seconds `json:"lost_at_s,omitempty"`

	Stored *results.Member `json:"-"`
	Lane   Lane            `json:"-"`
}

// Latency is a Distribution that is being gathered.
type Latency struct {
	results.Distribution

	histogram *hdrhistogram.Histogram
}

// IsZero says that it has no sample.
func (l Latency) IsZero() bool { return l.Count == 0 }

func (l *Latency) add(latency units.Millis) {
	if l.histogram == nil {
		l.histogram = newHistogram(3)
	}
	count(&l.Distribution, l.histogram, latency)
}

func newCluster(r *Run) *Cluster {
	run := r.Stored
	stored := run.Cluster
	if stored == nil {
		return nil
	}
	c := &Cluster{Size: max(run.Members, len(stored.Members)), AgreedAt: stored.AgreedAt, stored: stored, flatOut: r.FlatOut(), timeline: r.Timeline}
	for i := range stored.Members {
		c.Members = append(c.Members, newMember(run, i+1))
	}
	for _, gap := range stored.Leaderless {
		c.Leaderless, c.EndedLeaderless = c.Leaderless+gap.Duration, len(stored.Leaders) == 0 || gap.T >= stored.Leaders[len(stored.Leaders)-1].T && lasts(gap, run)
	}
	c.Elections, c.Strike = c.elections(), c.strike()
	return c
}

// AnyLost says that some member was. It is false without a cluster.
func (c *Cluster) AnyLost() bool {
	return c != nil && slices.ContainsFunc(c.Members, func(m *Member) bool { return m.Lost })
}

// lasts says that a time went on until about the run's end.
func lasts(s results.Span, run *results.Run) bool {
	return s.End() >= run.Elapsed-3*units.Seconds(results.StatusEvery) || run.Unfinished && s.End() >= run.Elapsed-checkpointLoss
}

// checkpointLoss is how much of the members' status a kill can lose.
const checkpointLoss = units.Seconds(1200e6)

func newMember(run *results.Run, number int) *Member {
	stored := &run.Cluster.Members[number-1]
	m := &Member{Number: number, Name: run.Cluster.Name(number), Role: roleAt(run.Cluster, number, 0), Disk: stored.Disk, Stored: stored, Lane: newLane(run, number)}
	for _, lag := range stored.Lags {
		m.LongestLag = max(m.LongestLag, lag.Behind)
	}
	m.Lost = stored.Died || slices.ContainsFunc(run.Findings, func(f results.Finding) bool { return f.Kind == results.FindingMemberLost && f.Subject == stored.Name })
	for _, silent := range stored.Silent {
		if m.Silent += silent.Duration; lasts(silent, run) && (m.Lost || run.Cluster.AgreedAt == 0) {
			m.Lost, m.LostAt = true, silent.T
		}
	}
	return m
}

func roleAt(c *results.Cluster, number int, t units.Seconds) Role {
	if c.LeaderAt(t) == number {
		return Leader
	}
	return Follower
}

// member is nil for a number that is none's, as that of a request that reached nobody.
func (c *Cluster) member(number int) *Member {
	if len(c.Members) == 1 {
		number = cmp.Or(number, 1)
	}
	if number < 1 || number > len(c.Members) {
		return nil
	}
	return c.Members[number-1]
}

func (c *Cluster) add(s *results.Sample) {
	if _, met := c.stored.LeaderlessIn(results.Span{T: s.T, Duration: s.Latency}); met && survival.Failed(s) {
		c.FailedLeaderless++
	}
	m := c.member(s.Member)
	if m == nil {
		return
	}
	if survival.Failed(s) {
		m.Failed++
	}
	if c.flatOut {
		m.Requests.Count++
		return
	}
	m.Requests.add(s.Latency)
	if KindOf(s) == Write {
		m.Writes.add(s.Latency)
		if roleAt(c.stored, m.Number, s.T) == Leader {
			c.ToLeader.add(s.Latency)
		} else {
			c.ToFollowers.add(s.Latency)
		}
	}
	if survival.Failed(s) {
		m.Lane.Failed.keep(c.timeline.columnOf(s.T), s.T, s.Latency)
	} else if s.Latency > Slow {
		m.Lane.SlowRequests.keep(c.timeline.columnOf(s.T), s.T, s.Latency)
	}
	if c.Strike != nil {
		c.Strike.add(s, m.Number)
	}
}

func (c *Cluster) finish() {
	c.explainElections()
	all := []*Latency{&c.ToLeader, &c.ToFollowers}
	for _, m := range c.Members {
		all = append(all, &m.Requests, &m.Writes)
	}
	for _, l := range all {
		if l.histogram != nil {
			setPercentiles(&l.Distribution, l.histogram)
		}
	}
}
