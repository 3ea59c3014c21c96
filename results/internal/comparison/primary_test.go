package comparison

import (
	"slices"
	"testing"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/arms"
	"github.com/etcdreplay/etcd-replay/results/internal/metric"
)

func sized(change func(*results.ServerStats)) tweak {
	return func(r *results.Run, _ int) {
		s := &r.Server
		s.RetainedHeap, s.Goroutines, s.AllocatedBytes, s.DBSize = 5e6, 100, 80e6, 2e6
		change(s)
	}
}

var usualSizes = sized(func(*results.ServerStats) {})

func TestMemoryAndSizesFailTheGate(t *testing.T) {
	for name, grow := range map[string]func(*results.ServerStats){
		"peak-rss":        func(s *results.ServerStats) { s.PeakRSS += s.PeakRSS / 8 },
		"retained-heap":   func(s *results.ServerStats) { s.RetainedHeap += s.RetainedHeap / 8 },
		"goroutines":      func(s *results.ServerStats) { s.Goroutines += s.Goroutines / 4 },
		"allocated-bytes": func(s *results.ServerStats) { s.AllocatedBytes += s.AllocatedBytes / 8 },
		"db-size":         func(s *results.ServerStats) { s.DBSize += s.DBSize / 8 },
	} {
		if c := judged(t, 5, nil, usualSizes, sized(grow)); c.Gate != GateFailed || !slices.Equal(reasons(c), []string{"worse " + name + " 0/0"}) {
			t.Errorf("more %s: %s for %q", name, c.Gate, reasons(c))
		}
	}
}

func TestACaseNamesItsPrimaryMetrics(t *testing.T) {
	unsteady := func(r *results.Run, round int) { slowWrites(float64(1+round%2*4))(r, round) }
	for name, test := range map[string]struct {
		other tweak
		want  Gate
	}{
		"another is inconclusive":    {inRounds(5, usualSizes, unsteady), GateClear},
		"another is worse":           {inRounds(5, usualSizes, moreAllocations), GateFailed},
		"the named one is missing":   {unchanged, GateUnjudged},
		"requests fail now and then": {inRounds(5, usualSizes, func(r *results.Run, round int) { r.Errors = int64(round % 2 * 9) }), GateUnjudged},
		"on another disk":            {inRounds(5, usualSizes, unsteady, func(r *results.Run, _ int) { r.Disk.DeviceID = "2" }), GateUnjudged},
	} {
		dir := storeRoster(t, 5, nil, usualSizes, test.other)
		roster, err := results.OpenRoster(dir)
		succeed(t, err)
		roster.Cases[0].Primary = []string{metric.RetainedHeap}
		succeed(t, roster.Save(dir))
		set, err := arms.Open(dir)
		succeed(t, err)
		if c := Judge(set); c.Gate != test.want {
			t.Errorf("%s: %s for %q, want %s", name, c.Gate, reasons(c), test.want)
		}
	}
}

func TestServerCPUGatesOnlyWhereACaseNamesIt(t *testing.T) {
	// At full speed the client pays for a slower etcd too, so their ratio hardly moves.
	slower := func(r *results.Run, _ int) { r.Server.CPU, r.ClientCPU = r.Server.CPU/100*105, r.ClientCPU/100*104 }
	for named, want := range map[string]Gate{"server-cpu": GateFailed, metric.CPURatio: GateClear} {
		set, err := arms.Open(storeRoster(t, 9, nil, unchanged, slower))
		succeed(t, err)
		set.Cases[0].Arms[1].Primary = []string{named}
		if c := Judge(set); c.Gate != want {
			t.Errorf("with %s named: %s for %q, want %s", named, c.Gate, reasons(c), want)
		}
	}
}

func TestSmallerBatchesAtFullSpeedDoNotFailANight(t *testing.T) {
	for speed, want := range map[results.Speed]Gate{results.MaxSpeed: GateClear, 1: GateFailed} {
		paced := func(r *results.Run, _ int) { r.Speed, r.Elapsed = speed, 1e9 }
		moreSyncs := func(r *results.Run, _ int) { r.Server.WALSync.Count *= 2; r.Server.BytesWritten *= 2 }
		set, err := arms.Open(storeRoster(t, 9, nil, paced, inRounds(9, paced, moreSyncs)))
		succeed(t, err)
		set.Cases[0].Arms[1].Primary = []string{"server-cpu"}
		if c := Judge(set); c.Gate != want {
			t.Errorf("at speed %v: %s for %q, want %s", speed, c.Gate, reasons(c), want)
		}
	}
}
