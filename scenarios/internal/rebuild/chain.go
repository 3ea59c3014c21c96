package rebuild

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

// fallbackSize is for a value of which nothing is known, not even its resource.
const fallbackSize = 600

// stored is a key as the plan leaves it so far.
type stored struct {
	exists bool
	size   int
	// writer is its last winning write. beside are the plain puts that production had in flight
	// together with that one, and before is the write that all of them follow.
	writer, before *draft
	beside         []*draft
}

// follow makes d the key's last writer, after the others unless production sent them side by side.
func (k *stored) follow(d *draft) {
	blind := func(d *draft) bool {
		return d != nil && d.Logged != nil && (d.Op == evidence.OpPut || d.Verb == evidence.VerbWrite)
	}
	if blind(d) && blind(k.writer) && k.writer.end() > d.At {
		d.waitFor(k.before)
		k.writer, k.beside = d, append(k.beside, k.writer)
		return
	}
	for _, other := range k.beside {
		d.waitFor(other)
	}
	d.waitFor(k.writer)
	k.writer, k.before, k.beside = d, k.writer, nil
}

// chainer walks the drafts in order with a model of the store.
type chainer struct {
	b     *builder
	store map[string]*stored
	// sorted has every key that is written, if the plan deletes a range.
	sorted  []string
	typical map[string]int
	// revision leaves out the loops, so the real one is never lower.
	revision, compacted int64
	// visits counts the keys that range deletes have covered.
	visits int
}

// chain fills in After, and makes each verb and size that is not logged fit the store.
func (b *builder) chain(loopKeys map[string]bool) error {
	c := &chainer{b: b, store: map[string]*stored{}, typical: b.typicalSizes(), revision: 1}
	for i := range b.preload {
		key := &b.preload[i]
		if key.ValueSize == 0 && len(b.logged) > 0 {
			key.ValueSize = c.typicalSize(key.Key)
		}
		*c.key(key.Key) = stored{exists: true, size: key.ValueSize}
		c.revision += int64(key.Versions)
	}
	if slices.ContainsFunc(b.drafts, func(d *draft) bool { return deletesRange(d) }) {
		c.index()
	}
	made := map[string]time.Duration{}
	b.loopCalls(func(r *schedule.Request, at time.Duration) {
		if _, known := made[r.Key]; !known && r.Wins() {
			made[r.Key] = at
		}
	})
	grants := map[string]*draft{}
	for i, d := range b.drafts {
		d.index = i + 1
		if link := d.link; link != nil && (d.Logged == nil || link.end() <= d.At) {
			d.waitFor(link)
		}
		switch {
		case d.Op == evidence.OpLeaseGrant:
			grants[d.lease] = d
		case d.lease != "":
			d.waitFor(grants[d.lease])
		case d.Op == evidence.OpCompact:
			c.compact(d)
		}
		if d.Writes() && !loopKeys[d.Key] {
			if err := c.write(d, loopKeys); err != nil {
				return err
			}
		} else if d.Writes() && !deletes(&d.Request) {
			// The loop's first write makes the key, unless it is preloaded.
			k := c.key(d.Key)
			if at, ok := made[d.Key]; ok && at < d.At {
				k.exists = true
			}
			c.fitVerb(d, k)
			c.guessSize(d, k)
		}
	}
	return nil
}

func (d *draft) waitFor(earlier *draft) {
	if earlier != nil && earlier != d && earlier.index > 0 && !slices.Contains(d.After[max(len(d.After)-4, 0):], earlier.index-1) {
		d.After = append(d.After, earlier.index-1)
	}
}

func (c *chainer) key(key string) *stored {
	if c.store[key] == nil {
		c.store[key] = &stored{}
	}
	return c.store[key]
}

func deletesRange(d *draft) bool {
	return deletes(&d.Request) && d.RangeEnd != "" ||
		slices.ContainsFunc(d.More, func(op evidence.TxnOp) bool { return op.Op == evidence.OpDelete && op.RangeEnd != "" })
}

func (c *chainer) index() {
	for _, key := range c.b.preload {
		c.sorted = append(c.sorted, key.Key)
	}
	for _, l := range c.b.loops {
		c.sorted = append(c.sorted, l.Key)
	}
	for _, d := range c.b.drafts {
		if d.Wins() {
			c.sorted = append(c.sorted, d.Key)
			for _, op := range d.More {
				c.sorted = append(c.sorted, string(op.Key))
			}
		}
	}
	slices.Sort(c.sorted)
	c.sorted = slices.Compact(c.sorted)
}

func (c *chainer) write(d *draft, loopKeys map[string]bool) error {
	k := c.key(d.Key)
	if d.Op == evidence.OpTxn {
		c.fitVerb(d, k)
	}
	if !deletes(&d.Request) {
		c.guessSize(d, k)
	}
	if d.Lose {
		if d.Verb == evidence.VerbCreate && k.writer != nil && (d.Logged == nil || k.writer.end() <= d.At) {
			d.waitFor(k.writer)
		}
		return nil
	}
	if d.raises() {
		c.revision++
	}
	first := evidence.TxnOp{Op: evidence.OpPut, Key: evidence.Key(d.Key), RangeEnd: evidence.Key(d.RangeEnd), ValueSize: d.ValueSize}
	if deletes(&d.Request) {
		first.Op = evidence.OpDelete
	}
	for _, op := range append([]evidence.TxnOp{first}, d.More...) {
		if op.Op == evidence.OpRange {
			continue
		}
		keys := []string{string(op.Key)}
		if op.Op == evidence.OpDelete && op.RangeEnd != "" {
			keys = c.sorted[sort.SearchStrings(c.sorted, string(op.Key)):]
			keys = keys[:sort.Search(len(keys), func(i int) bool { return !inRange(keys[i], string(op.Key), string(op.RangeEnd)) })]
			c.visits += len(keys)
			if err := within("keys under range deletes", int64(c.visits), 5*maxRequests); err != nil {
				return err
			}
		}
		for _, key := range keys {
			if loopKeys[key] {
				return errors.New("a range delete or a Txn of several keys covers a key that belongs to a loop")
			}
			k := c.key(key)
			k.follow(d)
			k.exists, k.size = op.Op == evidence.OpPut, op.ValueSize
		}
	}
	return nil
}

// fitVerb picks the verb of a Txn whose own is not logged, or its outcome if it is declared.
func (c *chainer) fitVerb(d *draft, k *stored) {
	fitting := evidence.VerbCreate
	if k.exists != d.Lose {
		fitting = evidence.VerbUpdate
	}
	switch {
	case d.Verb == "":
		if d.Verb = fitting; d.Lose {
			d.Verb = evidence.VerbUpdate
		}
		d.guess(guessedVerb)
	case d.Verb == evidence.VerbCreate && d.Lose && !k.exists:
		d.Verb = evidence.VerbUpdate
		d.guess(guessedVerb)
	case d.Lose || d.Verb == evidence.VerbWrite:
	case d.Verb == evidence.VerbDelete:
		d.Lose = !k.exists
	case d.Origin == schedule.OriginDeclared:
		d.Lose = d.Verb == evidence.VerbCreate && k.exists
	case d.Verb != fitting && (d.Logged == nil || d.Verb == evidence.VerbCreate):
		d.Verb = fitting
		d.guess(guessedVerb)
	}
}

// guessSize gives a put whose size is hidden that of the key's last value, or a typical one.
func (c *chainer) guessSize(d *draft, k *stored) {
	// An etcd log that shows a put's key shows its size too, and an empty value is possible.
	shown := d.Logged != nil && d.Logged.Key != "" && c.b.keys == "" && c.b.scenario.Source == evidence.SourceEtcd
	if d.ValueSize == 0 && d.Origin != schedule.OriginDeclared && !shown {
		d.ValueSize = cmp.Or(k.size, c.typicalSize(d.Key))
		d.guess(guessedSize)
	}
}

func (c *chainer) typicalSize(key string) int {
	return cmp.Or(c.typical[c.b.keys.resource(key)], fallbackSize)
}

// typicalSizes returns the median value size of each resource in the model.
func (b *builder) typicalSizes() map[string]int {
	sizes := map[string][]int{resourceCRDs: slices.Clone(b.model.CRDs.Sizes)}
	for _, steps := range b.model.Scripts {
		for i := range steps {
			if resource := b.keys.resource(b.keys.key(steps[i].Path)); steps[i].Wins() {
				sizes[resource] = append(sizes[resource], steps[i].Size)
			}
		}
	}
	typical := map[string]int{}
	for resource, all := range sizes {
		slices.Sort(all)
		typical[resource] = all[(len(all)-1)/2]
	}
	return typical
}

// compact keeps a compaction inside the revisions that the plan has made and not yet compacted.
func (c *chainer) compact(d *draft) {
	if e := d.Logged; e != nil {
		if d.Behind = e.Revision - e.AtRevision; e.Revision == 0 || e.AtRevision == 0 {
			d.Behind = (c.revision - c.compacted) / 2
			d.guess(guessedKept)
		}
	}
	kept := max(min(d.Behind, c.revision-c.compacted-1), 0)
	if kept != d.Behind {
		d.guess(guessedKept)
	}
	d.Behind, c.compacted = kept, c.revision-kept
}
