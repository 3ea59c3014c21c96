package stalls

import (
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// change returns the holds with one random change, which is often at a call that they miss.
func (s *search) change(now fitted) []hold {
	holds := slices.Clone(now.holds)
	i := s.random.IntN(len(holds))
	h, at := holds[i], s.instant()
	if len(now.missed) > 0 && s.random.IntN(3) == 0 {
		c := s.calls[now.missed[s.random.IntN(len(now.missed))]]
		at = s.inWindow([]time.Duration{c.at - lead, c.at + c.logged}[s.random.IntN(2)])
	}
	file := []evidence.File{evidence.FileWAL, evidence.FileDB, evidence.FileUnsure}[s.random.IntN(3)]
	if s.felt && file == evidence.FileDB {
		file = evidence.FileWAL
	}
	switch s.random.IntN(10) {
	case 0, 1: // let go of whatever is held at that instant, once or for a moment
		holds = release(holds, at, flush*time.Duration(s.random.IntN(2)))
	case 2:
		holds[i].file = file
	case 3:
		holds = append(holds, hold{span{min(at, h.from), max(at, h.from)}, file})
	case 4:
		other := s.instant()
		holds = append(holds, hold{span{min(at, other), max(at, other)}, file})
	case 5: // remove it, and perhaps leave its time to the one before
		if i > 0 && s.random.IntN(2) == 0 {
			holds[i-1].to = max(holds[i-1].to, h.to)
		}
		holds[i].to = h.from
	case 6:
		holds[i].from = s.near(h.from)
	case 7:
		holds[i].to = s.near(h.to)
	default: // move an edge, with those that touch it
		edge := []time.Duration{h.from, h.to}[s.random.IntN(2)]
		if s.random.IntN(2) == 0 {
			at = s.near(edge)
		}
		for j := range holds {
			for _, t := range []*time.Duration{&holds[j].from, &holds[j].to} {
				if *t == edge {
					*t = at
				}
			}
		}
	}
	if holds = tidy(holds); len(holds) == 0 {
		return asFound(s.stalls)
	}
	return holds
}

// release cuts the holds at an instant, and leaves a gap after it.
func release(holds []hold, at, gap time.Duration) (cut []hold) {
	for _, h := range holds {
		if h.from < at {
			cut = append(cut, hold{span{h.from, min(h.to, at)}, h.file})
		}
		if h.to > at+gap {
			cut = append(cut, hold{span{max(h.from, at+gap), h.to}, h.file})
		}
	}
	return cut
}

func tidy(holds []hold) []hold {
	holds = slices.DeleteFunc(holds, func(h hold) bool { return h.length() < flush })
	sortHolds(holds)
	return holds
}

func (s *search) instant() time.Duration {
	at := s.instants[s.random.IntN(len(s.instants))]
	if s.random.IntN(3) == 0 {
		return s.near(at)
	}
	return at
}

// near returns a time within 1 ms to 256 ms of at, and inside the window.
func (s *search) near(at time.Duration) time.Duration {
	reach := time.Millisecond << s.random.IntN(9)
	return s.inWindow(at + time.Duration(s.random.Int64N(int64(2*reach))) - reach)
}

func (s *search) inWindow(at time.Duration) time.Duration {
	return min(max(at, s.window.from), s.window.to)
}
