package rebuild

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

// copySpread is the time over which the copies of a request are spread.
const copySpread = 250 * time.Millisecond

// addSoak makes sure that a soak has writes and compactions after the scenario's end.
// The loops of a Kubernetes start-up go on by themselves.
func (b *builder) addSoak(soak time.Duration) {
	if soak <= b.end {
		return
	}
	b.note("After %v the plan is a soak: only steady loops run, and a compaction every %d minutes.",
		b.end.Round(time.Millisecond), b.model.CompactionPeriod/60)
	origin := schedule.OriginInferred
	if len(b.logged) == 0 {
		origin = schedule.OriginDeclared
	}
	if !slices.ContainsFunc(b.loops, func(l *loop) bool { return l.Stop == b.stop && l.Key != "" }) {
		writes, bytes := int64(0), int64(0)
		for _, d := range b.drafts {
			if d.Wins() {
				writes, bytes = writes+1, bytes+d.Bytes()
			}
		}
		const soakKeys = 10
		writes = max(writes, 1)
		period := max(soakKeys*max(b.end, time.Second)/time.Duration(writes), 10*time.Millisecond)
		for n := range soakKeys {
			key := b.keys.key("inferred/soak-" + strconv.Itoa(n))
			b.loops = append(b.loops, &loop{Loop: schedule.Loop{
				Name: "soak " + strconv.Itoa(n), Kind: schedule.LoopPlain, Key: key, Period: period,
				Start: b.end + scale(period, n, soakKeys), Stop: b.stop,
				Round: []schedule.Request{{
					Op: evidence.OpTxn, Verb: evidence.VerbUpdate, Key: key, ValueSize: int(bytes / writes), Origin: origin, Phase: phaseLoops,
				}},
			}})
		}
	}
	if !slices.ContainsFunc(b.loops, func(l *loop) bool { return l.Kind == schedule.LoopCompaction }) {
		b.compactFrom(max(b.end, seconds(b.model.CompactionPeriod)), sibling(compactionKey, "soak"), origin)
	}
}

// multiply adds load-1 copies of the traffic, each under keys of its own and a little later.
// The real leases stay single, so that they can be judged; their copies have no deadline.
func multiply(p *schedule.Plan, load int) {
	if load == 1 {
		return
	}
	loopKeys := map[string]bool{}
	for i := range p.Loops {
		loopKeys[p.Loops[i].Key] = true
	}
	requests, loops, preload := len(p.Requests), len(p.Loops), len(p.Preload)
	place := make([]int, requests)
	for c := 1; c < load; c++ {
		suffix, shift := "copy"+strconv.Itoa(c), scale(copySpread, c, load)+jitter(strconv.Itoa(c), time.Millisecond)
		for _, key := range p.Preload[:preload] {
			key.Key = sibling(key.Key, suffix)
			p.Preload = append(p.Preload, key)
			p.RevisionOffset -= int64(key.Versions)
		}
		for i := range requests {
			r := p.Requests[i]
			place[i] = i
			if r.Op != evidence.OpRange && r.Op != evidence.OpTxn && !r.Writes() || r.Writes() && (loopKeys[r.Key] || r.RangeEnd != "") {
				continue
			}
			r = copyOf(r, suffix)
			r.At, r.After = r.At+shift, slices.Clone(r.After)
			for j, link := range r.After {
				r.After[j] = place[link]
			}
			place[i], p.Requests, p.End = len(p.Requests), append(p.Requests, r), max(p.End, r.At)
		}
		for _, l := range p.Loops[:loops] {
			if l.Kind == schedule.LoopCompaction {
				continue
			}
			again := schedule.Loop{Name: l.Name + " " + suffix, Kind: schedule.LoopPlain, Period: l.Period, Stop: l.Stop}
			again.Start = l.Start + scale(l.Period, c, load) + jitter(again.Name+l.Key, time.Millisecond)
			for _, r := range l.Round {
				if r.Op != evidence.OpLeaseGrant {
					r.Lease = 0
					again.Round = append(again.Round, copyOf(r, suffix))
				}
			}
			if l.Key != "" {
				again.Key = sibling(l.Key, suffix)
			}
			p.Loops = append(p.Loops, again)
		}
	}
	p.Requests = schedule.Sorted(p.Requests)
	p.Notes = append(p.Notes, fmt.Sprintf("The load is %d times the scenario's: all but one part in %d is a copy.", load, load))
}

func copyOf(r schedule.Request, suffix string) schedule.Request {
	if r.Key != "" && r.RangeEnd == "" {
		r.Key = sibling(r.Key, suffix)
	}
	r.More = slices.DeleteFunc(slices.Clone(r.More), func(op evidence.TxnOp) bool { return op.RangeEnd != "" })
	for i := range r.More {
		r.More[i].Key += evidence.Key("-" + suffix)
	}
	if r.Logged != nil {
		r.Origin, r.Logged, r.Guessed = schedule.OriginInferred, nil, nil
	}
	return r
}
