// Package compile is the last stage: it makes a load valid against the store, and numbers it.
// Each logged request is given what it must find, each lease its grant, and the writes to a key
// are chained.
package compile

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/plain"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/model"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/rebuild/clues"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/rebuild/draft"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

// Plan returns the plan of so many copies of a load.
func Plan(c *clues.Clues, load draft.Load, copies int) (*schedule.Plan, error) {
	loopKeys, err := loopKeysOf(load)
	if err = cmp.Or(err, checkCounts(load, copies)); err != nil {
		return nil, err
	}
	if load, err = provide(c, load, loopKeys); err != nil {
		return nil, err
	}
	if load, err = chain(c, grantLeases(c, load), loopKeys); err != nil {
		return nil, err
	}
	if err := checkCounts(load, copies); err != nil {
		return nil, err
	}
	p := number(c, load)
	multiply(p, copies)
	p.Digest = digest(p, copies)
	return p, nil
}

// loopKeysOf returns the keys that loops write. Nothing else may.
func loopKeysOf(load draft.Load) (map[string]bool, error) {
	keys := map[string]bool{}
	for _, l := range load.Loops {
		if l.Write() != nil && keys[l.Key] {
			return nil, fmt.Errorf("two loops write %s, and a key can have only one", plain.Text(l.Key))
		}
		keys[l.Key] = keys[l.Key] || l.Write() != nil
	}
	for _, d := range load.Requests {
		if d.Wins() && keys[d.Key] && !d.Movable {
			return nil, fmt.Errorf("the request at %v writes %s, which belongs to a loop", d.At, plain.Text(d.Key))
		}
	}
	return keys, nil
}

// grantLeases adds a grant ahead of each write that attaches a lease, where the log has none.
// Events share one lease for a minute, as kube-apiserver's do.
func grantLeases(c *clues.Clues, load draft.Load) draft.Load {
	// Only a declared lease may run out under its keys: the store would otherwise lose them unplanned.
	lasting := int64(c.Stop/time.Second) + c.Model.EventTTL
	grants := map[string]*draft.Request{}
	var added []*draft.Request
	var shared *draft.Request
	for i, d := range load.Requests {
		event := c.Keys.Resource(d.Key) == model.Events && d.Writes() && !deletes(&d.Request) && d.Origin != schedule.OriginDeclared
		switch {
		case d.Op == evidence.OpLeaseGrant:
			// A complete log has the events' grant, but not the ID that it gave.
			if c.Complete && d.Logged != nil && d.LeaseName == "" {
				shared = d
			}
			if d.LeaseName == "" || grants[d.LeaseName] != nil {
				d.LeaseName = "unused " + strconv.Itoa(i)
			}
			if grants[d.LeaseName] = d; d.TTLSeconds <= 0 {
				d.TTLSeconds = lasting
				d.Guess(draft.GuessedTTL)
			}
			continue
		case d.Op == evidence.OpLeaseRevoke:
			d.LeaseName = "revoked " + strconv.Itoa(i)
		case event && grants[d.LeaseName] == nil:
			d.LeaseName = "events " + strconv.Itoa(i)
			if shared != nil && d.At-shared.At < c.Model.EventLeaseReuse.Duration() {
				d.LeaseName = shared.LeaseName
			}
		case d.LeaseName == "":
			continue
		}
		grant := grants[d.LeaseName]
		if grant == nil {
			grant = &draft.Request{LeaseName: d.LeaseName, Client: d.Client, Request: schedule.Request{
				At: aheadOf(c.Quiet, d.At), Op: evidence.OpLeaseGrant, TTLSeconds: c.Model.EventTTL,
				Resource: c.Keys.Resource(d.Key), Origin: schedule.OriginInferred, Phase: d.Phase,
			}}
			if grants[d.LeaseName], added = grant, append(added, grant); event {
				shared = grant
			}
		}
		if grant.TTLSeconds < lasting-c.Model.EventTTL/2 && grant.Origin != schedule.OriginDeclared {
			grant.TTLSeconds = lasting
			grant.Guess(draft.GuessedTTL)
		}
	}
	load.Requests = append(added, load.Requests...)
	draft.Sort(load.Requests)
	return load
}

// number turns the names of connections and leases into numbers, and labels each request.
func number(c *clues.Clues, load draft.Load) *schedule.Plan {
	p := &schedule.Plan{Scenario: c.Scenario, Preload: load.Preload, Store: load.Store, End: c.Stop, Soak: c.Soak, Notes: load.Notes}
	conns, slots := numbering{}, numbering{}
	finish := func(r *schedule.Request, client string) {
		if r.Resource == "" || r.Key != "" {
			r.Resource = c.Keys.Resource(r.Key)
		}
		if r.Logged != nil {
			r.Member = r.Logged.Member
		}
		r.Class, r.Conn = classOf(r), conns.of(cmp.Or(client, r.Resource))%draft.MaxConns
	}
	p.Requests = make([]schedule.Request, len(load.Requests))
	for i, d := range load.Requests {
		if finish(&d.Request, d.Client); d.LeaseName != "" {
			d.Lease = 1 + slots.of(d.LeaseName)
		}
		p.Requests[i], p.End = d.Request, max(p.End, d.At)
	}
	for i, l := range load.Loops {
		l.Each(func(r *schedule.Request) {
			if finish(r, l.Client); r.Lease != 0 {
				r.Lease = 1 + slots.of("loop "+strconv.Itoa(i))
			}
			if r.Writes() && l.Timers.Lease > 0 {
				r.Class = schedule.ClassLeaseCAS
			}
		})
		if l.Stop == c.Stop {
			l.Stop = p.End
		}
		p.Loops = append(p.Loops, l.Loop)
	}
	p.Conns, p.RevisionOffset = min(max(len(conns), 1), draft.MaxConns), revisionOffset(c, load)
	if c.Sharers > 1 {
		p.Clients = clientsOf(conns)[:p.Conns]
	}
	return p
}

// clientsOf gives for each connection the first one of the same client.
func clientsOf(conns numbering) []int {
	names := make([]string, max(len(conns), 1))
	for name, number := range conns {
		names[number], _, _ = strings.Cut(name, draft.AtMember)
	}
	clients, first := make([]int, len(names)), map[string]int{}
	for number, name := range names {
		if _, known := first[name]; !known {
			first[name] = number
		}
		clients[number] = first[name]
	}
	return clients
}

// numbering gives each new name the next number, from 0.
type numbering map[string]int

func (n numbering) of(name string) int {
	if _, known := n[name]; !known {
		n[name] = len(n)
	}
	return n[name]
}

func classOf(r *schedule.Request) schedule.Class {
	switch reads := r.Op == evidence.OpRange || r.Op == evidence.OpTxn && !r.Writes(); {
	case reads && r.RangeEnd != "":
		return schedule.ClassList
	case reads:
		return schedule.ClassGet
	case !r.Writes():
		return schedule.ClassOther
	case r.Resource == model.Definitions && !deletes(r):
		return schedule.ClassCRDPut
	case r.Resource == model.Leases || r.Resource == model.MasterLeases:
		return schedule.ClassLeaseCAS
	}
	return schedule.ClassOtherWrite
}

// revisionOffset is a logged revision less the plan's for the same write.
func revisionOffset(c *clues.Clues, load draft.Load) (offset int64) {
	offset = -load.Store.Revisions()
	for _, key := range load.Preload {
		offset -= int64(key.Versions)
	}
	if c.Fresh || len(c.Anchors) == 0 {
		return offset
	}
	first := c.Anchors[0]
	for _, d := range load.Requests {
		if d.At <= first.At && d.Raises() {
			offset--
		}
	}
	c.Calls(load.Loops, func(r *schedule.Request, at time.Duration) {
		if at <= first.At && r.Wins() {
			offset--
		}
	})
	return offset + first.Revision - 1
}
