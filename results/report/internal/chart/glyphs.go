package chart

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	// Above manyDots, dots are put on a grid of their own size.
	manyDots = 8000
	// The rasterizer's time grows with the square of a path's length, so paths are kept short.
	shapesPerPath = 100
)

// drawDots draws squares of two points on a grid, and joins those that touch in a column.
// A dense cloud then costs a few rectangles for each column, however many points it has.
func (s *Series) drawDots(c draw.Canvas, at []vg.Point) {
	grid := 1.0
	if len(at) > manyDots {
		grid = 2
	}
	snap := func(v vg.Length) vg.Length { return vg.Length(math.Round(float64(v)/grid) * grid) }
	for i, p := range at {
		at[i] = vg.Point{X: snap(p.X), Y: snap(p.Y)}
	}
	slices.SortFunc(at, func(a, b vg.Point) int { return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y)) })
	var boxes []vg.Path
	half := vg.Point{X: 1, Y: 1}
	for first, last := 0, 0; first < len(at); first = last + 1 {
		for last = first; last+1 < len(at) && at[last+1].X == at[last].X && at[last+1].Y-at[last].Y <= 2; {
			last++
		}
		boxes = append(boxes, vg.Rectangle{Min: at[first].Sub(half), Max: at[last].Add(half)}.Path())
	}
	c.SetColor(s.color())
	for some := range slices.Chunk(boxes, shapesPerPath) {
		c.Fill(slices.Concat(some...))
	}
}

// thin keeps one point in each cell of a grid, which bounds a plot's size whatever the data.
func thin(at []vg.Point, cell vg.Length) []vg.Point {
	taken := map[[2]int]bool{}
	var kept []vg.Point
	for _, p := range at {
		if key := [2]int{int(p.X / cell), int(p.Y / cell)}; !taken[key] {
			taken[key] = true
			kept = append(kept, p)
		}
	}
	return kept
}

// drawMarks puts many marks in a path: an element for each would triple an SVG's size.
func (s *Series) drawMarks(c draw.Canvas, at []vg.Point, radius vg.Length) {
	c.SetLineStyle(draw.LineStyle{Color: s.color(), Width: 1.1})
	for some := range slices.Chunk(at, shapesPerPath) {
		var path vg.Path
		for _, p := range some {
			s.Shape.outline(&path, vg.Point{X: tenth(p.X), Y: tenth(p.Y)}, radius)
		}
		if s.Hollow || s.Shape == Cross {
			c.Stroke(path)
		} else {
			c.Fill(path)
		}
	}
}

func tenth(v vg.Length) vg.Length { return vg.Length(math.Round(float64(v)*10) / 10) }

func (shape Shape) outline(path *vg.Path, at vg.Point, radius vg.Length) {
	switch shape {
	case Square:
		polygon(path, at, radius*0.9, -1, -1, 1, -1, 1, 1, -1, 1)
	case Triangle:
		polygon(path, at, radius*1.15, -1, -0.8, 1, -0.8, 0, 1)
	case Wedge:
		polygon(path, at, radius*1.15, 1, 0.8, -1, 0.8, 0, -1)
	case Diamond:
		polygon(path, at, radius*1.25, 0, -1, 1, 0, 0, 1, -1, 0)
	case Cross:
		polygon(path, at, radius, -1, -1, 1, 1)
		polygon(path, at, radius, -1, 1, 1, -1)
	default:
		path.Move(at.Add(vg.Point{X: radius}))
		path.Arc(at, radius, 0, 2*math.Pi)
		path.Close()
	}
}

// polygon adds corners that are given as x, y pairs in units of size.
func polygon(path *vg.Path, centre vg.Point, size vg.Length, corners ...vg.Length) {
	for i := 0; i < len(corners); i += 2 {
		p := vg.Point{X: tenth(centre.X + corners[i]*size), Y: tenth(centre.Y + corners[i+1]*size)}
		if i == 0 {
			path.Move(p)
		} else {
			path.Line(p)
		}
	}
	path.Close()
}
