package rebuild

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/model"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

// cacheLimit is the page size with which a watch cache fills itself.
const cacheLimit = 10_000

// connect names a new connection. A resource's first one also serves its ordinary requests.
func (b *builder) connect(resource string) string {
	if b.opened[resource]++; b.opened[resource] == 1 {
		return resource
	}
	return resource + "#" + strconv.Itoa(b.opened[resource])
}

// openStorage adds what kube-apiserver sends when it opens a resource's storage.
func (b *builder) openStorage(step *model.Step, at time.Duration) {
	client, prefix := b.connect(step.Path), b.keys.key(step.Path+"/")
	add := func(r schedule.Request, link *draft) *draft {
		r.At, r.Origin, r.Phase = b.quiet.Leave(at), schedule.OriginInferred, step.Phase
		at = r.At + time.Millisecond
		return b.add(&draft{Request: r, client: client, link: link})
	}
	if step.Action == model.Follow {
		read := add(schedule.Request{Op: evidence.OpRange, Key: step.Path}, nil)
		add(schedule.Request{Op: evidence.OpWatch, Key: step.Path}, read)
		return
	}
	if step.Action == model.Open {
		list := add(schedule.Request{Op: evidence.OpRange, Key: prefix, RangeEnd: prefixEnd(prefix), Limit: cacheLimit}, nil)
		add(schedule.Request{Op: evidence.OpWatch, Key: prefix, RangeEnd: prefixEnd(prefix)}, list)
	}
	add(b.count(step), nil)
	b.keepCounting(step, client, at+b.countPeriod(client))
}

// resumeStorage adds the watch and the counts of a storage that is open already.
func (b *builder) resumeStorage(step *model.Step, at time.Duration) {
	client := b.connect(step.Path)
	watch := schedule.Request{At: at, Op: evidence.OpWatch, Key: step.Path, Origin: schedule.OriginInferred, Phase: step.Phase}
	if step.Action == model.Open {
		watch.Key = b.keys.key(step.Path + "/")
		watch.RangeEnd = prefixEnd(watch.Key)
	}
	if step.Action != model.Connect {
		b.add(&draft{Request: watch, client: client})
	}
	if step.Action != model.Follow {
		b.keepCounting(step, client, at+jitter("phase of "+client, b.countPeriod(client)))
	}
}

func (b *builder) count(step *model.Step) schedule.Request {
	r := schedule.Request{Op: evidence.OpRange, Key: b.keys.key(step.Path), Limit: 1, Origin: schedule.OriginInferred, Phase: phaseLoops}
	if !b.cluster.CachedCounts || step.Action == model.Connect {
		r.Key += "/"
		r.RangeEnd, r.Limit, r.CountOnly = prefixEnd(r.Key), 0, true
	}
	return r
}

func (b *builder) countPeriod(client string) time.Duration {
	least, most := seconds(b.cluster.CountPeriod[0]), seconds(b.cluster.CountPeriod[1])
	return (least + jitter(client, most-least)).Truncate(time.Millisecond)
}

func (b *builder) keepCounting(step *model.Step, client string, start time.Duration) {
	l := &loop{client: client, seen: -1, born: -1, Loop: schedule.Loop{
		Name: "count " + client, Kind: schedule.LoopPlain, Period: b.countPeriod(client), Round: []schedule.Request{b.count(step)},
	}}
	if b.lay(l, start, false); l.Start <= b.stop {
		b.loops = append(b.loops, l)
	}
}

// resume prepares a log that begins in mid-life: the objects of a start-up are in the store,
// as far as its revision allows, and the storages are open.
func (b *builder) resume(anchors []anchor) {
	room := int64(maxPreload)
	if len(anchors) > 0 {
		room = anchors[0].revision - 1
	}
	loaded := map[string]bool{}
	for _, d := range b.logged {
		// Keys that the log names are given what their requests need, later.
		loaded[d.Key] = true
	}
	for _, l := range b.loops {
		if i := slices.IndexFunc(l.Round, func(r schedule.Request) bool { return r.Wins() }); i >= 0 && l.born < 0 {
			b.preload = append(b.preload, schedule.Preload{Key: l.Key, ValueSize: l.Round[i].ValueSize, Versions: 1})
		}
	}
	at, restarted := time.Duration(0), b.servingFrom() > 0
	for _, step := range b.model.Scripts[b.cluster.Boot] {
		key := b.keys.key(b.cluster.expand(step.Path))
		switch {
		case step.Wins() && !loaded[key] && int64(len(b.preload)) < room:
			loaded[key] = true
			b.preload = append(b.preload, schedule.Preload{Key: key, ValueSize: step.Size, Versions: 1})
		case !restarted && (step.Action == model.Open || step.Action == model.Connect || step.Action == model.Follow):
			step.Phase = phaseSteady
			b.resumeStorage(&step, min(at, b.end))
			at += time.Millisecond
		}
	}
}

// usage is when a custom resource was defined, first used, and logged being opened; else -1.
type usage struct {
	resource              string
	defined, used, opened time.Duration
}

// openCustomStorage opens each custom resource's storage, which happens on first use.
func (b *builder) openCustomStorage(marks marks) {
	usages := map[string]*usage{}
	find := func(resource string) *usage {
		if usages[resource] == nil {
			usages[resource] = &usage{resource, -1, -1, -1}
		}
		return usages[resource]
	}
	familyOpened := map[string]time.Duration{}
	family := func(resource string) string {
		group, _, _ := strings.Cut(resource, "/")
		return familyOf(group)
	}
	sortDrafts(b.drafts)
	for _, d := range b.drafts {
		resource, name := b.keys.split(d.Key)
		if resource == resourceCRDs && d.Wins() && d.Verb != evidence.VerbDelete && custom(resourceOfCRD(name)) {
			if u := find(resourceOfCRD(name)); u.defined < 0 {
				u.defined = d.At
			}
		} else if custom(resource) {
			u := find(resource)
			if u.used < 0 {
				u.used = d.At
			}
			if d.Limit == cacheLimit && u.opened < 0 && d.At-u.used < time.Second {
				u.opened, familyOpened[family(resource)] = d.end(), d.At
			}
		}
	}
	ordered := slices.SortedFunc(maps.Values(usages), func(x, y *usage) int {
		return cmp.Or(cmp.Compare(x.defined, y.defined), cmp.Compare(x.resource, y.resource))
	})
	m := b.model.CRDs
	for i, u := range ordered[:min(len(ordered), maxConns)] {
		step := &model.Step{Action: model.Open, Path: u.resource, Phase: phaseAddOns}
		if u.opened >= 0 || !b.fresh && u.defined < 0 {
			b.resumeStorage(step, max(u.opened, 0))
			continue
		}
		at := u.used - time.Second
		if u.defined >= 0 {
			at = u.defined + millis(m.OpenAfter)
			if opened, ok := familyOpened[family(u.resource)]; ok && opened > u.defined+time.Second {
				at = opened - time.Second/2
			} else if sync := marks["discovery"]; len(sync) > 0 && u.defined > sync[0] {
				period := millis(m.DiscoveryPeriod)
				at = min(at, u.defined+period-(u.defined-sync[0])%period)
			}
			at += jitter(u.resource, time.Second/2)
			if u.used >= 0 {
				at = max(min(at, u.used-time.Second/2), u.defined)
			}
		}
		if at = b.quiet.Leave(max(at, 0)); at+turnaround > b.stop {
			continue
		}
		b.openStorage(step, at)
		b.list(&model.Step{Action: model.List, Path: u.resource + "/", Phase: phaseAddOns}, b.quiet.Leave(at+4*time.Millisecond), "")
		if (i+1)%m.SecondVersionEvery == 0 {
			b.openStorage(step, at+8*time.Millisecond)
		}
	}
}

// addCompaction adds kube-apiserver's compactor, unless the log shows its work itself.
func (b *builder) addCompaction() {
	if slices.ContainsFunc(b.logged, func(d *draft) bool { return d.Op == evidence.OpCompact || d.Key == compactionKey && d.Writes() }) {
		return
	}
	b.compactFrom(b.servingFrom()+seconds(b.model.CompactionPeriod), compactionKey, schedule.OriginInferred)
}

func (b *builder) compactFrom(start time.Duration, key string, origin schedule.Origin) {
	l := &loop{client: "compactor", seen: -1, born: -1, Loop: schedule.Loop{
		Name: "compactor", Kind: schedule.LoopCompaction, Key: key, Period: seconds(b.model.CompactionPeriod),
		Round: []schedule.Request{
			{Op: evidence.OpTxn, Verb: evidence.VerbUpdate, Key: key, ValueSize: 4, Origin: origin, Phase: phaseLoops},
			{Op: evidence.OpCompact, Origin: origin, Phase: phaseLoops},
		},
	}}
	if b.lay(l, start, false); l.Start <= b.stop {
		b.loops = append(b.loops, l)
	}
}
