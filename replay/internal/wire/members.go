package wire

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"
)

// kube-apiserver's keep-alive, by which it gives up on a member that has gone silent.
const keepAliveTime, keepAliveTimeout = 30 * time.Second, 10 * time.Second

type memberKey struct{}

// NoteMember returns a context whose calls note in member, from 1, which of several endpoints they went to.
func NoteMember(ctx context.Context, member *int) context.Context {
	return context.WithValue(ctx, memberKey{}, member)
}

// Asked notes in a context from [NoteMember] where a call went that had no choice.
func Asked(ctx context.Context, member int) {
	if into, ok := ctx.Value(memberKey{}).(*int); ok {
		*into = member
	}
}

// memberConn is a connection whose far end gRPC reports as a memberAddr.
type memberConn struct {
	net.Conn
	member int
}

type memberAddr struct {
	net.Addr
	member int
}

func (c memberConn) RemoteAddr() net.Addr { return memberAddr{c.Conn.RemoteAddr(), c.member} }

// spread makes a client of several endpoints say which one each call went to.
func spread(settings *clientv3.Config) {
	endpoints := settings.Endpoints
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, err
		}
		return memberConn{conn, 1 + slices.IndexFunc(endpoints, func(url string) bool { return strings.HasSuffix("//"+url, "//"+address) })}, nil
	}
	unary := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		var far peer.Peer
		defer noteFarEnd(ctx, &far)
		return invoke(ctx, method, request, reply, conn, append(slices.Clip(options), grpc.Peer(&far))...)
	}
	settings.DialKeepAliveTime, settings.DialKeepAliveTimeout = keepAliveTime, keepAliveTimeout
	settings.DialOptions = append(settings.DialOptions, grpc.WithContextDialer(dial), grpc.WithChainUnaryInterceptor(unary))
}

func noteFarEnd(ctx context.Context, far *peer.Peer) {
	if address, ok := far.Addr.(memberAddr); ok {
		Asked(ctx, address.member)
	}
}
