package fill

import (
	"context"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/etcdreplay/etcd-replay/replay/internal/server"
)

// unsteady loses some requests on their way to a real etcd, and some answers, as elections do.
type unsteady struct {
	clientv3.KV
	sent int
}

func (u *unsteady) Do(ctx context.Context, op clientv3.Op) (reply clientv3.OpResponse, err error) {
	if u.sent++; u.sent%7 != 0 {
		reply, err = u.KV.Do(ctx, op)
	}
	if u.sent%7 == 0 || u.sent%5 == 0 {
		err = rpctypes.ErrTimeoutDueToLeaderFail
	}
	return reply, err
}

func TestElectionsNeitherLoseNorRepeatAWrite(t *testing.T) {
	t.Parallel()
	etcd, err := server.Start(t.Context(), server.Config{Dir: t.TempDir(), ExtraFlags: new(filler).timers()})
	succeed(t, err)
	t.Cleanup(func() { _ = etcd.Stop() })
	kv, err := clientv3.New(clientv3.Config{Endpoints: []string{etcd.Endpoint}, TLS: etcd.TLS, Logger: zap.NewNop()})
	succeed(t, err)
	defer kv.Close()
	losing := client{&unsteady{KV: kv}, true}
	for puts := range int64(30) {
		succeed(t, losing.putOnce(t.Context(), "k", "v"))
		reply, err := kv.Get(t.Context(), "k")
		succeed(t, err)
		if reply.Header.Revision != puts+2 {
			t.Fatalf("%d puts led to revision %d", puts+1, reply.Header.Revision)
		}
	}
}
