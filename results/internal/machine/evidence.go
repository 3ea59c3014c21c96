package machine

import (
	"errors"
	"io/fs"
	"slices"
	"sort"

	"github.com/etcdreplay/etcd-replay/internal/threshold"
	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
)

// evidence is what a run stored about its own slowness.
type evidence struct {
	run     *results.Run
	members []results.Member
	looks   []results.Look
	// syncs[i] is about the syncs under way in looks[i]. It is nil unless they were timed.
	syncs []syncTally
	// others[i] is the bytes in looks[i] that were not ours. It is nil unless the disk was watched.
	others []int64
	// slowSyncs is when a sync over etcd's limit was under way, and late when a slow request was
	// waiting for the generator.
	slowSyncs, late spans
	// slowByMember is slowSyncs for each member alone.
	slowByMember []spans
}

type syncTally struct {
	count int64
	time  units.Millis
}

// span is a stretch of the run's clock, and the longest of the waits that make it up.
type span struct {
	from, to units.Seconds
	longest  units.Millis
}

func spanOf(from units.Seconds, length units.Millis) span {
	return span{from, from + units.Seconds(length), length}
}

func (s span) length() units.Millis { return units.Millis(s.to - s.from) }

func (s span) overlap(other span) units.Millis {
	return units.Millis(max(0, min(s.to, other.to)-max(s.from, other.from)))
}

// spans are in order of time, and none touches another.
type spans []span

func (all *spans) add(s span) {
	first := sort.Search(len(*all), func(i int) bool { return (*all)[i].to >= s.from })
	last := first
	for ; last < len(*all) && (*all)[last].from <= s.to; last++ {
		met := (*all)[last]
		s = span{min(s.from, met.from), max(s.to, met.to), max(s.longest, met.longest)}
	}
	*all = slices.Replace(*all, first, last, s)
}

// cover is how much of s they take up.
func (all spans) cover(s span) (total units.Millis) {
	for i := sort.Search(len(all), func(i int) bool { return all[i].to > s.from }); i < len(all) && all[i].from < s.to; i++ {
		total += s.overlap(all[i])
	}
	return total
}

// during gives the looks that overlap s, as bounds in e.looks.
func (e *evidence) during(s span) (first, end int) {
	first = sort.Search(len(e.looks), func(i int) bool { return spanOf(e.looks[i].T, e.looks[i].Duration).to > s.from })
	return first, max(first, sort.Search(len(e.looks), func(i int) bool { return e.looks[i].T >= s.to }))
}

func (e *evidence) readSyncs(stalls *spans) error {
	e.slowByMember = make([]spans, len(e.members))
	var anyMember spans
	for sync, err := range e.run.Syncs() {
		if err != nil {
			return err
		}
		if e.syncs == nil {
			e.syncs = make([]syncTally, len(e.looks))
		}
		if sync.Kind == results.BackendCommit {
			continue // It is made of the backend's syncs.
		}
		s := spanOf(sync.T, sync.Duration)
		for i, end := e.during(s); i < end; i++ {
			e.syncs[i].count++
			e.syncs[i].time += s.overlap(spanOf(e.looks[i].T, e.looks[i].Duration))
		}
		if sync.Duration.Duration() > threshold.WALSync {
			e.slowSyncs.add(s)
			e.slowByMember[min(max(sync.Member, 1), len(e.members))-1].add(s)
		}
		if len(e.members) > 1 {
			anyMember.add(s)
		}
		if sync.Duration.Duration() > threshold.SlowRequest {
			stalls.add(s)
		}
	}
	// The members sync each write at about one time, which must count once.
	for i := 0; anyMember != nil && i < len(e.looks); i++ {
		e.syncs[i].time = anyMember.cover(spanOf(e.looks[i].T, e.looks[i].Duration))
	}
	return nil
}

func (e *evidence) readSlowRequests(stalls *spans) error {
	var slow int64
	for _, class := range e.run.Latency {
		slow += class.Over100ms
	}
	if slow == 0 {
		return nil
	}
	for s, err := range e.run.Samples() {
		if errors.Is(err, fs.ErrNotExist) {
			return nil // A comparison needs no samples, so its runs may come without them.
		} else if err != nil {
			return err
		}
		if waited := e.waited(&s); waited.Duration() > threshold.SlowRequest {
			stalls.add(spanOf(s.T, waited))
			e.late.add(spanOf(s.T, s.Late))
		}
	}
	return nil
}

// findOthers takes off the devices' traffic all that can be ours: etcd's data, the journal's share
// of its syncs, and the results. What was written is owed until the device has taken it.
func (e *evidence) findOthers() {
	// A request adds under perRequest bytes to the results, which reach the disk when they will.
	const page, perRequest = 4096, 512
	etcdOwes, resultsOwe := int64(0), e.run.Requests*perRequest
	e.others = make([]int64, len(e.looks))
	for i, look := range e.looks {
		left := look.DeviceBytes
		take := func(owed int64) int64 {
			taken := min(left, owed)
			left -= taken
			return owed - taken
		}
		// Each sync has at least a page to write.
		syncs := (etcdOwes + look.EtcdBytes) / page
		if e.syncs != nil {
			syncs = e.syncs[i].count
		}
		etcdOwes = take(etcdOwes + look.EtcdBytes)
		take(syncs * e.run.Surroundings.JournalBytes)
		resultsOwe = take(resultsOwe)
		e.others[i] = left
		// The kernel can count more than etcd wrote, so its debt ends once a sync has had time to pay it.
		if end := look.T + units.Seconds(look.Duration); e.syncs != nil && e.slowSyncs.cover(spanOf(end, 1)) == 0 {
			etcdOwes = min(etcdOwes, look.EtcdBytes)
		}
	}
}

// betweenSyncs is how long, in the looks from first to end, etcd had no sync under way, and for how
// much of that the disk was at work all the same. It shows a neighbour that fills a slow disk with
// few bytes.
func (e *evidence) betweenSyncs(first, end int) (time, busy units.Millis) {
	for i := first; e.syncs != nil && i < end; i++ {
		time += max(0, e.looks[i].Duration-e.syncs[i].time)
		busy += max(0, e.looks[i].DeviceBusy-e.syncs[i].time)
	}
	return time, busy
}

// deviceWasFree says that the disk was seen to be at work for under half of the time spent in syncs.
func (e *evidence) deviceWasFree(total *results.Look, inSyncs units.Millis) bool {
	return e.others != nil && !e.run.Faults.Modelled() && 2*total.DeviceBusy < inSyncs
}
