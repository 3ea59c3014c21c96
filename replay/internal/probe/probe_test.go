package probe

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"
	"time"
)

func TestProbeIsBoundedAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	times, err := Run(t.Context(), dir)
	if err != nil || len(times) == 0 || len(times) > 10_029 || slices.Max(times) <= 0 {
		t.Errorf("%d syncs, %v", len(times), err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, dir); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

// BenchmarkProbe gives the figures to set beside fio's.
func BenchmarkProbe(b *testing.B) {
	var all []time.Duration
	for b.Loop() {
		times, err := Run(b.Context(), ".")
		if err != nil {
			b.Fatal(err)
		}
		all = append(all, times...)
	}
	slices.Sort(all)
	b.ReportMetric(float64(all[len(all)/2]), "p50-ns")
	b.ReportMetric(float64(all[len(all)*99/100]), "p99-ns")
}
