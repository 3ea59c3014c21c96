package rebuild

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

// The limits of a plan, which docs/model.md states.
const (
	maxSpan = 24 * time.Hour
	maxSoak = 7 * 24 * time.Hour
	maxLoad = 10_000
	// maxRequests are held in memory, at about 2 kB each while the plan is built.
	maxRequests = 1_000_000
	// maxLoopRequests are not held unless the plan is unfolded.
	maxLoopRequests = 20_000_000
	maxLoops        = 50_000
	maxPreload      = 2_000_000
	maxConns        = 1000
	// defaultQuota is etcd's. Past it the store would refuse writes in mid-run.
	defaultQuota = 2 << 30
	maxQuota     = 16 << 30
)

const shorten = "; replay a part of it with --from and --to"

// measure finds the plan's length, and refuses what is plainly too large before any work is done.
func (b *builder) measure(soak time.Duration, load int) error {
	s := b.scenario
	b.end = max(s.End.Duration(), declaredEnd(s.Declared))
	for i := range s.Requests {
		b.end = max(b.end, s.Requests[i].End().Duration())
	}
	b.stop = max(b.end, soak)
	switch {
	case b.end > maxSpan:
		return fmt.Errorf("it lasts %v, and the limit of a plan's duration is %v%s", b.end.Round(time.Second), maxSpan, shorten)
	case soak != 0 && soak < b.end:
		return fmt.Errorf("a duration of %v is shorter than the scenario's %v", soak, b.end.Round(time.Millisecond))
	case soak > maxSoak:
		return fmt.Errorf("a duration of %v is over the limit of %v", soak, maxSoak)
	case load < 0 || load > maxLoad:
		return fmt.Errorf("a load of %d is outside the limit of 1 to %d", load, maxLoad)
	}
	return within("requests", int64(len(s.Requests)), maxRequests)
}

func within(what string, n, limit int64) error {
	if n > limit {
		return fmt.Errorf("it needs %s %s, and the limit of a plan is %s", humanize.Comma(n), what, humanize.Comma(limit))
	}
	return nil
}

func loopRequests(l *schedule.Loop) int64 {
	return (int64(max(l.Stop-l.Start, 0)/l.Period) + 1) * int64(len(l.Round))
}

// checkSize refuses a plan that, multiplied by load, would not fit in memory or in etcd's quota.
func checkSize(p *schedule.Plan, load int) error {
	var rounds, versions, bytes int64
	for i := range p.Loops {
		rounds += loopRequests(&p.Loops[i])
	}
	for _, key := range p.Preload {
		versions += int64(key.Versions)
		bytes += int64(key.Versions) * int64(len(key.Key)+key.ValueSize)
	}
	for i := range p.Requests {
		if r := &p.Requests[i]; r.Wins() {
			bytes += int64(len(r.Key)) + r.Bytes()
		}
	}
	n := int64(load)
	for _, err := range []error{
		within("requests", n*int64(len(p.Requests)), maxRequests),
		within("loops", n*int64(len(p.Loops)), maxLoops),
		within("requests in loops", n*rounds, maxLoopRequests),
		within("preloaded revisions", n*versions, maxPreload),
	} {
		if err != nil {
			return err
		}
	}
	// bbolt's pages are never full, so values can fill only a part of the quota.
	if limit := quota(p.Scenario.Flags) / 4 * 3; bytes > limit/n {
		return fmt.Errorf("it would write %s to disk, and the limit is %s, three quarters of etcd's quota",
			humanize.IBytes(uint64(bytes)*uint64(n)), humanize.IBytes(uint64(limit)))
	}
	return nil
}

func quota(flags []string) int64 {
	for _, flag := range flags {
		if value, ok := strings.CutPrefix(flag, "quota-backend-bytes="); ok {
			if n, err := strconv.ParseInt(value, 10, 64); err == nil && n > 0 {
				return min(n, maxQuota)
			}
		}
	}
	return defaultQuota
}
