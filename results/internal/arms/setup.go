package arms

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// Etcd names the etcd of a run. Only a checkout needs its Commit.
type Etcd struct {
	Version string `json:"version"`
	Commit  string `json:"commit,omitempty"`
}

// EtcdOf names the etcd of a run.
func EtcdOf(r *results.Run) Etcd {
	if r.EtcdBuild == "checkout" {
		return Etcd{r.EtcdVersion, r.EtcdCommit}
	}
	return Etcd{Version: r.EtcdVersion}
}

func (e Etcd) String() string { return strings.TrimSuffix(e.Version+" at "+e.Commit, " at ") }

// Faults is what was to be done to a run's disks and links, without what came of it, so that == compares it.
type Faults struct {
	Injector  bool         `json:"injector,omitempty"`
	SyncDelay units.Millis `json:"sync_delay_ms,omitempty"`
	// A few stalls are Listed. Of more there is their Count, and their Total to the millisecond.
	Listed       [3]scenarios.Stall `json:"stalls,omitzero"`
	Count        int                `json:"stall_count,omitempty"`
	Total        int64              `json:"stall_total_ms,omitempty"`
	Neighbor     uint64             `json:"neighbor_bytes,omitempty"`
	NeighborRate uint64             `json:"neighbor_bytes_per_s,omitempty"`
	DiskLimit    results.DiskLimit  `json:"disk_limit,omitzero"`
	WALDiskLimit results.DiskLimit  `json:"wal_disk_limit,omitzero"`

	PeerDelay units.Millis `json:"peer_delay_ms,omitempty"`
	// Links counts the times that links were slow or cut, and LinksTotal adds up their lengths.
	Links      int          `json:"link_count,omitempty"`
	LinksTotal units.Millis `json:"link_total_ms,omitempty"`
	// On places only the faults that there are. Stalled names whom the stalls that are not Listed strike.
	On      results.Placement `json:"on,omitzero"`
	Stalled string            `json:"stalled,omitempty"`
}

// FaultsOf returns the faults of a run.
func FaultsOf(r *results.Run) Faults {
	stalls := r.Faults.Stalls
	f := Faults{Injector: r.Faults.Injector, SyncDelay: r.Faults.SyncDelay, DiskLimit: r.Faults.DiskLimit, WALDiskLimit: r.Faults.WALDiskLimit}
	if len(stalls) <= len(f.Listed) {
		copy(f.Listed[:], stalls)
	} else {
		total, struck := 0.0, map[string]bool{}
		for _, stall := range stalls {
			total, struck[stall.On.Suffix()] = total+stall.Duration.Float(), true
		}
		if len(struck) > 1 && struck[""] {
			struck["@all"] = true
		}
		f.Stalled = strings.Join(slices.Sorted(maps.Keys(struck)), "")
		f.Count, f.Total = len(stalls), int64(math.RoundToEven(total))
	}
	if n := r.Faults.Neighbor; n != nil {
		f.Neighbor, f.NeighborRate = uint64(max(n.Size, 0)), uint64(max(n.Rate, 0))
	}
	f.PeerDelay, f.Links = r.Faults.PeerDelay, len(r.Faults.Links)
	for _, link := range r.Faults.Links {
		f.LinksTotal += link.Duration
	}
	placed := func(present bool, who evidence.Who) evidence.Who { return map[bool]evidence.Who{true: who}[present] }
	if on := r.Faults.On; !Lone(r) {
		f.On = results.Placement{
			SyncDelay: placed(f.SyncDelay > 0, on.SyncDelay), Neighbor: placed(f.Neighbor > 0, on.Neighbor), PeerDelay: placed(f.PeerDelay > 0, on.PeerDelay),
			DiskLimit: placed(!f.DiskLimit.IsZero(), on.DiskLimit), WALDiskLimit: placed(!f.WALDiskLimit.IsZero(), on.WALDiskLimit),
		}
	}
	return f
}

func (f Faults) String() string {
	var parts []string
	say := func(when bool, format string, args ...any) {
		if when {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	stalls := ""
	for _, s := range f.Listed {
		if s.Duration > 0 {
			stalls += strings.TrimSuffix(fmt.Sprintf(" %v+%v:%s", s.T.Duration(), s.Duration.Duration(), s.File), ":") + s.On.Suffix()
		}
	}
	say(f.SyncDelay > 0, "%v on every sync%s", f.SyncDelay.Duration(), f.On.SyncDelay.Suffix())
	say(stalls != "", "stalls at%s", stalls)
	say(f.Count > 0, "%d stalls of %d ms in all%s", f.Count, f.Total, f.Stalled)
	say(!f.DiskLimit.IsZero(), "the disk modelled as %v%s", f.DiskLimit, f.On.DiskLimit.Suffix())
	say(!f.WALDiskLimit.IsZero(), "the WAL's disk modelled as %v%s", f.WALDiskLimit, f.On.WALDiskLimit.Suffix())
	say(f.PeerDelay > 0, "%v on each round trip between members%s", f.PeerDelay.Duration(), f.On.PeerDelay.Suffix())
	say(f.Links > 0, "links slow or cut for %v in all", f.LinksTotal.Duration())
	say(f.Injector && parts == nil, "injector on, nothing held")
	say(f.Neighbor > 0, "a neighbour of %s%s", humanize.IBytes(f.Neighbor), f.On.Neighbor.Suffix())
	say(f.NeighborRate > 0, "capped at %s/s", humanize.Bytes(f.NeighborRate))
	return cmp.Or(strings.Join(parts, ", "), "none")
}
