// Package schedule defines a plan: every request of a start-up, and when each is due.
package schedule

import (
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// Plan is the load of a scenario. It is not changed once built, so runs may share it.
type Plan struct {
	Scenario *evidence.Scenario
	// Digest identifies the load. Runs are comparable only if theirs are equal.
	Digest string
	// Preload is put into the store, in order, before the clock starts.
	Preload []Preload
	// Store is nil unless the plan is a restart. etcd then starts on a database with its keys and Preload's.
	Store *Store
	// RevisionOffset is a logged revision minus the replay's for the same write. It is
	// not 0 when the log begins in mid-life, or when keys are preloaded.
	RevisionOffset int64
	// Conns is the number of connections. Requests name them from 0.
	Conns int
	// Clients, if kube-apiserver had a connection to each of several members, gives for each connection
	// the first one of the same client. It is no part of the digest.
	Clients []int
	// Requests are all that no loop sends, in order of At.
	Requests []Request
	Loops    []Loop
	End      time.Duration
	// Soak is the length that the plan was asked to last, or 0 if it is the scenario's own.
	Soak time.Duration
	// Bytes is no part of the digest.
	Bytes ByteRange
	// Notes say what was assumed, and how much is known.
	Notes []string
}

// Preload is a key that must exist at the start.
type Preload struct {
	Key       string
	ValueSize int
	// Versions is how many times the key is written, at least 1. Each counts as one revision.
	Versions int
}

// Origin says how a request came to be in a plan.
type Origin string

// The origins of a request.
const (
	OriginLogged   Origin = "logged"
	OriginInferred Origin = "inferred"
	OriginDeclared Origin = "declared"
)

// Class is a group of requests that share a histogram.
type Class string

// The classes. ClassWatch is the time from a write being due to its event.
const (
	ClassCRDPut     Class = "crd-put"
	ClassLeaseCAS   Class = "lease-cas"
	ClassOtherWrite Class = "other-write"
	ClassGet        Class = "get"
	ClassList       Class = "list"
	// ClassOther is lease grants, compactions, status calls and the opening of watches.
	ClassOther Class = "other"
	ClassWatch Class = "watch-event"
)

// Request is one call to etcd.
//
// It holds no revision to compare with: the sender remembers each key's last write.
type Request struct {
	// At is the planned start. In a loop's round it is the least gap after the request before.
	At time.Duration
	// After lists the earlier entries of Plan.Requests that must end first. It makes the chains.
	After []int
	Conn  int
	// Member, from 1, is where the request goes in a cluster. With 0 the client takes the members in turn.
	Member int

	Op   evidence.Op
	Verb evidence.Verb
	// Lose makes a Txn lose its compare, whatever the store holds by then.
	Lose         bool
	Key          string
	RangeEnd     string
	Limit        int64
	CountOnly    bool
	KeysOnly     bool
	Serializable bool
	ValueSize    int
	More         []evidence.TxnOp
	// Lease is a slot, from 1. A grant fills it, and a later write attaches what it holds.
	Lease      int
	TTLSeconds int64
	// Behind is how many revisions a compaction keeps, or how far back a Pinned read or watch goes.
	// Neither goes past the last compaction, nor a watch past the first write.
	Behind int64
	// Pinned makes a read name its revision, as the later pages of a list do, and a watch begin in the past.
	Pinned bool
	// Lag is how long a watch's client pauses after each response, until the plan's requests have ended.
	Lag time.Duration
	// Stream makes a list a RangeStream. An etcd without that call gets a Range instead, or
	// as many as it takes at PageSize keys each.
	Stream   bool
	PageSize int64
	// NoPrevKV makes a watch do without previous values, and NoElse a Txn without its else branch.
	NoPrevKV, NoElse bool

	Class    Class
	Origin   Origin
	Phase    string
	Resource string
	// Guessed names the fields of a logged request that the log hid.
	Guessed []string
	// Logged is the evidence for a logged request, and nil for any other.
	Logged *evidence.Request
}
