package server

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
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
