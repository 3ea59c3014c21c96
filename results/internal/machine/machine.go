// Package machine works out what the machine had to do with a run: whether others used the disk,
// whether the CPU was short, and what caused each stall. It blames the disk only for time that
// etcd spent in syncs, and calls a disk idle only if it was measured to be.
package machine

import (
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/threshold"
	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
)

// Use says who used the disk.
type Use string

// The uses. A neighbour that the run itself started is one of the others.
const (
	Idle       Use = "idle"
	Shared     Use = "shared"
	Unmeasured Use = "not measured"
)

const (
	// A disk is shared if others moved busyBytes a second on average, or took busyShare of its time.
	busyBytes = 1e6
	busyShare = 0.05
	// The CPU is short if it was stolen or throttled for withheldShare of the run.
	withheldShare = 0.1
)

// State is what the machine did during a run. What has a JSON name is part of summary.json.
type State struct {
	Disk Use `json:"disk"`
	// OtherBytes is the least that others read and wrote on the disk.
	OtherBytes int64 `json:"other_bytes,omitempty"`
	// CPUShort means that work had to wait for a CPU for much of the run.
	CPUShort bool `json:"cpu_short"`
	// SyncsCause is what to blame if the run's syncs, taken together, are too slow.
	SyncsCause Cause `json:"-"`
	// Stalls are in order of time.
	Stalls []Stall `json:"-"`
	// Looks is the time series, and Total its sum. Others[i] is the bytes of others in Looks[i].
	Looks  []results.Look `json:"-"`
	Total  results.Look   `json:"-"`
	Others []int64        `json:"-"`
}

// Of reads a stored run.
func Of(run *results.Run) (*State, error) {
	e := &evidence{run: run, members: members(run)}
	var err error
	if e.looks, err = run.Looks(); err != nil {
		return nil, err
	}
	var slow spans
	if err := e.readSyncs(&slow); err != nil {
		return nil, err
	}
	if err := e.readSlowRequests(&slow); err != nil {
		return nil, err
	}
	s := &State{Disk: Unmeasured, Looks: e.looks, Total: sum(e.looks)}
	// A device that counted nothing while etcd synced has its statistics turned off.
	if run.Surroundings != nil && len(run.Surroundings.Devices) > 0 && s.Total.DeviceBytes > 0 {
		e.findOthers()
		s.Disk, s.Others = Idle, e.others
		for _, bytes := range e.others {
			s.OtherBytes += bytes
		}
	}
	if run.Speed != results.MaxSpeed {
		for _, span := range slow {
			s.Stalls = append(s.Stalls, e.explain(span))
		}
	}
	s.judge(e)
	return s, nil
}

func (s *State) judge(e *evidence) {
	run, total := e.run, &s.Total
	seconds := units.Seconds(total.Duration).Float()
	outside, busyOutside := e.betweenSyncs(0, len(e.looks))
	othersTime := max(float64(busyOutside), float64(total.DeviceBusy)*float64(s.OtherBytes)/float64(max(total.DeviceBytes, 1)))
	if run.Faults.Neighbor != nil && run.Faults.Neighbor.Written > 0 || s.Count(Others) > 0 ||
		s.Disk == Idle && (float64(s.OtherBytes) > busyBytes*seconds || othersTime > busyShare*float64(total.Duration)) {
		s.Disk = Shared
	}
	// Not every kernel reports pressure. On two quiet cores, etcd's threads wait about as long as they run.
	s.CPUShort = run.Remote == nil && run.CPUPressure > threshold.BusyCPU || total.EtcdCPUWait > 3*total.EtcdCPU ||
		float64(total.Steal+total.Throttled) > withheldShare*float64(total.Duration)

	inSyncs := (run.Server.WALSync.Sum + run.Server.Commit.Sum) / units.Millis(len(e.members))
	if e.syncs != nil {
		inSyncs = total.Duration - outside
	}
	switch {
	case run.Faults.SyncDelay > 0 || len(run.Faults.Held) > 0:
		s.SyncsCause = Injected
	case run.Faults.Modelled() && s.Disk != Shared:
		s.SyncsCause = Disk
	case s.CPUShort && e.deviceWasFree(total, inSyncs):
		s.SyncsCause = CPU
	default:
		s.SyncsCause = map[Use]Cause{Idle: Disk, Shared: Others, Unmeasured: Syncs}[s.Disk]
	}
}

// Count says how many stalls had the given cause.
func (s *State) Count(cause Cause) (n int) {
	for _, stall := range s.Stalls {
		if stall.Cause == cause {
			n++
		}
	}
	return n
}

// Longest lists the stalls from the longest down.
func (s *State) Longest() []Stall {
	stalls := slices.Clone(s.Stalls)
	slices.SortStableFunc(stalls, func(a, b Stall) int { return int(b.Duration - a.Duration) })
	return stalls
}

func sum(looks []results.Look) (total results.Look) {
	for i := range looks {
		l := &looks[i]
		total.Duration += l.Duration
		total.DeviceBytes += l.DeviceBytes
		total.DeviceOps += l.DeviceOps
		total.DeviceBusy += l.DeviceBusy
		total.EtcdBytes += l.EtcdBytes
		total.IOPressure += l.IOPressure
		total.CPUPressure += l.CPUPressure
		total.Steal += l.Steal
		total.Throttled += l.Throttled
		total.EtcdCPU += l.EtcdCPU
		total.EtcdCPUWait += l.EtcdCPUWait
	}
	return total
}
