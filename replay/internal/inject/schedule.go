package inject

import (
	"cmp"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// A schedule decides when each sync may go on. It has no clock of its own.
type schedule struct {
	stalls []*stall // by start
	// current is the first stall that may not have ended.
	current int
	delay   time.Duration
}

type stall struct {
	from, to time.Duration
	file     scenarios.File
	// caught is when the first sync was held, and released when the last one was let go.
	caught, released time.Duration
	used             bool
}

func newSchedule(stalls []scenarios.Stall, delay time.Duration) *schedule {
	s := &schedule{delay: delay}
	s.add(stalls...)
	return s
}

func (s *schedule) add(stalls ...scenarios.Stall) {
	for _, given := range stalls {
		from := given.T.Duration()
		s.stalls = append(s.stalls, &stall{from: from, to: from + given.Duration.Duration(), file: given.File})
	}
	slices.SortStableFunc(s.stalls[s.current:], func(a, b *stall) int { return cmp.Compare(a.from, b.from) })
}

// admit returns when a sync that arrives now may go on, and the stalls that hold it. Times
// must not go back. Stalls that overlap act as one; where one starts just as another ends,
// the held sync is let go and the next is caught.
func (s *schedule) admit(now time.Duration, file scenarios.File) (until time.Duration, by []*stall) {
	for s.current < len(s.stalls) && s.stalls[s.current].to <= now {
		s.current++
	}
	until = now
	for i := s.current; i < len(s.stalls); i++ {
		st := s.stalls[i]
		if st.from > now && st.from >= until {
			break
		}
		oneFile := st.file == scenarios.FileWAL || st.file == scenarios.FileDB
		if st.to <= now || oneFile && st.file != file {
			continue
		}
		if !st.used {
			st.used, st.caught = true, max(now, st.from)
		}
		until, by = max(until, st.to), append(by, st)
	}
	return until + s.delay, by
}

// held lists what the stalls have caught and let go.
func (s *schedule) held() (held []scenarios.Stall) {
	for _, st := range s.stalls {
		if st.used && st.released > st.caught {
			held = append(held, scenarios.Stall{T: units.Seconds(st.caught), Duration: units.Millis(st.released - st.caught), File: st.file})
		}
	}
	return held
}
