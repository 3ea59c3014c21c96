package remote

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// login shares one token among connections. client/v3 would have the cluster check the
// password, at a tenth of a second of CPU, for each connection and again for each stream.
type login struct {
	user, password string
	renewing       sync.Mutex
	// token is nil before the first call, and empty if the cluster asks for none.
	token atomic.Pointer[string]
}

func (l *login) dialOptions() []grpc.DialOption {
	if l.user == "" {
		return nil
	}
	return []grpc.DialOption{grpc.WithChainUnaryInterceptor(l.unary), grpc.WithChainStreamInterceptor(l.stream)}
}

// renew replaces a token, unless another call has done so.
func (l *login) renew(ctx context.Context, conn *grpc.ClientConn, stale *string) error {
	l.renewing.Lock()
	defer l.renewing.Unlock()
	if l.token.Load() != stale {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reply, err := pb.NewAuthClient(conn).Authenticate(ctx, &pb.AuthenticateRequest{Name: l.user, Password: l.password})
	if err != nil && !errors.Is(rpctypes.Error(err), rpctypes.ErrAuthNotEnabled) {
		return err
	}
	l.token.Store(new(reply.GetToken()))
	return nil
}

func withToken(ctx context.Context, token *string) context.Context {
	if token == nil || *token == "" {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, *token)
}

func (l *login) unary(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if method == pb.Auth_Authenticate_FullMethodName {
		return invoke(ctx, method, request, reply, conn, options...)
	}
	token := l.token.Load()
	if token != nil {
		err := invoke(withToken(ctx, token), method, request, reply, conn, options...)
		if known := rpctypes.Error(err); !errors.Is(known, rpctypes.ErrInvalidAuthToken) && !errors.Is(known, rpctypes.ErrAuthOldRevision) && !errors.Is(known, rpctypes.ErrUserEmpty) {
			return err
		}
	}
	if err := l.renew(ctx, conn, token); err != nil {
		return err
	}
	return invoke(withToken(ctx, l.token.Load()), method, request, reply, conn, options...)
}

// stream takes the token as it is, since the calls around it keep that fresh.
func (l *login) stream(ctx context.Context, about *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	return open(withToken(ctx, l.token.Load()), about, conn, method, options...)
}
