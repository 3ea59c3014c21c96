// Package server starts one etcd member for one run, and clears it away.
//
// The embedded etcd is this same program run again, so that its garbage collector, CPU time and
// panics are its own. It answers the same command line as any other etcd binary.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/etcdreplay/etcd-replay/replay/internal/certs"
	"github.com/etcdreplay/etcd-replay/replay/internal/child"
	"github.com/etcdreplay/etcd-replay/replay/internal/flags"
	"github.com/etcdreplay/etcd-replay/replay/internal/inject"
	"github.com/etcdreplay/etcd-replay/replay/internal/owned"
	"github.com/etcdreplay/etcd-replay/results"
)

// Config says which etcd to start, and where.
type Config struct {
	// Binary is empty for the embedded etcd.
	Binary string
	// LoggedFlags are screened, and ExtraFlags win over them. Both are NAME=VALUE.
	LoggedFlags, ExtraFlags []string
	// Dir and WALDir are existing folders, in which fresh ones are made.
	Dir, WALDir string
	// LogPath must not exist yet. If it is empty, the log is removed with the data.
	LogPath string
	// Syncs passes etcd's syncs through an injector, if they are to be timed or it is needed.
	Syncs inject.Config
	// Env is added to etcd's otherwise empty environment.
	Env []string
	// Restore, if set, makes the data folder, and the WAL's unless that is empty, before etcd starts.
	// RestoredBytes is about their size, for which the start is allowed more time.
	Restore       func(dataDir, walDir string) error
	RestoredBytes int64
	// Seat is zero for a lone member.
	Seat Seat
}

// Seat is a member's place in a cluster.
type Seat struct {
	Name string
	// Its peers dial Advertise, which leads to Listen. Cluster is etcd's initial-cluster.
	Listen, Advertise, Cluster string
	Authority                  *certs.Authority
	// Follows makes it wait longer than the others before it first asks for votes.
	Follows bool
}

// FlagError is the error for an ExtraFlag that cannot be used.
type FlagError = flags.Error

// Server is a running etcd.
type Server struct {
	Name string
	// Endpoint is an https URL on loopback, and TLS a client's side of it.
	Endpoint string
	TLS      *tls.Config
	// Ready is the time that a reader of etcd's log counts from.
	Ready                      time.Time
	Version, GoVersion, Commit string
	Flags                      []results.FlagFate
	Warnings                   []results.Finding
	// Injector is nil unless it was asked for, and also if it was not needed and could not be had.
	Injector *inject.Injector

	started start
	guard   *child.Guard
	folders []*owned.Folder
	ports   []*Port
	logPath string
	// walDir is empty if the WAL is in dataDir.
	dataDir, walDir string
	http            *http.Transport
	// process leads the process group. It is etcd, or a wrapper around it.
	process *os.Process
	pid     int
	exited  chan struct{}
	exitErr error
	stop    func() error
}

// Start returns once etcd serves requests. The context bounds only the start.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	bin, err := identify(ctx, cfg.Binary)
	if err != nil {
		return nil, err
	}
	s := &Server{Version: bin.version, GoVersion: bin.goVersion, Commit: bin.commit, exited: make(chan struct{})}
	if s.guard, err = child.StartGuard(); err != nil {
		return nil, fmt.Errorf("cannot start the process that clears etcd away: %w", err)
	}
	s.stop = sync.OnceValue(s.clearAway)
	if err := s.start(ctx, cfg, bin); err != nil {
		return nil, errors.Join(cmp.Or(ctx.Err(), err), s.Stop())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, cfg Config, bin *binary) error {
	own, err := s.makePlaces(cfg, bin.minor)
	if err != nil {
		return err
	}
	line, err := flags.Build(flags.Etcd{Version: bin.version, Minor: bin.minor, Check: func(given ...string) error {
		_, err := bin.ask(ctx, given...)
		return err
	}}, own, cfg.LoggedFlags, cfg.ExtraFlags)
	if err != nil {
		return err
	}
	s.Flags, s.Warnings = line.Fates, append(bin.warnings(), line.Warnings...)
	if cfg.Restore != nil {
		if err := cfg.Restore(s.dataDir, s.walDir); err != nil {
			return err
		}
	}
	cmd, err := bin.command(line.Flags)
	if err != nil {
		return err
	}
	s.logPath = cmp.Or(cfg.LogPath, filepath.Join(s.folders[0].Path, "etcd.log"))
	log, err := os.OpenFile(s.logPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.Env = log, log, append(cmd.Env, cfg.Env...)
	// An etcd behind a wrapper script can outlive this program and its guard.
	for _, folder := range s.folders {
		cmd.ExtraFiles = append(cmd.ExtraFiles, folder.Lock)
	}

	for _, port := range s.ports {
		port.Yield()
	}
	started, launched := make(chan error), time.Now()
	go s.parent(cmd, cfg.Syncs, started)
	if err := <-started; err != nil {
		return err
	}
	s.http = &http.Transport{TLSClientConfig: s.TLS.Clone(), DisableCompression: true}
	if err := s.awaitReady(ctx, startLimit+time.Duration(cfg.RestoredBytes/slowestRead)*time.Second); err != nil {
		return err
	}
	s.pid = innermost(s.process.Pid)
	s.started = readStart(s.logPath, launched, time.Now())
	s.started.readBytes = readBytes(s.pid)
	s.Ready = cmp.Or(readyTime(s.logPath), time.Now())
	return nil
}

// parent starts etcd and waits for it, on a thread that is used for nothing else and ends with
// it: etcd inherits this thread's seccomp filter, and is killed if this thread dies.
func (s *Server) parent(cmd *exec.Cmd, syncs inject.Config, started chan<- error) {
	runtime.LockOSThread()
	if syncs.Needed || syncs.Record != nil {
		var err error
		if s.Injector, err = inject.Install(syncs); err != nil && syncs.Needed {
			started <- err
			return
		} else if err != nil {
			s.Warnings = append(s.Warnings, results.Finding{Kind: results.FindingUntimed, Detail: err.Error()})
		}
	}
	dieWithThread(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		started <- fmt.Errorf("cannot start etcd: %w", err)
		return
	}
	s.process = cmd.Process
	s.guard.Watch(cmd.Process.Pid, s.folders...)
	started <- nil

	_ = cmd.Wait() // the state says more
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	s.guard.Watch(0, s.folders...)
	s.exitErr = s.explainExit(cmd.ProcessState)
	close(s.exited)
}

func (s *Server) explainExit(state *os.ProcessState) error {
	if s.Injector != nil && s.Injector.Err() != nil {
		return s.Injector.Err()
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return fmt.Errorf("etcd died (%v)", state)
	}
	if cause := causeOfExit(s.logPath); cause != "" {
		return fmt.Errorf("etcd died (%v): %s", state, cause)
	}
	return fmt.Errorf("etcd died (%v)", state)
}

// PID is etcd's process.
func (s *Server) PID() int { return s.pid }

// Exited is closed when etcd has ended, for whatever reason.
func (s *Server) Exited() <-chan struct{} { return s.exited }

// ExitError says in one line why etcd ended. It is nil while etcd runs.
func (s *Server) ExitError() error {
	select {
	case <-s.exited:
		return s.exitErr
	default:
		return nil
	}
}

// Stop kills etcd and removes its folders. It may be called again.
func (s *Server) Stop() error { return s.stop() }

// clearAway has no use for a clean shutdown, which would wait out a stall to save data that is
// about to be removed.
func (s *Server) clearAway() error {
	if s.process != nil {
		_ = s.process.Kill()
		<-s.exited
	}
	if s.Injector != nil {
		s.Injector.Close()
	}
	if s.http != nil {
		s.http.CloseIdleConnections()
	}
	for _, port := range s.ports {
		port.Release()
	}
	var err error
	for _, folder := range s.folders {
		err = errors.Join(err, folder.Remove())
	}
	s.guard.Dismiss()
	return err
}
