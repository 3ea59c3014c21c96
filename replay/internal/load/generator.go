// Package load sends a plan to an etcd, on time, and records every request.
// Everything is made ready first (Prepare); then the clock runs (Send); then the store is
// checked (Verify).
package load

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/etcdreplay/etcd-replay/replay/internal/loops"
	"github.com/etcdreplay/etcd-replay/replay/internal/store"
	"github.com/etcdreplay/etcd-replay/replay/internal/wire"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// inFlight is how many requests wait at once at MaxSpeed.
const inFlight = 64

// Config says what to send, and where.
type Config struct {
	Plan  *scenarios.Plan
	Speed results.Speed
	// Endpoints are the members, in order.
	Endpoints []string
	TLS       *tls.Config
	// Fence confines every connection to a cluster that is not the run's own. The plan's compactions are
	// then left out, and others may write and compact.
	Fence []grpc.DialOption
	// Timers replaces the assumed timers of the leaders that it names.
	Timers map[string]scenarios.Timers
	// LastStallEnd keeps the loops going until then, if the plan would end sooner.
	LastStallEnd time.Duration
	// Player, if set, gives the member that takes the requests of a logged one by now.
	Player func(logged int) int
	Record func(results.Sample)
}

// Generator sends one plan once.
type Generator struct {
	config   Config
	requests []scenarios.Request
	loops    []scenarios.Loop
	records  records
	// conns has the plan's connections. In a cluster each reaches every member, and direct has one to each alone.
	conns, direct []*wire.Conn
	// clients are those of conns, for what happens before and after the clock runs.
	clients []*clientv3.Client
	values  *values
	store   *store.Model
	watches *watches
	// leases maps a plan's lease slot to the clientv3.LeaseID that was last granted for it.
	leases        sync.Map
	reads, writes sharedTimeout
	patience      time.Duration

	start time.Time
	// revision is the highest that any reply has carried.
	revision atomic.Int64
	// sharedRevisions is how many fewer the preload took than the plan counts.
	sharedRevisions atomic.Int64
	// oldest is how far back a read can go and still find its keys: past neither the preload nor a compaction.
	oldest atomic.Int64
	// compacted is the highest revision that a compaction has been sent for.
	compacted atomic.Int64
	// pagesUntil is the time before which no stream is tried.
	pagesUntil atomic.Int64
	// finished counts the plan's own requests that have ended, and waiting those that have not.
	finished, waiting atomic.Int64
	lastAnswer        atomic.Int64
	// surprises counts compares that went against the plan.
	surprises atomic.Int64
}

// Prepare opens the connections, makes the values and preloads the store.
func Prepare(ctx context.Context, config Config, progress func(stage string)) (*Generator, error) {
	plan := config.Plan
	g := &Generator{config: config, requests: plan.Requests, store: store.New(), patience: setupPatience}
	g.watches = newWatches(g, plan)
	g.reads.limit, g.writes.limit = readTimeout, writeTimeout
	if config.Speed == results.MaxSpeed {
		g.requests = plan.Unfold()
	} else {
		for _, planned := range plan.Loops {
			loop := loops.AtSpeed(loops.WithTimers(planned, config.Timers), config.Speed)
			if planned.Stop >= plan.End {
				loop.Stop = max(loop.Stop, config.LastStallEnd)
			}
			g.loops = append(g.loops, loop)
		}
	}
	g.records.each = make([]loops.Record, len(g.loops))
	g.values = newValues(plan)
	progress("connecting")
	err := g.connect(ctx)
	if err == nil && g.guest() {
		// The run counts its revisions as on an empty store, and no watch goes back into the others' history.
		g.sharedRevisions.Store(1 - g.revision.Load())
		g.compacted.Store(g.revision.Load())
	}
	if err == nil {
		err = g.preload(ctx, progress)
	}
	if err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// Send runs the plan on a clock that reads 0 at start. It returns when every request has
// ended, which is at once if ctx is cancelled, and says how each lease fared.
func (g *Generator) Send(ctx context.Context, start time.Time) (leases []results.Lease, health *results.Lease, err error) {
	g.start = start
	g.oldest.Store(g.revision.Load())
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go g.giveUpOnSilence(ctx, cancel)

	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return g.playLoops(groupCtx) })
	group.Go(func() error { return newChains(g).send(groupCtx) })
	if err = group.Wait(); err == nil {
		err = context.Cause(ctx)
	}
	g.watches.settle(ctx)
	leases, health = g.Leases()
	return leases, health, err
}

// giveUpOnSilence ends a run whose etcd is alive but answers nothing. Each link of a chain
// would otherwise wait out its own time-out.
func (g *Generator) giveUpOnSilence(ctx context.Context, cancel context.CancelCauseFunc) {
	const patience = readTimeout + 10*time.Second
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var lastIdle time.Duration
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if g.waiting.Load() == 0 {
			lastIdle = g.now()
		}
		if g.now() > max(lastIdle, time.Duration(g.lastAnswer.Load()), g.config.LastStallEnd)+patience {
			cancel(fmt.Errorf("etcd answered nothing for %v", patience))
		}
	}
}

// Share is the part of the plan's own requests that has ended, from 0 to 1.
func (g *Generator) Share() float64 {
	return float64(g.finished.Load()) / float64(max(len(g.requests), 1))
}

// Close ends the watches and closes the connections.
func (g *Generator) Close() {
	g.watches.close()
	for _, conn := range slices.Concat(g.conns, g.direct) {
		if conn != nil {
			conn.Client.Close()
		}
	}
}

// guest reports whether the cluster is somebody else's.
func (g *Generator) guest() bool { return g.config.Fence != nil }

func (g *Generator) now() time.Duration { return time.Since(g.start) }

func (g *Generator) sawRevision(revision int64) { raise(&g.revision, revision) }

func raise(highest *atomic.Int64, to int64) {
	for seen := highest.Load(); to > seen && !highest.CompareAndSwap(seen, to); {
		seen = highest.Load()
	}
}
