package results

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/etcdreplay/etcd-replay/internal/threshold"
	"github.com/etcdreplay/etcd-replay/internal/units"
)

// Histograms count nanoseconds, which is what HdrHistogram's log format assumes.
const (
	shortestRecorded = int64(time.Microsecond)
	longestRecorded  = int64(time.Hour)
	recordedDigits   = 3
)

// Distribution sums up a histogram. A percentile with fewer than 10 samples above it is 0.
type Distribution struct {
	Count     int64        `json:"count"`
	P50       units.Millis `json:"p50_ms,omitempty"`
	P90       units.Millis `json:"p90_ms,omitempty"`
	P99       units.Millis `json:"p99_ms,omitempty"`
	P999      units.Millis `json:"p99_9_ms,omitempty"`
	Max       units.Millis `json:"max_ms"`
	Over100ms int64        `json:"over_100ms"`
}

// NewDistribution sums up the given times.
func NewDistribution(times []time.Duration) Distribution {
	t := newTally()
	for _, d := range times {
		t.add(d)
	}
	return t.distribution()
}

// tally is a histogram, and the two figures that its buckets would blur.
type tally struct {
	histogram *hdrhistogram.Histogram
	longest   time.Duration
	slow      int64
}

func newTally() *tally { return &tally{histogram: newHistogram()} }

func newHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(shortestRecorded, longestRecorded, recordedDigits)
}

// recordClamped counts d even if it is out of range, where the library would drop it.
func recordClamped(h *hdrhistogram.Histogram, d time.Duration) {
	_ = h.RecordValue(min(max(int64(d), 0), longestRecorded))
}

func (t *tally) add(d time.Duration) {
	recordClamped(t.histogram, d)
	t.longest = max(t.longest, d)
	if d > threshold.SlowRequest {
		t.slow++
	}
}

func (t *tally) distribution() Distribution {
	count := t.histogram.TotalCount()
	percentile := func(perMille int64) units.Millis {
		if count*(1000-perMille) < threshold.SamplesAbove*1000 {
			return 0
		}
		// The library answers with a bucket's upper edge, which can lie above every sample.
		return units.Millis(min(t.histogram.ValueAtPercentile(float64(perMille)/10), int64(t.longest)))
	}
	return Distribution{
		Count: count,
		P50:   percentile(500), P90: percentile(900), P99: percentile(990), P999: percentile(999),
		Max: units.Millis(t.longest), Over100ms: t.slow,
	}
}
