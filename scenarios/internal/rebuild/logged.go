package rebuild

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

// The fields of a logged request that may have to be guessed.
const (
	guessedKey  = "key"
	guessedVerb = "verb"
	guessedSize = "value_size"
	guessedTTL  = "ttl"
	guessedKept = "revision"
)

const (
	// stallLead keeps an inferred write far enough ahead of a stall to be synced before it.
	stallLead = 6 * time.Millisecond
	// replyOverhead is what a one-key reply holds beside the key and the value.
	replyOverhead = 24
)

// readLogged drafts each logged request that a client sent, and finds the quiet times.
func (b *builder) readLogged() {
	b.held = schedule.Held(b.scenario)
	spans := slices.Clone(b.held)
	for i := range b.scenario.Requests {
		e := &b.scenario.Requests[i]
		if e.Internal {
			continue
		}
		d := b.draftOf(e)
		b.logged = append(b.logged, d)
		if e.Writes() && !b.complete() {
			spans = append(spans, schedule.Window{From: d.At, To: d.end()})
		}
	}
	for i := range spans {
		spans[i].From -= stallLead
	}
	b.quiet = schedule.Merge(spans)
	sortDrafts(b.logged)
	b.nameByRevision()
	b.resolveOverlaps()
	b.drafts = slices.Clone(b.logged)
}

// complete reports whether the log holds every request, as etcd's does at debug level.
func (b *builder) complete() bool {
	return b.scenario.Threshold == 0 && b.scenario.Source != evidence.SourceAPIServer
}

func (b *builder) draftOf(e *evidence.Request) *draft {
	d := &draft{Request: schedule.Request{
		At: max(e.T.Duration(), 0), Op: e.Op, Verb: e.Verb, Lose: e.Op == evidence.OpTxn && e.Outcome == evidence.OutcomeConflict,
		Key: string(e.Key), RangeEnd: string(e.RangeEnd), Limit: e.Limit, CountOnly: e.CountOnly, KeysOnly: e.KeysOnly,
		Serializable: e.Serializable, ValueSize: e.ValueSize, More: e.More, TTLSeconds: e.TTLSeconds,
		Origin: schedule.OriginLogged, Logged: e, Phase: phaseSteady,
	}}
	if d.Key == "" && d.RangeEnd != "" {
		d.Key = "\x00"
	}
	if d.Lose && d.Verb == evidence.VerbRead {
		d.Lose = false
	}
	if b.keys == "" {
		d.client = e.Conn
	}
	// A revoke gets a lease of its own: one with keys attached would delete them unplanned.
	if e.Lease != 0 && e.Op != evidence.OpLeaseRevoke {
		d.lease = strconv.FormatInt(e.Lease, 10)
	}
	return d
}

func (d *draft) guess(field string) {
	if d.Logged != nil && !slices.Contains(d.Guessed, field) {
		d.Guessed = append(slices.Clip(d.Guessed), field)
	}
}

// failed reports whether a logged request timed out or ended in an error.
func (d *draft) failed() bool {
	return d.Logged != nil && (d.Logged.Outcome == evidence.OutcomeTimeout || d.Logged.Outcome == evidence.OutcomeError)
}

// raises reports whether the request makes a revision. A delete that finds nothing makes none.
func (d *draft) raises() bool {
	return d.Wins() && (d.Op != evidence.OpDelete || d.Logged == nil || d.Logged.ResponseCount > 0)
}

// nameless reports whether the request is a put that won, of which the log shows nothing more.
func (d *draft) nameless() bool {
	return d.Key == "" && d.Op == evidence.OpTxn && d.Wins() && !deletes(&d.Request) && d.Logged.Under == ""
}

// nameByRevision gives a keyless write the key of a later one that compared with its revision.
func (b *builder) nameByRevision() {
	followers := map[int64]*draft{}
	for _, d := range b.logged {
		if d.Key != "" && d.Logged.ModRevision > 0 {
			followers[d.Logged.ModRevision] = d
		}
	}
	for _, d := range b.logged {
		if next := followers[d.Logged.Revision]; next != nil && d.nameless() {
			d.Key = next.Key
			d.guess(guessedKey)
			if d.ValueSize == 0 {
				d.ValueSize = next.ValueSize
				d.guess(guessedSize)
			}
		}
	}
}

// resolveOverlaps settles which of two overlapping compares of one key won. The log does not
// say whether a write that failed was applied; beside another it cannot have been.
func (b *builder) resolveOverlaps() {
	last := map[string]*draft{}
	for _, d := range b.logged {
		if d.Key == "" || d.Op != evidence.OpTxn || !d.Wins() || d.Verb == evidence.VerbWrite {
			continue
		}
		if before := last[d.Key]; before != nil && before.end() > d.At {
			if d.failed() {
				d.Lose = true
				continue
			}
			before.Lose = before.failed()
		}
		last[d.Key] = d
	}
}

// guessKeys gives a key of its own to each logged request that still has none.
func (b *builder) guessKeys() {
	resources := b.resourcesByConn()
	for i, d := range b.logged {
		if d.claimed || d.Key != "" || d.Op != evidence.OpRange && d.Op != evidence.OpTxn && !d.Writes() {
			continue
		}
		under := string(d.Logged.Under)
		if b.keys == "" {
			under = cmp.Or(under, "inferred/")
		} else if under == "" {
			under = b.keys.key(cmp.Or(resources[d.Logged.Conn], resourceEvents) + "/default/")
		}
		d.Key = under + "unknown-" + strconv.Itoa(i)
		d.guess(guessedKey)
	}
}

// resourcesByConn uses the fact that each of kube-apiserver's connections serves one resource.
func (b *builder) resourcesByConn() map[string]string {
	resources := map[string]string{}
	for _, d := range b.logged {
		if e := d.Logged; e.Conn != "" && e.Key != "" {
			resources[e.Conn] = b.keys.resource(string(e.Key))
		}
	}
	return resources
}

// storedSize is the size of the values that a logged read found, or 0 if the log does not tell.
func storedSize(d *draft) int {
	e := d.Logged
	if d.Writes() {
		return d.ValueSize
	}
	if e.ResponseCount <= 0 || d.CountOnly || d.KeysOnly {
		return 0
	}
	returned := e.ResponseCount
	if d.Limit > 0 {
		returned = min(returned, d.Limit)
	}
	return min(max(int(int64(e.ResponseSize)/returned)-len(d.Key)-replyOverhead, 0), largestValue)
}

// largestValue keeps a size that is worked out from a reply under etcd's limit for a request.
const largestValue = 1 << 20
