package rebuild

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/model"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

// loop is a closed loop in the making.
type loop struct {
	schedule.Loop
	spec   model.Loop
	client string
	// claims are the logged requests that the loop sends, in order.
	claims []*draft
	// always marks the loops of every cluster, and unknown those that only revisions suggest.
	always, unknown bool
	// seen is when the log first shows the key, and born when it shows it missing; else -1.
	seen, born time.Duration
}

// findHolders returns the loops that every cluster has and those that the log shows.
func (b *builder) findHolders(anchors []anchor) []*loop {
	var keys []string
	mentions := map[string][]*draft{}
	for _, d := range b.logged {
		resource, name := b.keys.split(d.Key)
		if (resource == resourceLeases || resource == resourceMaster) && name != "" && d.RangeEnd == "" {
			if mentions[d.Key] == nil {
				keys = append(keys, d.Key)
			}
			mentions[d.Key] = append(mentions[d.Key], d)
		}
	}
	var holders []*loop
	shown := make([]bool, len(b.model.Loops))
	for _, key := range keys {
		spec, i := b.specOf(key)
		if i >= 0 {
			shown[i] = true
		}
		if !renewed(mentions[key]) {
			continue
		}
		l := b.newLoop(spec, key, mentions[key])
		l.always = i >= 0
		b.fitPeriod(l, anchors)
		holders = append(holders, l)
	}
	for i, spec := range b.model.Loops {
		if !shown[i] {
			l := b.newLoop(spec, b.keys.key(b.cluster.expand(spec.Key)), nil)
			l.always = true
			holders = append(holders, l)
		}
	}
	b.claimShared(holders)
	b.claimAdjoining(holders)
	slices.SortStableFunc(holders, func(x, y *loop) int { return cmp.Compare(x.Kind, y.Kind) })
	return holders
}

// specOf finds the settings for a logged lease, and their index if they are of Model.Loops.
func (b *builder) specOf(key string) (model.Loop, int) {
	below := strings.TrimPrefix(key, string(b.keys))
	for i, spec := range b.model.Loops {
		if below == spec.Key || spec.Match != "" && strings.Contains(below, spec.Match) {
			return spec, i
		}
	}
	for _, spec := range b.model.Holders {
		if strings.Contains(below, spec.Match) {
			return spec, -1
		}
	}
	return b.model.OtherHolder, -1
}

// renewed reports whether a lease's logged requests fit a loop: at most one create, then updates.
func renewed(mentions []*draft) bool {
	written := false
	for _, d := range mentions {
		if !d.Wins() {
			continue
		}
		if d.Op != evidence.OpTxn || len(d.More) > 0 || d.Verb == evidence.VerbDelete || d.Verb == evidence.VerbWrite ||
			d.Verb == evidence.VerbCreate && written {
			return false
		}
		written = true
	}
	return true
}

func (b *builder) newLoop(spec model.Loop, key string, mentions []*draft) *loop {
	l := &loop{spec: spec, client: spec.Client, seen: -1, born: -1, Loop: schedule.Loop{
		Name: cmp.Or(spec.Name, path.Base(key)), Kind: schedule.LoopKind(spec.Kind), Key: key, Period: millis(spec.Period),
		Timers: schedule.Timers{Lease: seconds(spec.Lease), Deadline: seconds(spec.Deadline), Call: seconds(spec.Call)},
	}}
	// An add-on's client library may be older than the cluster.
	reads, size := b.cluster.ElectionReads, spec.Size
	for _, d := range mentions {
		reads = reads || spec.Key == "" && d.Op == evidence.OpRange
		size = cmp.Or(d.ValueSize, size)
		if strings.HasSuffix(d.Logged.Caller, "/leader-election") && l.Kind == schedule.LoopElection {
			l.Timers.Call = l.Timers.Deadline / 2
		}
	}
	if l.Kind == schedule.LoopElection {
		l.Timers.Retry = l.Period
	}
	lease := 0
	for _, step := range b.model.Rounds[spec.Kind] {
		if l.Kind == schedule.LoopElection && step.Action == model.Get && !reads {
			continue
		}
		r := b.requestOf(&step)
		if len(l.Round) > 0 {
			r.At = step.Gap
		}
		if step.Path == "{key}" {
			r.Key = key
		}
		if step.Action == model.Grant {
			lease, r.TTLSeconds = 1, int64(spec.Lease)
			r.Lease, r.Resource = lease, b.keys.resource(key)
		}
		if r.Writes() {
			r.ValueSize, r.Lease = size, lease
		}
		if l.Kind == schedule.LoopHealth {
			r.Limit = 0
		}
		r.Phase = phaseLoops
		l.Round = append(l.Round, r)
	}
	if l.Kind == schedule.LoopPlain {
		l.Key = ""
	}
	l.claimOwn(mentions)
	return l
}

// fitPeriod corrects an add-on's period by the gaps between its logged rounds or, failing
// those, by the time at which the store had the revision that an update compared with.
func (b *builder) fitPeriod(l *loop, anchors []anchor) {
	if l.always {
		return
	}
	estimate := l.Period
	for i, d := range l.claims {
		if i > 0 && l.claims[i-1].Wins() && !l.claims[i-1].failed() {
			if gap := d.At - l.claims[i-1].end(); gap > 900*time.Millisecond {
				estimate = min(estimate, gap)
			}
		}
	}
	if estimate == l.Period && l.spec.Match == "" {
		for _, d := range l.claims {
			if before, ok := b.steadyTimeOf(d.Logged.ModRevision, anchors); ok && before < d.At {
				estimate = d.At - before
				break
			}
		}
	}
	for _, usual := range b.model.UsualPeriods {
		if (seconds(usual) - estimate).Abs() < (l.Period - estimate).Abs() {
			l.Period, l.Timers.Retry = seconds(usual), seconds(usual)
		}
	}
	// client-go refuses a deadline that leaves no time for a retry.
	if l.Period >= l.Timers.Deadline {
		l.Timers.Lease, l.Timers.Deadline = 4*l.Period, 3*l.Period
	}
}

func (b *builder) checkHolders(holders []*loop) error {
	var requests int64
	for _, l := range holders {
		requests += int64(b.end/l.Period+1) * int64(len(l.Round))
	}
	return cmp.Or(within("loops", int64(len(holders)), maxLoops), within("lease and health requests", requests, 2*maxRequests))
}
