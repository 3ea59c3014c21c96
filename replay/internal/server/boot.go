package server

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"syscall"
	"time"
)

// Boot is how the start of an etcd, or of a cluster's members, went.
type Boot struct {
	// Time is from the first line of any member until all are ready.
	Time time.Duration
	// ElectionWait is the part in which all were running, and raft waited out its random time-outs.
	// It is 0 if the logs do not show it.
	ElectionWait time.Duration
	// PeerCheck is the part in which a cluster's members, all with their data loaded, compared their stores' hashes.
	PeerCheck time.Duration
	// Slowest is the index of the member that was the last to have loaded its data.
	Slowest int
	// ReadBytes is the least that a member had read from a disk when it was ready, as opposed to from the page cache.
	ReadBytes int64
}

// A start is the moments of one member's start. Those that its log does not show are zero.
type start struct {
	// Between loaded and running lies the initial corruption check, if there is one.
	first, loaded, running, won, ready time.Time
	// campaign is when it last asked for votes, before it won if it did.
	campaign  time.Time
	readBytes int64
}

// readStart goes by etcd's log, as a production start is timed. If that is too quiet, it goes by when
// the process was started and when it first answered.
func readStart(logPath string, launched, answered time.Time) (s start) {
	scanLines(logPath, false, func(_ string, line logLine) {
		switch at := line.time(); {
		case at.IsZero() || !s.ready.IsZero():
		case s.first.IsZero():
			s.first = at
		case line.Msg == "starting initial corruption check":
			s.loaded = at
		case line.Msg == "starting etcd server":
			s.loaded, s.running = cmp.Or(s.loaded, at), at
		case strings.Contains(line.Msg, " is starting a new election") && s.won.IsZero():
			s.campaign = at
		case strings.Contains(line.Msg, " became leader at term"):
			s.won = cmp.Or(s.won, at)
		case line.Msg == readyLine, line.Msg == "published local member to cluster through raft": // 3.4 has only the second
			s.ready = at
		}
	})
	if s.ready.IsZero() {
		return start{first: launched, ready: answered}
	}
	return s
}

// BootOf times the start of members that were started together.
func BootOf(members ...*Server) Boot {
	all := members[0].started
	var slowest int
	for i, member := range members {
		s := member.started
		if s.first.Before(all.first) {
			all.first = s.first
		}
		if s.loaded.After(all.loaded) {
			all.loaded, slowest = s.loaded, i
		}
		if s.running.After(all.running) {
			all.running = s.running
		}
		if !s.won.IsZero() && (all.won.IsZero() || s.won.Before(all.won)) {
			all.won, all.campaign = s.won, s.campaign
		}
		if s.ready.After(all.ready) {
			all.ready = s.ready
		}
		all.readBytes = min(all.readBytes, s.readBytes)
	}
	boot := Boot{Time: all.ready.Sub(all.first), Slowest: slowest, ReadBytes: all.readBytes}
	if all.running.IsZero() {
		return boot
	}
	if len(members) > 1 {
		boot.PeerCheck = all.running.Sub(all.loaded)
	}
	if all.campaign.After(all.running) {
		boot.ElectionWait = all.campaign.Sub(all.running)
	}
	return boot
}

// WhileAlive returns a context that also ends when etcd does, with the reason as its cause.
func (s *Server) WhileAlive(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-s.exited:
			cancel(s.exitErr)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// Shutdown stops etcd cleanly, as a service manager does. Stop must still be called.
func (s *Server) Shutdown(ctx context.Context) error {
	s.http.CloseIdleConnections()
	if err := s.ExitError(); err != nil {
		return err
	}
	if err := syscall.Kill(s.pid, syscall.SIGTERM); err != nil {
		return fmt.Errorf("cannot stop etcd: %w", err)
	}
	select {
	case <-s.exited:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(startLimit):
		return fmt.Errorf("etcd has not stopped after %v", startLimit)
	}
}
