package stalls

import (
	"cmp"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

// stride is how many releases one search settles. It looks as many again ahead.
const stride = 3

// An episode is a run of stalls whose holds bear on each other.
type episode struct {
	span
	stalls   []hold
	requests []schedule.Request
	// waits are the logged requests that were answered, and releases the times in which they
	// ended together. A sync ended at the start of each; the rest is etcd's queue draining.
	waits    []span
	releases cover
	// felt means that other members waited too, which they do only for this one's WAL.
	felt bool
}

func newEpisode(stalls []hold, requests []schedule.Request, member int) *episode {
	e := &episode{span: span{stalls[0].from, stalls[len(stalls)-1].to}, stalls: stalls, requests: requests}
	var ends []span
	for _, r := range requests[firstAt(requests, e.from-together):firstAt(requests, e.to)] {
		if r.Logged == nil || r.Logged.Outcome == evidence.OutcomeTimeout {
			continue
		}
		if wait := spanAt(r.Logged.T, r.Logged.Duration); wait.length() >= slow && wait.to <= e.to+together {
			e.waits, ends = append(e.waits, wait), append(ends, span{wait.to - lead, wait.to})
			e.felt = e.felt || r.Member != member
		}
	}
	e.releases = union(ends, together)
	return e
}

// windows divides the episode among searches. One search over a long episode would spend its
// effort on simulating what its change cannot affect.
func (e *episode) windows() []span {
	windows := []span{{e.from - dbLead, e.to}}
	for i := stride; i+stride < len(e.releases); i += stride {
		windows[len(windows)-1].to = min(e.releases[i+stride-1].to, e.to)
		windows = append(windows, span{e.releases[i-1].from, e.to})
	}
	return windows
}

// fit searches each window in turn, with a budget of simulated calls for each.
func (e *episode) fit(timed cover, threshold time.Duration, budget int) []hold {
	if len(e.waits) > maxWaits {
		return asFound(e.stalls)
	}
	var settled []hold
	open, guesses := asFound(e.stalls), e.guesses()
	for _, window := range e.windows() {
		done, rest := within(open, func(h hold) bool { return h.to < window.from-together })
		settled, open = append(settled, done...), rest
		reach := e.reach(window, open)
		calls := callsAround(e.requests, reach)
		stalls, _ := within(e.stalls, reach.meets)
		near, later := within(open, reach.meets)
		if len(calls) == 0 || len(stalls) == 0 || len(near) == 0 || budget < len(calls)*trials*len(guesses) {
			continue
		}
		starts := [][]hold{near}
		for _, guess := range guesses {
			starts = append(starts, splice(near, guess, span{window.from, reach.to}))
		}
		before, _ := within(settled, reach.wider(dbLead+commitInterval).meets)
		search := newSearch(calls, stalls, before, window, timed.touching(reach), threshold)
		search.felt = e.felt
		open = append(search.run(starts, budget), later...)
	}
	return append(settled, open...)
}

// reach widens a window to what its holds bear on: each wait that they touch.
func (e *episode) reach(window span, holds []hold) span {
	if len(holds) > 0 {
		window.from = min(window.from, holds[0].from)
	}
	reach := window
	for _, wait := range e.waits {
		if wait.from < window.to && wait.to > window.from+together {
			reach = span{min(reach.from, wait.from), max(reach.to, wait.to)}
		}
	}
	return span{max(reach.from, e.from), min(reach.to, e.to)}
}

// guesses returns where a search may start: the stalls on the files that they were found on, on
// both, or all on the WAL; each whole, and cut at the releases.
func (e *episode) guesses() (guesses [][]hold) {
	found := asFound(e.stalls)
	onBoth := slices.Clone(e.stalls)
	for i := range onBoth {
		onBoth[i].file = evidence.FileUnsure
	}
	var onWAL []hold
	for _, whole := range coverOf(e.stalls, "", true) {
		onWAL = append(onWAL, hold{whole, evidence.FileWAL})
	}
	for _, holds := range [][]hold{found, asFound(onBoth), asFound(onWAL)} {
		guesses = append(guesses, holds, e.cut(holds))
	}
	return guesses
}

// cut lets go at each release. If a request waited on through it, the next sync is caught at
// once. If none did, there is a gap in which all that waits gets out.
func (e *episode) cut(holds []hold) []hold {
	for _, r := range e.releases {
		if slices.ContainsFunc(e.waits, func(w span) bool { return w.from < r.from && w.to > r.to }) {
			holds = release(holds, r.from, 0)
		} else {
			holds = release(holds, r.from-flush, r.length()+flush)
		}
	}
	return tidy(holds)
}

// within parts the holds that pass a test from the others.
func within(holds []hold, test func(hold) bool) (in, out []hold) {
	for _, h := range holds {
		if test(h) {
			in = append(in, h)
		} else {
			out = append(out, h)
		}
	}
	return in, out
}

// splice returns the holds that inside has in a window, and those that outside has around it.
func splice(outside, inside []hold, window span) []hold {
	holds := release(outside, window.from, window.length())
	for _, h := range inside {
		holds = append(holds, hold{span{max(h.from, window.from), min(h.to, window.to)}, h.file})
	}
	return tidy(holds)
}

// asFound is the first guess: a hold for each stall.
func asFound(stalls []hold) []hold {
	holds := slices.Clone(stalls)
	for i := range holds {
		h := &holds[i]
		switch {
		case i > 0 && h.from <= stalls[i-1].to:
		case h.file == evidence.FileDB:
			h.from -= dbLead
		default:
			h.from -= lead
		}
	}
	sortHolds(holds)
	return holds
}

func firstAt(requests []schedule.Request, t time.Duration) int {
	n, _ := slices.BinarySearchFunc(requests, t, func(r schedule.Request, t time.Duration) int { return cmp.Compare(r.At, t) })
	return n
}

// callsAround returns the requests that an episode's holds can affect or be met by. It returns
// none if there is nothing to fit, or too much.
func callsAround(requests []schedule.Request, episode span) (calls []call) {
	first, last := firstAt(requests, episode.from-dbLead-commitInterval), firstAt(requests, episode.to+together)
	if last-first > maxCalls {
		return nil
	}
	anyLogged := false
	for i, r := range requests[first:last] {
		c := call{at: r.At}
		switch {
		case isRead(r.Op, r.Verb):
			c.local = r.Serializable
		case r.Op == evidence.OpStatus || r.Op == evidence.OpWatch || r.Op == evidence.OpWatchProgress:
			c.local = true
		default:
			c.write, c.deletes = true, !r.Lose && (r.Verb == evidence.VerbDelete || r.Op == evidence.OpDelete || r.Op == evidence.OpLeaseRevoke)
		}
		if r.Logged != nil && r.Logged.End().Duration() > episode.from && r.At < episode.to {
			c.logged, c.timedOut = max(1, r.Logged.Duration.Duration()), r.Logged.Outcome == evidence.OutcomeTimeout
			anyLogged = true
		}
		for _, link := range r.After {
			// A call that timed out ended whatever the disk did.
			if link -= first; link >= 0 && link < i && !calls[link].timedOut {
				c.links++
				calls[link].next = append(calls[link].next, i)
			}
		}
		calls = append(calls, c)
	}
	if !anyLogged {
		return nil
	}
	return calls
}
