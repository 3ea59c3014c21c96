package replay

import (
	"testing"

	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

func TestAClustersStoreServesOneRunAtATime(t *testing.T) {
	ctx, release := ShareStores(t.Context())
	defer release()
	plan := &scenarios.Plan{Store: &schedule.Store{}}
	borrow := func(members int) *keptStore {
		kept, err := storesIn(ctx).borrow(plan, "", members)
		if err != nil {
			t.Fatal(err)
		}
		return kept
	}
	three, lone := borrow(3), borrow(1)
	second := borrow(3)
	if second == three || lone == three || borrow(1) != lone {
		t.Error("only lone members may share a store at one time")
	}
	if err := second.giveBack(); err != nil || borrow(5) == second || borrow(3) != second {
		t.Errorf("a store that was given back is for the next run of its size; error %v", err)
	}
}
