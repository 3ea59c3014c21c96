package fill

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/etcdreplay/etcd-replay/replay/internal/cluster"
	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/replay/internal/store"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

func TestMain(m *testing.M) {
	server.BecomeChild()
	os.Exit(m.Run())
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// REPLAY_TEST_ETCD runs this on another binary.
func TestEtcdFindsWhatThePlanDescribes(t *testing.T) {
	for stop, offset := range map[evidence.Stop]int64{evidence.StopKilled: 500, evidence.StopClean: -2153} {
		t.Run(string(stop), func(t *testing.T) {
			t.Parallel()
			plan := &schedule.Plan{
				Preload: []schedule.Preload{{Key: "/a", ValueSize: 10, Versions: 3}}, RevisionOffset: offset,
				Store: &schedule.Store{FileBytes: 9 << 20, WALEntries: 300, Killed: stop == evidence.StopKilled, Groups: []schedule.Group{
					{Prefix: "/events/", Count: 1500, ValueSize: 100, TTLSeconds: 3600}, {Prefix: "/none/"}, {Prefix: "/pods/", Count: 200, ValueSize: 3000, Old: 450},
				}},
			}
			binary, dir, log := os.Getenv("REPLAY_TEST_ETCD"), t.TempDir(), filepath.Join(t.TempDir(), "etcd.log")
			image, err := Make(t.Context(), binary, dir, plan, nil, func(string) {})
			succeed(t, err)
			var copied int64
			etcd, err := server.Start(t.Context(), server.Config{
				Binary: binary, Dir: dir, WALDir: dir, LogPath: log, ExtraFlags: []string{"heartbeat-interval=10", "election-timeout=100"},
				Restore: func(dataDir, walDir string) (err error) {
					copied, err = image.CopyTo(t.Context(), 0, cluster.Folders{Data: dataDir, WAL: walDir}, true)
					return err
				},
			})
			succeed(t, image.Remove())
			succeed(t, err)
			t.Cleanup(func() { _ = etcd.Stop() })
			client, err := clientv3.New(clientv3.Config{Endpoints: []string{etcd.Endpoint}, TLS: etcd.TLS, Logger: zap.NewNop()})
			succeed(t, err)
			defer client.Close()

			all, err := client.Get(t.Context(), "", clientv3.WithFromKey())
			succeed(t, err)
			held, got := map[string]int64{}, map[string]string{}
			for _, pair := range all.Kvs {
				held[string(pair.Key)], got[string(pair.Key)] = pair.ModRevision, fmt.Sprint(len(pair.Value), pair.Version, pair.Lease != 0)
			}
			if wrong := store.Filled(store.ContentsOf(plan)).Check(held); len(wrong) > 0 || len(held) != 1701 || all.Header.Revision != 2154 {
				t.Errorf("%d keys at revision %d; %.3q", len(held), all.Header.Revision, wrong[:min(len(wrong), 3)])
			}
			pods := plan.Store.Groups[2]
			for key, want := range map[string]string{
				"/a": "10 3 false", "/events/0000000": "100 1 true", pods.Key(49): fmt.Sprint(pods.Size(49), 4, false), pods.Key(50): fmt.Sprint(pods.Size(50), 3, false),
			} {
				if got[key] != want {
					t.Errorf("%s has the size, version and lease %s, want %s", key, got[key], want)
				}
			}
			leases, err := client.Leases(t.Context())
			succeed(t, err)
			stats, err := etcd.Stats(t.Context())
			succeed(t, err)
			if size := SizeOf(plan); len(leases.Leases) != 2 || stats.DBSize/(1<<17) != 71 && stats.DBSize/(1<<17) != 72 || copied < 9<<20+2000*3000 || size.OldWAL < 1800*3000 {
				t.Errorf("%d leases, a database of %d bytes and files of %d, for %+v", len(leases.Leases), stats.DBSize, copied, size)
			}

			// The start's own log must tell the story that the plan had.
			logged, err := scenarios.Load(log)
			succeed(t, err)
			if s := logged.Store; s.Stopped != stop && etcd.Version >= "3.6" || s.WALEntries < 300 || s.WALEntries > 360 {
				t.Errorf("the log shows %+v", s)
			}
			if boot := server.BootOf(etcd); boot.ElectionWait <= 0 || boot.Time <= boot.ElectionWait {
				t.Errorf("got %+v", boot)
			}
			succeed(t, etcd.Stop())
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("%v is left", left)
			}
		})
	}
}
