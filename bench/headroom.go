package bench

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// HeadroomOptions say what to search, and where to keep the result.
type HeadroomOptions struct {
	// Target is under every trial. The strain is added to it.
	Target replay.Target
	// Out is an existing, empty folder.
	Out string
	// Resume finishes the search that is stored in Out, which must have had these same options,
	// this machine and this etcd.
	Resume bool
	// Strains is the stall, the sync delay and the load if it is empty or, for a cluster, UsualStrains.
	// One that needs a cluster gets three members, unless Target has their number.
	Strains []results.Strain
	// Estimate, if set, is told before the first trial about how many there will be and how long they take.
	Estimate func(trials int, total time.Duration)
	// Progress, if set, follows each trial, and Tried is told how it ended.
	Progress func(label string, p replay.Progress)
	Tried    func(label string, trial results.Trial)
}

// Headroom searches for the longest stall, the largest delay on every sync and the multiple of
// the load that a start-up survives, for the least disk that is enough for it, and for the most nodes
// that it may have. Of a cluster it finds the longest peer delay, and whether one slow disk is survived.
// If it is cut short once a trial has ended, it returns both an error and what it has found, marked as partial.
func Headroom(ctx context.Context, scenario *scenarios.Scenario, opts HeadroomOptions) (*results.Headroom, error) {
	if err := opts.settle(scenario); err != nil {
		return nil, err
	}
	plan, err := scenarios.NewPlan(scenario, scenarios.PlanOptions{AnySize: true})
	if err != nil {
		return nil, err
	}
	t := &trials{opts: opts, plan: plan, stallAt: worstMoment(plan)}
	ctx, unshare := replay.ShareStores(ctx)
	defer unshare()
	release, err := hold(opts.Out)
	if err != nil {
		return nil, err
	}
	defer release()
	found, err := t.begin(ctx)
	if err != nil {
		return nil, err
	} else if found.Partial == "" {
		return found, nil
	}
	if err = t.prepare(ctx, found); err == nil && opts.Estimate != nil {
		opts.Estimate(t.estimate())
	}
	if err == nil && found.Baseline.Run == "" {
		found.Baseline, err = t.try(ctx, results.StrainLoad, 1)
		found.Members = t.members
	}
	if err != nil {
		if !opts.Resume {
			err = errors.Join(err, dropUnused(opts.Out, "headroom.json"))
		}
		return nil, err
	}
	found.Partial = notFinished
	if slices.Contains(opts.Strains, results.StrainNodes) {
		err = t.searchNodes(ctx, found)
	}
	if err == nil && slices.Contains(opts.Strains, results.StrainDisk) {
		err = t.searchDisk(ctx, found)
	}
	// Nothing can be added to a start-up that fails as it is.
	sound := found.Baseline.Broke == "" && found.Baseline.Unjudged == ""
	if err == nil && sound && slices.Contains(opts.Strains, results.StrainSlowMember) {
		err = t.trySlowMember(ctx, found)
	}
	if err == nil && sound {
		err = t.searchAll(ctx, found)
	}
	if found.Partial = ""; err != nil {
		found.Partial = err.Error()
	}
	return found, errors.Join(err, found.Save())
}

// searchAll goes on from the trials that found has, and stores it before each new one.
func (t *trials) searchAll(ctx context.Context, found *results.Headroom) error {
	for i, strain := range slices.DeleteFunc(slices.Clone(t.opts.Strains), func(s results.Strain) bool {
		_, plain := ladderOf(s)
		return !plain
	}) {
		if i == len(found.Searches) {
			found.Searches = append(found.Searches, results.Search{Strain: strain})
			if strain == results.StrainLoad {
				found.Searches[i].Add(found.Baseline)
			}
		}
		search := &found.Searches[i]
		steps, _ := ladderOf(strain)
		for {
			amount, more := steps.Next(search.FirstFailure)
			if !more && hasLeader(t.plan) {
				amount, more = steps.Next(search.LeaderLost)
			}
			if !more && strain == results.StrainPeerDelay {
				amount, more = steps.Next(search.Elections)
			}
			if !more {
				break
			}
			if err := found.Save(); err != nil {
				return err
			}
			trial, err := t.try(ctx, strain, amount)
			if err != nil {
				return err
			}
			search.Add(trial)
		}
		if !hasLeader(t.plan) {
			search.LeaderLost = results.Bracket{Unjudged: "the plan has no leader election"}
		}
	}
	return nil
}

func hasLeader(plan *scenarios.Plan) bool {
	return slices.ContainsFunc(plan.Loops, func(l scenarios.Loop) bool { return l.Kind == scenarios.LoopElection })
}

// estimate assumes that each search takes as many trials as it does at the default timers.
func (t *trials) estimate() (count int, total time.Duration) {
	const (
		perSearch     = 7
		perDiskSearch = 16
		perNodeSearch = 5
		usualStall    = 6
		startAndEnd   = 2 * time.Second
	)
	count, total = 1, t.plan.End+startAndEnd
	for _, strain := range t.opts.Strains {
		trials, each := perSearch, t.plan.End
		switch strain {
		case results.StrainStall:
			each = t.cutAt(strain, usualStall)
		case results.StrainPeerDelay:
			// Most of its trials have requests left at the plan's end.
			each = t.cutAt(strain, 0)
		case results.StrainSlowMember:
			trials = len(memberTrials(0))
		case results.StrainDisk:
			trials = perDiskSearch
		case results.StrainNodes:
			// A large store takes about half as long again to fill, to start on and to list.
			trials, each = perNodeSearch, each*3/2
		}
		count, total = count+trials, total+time.Duration(trials)*(each+startAndEnd)
	}
	return count, total
}

// worstMoment is just before a renewal by the first leader, once the control plane is up. A stall
// that begins then takes the whole of its length from that leader's deadline.
func worstMoment(plan *scenarios.Plan) time.Duration {
	const lead = 50 * time.Millisecond
	var first *scenarios.Loop
	from := plan.End / 2
	for i := range plan.Loops {
		loop := &plan.Loops[i]
		if loop.Kind == scenarios.LoopElection && loop.Stop >= plan.End && (first == nil || loop.Start < first.Start) {
			first, from = loop, min(loop.Start+15*time.Second, plan.End/2)
		}
	}
	if first == nil {
		return from
	}
	// A round may be a read and then an update, and it is the round's start that counts.
	var previous time.Duration
	for _, request := range plan.Unfold() {
		if request.Key != first.Key {
			continue
		}
		if request.At > from && request.At-previous > first.Period/2 && request.At <= plan.End {
			return request.At - lead
		}
		previous = request.At
	}
	return from
}
