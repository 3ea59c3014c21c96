package results

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/etcdreplay/etcd-replay/scenarios"
)

// intervalLog writes latency.hlog: for each second, a histogram tagged with each class
// that had a request end in it. The untagged one holds all requests, for the tools that
// read nothing else unless they are given a tag.
type intervalLog struct {
	writer  *hdrhistogram.HistogramLogWriter
	base    time.Time
	second  int64
	current map[scenarios.Class]*hdrhistogram.Histogram
	err     error
}

const untagged scenarios.Class = ""

func newIntervalLog(w io.Writer, start time.Time) *intervalLog {
	log := &intervalLog{
		writer: hdrhistogram.NewHistogramLogWriter(w),
		// The header cuts times to whole seconds, and the offsets must agree with it.
		base:    start.Truncate(time.Second),
		current: map[scenarios.Class]*hdrhistogram.Histogram{},
	}
	log.writer.SetBaseTime(log.base.UnixMilli())
	log.err = errors.Join(
		log.writer.OutputLogFormatVersion(),
		log.writer.OutputStartTime(log.base.UnixMilli()),
		log.writer.OutputBaseTime(log.base.UnixMilli()),
		log.writer.OutputLegend(),
	)
	return log
}

// add counts a latency that ended at the given time on the run's clock.
func (l *intervalLog) add(class scenarios.Class, ended, latency time.Duration) {
	if second := int64(ended / time.Second); second > l.second {
		l.flush()
		l.second = second
	}
	if l.current[class] == nil {
		l.current[class] = newHistogram()
	}
	recordClamped(l.current[class], latency)
}

func (l *intervalLog) flush() {
	start := l.base.UnixMilli() + l.second*1000
	for _, class := range slices.Sorted(maps.Keys(l.current)) {
		h := l.current[class]
		if h.TotalCount() == 0 || l.err != nil {
			continue
		}
		h.SetTag(string(class))
		h.SetStartTimeMs(start)
		h.SetEndTimeMs(start + 1000)
		l.err = l.writer.OutputIntervalHistogram(h)
		h.Reset()
	}
}

// writePercentiles writes h in milliseconds, in the layout of HdrHistogram's own .hgrm files.
// The Go library's printer departs from it in its header and its last row.
func writePercentiles(w io.Writer, h *hdrhistogram.Histogram) {
	const ms = float64(time.Millisecond)
	fmt.Fprintf(w, "%12s %14s %10s %14s\n\n", "Value", "Percentile", "TotalCount", "1/(1-Percentile)")
	for _, step := range h.CumulativeDistributionWithTicks(5) {
		share := step.Quantile / 100
		fmt.Fprintf(w, "%12.3f %2.12f %10d", float64(step.ValueAt)/ms, share, step.Count)
		if share < 1 {
			fmt.Fprintf(w, " %14.2f", 1/(1-share))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "#[Mean    = %12.3f, StdDeviation   = %12.3f]\n", h.Mean()/ms, h.StdDev()/ms)
	fmt.Fprintf(w, "#[Max     = %12.3f, Total count    = %12d]\n", float64(h.Max())/ms, h.TotalCount())
}

// Histograms reads the run's latencies, in nanoseconds, for each class in Run.Latency.
func (r *Run) Histograms() (map[scenarios.Class]*hdrhistogram.Histogram, error) {
	path := filepath.Join(r.Dir, intervalFile)
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sums := map[scenarios.Class]*hdrhistogram.Histogram{}
	reader := hdrhistogram.NewHistogramLogReader(file)
	for {
		interval, err := reader.NextIntervalHistogram()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if interval == nil {
			break
		}
		if class := scenarios.Class(interval.Tag()); class != untagged {
			if sums[class] == nil {
				sums[class] = newHistogram()
			}
			sums[class].Merge(interval)
		}
	}
	// The reader skips what it does not understand, so a damaged file would read as a shorter run.
	for class, want := range r.Latency {
		if sums[class] == nil || sums[class].TotalCount() != want.Count {
			return nil, fmt.Errorf("%s is damaged: it does not hold the %d %s samples that %s counts", path, want.Count, class, runFile)
		}
	}
	return sums, nil
}
