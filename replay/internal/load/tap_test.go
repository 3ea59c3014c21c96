package load

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"

	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// The HTTP statuses that gRPC takes for these codes.
const (
	unavailable   = http.StatusServiceUnavailable
	unimplemented = http.StatusNotFound
)

// tap stands before a real etcd, and notes every message that passes on its way there.
type tap struct {
	URL string

	mu       sync.Mutex
	sent     []message
	refusals map[string][]int
	// cutWatches breaks the latest watch stream.
	cutWatches func()
}

type message struct {
	Method string
	Header http.Header
	Body   []byte
}

func newTap(t *testing.T, etcd *server.Server) *tap {
	t.Helper()
	target, err := url.Parse(etcd.Endpoint)
	if err != nil {
		t.Fatal(err)
	}
	proxy := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: &http.Transport{TLSClientConfig: etcd.TLS.Clone(), ForceAttemptHTTP2: true},
		ErrorLog:  log.New(io.Discard, "", 0),
	}
	w := &tap{refusals: map[string][]int{}}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		r = r.WithContext(ctx)
		r.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(r.Body, &splitter{tap: w, request: r}), r.Body}
		if status := w.admit(r.URL.Path, func() { cancel(); _ = r.Body.Close() }); status == http.StatusOK {
			proxy.ServeHTTP(reply, r)
		} else {
			if r.URL.Path != pb.Watch_Watch_FullMethodName {
				_, _ = io.Copy(io.Discard, r.Body)
			}
			reply.WriteHeader(status)
		}
	}))
	front.Config.Protocols = new(http.Protocols)
	front.Config.Protocols.SetUnencryptedHTTP2(true)
	front.Start()
	t.Cleanup(front.Close)
	w.URL = front.URL
	return w
}

func (w *tap) admit(method string, cut func()) (status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if left := w.refusals[method]; len(left) > 0 {
		w.refusals[method] = left[1:]
		return left[0]
	}
	if method == pb.Watch_Watch_FullMethodName {
		w.cutWatches = cut
	}
	return http.StatusOK
}

// refuse answers the next calls of a method itself.
func (w *tap) refuse(method string, status, calls int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refusals[method] = nil
	for range calls {
		w.refusals[method] = append(w.refusals[method], status)
	}
}

// cutOffWatches breaks the watch stream, and returns once the first attempt at a new one has been refused.
func (w *tap) cutOffWatches(t *testing.T, status int) {
	t.Helper()
	const calls = 10_000
	w.refuse(pb.Watch_Watch_FullMethodName, status, calls)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cutWatches()
	for began := time.Now(); len(w.refusals[pb.Watch_Watch_FullMethodName]) == calls; {
		if time.Since(began) > 20*time.Second {
			t.Fatal("no new stream was tried")
		}
		w.mu.Unlock()
		time.Sleep(ms)
		w.mu.Lock()
	}
}

// take returns what was sent since it was last called.
func (w *tap) take() (sent []message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	sent, w.sent = w.sent, nil
	return sent
}

// splitter cuts a request's body into gRPC messages, each of which follows a flag and its length.
type splitter struct {
	*tap
	request *http.Request
	unread  bytes.Buffer
}

func (s *splitter) Write(more []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.unread.Write(more); s.unread.Len() >= 5; {
		size := 5 + int(binary.BigEndian.Uint32(s.unread.Bytes()[1:]))
		if s.unread.Len() < size {
			break
		}
		s.sent = append(s.sent, message{s.request.URL.Path, s.request.Header, bytes.Clone(s.unread.Next(size))})
	}
	return len(more), nil
}

// described puts the reads, Txns and watches among the messages into words.
func described(t *testing.T, sent []message) (lines []string) {
	t.Helper()
	for _, m := range sent {
		decode := func(into proto.Message) {
			if err := proto.Unmarshal(m.Body[5:], into); err != nil {
				t.Fatal(err)
			}
		}
		switch read, txn, watch := new(pb.RangeRequest), new(pb.TxnRequest), new(pb.WatchRequest); m.Method {
		case pb.KV_Range_FullMethodName:
			decode(read)
			lines = append(lines, fmt.Sprintf("range %q limit %d at %d", read.Key, read.Limit, read.Revision))
		case pb.KV_RangeStream_FullMethodName:
			decode(read)
			lines = append(lines, fmt.Sprintf("streamed range %q limit %d at %d", read.Key, read.Limit, read.Revision))
		case pb.KV_Txn_FullMethodName:
			decode(txn)
			lines = append(lines, fmt.Sprintf("txn with %d else", len(txn.Failure)))
		case pb.Watch_Watch_FullMethodName:
			decode(watch)
			lines = append(lines, fmt.Sprintf("watch from %d prev_kv %v", watch.GetCreateRequest().GetStartRevision(), watch.GetCreateRequest().GetPrevKv()))
		}
	}
	return lines
}

// tappedRig is a rig whose generator talks through a tap.
type tappedRig struct {
	*rig
	tap *tap
}

func newTappedRig(t *testing.T, plan *scenarios.Plan) *tappedRig {
	t.Helper()
	t.Parallel()
	return tapped(t, plan)
}

func tapped(t *testing.T, plan *scenarios.Plan) *tappedRig {
	t.Helper()
	etcd := startEtcd(t)
	w := newTap(t, etcd)
	return &tappedRig{prepareRig(t, etcd, Config{Plan: plan, Speed: 1, Endpoints: []string{w.URL}}), w}
}
