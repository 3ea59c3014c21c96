package summary

import (
	"cmp"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// maxGroups bounds memory when every key names a resource of its own.
const maxGroups = 1000

// Load is what was sent, and how much of it the log showed.
type Load struct {
	Origins
	// Guessed counts the logged requests whose key, size or shape the log hid.
	Guessed int64 `json:"logged_with_guesses"`
	// Phases are in order of their first request, and Resources in order of size.
	Phases    []*Group `json:"phases"`
	Resources []*Group `json:"resources"`
	// Slots divide the run's time into steps of Step.
	Slots []Slot        `json:"-"`
	Step  units.Seconds `json:"-"`

	phases, resources map[string]*Group
}

// Origins counts requests by how they came to be in the plan.
type Origins struct {
	Logged   int64 `json:"logged"`
	Inferred int64 `json:"inferred"`
	Declared int64 `json:"declared"`
}

// Total counts the requests of every origin.
func (o Origins) Total() int64 { return o.Logged + o.Inferred + o.Declared }

// Group is the requests of one phase or resource.
type Group struct {
	Name string `json:"name"`
	Origins
	Writes int64 `json:"writes"`
	Bytes  int64 `json:"value_bytes"`

	first units.Seconds
}

// Slot counts the requests that were due in one step. The logged ones are in no other count.
type Slot struct{ Writes, Reads, Others, Logged int64 }

func newLoad(elapsed units.Seconds) *Load {
	step := roundStep(elapsed, 150)
	return &Load{
		Step: step, Slots: make([]Slot, max(elapsed, 0)/step+1),
		phases: map[string]*Group{}, resources: map[string]*Group{},
	}
}

// roundStep is a round length that divides span into at most the given number of steps.
func roundStep(span units.Seconds, steps int) units.Seconds {
	for base := units.Seconds(time.Millisecond); ; base *= 10 {
		for _, step := range []units.Seconds{base, 2 * base, 5 * base} {
			if span/step < units.Seconds(steps) {
				return step
			}
		}
	}
}

func (o *Origins) add(origin scenarios.Origin) {
	switch origin {
	case scenarios.OriginLogged:
		o.Logged++
	case scenarios.OriginDeclared:
		o.Declared++
	default:
		o.Inferred++
	}
}

func (l *Load) add(s *results.Sample) {
	l.Origins.add(s.Origin)
	addToGroup(l.phases, s.Phase, s)
	addToGroup(l.resources, s.Resource, s)
	switch slot := &l.Slots[min(max(int(s.T/l.Step), 0), len(l.Slots)-1)]; {
	case s.Origin == scenarios.OriginLogged:
		slot.Logged++
		if len(s.Guessed) > 0 {
			l.Guessed++
		}
	case KindOf(s) == Write:
		slot.Writes++
	case KindOf(s) == Read:
		slot.Reads++
	default:
		slot.Others++
	}
}

func addToGroup(groups map[string]*Group, name string, s *results.Sample) {
	if name == "" || groups[name] == nil && len(groups) >= maxGroups {
		name = "(other)"
	}
	g := groups[name]
	if g == nil {
		g = &Group{Name: name, first: s.T}
		groups[name] = g
	}
	g.add(s.Origin)
	g.first = min(g.first, s.T)
	if KindOf(s) == Write {
		g.Writes++
		g.Bytes += int64(s.ValueSize)
	}
}

func (l *Load) finish() {
	l.Phases = sortedGroups(l.phases, func(g *Group) int64 { return int64(g.first) })
	l.Resources = sortedGroups(l.resources, func(g *Group) int64 { return -g.Total() })
}

func sortedGroups(groups map[string]*Group, rank func(*Group) int64) []*Group {
	sorted := make([]*Group, 0, len(groups))
	for _, g := range groups {
		sorted = append(sorted, g)
	}
	slices.SortFunc(sorted, func(a, b *Group) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name)) })
	return sorted
}
