package remote

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/replay/internal/fence"
	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/replay/internal/wire"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

func TestMain(m *testing.M) {
	server.BecomeChild()
	os.Exit(m.Run())
}

func TestEndpointsAreReadAsEtcdctlReadsThem(t *testing.T) {
	for _, test := range []struct {
		config          Config
		endpoints, want string
	}{
		{Config{}, "127.0.0.1:1, [::1]:2", "[http://127.0.0.1:1 http://[::1]:2]"},
		{Config{CACert: "ca"}, "localhost:1,https://localhost:2/", "[https://localhost:1 https://localhost:2]"},
		{Config{SecureTransport: true}, "localhost:1", "[https://localhost:1]"},
		{Config{CACert: "ca"}, "http://localhost:1", "[http://localhost:1]"},
		{Config{}, "localhost:1,https://localhost:2", "all https or all http"},
		{Config{}, "localhost:1,http://localhost:1", "given twice"},
		{Config{}, "localhost:1,", "endpoint 2 is none of"},
		{Config{}, "localhost", "endpoint 1 is none of"},
		{Config{}, "unix:1", "endpoint 1 is none of"},
		{Config{}, "dns://localhost:1", "endpoint 1 is none of"},
		{Config{}, "localhost:1/secret", "endpoint 1 is none of"},
		{Config{}, "root:secret@localhost:1", "cannot hold a user"},
		{Config{Cert: "c"}, "localhost:1", "go together"},
	} {
		test.config.Endpoints = strings.Split(test.endpoints, ",")
		if got := fmt.Sprint(test.config.URLs()); !strings.Contains(got, test.want) || strings.Contains(got, "secret") {
			t.Errorf("%q gave %s, want %s", test.endpoints, got, test.want)
		}
	}
}

func TestGrowthCountsLoopsAndTheStore(t *testing.T) {
	put := schedule.Request{Op: evidence.OpPut, Key: "k", ValueSize: 1 << 20}
	plan := &schedule.Plan{
		Loops: []schedule.Loop{{Stop: 9500 * time.Millisecond, Period: time.Second, Round: []schedule.Request{put, {Op: evidence.OpCompact}}}},
		Store: &schedule.Store{Groups: []schedule.Group{{Prefix: "g", Count: 4, Old: 6, ValueSize: 1 << 20}}},
	}
	versions := ""
	for _, key := range Preloaded(plan).Preload {
		versions += fmt.Sprint(key.Versions)
	}
	if Growth(plan)>>20 != 30 || Compactions(plan) != 10 || versions != "3322" {
		t.Errorf("%d bytes, %d compactions, versions %s", Growth(plan), Compactions(plan), versions)
	}
}

// strangers passes etcds that know nothing of each other off as one cluster.
func strangers(t *testing.T, count int) (c *Cluster, etcds []*server.Server) {
	t.Parallel()
	c = &Cluster{fence: fence.New(), Quota: defaultQuota, leaderless: 300 * time.Millisecond}
	t.Cleanup(c.Close)
	for i := range count {
		etcd, err := server.Start(t.Context(), server.Config{Dir: t.TempDir(), ExtraFlags: []string{"unsafe-no-fsync=true", "heartbeat-interval=10", "election-timeout=100"}})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = etcd.Stop() })
		conn, err := wire.Dial(wire.Config{Endpoints: []string{etcd.Endpoint}, TLS: etcd.TLS, Options: c.fence.DialOptions()})
		if err != nil {
			t.Fatal(err)
		}
		c.Members, etcds = append(c.Members, &Member{Name: fmt.Sprint("m", i+1), Conn: conn}), append(etcds, etcd)
	}
	return c, etcds
}

func TestOneValueOnTheLastPageMakesTheStoresDiffer(t *testing.T) {
	c, _ := strangers(t, 2)
	put := func(key string, values ...string) {
		for i, m := range c.Members {
			if _, err := m.Conn.Client.Put(t.Context(), key, values[i]); err != nil {
				t.Fatal(err)
			}
		}
	}
	for i := range 20 {
		put(fmt.Sprint(i), "same", "same")
	}
	if revision, findings := c.Agree(t.Context()); revision != 21 || findings != nil {
		t.Errorf("the same stores gave %d, %v", revision, findings)
	}
	put("last", "this", "that")
	if revision, findings := c.Agree(t.Context()); revision != 0 || len(findings) != 1 || findings[0].Kind != results.FindingStoresDiffer {
		t.Errorf("different stores gave %d, %v", revision, findings)
	}
}

func TestAClusterThatIsGoneEndsTheRunAndItsCleaning(t *testing.T) {
	c, etcds := strangers(t, 1)
	_ = etcds[0].Stop()
	ctx, stop := c.Guard(t.Context())
	defer stop()
	<-ctx.Done()
	if _, err := c.Clean(t.Context()); err == nil || !strings.Contains(context.Cause(ctx).Error(), "out of reach") {
		t.Errorf("the run ended with %v, and its cleaning with %v", context.Cause(ctx), err)
	}
}
