// Package draft is what the planner's stages hand to each other: a load whose connections,
// leases and chains are still names and pointers.
package draft

import (
	"cmp"
	"hash/fnv"
	"math/bits"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

// Load is a plan in the making.
type Load struct {
	// Requests are those that no loop sends, in any order.
	Requests []*Request
	Loops    []Loop
	Preload  []schedule.Preload
	// Store is nil unless etcd starts on a filled database.
	Store *schedule.Store
	Notes []string
}

// Loop is a closed loop, and the connection that it uses if that is not its resource's.
type Loop struct {
	schedule.Loop
	Client string
}

// Request is a request outside the loops.
type Request struct {
	schedule.Request
	// Client names the connection. By default it is the resource's.
	Client string
	// LeaseName names the etcd lease that is granted, attached or revoked.
	LeaseName string
	// Link must end before this is sent.
	Link *Request
	// Movable means that the key is the model's choice and may change.
	Movable bool
	// Spare marks an inferred request that nothing depends on.
	Spare bool
	// Sized marks an inferred write whose size is better known than a typical one.
	Sized bool
}

// The phases that the code names. The scripts may have others.
const (
	PhaseStorage   = "storage-init"
	PhaseBootstrap = "bootstrap"
	PhaseLoops     = "loops"
	PhaseAddOns    = "add-ons"
	PhaseSteady    = "steady"
	PhaseDeclared  = "declared"
	PhaseStalls    = "stalls"
)

// The fields of a logged request that may have to be guessed.
const (
	GuessedKey      = "key"
	GuessedVerb     = "verb"
	GuessedSize     = "value_size"
	GuessedTTL      = "ttl"
	GuessedRevision = "revision"
)

// End is when the request ended in production, or would on a healthy disk.
func (d *Request) End() time.Duration {
	if d.Logged != nil {
		return d.At + d.Logged.Duration.Duration()
	}
	return d.At + d.Nominal()
}

// Guess notes that the log hid a field of a logged request.
func (d *Request) Guess(field string) {
	if d.Logged != nil && !slices.Contains(d.Guessed, field) {
		d.Guessed = append(slices.Clip(d.Guessed), field)
	}
}

// GuessAs gives a keyless request a key, and a size if it has none.
func (d *Request) GuessAs(key string, size int) {
	d.Key = key
	d.Guess(GuessedKey)
	if d.ValueSize == 0 {
		d.ValueSize = size
		d.Guess(GuessedSize)
	}
}

// Failed reports whether a logged request timed out or ended in an error.
func (d *Request) Failed() bool {
	return d.Logged != nil && (d.Logged.Outcome == evidence.OutcomeTimeout || d.Logged.Outcome == evidence.OutcomeError)
}

// Raises reports whether the request makes a revision. A delete that finds nothing makes none.
func (d *Request) Raises() bool {
	return d.Wins() && (d.Op != evidence.OpDelete || d.Logged == nil || d.Logged.ResponseCount > 0)
}

// Nameless reports whether a logged request is a put that won, of which the log shows nothing more.
func (d *Request) Nameless() bool {
	return d.Key == "" && d.Op == evidence.OpTxn && d.Wins() && d.Verb != evidence.VerbDelete && d.Logged.Under == ""
}

// StoredSize is the size of the values that a logged request wrote or found, or 0 if the log does not tell.
func (d *Request) StoredSize() int {
	// A reply holds this much beside each key and value, and no value may pass etcd's limit for a request.
	const overhead, largest = 24, 1 << 20
	if d.Writes() {
		return d.ValueSize
	}
	returned := d.Logged.ResponseCount
	if returned <= 0 || d.CountOnly || d.KeysOnly {
		return 0
	}
	if d.Limit > 0 {
		returned = min(returned, d.Limit)
	}
	return min(max(int(int64(d.Logged.ResponseSize)/returned)-len(d.Key)-overhead, 0), largest)
}

// Sort puts requests in order of time. Equal times keep their order.
func Sort(requests []*Request) {
	slices.SortStableFunc(requests, func(a, b *Request) int { return cmp.Compare(a.At, b.At) })
}

// Claimed returns the logged requests that the loops send.
func Claimed(loops []Loop) map[*evidence.Request]bool {
	claimed := map[*evidence.Request]bool{}
	for _, l := range loops {
		l.Each(func(r *schedule.Request) { claimed[r.Logged] = true })
	}
	return claimed
}

// Write returns the request of the loop's round that changes its key, or nil.
func (l *Loop) Write() *schedule.Request {
	if i := slices.IndexFunc(l.Round, func(r schedule.Request) bool { return r.Wins() }); i >= 0 {
		return &l.Round[i]
	}
	return nil
}

// Each visits the requests of the loop's usual round and of its fixed ones, some more than once.
func (l *Loop) Each(visit func(*schedule.Request)) {
	for _, round := range append([]schedule.FixedRound{{Requests: l.Round}}, l.Fixed...) {
		for i := range round.Requests {
			visit(&round.Requests[i])
		}
	}
}

// Jitter returns a duration below limit that depends on seed alone.
func Jitter(seed string, limit time.Duration) time.Duration {
	h := fnv.New64a()
	h.Write([]byte(seed))
	// The multiplication carries a change in the last byte into the high bits, which FNV does not.
	high, _ := bits.Mul64(h.Sum64()*0x9e3779b97f4a7c15, uint64(limit))
	return time.Duration(high)
}

// Scale returns value × part / whole without overflow, for 0 ≤ part ≤ whole and value ≥ 0.
func Scale[V, P ~int | ~int64](value V, part, whole P) V {
	if whole <= 0 {
		return 0
	}
	high, low := bits.Mul64(uint64(value), uint64(part))
	quotient, _ := bits.Div64(high, low, uint64(whole))
	return V(quotient)
}

// AtMember parts a client's name from the number of its connection to a further member.
const AtMember = "@"
