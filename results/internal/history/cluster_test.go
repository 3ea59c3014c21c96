package history

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

func TestEachClusterHasASeriesOfItsOwn(t *testing.T) {
	cluster := func(delayed evidence.Who, devices ...string) tweak {
		return func(r *results.Run, _ int) {
			r.Members, r.Cluster, r.Faults.PeerDelay, r.Faults.On.PeerDelay = len(devices), &results.Cluster{}, 20e6, delayed
			for _, device := range devices {
				r.Cluster.Members = append(r.Cluster.Members, results.Member{Disk: &results.Disk{DeviceID: device}})
			}
		}
	}
	keys, words := map[Key]bool{}, map[Setting]bool{}
	all := []tweak{unchanged, cluster("", "a", "a", "a"), cluster("", "a", "b", "c"), cluster("", "a", "a", "a", "a", "a"), cluster(evidence.Follower, "a", "a", "a")}
	for i, change := range all {
		key := keyOf(judged(t, change, change).Cases[0].Case)
		keys[key], words[key.setting()] = true, true
		text, err := json.Marshal(key)
		if succeed(t, err); strings.Contains(string(text), "members") != (i > 0) {
			t.Errorf("the key is %s", text)
		}
	}
	if len(keys) != len(all) || len(words) != len(all) {
		t.Errorf("%d keys and %d wordings for %d settings: %v", len(keys), len(words), len(all), words)
	}
}
