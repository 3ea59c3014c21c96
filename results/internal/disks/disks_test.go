package disks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/arms"
	"github.com/etcdreplay/etcd-replay/results/internal/comparison"
)

// beside gives an arm a run beside the writer, in which a leader is lost or not.
func beside(arm *arms.Arm, lost bool) {
	run := *arm.Runs[0]
	run.Faults.Neighbor = &results.Neighbor{Size: 512e6, Written: 512e6, Bursts: []results.Burst{{Duration: 500e6}}}
	run.Elapsed = 36e9
	run.Leases = []results.Lease{{Kind: "election", Lost: lost, Deadline: 10e9}}
	run.Server.WALSync = walSyncs(1000, 1000)
	arm.Checks = []*results.Run{&run}
}

func walSyncs(over8ms, over16ms int64) results.Buckets {
	return results.Buckets{Count: 2000, Sum: 1e9, Bounds: []units.Millis{8e6, 16e6, 32e6}, AtMost: []int64{2000 - over8ms, 2000 - over16ms, 2000}}
}

func TestEachDiskGetsTheAnswerOfCheck(t *testing.T) {
	syncs := func(over8ms, over16ms int64) tweak {
		return func(r *results.Run, _ int) { r.Server.WALSync = walSyncs(over8ms, over16ms) }
	}
	held := func(arm *arms.Arm) { beside(arm, false) }
	for name, test := range map[string]struct {
		rounds tweak
		then   func(*arms.Arm)
		want   string
		says   []string
	}{
		"equal":          {unchanged, held, "enough, enough", []string{"A and B are enough.", "Neither A nor B is clearly faster"}},
		"slower":         {slowWrites(2), held, "enough, enough", []string{"B is slower than A"}},
		"lost beside":    {unchanged, func(arm *arms.Arm) { beside(arm, true) }, "at-risk, not enough", []string{"B is at risk. A is enough.", "a leader lost its lease"}},
		"slow alone":     {syncs(100, 100), held, "not-enough, not enough", []string{"B is not enough."}},
		"at the limit":   {syncs(100, 0), held, "cannot-tell, cannot tell", []string{"cannot tell whether B is enough", "too close"}},
		"never beside":   {unchanged, func(*arms.Arm) {}, "cannot-tell, cannot tell", []string{"no run beside a competing writer"}},
		"an etcd on it":  {unchanged, func(arm *arms.Arm) { arm.Harm = &results.Harm{EtcdPID: 7} }, "cannot-tell, cannot tell", []string{"process 7", "--insist"}},
		"a model":        {func(r *results.Run, _ int) { r.Faults.DiskLimit.IOPS = 500 }, held, "enough, enough", []string{"A and B (modelled) are enough", "B is MODELLED"}},
		"one device":     {func(r *results.Run, _ int) { r.Disk.DeviceID = "254:0" }, held, "enough, enough", []string{"cannot tell which disk", "share the same device"}},
		"few whole runs": {func(r *results.Run, round int) { r.Partial = []string{"", "cut"}[round%2] }, held, "cannot-tell, cannot tell", []string{"cannot tell whether A or B is faster"}},
	} {
		c := judged(t, unchanged, func(r *results.Run, round int) {
			r.Disk.Dir, r.Disk.DeviceID = "/b", "2"
			test.rounds(r, round)
		})
		held(&c.Cases[0].Arms[0])
		test.then(&c.Cases[0].Arms[1])
		answer, err := Of(c)
		succeed(t, err)
		b := answer.Disks[1]
		if got := fmt.Sprintf("%s, %s", b.Verdict, b.Enough); got != test.want {
			t.Errorf("%s: %s, want %s: %s", name, got, test.want, b.Why)
		}
		for _, want := range test.says {
			mentions(t, []any{answer.Answer, b.Why, c.Warnings}, want)
		}
	}
}

// tweak changes an arm's run of a round.
type tweak func(r *results.Run, round int)

func unchanged(*results.Run, int) {}

// judged compares the real runs of the stored comparison's base with themselves, after a tweak of each side.
func judged(t *testing.T, base, other tweak) *comparison.Comparison {
	t.Helper()
	set, err := arms.Open("../../testdata/comparison-v1")
	succeed(t, err)
	again, err := arms.Open("../../testdata/comparison-v1")
	succeed(t, err)
	both := set.Cases[0].Arms
	both[1].Runs = again.Cases[0].Arms[0].Runs
	for i, change := range []tweak{base, other} {
		both[i].Name = "AB"[i : i+1]
		both[i].Probe = &results.Distribution{Count: 1}
		for round, run := range both[i].Runs {
			run.CPUPressure = 0
			change(run, round)
		}
	}
	return comparison.Judge(set)
}

func slowWrites(factor units.Millis) tweak {
	return func(r *results.Run, _ int) {
		d := r.Latency[results.AllWrites]
		d.P50, d.P90 = d.P50*factor, d.P90*factor
		r.Latency[results.AllWrites] = d
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mentions(t *testing.T, text any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(text), want) {
		t.Errorf("%q is not in: %v", want, text)
	}
}

func TestAClusterJudgesNoDisk(t *testing.T) {
	arm := judged(t, unchanged, func(r *results.Run, _ int) {
		r.Members, r.Cluster, r.Server.WALSync = 3, &results.Cluster{}, walSyncs(100, 100)
	}).Cases[0].Arms[1]
	if v, err := Judge(arm); err != nil || v.Enough != "cannot tell" || !strings.Contains(v.Why, "ran a cluster") {
		t.Errorf("got %+v, error %v", v, err)
	}
}
