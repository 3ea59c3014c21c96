package load

import (
	"bytes"
	"compress/flate"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/replay/internal/store"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

const ms = time.Millisecond

func TestMain(m *testing.M) {
	server.BecomeChild()
	os.Exit(m.Run())
}

// rig is a prepared generator on a real etcd.
type rig struct {
	*Generator
	etcd    *server.Server
	mu      sync.Mutex
	samples []results.Sample
}

func newRig(t *testing.T, plan *scenarios.Plan, speed results.Speed) *rig {
	t.Helper()
	t.Parallel()
	etcd := startEtcd(t)
	return prepareRig(t, etcd, Config{Plan: plan, Speed: speed, Endpoints: []string{etcd.Endpoint}, TLS: etcd.TLS})
}

func startEtcd(t *testing.T) *server.Server {
	t.Helper()
	dir := t.TempDir()
	etcd, err := server.Start(t.Context(), server.Config{
		Dir: dir, LogPath: filepath.Join(dir, "etcd.log"), ExtraFlags: []string{"heartbeat-interval=10", "election-timeout=100"},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = etcd.Stop() })
	return etcd
}

func prepareRig(t *testing.T, etcd *server.Server, config Config) *rig {
	t.Helper()
	config.Plan.Scenario, config.Plan.Conns = &scenarios.Scenario{}, 2
	r := &rig{etcd: etcd}
	config.Record = func(s results.Sample) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.samples = append(r.samples, s)
	}
	var err error
	if r.Generator, err = Prepare(t.Context(), config, func(string) {}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

// run sends the plan, and leaves the samples in the order in which they were due.
func (r *rig) run(t *testing.T, start time.Time) {
	t.Helper()
	if _, _, err := r.Send(t.Context(), start); err != nil {
		t.Fatal(err)
	}
	slices.SortStableFunc(r.samples, func(a, b results.Sample) int { return int(a.T - b.T) })
}

func (r *rig) invalid(t *testing.T) string {
	var run results.Run
	r.Verify(t.Context(), &run)
	return strings.Join(append(run.Invalid, run.Warnings...), "; ")
}

func txn(verb scenarios.Verb, key string) scenarios.Request {
	return scenarios.Request{Op: scenarios.OpTxn, Verb: verb, Key: key, ValueSize: 100}
}

func chained(requests ...scenarios.Request) *scenarios.Plan {
	for i := 1; i < len(requests); i++ {
		requests[i].After = []int{i - 1}
	}
	return &scenarios.Plan{Requests: requests}
}

func TestRequestsDueDuringAPauseCarryItInTheirLatency(t *testing.T) {
	plan := &scenarios.Plan{}
	for i := range 150 {
		request := txn(scenarios.VerbCreate, fmt.Sprint("/key/", i))
		request.At = time.Duration(i) * 10 * ms
		plan.Requests = append(plan.Requests, request)
	}
	r := newRig(t, plan, 1)
	start := time.Now()
	var paused, resumed time.Duration
	var pausing sync.WaitGroup
	pausing.Go(func() {
		time.Sleep(200 * ms)
		if err := syscall.Kill(r.etcd.PID(), syscall.SIGSTOP); err != nil {
			t.Error(err)
		}
		time.Sleep(100 * ms) // A signal stops the threads one by one.
		paused = time.Since(start)
		time.Sleep(700 * ms)
		resumed = time.Since(start)
		_ = syscall.Kill(r.etcd.PID(), syscall.SIGCONT)
	})
	r.run(t, start)
	pausing.Wait()

	caught, leftInPause := 0, 0
	for _, s := range r.samples {
		due := s.T.Duration()
		if due < paused || due > resumed {
			continue
		}
		if caught++; s.Latency.Duration() < resumed-due {
			t.Errorf("due at %v and paused until %v, but its latency is %v", due, resumed, s.Latency.Duration())
		}
		if due+s.Late.Duration() < resumed {
			leftInPause++
		}
	}
	// A closed loop would have sent one request into the pause, and the rest after it.
	if len(r.samples) != 150 || caught < 2 || leftInPause < 2 {
		t.Errorf("%d samples, %d due in the pause, %d sent in it", len(r.samples), caught, leftInPause)
	}
}

func TestEachShapeEndsAsPlanned(t *testing.T) {
	lose := func(r scenarios.Request) scenarios.Request { r.Lose = true; return r }
	leased := txn(scenarios.VerbCreate, "/a/event")
	leased.Lease = 1
	steps := []struct {
		request  scenarios.Request
		outcome  scenarios.Outcome
		revision int64
		event    bool
	}{
		{scenarios.Request{Op: scenarios.OpWatch, Key: "/a/", RangeEnd: "/a0", Conn: 1}, "ok", 0, false},
		{txn(scenarios.VerbCreate, "/a/1"), "ok", 2, true},
		{lose(txn(scenarios.VerbCreate, "/a/1")), "conflict", 2, false},
		{txn(scenarios.VerbUpdate, "/a/1"), "ok", 3, true},
		{lose(txn(scenarios.VerbUpdate, "/a/1")), "conflict", 3, false},
		{lose(txn(scenarios.VerbCreate, "/a/missing")), "conflict", 3, false},
		{txn(scenarios.VerbUpdate, "/b/unwatched"), "ok", 4, false},
		{scenarios.Request{Op: scenarios.OpLeaseGrant, Lease: 1, TTLSeconds: 3660}, "ok", 4, false},
		{leased, "ok", 5, true},
		{scenarios.Request{Op: scenarios.OpRange, Key: "/a/", RangeEnd: "/a0", CountOnly: true}, "ok", 5, false},
		{txn(scenarios.VerbRead, "/a/1"), "ok", 5, false},
		{txn(scenarios.VerbDelete, "/a/1"), "ok", 6, true},
		{scenarios.Request{Op: scenarios.OpPut, Key: "/a/2"}, "ok", 7, true},
		{scenarios.Request{Op: scenarios.OpDelete, Key: "/a/2", RangeEnd: "/a/3"}, "ok", 8, true},
		{scenarios.Request{Op: scenarios.OpWatchProgress, Conn: 1}, "ok", 0, false},
		{scenarios.Request{Op: scenarios.OpStatus}, "ok", 8, false},
		{scenarios.Request{Op: scenarios.OpPut, Key: "/a/huge", ValueSize: 3 << 20}, "error", 0, false},
	}
	var requests []scenarios.Request
	for _, step := range steps {
		requests = append(requests, step.request)
	}
	r := newRig(t, chained(requests...), 1)
	r.run(t, time.Now())
	if len(r.samples) != len(steps) {
		t.Fatalf("%d samples of %d requests: %+v", len(r.samples), len(steps), r.samples)
	}
	for i, want := range steps {
		got := r.samples[i]
		if got.Op != want.request.Op || got.Outcome != want.outcome || got.Revision != want.revision || (got.Event > 0) != want.event {
			t.Errorf("step %d: got %+v, want %+v", i, got, want)
		}
		if i > 0 && got.T.Duration() != r.samples[i-1].T.Duration()+r.samples[i-1].Latency.Duration() {
			t.Errorf("step %d was not due when the link before it ended", i)
		}
	}
	if why := r.invalid(t); why != "" {
		t.Error(why)
	}
	event, err := r.clients[0].Get(t.Context(), "/a/event")
	if err != nil || event.Kvs[0].Lease == 0 || len(event.Kvs[0].Value) != 100 {
		t.Errorf("the event is %v (%v), want 100 bytes under a lease", event, err)
	}
}

func TestAnUpdateThatMeetsItsOwnTimedOutWriteIsSentAgain(t *testing.T) {
	r := newRig(t, chained(txn(scenarios.VerbUpdate, "/lease")), 1)
	if _, err := r.clients[0].Put(t.Context(), "/lease", "applied after all"); err != nil {
		t.Fatal(err)
	}
	r.store.Unanswered(store.Span{Key: "/lease"})
	r.run(t, time.Now())
	if len(r.samples) != 2 || r.samples[0].Outcome != "conflict" || r.samples[1].Outcome != "ok" || r.invalid(t) != "" {
		t.Errorf("got %+v and %q", r.samples, r.invalid(t))
	}
}

func TestAWrongEndStateMakesTheRunInvalid(t *testing.T) {
	r := newRig(t, chained(txn(scenarios.VerbCreate, "/kept"), txn(scenarios.VerbCreate, "/lost")), results.MaxSpeed)
	r.run(t, time.Now())
	if _, err := r.clients[0].Delete(t.Context(), "/lost"); err != nil {
		t.Fatal(err)
	}
	if why := r.invalid(t); !strings.Contains(why, `"/lost" is missing`) {
		t.Errorf("got %q", why)
	}
}

func TestAMissedEventMakesTheRunInvalidAndLosesNoSample(t *testing.T) {
	r := newRig(t, chained(txn(scenarios.VerbCreate, "/a/1")), 1)
	// etcd does not know of these watches. One is owed an event that never comes, and the other's does not make up for it.
	r.watches.add(&scenarios.Request{Key: "/a/", RangeEnd: "/a0"})
	twice := r.watches.add(&scenarios.Request{Key: "/a/1"})
	r.watches.receive(twice, []int64{2})
	r.watches.receive(twice, []int64{2})
	r.watches.patience = 50 * ms
	r.run(t, time.Now())
	if why := r.invalid(t); !strings.Contains(why, "missed the events of 1 writes") || len(r.samples) != 1 {
		t.Errorf("got %q and %d samples", why, len(r.samples))
	}
}

func TestValuesDoNotCompress(t *testing.T) {
	v := newValues(chained(txn(scenarios.VerbCreate, "/a")))
	var packed bytes.Buffer
	packer, _ := flate.NewWriter(&packed, flate.BestCompression)
	for range 1000 {
		_, _ = packer.Write(v.next(100))
	}
	if packer.Close(); packed.Len() < 100*1000 {
		t.Errorf("100,000 bytes of values packed into %d", packed.Len())
	}
}
