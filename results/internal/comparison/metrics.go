package comparison

import (
	"math"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/stats"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// metric is one figure of a run that comparisons weigh.
type metric struct {
	name, label, unit string
	// value is positive, or 0 if the run does not have the figure.
	value        func(*results.Run) float64
	moreIsBetter bool
	// minEffect and tolerance are ratios above 1. See Effect.
	minEffect, tolerance float64
	// sameDisk is the role between arms that share a disk and its faults, and otherDisk between
	// any others. A slower disk batches more, so it would win on counts and CPU.
	sameDisk, otherDisk Role
}

// The metrics that other files name.
const (
	metricWriteP50    = "write-p50"
	metricWriteP90    = "write-p90"
	metricReadP50     = "read-p50"
	metricReadP90     = "read-p90"
	metricFailures    = "failures"
	metricCPURatio    = "cpu-ratio"
	metricPeakRSS     = "peak-rss"
	metricThroughput  = "throughput"
	metricWALSyncTime = "wal-sync-time"
)

func metrics() []metric {
	p50 := func(d results.Distribution) units.Millis { return d.P50 }
	p90 := func(d results.Distribution) units.Millis { return d.P90 }
	p99 := func(d results.Distribution) units.Millis { return d.P99 }
	const primary, alarm, info = RolePrimary, RoleAlarm, RoleInfo
	return []metric{
		{metricWriteP50, "write latency p50", "ms", latencyOf(results.AllWrites, p50), false, 1.2, 1.75, primary, primary},
		{metricWriteP90, "write latency p90", "ms", latencyOf(results.AllWrites, p90), false, 1.4, 2, primary, primary},
		{metricThroughput, "throughput", "req/s", throughput, true, 1.1, 1.33, primary, primary},
		{"wal-syncs", "WAL syncs per request", "syncs", perRequest(func(s results.ServerStats) float64 { return float64(s.WALSync.Count) }), false, 1.03, 1.15, primary, info},
		// The kernel counts the page cache that was dirtied. Where that comes in large pieces, as on
		// a recent ext4, the count varies by a tenth between equal runs, and could seldom be cleared.
		{"disk-bytes", "disk bytes per request", "B", perRequest(func(s results.ServerStats) float64 { return float64(s.BytesWritten) }), false, 1.03, 1.15, alarm, info},
		{"allocations", "allocations per request", "allocs", perRequest(func(s results.ServerStats) float64 { return float64(s.Allocations) }), false, 1.02, 1.1, primary, info},
		{metricCPURatio, "server CPU over client CPU", "x", cpuRatio, false, 1.03, 1.15, primary, info},
		{metricWALSyncTime, "mean WAL sync time", "ms", func(r *results.Run) float64 { return meanMillis(r.Server.WALSync) }, false, 1.25, 2, info, primary},
		{"lease-margin", "least lease margin", "%", leaseMargin, true, 1.05, 1.25, alarm, primary},
		{"write-p99", "write latency p99", "ms", latencyOf(results.AllWrites, p99), false, 2, 3, alarm, alarm},
		{metricReadP50, "read latency p50", "ms", latencyOf(results.AllReads, p50), false, 1.25, 1.5, alarm, alarm},
		{metricReadP90, "read latency p90", "ms", latencyOf(results.AllReads, p90), false, 1.5, 2, alarm, alarm},
		// A request that fails fast would otherwise look like a gain. A ratio needs the added one.
		{metricFailures, "failed requests, plus one", "requests", func(r *results.Run) float64 { return float64(r.Errors + r.Timeouts + 1) }, false, 1.5, 2, primary, primary},
		{"watch-p50", "watch event latency p50", "ms", latencyOf(scenarios.ClassWatch, p50), false, 1.25, 1.5, info, info},
		{"commit-time", "mean backend commit time", "ms", func(r *results.Run) float64 { return meanMillis(r.Server.Commit) }, false, 1.25, 2, info, info},
		{"server-cpu", "server CPU per request", "ms", perRequest(func(s results.ServerStats) float64 { return s.CPU.Float() * 1000 }), false, 1.1, 1.25, info, info},
		{"allocated-bytes", "allocated bytes per request", "B", perRequest(func(s results.ServerStats) float64 { return float64(s.AllocatedBytes) }), false, 1.03, 1.15, info, info},
		{metricPeakRSS, "server peak memory", "B", func(r *results.Run) float64 { return float64(r.Server.PeakRSS) }, false, 1.1, 1.25, info, info},
	}
}

// sign turns the logarithm of a ratio into that of a regression, and back.
func (m metric) sign() float64 {
	if m.moreIsBetter {
		return -1
	}
	return 1
}

func (m metric) rule(family int) stats.Rule {
	return stats.Rule{MinEffect: math.Log(m.minEffect), Tolerance: math.Log(m.tolerance), Family: family}
}

func latencyOf(class scenarios.Class, percentile func(results.Distribution) units.Millis) func(*results.Run) float64 {
	return func(r *results.Run) float64 {
		if r.Speed == results.MaxSpeed {
			return 0
		}
		return percentile(r.Latency[class]).Float()
	}
}

func perRequest(total func(results.ServerStats) float64) func(*results.Run) float64 {
	return func(r *results.Run) float64 { return quotient(total(r.Server), float64(r.Requests)) }
}

func throughput(r *results.Run) float64 {
	if r.Speed != results.MaxSpeed {
		return 0
	}
	return quotient(float64(r.Requests), r.Elapsed.Float())
}

// cpuRatio uses the client, whose work is the same in every run, to cancel the machine's drift.
func cpuRatio(r *results.Run) float64 { return quotient(r.Server.CPU.Float(), r.ClientCPU.Float()) }

func meanMillis(b results.Buckets) float64 { return quotient(b.Sum.Float(), float64(b.Count)) }

// leaseMargin is the share of its deadline that the worst renewal left over. The renewal's own
// time would be a poor metric: it is a maximum, and it may triple with a whole deadline to spare.
func leaseMargin(r *results.Run) float64 {
	if len(r.Leases) == 0 {
		return 0
	}
	const least = 1.0
	margin := 100.0
	for _, lease := range r.Leases {
		if lease.Lost {
			return least
		}
		margin = min(margin, 100*(1-quotient(lease.Worst.Float(), lease.Deadline.Float())))
	}
	return max(margin, least)
}

func quotient(a, b float64) float64 {
	if b <= 0 {
		return 0
	}
	return a / b
}
