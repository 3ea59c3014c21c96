// Package cast says which member of a replayed cluster plays which member of the logged one.
//
// Who wins an election is chance. Handing the leadership to the logged winner would drop the
// proposals that are under way, which production never saw, so two members change parts instead.
package cast

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// Parts starts with each member as itself. The zero value is ready, and safe for many goroutines.
type Parts struct {
	mu     sync.RWMutex
	player map[int]int
}

// Player returns the member that plays a logged one. For 0 it returns 0.
func (p *Parts) Player(logged int) int {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return cmp.Or(p.player[logged], logged)
}

// Lead gives the logged leader's part to the member that leads now, whose own part goes to the
// one that had it. With 0 for either, nothing changes.
func (p *Parts) Lead(logged, leader int) {
	before := p.Player(logged)
	if logged == 0 || leader == 0 || before == leader {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	part := leader
	for other, player := range p.player {
		if player == leader {
			part = other
		}
	}
	if p.player == nil {
		p.player = map[int]int{}
	}
	p.player[logged], p.player[part] = leader, before
}

// Span is a time on a run's clock.
type Span struct{ From, To time.Duration }

// Scenes joins the faults that lie no more than gap apart. Parts change only between scenes, so
// that a fault and the requests that wait for it stay on one member.
func Scenes(faults []Span, gap time.Duration) (scenes []Span) {
	for _, s := range slices.SortedFunc(slices.Values(faults), func(a, b Span) int { return cmp.Compare(a.From, b.From) }) {
		if last := len(scenes) - 1; last >= 0 && s.From <= scenes[last].To+gap {
			scenes[last].To = max(scenes[last].To, s.To)
		} else {
			scenes = append(scenes, s)
		}
	}
	return scenes
}
