package results

import (
	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// CutShort is the Error of a request that was still waiting when its run was ended.
const CutShort = "the run ended before the answer came"

// Sample is one request as it was sent and answered: a line of samples.jsonl.
type Sample struct {
	// T is when the request was due, on the run's clock, which --speed has already divided.
	T         units.Seconds    `json:"t"`
	Op        scenarios.Op     `json:"op"`
	Verb      scenarios.Verb   `json:"verb,omitempty"`
	Key       scenarios.Key    `json:"key"`
	ValueSize int              `json:"value_size"`
	Conn      int              `json:"conn"`
	Origin    scenarios.Origin `json:"origin"`
	Class     scenarios.Class  `json:"class"`
	Phase     string           `json:"phase,omitempty"`
	Resource  string           `json:"resource,omitempty"`
	Guessed   []string         `json:"guessed,omitempty"`
	// Member, from 1, is the one of a cluster that was last asked. Conn is then the connection to it.
	Member int `json:"member,omitempty"`

	// Late is how long after T the request left.
	Late units.Millis `json:"late_ms"`
	// Latency counts from T, so it includes Late.
	Latency units.Millis      `json:"latency_ms"`
	Outcome scenarios.Outcome `json:"outcome"`
	Error   string            `json:"error,omitempty"`
	// Revision is the store's revision in the reply, plus the plan's offset, so that it
	// stands beside LoggedRevision. It is 0 if there was no reply.
	Revision int64 `json:"revision"`
	// Event is the time from T to this write's last watch event, if it had any.
	Event units.Millis `json:"event_ms,omitempty"`
	// EarlierEvents are the times of its other events, if several watches had one.
	EarlierEvents []units.Millis `json:"earlier_events_ms,omitempty"`

	// What production logged, on logged requests only.
	Logged         units.Millis      `json:"logged_ms,omitempty"`
	LoggedT        units.Seconds     `json:"logged_t,omitempty"`
	LoggedRevision int64             `json:"logged_revision,omitempty"`
	LoggedOutcome  scenarios.Outcome `json:"logged_outcome,omitempty"`
}
