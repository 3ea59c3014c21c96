package replay_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

func TestAStallPastThePlansEndCostsOnlyTheLeaderWithShortTimers(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	plan := &scenarios.Plan{Scenario: &scenarios.Scenario{Name: "leaders"}, Conns: 1, End: 500 * ms}
	for _, name := range []string{"patient", "hasty"} {
		plan.Loops = append(plan.Loops, scenarios.Loop{
			Name: name, Key: "/" + name, Kind: scenarios.LoopElection, Period: 100 * ms, Stop: plan.End,
			Timers: scenarios.Timers{Lease: time.Minute, Deadline: 50 * time.Second, Retry: 100 * ms},
			Round:  []scenarios.Request{{Op: scenarios.OpTxn, Verb: scenarios.VerbUpdate, Key: "/" + name, Class: scenarios.ClassLeaseCAS}},
		})
	}
	dir := t.TempDir()
	// The stall begins after the last round that the plan alone would send.
	run, err := replay.Run(t.Context(), plan, replay.Options{Out: filepath.Join(dir, "run"), Target: replay.Target{
		Dir: dir, EtcdFlags: quickStart(),
		Stalls:      []scenarios.Stall{{T: units.Seconds(plan.End), Duration: units.Millis(4 * time.Second), File: scenarios.FileWAL}},
		LeaseTimers: map[string]scenarios.Timers{"hasty": {Lease: 2 * time.Second, Deadline: time.Second, Retry: 100 * ms}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	patient, hasty := run.Leases[0], run.Leases[1]
	if patient.Lost || patient.Worst.Duration() < 2*time.Second || !patient.TimersAssumed {
		t.Errorf("the patient leader: %+v", patient)
	}
	if !hasty.Lost || hasty.TimersAssumed || run.Timeouts == 0 {
		t.Errorf("the hasty leader: %+v, with %d time-outs", hasty, run.Timeouts)
	}
	checkStore(t, run)
}
