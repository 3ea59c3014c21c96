package evidence

import "github.com/etcdreplay/etcd-replay/internal/units"

// Op is an etcd call.
type Op string

// The calls that a log or a plan can hold.
const (
	OpTxn           Op = "txn"
	OpRange         Op = "range"
	OpPut           Op = "put"
	OpDelete        Op = "delete"
	OpLeaseGrant    Op = "lease_grant"
	OpLeaseRevoke   Op = "lease_revoke"
	OpCompact       Op = "compact"
	OpStatus        Op = "status"
	OpWatch         Op = "watch"
	OpWatchProgress Op = "watch_progress"
)

// Verb is the shape of a Txn.
type Verb string

// The shapes of a Txn. The first three are all that kube-apiserver sends for objects.
const (
	VerbCreate Verb = "create" // if mod_revision = 0 then put
	VerbUpdate Verb = "update" // if mod_revision = R then put else range
	VerbDelete Verb = "delete" // if mod_revision = R then delete else range
	VerbRead   Verb = "read"   // ranges only
	VerbWrite  Verb = "write"  // puts and deletes under no revision compare
)

// Outcome is how a request ended.
type Outcome string

// The ways that a request ends. A conflict is a lost compare.
const (
	OutcomeOK       Outcome = "ok"
	OutcomeConflict Outcome = "conflict"
	OutcomeTimeout  Outcome = "timeout"
	OutcomeError    Outcome = "error"
)

// Request is one logged request, with all its lines joined. What the log hides is zero.
type Request struct {
	// T is the start.
	T        units.Seconds `json:"t"`
	Duration units.Millis  `json:"duration_ms"`
	Op       Op            `json:"op"`
	Verb     Verb          `json:"verb,omitempty"`
	Outcome  Outcome       `json:"outcome"`
	// Member is the number of the one in the scenario's [Cluster] that logged it. 0 is the scenario's own.
	Member int `json:"member,omitempty"`

	Key Key `json:"key,omitempty"`
	// Under is the prefix of a key that the log hides, such as a create's collection.
	Under     Key   `json:"under,omitempty"`
	RangeEnd  Key   `json:"range_end,omitempty"`
	Limit     int64 `json:"limit,omitempty"`
	CountOnly bool  `json:"count_only,omitempty"`
	KeysOnly  bool  `json:"keys_only,omitempty"`
	// Serializable reads wait for no read index.
	Serializable bool `json:"serializable,omitempty"`
	// AtRevision is the revision that a Range pins or that a Compact compacts to.
	AtRevision int64 `json:"at_revision,omitempty"`
	ValueSize  int   `json:"value_size,omitempty"`
	// ModRevision is what an update or a delete compared with: the key's previous write.
	ModRevision int64 `json:"mod_revision,omitempty"`
	// More holds a Txn's operations after the first.
	More []TxnOp `json:"more,omitempty"`
	// Lease is the etcd lease that is attached, granted or revoked.
	Lease      int64 `json:"lease,omitempty,string"`
	TTLSeconds int64 `json:"ttl_s,omitempty"`
	// Internal marks what etcd asked of itself: lease expiries and HTTP health checks.
	Internal bool `json:"internal,omitempty"`

	// Revision is the store's revision in the reply.
	Revision      int64 `json:"revision,omitempty"`
	ResponseCount int64 `json:"response_count,omitempty"`
	ResponseSize  int   `json:"response_size,omitempty"`

	ID uint64 `json:"id,omitempty,string"`
	// Conn is the client's address and port, which tells connections apart.
	Conn string `json:"conn,omitempty"`
	// Caller is the program and version from the user agent that kube-apiserver logged,
	// followed by "/leader-election" if the agent ended so.
	Caller string `json:"caller,omitempty"`
	// Apply is the time in a write's "took too long" line, which leaves out raft and the WAL.
	Apply units.Millis `json:"apply_ms,omitempty"`
	Steps []Step       `json:"steps,omitempty"`
}

// TxnOp is one operation inside a Txn: OpPut, OpRange or OpDelete.
type TxnOp struct {
	Op        Op  `json:"op"`
	Key       Key `json:"key"`
	RangeEnd  Key `json:"range_end,omitempty"`
	ValueSize int `json:"value_size,omitempty"`
}

// Step is a part of a request that its trace timed, under the name that the log gives it.
type Step struct {
	Name     string       `json:"name"`
	Duration units.Millis `json:"duration_ms"`
}

// Writes reports whether the request goes through raft, whatever its outcome.
func (r *Request) Writes() bool {
	return r.Op != OpRange && r.Op != OpStatus && r.Verb != VerbRead
}

// End is when the request was answered.
func (r *Request) End() units.Seconds { return r.T + units.Seconds(r.Duration) }

// Step returns the time spent in the steps of that name.
func (r *Request) Step(name string) units.Millis {
	var sum units.Millis
	for _, step := range r.Steps {
		if step.Name == name {
			sum += step.Duration
		}
	}
	return sum
}

// The steps of etcd's traces that are spent waiting rather than working.
const (
	StepRaft      = "process raft request"
	StepReadIndex = "agreement among raft nodes before linearized reading"
)
