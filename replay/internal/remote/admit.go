package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/etcdreplay/etcd-replay/replay/internal/fence"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

// Admit refuses a plan that must not run on the cluster as it is now. It changes nothing there.
func (c *Cluster) Admit(ctx context.Context, plan *schedule.Plan) (inUse bool, err error) {
	statuses, err := c.meet(ctx)
	if err != nil {
		return false, err
	}
	for i, s := range statuses {
		if len(s.Errors) > 0 {
			return false, fmt.Errorf("%s is not well, so nothing is sent to it: %s", c.Endpoints[i], strings.Join(s.Errors, "; "))
		}
	}
	refusal, err := c.othersKeys(ctx)
	if err != nil {
		return false, c.unusable(c.Members[0], err)
	} else if refusal != nil && !c.config.AllowInUse {
		return true, refusal
	}
	if err := c.checkRoom(ctx, plan, statuses); err != nil {
		return false, err
	}
	return refusal != nil, c.unusable(c.Members[0], c.Members[0].commit(ctx))
}

// commit returns once the member has applied a write that changes nothing, and so all that it took before.
func (m *Member) commit(ctx context.Context) error {
	_, err := ask(ctx, m.kv().DeleteRange, &pb.DeleteRangeRequest{Key: []byte("\x00no such key\x00")})
	return err
}

// othersKeys returns the refusal for a cluster that holds any key.
func (c *Cluster) othersKeys(ctx context.Context) (refusal, err error) {
	const allow = "--allow-in-use runs there all the same, under a prefix of its own, and its load may slow the other clients"
	const namespaces = "/registry/namespaces/"
	rootEnd := clientv3.GetPrefixRangeEnd(fence.Root)
	// Even for one key etcd counts the whole range in its index, so a small one that every Kubernetes has comes before the rest.
	for _, span := range [][2]string{{fence.Root, rootEnd}, {namespaces, clientv3.GetPrefixRangeEnd(namespaces)}, {"\x00", "\x00"}} {
		limited, cancel := context.WithTimeout(ctx, patience)
		key, err := fence.FirstKey(limited, c.Members[0].grpc(), span[0], span[1])
		err = plainly(limited, err)
		cancel()
		switch prefix := fence.PrefixOf(key); {
		case errors.Is(err, rpctypes.ErrPermissionDenied):
			return errors.New("the cluster may be in use: this user may not read enough of it to tell; " + allow), nil
		case err != nil:
			return nil, err
		case prefix != "":
			c.Leftovers = "the cluster holds the keys of another replay. If that was killed, remove them with: " + c.config.command(c.Endpoints, prefix)
			return errors.Join(errors.New("the cluster is in use; "+allow), errors.New(c.Leftovers)), nil
		case key != "":
			return errors.New("the cluster is in use: it holds other keys; " + allow), nil
		}
	}
	return nil, nil
}

// Statuses returns what each member says now.
func (c *Cluster) Statuses(ctx context.Context) ([]*pb.StatusResponse, error) {
	statuses := make([]*pb.StatusResponse, len(c.Members))
	return statuses, cmp.Or(c.each(func(i int, m *Member) (err error) {
		statuses[i], err = m.status(ctx)
		return c.unusable(m, err)
	})...)
}
