// Package fence is all that stands between a plan, with its real /registry keys and compactions, and
// a cluster that somebody depends on. It is a pair of gRPC interceptors, so it holds for whoever uses
// the connection, and it lets out only what it knows: keys under the run's prefix, the run's own
// leases, and a few calls that change nothing.
//
// client/v3/namespace does not fit. It wraps the layer that package wire leaves out, and passes on
// Compact, any lease's Revoke, and every call that is no KV, Watch or Lease.
package fence

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"reflect"
	"regexp"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Root is what every run's prefix begins with, so that a role can be granted just that.
const Root = "/etcd-replay/"

// A lease's ID is a hash of the prefix, and in its last leaseBits a count from 1.
const leaseBits, mostLeases = 24, 1<<24 - 1

var prefixPattern = regexp.MustCompile("^" + Root + "[0-9a-f]{20}/")

// Fence confines the connections of one run.
type Fence struct {
	prefix    string
	leaseBase int64
	// granted counts the lease IDs that were given out. A reopened fence does not know, and owns them all.
	granted    atomic.Int64
	reopened   bool
	unanswered atomic.Bool
}

// New returns a fence with a fresh prefix.
func New() *Fence {
	var random [10]byte
	_, _ = rand.Read(random[:]) // It cannot fail.
	return around(fmt.Sprintf("%s%x/", Root, random))
}

// Reopen returns the fence of an earlier run. It takes no prefix that New could not have made.
func Reopen(prefix string) (*Fence, error) {
	if prefix == "" || PrefixOf(prefix) != prefix {
		return nil, fmt.Errorf("%q is not the prefix of a run, which is %s, 20 hex digits and a slash", prefix, Root)
	}
	f := around(prefix)
	f.reopened = true
	f.unanswered.Store(true)
	return f, nil
}

func around(prefix string) *Fence {
	sum := sha256.Sum256([]byte(prefix))
	return &Fence{prefix: prefix, leaseBase: int64(binary.BigEndian.Uint64(sum[:])>>1) &^ mostLeases}
}

// PrefixOf returns the prefix of the run that wrote a key, or "" if none did.
func PrefixOf(key string) string { return prefixPattern.FindString(key) }

// Prefix is what every key that passes the fence begins with.
func (f *Fence) Prefix() string { return f.prefix }

// Lease returns the ID of the run's nth lease, from 1.
func (f *Fence) Lease(n int64) int64 { return f.leaseBase | n&mostLeases }

// Granted is the number of leases that were asked for through this fence.
func (f *Fence) Granted() int64 { return min(f.granted.Load(), mostLeases) }

// Owns reports whether a lease is the run's.
func (f *Fence) Owns(id int64) bool {
	n := id & mostLeases
	return id>>leaseBits == f.leaseBase>>leaseBits && n > 0 && (f.reopened || n <= f.granted.Load())
}

// Unanswered reports whether a write got no answer, and so may yet be applied.
func (f *Fence) Unanswered() bool { return f.unanswered.Load() }

// DialOptions put a connection behind the fence.
func (f *Fence) DialOptions() []grpc.DialOption {
	return []grpc.DialOption{grpc.WithChainUnaryInterceptor(f.unary), grpc.WithChainStreamInterceptor(f.stream)}
}

// allowed has the methods that may leave, each with the one message that it may carry.
var allowed = map[string]any{
	pb.KV_Range_FullMethodName:              (*pb.RangeRequest)(nil),
	pb.KV_RangeStream_FullMethodName:        (*pb.RangeRequest)(nil),
	pb.KV_Put_FullMethodName:                (*pb.PutRequest)(nil),
	pb.KV_DeleteRange_FullMethodName:        (*pb.DeleteRangeRequest)(nil),
	pb.KV_Txn_FullMethodName:                (*pb.TxnRequest)(nil),
	pb.Watch_Watch_FullMethodName:           (*pb.WatchRequest)(nil),
	pb.Lease_LeaseGrant_FullMethodName:      (*pb.LeaseGrantRequest)(nil),
	pb.Lease_LeaseRevoke_FullMethodName:     (*pb.LeaseRevokeRequest)(nil),
	pb.Lease_LeaseTimeToLive_FullMethodName: (*pb.LeaseTimeToLiveRequest)(nil),
	pb.Lease_LeaseLeases_FullMethodName:     (*pb.LeaseLeasesRequest)(nil),
	pb.Cluster_MemberList_FullMethodName:    (*pb.MemberListRequest)(nil),
	pb.Maintenance_Status_FullMethodName:    (*pb.StatusRequest)(nil),
	pb.Auth_Authenticate_FullMethodName:     (*pb.AuthenticateRequest)(nil),
}

func refusal(what any) error {
	return status.Errorf(codes.FailedPrecondition, "replay never sends %v to a cluster that already runs", what)
}

// confined returns what may be sent in a request's place.
func (f *Fence) confined(method string, request any) (any, error) {
	if look, ok := request.(peek); ok && method == pb.KV_Range_FullMethodName {
		return &pb.RangeRequest{Key: []byte(look.from), RangeEnd: []byte(look.to), Limit: 1, KeysOnly: true}, nil
	}
	if message, ok := allowed[method]; !ok || reflect.TypeOf(request) != reflect.TypeOf(message) {
		return nil, refusal(method)
	}
	return f.rewrite(request)
}

func (f *Fence) unary(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	sent, err := f.confined(method, request)
	if err != nil {
		return err
	}
	err = invoke(ctx, method, sent, reply, conn, options...)
	switch request.(type) {
	case peek:
		return err
	case *pb.PutRequest, *pb.TxnRequest, *pb.LeaseGrantRequest:
		if err != nil {
			f.unanswered.Store(true)
		}
	}
	f.strip(reply)
	return err
}

func (f *Fence) stream(ctx context.Context, about *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	if _, ok := allowed[method]; !ok {
		return nil, refusal(method)
	}
	stream, err := open(ctx, about, conn, method, options...)
	if err != nil {
		return nil, err
	}
	return fencedStream{stream, f, method}, nil
}

type fencedStream struct {
	grpc.ClientStream
	fence  *Fence
	method string
}

func (s fencedStream) SendMsg(request any) error {
	sent, err := s.fence.confined(s.method, request)
	if err != nil {
		return err
	}
	return s.ClientStream.SendMsg(sent)
}

func (s fencedStream) RecvMsg(reply any) error {
	err := s.ClientStream.RecvMsg(reply)
	s.fence.strip(reply)
	return err
}

type peek struct{ from, to string }

// FirstKey returns the name of the first key in a range of the whole store, or "". It is the one look
// over the fence, by which a cluster is known to be in use. It reads no value.
func FirstKey(ctx context.Context, fenced *grpc.ClientConn, from, to string) (string, error) {
	var reply pb.RangeResponse
	if err := fenced.Invoke(ctx, pb.KV_Range_FullMethodName, peek{from, to}, &reply); err != nil || len(reply.Kvs) == 0 {
		return "", err
	}
	return string(reply.Kvs[0].Key), nil
}
