package summary

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/etcdreplay/etcd-replay/internal/threshold"
	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
)

func newHistogram(digits int) *hdrhistogram.Histogram {
	return hdrhistogram.New(int64(time.Microsecond), int64(time.Hour), digits)
}

// record counts a latency even if it is out of range, where the library would drop it.
func record(h *hdrhistogram.Histogram, latency units.Millis) {
	_ = h.RecordValue(min(max(int64(latency), 0), int64(time.Hour)))
}

// count adds a latency to a distribution, and to the histogram that its percentiles will come from.
func count(d *results.Distribution, h *hdrhistogram.Histogram, latency units.Millis) {
	record(h, latency)
	d.Count++
	d.Max = max(d.Max, latency)
	if latency > Slow {
		d.Over100ms++
	}
}

func setPercentiles(d *results.Distribution, h *hdrhistogram.Histogram) {
	percentile := func(percent int64) units.Millis {
		if d.Count*(100-percent) < threshold.SamplesAbove*100 {
			return 0
		}
		return min(units.Millis(h.ValueAtPercentile(float64(percent))), d.Max)
	}
	d.P50, d.P90, d.P99 = percentile(50), percentile(90), percentile(99)
}
