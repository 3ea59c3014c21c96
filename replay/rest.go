package replay

import (
	"context"
	"time"

	"github.com/etcdreplay/etcd-replay/replay/internal/load"
	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/results"
)

// restPatience allows for two collections of a heap of gigabytes.
const restPatience = 30 * time.Second

// noteRest sends the clients away, and notes what etcd keeps without them.
func (r *runner) noteRest(ctx context.Context, generator *load.Generator) {
	generator.Close()
	if r.run.Found(results.FindingMemberLost) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, restPatience)
	defer cancel()
	for i, m := range r.members {
		// The run is whole without these. A gate that needs them says that they are missing.
		heap, goroutines, _ := m.AtRest(ctx)
		r.run.Server = server.Together(r.run.Server, results.ServerStats{RetainedHeap: heap, Goroutines: goroutines})
		if c := r.run.Cluster; c != nil {
			c.Members[i].Server.RetainedHeap, c.Members[i].Server.Goroutines = heap, goroutines
		}
	}
}
