package replay_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/replay/internal/cluster"
	"github.com/etcdreplay/etcd-replay/replay/internal/remote"
	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/replay/internal/wire"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// usersCluster stands for somebody's own, with client certificates. owner talks to its first member.
type usersCluster struct {
	*cluster.Cluster
	t      *testing.T
	owner  *clientv3.Client
	access replay.Remote
}

func (c *usersCluster) must(_ any, err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func startUsersCluster(t *testing.T, size int, flags ...string) *usersCluster {
	t.Helper()
	c, dir := &usersCluster{t: t}, t.TempDir()
	var err error
	// The syncs are not under test, and a busy machine is to cost no election.
	member := server.Config{Dir: dir, ExtraFlags: append(flags, "unsafe-no-fsync=true", "election-timeout=2000")}
	c.Cluster, err = cluster.Start(t.Context(), cluster.Config{Members: slices.Repeat([]server.Config{member}, size)})
	c.must(nil, err)
	t.Cleanup(func() { _ = c.Stop() })
	first := c.Members[0]
	conn, err := wire.Dial(wire.Config{Endpoints: []string{first.Endpoint}, TLS: first.TLS})
	c.must(nil, err)
	c.owner = conn.Client
	t.Cleanup(func() { c.owner.Close() })

	secure, err := tls.Dial("tcp", strings.TrimPrefix(first.Endpoint, "https://"), first.TLS)
	c.must(nil, err)
	defer secure.Close()
	key, err := x509.MarshalPKCS8PrivateKey(first.TLS.Certificates[0].PrivateKey)
	c.must(nil, err)
	write := func(name, kind string, der []byte) string {
		c.must(nil, os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return filepath.Join(dir, name)
	}
	c.access = replay.Remote{
		Endpoints: c.Endpoints(), DialTimeout: time.Minute, CACert: write("ca.crt", "CERTIFICATE", secure.ConnectionState().VerifiedChains[0][1].Raw),
		Cert: write("client.crt", "CERTIFICATE", first.TLS.Certificates[0].Certificate[0]), Key: write("client.key", "PRIVATE KEY", key),
	}
	return c
}

func (c *usersCluster) options() replay.Options {
	return replay.Options{Target: replay.Target{Remote: new(c.access)}, Out: filepath.Join(c.t.TempDir(), "run")}
}

// holdings lists the keys at a revision, and the leases.
func (c *usersCluster) holdings(revision int64) (list []string) {
	c.t.Helper()
	keys, err := c.owner.Get(c.t.Context(), "", clientv3.WithFromKey(), clientv3.WithRev(revision))
	c.must(nil, err)
	for _, pair := range keys.Kvs {
		list = append(list, fmt.Sprintf("%q=%.20q %d %d %d %x", pair.Key, pair.Value, pair.CreateRevision, pair.ModRevision, pair.Version, pair.Lease))
	}
	leases, err := c.owner.Leases(c.t.Context())
	c.must(nil, err)
	for _, lease := range leases.Leases {
		list = append(list, fmt.Sprintf("lease %x", lease.ID))
	}
	return list
}

// midRun has do called once, when the clock has run for a while.
func midRun(opts *replay.Options, do func()) {
	var once sync.Once
	opts.Progress = func(p replay.Progress) {
		if p.Done > 200*time.Millisecond {
			once.Do(do)
		}
	}
}

func smallBuiltin(t *testing.T, name string) *scenarios.Plan {
	t.Helper()
	scenario, err := scenarios.Load(name)
	if err == nil && name == "restart" {
		scenario, err = scenarios.Resize(scenario, 3)
	}
	if err != nil {
		t.Fatal(err)
	}
	plan, err := scenarios.NewPlan(scenario, scenarios.PlanOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestEveryBuiltinLeavesAClusterInUseAsItWas(t *testing.T) {
	if testing.Short() {
		t.Skip("it sends every built-in scenario to three members")
	}
	// It is not parallel, since at max speed it would take the CPU from tests that keep to a clock.
	ctx, c := t.Context(), startUsersCluster(t, 3)
	lease, err := c.owner.Grant(ctx, 3600)
	c.must(nil, err)
	for round := range 3 {
		for _, key := range []string{"/registry/leases/kube-system/kube-scheduler", "/registry/namespaces/default", "/registry/health", "compact_rev_key"} {
			c.must(c.owner.Put(ctx, key, fmt.Sprint("theirs ", round)))
		}
	}
	last, err := c.owner.Put(ctx, "/registry/masterleases/192.0.2.1", "theirs", clientv3.WithLease(lease.ID))
	c.must(nil, err)
	const compacted = 5
	c.must(c.owner.Compact(ctx, compacted))
	history := func() (all [][]string) {
		for revision := int64(compacted); revision <= last.Header.Revision; revision++ {
			all = append(all, c.holdings(revision))
		}
		return append(all, c.holdings(0))
	}
	before := history()

	opts := c.options()
	if _, err := replay.Run(ctx, smallBuiltin(t, "static-pods"), opts); err == nil || !strings.Contains(err.Error(), "--allow-in-use") {
		t.Fatalf("a cluster in use gave %v", err)
	}
	now, err := c.owner.Status(ctx, c.access.Endpoints[0])
	c.must(nil, err)
	if _, missing := os.Stat(opts.Out); missing == nil || now.Header.Revision != last.Header.Revision {
		t.Errorf("the refusal left a folder, or moved the revision to %d", now.Header.Revision)
	}

	c.access.AllowInUse = true
	var growth int64
	for _, name := range scenarios.Builtin() {
		plan, opts := smallBuiltin(t, name), c.options()
		opts.Speed = results.MaxSpeed
		began := time.Now()
		run, err := replay.Run(ctx, plan, opts)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		growth += remote.Growth(plan)
		t.Logf("%s: %d requests in %v; the database is %d bytes, and at most %d were expected", name, run.Requests, time.Since(began), run.Server.DBSize, growth)
		r := run.Remote
		if run.Void() || run.Requests == 0 || run.Errors > run.Timeouts || run.Cluster.AgreedAt == 0 || run.Members != 3 || !r.InUse || !r.Cleaned || len(r.NoMetrics) > 0 || run.Server.Commit.Count == 0 && run.Elapsed.Duration() > time.Second {
			t.Errorf("%s: %d errors, %q\n%+v", name, run.Errors, run.Invalid, r)
		}
		if r.BootLeftOut != (name == "restart") || r.BootLeftOut != run.Found(results.FindingBootLeftOut) || name == "compaction" && r.CompactionsLeftOut == 0 {
			t.Errorf("%s does not say what it left out: %+v", name, r)
		}
		// bbolt grows its file by up to 16 MiB at a time.
		if run.Server.DBSize > growth+16<<20 {
			t.Errorf("after %s the database is %d bytes, and at most %d were expected", name, run.Server.DBSize, growth)
		}
	}
	if after := history(); !slices.EqualFunc(before, after, slices.Equal) {
		t.Errorf("the cluster held\n%q\nand holds\n%.2000q", before, fmt.Sprint(after))
	}
	if _, err := c.owner.Get(ctx, "/registry/health", clientv3.WithRev(compacted-1)); !errors.Is(err, rpctypes.ErrCompacted) {
		t.Errorf("before the compacted revision a read gave %v", err)
	}
	// What was written and removed again outside the prefix shows only in the history.
	c.must(c.owner.Put(ctx, "/registry/end", ""))
	if event := (<-c.owner.Watch(ctx, "/f", clientv3.WithFromKey(), clientv3.WithRev(last.Header.Revision+1))).Events[0]; string(event.Kv.Key) != "/registry/end" {
		t.Errorf("%q was written", event.Kv.Key)
	}
}

func TestARemoteRunIsRefusedBeforeItWrites(t *testing.T) {
	t.Parallel()
	c, other := startUsersCluster(t, 1, "quota-backend-bytes=20000000"), startUsersCluster(t, 1)
	closed, err := server.ReservePort()
	c.must(nil, err)
	defer closed.Release()
	first := c.access.Endpoints[0]
	for _, test := range []struct {
		want     string
		kind     error
		scenario string
		change   func(*replay.Options)
	}{
		{want: "near the cluster's quota of 19 MiB", kind: replay.ErrTooLarge, scenario: "lists", change: func(*replay.Options) {}},
		{want: "cannot use " + closed.URL(), change: func(o *replay.Options) {
			o.Remote.Endpoints, o.Remote.DialTimeout = []string{closed.URL()}, time.Second
		}},
		{want: "are the same member", change: func(o *replay.Options) {
			o.Remote.Endpoints = []string{first, strings.Replace(first, "https://127.0.0.1", "localhost", 1)}
		}},
		{want: "certificate signed by unknown authority", change: func(o *replay.Options) { o.Remote.CACert = other.access.CACert }},
		{want: "give --cert and --key", change: func(o *replay.Options) { o.Remote.Cert, o.Remote.Key = "", "" }},
		{want: "cannot hold a user", kind: replay.ErrUsage, change: func(o *replay.Options) {
			o.Remote.Endpoints = []string{strings.Replace(first, "//", "//root:secret@", 1)}
		}},
		{want: "--sync-delay needs", kind: replay.ErrUsage, change: func(o *replay.Options) { o.SyncDelay = time.Millisecond }},
		{want: "--probe needs", kind: replay.ErrUsage, change: func(o *replay.Options) { o.Probe = true }},
	} {
		opts := c.options()
		test.change(&opts)
		_, err := replay.Run(t.Context(), smallBuiltin(t, cmp.Or(test.scenario, "static-pods")), opts)
		if _, missing := os.Stat(opts.Out); err == nil || !strings.Contains(err.Error(), test.want) || test.kind != nil && !errors.Is(err, test.kind) || missing == nil {
			t.Errorf("got %v, want %q and no folder", err, test.want)
		}
	}
	if now, err := c.owner.Get(t.Context(), "k"); err != nil || now.Header.Revision != 1 {
		t.Errorf("something was written: %v, %v", now, err)
	}
}

func TestARemoteRunStopsWhenOthersFillTheDatabase(t *testing.T) {
	t.Parallel()
	c := startUsersCluster(t, 1, "quota-backend-bytes=4000000")
	opts := c.options()
	midRun(&opts, func() {
		for range 38 {
			_, _ = c.owner.Put(t.Context(), "theirs", strings.Repeat("x", 100_000)) // The last may find the quota reached.
		}
	})
	run, err := replay.Run(t.Context(), steadyPlan(t, 60), opts)
	if run == nil || err == nil || !strings.Contains(run.Partial, "the run was stopped") || !run.Remote.Cleaned || len(c.holdings(0)) != 1 {
		t.Errorf("%v, and the cluster holds %q", err, c.holdings(0))
	}
}

func TestARemoteRunOutlivesAMemberAndTheClustersCompactions(t *testing.T) {
	t.Parallel()
	c := startUsersCluster(t, 3)
	ctx, stop := context.WithCancel(t.Context())
	var compacting sync.WaitGroup
	compacting.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			if put, err := c.owner.Put(ctx, "theirs", ""); err == nil {
				_, _ = c.owner.Compact(ctx, put.Header.Revision)
			}
		}
	})
	c.access.AllowInUse = true
	opts := c.options()
	opts.Remote.Endpoints, opts.Speed = c.access.Endpoints[1:2], results.MaxSpeed
	run, err := replay.Run(t.Context(), smallBuiltin(t, "watch-resume"), opts)
	stop()
	compacting.Wait()
	c.must(nil, err)
	if run.Found(results.FindingWatchBroke) || run.Found(results.FindingEventsMissed) || run.Found(results.FindingEndStateWrong) || run.Members != 3 ||
		len(run.Cluster.Members) != 1 || len(run.Cluster.Leaders) == 0 || run.Cluster.Leaders[0].Member != 0 || !run.Found(results.FindingSomeMembers) {
		t.Errorf("through one follower: %q\n%+v", run.Invalid, run.Cluster)
	}

	// The member that dies is the first endpoint.
	opts = c.options()
	opts.Remote.Endpoints = []string{c.access.Endpoints[2], c.access.Endpoints[1], c.access.Endpoints[0]}
	midRun(&opts, func() { _ = syscall.Kill(c.Members[2].PID(), syscall.SIGKILL) })
	run, err = replay.Run(t.Context(), steadyPlan(t, 2), opts)
	c.must(nil, err)
	if !run.Found(results.FindingMemberLost) || !slices.Equal(run.Remote.NoMetrics, []int{1}) || !run.Remote.Cleaned || len(c.holdings(0)) != 1 {
		t.Errorf("%q, %+v, and the cluster holds %q", run.Invalid, run.Remote, c.holdings(0))
	}
}
