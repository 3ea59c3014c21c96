package results

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// recordRamp stores a run whose i-th write took i ms, and left as late as the function says.
func recordRamp(t *testing.T, count int, late func(i int) time.Duration) *Run {
	t.Helper()
	recorder, err := NewRecorder(filepath.Join(t.TempDir(), "run"), &scenarios.Scenario{Format: 1, Name: "ramp", Source: scenarios.SourceEtcd})
	if err != nil {
		t.Fatal(err)
	}
	for i := 1; i <= count; i++ {
		sample := Sample{
			T: units.Seconds(time.Duration(i) * 5 * time.Millisecond), Class: scenarios.ClassLeaseCAS, Outcome: scenarios.OutcomeOK,
			Latency: units.Millis(time.Duration(i) * time.Millisecond), Late: units.Millis(late(i)),
		}
		if i == count {
			sample.Outcome, sample.Latency = scenarios.OutcomeTimeout, units.Millis(2*time.Hour)
		}
		recorder.Record(&sample)
	}
	run := &Run{Speed: 1, Started: time.Now()}
	if err := recorder.Close(run); err != nil {
		t.Fatal(err)
	}
	stored, err := Open(run.Dir)
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

func onTime(int) time.Duration { return 0 }

func TestEverySampleCountsAndAPercentileNeedsTenAboveIt(t *testing.T) {
	run := recordRamp(t, 1000, onTime)
	writes := run.Latency[AllWrites]
	for want, got := range map[float64]float64{500: writes.P50.Float(), 900: writes.P90.Float(), 990: writes.P99.Float(), 0: writes.P999.Float()} {
		if got < want || got > want*1.002 {
			t.Errorf("a percentile is %g ms, want %g", got, want)
		}
	}
	if writes.Count != 1000 || writes.Over100ms != 900 || writes.Max.Duration() != 2*time.Hour || run.Timeouts != 1 {
		t.Errorf("got %+v and %d time-outs", writes, run.Timeouts)
	}
	if p99 := recordRamp(t, 999, onTime).Latency[AllWrites].P99; p99 != 0 {
		t.Errorf("999 samples gave a p99 of %v", p99)
	}
	histograms, err := run.Histograms()
	if err != nil || histograms[scenarios.ClassLeaseCAS].ValueAtPercentile(50) != int64(writes.P50) {
		t.Errorf("the interval log does not add up to the run's own histogram: %v", err)
	}
}

func TestALateGeneratorMakesTheRunInvalid(t *testing.T) {
	for lateOnes, invalid := range map[int]bool{5: false, 15: true} {
		run := recordRamp(t, 1000, func(i int) time.Duration {
			if i <= lateOnes {
				return 11 * time.Millisecond
			}
			return 0
		})
		if (len(run.Invalid) > 0) != invalid {
			t.Errorf("%d of 1000 late: invalid for %q", lateOnes, run.Invalid)
		}
	}
}

func TestACutOrNewerFileIsRefused(t *testing.T) {
	run := recordRamp(t, 1000, onTime)
	rewrite := func(name string, change func(string) string) {
		text, err := os.ReadFile(filepath.Join(run.Dir, name))
		if err == nil {
			err = os.WriteFile(filepath.Join(run.Dir, name), []byte(change(string(text))), 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	firstHalf := func(text string) string { return text[:strings.LastIndex(text[:len(text)/2], "\n")+1] }
	rewrite(samplesFile, firstHalf)
	rewrite(intervalFile, firstHalf)
	rewrite(runFile, func(text string) string { return strings.Replace(text, `"format": 1`, `"format": 2`, 1) })

	var samplesErr error
	for _, samplesErr = range run.Samples() {
		continue
	}
	_, histogramsErr := run.Histograms()
	_, openErr := Open(run.Dir)
	for want, err := range map[string]error{"samples.jsonl is damaged": samplesErr, "latency.hlog is damaged": histogramsErr, "use a newer replay": openErr} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
