package load

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"

	"github.com/etcdreplay/etcd-replay/replay/internal/wire"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// setupPatience bounds each request before the clock starts. A live etcd answers within 7 s, if
// only to say that its disk was too slow.
const setupPatience = 20 * time.Second

// beforeClock sends a request of the set-up. A cluster of the run's own may hold an election under
// that load, which loses what was on its way to the leader.
func (g *Generator) beforeClock(ctx context.Context, client *clientv3.Client, op clientv3.Op) (clientv3.OpResponse, error) {
	const retries = 3
	reply, err := g.beforeClockOnce(ctx, client, op)
	for try := 0; try < retries && len(g.config.Endpoints) > 1 && !g.guest() && lostInElection(err); try++ {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
		reply, err = g.beforeClockOnce(ctx, client, op)
	}
	return reply, err
}

func lostInElection(err error) bool {
	var named rpctypes.EtcdError
	return errors.As(err, &named) && named.Code() == codes.Unavailable || err != nil && strings.Contains(err.Error(), "raft proposal dropped")
}

func (g *Generator) beforeClockOnce(ctx context.Context, client *clientv3.Client, op clientv3.Op) (clientv3.OpResponse, error) {
	limited, cancel := context.WithTimeout(ctx, g.patience)
	defer cancel()
	reply, err := client.Do(limited, op)
	if deadline, _ := limited.Deadline(); err != nil && time.Now().After(deadline) {
		err = fmt.Errorf("etcd gave no answer in %v: its process is frozen, or its disk is", g.patience)
	}
	return reply, err
}

// connect opens each connection and completes its handshake.
func (g *Generator) connect(ctx context.Context) error {
	planned := max(g.config.Plan.Conns, 1)
	count := planned
	if g.watches.someLag {
		count++ // The last is theirs.
	}
	g.conns, g.clients, g.watches.streams = make([]*wire.Conn, count), make([]*clientv3.Client, count), make([]*wire.Stream, count)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := range count {
		if g.clientOf(i) != i {
			continue
		}
		group.Go(func() (err error) {
			if g.conns[i], err = g.dial(ctx, g.config.Endpoints, i == planned); err == nil {
				g.clients[i], g.watches.streams[i] = g.conns[i].Client, g.conns[i].NewStream(g.watches.ctx)
			}
			return err
		})
	}
	if endpoints := g.config.Endpoints; len(endpoints) > 1 {
		g.direct = make([]*wire.Conn, len(endpoints))
		for i := range endpoints {
			group.Go(func() (err error) {
				g.direct[i], err = g.dial(ctx, endpoints[i:i+1], false)
				return err
			})
		}
	}
	return group.Wait()
}

// dial returns a connection once each of its endpoints has answered on it.
func (g *Generator) dial(ctx context.Context, endpoints []string, narrow bool) (*wire.Conn, error) {
	// The server's own limit decides what is too large.
	conn, err := wire.Dial(wire.Config{Endpoints: endpoints, TLS: g.config.TLS, MaxSend: g.values.longest + 16<<20, Narrow: narrow, Options: g.config.Fence})
	if err != nil {
		return nil, fmt.Errorf("cannot connect to etcd: %w", err)
	}
	answered := map[int]bool{}
	for began := time.Now(); err == nil && len(answered) < len(endpoints); {
		var member int
		var reply clientv3.OpResponse
		if reply, err = g.beforeClock(wire.NoteMember(ctx, &member), conn.Client, clientv3.OpGet("connected", clientv3.WithSerializable())); err != nil {
			break
		}
		g.sawRevision(reply.Get().Header.Revision)
		if answered[member] { // The others' handshakes are not over.
			time.Sleep(time.Millisecond + time.Since(began)/10)
		}
		if answered[member] = true; time.Since(began) > g.patience {
			err = fmt.Errorf("only %d of %d members answered in %v", len(answered), len(endpoints), g.patience)
		}
	}
	if err != nil {
		conn.Client.Close()
		return nil, fmt.Errorf("cannot connect to etcd: %w", err)
	}
	return conn, nil
}

// clientOf is the connection that stands for one of the plan's. On several members, a client that
// the plan gave a connection to each has them already.
func (g *Generator) clientOf(conn int) int {
	if clients := g.config.Plan.Clients; len(g.config.Endpoints) > 1 && conn < len(clients) {
		return clients[conn]
	}
	return conn
}

// connOf is where a request is sent.
func (g *Generator) connOf(ctx context.Context, request *scenarios.Request) *wire.Conn {
	if member := request.Member; member > 0 && member <= len(g.direct) {
		if g.config.Player != nil {
			member = g.config.Player(member)
		}
		wire.Asked(ctx, member)
		return g.direct[member-1]
	}
	return g.conns[g.clientOf(request.Conn)]
}

// put is a write of the set-up.
func (g *Generator) put(key string, size int, lease clientv3.LeaseID) clientv3.Op {
	op := clientv3.OpPut(key, "", clientv3.WithLease(lease))
	op.WithValueBytes(g.values.next(size))
	return op
}
