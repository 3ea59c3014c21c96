package replay_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// writeFor replays one writer that renews a key as often as the given period allows.
func writeFor(t testing.TB, length, period time.Duration, target replay.Target) *results.Run {
	t.Helper()
	plan := &scenarios.Plan{Scenario: &scenarios.Scenario{Name: "writer"}, Conns: 1, End: length}
	plan.Loops = []scenarios.Loop{{
		Name: "writer", Key: "/writer", Kind: scenarios.LoopElection, Period: period, Stop: plan.End,
		Timers: scenarios.Timers{Lease: time.Minute, Deadline: 50 * time.Second, Retry: period},
		Round:  []scenarios.Request{{Op: scenarios.OpTxn, Verb: scenarios.VerbUpdate, Key: "/writer", ValueSize: 500, Class: scenarios.ClassLeaseCAS}},
	}}
	dir := t.TempDir()
	target.Dir, target.EtcdFlags = dir, quickStart()
	run, err := replay.Run(t.Context(), plan, replay.Options{Out: filepath.Join(dir, "run"), Target: target})
	if err == nil {
		run, err = results.Open(run.Dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// syncsOf returns the finished syncs of one kind, and their sum.
func syncsOf(t testing.TB, run *results.Run, kind results.SyncKind) (times []time.Duration, sum time.Duration) {
	t.Helper()
	for _, s := range all(t, run.Syncs()) {
		if s.Kind == kind && !s.Unfinished {
			times, sum = append(times, s.Duration.Duration()), sum+s.Duration.Duration()
		}
	}
	return times, sum
}

func TestEverySyncIsTimed(t *testing.T) {
	t.Parallel()
	const delay = 5 * time.Millisecond
	run := writeFor(t, time.Second, 10*time.Millisecond, replay.Target{SyncDelay: delay})
	checkStore(t, run)
	log, _ := os.ReadFile(filepath.Join(run.Dir, "latency.hlog"))
	for kind, c := range map[results.SyncKind]struct {
		counted, syncs int64
	}{results.WALSync: {run.Server.WALSync.Count, 1}, results.BackendCommit: {run.Server.Commit.Count, 2}} {
		times, _ := syncsOf(t, run, kind)
		// One may end between the reading of etcd's metrics and the injector's start or stop.
		if n := int64(len(times)); n == 0 || n < c.counted-1 || n > c.counted+1 || !strings.Contains(string(log), "Tag="+string(kind)+",") {
			t.Errorf("%s: %d timed, and etcd counted %d", kind, n, c.counted)
		}
		for _, took := range times {
			if took < time.Duration(c.syncs)*delay {
				t.Errorf("a %s took %v", kind, took)
			}
		}
	}
	if syncs, commits := run.SyncTimes[results.BackendSync].Count, run.SyncTimes[results.BackendCommit].Count; syncs < 2*commits-1 {
		t.Errorf("%d backend syncs in %d commits", syncs, commits)
	}
}

func TestUntimedSyncsAreLeftToEtcd(t *testing.T) {
	t.Parallel()
	run := writeFor(t, 200*time.Millisecond, 10*time.Millisecond, replay.Target{UntimedSyncs: true, Injector: true})
	if times, _ := syncsOf(t, run, results.WALSync); run.SyncTimes != nil || len(times) > 0 || run.Server.WALSync.Count == 0 {
		t.Errorf("timed %v, and etcd counted %d", run.SyncTimes, run.Server.WALSync.Count)
	}
}

// The writer starts 2 s in. Its petabyte would fit no disk, and is never written.
func TestTheWriterHoldsUpOnlyTheModelledVolumeThatItIsOn(t *testing.T) {
	t.Parallel()
	shared := replay.Target{DiskLimit: results.DiskLimit{Bandwidth: 200e6}, Neighbor: 1e15}
	apart := shared
	apart.WALDiskLimit = results.DiskLimit{IOPS: 16000}
	for name, target := range map[string]replay.Target{"shared": shared, "apart": apart} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := writeFor(t, 4*time.Second, 10*time.Millisecond, target)
			if !run.Faults.Modelled() || run.Faults.DiskLimit != target.DiskLimit || len(run.Faults.Neighbor.Bursts) != 1 {
				t.Errorf("stored as %+v", run.Faults)
			}
			// A busy machine can make any sync slow, and can leave the writer's queue short for a moment.
			const queue = 100 * time.Millisecond
			held, free := map[results.SyncKind]int{}, map[results.SyncKind]int{}
			for _, s := range all(t, run.Syncs()) {
				if s.T.Duration() > run.Faults.Neighbor.Bursts[0].T.Duration()+200*time.Millisecond && !s.Unfinished {
					if s.Duration.Duration() >= queue {
						held[s.Kind]++
					} else {
						free[s.Kind]++
					}
				}
			}
			mostlyFree := func(kind results.SyncKind) bool { return free[kind] > held[kind] }
			if mostlyFree(results.BackendCommit) || mostlyFree(results.WALSync) != (name == "apart") {
				t.Errorf("beside the writer, %v were held and %v were not", held, free)
			}
		})
	}
}

// BenchmarkTiming reports what timing the syncs costs a write, as the median ratio of pairs of
// runs, and the share of etcd's own sums that the timed syncs and commits come to.
func BenchmarkTiming(b *testing.B) {
	var ratios []float64
	var count int64
	var wal, commits, etcdWAL, etcdCommits time.Duration
	for b.Loop() {
		p50 := map[bool]float64{}
		for _, untimed := range []bool{len(ratios)%2 == 0, len(ratios)%2 == 1} {
			run := writeFor(b, 2*time.Second, 10*time.Millisecond, replay.Target{UntimedSyncs: untimed})
			if p50[untimed] = run.Latency[results.AllWrites].P50.Float(); !untimed {
				_, walSum := syncsOf(b, run, results.WALSync)
				_, commitSum := syncsOf(b, run, results.BackendCommit)
				wal, etcdWAL = wal+walSum, etcdWAL+run.Server.WALSync.Sum.Duration()
				commits, etcdCommits = commits+commitSum, etcdCommits+run.Server.Commit.Sum.Duration()
				count += run.Server.WALSync.Count
			}
		}
		ratios = append(ratios, p50[false]/p50[true])
	}
	slices.Sort(ratios)
	b.ReportMetric(ratios[len(ratios)/2], "write-p50-ratio")
	b.ReportMetric(wal.Seconds()*1e3/float64(count), "wal-mean-ms")
	b.ReportMetric(float64(wal)/float64(etcdWAL), "wal-share")
	b.ReportMetric(float64(commits)/float64(etcdCommits), "commit-share")
}
