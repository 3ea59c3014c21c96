package extract

import (
	"cmp"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/episodes"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/event"
)

// raft is what one start of a member logged of its place in the cluster. Times count from 1970.
type raft struct {
	id          uint64
	first, last time.Duration
	// clues tell who led: elections, lost leaders, and its own late heartbeats.
	clues []episodes.Clue
}

func raftOf(w *episodes.Witness) raft {
	r := raft{id: w.ID, first: w.First.At, last: w.Last.At}
	for _, clue := range w.Clues {
		if clue.Kind == event.Elected || clue.Kind == event.LostLeader || clue.Kind == event.LateHeartbeat {
			r.clues = append(r.clues, clue)
		}
	}
	return r
}

// outage is an [episodes.Outage] that no longer holds on to a witness's lines.
type outage struct {
	episodes.Outage
	on *Part
}

func (q *inquiry) outages(found []episodes.Outage) (all []outage) {
	for _, o := range found {
		kept := outage{Outage: o}
		if i := slices.IndexFunc(q.heard, func(t testimony) bool { return t.Witness == o.On }); i >= 0 {
			kept.on, kept.On = q.heard[i].part, nil
		}
		all = append(all, kept)
	}
	slices.SortStableFunc(all, func(a, b outage) int { return cmp.Compare(a.From, b.From) })
	return all
}

// reign says that the member with an ID led from a time on. by is set if it said so itself, as it may not know its ID.
type reign struct {
	at time.Duration
	id uint64
	by *Part
}

// reigns returns who led, in order. Before the first election, that is whoever was lost in it or sent heartbeats.
func reigns(parts []*Part) (all []reign) {
	type sighting struct {
		episodes.Clue
		by *Part
	}
	var seen []sighting
	for _, p := range parts {
		for _, clue := range p.raft.clues {
			seen = append(seen, sighting{clue, p})
		}
	}
	slices.SortStableFunc(seen, func(a, b sighting) int { return cmp.Compare(a.At, b.At) })
	var term uint64
	for _, s := range seen {
		switch {
		case s.Kind == event.Elected && s.Term > term:
			all, term = append(all, reign{at: s.At, id: s.Peer}), s.Term
		case len(all) > 0:
		case s.Kind == event.LostLeader:
			all = append(all, reign{at: s.At, id: s.Peer})
		case s.Kind == event.LateHeartbeat:
			all = append(all, reign{at: s.At, id: s.by.raft.id, by: s.by})
		}
	}
	return all
}
