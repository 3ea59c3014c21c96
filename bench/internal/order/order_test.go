package order

import "testing"

func TestBalanced(t *testing.T) {
	for arms := 2; arms <= 6; arms++ {
		taken := map[[2]int]int{}
		places := make([]int, arms)
		for round := range 2 * arms {
			for place, arm := range Round(round, arms) {
				taken[[2]int{arm, place}]++
				places[arm] += place
			}
			for arm := range arms {
				if round%2 == 1 && places[arm] != places[0] {
					t.Errorf("%d arms: after round %d, a drift would favour an arm: %v", arms, round, places)
				}
			}
		}
		for arm := range arms {
			for place := range arms {
				if n := taken[[2]int{arm, place}]; n != 2 {
					t.Errorf("%d arms: arm %d took place %d %d times, want 2", arms, arm, place, n)
				}
			}
		}
	}
}
