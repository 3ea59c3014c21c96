// Package rebuild turns a scenario's evidence into a plan.
package rebuild

import (
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

// Plan sends the logged requests, a lease loop and enough writes to reach each logged revision.
func Plan(s *evidence.Scenario, duration time.Duration, load int) (*schedule.Plan, error) {
	keys := newKeyspace(s.KeyPrefix)
	p := &schedule.Plan{Scenario: s, Conns: 2, End: max(duration, s.End.Duration())}
	last := map[string]int{}
	add := func(r schedule.Request) {
		keys.label(&r)
		if i, ok := last[r.Key]; ok && r.Writes() {
			r.After = []int{i}
		}
		if r.Wins() {
			last[r.Key] = len(p.Requests)
		}
		p.Requests = append(p.Requests, r)
		p.End = max(p.End, r.At)
	}
	add(schedule.Request{Op: evidence.OpWatch, Key: keys.key("fill/"), RangeEnd: prefixEnd(keys.key("fill/")), Origin: schedule.OriginInferred})
	revision, from := int64(1), time.Duration(0)
	for i := range s.Requests {
		e := &s.Requests[i]
		if e.Internal || e.Op != evidence.OpTxn && e.Op != evidence.OpRange {
			continue
		}
		at := max(from, e.T.Duration())
		for n, gap := int64(1), min(e.Revision-1-revision, 10000); n <= gap; n++ {
			add(schedule.Request{At: from + (at-from)*time.Duration(n)/time.Duration(gap+1), Op: evidence.OpTxn, Verb: evidence.VerbUpdate,
				Key: keys.key("fill/" + string(rune('a'+n%26))), ValueSize: 600, Origin: schedule.OriginInferred})
			revision++
		}
		r := schedule.Request{At: at, Conn: 1, Op: e.Op, Key: string(e.Key), RangeEnd: string(e.RangeEnd), ValueSize: e.ValueSize, Origin: schedule.OriginLogged, Logged: e}
		if e.Op == evidence.OpTxn {
			r.Verb, r.Lose = evidence.VerbUpdate, e.Outcome == evidence.OutcomeConflict
		}
		if r.Key == "" {
			r.Key, r.Guessed = keys.key("fill/"+at.String()), []string{"key"}
		}
		if from = at; r.Wins() {
			revision++
		}
		add(r)
	}
	key := keys.key("leases/kube-system/holder")
	round := []schedule.Request{{Op: evidence.OpRange, Key: key}, {Op: evidence.OpTxn, Verb: evidence.VerbUpdate, Key: key, ValueSize: 413}}
	for i := range round {
		round[i].Origin = schedule.OriginInferred
		keys.label(&round[i])
	}
	p.Loops = []schedule.Loop{{Name: "kube-scheduler", Kind: schedule.LoopElection, Key: key, Stop: p.End, Period: 2 * time.Second, Round: round,
		Timers: schedule.Timers{Lease: 15 * time.Second, Deadline: 10 * time.Second, Retry: 2 * time.Second, Call: 5 * time.Second}}}
	p.Digest = schedule.Digest(p, load)
	return p, nil
}
