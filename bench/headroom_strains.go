package bench

import (
	"slices"

	"github.com/etcdreplay/etcd-replay/bench/internal/ladder"
	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

func ladderOf(strain results.Strain) (steps ladder.Ladder, known bool) {
	steps, known = map[results.Strain]ladder.Ladder{
		results.StrainStall:     {Least: 0.1, First: 1.5, Most: 48, Factor: 2, Narrow: 1.2},
		results.StrainSyncDelay: {Least: 0.001, First: 0.25, Most: 16, Factor: 4, Narrow: 1.5},
		results.StrainLoad:      {Least: 2, First: 4, Most: 1000, Factor: 4, Narrow: 1.5, Whole: true},
		results.StrainPeerDelay: {Least: 0.001, First: 0.25, Most: 16, Factor: 4, Narrow: 1.5},
	}[strain]
	return steps, known
}

// UsualStrains are those that a scenario and a target raise questions about. For a cluster they
// leave out what members that share a machine would distort, and what a lone one tells as well.
func UsualStrains(scenario *scenarios.Scenario, target replay.Target) []results.Strain {
	switch restarts := scenario.Startup != nil && !scenario.Startup.Fresh && scenario.Store != nil; {
	case clustered(target, scenario) && target.SyncDelay > 0:
		return []results.Strain{results.StrainPeerDelay, results.StrainStall, results.StrainSyncDelay}
	case clustered(target, scenario):
		return []results.Strain{results.StrainSlowMember, results.StrainPeerDelay, results.StrainStall, results.StrainSyncDelay}
	case restarts || scenario.Modelled():
		return []results.Strain{results.StrainNodes, results.StrainDisk, results.StrainStall, results.StrainSyncDelay}
	}
	return []results.Strain{results.StrainDisk, results.StrainStall, results.StrainSyncDelay, results.StrainLoad}
}

// settle fills in what the options leave open, and refuses strains that the target cannot take.
func (o *HeadroomOptions) settle(scenario *scenarios.Scenario) error {
	if o.Target.Remote != nil {
		return usagef("a search strains etcd until it breaks, so it needs one that replay starts")
	}
	if len(o.Strains) == 0 && clustered(o.Target, scenario) {
		o.Strains = UsualStrains(scenario, o.Target)
	} else if len(o.Strains) == 0 {
		o.Strains = []results.Strain{results.StrainStall, results.StrainSyncDelay, results.StrainLoad}
	}
	for i, strain := range o.Strains {
		_, known := ladderOf(strain)
		known = known || strain == results.StrainDisk || strain == results.StrainNodes || strain == results.StrainSlowMember
		if !known || slices.Index(o.Strains, strain) < i {
			return usagef("name each of nodes, disk, stall, sync-delay, load, peer-delay and slow-member at most once, and not %q", strain)
		}
		if strain != results.StrainPeerDelay && strain != results.StrainSlowMember {
			continue
		}
		if o.Target.Members == 0 && len(o.Target.MemberDirs) == 0 {
			o.Target.Members = 3
		}
		if !clustered(o.Target, scenario) {
			return usagef("%s needs several members: give --members 3", strain)
		}
		if strain == results.StrainSlowMember && o.Target.SyncDelay > 0 {
			return usagef("slow-member sets a sync delay of its own, so leave out --sync-delay")
		}
	}
	return nil
}
