package remote

import (
	"context"
	"time"

	"github.com/etcdreplay/etcd-replay/replay/internal/server"
)

// Metrics reads each member's /metrics, at its endpoint. Those of a member that gives none are zero, and its error says why.
func (c *Cluster) Metrics(ctx context.Context) ([]server.Metrics, []error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	pages := make([]server.Metrics, len(c.Members))
	return pages, c.each(func(i int, m *Member) (err error) {
		pages[i], err = server.ReadMetrics(ctx, c.http, m.Endpoint)
		return err
	})
}
