package rebuild

import (
	"slices"
	"strconv"
	"time"
)

// The marks at which lease holders start.
const (
	markStaticPodLeader = "static-pod-leader"
	markLeader          = "leader"
	markSidecarLeader   = "sidecar-leader"
)

// layLoops lays out each holder from its start, and adds unknown holders where there is room.
func (b *builder) layLoops(holders []*loop, marks marks, anchors []anchor) {
	b.loops = nil
	taken := map[time.Duration]int{}
	firstTaken := slices.ContainsFunc(holders, func(l *loop) bool { return l.spec.Mark == markLeader })
	for _, l := range holders {
		start, ok := b.startOf(l, marks, firstTaken)
		if !ok {
			continue
		}
		if !l.always {
			taken[start]++
			if b.fresh && b.missedBy(l, start, l.seen) {
				start = l.seen - l.Period
			}
		}
		if b.lay(l, start+jitter(l.Key+l.Name, 20*time.Millisecond), len(anchors) > 0); l.Start <= b.stop {
			b.loops = append(b.loops, l)
		}
	}
	var starts []time.Duration
	for _, at := range marks[markStaticPodLeader] {
		starts = append(starts, slices.Repeat([]time.Duration{at}, max(b.model.StaticPodLeaders-taken[at], 0))...)
	}
	for _, at := range marks[markLeader] {
		if taken[at] == 0 {
			starts = append(starts, at)
		}
	}
	count := 0
	for _, start := range starts {
		number := strconv.Itoa(count + 1)
		l := b.newLoop(b.model.OtherHolder, b.keys.key("leases/kube-system/unknown-holder-"+number), nil)
		l.Name, l.unknown = "unknown holder "+number, true
		if start > b.end || b.missedBy(l, start, b.end) {
			continue
		}
		b.lay(l, start+jitter(l.Key, 20*time.Millisecond), len(anchors) > 0)
		before := excess(b.unexplained(anchors))
		if b.loops = append(b.loops, l); excess(b.unexplained(anchors)) > max(before+1, phaseNoise) {
			b.loops = b.loops[:len(b.loops)-1]
			continue
		}
		count++
	}
}

// phaseNoise is by how many revisions loops can seem to overshoot only because their phases are unknown.
const phaseNoise = 5

// startOf returns when a holder's first round is due, or false if it has not started yet.
// firstTaken means that the first add-on's leader is known to be another.
func (b *builder) startOf(l *loop, marks marks, firstTaken bool) (time.Duration, bool) {
	switch {
	case l.born >= 0:
		if times := marks[l.spec.Mark]; len(times) > 0 && l.spec.Mark == markStaticPodLeader {
			return times[0], true
		}
		return l.born, true
	case !b.fresh:
		return b.servingFrom() + jitter(l.Key+l.Name, l.Period), true
	}
	start := time.Duration(-1)
	if times := marks[l.spec.Mark]; len(times) > 0 {
		start = times[0] + millis(l.spec.Delay)
	} else if l.spec.Mark == "" {
		leaders := marks[markLeader]
		if firstTaken && len(leaders) > 0 {
			leaders = leaders[1:]
		}
		for _, at := range slices.Concat(leaders, marks[markSidecarLeader]) {
			if at <= l.seen {
				start = max(start, at)
			}
		}
	}
	if l.seen >= 0 && (start < 0 || start > l.seen) {
		return max(l.seen-l.Period, 0), true
	}
	return start, start >= 0
}

// missedBy reports whether a stall between from and to was so long that it would have shown l.
func (b *builder) missedBy(l *loop, from, to time.Duration) bool {
	for _, w := range b.held[b.held.Index(from):] {
		if w.To > to {
			break
		}
		if w.To-max(w.From, from) > l.Period+2*b.scenario.Threshold.Duration() {
			return true
		}
	}
	return false
}
