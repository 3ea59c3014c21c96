package join

import (
	"cmp"
	"slices"
	"sort"
)

// Point is one side of a possible pair. Only points of one group can pair, and true pairs
// lie close in At and, where a coarse clock makes At equal, in Length.
type Point struct {
	Group      string
	At, Length int64
	// Index is the caller's name for the point.
	Index int
}

// Match pairs points one to one and calls paired for each pair. Cost says how badly two
// points fit, or that they cannot pair.
//
// Each left point looks at a bounded number of neighbours, so the time grows as n log n however
// many requests overlap. The cheapest pairs are taken first; a point whose neighbours all went
// to others then looks again among those that are left.
func Match(left, right []Point, cost func(l, r int) (int64, bool), paired func(l, r int)) {
	if len(left) == 0 || len(right) == 0 {
		return
	}
	slices.SortStableFunc(left, comparePoints)
	slices.SortStableFunc(right, comparePoints)
	free := newFreeList(len(right))

	type edge struct {
		l, r int32
		cost int64
	}
	byCost := func(a, b edge) int {
		return cmp.Or(cmp.Compare(a.cost, b.cost), cmp.Compare(a.l, b.l), cmp.Compare(a.r, b.r))
	}
	var near []edge
	cheapest := func(l, n int) []edge {
		near = near[:0]
		neighbours(left[l], right, free, func(r int) {
			if c, ok := cost(left[l].Index, right[r].Index); ok {
				near = append(near, edge{int32(l), int32(r), c})
			}
		})
		slices.SortFunc(near, byCost)
		near = slices.Compact(near)
		return near[:min(n, len(near))]
	}
	done := make([]bool, len(left))
	take := func(e edge) {
		if !done[e.l] && free.has(int(e.r)) {
			done[e.l] = true
			free.remove(int(e.r))
			paired(left[e.l].Index, right[e.r].Index)
		}
	}

	edges := make([]edge, 0, len(left))
	for l := range left {
		edges = append(edges, cheapest(l, 3)...)
	}
	slices.SortFunc(edges, byCost)
	for _, e := range edges {
		take(e)
	}
	for l := range left {
		if !done[l] {
			for _, e := range cheapest(l, 1) {
				take(e)
			}
		}
	}
}

func comparePoints(a, b Point) int {
	if a.Group != b.Group {
		return cmp.Compare(a.Group, b.Group)
	}
	return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Length, b.Length))
}

// neighbours visits the free points around p, and those around p's length at the next later
// and earlier time, where a clock that counts milliseconds may have put p's partner.
func neighbours(p Point, right []Point, free freeList, visit func(int)) {
	const reach = 12
	search := func(at, length int64) int {
		return sort.Search(len(right), func(i int) bool { return comparePoints(right[i], Point{p.Group, at, length, 0}) >= 0 })
	}
	around := func(i int) {
		for n, r := 0, free.next(i); n < reach && r < len(right) && right[r].Group == p.Group; n, r = n+1, free.next(r+1) {
			visit(r)
		}
		for n, r := 0, free.previous(i-1); n < reach && r >= 0 && right[r].Group == p.Group; n, r = n+1, free.previous(r-1) {
			visit(r)
		}
	}
	around(search(p.At, p.Length))
	if later := search(p.At+1, 0); later+1 < len(right) && right[later].At == right[later+1].At {
		around(search(right[later].At, p.Length))
	}
	if earlier := search(p.At, 0) - 1; earlier > 0 && right[earlier].At == right[earlier-1].At {
		around(search(right[earlier].At, p.Length))
	}
}

// freeList finds the nearest index that is still free, in either direction, in nearly constant
// time. Both slices are shifted by one, so that each end has a slot that is never removed.
type freeList struct{ up, down []int32 }

func newFreeList(n int) freeList {
	f := freeList{make([]int32, n+2), make([]int32, n+2)}
	for i := range f.up {
		f.up[i], f.down[i] = int32(i), int32(i)
	}
	return f
}

func (f freeList) has(i int) bool     { return int(f.up[i+1]) == i+1 }
func (f freeList) remove(i int)       { f.up[i+1], f.down[i+1] = int32(i+2), int32(i) }
func (f freeList) next(i int) int     { return follow(f.up, int32(i+1)) - 1 }
func (f freeList) previous(i int) int { return follow(f.down, int32(i+1)) - 1 }

func follow(links []int32, i int32) int {
	for links[i] != i {
		links[i] = links[links[i]]
		i = links[i]
	}
	return int(i)
}
