package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"golang.org/x/sync/errgroup"

	"github.com/etcdreplay/etcd-replay/internal/plain"
	"github.com/etcdreplay/etcd-replay/replay/internal/fence"
)

const (
	// pieceKeys are deleted at a time, which holds up neither the other writers nor the watchers.
	pieceKeys = 500
	// leaseGap is how many leases in a row must be gone before a search for them by ID ends.
	leaseGap = 1000
	// settle lets a member take in what was sent to it just before a connection closed.
	settle = 200 * time.Millisecond
)

// ErrDoubt matches the error of a cleaning that removed all there was, but could not reach every member.
var ErrDoubt = errors.New("may still apply a write that it was sent")

// Removed counts what a cleaning found.
type Removed struct{ Keys, Leases int64 }

// CleanCommand removes the run's keys and leases, from any folder. It holds no password.
func (c *Cluster) CleanCommand() string { return c.config.command(c.Endpoints, c.Prefix()) }

func (c *Config) command(endpoints []string, prefix string) string {
	program := cmp.Or(c.Program, "replay")
	if strings.Contains(program, "/") {
		program = absolute(program)
	}
	words := []string{program, "clean", "--endpoints", strings.Join(endpoints, ",")}
	for _, file := range [][2]string{{"--cacert", c.CACert}, {"--cert", c.Cert}, {"--key", c.Key}} {
		if file[1] != "" {
			words = append(words, file[0], absolute(file[1]))
		}
	}
	if c.InsecureSkipTLSVerify {
		words = append(words, "--insecure-skip-tls-verify")
	}
	// What follows a colon may be a password that was given by mistake.
	if c.User != "" && !strings.Contains(c.User, ":") {
		words = append(words, "--user", c.User)
	}
	return plain.Command(append(words, prefix))
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path)
	return cmp.Or(whole, path)
}

// Reopen prepares the connections with which an earlier run is cleaned up. It sends nothing.
func Reopen(config Config, prefix string) (*Cluster, error) {
	f, err := fence.Reopen(prefix)
	if err != nil {
		return nil, err
	}
	return open(config, f)
}

// Clean removes the run's keys and leases through whichever member answers. Nothing else may still be sending.
func (c *Cluster) Clean(ctx context.Context) (removed Removed, err error) {
	const tries = 3 // They outlast an election.
	for try := 1; ; try++ {
		if c.fence.Unanswered() {
			time.Sleep(settle)
		}
		// A write that was cut short may be on its way through any member.
		absent := c.each(func(_ int, m *Member) error { return c.unusable(m, m.commit(ctx)) })
		err = cmp.Or(absent...)
		for i, m := range c.Members {
			if absent[i] != nil {
				continue
			}
			if err = c.sweep(ctx, m, &removed); err == nil {
				return removed, c.doubt(absent)
			}
			err = c.unusable(m, err)
		}
		if try == tries || ctx.Err() != nil || errors.Is(err, rpctypes.ErrAuthFailed) {
			return removed, err
		}
		time.Sleep(time.Second)
	}
}

// doubt names a member that may hold a write of the run. One that refuses connections has died, and holds none.
func (c *Cluster) doubt(absent []error) error {
	i := slices.IndexFunc(absent, func(err error) bool { return err != nil && !strings.Contains(err.Error(), "connection refused") })
	if i < 0 || !c.fence.Unanswered() {
		return nil
	}
	return fmt.Errorf("%s does not answer, and %w", c.Members[i].Name, ErrDoubt)
}

// sweep takes the keys first, since revoking a lease deletes all of its keys at once.
func (c *Cluster) sweep(ctx context.Context, m *Member, removed *Removed) error {
	for {
		piece, err := ask(ctx, m.kv().Range, &pb.RangeRequest{Key: []byte{0}, RangeEnd: []byte{0}, KeysOnly: true, Limit: pieceKeys})
		if err != nil {
			return err
		} else if len(piece.Kvs) == 0 {
			break
		}
		reply, err := ask(ctx, m.kv().DeleteRange, &pb.DeleteRangeRequest{Key: []byte{0}, RangeEnd: append(piece.Kvs[len(piece.Kvs)-1].Key, 0)})
		if err != nil {
			return err
		}
		removed.Keys += reply.Deleted
	}
	leases := pb.NewLeaseClient(m.grpc())
	own, err := c.leases(ctx, leases)
	if err != nil {
		return err
	}
	revoked, err := those(ctx, own, func(ctx context.Context, id int64) (bool, error) {
		_, err := ask(ctx, leases.LeaseRevoke, &pb.LeaseRevokeRequest{ID: id})
		return err == nil, err
	})
	removed.Leases += int64(len(revoked))
	return err
}

// leases finds the run's. A user who may not list the cluster's asks for them one by one.
func (c *Cluster) leases(ctx context.Context, client pb.LeaseClient) (own []int64, err error) {
	list, err := ask(ctx, client.LeaseLeases, &pb.LeaseLeasesRequest{})
	if !errors.Is(err, rpctypes.ErrPermissionDenied) {
		for _, lease := range list.GetLeases() {
			if c.fence.Owns(lease.ID) {
				own = append(own, lease.ID)
			}
		}
		return own, err
	}
	for next := int64(1); ; {
		var ids []int64
		for end := next + leaseGap; next < end; next++ {
			ids = append(ids, c.fence.Lease(next))
		}
		alive, err := those(ctx, ids, func(ctx context.Context, id int64) (bool, error) {
			reply, err := ask(ctx, client.LeaseTimeToLive, &pb.LeaseTimeToLiveRequest{ID: id})
			return reply.GetGrantedTTL() > 0, err
		})
		if own = append(own, alive...); err != nil || len(alive) == 0 && next > c.fence.Granted() {
			return own, err
		}
	}
}

// those returns the leases for which a call, of which a few are made at once, says true. One that is gone is no error.
func those(ctx context.Context, ids []int64, call func(context.Context, int64) (bool, error)) (found []int64, err error) {
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, id := range ids {
		group.Go(func() error {
			yes, err := call(ctx, id)
			mu.Lock()
			defer mu.Unlock()
			if yes {
				found = append(found, id)
			} else if errors.Is(err, rpctypes.ErrLeaseNotFound) {
				return nil
			}
			return err
		})
	}
	err = group.Wait()
	return found, err
}
