package fence

import (
	"bytes"
	"cmp"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"
)

// rewrite returns a request as it is under the prefix. It changes nothing in the one that it is
// given, which may be sent again.
func (f *Fence) rewrite(request any) (_ any, err error) {
	switch r := request.(type) {
	case *pb.RangeRequest:
		return f.rangeOf(r)
	case *pb.PutRequest:
		return f.putOf(r)
	case *pb.DeleteRangeRequest:
		return f.deleteOf(r)
	case *pb.TxnRequest:
		return f.txnOf(r)
	case *pb.WatchRequest:
		r = proto.CloneOf(r)
		if create := r.GetCreateRequest(); create != nil {
			// A watch is the one call for which an empty key is the least one.
			create.Key, create.RangeEnd, err = f.span([]byte(cmp.Or(string(create.Key), "\x00")), create.RangeEnd)
		}
		return r, err
	case *pb.LeaseGrantRequest:
		if n := f.granted.Add(1); n <= mostLeases {
			return &pb.LeaseGrantRequest{TTL: r.TTL, ID: f.Lease(n)}, nil
		}
		return nil, refusal("so many leases")
	case *pb.LeaseRevokeRequest:
		return r, f.checkLease(r.ID)
	case *pb.LeaseTimeToLiveRequest:
		return r, f.checkLease(r.ID)
	case *pb.LeaseLeasesRequest, *pb.MemberListRequest, *pb.StatusRequest, *pb.AuthenticateRequest:
		return r, nil
	}
	return nil, refusal("such a request")
}

// checkLease treats another's lease as one that does not exist. No lease has the ID 0.
func (f *Fence) checkLease(id int64) error {
	if id != 0 && !f.Owns(id) {
		return rpctypes.ErrGRPCLeaseNotFound
	}
	return nil
}

// span moves a key or a range under the prefix. Whatever lies between two keys that begin with it does so too.
func (f *Fence) span(key, end []byte) (_, _ []byte, err error) {
	if len(key) == 0 {
		return nil, nil, rpctypes.ErrGRPCEmptyKey
	}
	key = append([]byte(f.prefix), key...)
	switch string(end) {
	case "":
		return key, nil, nil
	case "\x00": // To etcd that is no end.
		return key, []byte(clientv3.GetPrefixRangeEnd(f.prefix)), nil
	}
	return key, append([]byte(f.prefix), end...), nil
}

func (f *Fence) rangeOf(r *pb.RangeRequest) (_ *pb.RangeRequest, err error) {
	r = proto.CloneOf(r)
	r.Key, r.RangeEnd, err = f.span(r.Key, r.RangeEnd)
	return r, err
}

func (f *Fence) deleteOf(r *pb.DeleteRangeRequest) (*pb.DeleteRangeRequest, error) {
	key, end, err := f.span(r.Key, r.RangeEnd)
	return &pb.DeleteRangeRequest{Key: key, RangeEnd: end, PrevKv: r.PrevKv}, err
}

// putOf does not copy the value.
func (f *Fence) putOf(r *pb.PutRequest) (*pb.PutRequest, error) {
	key, _, err := f.span(r.Key, nil)
	return &pb.PutRequest{Key: key, Value: r.Value, Lease: r.Lease, PrevKv: r.PrevKv, IgnoreValue: r.IgnoreValue, IgnoreLease: r.IgnoreLease},
		cmp.Or(err, f.checkLease(r.Lease))
}

func (f *Fence) txnOf(r *pb.TxnRequest) (_ *pb.TxnRequest, err error) {
	txn := &pb.TxnRequest{}
	for _, compare := range r.Compare {
		compare = proto.CloneOf(compare)
		if compare.Key, compare.RangeEnd, err = f.span(compare.Key, compare.RangeEnd); err != nil {
			return nil, err
		}
		txn.Compare = append(txn.Compare, compare)
	}
	if txn.Success, err = f.branchOf(r.Success); err == nil {
		txn.Failure, err = f.branchOf(r.Failure)
	}
	return txn, err
}

func (f *Fence) branchOf(ops []*pb.RequestOp) (branch []*pb.RequestOp, err error) {
	for _, op := range ops {
		moved := &pb.RequestOp{}
		switch r := op.GetRequest().(type) {
		case *pb.RequestOp_RequestRange:
			inner := &pb.RequestOp_RequestRange{}
			inner.RequestRange, err = f.rangeOf(r.RequestRange)
			moved.Request = inner
		case *pb.RequestOp_RequestPut:
			inner := &pb.RequestOp_RequestPut{}
			inner.RequestPut, err = f.putOf(r.RequestPut)
			moved.Request = inner
		case *pb.RequestOp_RequestDeleteRange:
			inner := &pb.RequestOp_RequestDeleteRange{}
			inner.RequestDeleteRange, err = f.deleteOf(r.RequestDeleteRange)
			moved.Request = inner
		case *pb.RequestOp_RequestTxn:
			inner := &pb.RequestOp_RequestTxn{}
			inner.RequestTxn, err = f.txnOf(r.RequestTxn)
			moved.Request = inner
		default:
			err = refusal("such an operation")
		}
		if err != nil {
			return nil, err
		}
		branch = append(branch, moved)
	}
	return branch, nil
}

// strip takes the prefix off the keys of a reply.
func (f *Fence) strip(reply any) {
	switch r := reply.(type) {
	case *pb.RangeResponse:
		f.stripPairs(r.GetKvs()...)
	case *pb.RangeStreamResponse:
		f.stripPairs(r.GetRangeResponse().GetKvs()...)
	case *pb.PutResponse:
		f.stripPairs(r.GetPrevKv())
	case *pb.DeleteRangeResponse:
		f.stripPairs(r.GetPrevKvs()...)
	case *pb.TxnResponse:
		for _, op := range r.GetResponses() {
			f.strip(op.GetResponseRange())
			f.strip(op.GetResponsePut())
			f.strip(op.GetResponseDeleteRange())
			f.strip(op.GetResponseTxn())
		}
	case *pb.WatchResponse:
		for _, event := range r.Events {
			f.stripPairs(event.Kv, event.PrevKv)
		}
	}
}

func (f *Fence) stripPairs(pairs ...*mvccpb.KeyValue) {
	for _, pair := range pairs {
		if pair != nil {
			pair.Key = bytes.TrimPrefix(pair.Key, []byte(f.prefix))
		}
	}
}
