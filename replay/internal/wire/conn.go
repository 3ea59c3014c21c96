// Package wire talks to etcd as client/v3 does, without decoding values. It uses client/v3's
// connections, retry rules and messages, and leaves out the layer above them.
package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/peer"
)

// A stream's window is how much etcd may send that has not been read. It is fixed because gRPC
// otherwise pings the server after replies to size it, which costs CPU and does nothing on loopback.
const (
	wideWindow   = 16 << 20
	narrowWindow = 64 << 10
)

// Config says where to connect, and how.
type Config struct {
	// Endpoints are taken in turn, as kube-apiserver's client takes them.
	Endpoints []string
	TLS       *tls.Config
	// MaxSend is the size of the largest request.
	MaxSend int
	// Narrow makes etcd feel at once that a stream is not being read.
	Narrow bool
	// Options are added to the connection's own.
	Options []grpc.DialOption
}

// Conn is one connection. Its errors are those that client/v3 would return.
type Conn struct {
	// Client is on the same connection, and decodes replies in full.
	Client *clientv3.Client

	kv      pb.KVClient
	options []grpc.CallOption
}

// Dial returns a connection, which is made when it is first used.
func Dial(config Config) (*Conn, error) {
	window := int32(wideWindow)
	if config.Narrow {
		window = narrowWindow
	}
	settings := clientv3.Config{
		Endpoints: config.Endpoints, TLS: config.TLS, Logger: zap.NewNop(), MaxCallSendMsgSize: config.MaxSend,
		DialOptions: []grpc.DialOption{
			grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(wideWindow),
			grpc.WithNoProxy(), grpc.WithIdleTimeout(0),
			// TLS has a buffer of its own, and a second one would copy every byte once more.
			grpc.WithReadBufferSize(0), experimental.WithBufferPool(&buffers),
		},
	}
	settings.DialOptions = append(settings.DialOptions, config.Options...)
	if len(config.Endpoints) > 1 {
		spread(&settings)
	}
	client, err := clientv3.New(settings)
	if err != nil {
		return nil, err
	}
	return &Conn{Client: client, kv: clientv3.RetryKVClient(client), options: []grpc.CallOption{
		grpc.WaitForReady(true), grpc.MaxCallSendMsgSize(config.MaxSend), grpc.MaxCallRecvMsgSize(math.MaxInt32),
		grpc.ForceCodecV2(codec{}),
	}}, nil
}

// Range returns a reply whose Kvs hold only the last pair, and of that its key and mod revision.
func (c *Conn) Range(ctx context.Context, request *pb.RangeRequest) (*pb.RangeResponse, error) {
	reply, err := c.kv.Range(ctx, request, c.options...)
	return reply, clientv3.ContextError(ctx, err)
}

// RangeStream reads a list to its end, and returns the revision in its header.
func (c *Conn) RangeStream(ctx context.Context, request *pb.RangeRequest) (revision int64, err error) {
	var far peer.Peer
	defer noteFarEnd(ctx, &far)
	chunks, err := c.kv.RangeStream(ctx, request, append(slices.Clip(c.options), grpc.Peer(&far))...)
	for err == nil {
		var chunk *pb.RangeStreamResponse
		chunk, err = chunks.Recv()
		revision = max(revision, chunk.GetRangeResponse().GetHeader().GetRevision())
	}
	if errors.Is(err, io.EOF) {
		return revision, nil
	}
	return revision, clientv3.ContextError(ctx, err)
}

// Put sends a Put.
func (c *Conn) Put(ctx context.Context, request *pb.PutRequest) (*pb.PutResponse, error) {
	reply, err := c.kv.Put(ctx, request, c.options...)
	return reply, clientv3.ContextError(ctx, err)
}

// Delete sends a DeleteRange.
func (c *Conn) Delete(ctx context.Context, request *pb.DeleteRangeRequest) (*pb.DeleteRangeResponse, error) {
	reply, err := c.kv.DeleteRange(ctx, request, c.options...)
	return reply, clientv3.ContextError(ctx, err)
}

// Txn returns a reply whose reads are cut down as those of [Conn.Range] are.
func (c *Conn) Txn(ctx context.Context, request *pb.TxnRequest) (*pb.TxnResponse, error) {
	reply, err := c.kv.Txn(ctx, request, c.options...)
	return reply, clientv3.ContextError(ctx, err)
}

// Status asks on this connection, where client/v3 would dial another while the clock runs.
func (c *Conn) Status(ctx context.Context) (*pb.StatusResponse, error) {
	reply, err := clientv3.RetryMaintenanceClient(c.Client, c.Client.ActiveConnection()).Status(ctx, &pb.StatusRequest{}, c.options...)
	return reply, clientv3.ContextError(ctx, err)
}
