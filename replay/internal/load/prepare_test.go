package load

import (
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

func TestOldVersionsShareRevisionsUnlessThePlanCountsBack(t *testing.T) {
	for name, test := range map[string]struct {
		behind    int64
		flag      string
		revisions int64
	}{
		"shared":          {0, "max-txn-ops=128", 4 + 3},
		"two to a Txn":    {0, "max-txn-ops=2", 4*2 + 3},
		"the plan counts": {1, "max-txn-ops=128", 15},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			etcd, err := server.Start(t.Context(), server.Config{Dir: t.TempDir(), ExtraFlags: []string{"heartbeat-interval=10", "election-timeout=100", test.flag}})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = etcd.Stop() })
			plan := &scenarios.Plan{
				Preload:  []schedule.Preload{{Key: "a", Versions: 5}, {Key: "b", Versions: 5}, {Key: "c", Versions: 5}},
				Requests: []scenarios.Request{{Op: scenarios.OpRange, Key: "a", Pinned: true, Behind: test.behind}},
			}
			r := prepareRig(t, etcd, Config{Plan: plan, Speed: 1, Endpoints: []string{etcd.Endpoint}, TLS: etcd.TLS})
			r.run(t, time.Now())
			got, err := r.clients[0].Get(t.Context(), "c")
			if err != nil || got.Kvs[0].Version != 5 || got.Header.Revision != 1+test.revisions || r.samples[0].Revision != 1+15 {
				t.Errorf("etcd has %v, error %v, and the sample says revision %d", got, err, r.samples[0].Revision)
			}
		})
	}
}
