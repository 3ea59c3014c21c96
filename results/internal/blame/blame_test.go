package blame

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/etcdreplay/etcd-replay/internal/profiles"
	"github.com/etcdreplay/etcd-replay/results/internal/metric"
)

var paths = strings.NewReplacer("old/", "go.etcd.io/etcd/", "new/", "go.etcd.io/etcd/server/v3/storage/", "api/", "go.etcd.io/etcd/api/v3/")

// write stores samples of 10 ms, each given as a stack, innermost first, with its count.
func write(t *testing.T, dir string, samples map[string]int64) {
	t.Helper()
	for file, column := range map[string]string{profiles.CPU: "cpu", profiles.Mutex: "delay"} {
		p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples"}, {Type: column}}, PeriodType: &profile.ValueType{}}
		for stack, count := range samples {
			if stack, waits := strings.CutPrefix(stack, "wait "); waits == (file == profiles.Mutex) {
				sample := &profile.Sample{Value: []int64{count, count * 1e7}}
				for _, name := range strings.Fields(paths.Replace(stack)) {
					id, source := uint64(len(p.Function)+1), map[bool]string{true: "/src/kv.pb.go", false: "/src/file.go"}[strings.Contains(name, "pb.")]
					p.Function = append(p.Function, &profile.Function{ID: id, Name: name, Filename: source})
					p.Location = append(p.Location, &profile.Location{ID: id, Line: []profile.Line{{Function: p.Function[id-1], Line: 7}}})
					sample.Location = append(sample.Location, p.Location[id-1])
				}
				p.Sample = append(p.Sample, sample)
			}
		}
		if err := profiles.Write(filepath.Join(dir, file), p); err != nil {
			t.Fatal(err)
		}
	}
}

func TestWhoIsBlamed(t *testing.T) {
	type samples = map[string]int64
	const read = "runtime.mallocgc api/mvccpb.(*KeyValue).Unmarshal "
	for name, test := range map[string]struct {
		base, arm samples
		want      string
	}{
		"the caller of the runtime and of generated code": {
			samples{read + "new/mvcc.keys new/txn.Range": 10, "new/mvcc.put": 500},
			samples{read + "new/mvcc.keys.func1 new/mvcc.keys new/txn.Range": 90, "new/mvcc.put": 510},
			"[{mvcc.keys file.go:7 100 900 [txn.Range]  }]",
		},
		"not what only moved, or changed its receiver": {
			samples{"old/mvcc.(*read).keys": 500, "old/etcdserver.(*applier).Put": 500, "old/wal.Save": 500, "old/etcdserver.(*quota).Check": 500},
			samples{"new/mvcc.(*common).keys": 500, "new/txn.put": 500, "new/wal.Save": 500, "new/apply.(*quota).Check": 500},
			"[]",
		},
		"what moved and grew": {
			samples{"old/etcdserver.(*applier).Put": 100}, samples{"new/txn.Put": 300},
			"[{txn.Put file.go:7 1000 3000 [] etcdserver.(*applier).Put }]",
		},
		"not what was only split off or renamed": {
			samples{"new/txn.Put": 500, "new/txn.check new/txn.Put": 200}, samples{"new/txn.store new/txn.Put": 500, "new/txn.verify new/txn.Put": 200},
			"[]",
		},
		"new code": {
			samples{"new/txn.Put": 20}, samples{"new/txn.Put": 20, "new/lease.Keys new/auth.check new/txn.Put": 80},
			"[{lease.Keys file.go:7 200 1000 [auth.check txn.Put]  txn.Put}]",
		},
		"the caller through which it grew": {
			samples{"new/mvcc.get new/txn.Range": 900, "new/mvcc.get new/txn.Put": 10}, samples{"new/mvcc.get new/txn.Range": 900, "new/mvcc.get new/txn.Put": 300},
			"[{mvcc.get file.go:7 9100 12000 [txn.Put]  }]",
		},
		"libraries as one": {
			samples{"runtime.gcBgMarkWorker": 50, "golang.org/x/net/http2.read": 100}, samples{"runtime.gcBgMarkWorker": 150, "net/http.http2read": 100},
			"[{the runtime and libraries, on their own  1500 2500 []  }]",
		},
		"not the noise of sampling": {samples{"new/txn.Put": 10}, samples{"new/txn.Put": 22}, "[]"},
		"not a trifle":              {samples{"new/txn.Put": 100000}, samples{"new/txn.Put": 100000, "new/txn.Range": 50}, "[]"},
		"not a wait that is a trifle beside the work": {
			samples{"new/txn.Put": 5000, "wait new/mvcc.compact": 5}, samples{"new/txn.Put": 5000, "wait new/mvcc.compact": 400}, "[]",
		},
		"whoever held the lock": {
			samples{"wait sync.(*Mutex).Unlock new/backend.(*backend).Commit new/mvcc.compact": 50},
			samples{"wait sync.(*Mutex).Unlock new/backend.(*backend).Commit new/mvcc.compact": 500},
			"[{mvcc.compact file.go:7 500 5000 []  }]",
		},
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "a"), test.base)
		write(t, filepath.Join(dir, "b"), test.arm)
		growth, err := Of(metric.Named(metric.WriteP50), dir, "a", "b")
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(growth[0].Functions); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}

// The views go by names, which nothing else ties to the metrics.
func TestWhatNoProfileExplains(t *testing.T) {
	var none []string
	for _, m := range metric.All() {
		if Needs(m) == "" {
			none = append(none, m.Name)
		}
	}
	if got, want := strings.Join(none, " "), "wal-syncs disk-bytes wal-sync-time lease-margin failures commit-time db-size"; got != want {
		t.Errorf("no profile for %s, want %s", got, want)
	}
}
