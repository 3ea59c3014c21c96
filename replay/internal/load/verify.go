package load

import (
	"context"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/etcdreplay/etcd-replay/results"
)

// CountWatches notes in run how many watches were open and how many events they had.
func (g *Generator) CountWatches(run *results.Run) {
	g.watches.mu.Lock()
	defer g.watches.mu.Unlock()
	run.Watches, run.WatchEvents = len(g.watches.opened), g.watches.events
}

// Verify checks a run that was sent to its end, and notes in it whatever makes it invalid.
func (g *Generator) Verify(ctx context.Context, run *results.Run) {
	g.watches.mu.Lock()
	missed, broken := g.watches.missed, g.watches.broken
	g.watches.mu.Unlock()
	if broken != nil {
		run.Invalid = append(run.Invalid, broken.Error())
	}
	if missed > 0 {
		run.Invalid = append(run.Invalid, fmt.Sprintf("watches missed the events of %d writes", missed))
	}
	if surprises := g.surprises.Load(); surprises > 0 {
		run.Warnings = append(run.Warnings, fmt.Sprintf("%d writes lost a compare that the plan had them win", surprises))
	}
	held, err := g.modRevisions(ctx)
	if err != nil {
		run.Invalid = append(run.Invalid, fmt.Sprintf("the store's end state could not be read: %v", err))
	} else if wrong := g.store.Check(held); len(wrong) > 0 {
		run.Invalid = append(run.Invalid, fmt.Sprintf("the store's end state is wrong in %d keys: %s", len(wrong), wrong[0]))
	}
}

// modRevisions lists the whole store. It reads in pages that are too short for etcd to log as
// slow, so that the run's own log holds nothing but the plan.
func (g *Generator) modRevisions(ctx context.Context) (map[string]int64, error) {
	const pageSize = 1000
	held := map[string]int64{}
	for from, more := "\x00", true; more; {
		pageCtx, cancel := context.WithTimeout(ctx, readTimeout)
		page, err := g.clients[0].Get(pageCtx, from, clientv3.WithFromKey(), clientv3.WithKeysOnly(), clientv3.WithLimit(pageSize))
		cancel()
		if err != nil {
			return nil, err
		}
		for _, pair := range page.Kvs {
			held[string(pair.Key)] = pair.ModRevision
			from = string(pair.Key) + "\x00"
		}
		more = page.More
	}
	return held, nil
}
