package extract

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/episodes"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/event"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/stamp"
)

// keepClue moves an event's clue, if it has one, to the segment's trail.
func (g *segment) keepClue(e *event.Event) {
	if g == nil || e.Clue == nil || e.At == 0 {
		return
	}
	g.trail.Add(e)
	switch e.Clue.Kind {
	case event.Webhook, event.Campaign, event.OverQuota, event.DefragBegan:
		g.proof.certain = true // no other program writes these
	}
	e.Clue = nil
}

// inquiry gathers what all members logged, to find the episodes in it.
type inquiry struct{ heard []testimony }

type testimony struct {
	*episodes.Witness
	member *member
	part   *Part
}

// hear takes in one start of a member, while its events are still at hand.
func (q *inquiry) hear(m *member, p *Part, events []event.Event) {
	line := func(e *event.Event, began units.Seconds) episodes.Line {
		return episodes.Line{Began: began.Duration(), At: time.Duration(e.At), Place: e.Place}
	}
	w := &episodes.Witness{ID: m.id, Zero: time.Duration(p.zero), First: line(&events[0], 0), Last: line(&events[len(events)-1], 0)}
	w.Lines = make([]episodes.Line, 0, len(events))
	for i := range events {
		switch e := &events[i]; {
		case e.Request != nil:
			w.Lines = append(w.Lines, line(e, e.Request.T))
		case e.Round != nil:
			w.Lines = append(w.Lines, line(e, e.Round.T))
		case e.Kind == event.ReadRetry:
			w.Retries = append(w.Retries, line(e, 0))
		case e.Kind == event.SlowSync:
			w.Clues = append(w.Clues, timed(e, event.LongSync))
		case e.Kind == event.SlowBatch:
			w.Clues = append(w.Clues, timed(e, event.LongApply))
		}
	}
	if n := len(q.heard); n > 0 && q.heard[n-1].member == m {
		w.Previous = q.heard[n-1].Witness
	} else {
		// Until the member's other starts are known, its first has the clues of all.
		w.Clues = append(w.Clues, m.clues(p)...)
	}
	q.heard = append(q.heard, testimony{w, m, p})
}

func timed(e *event.Event, kind event.ClueKind) episodes.Clue {
	return episodes.Clue{Clue: event.Clue{Kind: kind, Length: e.Length}, At: time.Duration(e.At), Last: time.Duration(e.At), Place: e.Place}
}

// clues returns the member's clues, dated and without the copies that overlapping files give.
func (m *member) clues(first *Part) (all []episodes.Clue) {
	thinned := false
	for _, g := range m.segments {
		m.id, thinned = cmp.Or(m.id, g.trail.Self), thinned || g.trail.Thinned
		for _, c := range g.trail.Clues {
			if c.Yearless {
				shift := time.Duration(stamp.Near(int64(c.At), first.zero)) - c.At
				c.At, c.Last = c.At+shift, c.Last+shift
			}
			all = append(all, c)
		}
	}
	if thinned {
		first.Scenario.Notes = append(first.Scenario.Notes, "The log has too many lines about elections, peers and heartbeats to keep all; slight episodes may lack their cause.")
	}
	seen := map[episodes.Clue]bool{}
	return slices.DeleteFunc(all, func(c episodes.Clue) bool {
		c.Place = event.Place{}
		copied := seen[c]
		seen[c] = true
		return copied
	})
}

// conclude gives each part its episodes, and returns the network's outages. Their stalls must have
// been found, and nothing cut.
func (q *inquiry) conclude(r *Reader) []outage {
	files := shortNames(r.files)
	witnesses := make([]*episodes.Witness, len(q.heard))
	for i, t := range slices.Backward(q.heard) {
		t.Scenario, t.ID, t.Name, witnesses[i] = t.part.Scenario, t.member.id, q.name(t, files), t.Witness
		t.part.Name, t.part.Label = t.Name, t.member.label
		q.takeClues(t)
	}
	for _, t := range q.heard {
		if t.part.Merged {
			q.align(t)
		}
	}
	found, outages := episodes.Find(witnesses, func(p event.Place) string { return r.files[p.File] })
	for _, e := range found {
		q.file(e)
	}
	for _, t := range q.heard {
		episodes.DropExplained(t.Scenario)
		t.part.raft = raftOf(t.Witness)
	}
	return q.outages(outages)
}

// name is the member's --name, or else what tells its log from the others.
func (q *inquiry) name(t testimony, files []string) string {
	m := t.member
	if m.program == apiServer {
		return ""
	}
	other := slices.ContainsFunc(q.heard, func(o testimony) bool { return o.member != m && o.member.program == etcd })
	if m.name != "" || !other {
		return m.name
	}
	file := files[t.First.Place.File]
	return cmp.Or(m.label, strings.TrimSuffix(file, path.Ext(file)))
}

// takeClues moves to a later start the clues from its time on. Later starts come first.
func (q *inquiry) takeClues(t testimony) {
	first := t.Witness
	for first.Previous != nil {
		first = first.Previous
	}
	if first == t.Witness {
		return
	}
	first.Clues = slices.DeleteFunc(first.Clues, func(c episodes.Clue) bool {
		later := c.At >= t.First.At || c.Coarse && c.At >= t.First.At-time.Second/2 && c.At > t.Previous.Last.At
		if later {
			t.Clues = append(t.Clues, c)
		}
		return later
	})
}

// align puts a merged kube-apiserver on etcd's clock, and leaves out what etcd's log has too.
func (q *inquiry) align(api testimony) {
	api.Skip = api.part.matched
	for _, t := range q.heard {
		if t.member.program != etcd {
			continue
		}
		if offset, ok := align(t.part, api.part); ok {
			api.Shift(t.Zero + offset.Duration() - api.Zero)
			return
		}
	}
}

// file puts an episode into each part whose time it touches, or else into the nearest.
func (q *inquiry) file(e evidence.Episode) {
	// A healthy member's log may end well before its peer's trouble does.
	distance := func(t testimony) time.Duration {
		return max(t.First.At-e.End().Duration(), e.T.Duration()-t.Last.At, 0)
	}
	nearest := distance(slices.MinFunc(q.heard, func(a, b testimony) int { return cmp.Compare(distance(a), distance(b)) }))
	for _, t := range q.heard {
		if distance(t) > nearest && (distance(t) > time.Minute || e.Member == "" || e.Member != t.Name || t.First.At > e.End().Duration()) {
			continue
		}
		own := e
		own.T, own.Proofs = e.T-units.Seconds(t.Zero), slices.Clone(e.Proofs)
		own.Yearless, own.Elsewhere = t.part.undated, e.Member != t.Name && e.Member != ""
		t.Scenario.Episodes = append(t.Scenario.Episodes, own)
	}
}

// shortNames keeps no more of the paths' ends than tells them apart, so that a scenario does not
// say where its logs were kept.
func shortNames(files []string) []string {
	names := make([]string, len(files))
	for keep := 1; ; keep++ {
		unique, longest := map[string]string{}, 0
		clash := false
		for i, file := range files {
			parts := strings.Split(filepath.ToSlash(file), "/")
			names[i], longest = path.Join(parts[max(len(parts)-keep, 0):]...), max(longest, len(parts))
			if other, taken := unique[names[i]]; taken && other != file {
				clash = true
			}
			unique[names[i]] = file
		}
		if !clash || keep >= longest {
			return names
		}
	}
}

// Episodes returns those of all members and starts once each, worst first. Their T is on the
// chosen part's clock only if that part has them too.
func (l *Log) Episodes(chosen *Part) []evidence.Episode {
	all := slices.Clone(chosen.Scenario.Episodes)
	for _, p := range l.Parts {
		if p != chosen {
			all = append(all, p.Scenario.Episodes...)
		}
	}
	slices.SortStableFunc(all, func(a, b evidence.Episode) int { return a.Number - b.Number })
	return slices.CompactFunc(all, func(a, b evidence.Episode) bool { return a.Number == b.Number })
}

// Zero is when the part's time 0 was before any cut.
func (p *Part) Zero() time.Time { return time.Unix(0, p.zero).UTC() }

// PartOf returns the part that shows the most of an episode, or nil if there is no such episode.
// That is the member at fault if its log has any of it, and an etcd rather than a kube-apiserver.
func (l *Log) PartOf(number int) (best *Part) {
	var most []int
	for _, p := range l.Parts {
		i := slices.IndexFunc(p.Scenario.Episodes, func(e evidence.Episode) bool { return e.Number == number })
		if i < 0 {
			continue
		}
		e, requests := &p.Scenario.Episodes[i], 0
		for j := range p.Scenario.Requests {
			if r := &p.Scenario.Requests[j]; e.Overlaps(r.T, r.Duration) {
				requests++
			}
		}
		rank := []int{min(requests, 1), 1, 1, requests}
		if p.Merged {
			rank[1] = 0
		}
		if e.Elsewhere {
			rank[2] = 0
		}
		if best == nil || slices.Compare(rank, most) > 0 {
			best, most = p, rank
		}
	}
	return best
}
