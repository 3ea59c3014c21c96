package replay_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

// steadyPlan writes other keys 40 times a second, under a watch.
func steadyPlan(t *testing.T, seconds int) *scenarios.Plan {
	t.Helper()
	path := filepath.Join(t.TempDir(), "steady.json")
	text := fmt.Sprintf(`{"format": 2, "name": "steady", "source": "declared", "end": %d, "declared": {"requests": [
		{"t": 0, "op": "watch", "key": "/k/", "prefix": true},
		{"t": 0.1, "op": "txn", "verb": "create", "key": "/k/{n}", "value_size": 100, "count": %d, "every_s": 0.025}]}}`, seconds, 40*seconds-5)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	scenario, err := scenarios.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := scenarios.NewPlan(scenario, scenarios.PlanOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func onThree(t *testing.T, target replay.Target) replay.Options {
	target.Members, target.Dir = 3, t.TempDir()
	return replay.Options{Target: target, Out: filepath.Join(t.TempDir(), "run")}
}

// writesOf returns the times of the writes that each member was sent, in order.
func writesOf(t *testing.T, run *results.Run) map[int][]time.Duration {
	t.Helper()
	times := map[int][]time.Duration{}
	for _, s := range all(t, run.Samples()) {
		if s.Op == scenarios.OpTxn {
			times[s.Member] = append(times[s.Member], (s.Latency - s.Late).Duration())
		}
	}
	for _, each := range times {
		slices.Sort(each)
	}
	return times
}

func stallOf(who evidence.Who, at, length time.Duration) []scenarios.Stall {
	return []scenarios.Stall{{T: scenarios.Seconds(at), Duration: scenarios.Millis(length), File: scenarios.FileWAL, On: who}}
}

func TestAFollowersStallHoldsOnlyWhatIsSentToIt(t *testing.T) {
	t.Parallel()
	opts := onThree(t, replay.Target{Stalls: stallOf(evidence.Follower, 500*time.Millisecond, 4*time.Second), EtcdFlags: []string{"election-timeout=2000"}})
	run, err := replay.Run(t.Context(), steadyPlan(t, 2), opts)
	if err != nil {
		t.Fatal(err)
	}
	checkStore(t, run)
	c := run.Cluster
	if run.Members != 3 || run.Elections != 0 || c.AgreedAt != 76 || len(run.Faults.Held) != 1 || run.Faults.Held[0].On != "3" || !run.Found(results.FindingSharedDisk) {
		t.Errorf("%+v\n%+v", run, c)
	}
	// Every write is sent before the stall ends, so it ends after it or it was not held.
	held := map[int]int{}
	for _, s := range all(t, run.Samples()) {
		if s.Op == scenarios.OpTxn && s.T.Duration()+s.Latency.Duration() >= 4500*time.Millisecond {
			held[s.Member]++
		}
	}
	if sent := writesOf(t, run); len(held) != 1 || held[3] < 15 || len(sent[1]) != 25 || len(sent[2]) != 25 {
		t.Errorf("held %v of %v", held, sent)
	}
	longest := map[int]time.Duration{}
	for _, s := range all(t, run.Syncs()) {
		longest[s.Member] = max(longest[s.Member], s.Duration.Duration())
	}
	lagged := slices.ContainsFunc(c.Members[2].Lags, func(l results.Lag) bool { return l.Entries > 30 })
	if len(longest) != 3 || longest[3] < 3*time.Second || !lagged || c.Members[1].Server.WALSync.Count == 0 {
		t.Errorf("longest syncs %v, members %+v", longest, c.Members)
	}
}

func TestAStallFollowsTheLeader(t *testing.T) {
	t.Parallel()
	stalls := slices.Concat(stallOf(evidence.Leader, 0, 3*time.Second), stallOf(evidence.Leader, 4*time.Second, 100*time.Millisecond))
	run, err := replay.Run(t.Context(), steadyPlan(t, 5), onThree(t, replay.Target{Stalls: stalls, EtcdFlags: []string{"heartbeat-interval=50", "election-timeout=500"}}))
	if err != nil {
		t.Fatal(err)
	}
	checkStore(t, run)
	c, held := run.Cluster, run.Faults.Held
	if run.Elections == 0 || c.Leaders[0].Member != 1 || len(c.Leaderless) == 0 || c.Leaderless[0].Duration.Duration() < 300*time.Millisecond {
		t.Fatalf("%+v", c)
	}
	if !slices.ContainsFunc(c.Leaders[1:], func(l results.Leadership) bool { return len(held) == 2 && held[1].On.Number() == l.Member }) || held[0].On != "1" {
		t.Errorf("held %+v under the leaders %+v", held, c.Leaders)
	}
}

func TestAPeerDelayCostsTheLeaderOneRoundTripAndAFollowerTwo(t *testing.T) {
	t.Parallel()
	// The trip is so long that the fastest of 25 writes counts trips, and not what else the machine does.
	const trip = 600 * time.Millisecond
	for who, want := range map[evidence.Who][3]time.Duration{evidence.Everyone: {1, 2, 2}, evidence.Follower: {0, 0, 1}} {
		run, err := replay.Run(t.Context(), steadyPlan(t, 2), onThree(t, replay.Target{
			PeerDelay: trip, On: results.Placement{PeerDelay: who}, EtcdFlags: []string{"election-timeout=4000"},
		}))
		if err != nil {
			t.Fatal(err)
		}
		checkStore(t, run)
		for member, times := range writesOf(t, run) {
			if trips := times[0] / trip; trips != want[member-1] {
				t.Errorf("with the delay on %q, the fastest write to member %d took %v", who, member, times[0])
			}
		}
	}
}

// signalMembers sends a signal to the run's members of these numbers once its clock has run for a while.
func signalMembers(opts *replay.Options, signal syscall.Signal, numbers ...int) {
	signalWhen(func(p replay.Progress) bool { return p.Done > 300*time.Millisecond }, opts, signal, numbers...)
}

func signalWhen(due func(replay.Progress) bool, opts *replay.Options, signal syscall.Signal, numbers ...int) {
	send := sync.OnceFunc(func() {
		lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, path := range lines {
			line, _ := os.ReadFile(path)
			for _, number := range numbers {
				if strings.Contains(string(line), "--data-dir="+opts.Dir+"/") && strings.Contains(string(line), fmt.Sprint("--name=member-", number)) {
					pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
					_ = syscall.Kill(pid, signal)
				}
			}
		}
	})
	opts.Progress = func(p replay.Progress) {
		if due(p) {
			send()
		}
	}
}

func TestARunGoesOnWithoutADeadMemberButIsInvalid(t *testing.T) {
	t.Parallel()
	opts := onThree(t, replay.Target{})
	signalMembers(&opts, syscall.SIGKILL, 2)
	run, err := replay.Run(t.Context(), steadyPlan(t, 3), opts)
	if err != nil {
		t.Fatal(err)
	}
	lost := slices.IndexFunc(run.Findings, func(f results.Finding) bool { return f.Kind == results.FindingMemberLost })
	if lost < 0 || run.Findings[lost].Subject != "member-2" || !run.Void() || run.Cluster.AgreedAt != 0 || len(run.Cluster.Members[1].Silent) == 0 {
		t.Errorf("%v\n%+v", run.Findings, run.Cluster)
	}
	if run.Requests != 116 || run.Errors+run.Timeouts > 20 || run.Found(results.FindingEndStateWrong) || run.Found(results.FindingEventsMissed) {
		t.Errorf("%d requests, %d errors, %d time-outs, %v", run.Requests, run.Errors, run.Timeouts, run.Findings)
	}
}

func TestALostQuorumEndsTheRun(t *testing.T) {
	t.Parallel()
	opts := onThree(t, replay.Target{})
	signalMembers(&opts, syscall.SIGKILL, 1, 3)
	run, err := replay.Run(t.Context(), steadyPlan(t, 100), opts)
	if err == nil || run == nil || !strings.Contains(run.Partial, "lost its quorum: member-1: etcd died") {
		t.Fatalf("run %+v, error %v", run, err)
	}
	if m := run.Cluster.Members; !m[0].Died || m[1].Died || !m[2].Died {
		t.Errorf("the members are %+v", m)
	}
	if left, _ := os.ReadDir(opts.Dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestOneMembersDiskIsModelledOrSlowed(t *testing.T) {
	t.Parallel()
	limit, _ := results.ParseDiskLimit("iops=3000")
	opts := onThree(t, replay.Target{DiskLimit: limit, SyncDelay: 30 * time.Millisecond, On: results.Placement{DiskLimit: "2", SyncDelay: evidence.Follower}})
	run, err := replay.Run(t.Context(), steadyPlan(t, 1), opts)
	if err != nil {
		t.Fatal(err)
	}
	fast := map[int]bool{}
	for _, s := range all(t, run.Syncs()) {
		fast[s.Member] = fast[s.Member] || s.Duration.Duration() < opts.SyncDelay && !s.Unfinished
	}
	var modelled []bool
	for _, member := range run.Cluster.Members {
		modelled = append(modelled, strings.HasPrefix(member.Disk.DeviceID, "model:"))
	}
	shared := slices.ContainsFunc(run.Findings, func(f results.Finding) bool { return f.Kind == results.FindingSharedDisk && f.Count == 2 })
	if fmt.Sprint(fast, modelled) != "map[1:true 2:true 3:false] [false true false]" || !shared {
		t.Errorf("fast %v, modelled %v, findings %v", fast, modelled, run.Findings)
	}
}

func TestAClusterThatCannotBeIsRefused(t *testing.T) {
	plan := steadyPlan(t, 1)
	for want, target := range map[string]replay.Target{
		"and not 2":             {Members: 2},
		"and not 9":             {Members: 9},
		"does not show how":     {Members: replay.LoggedMembers},
		"each of the 3 members": {Members: 3, MemberDirs: []string{"a"}},
		"takes the place of":    {Dir: "a", MemberDirs: []string{"a", "b", "c"}},
		"has no peers":          {PeerDelay: time.Second},
		"from 0 to 1 minute":    {Members: 3, PeerDelay: time.Hour},
		"@follower strikes":     {Stalls: stallOf(evidence.Follower, 0, time.Second)},
		"@4 is none of the 3":   {Members: 3, On: results.Placement{SyncDelay: "4"}},
		"have its own disk":     {Members: 3, Neighbor: 1e6, On: results.Placement{Neighbor: evidence.Leader}},
	} {
		if err := replay.Prepare(t.Context(), plan, target, nil); !errors.Is(err, replay.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAMemberThatDiesBeforeTheClockStartsIsNamed(t *testing.T) {
	t.Parallel()
	opts, plan := onThree(t, replay.Target{}), steadyPlan(t, 1)
	signalWhen(func(p replay.Progress) bool { return p.Stage == "connecting" }, &opts, syscall.SIGKILL, 2)
	run, err := replay.Run(t.Context(), plan, opts)
	if left, _ := os.ReadDir(opts.Dir); run != nil || err == nil || !strings.HasPrefix(err.Error(), "member-2: etcd died") || len(left) > 0 {
		t.Errorf("run %v, error %v, left %v", run, err, left)
	}
}

func TestClustersRestartOnOneFilledStore(t *testing.T) {
	t.Parallel()
	dirs, fills := []string{t.TempDir(), t.TempDir(), t.TempDir()}, 0
	ctx, release := replay.ShareStores(t.Context())
	defer release()
	plan := restartOn(schedule.Group{Count: 500, ValueSize: 1000}, 4<<20)
	plan.Store.Killed, plan.Scenario.Flags = true, []string{"heartbeat-interval=70", "election-timeout=700"}
	for _, target := range []replay.Target{{MemberDirs: dirs}, {Dir: dirs[0], EtcdFlags: quickStart()}, {Dir: dirs[1], WALDir: dirs[2], Members: 3, Injector: true}} {
		run, err := replay.Run(ctx, plan, replay.Options{
			Target: target, Out: filepath.Join(t.TempDir(), "run"),
			Progress: func(p replay.Progress) { fills += strings.Count(p.Stage, "its WAL") },
		})
		if err != nil {
			t.Fatal(err)
		}
		checkStore(t, run)
		if boot := run.Boot; run.Store.Keys != 500 || run.BootTime <= boot.ElectionWait || len(boot.Timings) < 4 || boot.FileBytes < 4<<20 {
			t.Errorf("a start of %v on %+v: %+v", run.BootTime.Duration(), run.Store, boot)
		}
		if run.Members == 1 {
			continue
		}
		if run.Cluster.AgreedAt != 502 {
			t.Errorf("%+v", run.Cluster)
		}
		for _, name := range []string{"etcd.log", "etcd-2.log", "etcd-3.log"} {
			// No member may have got its store from another, and each has the logged timers.
			log, _ := os.ReadFile(filepath.Join(run.Dir, name))
			for text, want := range map[string]bool{
				"restarting local member": true, "applying snapshot": false, `"heartbeat-interval":"70ms","election-timeout":"700ms"`: true,
			} {
				if strings.Contains(string(log), text) != want {
					t.Errorf("%s has %s: %v", name, text, !want)
				}
			}
		}
	}
	release()
	for _, dir := range dirs {
		if left, _ := os.ReadDir(dir); fills != 2 || len(left) > 0 {
			t.Errorf("the store was filled %d times, and %v is left", fills, left)
		}
	}
}

// It counts what the whole process has, so no other test runs beside it.
func TestAClusterLeavesNoGoroutineOrDescriptor(t *testing.T) {
	plan := steadyPlan(t, 1)
	opts := onThree(t, replay.Target{Injector: true, EtcdFlags: []string{"heartbeat-interval=50", "election-timeout=500"}})
	opts.Speed = results.MaxSpeed
	descriptors := func() int {
		open, _ := os.ReadDir("/proc/self/fd")
		return len(open)
	}
	goroutines := runtime.NumGoroutine()
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // A finalizer would close what was forgotten.
	before := descriptors()
	if _, err := replay.Run(t.Context(), plan, opts); err != nil {
		t.Fatal(err)
	}
	for began := time.Now(); descriptors() > before || runtime.NumGoroutine() > goroutines; time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > 10*time.Second {
			stacks := make([]byte, 1<<16)
			t.Fatalf("descriptors went from %d to %d, and goroutines from %d to %d:\n%s",
				before, descriptors(), goroutines, runtime.NumGoroutine(), stacks[:runtime.Stack(stacks, true)])
		}
	}
}

func TestAnElectionDoesNotEndThePreload(t *testing.T) {
	t.Parallel()
	opts, plan := onThree(t, replay.Target{EtcdFlags: []string{"heartbeat-interval=50", "election-timeout=500"}}), steadyPlan(t, 1)
	for i := range 30 {
		plan.Preload = append(plan.Preload, schedule.Preload{Key: fmt.Sprint("/old/", i), ValueSize: 10})
	}
	// What the followers pass on to a frozen leader is lost.
	thaw := opts
	signalWhen(func(replay.Progress) bool { return true }, &thaw, syscall.SIGCONT, 1)
	signalWhen(func(p replay.Progress) bool {
		return strings.HasPrefix(p.Stage, "preloading") && time.AfterFunc(2*time.Second, func() { thaw.Progress(p) }) != nil
	}, &opts, syscall.SIGSTOP, 1)
	run, err := replay.Run(t.Context(), plan, opts)
	if err != nil {
		t.Fatal(err)
	}
	if checkStore(t, run); run.Store.Keys != 30 {
		t.Errorf("%+v", run.Store)
	}
}
