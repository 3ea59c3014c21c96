package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall"

	"github.com/dustin/go-humanize"

	"github.com/etcdreplay/etcd-replay/internal/plain"
	"github.com/etcdreplay/etcd-replay/replay/internal/fill"
	"github.com/etcdreplay/etcd-replay/replay/internal/host"
	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// ErrTooLarge matches, with errors.Is, the errors for a plan that etcd's quota, the disk or the
// memory cannot hold.
var ErrTooLarge = errors.New("too large")

type tooLargeError struct{ error }

func (tooLargeError) Is(target error) bool { return target == ErrTooLarge }

func tooLarge(plan *scenarios.Plan, why error) error {
	return tooLargeError{fmt.Errorf("cannot run %s: %w", plain.Text(plan.Scenario.Name), why)}
}

// makeRoom removes the filled stores that a restart has no use for, and refuses what will not fit.
func (t *Target) makeRoom(ctx context.Context, plan *scenarios.Plan) error {
	if plan.Store != nil {
		filled, err := storesIn(ctx).keepOnly(plan)
		return cmp.Or(err, t.checkRoom(plan, filled))
	}
	if t.members(plan) == 1 {
		return nil // It checks its own folders as it makes them.
	}
	// One member may set its second WAL segment aside before another has its first.
	_, err := checkSpace(plan, t.space(plan, server.DBSpace, 2*server.WALSpace), fmt.Sprintf("a cluster of %d", t.members(plan)))
	return err
}

// checkRoom refuses a store that the disks or the memory cannot hold. Unless it is filled already,
// there must also be room for it as it is filled, beside each member's copy.
func (t *Target) checkRoom(plan *scenarios.Plan, filled bool) error {
	size, members := fill.SizeOf(plan), int64(t.members(plan))
	store := fmt.Sprintf("a store of %s keys and %s", humanize.Comma(plan.Store.Keys()+int64(len(plan.Preload))), humanize.IBytes(uint64(size.Database)))
	if members > 1 {
		store += fmt.Sprintf(" on each of %d members", members)
	}
	space, who := t.space(plan, size.Database, size.WAL()), store+", with its WAL,"
	if !filled {
		space.add(t.dir(), size.Database+members*size.WAL())
		who = store + ", with its WAL and a copy of both,"
	}
	inMemory, err := checkSpace(plan, space, who)
	if err != nil {
		return err
	}
	free, limit := host.FreeMemory()
	if err := enoughMemory(free, limit, members*size.Memory+inMemory, store); err != nil {
		return tooLarge(plan, err)
	}
	return nil
}

// space is the bytes that are needed on each file system, by one of its folders.
type space map[string]int64

func (s space) add(dir string, bytes int64) {
	for known := range s {
		if sameFileSystem(known, dir) {
			dir = known
		}
	}
	s[dir] += bytes
}

// space is what the members need if each has a database and a WAL of these sizes, with their competing writers.
func (t *Target) space(plan *scenarios.Plan, database, wal int64) space {
	needed, writers := space{}, space{}
	for _, disk := range t.disks(plan) {
		needed.add(disk.dir, database)
		needed.add(cmp.Or(t.WALDir, disk.dir), wal)
		if disk.neighbor && disk.limit.IsZero() {
			writers.add(disk.dir, 0)
		}
	}
	for dir := range writers { // Members that share a disk share its writer.
		needed.add(dir, t.Neighbor)
	}
	return needed
}

// checkSpace returns how much of what is needed would lie in memory.
func checkSpace(plan *scenarios.Plan, needed space, who string) (inMemory int64, err error) {
	for _, dir := range slices.Sorted(maps.Keys(needed)) {
		disk, err := host.Disk(dir)
		if err != nil {
			return 0, err
		}
		if err := host.NeedSpace(dir, needed[dir], who); err != nil {
			return 0, tooLarge(plan, err)
		}
		if disk.InMemory {
			inMemory += needed[dir]
		}
	}
	return inMemory, nil
}

func enoughMemory(free, limit, needed int64, store string) error {
	if free == 0 || free >= needed {
		return nil
	}
	has := humanize.IBytes(uint64(free)) + " is available"
	if limit > 0 {
		has += " under the cgroup's limit of " + humanize.IBytes(uint64(limit))
	}
	return fmt.Errorf("not enough memory: %s, and etcd on %s needs about %s", has, store, humanize.IBytes(uint64(needed)))
}

// sameFileSystem tells two partitions of one disk apart, since each has its own free space.
func sameFileSystem(a, b string) bool {
	var one, other syscall.Stat_t
	return syscall.Stat(a, &one) == nil && syscall.Stat(b, &other) == nil && one.Dev == other.Dev
}
