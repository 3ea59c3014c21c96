package extract

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/stalls"
)

// Log is all that was read.
type Log struct {
	Lines Tally
	// Parts are in the order of their members, and then of time.
	Parts  []*Part
	strays []string
	// window is what was kept of each part.
	window  Window
	outages []outage
}

// Part is one start of one member.
type Part struct {
	Member string
	// Name is what episodes call the member, and Label its pod or host. Either may be empty.
	Name, Label string
	// Start counts a member's starts from 1. A log that begins in mid-life has that as the first.
	Start    int
	Scenario *evidence.Scenario
	// Merged marks a kube-apiserver's part that an etcd's has taken in.
	Merged bool
	// Rest then holds the requests that no etcd's part accounts for.
	Rest *evidence.Scenario

	// aliases are the member's other names: etcd's --name, its node and its first file.
	aliases []string
	zero    int64
	// counted says that raft named the members.
	counted  bool
	batches  []time.Duration
	warnings []string
	// counts are the lists that show how many keys their ranges held.
	counts []evidence.Request
	// version is that of Kubernetes by other programs' lines, for want of kube-apiserver's own.
	version string
	// undated means that no line had a year, so that zero has one that is made up.
	undated bool
	// For each request of a kube-apiserver: whether it timed the storage layer, and whether an
	// etcd's part accounts for it.
	stored, matched []bool
	raft            raft
	// uncut is Scenario before the window was cut from it, if the member had peers.
	uncut *evidence.Scenario
}

// Finish builds the scenarios.
func (r *Reader) Finish() (*Log, error) {
	undated := r.dated == 0
	members, err := r.members()
	if err != nil {
		return nil, err
	}
	log := &Log{Lines: r.tally, strays: r.strays, window: r.Window}
	var parts [2][]*Part
	var inquiry inquiry
	titles, requests := map[string]int{}, 0
	slices.SortStableFunc(members, func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.program, b.program), cmp.Compare(a.title(), b.title()))
	})
	for _, m := range members {
		title := m.title()
		if titles[title]++; titles[title] > 1 {
			title = fmt.Sprintf("%s#%d", title, titles[title])
		}
		for i, events := range m.starts() {
			var p *Part
			if m.program == apiServer {
				p = r.apiServerPart(events)
			} else if p, err = r.etcdPart(m, events); err != nil {
				return nil, err
			}
			p.Member, p.aliases, p.Start, p.undated = title, []string{m.name, m.node, m.segments[0].file}, i+1, undated
			r.describeCluster(p, m, events)
			p.readStore(events)
			inquiry.hear(m, p, events)
			parts[m.program] = append(parts[m.program], p)
			requests += len(p.Scenario.Requests)
		}
		m.segments = nil
	}
	switch log.Parts = slices.Concat(parts[etcd], parts[apiServer]); {
	case len(log.Parts) == 0:
		return nil, r.nothingFound()
	case requests > evidence.MaxRequests:
		return nil, errTooManyRequests()
	}
	etcds := slices.IndexFunc(append(members, &member{program: apiServer}), func(m *member) bool { return m.program == apiServer })
	for _, p := range parts[etcd] {
		for _, api := range parts[apiServer] {
			// Where etcd logged nothing slow, kube-apiserver's own account is the better one.
			if len(p.Scenario.Requests) > 0 || len(api.Scenario.Requests) == 0 {
				merge(p, api)
			}
		}
		if etcds > 1 && p.Scenario.Members != 1 && !p.counted {
			p.Scenario.Members = max(p.Scenario.Members, etcds)
		}
	}
	for i, p := range log.Parts {
		if p.Merged {
			p.Rest = &evidence.Scenario{End: p.Scenario.End, KeyPrefix: p.Scenario.KeyPrefix}
			for i, matched := range p.matched {
				if !matched {
					p.Rest.Requests = append(p.Rest.Requests, p.Scenario.Requests[i])
				}
			}
			r.Window.Cut(p.Rest, p.zero)
		}
		r.completeCluster(p)
		var before *evidence.Scenario
		if p.Start > 1 && p.Scenario.Source == evidence.SourceEtcd {
			before = log.Parts[i-1].Scenario
		}
		p.completeStore(before)
		r.annotate(p, etcds > 0)
		p.Scenario.Stalls = stalls.Find(p.Scenario)
	}
	log.outages = inquiry.conclude(r)
	for _, p := range log.Parts {
		if s := p.Scenario; s.Source == evidence.SourceEtcd && s.Members > 1 {
			if p.uncut = s; r.Window.From.Set || r.Window.To.Set {
				p.uncut = timesOf(s)
			}
		}
		r.Window.Cut(p.Scenario, p.zero)
	}
	return log, nil
}

// Choose returns the part to replay: of those that member and start leave open, the one with the
// most slow requests. An etcd's comes before a kube-apiserver's that it has taken in.
func (l *Log) Choose(member string, start int) (*Part, error) {
	open := slices.DeleteFunc(slices.Clone(l.Parts), func(p *Part) bool { return member != "" && p.Member != member && !slices.Contains(p.aliases, member) })
	if len(open) == 0 {
		var names []string
		for _, p := range l.Parts {
			names = append(names, p.Member)
		}
		return nil, fmt.Errorf("the log has no member %q; it has %s", member, strings.Join(slices.Compact(names), ", "))
	}
	most := slices.MaxFunc(open, func(a, b *Part) int { return a.Start - b.Start }).Start
	if open = slices.DeleteFunc(open, func(p *Part) bool { return start != 0 && p.Start != start }); len(open) == 0 {
		return nil, fmt.Errorf("the log has no start %d; its last is %d", start, most)
	}
	rank := func(p *Part) int {
		if p.Merged {
			return -1
		}
		return len(p.Scenario.Requests)
	}
	return slices.MaxFunc(open, func(a, b *Part) int { return rank(a) - rank(b) }), nil
}
