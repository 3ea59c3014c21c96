package results

import (
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

// runFormat is the version of a run folder that this build writes.
const runFormat = 1

// Run is one replay of one plan: the content of run.json.
type Run struct {
	Format int `json:"format"`
	// Dir is the folder that holds the run's files.
	Dir string `json:"-"`

	Scenario   string   `json:"scenario"`
	PlanDigest string   `json:"plan_digest"`
	PlanNotes  []string `json:"plan_notes,omitempty"`
	// PlanBytes is the size of the plan's values, and the range that its log leaves open.
	PlanBytes schedule.ByteRange `json:"plan_bytes,omitzero"`
	Speed     Speed              `json:"speed"`
	Started   time.Time          `json:"started"`
	// ClockStart is how long after etcd was ready the plan's clock began.
	ClockStart units.Seconds `json:"clock_start_s"`
	Elapsed    units.Seconds `json:"elapsed_s"`
	// Soak is the --duration that was asked for, if any.
	Soak units.Seconds `json:"soak_s,omitempty"`

	// BootTime is etcd's own start, from its first line to being ready. Boot is nil unless that was a restart
	// on a filled store.
	BootTime units.Millis `json:"boot_ms,omitempty"`
	Boot     *Boot        `json:"boot,omitempty"`
	// Store is as the clock began.
	Store *StoreSize `json:"store,omitempty"`

	// Members is the size of the cluster, and Elections the number after its first leader's.
	// Cluster is nil for a lone member that the run started.
	Members   int      `json:"members"`
	Elections int      `json:"elections"`
	Cluster   *Cluster `json:"cluster,omitempty"`
	// Remote is nil unless the cluster was the user's own.
	Remote *Remote `json:"remote,omitempty"`

	ReplayVersion string `json:"replay_version"`
	EtcdVersion   string `json:"etcd_version"`
	EtcdGoVersion string `json:"etcd_go_version"`
	EtcdCommit    string `json:"etcd_commit,omitempty"`
	// EtcdBuild is "embedded", "module", "checkout", "binary" or "remote".
	EtcdBuild string     `json:"etcd_build"`
	Flags     []FlagFate `json:"flags"`
	Machine   Machine    `json:"machine"`
	Disk      Disk       `json:"disk"`
	WALDisk   *Disk      `json:"wal_disk,omitempty"`
	Faults    Faults     `json:"faults"`

	// Partial says why the run ended early. It is empty for a whole run.
	Partial string `json:"partial,omitempty"`
	// Unfinished means that the folder has no run.json, so this partial run was worked out from
	// its last checkpoint and its samples. It lacks what is read at the end, such as Server.
	Unfinished bool `json:"-"`
	// Findings are what a program should read. Invalid words those that make the run invalid, and
	// Warnings the others. Request times stand only in a run that is not invalid; etcd's own
	// figures stand unless it is Void.
	Findings []Finding `json:"findings,omitempty"`
	Invalid  []string  `json:"invalid,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`

	Requests int64 `json:"requests"`
	Errors   int64 `json:"errors"`
	Timeouts int64 `json:"timeouts"`
	// Latency has each class that had a sample, and also AllWrites and AllReads.
	Latency map[scenarios.Class]Distribution `json:"latency"`
	// Lateness is how long after they were due the requests left.
	Lateness    Distribution `json:"lateness"`
	Watches     int          `json:"watches"`
	WatchEvents int64        `json:"watch_events"`
	// Leases is empty at any speed but 1.
	Leases []Lease `json:"leases"`
	// Health is the apiserver's etcd check, judged like a lease. One failed check costs
	// nobody a lease, so it stands apart and fails no gate.
	Health *Lease `json:"health,omitempty"`

	// SyncTimes sums up Syncs, for each kind that occurred. It is nil if they were not timed, and
	// then Server has all that is known of them.
	SyncTimes map[SyncKind]Distribution `json:"sync_times,omitempty"`
	// WaitingSyncs were under way at an Unfinished run's last checkpoint, and may be the longest of
	// all. SyncTimes and Syncs include them.
	WaitingSyncs []Sync `json:"waiting_syncs,omitempty"`

	// Server, in a cluster, sums the members' counts and has the largest of their sizes.
	Server ServerStats `json:"server"`
	// ClientCPU is the load generator's CPU time while the clock ran.
	ClientCPU units.Seconds `json:"client_cpu_s"`
	// ClientPeakRSS is the most memory that the load generator's process has held.
	ClientPeakRSS int64 `json:"client_peak_rss_bytes,omitempty"`
	// CPUPressure is the share of the run, from 0 to 1, in which some task waited for a CPU.
	CPUPressure float64 `json:"cpu_pressure"`
	// Surroundings is nil if the machine was not watched. Looks has what was seen.
	Surroundings *Surroundings `json:"surroundings,omitempty"`
}

// LostLeases returns the leases that missed a deadline. Package gate says what that amounts to.
func (r *Run) LostLeases() []Lease {
	return slices.DeleteFunc(slices.Clone(r.Leases), func(l Lease) bool { return !l.Lost })
}

// The unions of classes that Run.Latency and Run.Histograms also hold.
const (
	AllWrites scenarios.Class = "all-writes"
	AllReads  scenarios.Class = "all-reads"
)

// Lease is how close one holder came to its deadline.
type Lease struct {
	Key    scenarios.Key `json:"key"`
	Holder string        `json:"holder"`
	// Kind is "election", "heartbeat", "master" or "health".
	Kind string `json:"kind"`
	// Timers says which timers applied, and TimersAssumed that the user did not give them.
	Timers        string `json:"timers"`
	TimersAssumed bool   `json:"timers_assumed"`
	Rounds        int    `json:"rounds"`
	// Worst is the longest whole renewal round, and WorstAt when it was due. For the master lease it
	// is how much later than one period after the last grant an update came.
	Worst    units.Millis  `json:"worst_ms"`
	WorstAt  units.Seconds `json:"worst_at_s"`
	Deadline units.Millis  `json:"deadline_ms"`
	// Lost means that a round missed the deadline. For the health check it is one failed check.
	Lost   bool            `json:"lost"`
	LostAt []units.Seconds `json:"lost_at_s,omitempty"`
	// LedAgainAt is when a leader that had lost, and was restarted, took the lease again.
	LedAgainAt []units.Seconds `json:"led_again_at_s,omitempty"`
}

// Faults is what was done to the disks, and to the links between members.
type Faults struct {
	// Injector means that etcd's syncs passed through the stall injector, even if none was held.
	Injector bool `json:"injector"`
	// LoggedStalls means that Stalls include those fitted to the log, times StallScale.
	LoggedStalls bool              `json:"logged_stalls,omitempty"`
	StallScale   float64           `json:"stall_scale,omitempty"`
	Stalls       []scenarios.Stall `json:"stalls,omitempty"`
	// Held is what each stall really held: from the first sync that it caught to the release.
	// In a cluster it is On a member's number.
	Held      []scenarios.Stall `json:"held,omitempty"`
	SyncDelay units.Millis      `json:"sync_delay_ms,omitempty"`
	Neighbor  *Neighbor         `json:"neighbor,omitempty"`
	// Repeated means that pauses, defragmentations or compactions of the log were made to happen.
	Repeated bool `json:"repeated,omitempty"`
	// DiskLimit and WALDiskLimit are the modelled volumes that stood in for the real disks.
	DiskLimit    DiskLimit `json:"disk_limit,omitzero"`
	WALDiskLimit DiskLimit `json:"wal_disk_limit,omitzero"`
	// PeerDelay is added to each round trip between members, and Links are faults for a time.
	PeerDelay units.Millis `json:"peer_delay_ms,omitempty"`
	Links     []LinkFault  `json:"links,omitempty"`
	On        Placement    `json:"on,omitzero"`
}

// Modelled reports whether a model answered some of etcd's syncs, so that the run does not judge
// the disk that it names.
func (f Faults) Modelled() bool { return !f.DiskLimit.IsZero() || !f.WALDiskLimit.IsZero() }

// Neighbor is what the competing writer did.
type Neighbor struct {
	Size int64 `json:"size_bytes"`
	// Rate is the cap on its writes, in bytes a second, if it had one.
	Rate    int64   `json:"rate_bytes_per_s,omitempty"`
	Written int64   `json:"written_bytes"`
	Bursts  []Burst `json:"bursts"`
	// WALSyncBusy and WALSyncQuiet are etcd's WAL syncs during the bursts and between them.
	WALSyncBusy  Buckets `json:"wal_sync_busy"`
	WALSyncQuiet Buckets `json:"wal_sync_quiet"`
}

// Burst is one unpack by the competing writer.
type Burst struct {
	T        units.Seconds `json:"t"`
	Duration units.Millis  `json:"duration_ms"`
}
