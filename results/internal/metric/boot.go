package metric

import "github.com/etcdreplay/etcd-replay/results"

// The metrics that only a restart has.
const (
	BootTime      = "boot-time"
	FirstLists    = "first-lists"
	FirstListTime = "first-list-time"
)

// ofRestarts are each one reading a run, and so too noisy to have to be cleared.
func ofRestarts() []Metric {
	ifBooted := func(value func(*results.Run) float64) func(*results.Run) float64 {
		return func(r *results.Run) float64 {
			if r.Boot == nil {
				return 0
			}
			return value(r)
		}
	}
	// The wait for the election is drawn at random, and is up to ten times a small store's whole start.
	// A cluster's check is mostly time-outs.
	work := func(r *results.Run) float64 { return (r.BootTime - r.Boot.ElectionWait - r.Boot.PeerCheck).Float() }
	served := func(r *results.Run) float64 { return r.Boot.ListsServed.Float() * 1000 }
	// The plan decides when most lists leave, so their own time shows a change long before the last one's end.
	listing := func(r *results.Run) float64 { return r.Boot.ListTime.Float() }
	return []Metric{
		{Name: BootTime, Label: "etcd's start, less the election wait", Unit: "ms", Value: ifBooted(work), Source: Server, MinEffect: 1.2, Tolerance: 1.5, SameDisk: Alarm, OtherDisk: Alarm},
		{Name: FirstLists, Label: "last first list served", Unit: "ms", Value: ifBooted(served), Source: Client, MinEffect: 1.1, Tolerance: 1.25, SameDisk: Alarm, OtherDisk: Alarm},
		{Name: FirstListTime, Label: "time in first lists", Unit: "ms", Value: ifBooted(listing), Source: Client, MinEffect: 1.25, Tolerance: 1.75, SameDisk: Alarm, OtherDisk: Alarm},
	}
}
