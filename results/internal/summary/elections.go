package summary

import (
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
)

// Trouble is something that befell a member for a time.
type Trouble string

// The troubles.
const (
	Held      Trouble = "syncs-held"
	BadLinks  Trouble = "links"
	Silence   Trouble = "silent"
	SlowSyncs Trouble = "slow-syncs"
)

// Election is a new term with a leader.
type Election struct {
	T    units.Seconds `json:"t"`
	Term uint64        `json:"term"`
	// From and To are the numbers of the old leader and the new, or 0 for one that the run did not talk to.
	From       int          `json:"from"`
	To         int          `json:"to"`
	Leaderless units.Millis `json:"leaderless_ms"`
	// During is what the old leader was seen to suffer while there was no leader, if anything.
	During Trouble `json:"during,omitempty"`
}

func (c *Cluster) elections() []Election {
	all := []Election{}
	for i := 1; i < len(c.stored.Leaders); i++ {
		before, won := c.stored.Leaders[i-1], c.stored.Leaders[i]
		e := Election{T: won.T, Term: won.Term, From: before.Member, To: won.Member}
		for _, gap := range c.stored.Leaderless {
			// One time without a leader can run through several terms.
			if gap.T <= won.T && won.T <= gap.End() {
				e.Leaderless = units.Millis(won.T - max(gap.T, before.T))
			}
		}
		all = append(all, e)
	}
	return all
}

// explainElections needs the syncs to have been read.
func (c *Cluster) explainElections() {
	for i := range c.Elections {
		e := &c.Elections[i]
		if e.From < 1 || e.From > len(c.Members) {
			continue
		}
		old, gap := c.Members[e.From-1], results.Span{T: e.T - units.Seconds(e.Leaderless), Duration: e.Leaderless}
		for _, suspect := range []struct {
			trouble Trouble
			times   []results.Span
		}{{Held, old.Lane.Held}, {BadLinks, old.Lane.Links}, {Silence, old.Stored.Silent}, {SlowSyncs, old.Lane.SlowSyncs.Spans()}} {
			// A leader is not deposed for a moment's trouble.
			if e.During == "" && slices.ContainsFunc(suspect.times, func(s results.Span) bool { return overlap(s, gap) > gap.Duration/4 }) {
				e.During = suspect.trouble
			}
		}
	}
}

func overlap(a, b results.Span) units.Millis {
	return units.Millis(min(a.End(), b.End()) - max(a.T, b.T))
}

// Strike is what holds or link faults on one member did to the requests that were due meanwhile.
type Strike struct {
	Member int `json:"member"`
	// Role is the member's when it was first struck.
	Role    Role    `json:"role"`
	Trouble Trouble `json:"trouble"`
	// Own are the requests that were sent to it, and Others those that were sent to the rest.
	Own    Hurt `json:"own"`
	Others Hurt `json:"others"`

	times []results.Span
}

// Hurt counts requests, and those of them that took over 100 ms.
type Hurt struct {
	Requests int64        `json:"requests"`
	Slow     int64        `json:"over_100ms"`
	Slowest  units.Millis `json:"max_ms"`
}

func (c *Cluster) strike() (strike *Strike) {
	for _, m := range c.Members {
		for trouble, times := range map[Trouble][]results.Span{Held: m.Lane.Held, BadLinks: m.Lane.Links} {
			if len(times) == 0 {
				continue
			}
			if strike != nil {
				return nil
			}
			strike = &Strike{Member: m.Number, Role: roleAt(c.stored, m.Number, times[0].T), Trouble: trouble, times: times}
		}
	}
	return strike
}

func (s *Strike) add(sample *results.Sample, member int) {
	request := results.Span{T: sample.T, Duration: sample.Latency}
	if !slices.ContainsFunc(s.times, func(t results.Span) bool { return overlap(t, request) > 0 }) {
		return
	}
	hurt := &s.Others
	if member == s.Member {
		hurt = &s.Own
	}
	hurt.Requests, hurt.Slowest = hurt.Requests+1, max(hurt.Slowest, sample.Latency)
	if sample.Latency > Slow {
		hurt.Slow++
	}
}
