package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

func TestMain(m *testing.M) {
	BecomeChild()
	os.Exit(m.Run())
}

// quick is a configuration that starts fast. REPLAY_TEST_ETCD runs the tests on another binary.
func quick(t testing.TB) Config {
	return Config{
		Binary: os.Getenv("REPLAY_TEST_ETCD"), Dir: t.TempDir(), LogPath: filepath.Join(t.TempDir(), "etcd.log"),
		ExtraFlags: []string{"heartbeat-interval=10", "election-timeout=100"},
	}
}

func started(t testing.TB, cfg Config) (*Server, *clientv3.Client) {
	t.Helper()
	s, err := Start(context.Background(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Stop() })
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{s.Endpoint}, TLS: s.TLS, Logger: zap.NewNop()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return s, client
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left in %s: %v, %v", dir, left, err)
	}
}

func TestServesCountsAndClearsAway(t *testing.T) {
	t.Setenv("ETCD_QUOTA_BACKEND_BYTES", "1") // would refuse every write
	cfg := quick(t)
	cfg.WALDir = t.TempDir()
	cfg.LoggedFlags = []string{"experimental-initial-corrupt-check=true", "experimental-watch-progress-notify-interval=5s", "tls-min-version=TLS1.3"}
	began := time.Now()
	s, client := started(t, cfg)
	if s.Ready.Before(began) || s.Ready.After(time.Now()) {
		t.Errorf("ready at %v, though started at %v", s.Ready, began)
	}
	before, err := s.Stats(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for range 20 {
		if _, err := client.Put(t.Context(), "k", "v"); err != nil {
			t.Fatal(err)
		}
	}
	after, err := s.Stats(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	got := Since(before, after)
	if got.WALSync.Count < 15 || got.WALSync.Count >= after.WALSync.Count || got.Allocations == 0 || got.DBSize == 0 || len(got.Commit.Bounds) == 0 {
		t.Errorf("20 puts gave %+v", got)
	}
	if segments, _ := filepath.Glob(filepath.Join(cfg.WALDir, "*/wal/*.wal")); len(segments) != 1 {
		t.Errorf("WAL segments in the WAL folder: %v", segments)
	}
	if err := errors.Join(s.ExitError(), s.Stop(), s.Stop()); err != nil {
		t.Error(err)
	}
	wantEmpty(t, cfg.Dir)
	wantEmpty(t, cfg.WALDir)
	log, _ := os.ReadFile(cfg.LogPath)
	if !strings.Contains(string(log), `"etcd-version":"`+s.Version+`"`) {
		t.Errorf("no JSON line names version %s in:\n%s", s.Version, log)
	}
}

func TestOnlyItsOwnClientGetsIn(t *testing.T) {
	t.Parallel()
	s, _ := started(t, quick(t))
	other, _ := started(t, quick(t))
	if s.Endpoint == other.Endpoint {
		t.Fatalf("two servers at %s", s.Endpoint)
	}
	for name, certificates := range map[string][]tls.Certificate{"no": nil, "another run's": other.TLS.Certificates} {
		config := s.TLS.Clone()
		config.Certificates = certificates
		stranger := &Server{Endpoint: s.Endpoint, http: &http.Transport{TLSClientConfig: config}}
		if _, err := stranger.Stats(t.Context()); err == nil {
			t.Errorf("a client with %s certificate got in", name)
		}
	}
}

func TestStartSaysWhyItFails(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, []byte("#!/bin/sh\necho hello\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for want, change := range map[string]func(*Config){
		"does not exist":         func(c *Config) { c.WALDir = filepath.Join(c.Dir, "missing") },
		"is not a directory":     func(c *Config) { c.WALDir = file },
		"file exists":            func(c *Config) { c.LogPath = file },
		"permission denied":      func(c *Config) { c.Binary = file },
		"has no such flag":       func(c *Config) { c.ExtraFlags = []string{"snapshot-cuont=1"} },
		`invalid value "many"`:   func(c *Config) { c.ExtraFlags = []string{"snapshot-count=many"} },
		"at least as 5 times as": func(c *Config) { c.ExtraFlags = []string{"election-timeout=101"} },
	} {
		cfg := quick(t)
		change(&cfg)
		s, err := Start(t.Context(), cfg)
		if err == nil {
			err = s.Stop()
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %q", err, want)
		}
		wantEmpty(t, cfg.Dir)
	}
}

func TestADeathIsExplained(t *testing.T) {
	t.Parallel()
	s, _ := started(t, quick(t))
	if err := syscall.Kill(s.PID(), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	<-s.Exited()
	if err := s.ExitError(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("got %v", err)
	}
}

func TestCauseOfExit(t *testing.T) {
	const noise = `{"level":"warn","msg":"rejected connection","error":"EOF"}` + "\n" + `{"level":"info","msg":"ready"}` + "\n"
	const stack = "\n\ngoroutine 1 [running]:\nmain.main()\n"
	for log, want := range map[string]string{
		noise: "",
		noise + `{"level":"panic","msg":"failed to create WAL","error":"no space left on device"}` + "\npanic: failed" + stack: "failed to create WAL: no space left on device",
		strings.Repeat(noise, 20_000) + "fatal error: out of memory" + stack:                                                   "fatal error: out of memory",
	} {
		path := filepath.Join(t.TempDir(), "etcd.log")
		if err := os.WriteFile(path, []byte(log), 0o644); err != nil {
			t.Fatal(err)
		}
		if got := causeOfExit(path); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestVersionsThatAnswerBeforeTheSyncAreWarnedOf(t *testing.T) {
	for version, want := range map[string]int{"3.4.13": 1, "3.4.21": 0, "3.5.4": 1, "3.5.12": 0, "3.6.0": 0} {
		if got := (&binary{version: version, minor: int(version[2] - '0')}).warnings(); len(got) != want {
			t.Errorf("%s: %q", version, got)
		}
	}
}
