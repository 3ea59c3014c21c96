package load

import (
	"fmt"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/etcdreplay/etcd-replay/replay/internal/cluster"
	"github.com/etcdreplay/etcd-replay/replay/internal/fill"
	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

func TestTheEndStateOfAFilledStore(t *testing.T) {
	t.Parallel()
	pods := schedule.Group{Prefix: "/pods/", Count: 51_000, ValueSize: 4}
	plan := &scenarios.Plan{
		Scenario: &scenarios.Scenario{}, Store: &schedule.Store{Groups: []schedule.Group{pods}},
		Requests: []scenarios.Request{
			txn(scenarios.VerbUpdate, pods.Key(1)), txn(scenarios.VerbDelete, pods.Key(2)), txn(scenarios.VerbCreate, "/new"),
			{Op: scenarios.OpDelete, Key: pods.Key(10), RangeEnd: pods.Key(20)},
		},
	}
	dir := t.TempDir()
	image, err := fill.Make(t.Context(), "", dir, plan, nil, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = image.Remove() })
	etcd, err := server.Start(t.Context(), server.Config{
		Dir: dir, ExtraFlags: []string{"heartbeat-interval=10", "election-timeout=100"},
		Restore: func(dataDir, walDir string) error {
			_, err := image.CopyTo(t.Context(), 0, cluster.Folders{Data: dataDir, WAL: walDir}, false)
			return err
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = etcd.Stop() })
	g, err := Prepare(t.Context(), Config{Plan: plan, Speed: results.MaxSpeed, Endpoints: []string{etcd.Endpoint}, TLS: etcd.TLS, Record: func(s results.Sample) {
		if s.Outcome != scenarios.OutcomeOK {
			t.Errorf("got %+v", s)
		}
	}}, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	if _, _, err := g.Send(t.Context(), time.Now()); err != nil {
		t.Fatal(err)
	}

	// Each step goes behind the generator's back, and adds to those before it.
	for _, c := range []struct {
		op    clientv3.Op
		wrong int
		last  string
	}{
		{clientv3.OpGet("/nothing"), 0, ""},
		{clientv3.OpPut(pods.Key(1), ""), 1, pods.Key(1)},
		{clientv3.OpPut(pods.Key(15), ""), 2, pods.Key(15)},
		{clientv3.OpPut(pods.Key(52), ""), 3, pods.Key(52)},
		{clientv3.OpDelete(pods.Key(50_999)), 4, "left alone"},
		{clientv3.OpTxn(nil, []clientv3.Op{clientv3.OpPut("/a", ""), clientv3.OpPut("/z", "")}, nil), 4, "left alone"},
	} {
		if _, err := g.clients[0].Do(t.Context(), c.op); err != nil {
			t.Fatal(err)
		}
		wrong, err := g.wrongKeys(t.Context())
		if err != nil || len(wrong) != c.wrong || !strings.Contains(fmt.Sprint(wrong), c.last) {
			t.Errorf("got %q, %v; want %d with %q", wrong, err, c.wrong, c.last)
		}
	}
}
