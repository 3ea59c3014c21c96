package main

import (
	"context"
	"crypto/tls"
	"math"
	"runtime"
	"runtime/debug"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/etcdreplay/etcd-replay/replay/internal/wire"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// beFloor is the least that a job can cost on one of client/v3's connections. Its requests are
// encoded once, no reply is looked at, nothing is timed or recorded, and Go's runtime is set for
// thrift, on one core and with few collections.
func (j *job) beFloor(ctx context.Context, credentials *tls.Config) error {
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(400)
	method, encoded := pb.KV_Range_FullMethodName, make([]mem.BufferSlice, keySpace)
	for i := range encoded {
		var request proto.Message = &pb.RangeRequest{Key: []byte(j.Key), RangeEnd: []byte(j.RangeEnd)}
		if j.Op == scenarios.OpPut {
			method, request = pb.KV_Put_FullMethodName, &pb.PutRequest{Key: putKey(i), Value: make([]byte, valueSize)}
		}
		bytes, err := proto.Marshal(request)
		if err != nil {
			return err
		}
		encoded[i] = mem.BufferSlice{mem.SliceBuffer(bytes)}
	}
	conn, err := wire.Dial(wire.Config{Endpoints: []string{j.Endpoint}, TLS: credentials})
	if err != nil {
		return err
	}
	defer conn.Client.Close()
	options := []grpc.CallOption{grpc.WaitForReady(true), grpc.MaxCallRecvMsgSize(math.MaxInt32), grpc.ForceCodecV2(blind{})}
	var sent atomic.Int64
	var group errgroup.Group
	for range clients {
		group.Go(func() (err error) {
			for i := int(sent.Add(1)); i <= j.Count && err == nil; i = int(sent.Add(1)) {
				err = conn.Client.ActiveConnection().Invoke(ctx, method, &encoded[i%keySpace], nil, options...)
			}
			return err
		})
	}
	return group.Wait()
}

// blind is a codec that does nothing.
type blind struct{}

func (blind) Name() string                                 { return "" }
func (blind) Marshal(request any) (mem.BufferSlice, error) { return *request.(*mem.BufferSlice), nil }
func (blind) Unmarshal(mem.BufferSlice, any) error         { return nil }
