package evidence

import (
	"errors"
	"fmt"
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/units"
)

// ClusterFormat is the version of a scenario file that has a [Cluster]. Any other is written in
// [Format], so that earlier releases still read it.
const ClusterFormat = 3

// MaxMembers is the size of the largest cluster.
const MaxMembers = 7

// Cluster is what the logs show of all members, on the scenario's clock. A member's number is its
// place in Members, from 1.
type Cluster struct {
	Members []Member `json:"members"`
	// Own is the member whose log the rest of the scenario is of.
	Own int `json:"own"`
	// Pooled means that the scenario is that of all members: the lists from Requests on have moved
	// into its own, where each request, sync and stall names its member.
	Pooled bool `json:"pooled,omitempty"`
	// Leaders are in order of time. The first is taken to have led before its time too.
	Leaders []Leadership `json:"leaders,omitempty"`
	Outages []Outage     `json:"outages,omitempty"`

	// Requests, ReadRounds and SlowSyncs are the other members'.
	Requests   []Request   `json:"requests,omitempty"`
	ReadRounds []ReadRound `json:"read_rounds,omitempty"`
	SlowSyncs  []SlowSync  `json:"slow_syncs,omitempty"`
	// Stalls are those of every member, each on the one whose disk it was.
	Stalls []Stall `json:"stalls,omitempty"`
	// Episodes are those that lie outside the own member's log.
	Episodes []Episode `json:"episodes,omitempty"`
}

// Member is one etcd of a cluster.
type Member struct {
	// Name is what episodes call it, and may be empty.
	Name string `json:"name,omitempty"`
	// Logged means that its log was read.
	Logged bool `json:"logged"`
}

// Leadership says that a member led from a time on.
type Leadership struct {
	T      units.Seconds `json:"t"`
	Member int           `json:"member"`
}

// Outage is a time in which a member's links to its peers were slow or cut.
type Outage struct {
	T        units.Seconds `json:"t"`
	Duration units.Millis  `json:"duration_ms"`
	// Member is 0 for the links of all.
	Member int `json:"member,omitempty"`
	// Delay is what a round trip took. It is 0 for a cut.
	Delay units.Millis `json:"delay_ms,omitempty"`
}

// LeaderAt returns the number of the member that led at a time, or 0 if that is not known.
func (c *Cluster) LeaderAt(t units.Seconds) (number int) {
	for i, leader := range c.Leaders {
		if i == 0 || leader.T <= t {
			number = leader.Member
		}
	}
	return number
}

// Logs counts the members whose logs were read. A nil c has the scenario's own.
func (c *Cluster) Logs() int {
	if c == nil {
		return 1
	}
	return len(slices.DeleteFunc(slices.Clone(c.Members), func(m Member) bool { return !m.Logged }))
}

// validateCluster checks the cluster, and whatever else names a member.
func (s *Scenario) validateCluster() (first error) {
	c := s.Cluster
	if c == nil {
		if slices.ContainsFunc(s.Requests, func(r Request) bool { return r.Member != 0 }) {
			return errors.New(`a request names its "member", and there is no "cluster"`)
		}
		return nil
	}
	check := func(list string, index int, errs ...error) {
		for _, err := range errs {
			if err != nil && first == nil {
				first = fmt.Errorf("%s[%d]: %w", list, index, err)
			}
		}
	}
	member := func(number, least int) error {
		if number < least || number > len(c.Members) {
			return fmt.Errorf("%d is none of the %d members", number, len(c.Members))
		}
		return nil
	}
	if n := len(c.Members); n < 2 || n > MaxMembers {
		return fmt.Errorf("a cluster has 2 to %d members, and not %d", MaxMembers, n)
	} else if err := member(c.Own, 1); err != nil {
		return fmt.Errorf("own: %w", err)
	} else if len(c.Requests)+len(s.Requests) > MaxRequests {
		return fmt.Errorf("there are more requests than the limit of %d", MaxRequests)
	}
	for i, leader := range c.Leaders {
		check("cluster.leaders", i, instant(leader.T), member(leader.Member, 1))
	}
	for i, o := range c.Outages {
		check("cluster.outages", i, instant(o.T), length(o.Duration), length(o.Delay), member(o.Member, 0))
	}
	for i := range c.Requests {
		check("cluster.requests", i, c.Requests[i].validate(), member(c.Requests[i].Member, 1))
	}
	for i, r := range c.ReadRounds {
		check("cluster.read_rounds", i, instant(r.T), length(r.Duration), length(r.IndexWait))
	}
	for i, sync := range c.SlowSyncs {
		check("cluster.slow_syncs", i, instant(sync.T), length(sync.Duration), member(sync.Member, 1))
	}
	for i, stall := range c.Stalls {
		check("cluster.stalls", i, stall.validate(), member(stall.On.Number(), 1))
	}
	for i := range c.Episodes {
		check("cluster.episodes", i, c.Episodes[i].validate())
	}
	if c.Pooled {
		for i := range s.Requests {
			check("requests", i, member(s.Requests[i].Member, 0))
		}
		for i, stall := range s.Stalls {
			check("stalls", i, member(stall.On.Number(), 1))
		}
	}
	return first
}
