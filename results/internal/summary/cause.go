package summary

import (
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/phrase"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// likelyCause explains a miss from where the request lay against the holds.
func likelyCause(p *Pair, run *results.Run) string {
	faults := &run.Faults
	slack := units.Seconds(Tolerance * float64(p.Logged))
	loggedEnd, replayedEnd := p.T+units.Seconds(p.Logged), p.Due+units.Seconds(p.Replayed)
	leaderless := false
	if run.Cluster != nil {
		_, leaderless = run.Cluster.LeaderlessIn(results.Span{T: p.Due, Duration: p.Replayed})
	}
	var badLinks []scenarios.Stall
	for _, link := range faults.Links {
		badLinks = append(badLinks, scenarios.Stall{T: link.T, Duration: link.Duration})
	}
	switch {
	case p.Outcome == "":
		return "it was not sent: the plan has no place for it, or its holder had stopped"
	case p.Outcome == scenarios.OutcomeTimeout && leaderless:
		return "it timed out in the replay, where it met an election"
	case p.Outcome == scenarios.OutcomeTimeout:
		return "it timed out in the replay"
	case p.Outcome == scenarios.OutcomeError:
		return "it failed in the replay"
	case p.Due-p.T > slack:
		return "it left " + phrase.Time(p.Due-p.T) + " later than in production, behind an earlier request on its key or in its loop"
	case p.Replayed > p.Logged && 2*covered(faults.Held, loggedEnd, replayedEnd) > replayedEnd-loggedEnd:
		return "a hold that other requests needed kept it " + phrase.Time(replayedEnd-loggedEnd) + " past its logged end"
	case p.Replayed > p.Logged && leaderless:
		return "it waited for a leader to be elected"
	case p.Replayed > p.Logged && (faults.PeerDelay > 0 || covered(badLinks, p.Due, replayedEnd) > 0):
		return "the links between members were slow or cut for longer than it needed"
	case p.Replayed > p.Logged:
		return "it was slow while no sync was held: this machine's disk or CPU added time"
	case covered(badLinks, p.T, loggedEnd) > 0 && covered(faults.Stalls, p.T, loggedEnd) == 0:
		return "the fault on the links did not keep it as long as production's network did"
	case covered(faults.Stalls, p.T, loggedEnd) == 0:
		return "no hold was fitted here: the log shows no stalled sync behind it"
	case covered(faults.Held, p.T, loggedEnd) == 0:
		return "no sync arrived during its hold, so nothing waited"
	case p.Replayed < p.Logged/10 && p.Member > 0 && run.Cluster != nil && covered(heldOn(faults.Held, p.Member), p.T, loggedEnd) == 0:
		return "it was sent to " + run.Cluster.Name(p.Member) + ", whose syncs were not held"
	case p.Replayed < p.Logged/10 && p.Kind == Read:
		return "it did not wait: a read waits only behind a write whose sync is held"
	case p.Replayed < p.Logged/10:
		return "it got through before the hold began, or the hold was on the other file"
	}
	return "it was let go " + phrase.Time(loggedEnd-replayedEnd) + " early, with requests that ended sooner in production"
}

func heldOn(held []scenarios.Stall, member int) []scenarios.Stall {
	return slices.DeleteFunc(slices.Clone(held), func(hold scenarios.Stall) bool { return hold.On.Number() != member })
}

// covered is how much of the time from one moment to another the stalls take up.
func covered(stalls []scenarios.Stall, from, to units.Seconds) (total units.Seconds) {
	for _, stall := range stalls {
		total += max(0, min(to, stall.T+units.Seconds(stall.Duration))-max(from, stall.T))
	}
	return total
}
