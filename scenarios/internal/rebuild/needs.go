package rebuild

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

// need is what a logged request shows about its key just before it.
type need int

const (
	needNothing need = iota
	needPresent
	needAbsent
)

func needOf(d *draft) need {
	e := d.Logged
	switch {
	case d.RangeEnd != "":
		return needNothing
	case d.Op == evidence.OpTxn && d.Verb == evidence.VerbCreate && !d.Lose:
		return needAbsent
	case d.Op == evidence.OpTxn && d.Verb != "" && d.Verb != evidence.VerbRead && d.Verb != evidence.VerbWrite:
		// An update that may create compares with 0, which etcd's log shows and kube-apiserver's does not.
		if d.Verb == evidence.VerbUpdate && !d.Lose && e.ModRevision == 0 && e.Revision > 0 && e.Key != "" {
			return needNothing
		}
		return needPresent
	case e.ResponseCount > 0 && d.Op != evidence.OpPut && d.Verb != evidence.VerbWrite:
		return needPresent
	case d.Op == evidence.OpRange && e.Outcome == evidence.OutcomeOK && e.Revision > 0 && !d.CountOnly:
		return needAbsent
	}
	return needNothing
}

// loggedKey follows a key that the log names.
type loggedKey struct {
	// ahead are its logged requests that are still to come.
	ahead           []*draft
	exists, touched bool
	// settled is the time before which its state must not change any more.
	settled time.Duration
}

// provider makes sure that each logged request finds in the store what it found in production.
type provider struct {
	b        *builder
	keys     map[string]*loggedKey
	loopKeys map[string]bool
	// spares are recent inferred writes, which can be turned into others at no cost in revisions.
	spares []*draft
	// walked are the drafts so far, with those that had to be added.
	walked []*draft
	// busy has the end of the last logged write to each key.
	busy    map[string]time.Duration
	renamed int
}

// provide walks the sorted drafts, moving inferred writes out of the logged ones' way.
func (b *builder) provide(loopKeys map[string]bool) error {
	p := &provider{b: b, keys: map[string]*loggedKey{}, loopKeys: loopKeys, busy: map[string]time.Duration{}}
	for _, d := range b.drafts {
		if d.Logged != nil && !d.movable && d.Key != "" && d.RangeEnd == "" && !loopKeys[d.Key] {
			k := p.key(d.Key)
			k.ahead = append(k.ahead, d)
		}
	}
	for _, key := range b.preload {
		if k := p.keys[key.Key]; k != nil {
			k.exists, k.touched = true, true
		}
	}
	shortfalls, err := b.shortfalls()
	if err != nil {
		return err
	}
	for _, d := range b.drafts {
		if d.movable {
			p.move(d)
		} else if k := p.keys[d.Key]; k != nil && d.Logged != nil && d.RangeEnd == "" {
			k.ahead = k.ahead[1:]
			p.meet(d, k)
			k.settled = max(k.settled, d.At)
		}
		if d.Logged != nil && d.Wins() {
			p.busy[d.Key] = d.end()
		}
		for i := range shortfalls[d] {
			// The suffix sorts early, so that the keys of one page do not spill into the next.
			key := strings.TrimSuffix(d.Key, "\x00") + "0-inferred-" + strconv.Itoa(i)
			if k := p.key(key); !k.exists && inRange(key, d.Key, d.RangeEnd) {
				p.write(d, key, k, evidence.VerbCreate)
			}
		}
		if k := p.keys[d.Key]; k != nil && d.Wins() && d.RangeEnd == "" {
			k.exists, k.touched, k.settled = !deletes(&d.Request), true, d.end()
		}
		p.walked = append(p.walked, d)
	}
	b.drafts = p.walked
	sortDrafts(b.drafts)
	return nil
}

func (p *provider) key(key string) *loggedKey {
	if p.keys[key] == nil {
		p.keys[key] = &loggedKey{}
	}
	return p.keys[key]
}

// move gives a write of the model's another key if its own would disturb a logged request.
func (p *provider) move(d *draft) {
	if !d.Wins() {
		return
	}
	k := p.keys[d.Key]
	clashes := p.loopKeys[d.Key] || p.busy[d.Key] > d.At
	if k != nil && len(k.ahead) > 0 {
		next := k.ahead[0]
		_, held := p.b.quiet.At(d.At)
		clashes = clashes || !k.exists && needOf(next) == needAbsent || next.Wins() && (held || next.At < d.end())
	}
	if clashes {
		p.renamed++
		d.Key, k = sibling(d.Key, "other"), nil
		if d.Logged != nil || p.keys[d.Key] != nil {
			d.Key += strconv.Itoa(p.renamed)
		}
	}
	if _, held := p.b.quiet.At(d.At); d.spare && k == nil && !held && p.b.keys.resource(d.Key) != resourceCRDs {
		p.spares = append(p.spares, d)
	}
}

func (p *provider) meet(d *draft, k *loggedKey) {
	switch needOf(d) {
	case needPresent:
		if !k.exists {
			p.write(d, d.Key, k, evidence.VerbCreate)
		}
	case needAbsent:
		if k.exists && d.Wins() {
			p.write(d, d.Key, k, evidence.VerbDelete)
		}
	}
}

// write creates or deletes key ahead of the logged request that needs it.
func (p *provider) write(before *draft, key string, k *loggedKey, verb evidence.Verb) {
	size := 0
	if verb == evidence.VerbCreate {
		size = storedSize(before)
	}
	var d *draft
	if p.b.fresh || k.touched {
		d = p.takeSpare(k.settled, before.At)
	}
	untouched := !k.touched
	k.exists, k.touched = verb == evidence.VerbCreate, true
	switch {
	case d == nil && untouched:
		p.b.preload = append(p.b.preload, schedule.Preload{Key: key, ValueSize: size, Versions: 1})
		return
	case d == nil:
		d = &draft{Request: schedule.Request{Origin: schedule.OriginInferred, Phase: before.Phase}}
		d.At = min(max(p.b.aheadOf(before.At), k.settled), before.At)
		p.walked = append(p.walked, d)
	}
	d.Op, d.Verb, d.Key, d.ValueSize, d.link = evidence.OpTxn, verb, key, size, nil
}

// takeSpare returns a recent spare write after from that has ended well before to.
func (p *provider) takeSpare(from, to time.Duration) *draft {
	const lookBack = 64
	for i := len(p.spares) - 1; i >= max(len(p.spares)-lookBack, 0) && p.spares[i].At > from; i-- {
		if d := p.spares[i]; d.At < to-turnaround {
			p.spares = slices.Delete(p.spares, i, i+1)
			return d
		}
	}
	return nil
}

// aheadOf returns a time shortly before t, and before the stall that holds t if there is one.
func (b *builder) aheadOf(t time.Duration) time.Duration {
	t -= 3 * time.Millisecond
	if stall, held := b.quiet.At(t); held {
		t = stall.From - time.Millisecond
	}
	return max(t, 0)
}

// shortfalls returns how many more keys each logged list or range delete found than the plan has by then.
func (b *builder) shortfalls() (map[*draft]int, error) {
	type birth struct {
		key string
		at  time.Duration
	}
	var births []birth
	var lists []*draft
	for _, key := range b.preload {
		births = append(births, birth{key.Key, -1})
	}
	for _, l := range b.loops {
		births = append(births, birth{l.Key, l.Start})
	}
	for _, d := range b.drafts {
		if d.Logged != nil && d.RangeEnd != "" && d.Logged.ResponseCount > 0 {
			lists = append(lists, d)
		} else if d.Wins() && !deletes(&d.Request) {
			births = append(births, birth{d.Key, d.At})
		}
	}
	if len(lists) == 0 {
		return nil, nil
	}
	slices.SortFunc(births, func(x, y birth) int { return cmp.Or(cmp.Compare(x.key, y.key), cmp.Compare(x.at, y.at)) })
	births = slices.CompactFunc(births, func(x, y birth) bool { return x.key == y.key })

	shortfalls, largest := map[*draft]int{}, map[string]int64{}
	var total int64
	for _, d := range lists {
		found := d.Logged.ResponseCount
		if d.Limit > 0 && !d.CountOnly {
			found = min(found, d.Limit)
		}
		// A list is looked at again only when it has grown by a tenth, which keeps the cost linear.
		if found <= largest[d.Key]+largest[d.Key]/10 {
			continue
		}
		largest[d.Key] = found
		first := sort.Search(len(births), func(i int) bool { return births[i].key >= d.Key })
		for _, key := range births[first:min(int64(first)+2*min(found, maxPreload)+100, int64(len(births)))] {
			if found == 0 || !inRange(key.key, d.Key, d.RangeEnd) {
				break
			}
			if key.at < d.At {
				found--
			}
		}
		total += min(found, maxPreload+1)
		if err := within("keys for its lists to find", total, maxPreload); err != nil {
			return nil, err
		}
		shortfalls[d] = int(found)
	}
	return shortfalls, nil
}
