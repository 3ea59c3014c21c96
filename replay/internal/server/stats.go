package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
)

// Stats returns etcd's totals since it started.
func (s *Server) Stats(ctx context.Context) (results.ServerStats, error) {
	metrics, err := ReadMetrics(ctx, s.http, s.Endpoint)
	if err != nil {
		return results.ServerStats{}, fmt.Errorf("reading etcd's metrics: %w", err)
	}
	addKernelStats(&metrics.ServerStats, s.pid)
	return metrics.ServerStats, nil
}

// Metrics is what an etcd's /metrics page says. What it lacks is zero.
type Metrics struct {
	results.ServerStats
	Quota     int64
	GoVersion string
	// Started, in whole seconds, tells one process from the next.
	Started int64
}

// ReadMetrics reads the page of any etcd.
func ReadMetrics(ctx context.Context, transport http.RoundTripper, endpoint string) (Metrics, error) {
	families, err := readFamilies(ctx, transport, endpoint)
	if err != nil {
		return Metrics{}, err
	}
	metric := func(name string) *dto.Metric {
		if all := families[name].GetMetric(); len(all) > 0 {
			return all[0]
		}
		return nil
	}
	stats := results.ServerStats{
		WALSync:        buckets(metric("etcd_disk_wal_fsync_duration_seconds").GetHistogram()),
		Commit:         buckets(metric("etcd_disk_backend_commit_duration_seconds").GetHistogram()),
		CPU:            units.Seconds(metric("process_cpu_seconds_total").GetCounter().GetValue() * 1e9),
		Allocations:    int64(metric("go_memstats_mallocs_total").GetCounter().GetValue()),
		AllocatedBytes: int64(metric("go_memstats_alloc_bytes_total").GetCounter().GetValue()),
		Keys:           int64(metric("etcd_debugging_mvcc_keys_total").GetGauge().GetValue()),
		DBSize:         int64(metric("etcd_mvcc_db_total_size_in_bytes").GetGauge().GetValue()),
	}
	if len(stats.WALSync.Bounds) == 0 {
		return Metrics{}, errors.New("the page has none of etcd's sync times")
	}
	metrics := Metrics{
		ServerStats: stats,
		Quota:       int64(metric("etcd_server_quota_backend_bytes").GetGauge().GetValue()),
		Started:     int64(metric("process_start_time_seconds").GetGauge().GetValue()),
	}
	if labels := metric("go_info").GetLabel(); len(labels) > 0 {
		metrics.GoVersion = labels[0].GetValue()
	}
	return metrics, nil
}

// Since returns what happened between two calls of Stats. Sizes are the later ones.
func Since(before, after results.ServerStats) results.ServerStats {
	after.WALSync = BucketsSince(before.WALSync, after.WALSync)
	after.Commit = BucketsSince(before.Commit, after.Commit)
	after.CPU = max(0, after.CPU-before.CPU)
	after.Allocations = max(0, after.Allocations-before.Allocations)
	after.AllocatedBytes = max(0, after.AllocatedBytes-before.AllocatedBytes)
	after.BytesWritten = max(0, after.BytesWritten-before.BytesWritten)
	return after
}

// Together sums the members' counts, and takes the largest of their sizes.
func Together(members ...results.ServerStats) (all results.ServerStats) {
	for _, m := range members {
		all.WALSync, all.Commit = bucketsTogether(all.WALSync, m.WALSync), bucketsTogether(all.Commit, m.Commit)
		all.CPU += m.CPU
		all.Allocations += m.Allocations
		all.AllocatedBytes += m.AllocatedBytes
		all.BytesWritten += m.BytesWritten
		all.PeakRSS, all.DBSize, all.Keys = max(all.PeakRSS, m.PeakRSS), max(all.DBSize, m.DBSize), max(all.Keys, m.Keys)
		all.RetainedHeap, all.Goroutines = max(all.RetainedHeap, m.RetainedHeap), max(all.Goroutines, m.Goroutines)
	}
	return all
}

func bucketsTogether(a, b results.Buckets) results.Buckets {
	if len(b.Bounds) == 0 {
		return a
	}
	b.Count, b.Sum, b.AtMost = a.Count+b.Count, a.Sum+b.Sum, slices.Clone(b.AtMost)
	for i := range min(len(a.AtMost), len(b.AtMost)) {
		b.AtMost[i] += a.AtMost[i]
	}
	return b
}

// BucketsSince returns the samples that a histogram gained. A reading that failed gains none.
func BucketsSince(before, after results.Buckets) results.Buckets {
	if after.Count < before.Count {
		return results.Buckets{}
	}
	after.Count -= before.Count
	after.Sum -= before.Sum
	after.AtMost = slices.Clone(after.AtMost)
	for i := range min(len(before.AtMost), len(after.AtMost)) {
		after.AtMost[i] -= before.AtMost[i]
	}
	return after
}

func buckets(h *dto.Histogram) results.Buckets {
	millis := func(seconds float64) units.Millis { return units.Millis(math.Round(seconds * 1e9)) }
	b := results.Buckets{Count: int64(h.GetSampleCount()), Sum: millis(h.GetSampleSum())}
	for _, bucket := range h.GetBucket() {
		if bound := bucket.GetUpperBound(); !math.IsInf(bound, 0) {
			b.Bounds = append(b.Bounds, millis(bound))
			b.AtMost = append(b.AtMost, int64(bucket.GetCumulativeCount()))
		}
	}
	return b
}

func readFamilies(ctx context.Context, transport http.RoundTripper, endpoint string) (map[string]*dto.MetricFamily, error) {
	const mostBytes = 32 << 20
	response, err := get(ctx, transport, endpoint, "/metrics")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(io.LimitReader(response.Body, mostBytes))
}

func (s *Server) get(ctx context.Context, path string) (*http.Response, error) {
	return get(ctx, s.http, s.Endpoint, path)
}

func get(ctx context.Context, transport http.RoundTripper, endpoint, path string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	if err == nil && response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("%s: %s", path, response.Status)
	}
	return response, err
}
