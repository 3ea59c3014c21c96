package replay

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/etcdreplay/etcd-replay/replay/internal/host"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/schedule"
)

func TestEnoughMemory(t *testing.T) {
	for figures, want := range map[[2]int64]string{
		{0, 0}: "<nil>", {2 << 30, 0}: "<nil>",
		{1 << 30, 0}:          "not enough memory: 1.0 GiB is available, and etcd on it needs about 2.0 GiB",
		{1 << 30, 1100 << 20}: "not enough memory: 1.0 GiB is available under the cgroup's limit of 1.1 GiB, and etcd on it needs about 2.0 GiB",
	} {
		if got := fmt.Sprint(enoughMemory(figures[0], figures[1], 2<<30, "it")); got != want {
			t.Errorf("%v: got %s", figures, got)
		}
	}
}

func TestMembersThatShareAFileSystemAddUp(t *testing.T) {
	dirs := []string{t.TempDir(), t.TempDir(), "/dev"}
	target := Target{MemberDirs: dirs, Neighbor: 5000}
	if got, want := target.space(nil, 100, 1), (space{dirs[0]: 5202, "/dev": 5101}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	target.WALDir, target.On.Neighbor = "/dev", evidence.Leader
	if got, want := target.space(nil, 100, 1), (space{dirs[0]: 5200, "/dev": 103}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachMemberNeedsRoom(t *testing.T) {
	dir := t.TempDir()
	free, _, err := host.Space(dir)
	if err != nil {
		t.Fatal(err)
	}
	if memory, _ := host.FreeMemory(); memory > 0 {
		free = min(free, memory)
	}
	plan := &scenarios.Plan{Scenario: &scenarios.Scenario{}, Store: &schedule.Store{FileBytes: free / 4}}
	if err := (&Target{Dir: dir}).checkRoom(plan, true); err != nil {
		t.Skip(err)
	}
	if err := (&Target{Dir: dir, Members: 7}).checkRoom(plan, true); !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), "on each of 7 members") {
		t.Errorf("got %v", err)
	}
	plan.Store = nil
	if err := (&Target{Dir: dir, Members: 3, Neighbor: 1 << 50}).makeRoom(t.Context(), plan); !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), "a cluster of 3") {
		t.Errorf("got %v", err)
	}
}

func TestAWriterIsAskedAboutOnEachDiskThatGetsOne(t *testing.T) {
	target := Target{MemberDirs: []string{"missing", "missing", t.TempDir()}, Neighbor: 1 << 50}
	target.On.Neighbor = evidence.Follower
	if harm, err := NeighborHarm(target); harm == nil || err != nil {
		t.Errorf("got %v, error %v", harm, err)
	}
}
