package rebuild

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/plain"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

// settle turns the drafts into a plan that is valid against the store.
func (b *builder) settle() (*schedule.Plan, error) {
	loopKeys := map[string]bool{}
	for _, l := range b.loops {
		if !slices.ContainsFunc(l.Round, func(r schedule.Request) bool { return r.Wins() }) {
			continue
		}
		if loopKeys[l.Key] {
			return nil, fmt.Errorf("two loops write %s, and a key can have only one", plain.Text(l.Key))
		}
		loopKeys[l.Key] = true
	}
	for _, d := range b.drafts {
		if d.Wins() && loopKeys[d.Key] && !d.movable {
			return nil, fmt.Errorf("the request at %v writes %s, which belongs to a loop", d.At, plain.Text(d.Key))
		}
	}
	var rounds int64
	for _, l := range b.loops {
		rounds += loopRequests(&l.Loop)
	}
	if err := within("requests in loops", rounds, maxLoopRequests); err != nil {
		return nil, err
	}
	sortDrafts(b.drafts)
	if err := b.provide(loopKeys); err != nil {
		return nil, err
	}
	b.grantLeases()
	if err := b.chain(loopKeys); err != nil {
		return nil, err
	}

	p := &schedule.Plan{Scenario: b.scenario, Preload: b.preload, End: b.stop, Notes: b.notes}
	conns, slots := map[string]int{}, map[string]int{}
	finish := func(r *schedule.Request, client string) {
		b.keys.label(r)
		r.Conn = number(conns, cmp.Or(client, r.Resource)) % maxConns
	}
	p.Requests = make([]schedule.Request, len(b.drafts))
	for i, d := range b.drafts {
		finish(&d.Request, d.client)
		if d.lease != "" {
			d.Lease = 1 + number(slots, d.lease)
		}
		p.Requests[i], p.End = d.Request, max(p.End, d.At)
	}
	for i, l := range b.loops {
		rounds := [][]schedule.Request{l.Round}
		for _, round := range l.Fixed {
			rounds = append(rounds, round.Requests)
		}
		for _, round := range rounds {
			for j := range round {
				if finish(&round[j], l.client); round[j].Lease != 0 {
					round[j].Lease = 1 + number(slots, "loop "+strconv.Itoa(i))
				}
				if round[j].Writes() && l.Timers.Lease > 0 {
					round[j].Class = schedule.ClassLeaseCAS
				}
			}
		}
		if l.Stop == b.stop {
			l.Stop = p.End
		}
		p.Loops = append(p.Loops, l.Loop)
	}
	p.Conns, p.RevisionOffset = min(max(len(conns), 1), maxConns), b.revisionOffset(p)
	return p, nil
}

// number gives each new name the next number, from 0.
func number(numbers map[string]int, name string) int {
	n, ok := numbers[name]
	if !ok {
		n = len(numbers)
		numbers[name] = n
	}
	return n
}

// grantLeases adds a grant ahead of each write that attaches a lease, where the log has none.
// Events share one lease for a minute, as kube-apiserver's do.
func (b *builder) grantLeases() {
	// No lease may run out under its keys, or the store would lose them unplanned.
	lasting := int64(b.stop/time.Second) + int64(b.model.EventTTL)
	grants := map[string]*draft{}
	var added []*draft
	var shared *draft
	for i, d := range b.drafts {
		event := b.keys.resource(d.Key) == resourceEvents && d.Writes() && !deletes(&d.Request) && d.Origin != schedule.OriginDeclared
		switch {
		case d.Op == evidence.OpLeaseGrant:
			if d.lease == "" || grants[d.lease] != nil {
				d.lease = "unused " + strconv.Itoa(i)
			}
			if d.TTLSeconds <= 0 {
				d.TTLSeconds = lasting
				d.guess(guessedTTL)
			}
			grants[d.lease] = d
			continue
		case d.Op == evidence.OpLeaseRevoke:
			d.lease = "revoked " + strconv.Itoa(i)
		case event && grants[d.lease] == nil:
			d.lease = "events " + strconv.Itoa(i)
			if shared != nil && d.At-shared.At < seconds(b.model.EventLeaseReuse) {
				d.lease = shared.lease
			}
		case d.lease == "":
			continue
		}
		grant := grants[d.lease]
		if grant == nil {
			grant = &draft{lease: d.lease, client: d.client, Request: schedule.Request{
				At: b.aheadOf(d.At), Op: evidence.OpLeaseGrant, TTLSeconds: int64(b.model.EventTTL),
				Resource: b.keys.resource(d.Key), Origin: schedule.OriginInferred, Phase: d.Phase,
			}}
			grants[d.lease], added = grant, append(added, grant)
			if event {
				shared = grant
			}
		}
		if grant.TTLSeconds < lasting-int64(b.model.EventTTL)/2 {
			grant.TTLSeconds = lasting
			grant.guess(guessedTTL)
		}
	}
	b.drafts = append(added, b.drafts...)
	sortDrafts(b.drafts)
}
