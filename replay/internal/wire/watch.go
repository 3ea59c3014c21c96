package wire

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// reopenAfter is the wait before a broken stream is opened again.
const reopenAfter = 10 * time.Millisecond

// Watch is a watch as kube-apiserver's cache opens it. Its functions are called on the goroutine
// that reads its stream, so nothing more is read until they return.
type Watch struct {
	Key, End string
	// From is the first revision that is wanted, above 0. It moves on as the watch hears of more.
	From   int64
	PrevKV bool
	// Heard is given the revision of each event in a response. It must not keep the slice.
	Heard func(revisions []int64)
	// Ended is told why no more will be heard.
	Ended func(error)
	// Compacted is the revision of the compaction that has ended it, if one has.
	Compacted int64

	// opened is nil once etcd has first answered.
	opened chan error
}

// Stream carries watches by client/v3's rules: it asks for a leader, creates one watch at a time,
// and after a broken connection resumes each where it was. Unlike client/v3 it keeps no queue of events.
type Stream struct {
	conn *Conn
	ctx  context.Context

	mu      sync.Mutex
	running bool
	// sending is nil while there is no gRPC stream, and asked counts the requests for progress meanwhile.
	sending grpc.ClientStream
	asked   int
	// The first of waiting has been sent, if there is a gRPC stream.
	waiting []*Watch
	open    map[int64]*Watch
}

// NewStream returns a stream that opens when it is first used, and ends with ctx.
func (c *Conn) NewStream(ctx context.Context) *Stream {
	return &Stream{conn: c, ctx: clientv3.WithRequireLeader(ctx), open: map[int64]*Watch{}}
}

// Watch returns when etcd has confirmed w. If ctx ends first, w is still opened.
func (s *Stream) Watch(ctx context.Context, w *Watch) error {
	opened := make(chan error, 1)
	s.mu.Lock()
	w.opened = opened
	if s.waiting = append(s.waiting, w); len(s.waiting) == 1 {
		s.createNext()
	}
	s.start()
	s.mu.Unlock()
	select {
	case err := <-opened:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// RequestProgress asks etcd to say how far the stream's watches are, and does not wait for that.
func (s *Stream) RequestProgress() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked++
	s.askProgress()
	s.start()
}

func (s *Stream) start() {
	if !s.running {
		s.running = true
		go s.run()
	}
}

// createNext and askProgress drop an error, which the reader gets too.
func (s *Stream) createNext() {
	if s.sending != nil && len(s.waiting) > 0 {
		w := s.waiting[0]
		_ = s.sending.SendMsg(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: &pb.WatchCreateRequest{
			Key: []byte(w.Key), RangeEnd: []byte(w.End), StartRevision: w.From, ProgressNotify: true, PrevKv: w.PrevKV,
		}}})
	}
}

func (s *Stream) askProgress() {
	for ; s.sending != nil && s.asked > 0; s.asked-- {
		_ = s.sending.SendMsg(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_ProgressRequest{ProgressRequest: &pb.WatchProgressRequest{}}})
	}
}

func (s *Stream) run() {
	for {
		err := s.read()
		code := status.Code(err)
		err = clientv3.ContextError(s.ctx, err)
		// A member without a leader is unavailable too. kube-apiserver then watches again, on the next.
		over := s.ctx.Err() != nil || code != codes.Unavailable && code != codes.Internal

		s.mu.Lock()
		all := slices.AppendSeq(s.waiting, maps.Values(s.open))
		clear(s.open)
		s.sending, s.waiting = nil, all
		if over {
			s.running, s.waiting = false, nil
		}
		s.mu.Unlock()
		if over {
			for _, w := range all {
				w.end(err)
			}
			return
		}
		time.Sleep(reopenAfter)
	}
}

// read opens a gRPC stream, and returns when that has failed.
func (s *Stream) read() error {
	stream, err := pb.NewWatchClient(s.conn.Client.ActiveConnection()).Watch(s.ctx, s.conn.options...)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.sending = stream
	s.createNext()
	s.askProgress()
	s.mu.Unlock()
	var reply watchReply
	for {
		if err := stream.RecvMsg(&reply); err != nil {
			return err
		}
		w, err := s.place(&reply)
		switch {
		case w == nil:
		case err != nil:
			w.end(err)
		case reply.created:
			w.confirm(nil)
		case len(reply.events) > 0:
			w.Heard(reply.events)
		}
	}
}

// place notes what a reply says of the stream. It returns the watch that the reply is for, if
// there is one, and why etcd has ended it.
func (s *Stream) place(reply *watchReply) (*Watch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.open[reply.id]
	switch {
	case reply.created && len(s.waiting) > 0:
		w, s.waiting = s.waiting[0], s.waiting[1:]
		s.open[reply.id] = w
		s.createNext()
	case reply.id == clientv3.InvalidWatchID:
		for _, each := range s.open {
			each.From = reply.revision + 1
		}
	case w != nil && len(reply.events) > 0:
		w.From = reply.events[len(reply.events)-1] + 1
	case w != nil:
		w.From = reply.revision + 1
	}
	switch {
	case reply.compacted != 0:
		if w != nil {
			w.Compacted = reply.compacted
		}
		delete(s.open, reply.id)
		return w, rpctypes.ErrCompacted
	case reply.canceled:
		delete(s.open, reply.id)
		return w, errors.New("etcd cancelled it: " + reply.reason)
	}
	return w, nil
}

func (w *Watch) confirm(err error) {
	if w.opened != nil {
		w.opened <- err
		w.opened = nil
	}
}

func (w *Watch) end(err error) {
	w.Ended(err)
	w.confirm(err)
}
