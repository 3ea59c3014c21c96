package summary

import (
	"cmp"
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// Tolerance is how far a replayed time may be from the logged one, as a share of that.
const Tolerance = 0.25

// Pair is a logged request beside its replay.
type Pair struct {
	// T is when it began in production, and Due when in the replay.
	T        units.Seconds     `json:"t"`
	Due      units.Seconds     `json:"-"`
	Op       scenarios.Op      `json:"op"`
	Kind     Kind              `json:"-"`
	Key      scenarios.Key     `json:"key"`
	Guessed  []string          `json:"guessed,omitempty"`
	Logged   units.Millis      `json:"logged_ms"`
	Replayed units.Millis      `json:"replayed_ms,omitempty"`
	Outcome  scenarios.Outcome `json:"outcome,omitempty"`
	// Member is the one of a cluster that the replay sent it to.
	Member int `json:"member,omitempty"`
}

func newPair(s *results.Sample) Pair {
	return Pair{
		T: s.LoggedT, Due: s.T, Op: s.Op, Kind: KindOf(s), Key: s.Key, Guessed: s.Guessed,
		Logged: s.Logged, Replayed: s.Latency, Outcome: s.Outcome, Member: s.Member,
	}
}

// Within says that the replay took about as long as production.
func (p *Pair) Within() bool {
	return float64(max(p.Replayed-p.Logged, p.Logged-p.Replayed)) <= Tolerance*float64(p.Logged)
}

// Score counts the logged requests whose time came back within the tolerance.
type Score struct {
	Requests int `json:"logged_requests"`
	Within   int `json:"within_25_percent"`
}

// Share is the part that came back, from 0 to 1.
func (s Score) Share() float64 { return float64(s.Within) / float64(max(s.Requests, 1)) }

// Reproduction is how well holding syncs brought a log's times back.
type Reproduction struct {
	Score
	// Misses are in order of time. The list is cut at maxMisses; the score is not.
	Misses []Miss `json:"misses"`
	// Scored are the pairs that the score counts.
	Scored []Pair `json:"-"`
}

const maxMisses = 500

// Miss is a logged request whose time did not come back. One that was not sent has no Outcome.
type Miss struct {
	Pair
	Cause string `json:"likely_cause"`
}

// reproduce scores every logged request, so one that was never sent is a miss, not an omission.
func reproduce(r *Run) *Reproduction {
	type identity struct {
		t        units.Seconds
		duration units.Millis
	}
	replayed := map[identity][]int{}
	for i, pair := range r.Baseline.Pairs {
		id := identity{pair.T, pair.Logged}
		replayed[id] = append(replayed[id], i)
	}
	rep := &Reproduction{Misses: []Miss{}}
	for i := range r.Scenario.Requests {
		request := &r.Scenario.Requests[i]
		id := identity{request.T, request.Duration}
		if request.Internal || !r.WasSlow(request.Duration) || request.T+units.Seconds(request.Duration) > r.reached() {
			continue
		}
		pair := Pair{T: request.T, Op: request.Op, Key: request.Key, Logged: request.Duration}
		if left := replayed[id]; len(left) > 0 {
			pair, replayed[id] = r.Baseline.Pairs[left[0]], left[1:]
			rep.Scored = append(rep.Scored, pair)
		}
		rep.Requests++
		if pair.Within() {
			rep.Within++
		} else if len(rep.Misses) < maxMisses {
			rep.Misses = append(rep.Misses, Miss{pair, likelyCause(&pair, r.Stored)})
		}
	}
	if rep.Requests == 0 {
		return nil
	}
	slices.SortStableFunc(rep.Misses, func(a, b Miss) int { return cmp.Compare(a.T, b.T) })
	return rep
}

// Reproduced lists the runs whose reproduction may be judged, and adds up their scores.
func Reproduced(runs []*Run) (judged []*Run, total Score) {
	for _, r := range runs {
		if r.Stands.Latency && r.Baseline != nil && r.Baseline.Reproduction != nil {
			judged = append(judged, r)
			total.Requests += r.Baseline.Reproduction.Requests
			total.Within += r.Baseline.Reproduction.Within
		}
	}
	return judged, total
}
