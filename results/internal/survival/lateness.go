package survival

import (
	"cmp"
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/threshold"
	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// Safety is how many times the lateness a margin must be. A late generator sends a call late and
// hears its answer late, which can lose a lease. It also begins the next round late, which then
// meets less of a stall, and that can save one.
const Safety = 3

// Doubt sets how narrowly a lease was kept or lost against the generator's worst lateness: in
// the whole run if it was kept, and around the missed deadline if it was lost.
type Doubt struct {
	Lease            results.Lease
	Margin, Lateness units.Millis
}

// holds says that the margin is too narrow for the lateness.
func (d Doubt) holds(run *results.Run) bool {
	return matters(run, d.Lateness, d.Lease.Deadline) && d.Margin <= Safety*d.Lateness
}

// matters says that a lateness is more than any verdict on a deadline puts up with. In a run that
// kept time on the whole, it takes a pause of a tenth of the deadline.
func matters(run *results.Run, lateness, deadline units.Millis) bool {
	return lateness.Duration() > threshold.Lateness && (run.Found(results.FindingLate) || lateness > deadline/10)
}

// sentTooLate says that a request spent much of its time waiting for the generator.
func sentTooLate(s *results.Sample) bool {
	return s.Late.Duration() > threshold.Lateness && s.Latency-s.Late <= Safety*s.Late
}

// miss is one missed deadline. A holder gives up there, so its own record cannot say how much more
// time it would have needed. The other requests can: no round could have ended while etcd still
// held a write from before the deadline, and had answered no write since.
type miss struct {
	at, deadline units.Seconds
	lateness     units.Millis
	// heldUntil is when the last write that was sent before the deadline ended, and answeredAt
	// when the first write after it succeeded.
	heldUntil, answeredAt units.Seconds
	// injectedUntil is the end of the injected stall of the WAL, if there was one at the deadline.
	injectedUntil units.Seconds
}

// weighMisses lists each holder's misses. It reads the samples only if lateness matters to one.
func weighMisses(run *results.Run, holders []results.Lease) [][]*miss {
	all := make([][]*miss, len(holders))
	var open []*miss
	for i, lease := range holders {
		times := lease.LostAt
		if lease.Lost && len(times) == 0 {
			times = []units.Seconds{lease.WorstAt + units.Seconds(lease.Deadline)}
		}
		for _, at := range times {
			m := &miss{at: at, deadline: units.Seconds(lease.Deadline), injectedUntil: injectedUntil(run, at)}
			if all[i] = append(all[i], m); matters(run, run.Lateness.Max, lease.Deadline) {
				open = append(open, m)
			}
		}
	}
	if len(open) == 0 {
		return all
	}
	for s, err := range run.Samples() {
		for _, m := range open {
			if err != nil {
				m.lateness, m.heldUntil = run.Lateness.Max, 0
			} else {
				m.add(&s)
			}
		}
	}
	return all
}

// injectedUntil is when a majority was free to write again. A hold on fewer does not stop every write.
func injectedUntil(run *results.Run, at units.Seconds) units.Seconds {
	until := make([]units.Seconds, max(run.Members, 1))
	for _, hold := range run.Faults.Held {
		if i := max(hold.On.Number(), 1) - 1; i < len(until) && hold.File != scenarios.FileDB && hold.T <= at {
			until[i] = max(until[i], hold.T+units.Seconds(hold.Duration))
		}
	}
	slices.Sort(until)
	return until[len(until)/2]
}

func (m *miss) add(s *results.Sample) {
	sent, ended := s.T+units.Seconds(s.Late), s.T+units.Seconds(s.Latency)
	if sent >= m.at-m.deadline && s.T <= m.at+m.deadline {
		m.lateness = max(m.lateness, s.Late)
	}
	if write := s.Class == scenarios.ClassCRDPut || s.Class == scenarios.ClassLeaseCAS || s.Class == scenarios.ClassOtherWrite; !write || ended <= m.at {
		return
	}
	if sent <= m.at {
		m.heldUntil = max(m.heldUntil, ended)
	}
	if s.Outcome == scenarios.OutcomeOK {
		m.answeredAt = min(cmp.Or(m.answeredAt, ended), ended)
	}
}

func (m *miss) doubt(lease results.Lease) Doubt {
	stuckUntil := max(m.at, m.injectedUntil, min(m.heldUntil, cmp.Or(m.answeredAt, m.heldUntil)))
	margin := units.Millis(stuckUntil - m.at)
	// These two do not give up at the deadline, so their slowest round shows the margin itself.
	if kind := Kind(lease.Kind); kind == Lease || kind == Master {
		margin = max(margin, lease.Worst-lease.Deadline)
	}
	return Doubt{Lease: lease, Margin: margin, Lateness: m.lateness}
}
