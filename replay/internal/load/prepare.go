package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"

	"github.com/etcdreplay/etcd-replay/replay/internal/store"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

// A Txn of old versions stays well within etcd's usual limits.
const batchKeys, batchBytes = 64, 128 << 10

// preload writes one version of every key, then the next, so that each key's history is spread
// over the store as it would be in life.
func (g *Generator) preload(ctx context.Context, progress func(stage string)) error {
	if plan := g.config.Plan; plan.Store != nil {
		g.store = store.Filled(store.ContentsOf(plan)) // etcd has started on it.
		return nil
	}
	left, total := g.config.Plan.Preload, 0
	for _, key := range left {
		total += max(key.Versions, 1)
	}
	// Unless the plan counts revisions back, old versions are only there to be compacted, and may share one.
	mayShare := !slices.ContainsFunc(g.requests, func(r scenarios.Request) bool { return r.Behind > 0 })
	interrupted := ctx.Err
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(256)
	if g.guest() {
		group.SetLimit(32) // Others' writes queue behind these.
	}
	var reported time.Time
	for version, sent := 1, 0; len(left) > 0 && ctx.Err() == nil; version++ {
		keys := left
		isLast := func(key schedule.Preload) bool { return key.Versions <= version }
		left = slices.DeleteFunc(slices.Clone(keys), isLast)
		for len(keys) > 0 && ctx.Err() == nil {
			if time.Since(reported) > 250*time.Millisecond {
				progress(fmt.Sprintf("preloading the store: %d of %d writes", sent, total))
				reported = time.Now()
			}
			count, bytes := 0, 0
			for ; mayShare && count < min(len(keys), batchKeys) && !isLast(keys[count]); count++ {
				if bytes += len(keys[count].Key) + keys[count].ValueSize; bytes > batchBytes {
					break
				}
			}
			batch := keys[:max(count, 1)]
			keys, sent = keys[len(batch):], sent+len(batch)
			group.Go(func() error { return g.preloadTogether(ctx, batch) })
		}
	}
	return cmp.Or(group.Wait(), interrupted())
}

// preloadTogether writes a version of each key, in one revision if etcd's limits allow that.
func (g *Generator) preloadTogether(ctx context.Context, keys []schedule.Preload) error {
	var puts []clientv3.Op
	for _, key := range keys {
		puts = append(puts, g.put(key.Key, key.ValueSize, clientv3.NoLease))
	}
	op := puts[0]
	if len(puts) > 1 {
		op = clientv3.OpTxn(nil, puts, nil)
	}
	reply, err := g.beforeClock(ctx, g.clients[0], op)
	if len(keys) > 1 && (errors.Is(err, rpctypes.ErrTooManyOps) || errors.Is(err, rpctypes.ErrRequestTooLarge) || errors.Is(err, rpctypes.ErrDuplicateKey)) {
		return cmp.Or(g.preloadTogether(ctx, keys[:len(keys)/2]), g.preloadTogether(ctx, keys[len(keys)/2:]))
	} else if err != nil {
		return fmt.Errorf("cannot preload %q: %w", keys[0].Key, err)
	}
	var revision int64
	if op.IsPut() {
		revision = reply.Put().Header.Revision
	} else {
		revision = reply.Txn().Header.Revision
	}
	for _, key := range keys {
		g.store.Put(key.Key, revision, false)
		g.watches.preloaded(key.Key, revision)
	}
	g.sharedRevisions.Add(int64(len(keys) - 1))
	g.sawRevision(revision)
	return nil
}
