package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"go.etcd.io/etcd/api/v3/version"

	"github.com/etcdreplay/etcd-replay/internal/quota"
	"github.com/etcdreplay/etcd-replay/replay/internal/builds"
	"github.com/etcdreplay/etcd-replay/replay/internal/loops"
	"github.com/etcdreplay/etcd-replay/replay/internal/neighbor"
	"github.com/etcdreplay/etcd-replay/replay/internal/owned"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// EmbeddedVersion returns the version of the etcd that is linked into this program.
func EmbeddedVersion() string { return version.Version }

// ErrUsage matches, with errors.Is, the errors for options that do not fit the plan or each other.
var ErrUsage = errors.New("wrong options")

type usageError struct{ error }

func (usageError) Is(target error) bool { return target == ErrUsage }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Prepare checks that the target fits the plan, and builds its etcd if that is not cached.
// On a Remote it checks that the plan may run there. Run does the same; calling Prepare first lets a series of runs fail before its first.
func Prepare(ctx context.Context, plan *scenarios.Plan, target Target, progress func(Progress)) error {
	if target.Remote != nil {
		cluster, _, err := target.admit(ctx, plan, stageReporter(progress))
		if err == nil {
			cluster.Close()
		}
		return err
	}
	_, _, err := target.prepare(ctx, plan, stageReporter(progress))
	return err
}

func stageReporter(progress func(Progress)) func(stage string) {
	return func(stage string) {
		if progress != nil {
			progress(Progress{Stage: stage})
		}
	}
}

func (t *Target) prepare(ctx context.Context, plan *scenarios.Plan, stage func(string)) (binary, build string, err error) {
	if err := t.check(plan); err != nil {
		return "", "", err
	}
	disks := t.disks(plan)
	for _, disk := range disks {
		owned.Sweep(disk.dir) // What a killed run left must not count against the space.
	}
	if err := t.makeRoom(ctx, plan); err != nil {
		return "", "", err
	}
	for _, disk := range disks {
		if disk.neighbor && disk.limit.IsZero() {
			if err := neighbor.CheckSpace(disk.dir, t.Neighbor); err != nil {
				return "", "", err
			}
		}
	}
	return builds.Resolve(ctx, t.Etcd, plan.Scenario.EtcdVersion, t.Go, stage)
}

func (t *Target) check(plan *scenarios.Plan) error {
	if err := loops.CheckTimers(plan, t.LeaseTimers); err != nil {
		return usageError{err}
	}
	if t.Remote != nil {
		return t.checkRemote()
	}
	for _, stall := range t.Stalls {
		if stall.T < 0 || stall.Duration <= 0 {
			return usagef("a stall starts at 0 or later, and lasts longer than 0")
		}
		if stall.T.Duration() > plan.End {
			return usagef("the stall at %v starts after %s has ended, at %v", stall.T.Duration(), plan.Scenario.Name, plan.End.Round(time.Millisecond))
		}
	}
	if t.SyncDelay < 0 || t.Neighbor < 0 || t.NeighborRate < 0 || t.StallScale < 0 || math.IsNaN(t.StallScale) {
		return usagef("a sync delay, a neighbour's size or rate and a stall scale cannot be negative")
	}
	if t.StallScale != 0 && !t.LoggedStalls {
		return usagef("a stall scale needs the logged stalls: add --stalls logged")
	}
	if t.Go != "" && (t.Etcd == "" || t.Etcd == builds.Embedded) {
		return usagef("--go cannot change the embedded etcd: add --etcd %s to have that built", EmbeddedVersion())
	}
	if err := cmp.Or(t.DiskLimit.Validate(), t.WALDiskLimit.Validate(), builds.CheckGo(t.Go)); err != nil {
		return usageError{err}
	}
	if err := quota.Check(plan, t.EtcdFlags); err != nil {
		return tooLarge(plan, err)
	}
	return cmp.Or(t.checkMembers(plan), t.checkLimits(plan))
}

// dir is the first member's.
func (t *Target) dir() string {
	if len(t.MemberDirs) > 0 {
		return t.MemberDirs[0]
	}
	return cmp.Or(t.Dir, ".")
}
