package results

import (
	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

// StoreSize is what etcd says that it holds.
type StoreSize struct {
	Keys int64 `json:"keys"`
	// Bytes is the size of the database file.
	Bytes int64 `json:"bytes"`
}

// Boot is etcd's start on a filled store, and the lists that follow it.
type Boot struct {
	// Killed and WALEntries are how the etcd before it had ended, and what it had logged since its last raft snapshot.
	Killed     bool `json:"killed"`
	WALEntries int  `json:"wal_entries"`
	// FileBytes is the database and the WAL together. ReadBytes is what etcd had read from a disk, and not
	// from the page cache, when it was ready. In a cluster each is the least of any member.
	FileBytes int64 `json:"file_bytes"`
	ReadBytes int64 `json:"read_bytes"`
	// ElectionWait is the part of Run.BootTime in which raft waited out its random time-out.
	ElectionWait units.Millis `json:"election_wait_ms"`
	// PeerCheck is the part in which a cluster's members made their initial corruption check. Those that
	// start together answer each other only once they are through it, so each waits out a time-out for each peer.
	PeerCheck units.Millis `json:"peer_check_ms,omitempty"`
	// Timings are the milestones in etcd's log, as in a scenario's Startup. In a cluster they are those of
	// the member that was the last to load its data.
	Timings []evidence.Mark `json:"timings,omitempty"`

	// FirstLists counts the pages of the lists with which kube-apiserver fills its caches.
	FirstLists int `json:"first_lists"`
	// ListsServed is when the last of them was answered, on the run's clock, and ListTime the sum of
	// their latencies. Both are 0 unless all were answered.
	ListsServed units.Seconds `json:"first_lists_served_s,omitempty"`
	ListTime    units.Millis  `json:"first_list_time_ms,omitempty"`
}

// Cold reports whether etcd was seen to read most of its files from a disk.
func (b *Boot) Cold() bool { return b.ReadBytes > b.FileBytes/2 }

// firstLists sums up the first lists that were answered.
type firstLists struct {
	count int
	last  units.Seconds
	time  units.Millis
}

func (f *firstLists) add(s *Sample) {
	if s.Phase == schedule.PhaseFirstList && (s.Outcome == scenarios.OutcomeOK || s.Outcome == scenarios.OutcomeConflict) {
		f.count, f.last, f.time = f.count+1, max(f.last, s.T+units.Seconds(s.Latency)), f.time+s.Latency
	}
}

func (f *firstLists) complete(b *Boot) {
	if b != nil && f.count >= b.FirstLists {
		b.ListsServed, b.ListTime = f.last, f.time
	}
}
