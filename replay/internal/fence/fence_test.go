package fence

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"pgregory.net/rapid"

	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/replay/internal/wire"
)

func TestMain(m *testing.M) {
	server.BecomeChild()
	_ = flag.Set("rapid.seed", "1") // The command line may give another.
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

const prefix = Root + "0123456789abcdef0123/"

var keys = rapid.OneOf(
	rapid.SampledFrom([][]byte{nil, {0}, {0, 0}, {0xff}, {0xff, 0xff}, []byte("/"), []byte("../"), []byte("/registry/"), []byte("/registry0"), []byte("/registry/pods/a"), []byte(prefix), []byte(Root)}),
	rapid.SliceOfN(rapid.Byte(), 1, 3))

func drawOp(t *rapid.T, depth int) *pb.RequestOp {
	key, end := keys.Draw(t, "key"), keys.Draw(t, "end")
	switch rapid.IntRange(0, 2+min(depth, 1)).Draw(t, "kind") {
	case 0:
		return &pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: key, Value: []byte("run"), PrevKv: true}}}
	case 1:
		return &pb.RequestOp{Request: &pb.RequestOp_RequestRange{RequestRange: &pb.RangeRequest{Key: key, RangeEnd: end}}}
	case 2:
		return &pb.RequestOp{Request: &pb.RequestOp_RequestDeleteRange{RequestDeleteRange: &pb.DeleteRangeRequest{Key: key, RangeEnd: end, PrevKv: true}}}
	}
	branch := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) *pb.RequestOp { return drawOp(t, depth-1) }), 0, 2)
	return &pb.RequestOp{Request: &pb.RequestOp_RequestTxn{RequestTxn: &pb.TxnRequest{
		Compare: []*pb.Compare{{Key: key, RangeEnd: end, Target: pb.Compare_VERSION, TargetUnion: &pb.Compare_Version{}}},
		Success: branch.Draw(t, "success"), Failure: branch.Draw(t, "failure"),
	}}}
}

// callOf makes a call of its own of an operation.
func callOf(op *pb.RequestOp) (method string, request, reply proto.Message) {
	switch {
	case op.GetRequestPut() != nil:
		return pb.KV_Put_FullMethodName, op.GetRequestPut(), &pb.PutResponse{}
	case op.GetRequestRange() != nil:
		return pb.KV_Range_FullMethodName, op.GetRequestRange(), &pb.RangeResponse{}
	case op.GetRequestDeleteRange() != nil:
		return pb.KV_DeleteRange_FullMethodName, op.GetRequestDeleteRange(), &pb.DeleteRangeResponse{}
	}
	return pb.KV_Txn_FullMethodName, op.GetRequestTxn(), &pb.TxnResponse{}
}

// walk visits a message and all inside it. It knows nothing of etcd's, so it finds what rewrite forgets.
func walk(m protoreflect.Message, visit func(protoreflect.Message)) {
	visit(m)
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if field.Message() != nil && field.IsList() {
			for i := range value.List().Len() {
				walk(value.List().Get(i).Message(), visit)
			}
		} else if field.Message() != nil {
			walk(value.Message(), visit)
		}
		return true
	})
}

func TestNoKeyOrRangeEscapesThePrefix(t *testing.T) {
	f, passed := around(prefix), 0
	for range 10 {
		rapid.Check(t, func(t *rapid.T) {
			method, request, _ := callOf(drawOp(t, 3))
			if rapid.IntRange(0, 4).Draw(t, "watch") == 4 {
				create := &pb.WatchCreateRequest{Key: keys.Draw(t, "key"), RangeEnd: keys.Draw(t, "end")}
				method, request = pb.Watch_Watch_FullMethodName, &pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: create}}
			}
			given := proto.Clone(request)
			sent, err := f.confined(method, request)
			if !proto.Equal(given, request) {
				t.Fatalf("the caller's request became %v", request)
			} else if errors.Is(err, rpctypes.ErrGRPCEmptyKey) {
				return
			} else if err != nil {
				t.Fatal(err)
			}
			passed++
			walk(sent.(proto.Message).ProtoReflect(), func(m protoreflect.Message) {
				if field := m.Descriptor().Fields().ByName("key"); field != nil && !bytes.HasPrefix(m.Get(field).Bytes(), []byte(prefix)) {
					t.Fatalf("a key escapes in %v", sent)
				}
				if field := m.Descriptor().Fields().ByName("range_end"); field != nil {
					if end := string(m.Get(field).Bytes()); end != "" && !strings.HasPrefix(end, prefix) && end != Root+"0123456789abcdef01230" {
						t.Fatalf("a range escapes in %v", sent)
					}
				}
			})
		})
	}
	if passed < 500 {
		t.Errorf("only %d of 1000 requests were let through", passed)
	}
}

// start returns a connection to a new etcd, and another behind f, which may be nil.
func start(t *testing.T, f *Fence) (open, fenced *clientv3.Client) {
	t.Helper()
	etcd, err := server.Start(t.Context(), server.Config{Dir: t.TempDir(), ExtraFlags: []string{"unsafe-no-fsync=true", "heartbeat-interval=10", "election-timeout=100"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = etcd.Stop() })
	dial := func(options ...grpc.DialOption) *clientv3.Client {
		conn, err := wire.Dial(wire.Config{Endpoints: []string{etcd.Endpoint}, TLS: etcd.TLS, Options: options})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Client.Close() })
		return conn.Client
	}
	if f == nil {
		return dial(), nil
	}
	return dial(), dial(f.DialOptions()...)
}

// gist is a reply without what differs between two stores.
func gist(reply proto.Message) string {
	walk(reply.ProtoReflect(), func(m protoreflect.Message) {
		for _, name := range []protoreflect.Name{"header", "create_revision", "mod_revision"} {
			if field := m.Descriptor().Fields().ByName(name); field != nil {
				m.Clear(field)
			}
		}
	})
	return fmt.Sprint(reply)
}

func TestBehindTheFenceAUsedEtcdIsAnEmptyOne(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	owner, fenced := start(t, around(prefix))
	empty, _ := start(t, nil)
	others := []string{"\x00", "/", Root, prefix[:len(prefix)-1], prefix[:len(prefix)-1] + ".\xff", prefix[:len(prefix)-1] + "0", "/registry/", "/registry/pods/a", "\xff", "\xff\xff"}
	for _, key := range others {
		if _, err := owner.Put(ctx, key, "theirs"); err != nil {
			t.Fatal(err)
		}
	}
	events := fenced.Watch(ctx, "", clientv3.WithFromKey(), clientv3.WithRev(1))
	for range 3 {
		rapid.Check(t, func(t *rapid.T) {
			method, request, got := callOf(drawOp(t, 2))
			want := proto.Clone(got)
			err, wantErr := fenced.ActiveConnection().Invoke(ctx, method, request, got), empty.ActiveConnection().Invoke(ctx, method, request, want)
			// etcd's check for a key that a Txn writes twice does not know a range without an end.
			if errors.Is(err, rpctypes.ErrGRPCDuplicateKey) && wantErr == nil {
				_, _ = empty.Delete(ctx, "", clientv3.WithFromKey())
				_, _ = fenced.Delete(ctx, "", clientv3.WithFromKey())
			} else if (err == nil) != (wantErr == nil) || gist(got) != gist(want) {
				t.Fatalf("%v gave %v (%v), and on an empty etcd %v (%v)", request, got, err, want, wantErr)
			}
		})
	}
	if _, err := fenced.Put(ctx, "the last", "run"); err != nil {
		t.Fatal(err)
	}
	for last := ""; last != "the last"; {
		for _, event := range (<-events).Events {
			if last = string(event.Kv.Key); string(event.Kv.Value) == "theirs" || strings.HasSuffix(last, "/the last") {
				t.Fatalf("a watch heard of %q", last)
			}
		}
	}
	all, err := owner.Get(ctx, "", clientv3.WithFromKey())
	if err != nil {
		t.Fatal(err)
	}
	var outside []string
	for _, pair := range all.Kvs {
		if !bytes.HasPrefix(pair.Key, []byte(prefix)) {
			if outside = append(outside, string(pair.Key)); pair.ModRevision != int64(1+len(outside)) {
				t.Errorf("%q was written", pair.Key)
			}
		}
	}
	if fmt.Sprint(outside) != fmt.Sprint(others) {
		t.Errorf("outside the prefix are %q", outside)
	}
}

func TestOnlyHarmlessCallsLeave(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	owner, fenced := start(t, New())
	var passed []string
	for _, service := range []grpc.ServiceDesc{pb.KV_ServiceDesc, pb.Watch_ServiceDesc, pb.Lease_ServiceDesc, pb.Cluster_ServiceDesc, pb.Maintenance_ServiceDesc, pb.Auth_ServiceDesc} {
		for _, method := range service.Methods {
			name := "/" + service.ServiceName + "/" + method.MethodName
			request := any(&pb.StatusRequest{})
			if own, ok := allowed[name]; ok {
				request = own.(proto.Message).ProtoReflect().Type().New().Interface()
			}
			if err := fenced.ActiveConnection().Invoke(ctx, name, request, &pb.AuthEnableResponse{}); !strings.Contains(fmt.Sprint(err), "replay never sends") {
				passed = append(passed, method.MethodName)
			}
		}
		for _, stream := range service.Streams {
			if _, err := fenced.ActiveConnection().NewStream(ctx, &stream, "/"+service.ServiceName+"/"+stream.StreamName); err == nil {
				passed = append(passed, stream.StreamName)
			}
		}
	}
	if got := strings.Join(passed, " "); got != "Range Put DeleteRange Txn RangeStream Watch LeaseGrant LeaseRevoke LeaseTimeToLive LeaseLeases MemberList Status Authenticate" {
		t.Errorf("these left: %s", got)
	}
	// client/v3 dials anew for this one.
	if _, err := fenced.Defragment(ctx, fenced.Endpoints()[0]); status.Code(err) != codes.FailedPrecondition {
		t.Errorf("a defragmentation gave %v", err)
	}
	// On the wire this message is the range from a to z.
	if err := fenced.ActiveConnection().Invoke(ctx, pb.KV_DeleteRange_FullMethodName, &pb.AuthenticateRequest{Name: "a", Password: "z"}, &pb.DeleteRangeResponse{}); err == nil {
		t.Error("a call with another's message left")
	}

	theirs, err := owner.Grant(ctx, 600)
	own, ownErr := fenced.Grant(ctx, 600)
	if err := errors.Join(err, ownErr); err != nil {
		t.Fatal(err)
	}
	for id, want := range map[clientv3.LeaseID]error{theirs.ID: rpctypes.ErrLeaseNotFound, own.ID: nil} {
		_, putErr := fenced.Put(ctx, "k", "", clientv3.WithLease(id))
		_, txnErr := fenced.Txn(ctx).Else(clientv3.OpTxn(nil, []clientv3.Op{clientv3.OpPut("k", "", clientv3.WithLease(id))}, nil)).Commit()
		_, revokeErr := fenced.Revoke(ctx, id)
		if !errors.Is(putErr, want) || !errors.Is(txnErr, want) || !errors.Is(revokeErr, want) {
			t.Errorf("lease %x gave %v, %v and %v, want %v", id, putErr, txnErr, revokeErr, want)
		}
	}
}

func TestOnlyARunsPrefixIsReopened(t *testing.T) {
	for _, wrong := range []string{"", "/", "/registry/", Root, prefix[:len(prefix)-1], prefix + "a", prefix + "\n", "/registry" + prefix, strings.ToUpper(prefix)} {
		if _, err := Reopen(wrong); err == nil {
			t.Errorf("%q was taken", wrong)
		}
	}
	first, second := New(), New()
	again, err := Reopen(first.Prefix())
	if err != nil || !again.Owns(first.Lease(7)) || again.Owns(second.Lease(7)) || first.Owns(first.Lease(7)) {
		t.Errorf("leases are not told apart (%v)", err)
	}
}
