package results

import (
	"cmp"
	"strconv"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// Cluster is how the members of a run fared, as their status showed it every StatusEvery.
type Cluster struct {
	// Members are in order of their numbers, which count from 1.
	Members []Member `json:"members"`
	// Leaders has the first leader, and then the winner of each election.
	Leaders []Leadership `json:"leaders"`
	// Leaderless are the times in which no leader worked: from the fault that deposed one, or else from
	// its last commit or from when a majority lost it, until a majority followed a leader again.
	Leaderless []Span `json:"leaderless,omitempty"`
	// AgreedAt is the revision at which the members' stores were found to be the same, or 0 if they were not.
	AgreedAt int64 `json:"agreed_at_revision,omitempty"`
}

// StatusEvery is how often the members are asked for their status, and so how exact a Cluster's times are.
const StatusEvery = units.Millis(100e6)

// Member is one etcd of a cluster.
type Member struct {
	Name string `json:"name"`
	// Disk is nil if it is not known.
	Disk   *Disk       `json:"disk,omitempty"`
	Server ServerStats `json:"server"`
	// Lags are the times in which it had not applied what another member had committed.
	Lags []Lag `json:"lags,omitempty"`
	// Silent are the times in which it did not answer.
	Silent []Span `json:"silent,omitempty"`
	// Died means that its process had ended by the time that the clock stopped.
	Died bool `json:"died,omitempty"`
	// Neighbor is the competing writer on its disk, if there was one.
	Neighbor *Neighbor `json:"neighbor,omitempty"`
}

// Name is that of the member with a number, which may be one that the run does not talk to.
func (c *Cluster) Name(number int) string {
	if number < 1 || number > len(c.Members) {
		return "an unlisted member"
	}
	return cmp.Or(c.Members[number-1].Name, "member "+strconv.Itoa(number))
}

// LeaderlessIn is the first time without a leader that s meets.
func (c *Cluster) LeaderlessIn(s Span) (gap Span, found bool) {
	for _, gap := range c.Leaderless {
		if gap.T < s.End() && s.T < gap.End() {
			return gap, true
		}
	}
	return Span{}, false
}

// LeaderAt is the number of the last member to have won a term by then, or 0.
func (c *Cluster) LeaderAt(t units.Seconds) (number int) {
	for i, leader := range c.Leaders {
		if i == 0 || leader.T <= t {
			number = leader.Member
		}
	}
	return number
}

// Span is a time on a run's clock.
type Span struct {
	T        units.Seconds `json:"t"`
	Duration units.Millis  `json:"duration_ms"`
}

// End is when the span is over.
func (s Span) End() units.Seconds { return s.T + units.Seconds(s.Duration) }

// Lag is a time in which a member was behind.
type Lag struct {
	Span
	// Entries is the most that it had yet to apply, and Behind how long the oldest of them had waited.
	Entries uint64       `json:"entries"`
	Behind  units.Millis `json:"behind_ms"`
}

// Leadership is a member's winning of a raft term.
type Leadership struct {
	T units.Seconds `json:"t"`
	// Member is 0 for one that the run does not talk to.
	Member int    `json:"member"`
	Term   uint64 `json:"term"`
}

// Placement says which members the faults that last a whole run are on. A role counts as it is when
// the clock starts, since a slow disk stays with its member.
type Placement struct {
	SyncDelay    evidence.Who `json:"sync_delay,omitempty"`
	DiskLimit    evidence.Who `json:"disk_limit,omitempty"`
	WALDiskLimit evidence.Who `json:"wal_disk_limit,omitempty"`
	Neighbor     evidence.Who `json:"neighbor,omitempty"`
	PeerDelay    evidence.Who `json:"peer_delay,omitempty"`
}

// LinkFault is a time in which a member's links to its peers are slow or cut.
type LinkFault struct {
	Span
	// Member is 0 for the links of all.
	Member int `json:"member,omitempty"`
	// Delay is added to each round trip. With 0 the links are cut.
	Delay units.Millis `json:"delay_ms,omitempty"`
}
