// Package order decides in which order the arms of a comparison run.
package order

import "slices"

// Round returns the arms of a round, counted from 0, in running order.
//
// Every second round mirrors the one before it, which cancels a steady drift, and every pair of
// rounds starts one arm later, so that each arm takes each place equally often. Two arms run as
// AB BA BA AB.
func Round(round, arms int) []int {
	order := make([]int, arms)
	for place := range order {
		order[place] = (place + round/2) % arms
	}
	if round%2 == 1 {
		slices.Reverse(order)
	}
	return order
}
