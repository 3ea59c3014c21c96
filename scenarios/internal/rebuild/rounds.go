package rebuild

import (
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

const (
	// drift is how far a free-running loop may be from its planned rounds in a real run.
	drift = 250 * time.Millisecond
	// headStart lets inferred requests finish before a stall on a disk that is slower than nominal.
	// One that is caught would hold up the logged requests behind it.
	headStart = 40 * time.Millisecond
)

// loggedRound is a round that holds logged requests.
type loggedRound struct {
	schedule.FixedRound
	// last is when its last logged request started, and end when the round ended.
	last, end time.Duration
	failed    bool
}

// length is how long a round takes on a healthy disk.
func (l *loop) length() time.Duration { return lengthOf(l.Round) }

func lengthOf(requests []schedule.Request) time.Duration {
	var length time.Duration
	for i := range requests {
		length += requests[i].At + requests[i].Nominal()
	}
	return length
}

// loggedRounds groups the loop's claims into rounds, completed with those inferred requests
// that hold up no logged one.
func (b *builder) loggedRounds(l *loop) []loggedRound {
	var rounds []loggedRound
	var free time.Duration
	for claims := l.claims; len(claims) > 0; {
		first := claims[0]
		round := loggedRound{FixedRound: schedule.FixedRound{At: first.At}}

		// What comes before the first logged request was fast, so it was outside the stall.
		if from := l.place(first); from > 0 {
			lead, turn := lengthOf(l.Round[:from]), first.At-l.Round[from].At
			if stall, held := b.quiet.At(turn); held {
				turn = stall.From
			}
			if at := turn - lead - headStart; at >= free && first.At-at <= l.Period/4 {
				round.At, round.Requests = at, slices.Clone(l.Round[:from])
			}
		}
		for more := true; more; {
			d, place := claims[0], l.place(claims[0])
			round.Requests = append(round.Requests, l.loggedAs(l.Round[place], d))
			round.last, round.end, round.failed = d.At, d.end(), d.failed()
			claims = claims[1:]
			rest, resumes := l.Round[place+1:], b.held.Leave(d.end())
			if more = len(claims) > 0 && l.continues(d, claims[0]); more {
				rest = l.Round[place+1 : l.place(claims[0])]
			}
			// An inferred update would also make the key that the log is about to create.
			if d.failed() || len(claims) > 0 && (claims[0].At < resumes+lengthOf(rest) || !more && claims[0].Verb == evidence.VerbCreate) {
				continue
			}
			if b.held.Leave(d.end()+lengthOf(rest))-d.end() > b.scenario.Threshold.Duration() && !slices.ContainsFunc(rest, func(r schedule.Request) bool { return r.Writes() }) {
				continue // These reads would have been logged.
			}
			round.Requests, round.end = append(round.Requests, rest...), round.end+lengthOf(rest)
		}
		round.Requests[0].At = 0
		if !slices.ContainsFunc(round.Requests, func(r schedule.Request) bool { return r.Op == evidence.OpLeaseGrant }) {
			for i := range round.Requests {
				round.Requests[i].Lease = 0
			}
		}
		rounds, free = append(rounds, round), round.end
	}
	return rounds
}

// loggedAs returns a request of a loop's round with what the log shows of it.
func (l *loop) loggedAs(r schedule.Request, d *draft) schedule.Request {
	r.At, r.Origin, r.Logged, r.Guessed, r.Limit, r.Serializable = 0, d.Origin, d.Logged, d.Guessed, d.Limit, d.Serializable
	if d.Verb == evidence.VerbCreate && d.At == l.born {
		r.Verb = d.Verb
	} else if r.Verb != d.Verb {
		r.Guessed = append(slices.Clip(r.Guessed), guessedVerb)
	}
	if d.ValueSize > 0 {
		r.ValueSize = d.ValueSize
	} else if r.Writes() {
		r.Guessed = append(slices.Clip(r.Guessed), guessedSize)
	}
	return r
}

// lay sets the loop's start and fixed rounds. It leaves a round free wherever the period
// alone puts it right, so that the loop stays closed under other stalls than the logged ones.
// inStep asks that a healthy disk see no more renewals than production's did.
func (b *builder) lay(l *loop, start time.Duration, inStep bool) {
	rounds, cycle := b.loggedRounds(l), l.Period+l.length()
	if len(rounds) > 0 {
		before := max(rounds[0].At-start+cycle/2, 0) / cycle
		if l.born >= 0 {
			before = 0
		}
		start = rounds[0].At - min(before, rounds[0].At/cycle)*cycle
	} else if l.born >= 0 {
		start = l.born
	}
	l.Start, l.Stop, l.Fixed = start, b.stop, nil

	// previous is when the last request of the round before was sent, or -1; end is when it ended.
	previous, end, previousFixed := time.Duration(-1), time.Duration(0), true
	failingSince := time.Duration(-1)
	for due := start; due <= b.end || len(rounds) > 0; {
		at := due
		if len(rounds) > 0 {
			at += catchUp(rounds[0].At-due, cycle)
		}
		at = b.outsideQuiet(l, at, end)
		round := loggedRound{FixedRound: schedule.FixedRound{At: at, Requests: l.Round}, last: at, end: b.quiet.Leave(at) + l.length()}
		if l.unlogged(b.scenario) {
			round.end = at + l.length()
		}
		logged := len(rounds) > 0 && rounds[0].At <= max(at, due)+l.Period/2
		if logged {
			round, rounds = rounds[0], rounds[1:]
		}
		skips := func(free time.Duration) bool { return round.At > free+l.Period/2-min(drift, l.Period/8) }
		if previous < 0 {
			l.Start = round.At
		} else if round.Direct = skips(end+l.Period) || inStep && l.Kind == schedule.LoopElection && skips(previous+l.Period); round.Direct && !previousFixed {
			l.Fixed = append(l.Fixed, schedule.FixedRound{At: previous, Requests: l.Round})
		}
		heldUp := previous >= 0 && inStep && end-previous > l.length()+turnaround
		previousFixed = logged || round.Direct || heldUp || previous >= 0 && (round.At != due || b.nearQuiet(l, at))
		if previousFixed {
			l.Fixed = append(l.Fixed, round.FixedRound)
		}
		previous, end, due = round.last, round.end, round.end+l.Period

		if !round.failed {
			failingSince = -1
		} else if failingSince < 0 {
			failingSince = round.At
		}
		// A leader that has lost its lease starts again, and waits until the lease has run out.
		if l.Kind == schedule.LoopElection && failingSince >= 0 && end-failingSince > l.Timers.Deadline-drift {
			due, failingSince = end+l.Timers.Lease, -1
		}
	}
}

// catchUp is how far to move a round so that the last few before a logged one, which is
// ahead, share the difference between the loop's phase and the log's.
func catchUp(ahead, cycle time.Duration) time.Duration {
	const sharedBy = 4
	left := (ahead + cycle/2) / cycle
	if off := ahead - left*cycle; left > 0 && left <= sharedBy && off.Abs() > cycle/10 {
		return off / (left + 1)
	}
	return 0
}

// unlogged reports whether the log would miss the loop's requests however slow they were.
func (l *loop) unlogged(s *evidence.Scenario) bool {
	return s.Source == evidence.SourceAPIServer && (l.Kind == schedule.LoopHealth || l.Kind == schedule.LoopPlain)
}

// outsideQuiet moves an inferred round out of a stall that would have put it in the log.
func (b *builder) outsideQuiet(l *loop, at, notBefore time.Duration) time.Duration {
	if l.unlogged(b.scenario) {
		return at
	}
	stagger, length := time.Millisecond+jitter(l.Name+l.Key, 20*time.Millisecond), l.length()
	for i, moved := b.quiet.Index(at), false; i < len(b.quiet) && b.quiet[i].From < at+length; i++ {
		w := b.quiet[i]
		if at >= w.To {
			continue
		}
		if at >= w.From && w.To-at < b.scenario.Threshold.Duration()/2 {
			break
		}
		early := w.From - length - stagger - headStart
		if !moved && at-early < min(w.To-at, l.Period/3) && early > notBefore && (i == 0 || early > b.quiet[i-1].To) {
			return early
		}
		at, moved = w.To+stagger, true
	}
	return at
}

// nearQuiet reports whether a free round could drift into a stall.
func (b *builder) nearQuiet(l *loop, at time.Duration) bool {
	i := b.quiet.Index(at - drift)
	return !l.unlogged(b.scenario) && i < len(b.quiet) && b.quiet[i].From < at+drift
}
