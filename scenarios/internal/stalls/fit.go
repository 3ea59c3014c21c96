package stalls

import (
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

const (
	// lead starts a hold early enough for a request that is sent on time.
	lead = time.Millisecond
	// dbLead starts a hold on the database before the write whose commit it is to catch.
	dbLead = schedule.CommitLead + together
	// effort bounds the calls that are simulated for one log, which is a few seconds of work.
	effort = 30_000_000
	// Past maxCalls in one search, or maxWaits in one episode, stalls are held as they were found.
	maxCalls, maxWaits = 2000, 5000
)

// Fit returns the holds under which a plan's requests, in order of time, come closest to their
// logged times, with each episode stretched by scale from its start.
//
// What a log shows as one stall was often several slow syncs in a row, each of which let some
// requests go. So for each episode Fit searches for the holds that do best in a model of etcd.
// A stall that outlasts the log's waits was written by hand, and is held as it stands.
func Fit(s *evidence.Scenario, requests []schedule.Request, scale float64) []evidence.Stall {
	if s.Cluster != nil && s.Cluster.Pooled {
		return fitMembers(s, requests, scale)
	}
	return fit(s, requests, scale, 0)
}

// fit is Fit for the disk of one member, whose number is 0 if the requests name none.
func fit(s *evidence.Scenario, requests []schedule.Request, scale float64, member int) []evidence.Stall {
	var all, recovered []hold
	waited := loggedWaits(s)
	for _, stall := range s.Stalls {
		if h := holdOf(stall); len(cover{h.span}.without(waited)) == 0 {
			recovered = append(recovered, h)
		} else {
			all = append(all, stretch(h, h.from, scale))
		}
	}
	var episodes []*episode
	searches := 0
	for _, stalls := range episodesOf(recovered) {
		e := newEpisode(stalls, requests, member)
		episodes, searches = append(episodes, e), searches+len(e.windows())
	}
	// Syncs that follow each other closely are kept apart: there was a release between.
	timed := syncsOf(s, -lead)
	for _, e := range episodes {
		for _, h := range e.fit(timed, s.Threshold.Duration(), effort/searches) {
			all = append(all, stretch(h, e.from, scale))
		}
	}
	sortHolds(all)
	var stalls []evidence.Stall
	for _, h := range all {
		if h.from = max(h.from, 0); h.length() > 0 {
			if h.file == evidence.FileUnsure {
				h.file = ""
			}
			stalls = append(stalls, h.stall())
		}
	}
	return stalls
}

// loggedWaits returns the time in which the log shows anything waiting.
func loggedWaits(s *evidence.Scenario) cover {
	waits := syncsOf(s, lead)
	for _, r := range s.Requests {
		waits = append(waits, spanAt(r.T, r.Duration).wider(lead))
	}
	for _, round := range s.ReadRounds {
		waits = append(waits, spanAt(round.T, round.Duration).wider(lead))
	}
	return union(waits, 0)
}

// stretch scales the part of a hold that comes after origin. Holds that touch go on touching.
func stretch(h hold, origin time.Duration, scale float64) hold {
	move := func(t time.Duration) time.Duration {
		return min(t, origin) + time.Duration(min(float64(max(0, t-origin))*scale, float64(never/4)))
	}
	return hold{span{move(h.from), move(h.to)}, h.file}
}

// episodesOf groups the stalls that are so close that the holds of one could reach the next.
func episodesOf(stalls []hold) (episodes [][]hold) {
	sortHolds(stalls)
	for i, h := range stalls {
		if i == 0 || h.from-stalls[i-1].to > dbLead+together {
			episodes = append(episodes, nil)
		}
		episodes[len(episodes)-1] = append(episodes[len(episodes)-1], h)
	}
	return episodes
}
