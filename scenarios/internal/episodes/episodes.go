// Package episodes splits the logs of a cluster into episodes of trouble, and names the root
// cause of each.
//
// Everything that waited is collected from all members. The rules then run in turn, those with
// the plainest proof first. Each takes the waits that its cause explains, with their aftermath of
// elections and time-outs, so that a later rule sees only what is left. What no rule takes is
// unknown. The rule that infers a disk comes last, because a wrong "disk" costs its reader most.
package episodes

import (
	"cmp"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/event"
)

func rules() []func(*cluster) []*finding {
	return []func(*cluster) []*finding{
		outsideEtcd, noSpace, defrag, throttled, stopped, leaderDied, restarted, slowSync, partition, quorumLost,
		compaction, largeRead, starved, delay, heldSyncs, unexplained,
	}
}

// Find returns the episodes, worst first, and the network's outages. An episode's T counts from 1970. File spells a place's file.
func Find(witnesses []*Witness, file func(event.Place) string) ([]evidence.Episode, []Outage) {
	c := newCluster(witnesses)
	var all []*finding
	for _, rule := range rules() {
		all = append(all, c.claim(rule(c))...)
	}
	outages := outagesOf(all)
	return c.describe(join(all), file), outages
}

// Undiagnosed returns the times of trouble in a scenario that has no episodes: one written by
// hand, or before causes were kept. It lacks the lines that tell causes apart, so all are unknown.
func Undiagnosed(s *evidence.Scenario) []evidence.Episode {
	w := &Witness{Scenario: s}
	for _, sync := range s.SlowSyncs {
		at := sync.T.Duration() + sync.Duration.Duration()
		w.Clues = append(w.Clues, Clue{Clue: event.Clue{Kind: event.LongSync, Length: sync.Duration.Duration()}, At: at, Last: at})
	}
	c := newCluster([]*Witness{w})
	found := c.describe(join(c.claim(unexplained(c))), func(event.Place) string { return "" })
	for i := range found {
		found[i].From, found[i].Pattern, found[i].Proofs = time.Time{}, PatternUndiagnosed, nil
	}
	return found
}

// A finding is one strike of a cause.
type finding struct {
	// span is when the cause was at work. Its waits may outlast it.
	span
	cause      evidence.Cause
	pattern    string
	confidence evidence.Confidence
	// on is the member at fault. If its log is not at hand, peer may still be its ID.
	on     *Witness
	peer   uint64
	proofs []proof
	// explains picks the waits of a cause that has no aftermath. Nil takes all that it touched.
	explains func(*wait) bool
	// itself means that it is an episode even if nothing waited.
	itself bool
	// A throttled process ran for runs in each period.
	period, runs time.Duration
	// traces counts those of kube-apiserver that show the cause. Not all are requests of etcd.
	traces int
	// bytes is what a defragmentation copied.
	bytes int64

	waits   []*wait
	longest time.Duration
	strikes []evidence.Strike // counted from 1970
}

// A proof is a line and what it shows. Peer, if set, is to be named as its subject.
type proof struct {
	evidence.Proof
	place event.Place
	peer  uint64
}

const (
	// inFlight is how long before a cause struck a request that it caught may have begun.
	inFlight = time.Second
	// readHang is how long etcd before 3.5 waits for a read index that an election lost.
	readHang = 7500 * time.Millisecond
)

// claim gives each finding the waits that it explains, and returns those that are episodes.
// Where two members are at fault at once, each gets its own waits.
func (c *cluster) claim(found []*finding) []*finding {
	for _, f := range found {
		for _, w := range c.beginning(span{f.from - inFlight, f.to}) {
			if w.by == f.on && w.spell == nil {
				f.offer(w)
			}
		}
	}
	for _, f := range found {
		c.claimAftermath(f)
	}
	c.waits = slices.DeleteFunc(c.waits, func(w *wait) bool { return w.taken })
	return slices.DeleteFunc(found, func(f *finding) bool { return len(f.waits) == 0 && !f.itself })
}

func (c *cluster) claimAftermath(f *finding) {
	const (
		// An election may begin this long after the fault has ended, and last as long again.
		election = 3 * time.Second
		// The backlog of a fault takes up to a second, and less after a short one.
		backlog = time.Second
	)
	reach, elected := f.to, time.Duration(0)
	if f.explains == nil {
		reach += min(f.length()/2, backlog)
	}
	for _, w := range c.beginning(span{f.from - inFlight, f.to + 2*election + readHang}) {
		switch {
		case w.spell != nil:
			if w.from <= f.to+election && (w.to <= f.to+2*election || f.explains != nil) && f.offer(w) {
				reach, elected = max(reach, w.to+backlog), max(elected, w.to)
			}
		case w.from <= reach,
			elected != 0 && w.from <= elected+readHang && w.request != nil && !w.request.Writes() && !w.by.retries:
			f.offer(w)
		}
	}
}

// offer lets f take w, and reports whether it did.
func (f *finding) offer(w *wait) bool {
	switch {
	case w.taken || w.to < f.from:
		return false
	case f.explains != nil:
		if !f.explains(w) {
			return false
		}
	case w.is(event.LongSync) && (w.by != f.on || w.from < f.from-inFlight/2 || w.to > f.to+inFlight/2):
		return false // it speaks for itself
	}
	w.taken, f.waits = true, append(f.waits, w)
	return true
}

// join makes one episode of the strikes of one cause on one member that follow each other closely.
// A short wait of no known cause that lies right among them is taken for one more.
func join(found []*finding) (episodes []*finding) {
	const (
		sameEpisode = 5 * time.Second
		among       = time.Second
	)
	for _, f := range found {
		if f.pattern == PatternStopped || f.pattern == PatternThrottled || f.cause == evidence.CauseDefrag || f.cause == evidence.CauseCompaction {
			f.strikes = []evidence.Strike{strike(f)}
		}
		for _, w := range f.waits {
			f.span, f.longest = f.with(w.span), max(f.longest, w.length())
		}
	}
	slices.SortStableFunc(found, func(a, b *finding) int { return cmp.Compare(a.from, b.from) })
	type culprit struct {
		cause evidence.Cause
		on    *Witness
		peer  uint64
	}
	latest := map[culprit]*finding{}
	for _, f := range found {
		key := culprit{f.cause, f.on, f.peer}
		if disk := latest[culprit{cause: evidence.CauseDisk, on: f.onlyMember()}]; f.cause == evidence.CauseUnknown && disk != nil && f.from <= disk.to+among && f.length() <= disk.length() {
			disk.span, disk.waits = disk.with(f.span), append(disk.waits, f.waits...)
		} else if e := latest[key]; e != nil && f.from <= e.to+sameEpisode {
			e.absorb(f)
		} else {
			latest[key], episodes = f, append(episodes, f)
		}
	}
	return episodes
}

// absorb adds a later strike. The surest and then the longest one speaks for the episode.
func (f *finding) absorb(later *finding) {
	if cmp.Or(cmp.Compare(sureness(later), sureness(f)), cmp.Compare(later.longest, f.longest)) > 0 {
		f.pattern, f.confidence, f.proofs, f.longest = later.pattern, later.confidence, later.proofs, later.longest
	}
	f.traces += later.traces
	f.span, f.strikes, f.waits = f.with(later.span), append(f.strikes, later.strikes...), append(f.waits, later.waits...)
}

func sureness(f *finding) int {
	if f.cause == evidence.CauseUnknown && f.pattern != "" {
		return 0
	}
	return slices.Index([]evidence.Confidence{evidence.Possible, evidence.Likely, evidence.Certain}, f.confidence)
}

// onlyMember returns the member that logged all of the waits, or nil.
func (f *finding) onlyMember() *Witness {
	if len(f.waits) == 0 || slices.ContainsFunc(f.waits, func(w *wait) bool { return w.by != f.waits[0].by }) {
		return nil
	}
	return f.waits[0].by
}

// unexplained takes what is left, with the lines that a person would look at first.
func unexplained(c *cluster) (found []*finding) {
	for b := range c.bursts() {
		if b.length() < slow && len(b.waits) == 1 && b.waits[0].spell != nil {
			continue // as a bystander sees a handover
		}
		f := &finding{span: b.span, cause: evidence.CauseUnknown, explains: b.holds}
		for _, kind := range [...]event.ClueKind{event.Handover, event.LostLeader, event.LateHeartbeat, event.LongApply, event.PeerSilent, event.PeerClosed} {
			for _, w := range c.during(b.span) {
				if clue := w.first(kind, b.widened(inFlight)); clue != nil {
					f.proofs = append(f.proofs, clue.proof())
					break
				}
			}
		}
		found = append(found, f)
	}
	return found
}
