package load

import (
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/etcdreplay/etcd-replay/scenarios"
)

// answer is what the generator needs of a reply.
type answer struct {
	revision int64
	lost     bool
	// changed are the keys that watchers must hear of.
	changed []string
}

// perform sends one request in its real shape, and notes what the reply shows of the store.
func (g *Generator) perform(ctx context.Context, request *scenarios.Request) (a answer, err error) {
	conn := g.connOf(ctx, request)
	switch request.Op {
	case scenarios.OpRange:
		a, err = g.read(ctx, conn, request)
	case scenarios.OpTxn, scenarios.OpPut, scenarios.OpDelete:
		a, err = g.write(ctx, conn, request)
	case scenarios.OpLeaseGrant:
		var reply *clientv3.LeaseGrantResponse
		if reply, err = conn.Client.Grant(ctx, request.TTLSeconds); err == nil {
			g.leases.Store(request.Lease, reply.ID)
			a.revision = reply.Revision
		}
	case scenarios.OpLeaseRevoke:
		// Revoking a lease that is gone costs the same proposal, and ends in "not found".
		_, err = conn.Client.Revoke(ctx, g.lease(request.Lease))
		if a.lost = errors.Is(err, rpctypes.ErrLeaseNotFound); a.lost {
			err = nil
		}
	case scenarios.OpCompact:
		a.revision = g.revision.Load()
		to := max(a.revision-request.Behind, 1)
		raise(&g.oldest, to)
		raise(&g.compacted, to)
		_, err = conn.Client.Compact(ctx, to)
		if a.lost = errors.Is(err, rpctypes.ErrCompacted); a.lost {
			err = nil
		}
	case scenarios.OpStatus:
		var reply *pb.StatusResponse
		reply, err = conn.Status(ctx)
		a.revision = reply.GetHeader().GetRevision()
	case scenarios.OpWatch:
		err = g.watches.open(ctx, request)
	case scenarios.OpWatchProgress:
		g.watches.streams[g.clientOf(request.Conn)].RequestProgress()
	default:
		err = fmt.Errorf("no such operation: %q", request.Op)
	}
	g.sawRevision(a.revision)
	return a, err
}

func (g *Generator) lease(slot int) clientv3.LeaseID {
	if slot == 0 {
		return clientv3.NoLease
	}
	held, _ := g.leases.Load(slot)
	id, _ := held.(clientv3.LeaseID)
	return id
}
