// Package evidence defines what a scenario holds: what a log showed, and nothing inferred
// from the model of a start-up. Times count from when etcd was ready or, where the log does
// not show that, from its first line or first request, whichever is earlier.
package evidence

import "github.com/etcdreplay/etcd-replay/internal/units"

// Format is the version of the scenario file that this build writes, but see [ClusterFormat].
const Format = 2

// The programs that a scenario can come from.
const (
	SourceEtcd      = "etcd"
	SourceAPIServer = "kube-apiserver"
	SourceDeclared  = "declared"
	// SourceModel is a restart of which there is no log: all its load is the model's.
	SourceModel = "model"
)

// The distributions of Kubernetes that a log can show to differ from kubeadm's.
const (
	DistributionK3s       = "k3s"
	DistributionRKE2      = "rke2"
	DistributionOpenShift = "openshift"
)

// Scenario is the evidence of one start of one etcd member, and perhaps of its peers in that time.
type Scenario struct {
	Format      int    `json:"format"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Source is the program whose clock and thresholds the requests have.
	// An etcd log merged with a kube-apiserver log is SourceEtcd.
	Source            string `json:"source"`
	EtcdVersion       string `json:"etcd_version,omitempty"`
	KubernetesVersion string `json:"kubernetes_version,omitempty"`
	// Distribution is empty for kubeadm's Kubernetes, and where the log shows no other.
	Distribution string `json:"distribution,omitempty"`
	// Flags are etcd's, as NAME=VALUE without dashes.
	Flags []string `json:"flags,omitempty"`
	// FlagsAssumed means that the log named no flags, and Flags are the distribution's usual ones.
	FlagsAssumed bool `json:"flags_assumed,omitempty"`
	// KeyPrefix is kube-apiserver's --etcd-prefix. It is empty if etcd did not serve Kubernetes.
	KeyPrefix string `json:"key_prefix,omitempty"`
	// Members is the least size of the cluster that the log proves, or 0 if it does not tell.
	Members int `json:"members,omitempty"`
	// Nodes is the size that the cluster is to be modelled at, or 0 for its own.
	Nodes int `json:"nodes,omitempty"`
	// Threshold is the duration above which a request was logged. It is 0 in a debug-level
	// log, which holds every request.
	Threshold units.Millis `json:"threshold_ms,omitempty"`
	// Debug means that the log was at debug level. It then holds every call outside the seconds in
	// Sampled, but no watch: etcd logs none at any level.
	Debug bool `json:"debug,omitempty"`
	// ApplyOnly means that the log times a write only while it is applied, as etcd does
	// before 3.5. A write that waited for the WAL is then missing, however slow it was.
	ApplyOnly bool `json:"apply_only,omitempty"`
	// Sampled holds the start of each second in which etcd may have dropped log lines.
	Sampled []units.Seconds `json:"sampled,omitempty"`
	// End is the time of the last line.
	End     units.Seconds `json:"end,omitempty"`
	Startup *Startup      `json:"startup,omitempty"`
	// Store is nil if the store began empty, or nothing is known of it.
	Store *Store `json:"store,omitempty"`

	Requests   []Request   `json:"requests,omitempty"`
	Anchors    []Anchor    `json:"anchors,omitempty"`
	ReadRounds []ReadRound `json:"read_rounds,omitempty"`
	SlowSyncs  []SlowSync  `json:"slow_syncs,omitempty"`
	Marks      []Mark      `json:"marks,omitempty"`
	// Stalls are what a replay holds. None lies in an episode with a known cause other than the disk.
	Stalls []Stall `json:"stalls,omitempty"`
	// Episodes are those of the whole cluster in this time, worst first.
	Episodes []Episode `json:"episodes,omitempty"`
	// Cluster is nil unless several members' logs were read, or one was read for a replay on a cluster.
	Cluster *Cluster `json:"cluster,omitempty"`

	Declared *Declared `json:"declared,omitempty"`
	// Notes say what the reader chose or could not know.
	Notes []string `json:"notes,omitempty"`
}

// Modelled reports whether the load or its size is the model's, so that production never saw it.
func (s *Scenario) Modelled() bool { return s.Source == SourceModel || s.Nodes > 0 }

// Startup is present when the log shows its program starting.
type Startup struct {
	// Fresh means that the store began empty, as opposed to a restart.
	Fresh bool `json:"fresh"`
	// Members is how many the cluster had when etcd was ready, if that is more than one.
	Members int `json:"members,omitempty"`
	// Timings are the milestones of the start. Those before etcd was ready are negative.
	Timings []Mark `json:"timings,omitempty"`
	// IDBaseMillis is the Unix millisecond of the first non-empty "switched to configuration"
	// line. Request IDs count up from that millisecond or the next.
	IDBaseMillis int64 `json:"id_base_ms,omitempty"`
}

// Mark is something other than a request that a log shows at a known time.
type Mark struct {
	T    units.Seconds `json:"t"`
	Kind string        `json:"kind"`
	// Subject is what it happened to, such as an API group and version.
	Subject string `json:"subject,omitempty"`
}

// Anchor is the state of etcd's counters at a time. A counter that is not known is 0.
type Anchor struct {
	T         units.Seconds `json:"t"`
	Revision  int64         `json:"revision,omitempty"`
	RaftIndex uint64        `json:"raft_index,omitempty"`
	RequestID uint64        `json:"request_id,omitempty,string"`
}

// ReadRound is one slow round of etcd's linearizable read loop.
type ReadRound struct {
	T        units.Seconds `json:"t"`
	Duration units.Millis  `json:"duration_ms"`
	// IndexWait is the wait for the read index; the rest is the wait for applies.
	IndexWait    units.Millis `json:"index_wait_ms"`
	ReadIndex    uint64       `json:"read_index,omitempty"`
	AppliedIndex uint64       `json:"applied_index,omitempty"`
}

// SlowSync is a WAL sync that etcd itself timed and logged.
type SlowSync struct {
	T        units.Seconds `json:"t"`
	Duration units.Millis  `json:"duration_ms"`
	// Member is as a [Request]'s.
	Member int `json:"member,omitempty"`
}

// File names which of etcd's files a stall is on.
type File string

// The files that etcd syncs. A stall to inject that names no file holds both.
const (
	FileWAL    File = "wal"
	FileDB     File = "db"
	FileUnsure File = "unsure"
)

// Stall is a time during which the disk finished no sync of a file.
type Stall struct {
	T        units.Seconds `json:"t"`
	Duration units.Millis  `json:"duration_ms"`
	File     File          `json:"file,omitempty"`
	// On is whose disk it is, in a cluster. A role counts as it is when the stall begins.
	On Who `json:"on,omitempty"`
}
