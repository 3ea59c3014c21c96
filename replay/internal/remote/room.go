package remote

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

const (
	// A plan may be expected to fill the database to admitPercent of the quota, and a run ends at stopPercent.
	admitPercent, stopPercent = 80, 90
	// defaultQuota is etcd's. mostQuota is the most that it advises, and stands in where it has none.
	defaultQuota, mostQuota = 2 << 30, 8 << 30
	guardEvery              = 100 * time.Millisecond
)

// RoomError is the refusal of a plan that would come near the quota.
type RoomError struct{ error }

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// checkRoom learns the quota, and holds the plan against it. etcd goes by the size of its file, free pages and all.
func (c *Cluster) checkRoom(ctx context.Context, plan *schedule.Plan, statuses []*pb.StatusResponse) error {
	pages, _ := c.Metrics(ctx) // A member without them is noted when the clock runs.
	var file int64
	c.Quota = math.MaxInt64
	for i, s := range statuses {
		quota := cmp.Or(s.DbSizeQuota, pages[i].Quota, defaultQuota)
		if quota < 0 {
			quota = mostQuota
		}
		c.Quota, file, c.Members[i].GoVersion = min(c.Quota, quota), max(file, s.DbSize), pages[i].GoVersion
	}
	if growth := Growth(plan); file+growth > c.Quota/100*admitPercent {
		return RoomError{fmt.Errorf("it would come near the cluster's quota of %s: the database is %s, the run may add %s that only the cluster's own compaction frees, and the limit is %d%% of the quota",
			size(c.Quota), size(file), size(growth), admitPercent)}
	}
	return nil
}

// Guard returns a context that also ends, with the reason as its cause, when a member's database nears the
// quota, whoever fills it, when one raises an alarm, or when none has had a leader for a while.
func (c *Cluster) Guard(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	began := time.Now()
	var lastLed atomic.Int64
	var guarding sync.WaitGroup
	for _, m := range c.Members {
		guarding.Go(func() {
			for ctx.Err() == nil {
				s, _ := m.status(ctx) // Silence shows in lastLed.
				if s.GetLeader() != 0 {
					lastLed.Store(int64(time.Since(began)))
				}
				switch alarms := strings.Join(s.GetErrors(), "; "); {
				case s.GetDbSize() > c.Quota/100*stopPercent:
					cancel(fmt.Errorf("the run was stopped, since the database of %s has reached %s of its quota of %s", m.Name, size(s.DbSize), size(c.Quota)))
				case strings.Contains(alarms, "alarm:"):
					cancel(fmt.Errorf("the run was stopped, since %s reports an alarm: %s", m.Name, alarms))
				case time.Since(began)-time.Duration(lastLed.Load()) > c.leaderless:
					cancel(fmt.Errorf("the cluster is out of reach, or has lost its quorum: no member has named a leader for %v", c.leaderless))
				}
				select {
				case <-time.After(guardEvery):
				case <-ctx.Done():
				}
			}
		})
	}
	return ctx, func() {
		cancel(nil)
		guarding.Wait()
	}
}
