package fill

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/etcdreplay/etcd-replay/replay/internal/cluster"
	"github.com/etcdreplay/etcd-replay/replay/internal/server"
)

// timers shorten the wait for each session's first election. A lone member never has a second. A cluster
// does, if a sync or a busy machine holds its leader up for longer than this, and then loses some seconds.
func (f *filler) timers() []string {
	if f.members() == 1 {
		return []string{"heartbeat-interval=5", "election-timeout=50"}
	}
	return []string{"heartbeat-interval=20", "election-timeout=1000"}
}

// session runs etcd on the image for as long as use takes.
func (f *filler) session(ctx context.Context, snapshotCount int, kill bool, use func(context.Context, client) error) (err error) {
	cfg := cluster.Config{Peers: f.peers, Restore: func(_ context.Context, members []cluster.Folders) (err error) {
		for i, member := range members {
			err = errors.Join(err, os.Symlink(f.data(i), member.Data))
		}
		return err
	}}
	for range f.members() {
		cfg.Members = append(cfg.Members, server.Config{
			Binary: f.binary, Dir: f.folder.Path, RestoredBytes: int64(f.members()) * f.size.WAL(),
			ExtraFlags: append(f.timers(), fmt.Sprint("snapshot-count=", snapshotCount)),
		})
	}
	etcd, err := cluster.Start(ctx, cfg)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, etcd.Stop()) }()
	first := etcd.Members[0]
	kv, err := clientv3.New(clientv3.Config{Endpoints: []string{first.Endpoint}, TLS: first.TLS, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{grpc.WithNoProxy()}})
	if err != nil {
		return err
	}
	err = etcd.NeedingAll(ctx, func(ctx context.Context) error {
		if err := use(ctx, client{kv, f.members() > 1}); err != nil {
			return err
		}
		// A member answers a read once it has applied all before it, so each WAL is then whole.
		for _, conn := range etcd.Conns {
			if _, err := (client{conn.Client, true}).repeat(ctx, clientv3.OpGet(scratchKey)); err != nil {
				return err
			}
		}
		_, err := etcd.Lead(ctx)
		return err
	})
	if kv.Close(); err != nil || kill {
		return err
	}
	return etcd.Shutdown(ctx)
}

// client sends a session's requests.
type client struct {
	clientv3.KV
	// elects means that an election may come between a request and its answer.
	elects bool
}

func (c client) send(ctx context.Context, op clientv3.Op) (clientv3.OpResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return c.Do(ctx, op)
}

// repeat sends a request that does no harm if it is applied twice.
func (c client) repeat(ctx context.Context, op clientv3.Op) (clientv3.OpResponse, error) {
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		if reply, err := c.send(ctx, op); !c.mayPass(ctx, err, began) {
			return reply, err
		}
	}
}

// mayPass reports whether a request is worth sending again. An election has many errors, which differ by version.
func (c client) mayPass(ctx context.Context, err error, began time.Time) bool {
	return c.elects && err != nil && ctx.Err() == nil && !errors.Is(err, rpctypes.ErrRequestTooLarge) && time.Since(began) < 3*patience
}

// putOnce adds exactly one revision.
func (c client) putOnce(ctx context.Context, key, value string) error {
	if !c.elects {
		_, err := c.send(ctx, clientv3.OpPut(key, value))
		return err
	}
	read, err := c.repeat(ctx, clientv3.OpGet(scratchKey))
	if err != nil {
		return err
	}
	for began := time.Now(); ; {
		_, err := c.send(ctx, clientv3.OpPut(key, value))
		if !c.mayPass(ctx, err, began) {
			return err
		}
		// Once a later entry is committed, the put has been applied or never will be.
		later, err := c.repeat(ctx, lostUpdate(""))
		if err != nil || later.Txn().Header.Revision > read.Get().Header.Revision {
			return err
		}
	}
}
