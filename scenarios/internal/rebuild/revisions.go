package rebuild

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

// anchor says that the writes begun by a time made a revision.
type anchor struct {
	at       time.Duration
	revision int64
	// write is the logged write that made the revision, if the anchor comes from one.
	write *draft
}

// anchors lists the logged revisions in order of time. A write's is exact. Any other says
// nothing of the writes in flight, so it is used only away from them.
func (b *builder) anchors() []anchor {
	var anchors []anchor
	var near []schedule.Window
	for _, d := range b.logged {
		if d.raises() && d.Logged.Revision > 1 {
			anchors = append(anchors, anchor{d.At, d.Logged.Revision, d})
			near = append(near, schedule.Window{From: d.At - time.Second/2, To: d.end() + time.Second/2})
		}
	}
	covered := schedule.Merge(near)
	add := func(at time.Duration, revision int64) {
		if _, ok := covered.At(at); !ok && revision > 1 && at >= 0 && at <= b.end {
			anchors = append(anchors, anchor{at: at, revision: revision})
		}
	}
	for _, a := range b.scenario.Anchors {
		add(a.T.Duration(), a.Revision)
	}
	for _, d := range b.logged {
		add(d.end(), d.Logged.Revision)
	}
	slices.SortStableFunc(anchors, func(x, y anchor) int { return cmp.Compare(x.at, y.at) })
	return anchors
}

// steadyTimeOf returns when the store had a revision, if its pace was even enough to tell.
func (b *builder) steadyTimeOf(revision int64, anchors []anchor) (time.Duration, bool) {
	const idleRate, leastSpan = 5, 10 * time.Second
	i := sort.Search(len(anchors), func(i int) bool { return anchors[i].revision >= revision })
	if i == 0 || i == len(anchors) || anchors[i-1].revision >= revision || anchors[i].revision < revision {
		return 0, false
	}
	from, to := anchors[i-1], anchors[i]
	span, gained := to.at-from.at, to.revision-from.revision
	steady := span >= leastSpan && (!b.fresh || gained <= idleRate*int64(span/time.Second))
	return from.at + scale(span, revision-from.revision, gained), steady
}

// loopCalls visits the requests of every loop up to the scenario's end.
func (b *builder) loopCalls(visit func(r *schedule.Request, at time.Duration)) {
	for _, l := range b.loops {
		short := l.Loop
		short.Stop = min(short.Stop, b.end)
		short.Walk(b.held, visit)
	}
}

// unexplained returns, for each anchor, its revision less the logged and the loops' writes so far.
func (b *builder) unexplained(anchors []anchor) []int64 {
	var wins []time.Duration
	for _, d := range b.logged {
		if d.raises() {
			wins = append(wins, d.At)
		}
	}
	b.loopCalls(func(r *schedule.Request, at time.Duration) {
		if r.Wins() && r.Logged == nil {
			wins = append(wins, at)
		}
	})
	slices.Sort(wins)
	left, known := make([]int64, len(anchors)), 0
	for i, a := range anchors {
		for known < len(wins) && wins[known] <= a.at {
			known++
		}
		left[i] = a.revision - 1 - int64(known)
	}
	return left
}

// excess is the most by which the explained writes between two anchors outnumber the revisions.
func excess(left []int64) int64 {
	var most, peak int64
	for _, n := range left {
		peak = max(peak, n)
		most = max(most, peak-n)
	}
	return most
}

// pin ties the script to the clock: so many of its writes have begun by then.
type pin struct {
	at     time.Duration
	writes int
	// nameless, if it is not nil, is a logged write that stands for the last of them.
	nameless *draft
}

// pins shares out the unexplained revisions. Their number can only grow, so where the loops
// overshoot a later anchor, the error is split between that one and the earlier ones.
func (b *builder) pins(anchors []anchor) []pin {
	if len(anchors) == 0 {
		return nil
	}
	left := b.unexplained(anchors)
	first, last := anchors[0], anchors[len(anchors)-1]
	// Outside the anchors, a store in mid-life is taken to go on at its mean pace.
	atMeanPace := func(span time.Duration) int64 {
		gained, between := max(left[len(left)-1]-left[0], 0), last.at-first.at
		if b.fresh || between < time.Second {
			return 0
		}
		return min(gained*int64(span/time.Millisecond)/int64(between/time.Millisecond), 2*gained+100)
	}
	var base int64
	if !b.fresh {
		base = left[0] - min(atMeanPace(first.at), max(left[0], 0))
	}
	slack := func(i int) int64 { return max(3, anchors[i].revision/50) / 2 }
	ceiling := make([]int64, len(anchors))
	for i := len(anchors) - 1; i >= 0; i-- {
		ceiling[i] = left[i] + slack(i)
		if i+1 < len(anchors) {
			ceiling[i] = min(ceiling[i], ceiling[i+1])
		}
	}

	clock := newFreeClock(b.quiet)
	pins := make([]pin, 0, len(anchors)+1)
	var inferred, named int64
	var from time.Duration
	for i, a := range anchors {
		want := min(left[i], max(ceiling[i], left[i]-slack(i))) - base
		// Within a stall, writes do not start quite in the order of their revisions.
		const reordered = 3
		if clock.free(a.at)-clock.free(from) >= time.Millisecond || want-inferred > reordered {
			inferred = max(inferred, want)
		}
		p := pin{at: a.at}
		if d := a.write; d != nil && d.nameless() && b.keys != "" {
			p.nameless = d
			named++
		}
		p.writes, from = int(inferred+named), a.at
		pins = append(pins, p)
	}
	if more := atMeanPace(b.end - last.at); more > 0 {
		pins = append(pins, pin{at: b.end, writes: int(inferred + named + more)})
	}
	return pins
}

// revisionOffset is a logged revision less the plan's for the same write.
func (b *builder) revisionOffset(p *schedule.Plan) int64 {
	var preloaded int64
	for _, key := range p.Preload {
		preloaded += int64(key.Versions)
	}
	anchors := b.anchors()
	if b.fresh || len(anchors) == 0 {
		return -preloaded
	}
	first, revision := anchors[0], 1+preloaded
	for _, d := range b.drafts {
		if d.At <= first.at && d.raises() {
			revision++
		}
	}
	b.loopCalls(func(r *schedule.Request, at time.Duration) {
		if at <= first.at && r.Wins() {
			revision++
		}
	})
	return first.revision - revision
}

// servingFrom is when a restarted kube-apiserver began to serve, or 0 if the log shows no restart.
func (b *builder) servingFrom() time.Duration {
	for _, mark := range b.scenario.Marks {
		if mark.Kind == evidence.MarkServing {
			return max(mark.T.Duration(), 0)
		}
	}
	return 0
}
