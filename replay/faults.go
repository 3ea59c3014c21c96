package replay

import (
	"cmp"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// faults lists what is to be done to the disks and links, with the stalls on the run's clock.
func (t *Target) faults(plan *scenarios.Plan, speed results.Speed) (results.Faults, error) {
	f := results.Faults{
		LoggedStalls: t.LoggedStalls, SyncDelay: units.Millis(t.SyncDelay), DiskLimit: t.DiskLimit, WALDiskLimit: t.WALDiskLimit,
		PeerDelay: units.Millis(t.PeerDelay), On: t.On,
	}
	if speed == results.MaxSpeed && (t.LoggedStalls || len(t.Stalls) > 0) {
		return f, usagef("a stall has a time, and at max speed there is no schedule: give a number as the speed")
	}
	if t.LoggedStalls {
		f.StallScale = cmp.Or(t.StallScale, 1)
		holds := scenarios.FitHolds(plan, f.StallScale)
		if err := checkStalls(plan, holds, 1); err != nil {
			return f, err
		}
		f.Stalls = episodesAtSpeed(holds, speed)
		if c := pooled(plan); c != nil {
			for _, o := range c.Outages {
				span := results.Span{T: units.Seconds(speed.Scale(o.T.Duration())), Duration: o.Duration}
				if o.T.Duration() <= plan.End {
					f.Links = append(f.Links, results.LinkFault{Span: span, Member: o.Member, Delay: o.Delay})
				}
			}
		}
	}
	for _, stall := range t.Stalls {
		stall.T = units.Seconds(speed.Scale(stall.T.Duration()))
		f.Stalls = append(f.Stalls, stall)
	}
	f.Injector = t.Injector || t.LoggedStalls || len(f.Stalls) > 0 || t.SyncDelay > 0 || f.Modelled()
	return f, nil
}

// episodesAtSpeed moves each run of holds as one. Holds that were moved one by one would pile up,
// and speed must not shorten a stall.
func episodesAtSpeed(holds []scenarios.Stall, speed results.Speed) []scenarios.Stall {
	const touching = 20 * time.Millisecond
	var end, shift time.Duration
	for i, hold := range holds {
		start := hold.T.Duration()
		if i == 0 || start > end+touching {
			shift = speed.Scale(start) - start
		}
		end = max(end, start+hold.Duration.Duration())
		holds[i].T += units.Seconds(shift)
	}
	return holds
}

func lastStallEnd(stalls []scenarios.Stall) (end time.Duration) {
	for _, stall := range stalls {
		end = max(end, stall.T.Duration()+stall.Duration.Duration())
	}
	return end
}
