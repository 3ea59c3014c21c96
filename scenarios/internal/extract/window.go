package extract

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/stamp"
)

// Window is the time to keep of a scenario.
type Window struct{ From, To Bound }

// Bound is an end of a window: a date in Unix nanoseconds, or else a time on the scenario's clock.
type Bound struct {
	Set  bool
	Date int64
	T    units.Seconds
}

// ParseWindow reads the two bounds, either of which may be empty.
func ParseWindow(from, to string) (w Window, err error) {
	if w.From, err = parseBound("--from", from); err != nil {
		return w, err
	}
	if w.To, err = parseBound("--to", to); err != nil {
		return w, err
	}
	if w.From.Set && w.To.Set && (w.From.Date == 0) == (w.To.Date == 0) && w.From.on(0) >= w.To.on(0) {
		return w, fmt.Errorf("--from %s is not before --to %s", from, to)
	}
	return w, nil
}

func parseBound(flag, text string) (Bound, error) {
	if text == "" {
		return Bound{}, nil
	}
	if at, n := stamp.ISO([]byte(text)); n == len(text) {
		return Bound{Set: true, Date: at.Nanos}, nil
	}
	spelled := text
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		spelled += "s"
	}
	d, err := time.ParseDuration(spelled)
	if err != nil || d < 0 {
		return Bound{}, fmt.Errorf("%s %q is neither a time after the log's start, such as 90s, nor a date, such as 2026-03-19T13:30:00Z", flag, text)
	}
	return Bound{Set: true, T: units.Seconds(d)}, nil
}

func (b Bound) on(zero int64) units.Seconds {
	if b.Date != 0 {
		return units.Seconds(b.Date - zero)
	}
	return b.T
}

// excludes reports whether a line can be dropped as it is read. A line is written when its
// request ends, which may be after the window does.
func (w Window) excludes(t stamp.Time) bool {
	if w.From.Date == 0 && w.To.Date == 0 {
		return false
	}
	if t.Yearless {
		t.Nanos = stamp.Near(t.Nanos, max(w.From.Date, w.To.Date))
	}
	return t.Nanos < w.From.Date || w.To.Date != 0 && t.Nanos > w.To.Date+int64(10*time.Minute)
}

// Cut keeps what begins inside the window, and makes the window's start time 0. Zero is the date
// of the scenario's present time 0.
func (w Window) Cut(s *evidence.Scenario, zero int64) {
	if !w.From.Set && !w.To.Set {
		return
	}
	from, to := max(w.From.on(zero), 0), s.End
	if w.To.Set {
		to = min(to, w.To.on(zero))
	}
	if s.Cluster != nil {
		w.cutCluster(s.Cluster, zero)
	}
	outside := func(t units.Seconds) bool { return t < from && from > 0 || t > to }
	s.Requests = slices.DeleteFunc(s.Requests, func(r evidence.Request) bool { return outside(r.T) })
	end := to
	for i := range s.Requests {
		end = max(end, s.Requests[i].End())
	}
	// The counters that the last requests saw belong to them.
	s.Anchors = slices.DeleteFunc(s.Anchors, func(a evidence.Anchor) bool { return a.T < from && from > 0 || a.T > end })
	s.ReadRounds = slices.DeleteFunc(s.ReadRounds, func(r evidence.ReadRound) bool { return outside(r.T) })
	s.SlowSyncs = slices.DeleteFunc(s.SlowSyncs, func(r evidence.SlowSync) bool { return outside(r.T) })
	s.Marks = slices.DeleteFunc(s.Marks, func(m evidence.Mark) bool { return outside(m.T) })
	s.Sampled = slices.DeleteFunc(s.Sampled, outside)
	s.Stalls = slices.DeleteFunc(s.Stalls, func(r evidence.Stall) bool { return r.T+units.Seconds(r.Duration) <= from || r.T > to })
	for i, stall := range s.Stalls {
		if stall.T < from && from > 0 {
			s.Stalls[i].T, s.Stalls[i].Duration = from, stall.Duration-units.Millis(from-stall.T)
		}
	}
	s.Episodes = slices.DeleteFunc(s.Episodes, func(e evidence.Episode) bool { return e.End() < from && from > 0 || e.T > to })
	s.End = max(end, from)
	if from > 0 {
		s.Startup = nil
		shift(s, -from)
	}
	s.Notes = append(s.Notes, fmt.Sprintf("Only the time from %.3f s to %.3f s was kept; its start is now time 0.", from.Float(), max(to, from).Float()))
}

// cutCluster is Cut for what the other members logged, which may go on after the scenario's own log.
func (w Window) cutCluster(c *evidence.Cluster, zero int64) {
	from, to := max(w.From.on(zero), 0), units.Seconds(evidence.MaxSpan)
	if w.To.Set {
		to = w.To.on(zero)
	}
	others := &evidence.Scenario{End: to, Requests: c.Requests, ReadRounds: c.ReadRounds, SlowSyncs: c.SlowSyncs, Stalls: c.Stalls, Episodes: c.Episodes}
	w.Cut(others, zero)
	c.Requests, c.ReadRounds, c.SlowSyncs, c.Stalls, c.Episodes = others.Requests, others.ReadRounds, others.SlowSyncs, others.Stalls, others.Episodes

	c.Outages = slices.DeleteFunc(c.Outages, func(o evidence.Outage) bool { return o.T+units.Seconds(o.Duration) <= from || o.T > to })
	for i, o := range c.Outages {
		c.Outages[i].T, c.Outages[i].Duration = max(o.T-from, 0), o.Duration-units.Millis(max(from-o.T, 0))
	}
	if first := c.LeaderAt(from); first != 0 {
		later := slices.DeleteFunc(c.Leaders[1:], func(l evidence.Leadership) bool { return l.T <= from || l.T > to })
		for i := range later {
			later[i].T -= from
		}
		c.Leaders = append([]evidence.Leadership{{Member: first}}, later...)
	}
}

// shift moves every time of s.
func shift(s *evidence.Scenario, by units.Seconds) {
	s.End += by
	for i := range s.Requests {
		s.Requests[i].T += by
	}
	for i := range s.Anchors {
		s.Anchors[i].T += by
	}
	for i := range s.ReadRounds {
		s.ReadRounds[i].T += by
	}
	for i := range s.SlowSyncs {
		s.SlowSyncs[i].T += by
	}
	for i := range s.Marks {
		s.Marks[i].T += by
	}
	for i := range s.Stalls {
		s.Stalls[i].T += by
	}
	for i := range s.Episodes {
		s.Episodes[i].T += by
	}
	for i := range s.Sampled {
		s.Sampled[i] += by
	}
	if s.Startup != nil {
		for i := range s.Startup.Timings {
			s.Startup.Timings[i].T += by
		}
	}
}
