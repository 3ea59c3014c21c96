// Package metric has the figures of a run that comparisons, rankings and histories weigh.
package metric

import (
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/survival"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// Metric is one figure of a run.
type Metric struct {
	Name, Label, Unit string
	// Value is positive, or 0 if the run does not have the figure.
	Value        func(*results.Run) float64
	Source       Source
	MoreIsBetter bool
	// MinEffect, the smallest change that matters, and Tolerance, the regression that "no change"
	// rules out, are ratios above 1.
	MinEffect, Tolerance float64
	// SameDisk is the role between arms that share a disk and its faults, and OtherDisk between
	// any others. A slower disk batches more, so it would win on counts and CPU.
	SameDisk, OtherDisk Role
}

// Role is a metric's part in the gate.
type Role string

// The roles.
const (
	// Primary fails the gate if it is worse, and leaves it unjudged if it is inconclusive.
	Primary Role = "primary"
	// Alarm fails the gate if it is worse. It is too noisy to have to be cleared.
	Alarm Role = "alarm"
	// Info has no part in the gate.
	Info Role = "info"
)

// The metrics that other packages name.
const (
	WriteP50     = "write-p50"
	WriteP90     = "write-p90"
	ReadP50      = "read-p50"
	ReadP90      = "read-p90"
	Failures     = "failures"
	CPURatio     = "cpu-ratio"
	PeakRSS      = "peak-rss"
	Throughput   = "throughput"
	WALSyncs     = "wal-syncs"
	DiskBytes    = "disk-bytes"
	WALSyncTime  = "wal-sync-time"
	RetainedHeap = "retained-heap"
	Goroutines   = "goroutines"
)

// All lists the metrics.
func All() []Metric {
	p50 := func(d results.Distribution) units.Millis { return d.P50 }
	p90 := func(d results.Distribution) units.Millis { return d.P90 }
	p99 := func(d results.Distribution) units.Millis { return d.P99 }
	return append([]Metric{
		{WriteP50, "write latency p50", "ms", latencyOf(results.AllWrites, p50), Client, false, 1.2, 1.75, Primary, Primary},
		{WriteP90, "write latency p90", "ms", latencyOf(results.AllWrites, p90), Client, false, 1.4, 2, Primary, Primary},
		{Throughput, "throughput", "req/s", throughput, Client, true, 1.1, 1.33, Primary, Primary},
		{WALSyncs, "WAL syncs per request", "syncs", perRequest(func(s results.ServerStats) float64 { return float64(s.WALSync.Count) }), Server, false, 1.03, 1.15, Primary, Info},
		// The kernel counts the page cache that was dirtied. Where that comes in large pieces, as on
		// a recent ext4, the count varies by a tenth between equal runs, and could seldom be cleared.
		{DiskBytes, "disk bytes per request", "B", perRequest(func(s results.ServerStats) float64 { return float64(s.BytesWritten) }), Server, false, 1.03, 1.15, Alarm, Info},
		{"allocations", "allocations per request", "allocs", perRequest(func(s results.ServerStats) float64 { return float64(s.Allocations) }), Server, false, 1.02, 1.1, Primary, Info},
		{CPURatio, "server CPU over client CPU", "x", cpuRatio, Server, false, 1.03, 1.15, Primary, Info},
		{WALSyncTime, "mean WAL sync time", "ms", func(r *results.Run) float64 { return meanMillis(r.Server.WALSync) }, Server, false, 1.25, 2, Info, Primary},
		{"lease-margin", "least lease margin", "%", leaseMargin, Leases, true, 1.05, 1.25, Alarm, Primary},
		{"write-p99", "write latency p99", "ms", latencyOf(results.AllWrites, p99), Client, false, 2, 3, Alarm, Alarm},
		{ReadP50, "read latency p50", "ms", latencyOf(results.AllReads, p50), Client, false, 1.25, 1.5, Alarm, Alarm},
		{ReadP90, "read latency p90", "ms", latencyOf(results.AllReads, p90), Client, false, 1.5, 2, Alarm, Alarm},
		// A request that fails fast would otherwise look like a gain. A ratio needs the added one.
		{Failures, "failed requests, plus one", "requests", func(r *results.Run) float64 { return float64(r.Errors + r.Timeouts + 1) }, Outcomes, false, 1.5, 2, Primary, Primary},
		{"watch-p50", "watch event latency p50", "ms", latencyOf(scenarios.ClassWatch, p50), Client, false, 1.25, 1.75, Alarm, Alarm},
		{"watch-p90", "watch event latency p90", "ms", latencyOf(scenarios.ClassWatch, p90), Client, false, 1.5, 2, Alarm, Alarm},
		{"commit-time", "mean backend commit time", "ms", func(r *results.Run) float64 { return meanMillis(r.Server.Commit) }, Server, false, 1.25, 2, Info, Info},
		{"server-cpu", "server CPU per request", "ms", perRequest(func(s results.ServerStats) float64 { return s.CPU.Float() * 1000 }), Server, false, 1.03, 1.25, Info, Info},
		{"allocated-bytes", "allocated bytes per request", "B", perRequest(func(s results.ServerStats) float64 { return float64(s.AllocatedBytes) }), Server, false, 1.05, 1.25, Alarm, Info},
		{PeakRSS, "server peak memory", "B", func(r *results.Run) float64 { return float64(r.Server.PeakRSS) }, Server, false, 1.1, 1.25, Alarm, Info},
		{RetainedHeap, "heap retained", "B", func(r *results.Run) float64 { return float64(r.Server.RetainedHeap) }, Server, false, 1.1, 1.25, Alarm, Info},
		{Goroutines, "goroutines left", "goroutines", func(r *results.Run) float64 { return float64(r.Server.Goroutines) }, Server, false, 1.2, 1.5, Alarm, Info},
		{"db-size", "database size", "B", func(r *results.Run) float64 { return float64(r.Server.DBSize) }, Server, false, 1.1, 1.25, Alarm, Info},
	}, ofRestarts()...)
}

// Sign turns the logarithm of a ratio into that of a regression, and back.
func (m Metric) Sign() float64 {
	if m.MoreIsBetter {
		return -1
	}
	return 1
}

// Named returns the metric of a name. Its Name is empty if there is none.
func Named(name string) Metric {
	all := append(All(), Metric{})
	return all[slices.IndexFunc(all, func(m Metric) bool { return m.Name == name || m.Name == "" })]
}

// Values returns the figure of each run.
func (m Metric) Values(runs []*results.Run) (values []float64) {
	for _, run := range runs {
		values = append(values, m.Value(run))
	}
	return values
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
		switch {
		case survival.Kind(lease.Kind) == survival.Master: // With one apiserver, its lapse does no harm.
		case lease.Lost:
			return least
		default:
			margin = min(margin, 100*(1-quotient(lease.Worst.Float(), lease.Deadline.Float())))
		}
	}
	return max(margin, least)
}

func quotient(a, b float64) float64 {
	if b <= 0 {
		return 0
	}
	return a / b
}
