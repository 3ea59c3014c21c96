package rebuild

import (
	"sort"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/model"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

// requestOf returns the call that a plain step of a script or of a round makes.
func (b *builder) requestOf(step *model.Step) schedule.Request {
	r := schedule.Request{Op: evidence.OpTxn, Key: b.keys.key(step.Path), ValueSize: step.Size, Origin: schedule.OriginInferred, Phase: step.Phase}
	switch step.Action {
	case model.Get:
		r.Op = evidence.OpRange
		if step.Path != resourceHealth {
			r.Limit = b.cluster.GetLimit
		}
	case model.List, model.Scan:
		r.Op, r.RangeEnd = evidence.OpRange, prefixEnd(r.Key)
	case model.Create, model.CreateLost:
		r.Verb, r.Lose = evidence.VerbCreate, step.Action == model.CreateLost
	case model.Update, model.UpdateLost:
		r.Verb, r.Lose = evidence.VerbUpdate, step.Action == model.UpdateLost
	case model.Put:
		r.Op = evidence.OpPut
	case model.Grant:
		r.Op, r.Key = evidence.OpLeaseGrant, ""
	case model.Status:
		r.Op, r.Key = evidence.OpStatus, ""
	}
	return r
}

// emit turns a timeline into drafts, and gives each logged request the phase of its time.
func (b *builder) emit(line timeline) {
	lanes := map[string]*draft{}
	var previous *draft
	for i, at := range line.times {
		step := &line.steps[i]
		switch step.Action {
		case model.Mark, model.Pause, model.Wait:
			continue
		case model.Open, model.Connect, model.Follow:
			b.openStorage(step, at)
			continue
		case model.List:
			b.list(step, at, "")
			continue
		}
		d := line.nameless[i]
		if r := b.requestOf(step); d == nil {
			d = b.add(&draft{Request: r, spare: step.Lane == ""})
			d.At = at
		} else {
			d.Key = r.Key
			d.guess(guessedKey)
			if d.ValueSize == 0 {
				d.ValueSize = r.ValueSize
				d.guess(guessedSize)
			}
		}
		d.movable = true
		if step.Action == model.Status {
			d.client = b.connect("status")
		}
		if step.Follows && previous != nil && previous.Key == d.Key {
			d.link = previous
		} else if step.Lane != "" {
			d.link = lanes[step.Lane]
		}
		if step.Lane != "" {
			lanes[step.Lane] = d
		}
		previous = d
	}
	for _, d := range b.logged {
		i := sort.Search(len(line.times), func(i int) bool { return line.times[i] > d.At }) - 1
		if i >= 0 && (i+1 < len(line.times) || d.At-line.times[i] < time.Second) {
			d.Phase = line.steps[i].Phase
		}
	}
}

// list adds a consistent list or, where the cache serves it, the calls that prove the cache fresh.
func (b *builder) list(step *model.Step, at time.Duration, client string) {
	d := b.add(&draft{Request: b.requestOf(step), client: client, spare: true})
	d.At = at
	if resource := b.keys.resource(d.Key); b.cluster.CachedLists && resource != resourceEvents {
		d.Key, d.RangeEnd, d.Limit = b.keys.key(resource), "", 1
		if b.opened[resource] > 0 {
			b.add(&draft{client: client, link: d, Request: schedule.Request{
				At: at + time.Millisecond, Op: evidence.OpWatchProgress, Resource: resource, Origin: d.Origin, Phase: d.Phase,
			}})
		}
	}
}

// sibling returns a key beside key, in the same resource, that no log is likely to hold.
func sibling(key, suffix string) string { return key + "-" + suffix }
