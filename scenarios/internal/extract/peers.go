package extract

import (
	"cmp"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/event"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/stalls"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

// peerReach is how far apart two members' logs may lie. A healthy etcd logs nothing for minutes.
const peerReach = 5 * time.Minute

// gathering puts the members' logs on the clock of one of them.
type gathering struct {
	evidence.Cluster
	zero, until time.Duration
	parts       []*Part
	// numbers are by a part's Member, and byID has those of members with no log too.
	numbers map[string]int
	byID    map[uint64]int
}

// Cluster returns what the logs show of all members during a part, or nil if it had no peers.
// With alone it takes nothing but the elections from the others' logs.
func (l *Log) Cluster(own *Part, alone bool) *evidence.Cluster {
	if own.uncut == nil {
		return nil
	}
	g := &gathering{zero: time.Duration(own.zero), until: own.raft.last + peerReach, numbers: map[string]int{}, byID: map[uint64]int{}}
	for _, p := range l.Parts {
		if p.Member == own.Member && p.Start == own.Start+1 {
			g.until = min(g.until, p.raft.first)
		}
	}
	var read []*Part
	for _, p := range l.Parts {
		if p != own && (p.uncut == nil || p.Member == own.Member || p.raft.first > g.until || p.raft.last < own.raft.first-peerReach) {
			continue
		}
		if g.parts = append(g.parts, p); p == own || !alone {
			read = append(read, p)
		}
		if g.numbers[p.Member] == 0 {
			g.Members = append(g.Members, evidence.Member{Name: p.Name, Logged: p == own || !alone})
			g.numbers[p.Member] = len(g.Members)
		}
		g.byID[p.raft.id] = g.numbers[p.Member]
	}
	size := max(own.uncut.Members, len(g.Members)) | 1
	if size > evidence.MaxMembers {
		return nil
	}
	g.Own, g.Members = g.numbers[own.Member], append(g.Members, make([]evidence.Member, size-len(g.Members))...)
	g.addLeaders()
	var late []schedule.Window
	for _, p := range read {
		g.add(p, own.uncut)
		for _, clue := range p.raft.clues {
			if clue.Kind == event.LateHeartbeat {
				late = append(late, schedule.Window{From: clue.At - clue.Length - g.zero, To: clue.Last - g.zero})
			}
		}
	}
	g.Stalls = stalls.Attribute(&g.Cluster, schedule.Merge(late))
	slices.SortStableFunc(g.Requests, func(a, b evidence.Request) int { return cmp.Compare(a.T, b.T) })
	g.addOutages(l.outages)
	g.Requests = slices.DeleteFunc(g.Requests, func(r evidence.Request) bool { return r.Member == g.Own })
	g.SlowSyncs = slices.DeleteFunc(g.SlowSyncs, func(s evidence.SlowSync) bool { return s.Member == g.Own })
	if l.window.From.Set || l.window.To.Set {
		l.window.cutCluster(&g.Cluster, own.zero)
	}
	return &g.Cluster
}

// numberOf gives an ID that has no log a seat that is still free. It returns 0 if there is none.
func (g *gathering) numberOf(id uint64) int {
	if id == 0 {
		return 0
	}
	for number := len(g.Members); g.byID[id] == 0 && number > 0; number-- {
		taken := g.Members[number-1].Logged
		for other, seat := range g.byID {
			taken = taken || other != 0 && seat == number
		}
		if !taken {
			g.byID[id] = number
		}
	}
	return g.byID[id]
}

func (g *gathering) addLeaders() {
	for _, r := range reigns(g.parts) {
		leader := evidence.Leadership{T: units.Seconds(max(r.at-g.zero, 0)), Member: g.numberOf(r.id)}
		if r.by != nil {
			leader.Member = g.numbers[r.by.Member]
		}
		switch {
		case leader.Member == 0 || r.at > g.until:
		case len(g.Leaders) == 0 || leader.T == 0:
			g.Leaders = []evidence.Leadership{{Member: leader.Member}}
		default:
			g.Leaders = append(g.Leaders, leader)
		}
	}
}

// add takes what a part logged during the own one.
func (g *gathering) add(p *Part, own *evidence.Scenario) {
	s, number := timesOf(p.uncut), g.numbers[p.Member]
	shift(s, units.Seconds(time.Duration(p.zero)-g.zero))
	within := func(t units.Seconds, length units.Millis) bool {
		return (t+units.Seconds(length) > 0 || number == g.Own) && t.Duration() <= g.until-g.zero
	}
	for _, r := range s.Requests {
		if r.Member, r.More = number, slices.Clone(r.More); within(r.T, r.Duration) {
			g.Requests = append(g.Requests, r)
		}
	}
	for _, round := range s.ReadRounds {
		if within(round.T, round.Duration) && number != g.Own {
			g.ReadRounds = append(g.ReadRounds, round)
		}
	}
	for _, sync := range s.SlowSyncs {
		if sync.Member = number; within(sync.T, sync.Duration) {
			g.SlowSyncs = append(g.SlowSyncs, sync)
		}
	}
	for _, stall := range s.Stalls {
		if stall.On = evidence.MemberNumber(number); within(stall.T, stall.Duration) {
			g.Stalls = append(g.Stalls, stall)
		}
	}
	for _, e := range s.Episodes {
		same := func(other evidence.Episode) bool { return other.Number == e.Number }
		if within(e.T, e.Duration) && !slices.ContainsFunc(own.Episodes, same) && !slices.ContainsFunc(g.Episodes, same) {
			e.Proofs, e.Elsewhere = slices.Clone(e.Proofs), e.Member != "" && e.Member != g.Members[g.Own-1].Name
			g.Episodes = append(g.Episodes, e)
		}
	}
}

func (g *gathering) addOutages(all []outage) {
	for _, o := range all {
		from := max(o.From, g.zero)
		kept := evidence.Outage{T: units.Seconds(from - g.zero), Duration: units.Millis(min(o.To-from, evidence.MaxDuration)), Delay: units.Millis(o.Delay)}
		switch {
		case kept.Duration <= 0 || from > g.until:
			continue
		case o.on != nil || o.Peer != 0:
			if o.on != nil {
				kept.Member = g.numbers[o.on.Member]
			} else {
				kept.Member = g.numberOf(o.Peer)
			}
			if kept.Member == 0 {
				continue
			}
		case o.Delay > 0:
			kept.Delay = g.roundTrip(kept)
		}
		g.Outages = append(g.Outages, kept)
	}
}

// roundTrip is the delay under which all members were slow. The leader's quicker requests take
// one round trip, and a follower's writes, which may be what was measured, take two.
func (g *gathering) roundTrip(o evidence.Outage) units.Millis {
	var took []units.Millis
	leader := g.LeaderAt(o.T)
	for i := range g.Requests {
		if r := &g.Requests[i]; (r.Member == leader || leader == 0) && r.T >= o.T && r.End() <= o.T+units.Seconds(o.Duration) {
			took = append(took, r.Duration)
		}
	}
	if slices.Sort(took); len(took) == 0 {
		return o.Delay / 2
	}
	return max(took[len(took)/8], o.Delay/2)
}

// timesOf copies what a cluster takes of a scenario, so that it can be cut or shifted.
func timesOf(s *evidence.Scenario) *evidence.Scenario {
	return &evidence.Scenario{
		Members: s.Members, Requests: slices.Clone(s.Requests), ReadRounds: slices.Clone(s.ReadRounds),
		SlowSyncs: slices.Clone(s.SlowSyncs), Stalls: slices.Clone(s.Stalls), Episodes: slices.Clone(s.Episodes),
	}
}
