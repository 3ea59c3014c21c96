package rebuild

import (
	"slices"
	"sort"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/model"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

// A request ID's low 48 bits start at the member's start time in milliseconds, times 256, and
// count proposals, lease IDs and rounds of linearizable reads.
const (
	idMask      = 1<<48 - 1
	idsPerMilli = 256
	// startUpIDs are used by etcd itself before it serves.
	startUpIDs = 2
	// probesFrom is when the kubelet begins to probe etcd.
	probesFrom = 10 * time.Second
	// mostReadsPerSecond is a pace beyond which two IDs cannot be of one run of one member.
	mostReadsPerSecond = 20_000
)

// counter is how many request IDs had been used by a time.
type counter struct {
	at time.Duration
	n  int64
}

// fitReads adds or drops reads until the plan uses as many request IDs as the log's did.
func (b *builder) fitReads() {
	counters := b.counters()
	if len(counters) == 0 {
		b.note("The log gives no request IDs, so the number of reads follows the usual ratio to writes.")
		return
	}
	sortDrafts(b.drafts)
	planned := b.plannedIDs()
	first := counters[0]
	base, from := first.n-planned(first.at), first.at
	if start := b.scenario.Startup; b.fresh && start.IDBaseMillis > 0 {
		// The count starts in the logged millisecond or in the next. If neither is near the
		// plan's own count, only the differences between IDs are used.
		for _, milli := range []int64{start.IDBaseMillis, start.IDBaseMillis + 1} {
			if origin := milli * idsPerMilli & idMask; (max(origin, base) - min(origin, base)) <= idsPerMilli/2 {
				base, from = origin, 0
				break
			}
		}
	}
	drafts, room := b.drafts, int64(maxRequests-len(b.drafts))
	var added int64
	for _, c := range counters {
		missing := c.n - base - planned(c.at) - added
		if c.at-from < time.Second {
			continue
		}
		if limit := mostReadsPerSecond * int64((c.at-from)/time.Second); max(missing, -missing) > limit {
			base, from = base+missing, c.at
			continue
		}
		lo := sort.Search(len(drafts), func(i int) bool { return drafts[i].At >= from })
		hi := sort.Search(len(drafts), func(i int) bool { return drafts[i].At >= c.at })
		if missing > room-added {
			b.note("The request IDs show more reads from %.0f s on than a plan can hold; they are left out.", from.Seconds())
			break
		} else if missing > 0 {
			added += b.addReads(drafts[lo:hi], int(missing), from, c.at)
		} else {
			added -= dropReads(drafts[lo:hi], int(-missing))
		}
		from = c.at
	}
	b.drafts = slices.DeleteFunc(b.drafts, func(d *draft) bool { return d.dropped })
}

func (b *builder) counters() []counter {
	// Another member's writes use none of this one's IDs, so its reads cannot be told from them.
	if b.scenario.Members > 1 {
		return nil
	}
	var counters []counter
	for _, a := range b.scenario.Anchors {
		if at := a.T.Duration(); a.RequestID != 0 && at >= 0 && at <= b.end {
			counters = append(counters, counter{at, int64(a.RequestID & idMask)})
		}
	}
	return counters
}

// plannedIDs returns a function that gives the IDs which the plan so far uses by a time.
func (b *builder) plannedIDs() func(time.Duration) int64 {
	var uses []time.Duration
	use := func(r *schedule.Request, at time.Duration) {
		switch {
		case r.Op == evidence.OpLeaseGrant:
			uses = append(uses, at, at, at+time.Duration(min(r.TTLSeconds, 1<<30))*time.Second)
		case r.Writes() || r.Op == evidence.OpCompact || r.Op == evidence.OpRange && !r.Serializable:
			uses = append(uses, at)
		}
	}
	for _, d := range b.drafts {
		// Reads that are held by one stall share a round or two.
		if stall, held := b.quiet.At(d.At); d.Writes() || !held || d.At-stall.From < turnaround {
			use(&d.Request, d.At)
		}
	}
	b.loopCalls(use)
	slices.Sort(uses)
	return func(t time.Duration) int64 {
		n := int64(startUpIDs + sort.Search(len(uses), func(i int) bool { return uses[i] > t }))
		if b.fresh {
			t = max(t-probesFrom, 0)
		}
		return n + b.cluster.EtcdProbes*int64(t/time.Second)
	}
}

// addReads adds n reads of what is being written, or spreads them evenly if too little is.
func (b *builder) addReads(among []*draft, n int, from, to time.Duration) int64 {
	var writes []*draft
	for _, d := range among {
		if d.movable && d.Logged == nil && d.Wins() && d.ValueSize < 32<<10 {
			writes = append(writes, d)
		}
	}
	clock := newFreeClock(b.quiet)
	start, span := clock.free(from), clock.free(to)-clock.free(from)
	for i := range n {
		d := &draft{Request: b.requestOf(&model.Step{Action: model.Get, Path: "namespaces/default", Phase: phaseSteady})}
		if b.keys == "" {
			d.Key = "inferred/key-0"
		}
		d.At = clock.real(start + scale(span, 2*i+1, 2*n))
		if len(writes) > 0 {
			write := writes[scale(len(writes), i, n)]
			d.Key, d.Phase = write.Key, write.Phase
			if n <= len(writes) {
				d.At = clock.real(clock.free(write.At) + 3*time.Millisecond)
			}
		}
		d.At = min(d.At, b.stop)
		b.add(d)
	}
	return int64(n)
}

// dropReads drops up to n spare reads, evenly, and never more than half of them.
func dropReads(among []*draft, n int) int64 {
	var reads []*draft
	for _, d := range among {
		if d.spare && d.Op == evidence.OpRange {
			reads = append(reads, d)
		}
	}
	n = min(n, len(reads)/2)
	for i := range n {
		reads[scale(len(reads), 2*i+1, 2*n)].dropped = true
	}
	return int64(n)
}
