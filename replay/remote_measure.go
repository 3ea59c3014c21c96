package replay

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/etcdreplay/etcd-replay/replay/internal/load"
	"github.com/etcdreplay/etcd-replay/replay/internal/quorum"
	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/replay/internal/wire"
	"github.com/etcdreplay/etcd-replay/results"
)

// measureRemote is measure for a cluster whose processes, disks and machines are out of sight.
func (r *runner) measureRemote(ctx context.Context, generator *load.Generator, recorder *results.Recorder) error {
	c, run := r.remote, r.run
	before, unreadBefore := c.Metrics(ctx)
	replies, err := c.Statuses(ctx)
	if err != nil {
		return err
	}
	conns, statuses := make([]*wire.Conn, len(replies)), make([]quorum.Status, len(replies))
	for i, reply := range replies {
		conns[i], statuses[i] = c.Members[i].Conn, quorum.StatusOf(reply)
	}
	run.Started = r.startTime()
	// etcd does not tell its election time-out, so it is taken to be the usual one.
	r.quorum = quorum.WatchSome(conns, c.Size, statuses, run.Started, time.Second)
	stopClock := r.startClock(run.Started, generator)
	sending, stopCheckpoints := r.checkpoints(ctx, generator, recorder)

	run.Leases, run.Health, err = generator.Send(sending, run.Started)

	stopClock()
	r.quorum.Stop()
	after, unread := c.Metrics(context.WithoutCancel(ctx))
	stored := stopCheckpoints()
	r.quorum.Note(run)
	for i, m := range c.Members {
		why := cmp.Or(unreadBefore[i], unread[i])
		if why == nil && after[i].Started != before[i].Started {
			why = errors.New("it was restarted, and began to count anew")
		}
		if why != nil {
			run.Remote.NoMetrics = append(run.Remote.NoMetrics, i+1)
			run.Note(results.Finding{Kind: results.FindingNoMetrics, Subject: m.Name, Detail: why.Error()})
			continue
		}
		run.Cluster.Members[i].Server = server.Since(before[i].ServerStats, after[i].ServerStats)
		run.Server = server.Together(run.Server, run.Cluster.Members[i].Server)
	}
	return cmp.Or(stored, err)
}
