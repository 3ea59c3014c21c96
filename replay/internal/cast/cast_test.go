package cast

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheLeaderPlaysTheLeaderAndEachMemberOnePart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var parts Parts
	players := func() (all []int) {
		for logged := 1; logged <= 5; logged++ {
			all = append(all, parts.Player(logged))
		}
		return all
	}
	for range 200 {
		logged, leader, before := random.IntN(6), random.IntN(6), players()
		parts.Lead(logged, leader)
		after, moved := players(), 0
		for i := range after {
			if after[i] != before[i] {
				moved++
			}
		}
		known := logged != 0 && leader != 0
		if known && after[logged-1] != leader || moved > 2 || !known && moved > 0 || !slices.Equal(slices.Sorted(slices.Values(after)), []int{1, 2, 3, 4, 5}) {
			t.Fatalf("%d leads for %d: %v became %v", leader, logged, before, after)
		}
	}
}

func TestCloseFaultsAreOneScene(t *testing.T) {
	if got := Scenes([]Span{{50, 60}, {0, 30}, {5, 10}, {35, 40}}, 5); !slices.Equal(got, []Span{{0, 40}, {50, 60}}) {
		t.Errorf("got %v", got)
	}
}
