// Package remote is a cluster that the user runs: how it is reached, whether a plan may run on it, and
// how the run's keys leave it again. Every connection that it makes or hands out is behind one fence.
package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/etcdreplay/etcd-replay/replay/internal/fence"
	"github.com/etcdreplay/etcd-replay/replay/internal/wire"
)

// patience bounds each call that is not the plan's. A live etcd answers within 7 s, if only to say that it cannot.
const patience = 10 * time.Second

// Cluster is the members that the user named.
type Cluster struct {
	Endpoints []string
	// TLS is nil for http. DialOptions must be on every further connection, and carry the first member's token.
	TLS         *tls.Config
	DialOptions []grpc.DialOption
	// Members are in the order of Endpoints.
	Members []*Member
	// Size counts the voting members, named or not. It, ID and Quota are known once a plan is admitted.
	Size  int
	ID    uint64
	Quota int64
	// Leftovers tells the user of another run's keys, if admitting found some.
	Leftovers string

	config Config
	fence  *fence.Fence
	http   *http.Transport
	// leaderless is how long a run goes on without a member that has a leader.
	leaderless time.Duration
}

// Member is the etcd at one endpoint.
type Member struct {
	Endpoint, Name, Version, GoVersion string
	Conn                               *wire.Conn
}

// Open prepares the connections of a run with a fresh prefix. It sends nothing.
func Open(config Config) (*Cluster, error) { return open(config, fence.New()) }

func open(config Config, f *fence.Fence) (_ *Cluster, err error) {
	c := &Cluster{config: config, fence: f, leaderless: 30 * time.Second}
	if c.Endpoints, err = config.URLs(); err != nil {
		return nil, err
	}
	if strings.HasPrefix(c.Endpoints[0], "https:") {
		if c.TLS, err = config.tlsConfig(); err != nil {
			return nil, err
		}
	}
	// A transport alone follows no redirect, and this one knows no proxy.
	c.http = &http.Transport{TLSClientConfig: c.TLS.Clone(), DisableKeepAlives: true}
	for i, endpoint := range c.Endpoints {
		// Each member logs in by itself, since they are not yet known to be of one cluster. etcd holds a
		// call until it has applied the entry that made the token, which another cluster may never do.
		options := slices.Concat((&login{user: config.User, password: config.Password}).dialOptions(), f.DialOptions())
		if i == 0 {
			c.DialOptions = options
		}
		conn, err := wire.Dial(wire.Config{Endpoints: []string{endpoint}, TLS: c.TLS, Options: options})
		if err != nil {
			c.Close()
			return nil, err
		}
		c.Members = append(c.Members, &Member{Endpoint: endpoint, Name: endpoint, Conn: conn})
	}
	return c, nil
}

// Prefix is what the run's keys begin with.
func (c *Cluster) Prefix() string { return c.fence.Prefix() }

// Close closes the connections.
func (c *Cluster) Close() {
	for _, m := range c.Members {
		m.Conn.Client.Close()
	}
}

// each calls do for all members at once, and returns the error of each.
func (c *Cluster) each(do func(i int, m *Member) error) []error {
	errs := make([]error, len(c.Members))
	var doing sync.WaitGroup
	for i, m := range c.Members {
		doing.Go(func() { errs[i] = do(i, m) })
	}
	doing.Wait()
	return errs
}

// grpc gives calls that fail at once, and say why, where the member cannot be reached. client/v3's would wait.
func (m *Member) grpc() *grpc.ClientConn { return m.Conn.Client.ActiveConnection() }

func (m *Member) kv() pb.KVClient { return pb.NewKVClient(m.grpc()) }

// ask makes one call, with patience.
func ask[Request, Reply any](ctx context.Context, call func(context.Context, Request, ...grpc.CallOption) (Reply, error), request Request) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reply, err := call(ctx, request, grpc.MaxCallRecvMsgSize(1<<31-1))
	return reply, plainly(ctx, err)
}

// plainly returns etcd's own error, or else one without gRPC's wrapping.
func plainly(ctx context.Context, err error) error {
	if known, ok := errors.AsType[rpctypes.EtcdError](rpctypes.Error(err)); ok {
		return known
	} else if err == nil {
		return nil
	} else if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		return errors.New("it gave no answer in time")
	}
	return errors.New(status.Convert(err).Message())
}

func (m *Member) status(ctx context.Context) (*pb.StatusResponse, error) {
	return ask(ctx, pb.NewMaintenanceClient(m.grpc()).Status, &pb.StatusRequest{})
}

// meet finds out who the members are, and returns their statuses. They must be distinct members of one cluster.
func (c *Cluster) meet(ctx context.Context) ([]*pb.StatusResponse, error) {
	statuses := make([]*pb.StatusResponse, len(c.Members))
	dialling, cancel := context.WithTimeout(ctx, cmp.Or(c.config.DialTimeout, 5*time.Second))
	defer cancel()
	if err := cmp.Or(c.each(func(i int, m *Member) (err error) {
		statuses[i], err = pb.NewMaintenanceClient(m.grpc()).Status(dialling, &pb.StatusRequest{})
		return c.unusable(m, plainly(dialling, err))
	})...); err != nil {
		return nil, err
	}
	for i, s := range statuses {
		m, twin := c.Members[i], slices.IndexFunc(statuses, func(other *pb.StatusResponse) bool { return other.Header.GetMemberId() == s.Header.GetMemberId() })
		switch m.Version = s.Version; {
		case s.Header.GetClusterId() != statuses[0].Header.GetClusterId():
			return nil, fmt.Errorf("%s and %s are members of different clusters", c.Endpoints[0], m.Endpoint)
		case twin < i:
			return nil, fmt.Errorf("%s and %s are the same member", c.Endpoints[twin], m.Endpoint)
		case s.IsLearner:
			return nil, fmt.Errorf("%s is a learner, which serves no clients", m.Endpoint)
		}
	}
	list, err := ask(ctx, pb.NewClusterClient(c.Members[0].grpc()).MemberList, &pb.MemberListRequest{})
	if err != nil {
		return nil, c.unusable(c.Members[0], err)
	}
	c.ID, c.Size = statuses[0].Header.GetClusterId(), 0
	for _, listed := range list.Members {
		if !listed.IsLearner {
			c.Size++
		}
		if i := slices.IndexFunc(statuses, func(s *pb.StatusResponse) bool { return s.Header.GetMemberId() == listed.ID }); i >= 0 {
			c.Members[i].Name = cmp.Or(listed.Name, c.Members[i].Name)
		}
	}
	return statuses, nil
}

// unusable words a member's error, if it has one, with what would help.
func (c *Cluster) unusable(m *Member, err error) error {
	var hint string
	switch {
	case err == nil:
		return nil
	case errors.Is(err, rpctypes.ErrUserEmpty):
		hint = "; it asks for a --user"
	case errors.Is(err, rpctypes.ErrPermissionDenied):
		hint = "; the user must be allowed to read and write the prefix " + fence.Root + ", and to ask for the status, which some versions give only to root"
	case errors.As(err, new(rpctypes.EtcdError)):
	case c.TLS == nil:
		hint = "; if it serves TLS, write https:// and give --cacert, --cert and --key"
	case c.config.Cert == "":
		hint = "; if it asks for a client certificate, give --cert and --key"
	}
	return fmt.Errorf("cannot use %s: %w%s", m.Endpoint, err, hint)
}
