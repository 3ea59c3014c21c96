package replay

import (
	"slices"
	"testing"

	"github.com/etcdreplay/etcd-replay/scenarios"
)

func TestSpeedMovesAnEpisodeWithoutShorteningIt(t *testing.T) {
	got := episodesAtSpeed([]scenarios.Stall{{T: 10e9, Duration: 1e9}, {T: 11e9, Duration: 1e9}, {T: 40e9, Duration: 1e9}}, 10)
	if want := []scenarios.Stall{{T: 1e9, Duration: 1e9}, {T: 2e9, Duration: 1e9}, {T: 4e9, Duration: 1e9}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
