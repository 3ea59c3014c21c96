package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	markRadius vg.Length = 3
	dotRadius  vg.Length = 1.3
)

func (s *Series) color() color.Color {
	if s.Color == nil {
		return Blue
	}
	return s.Color
}

func (s *Series) lineStyle() draw.LineStyle {
	style := draw.LineStyle{Color: s.color(), Width: 1.6}
	if s.Dashed {
		style.Dashes = []vg.Length{5, 3}
	}
	return style
}

func (s *Series) draw(f frame) {
	var data []Point
	var at []vg.Point
	for _, p := range s.Points {
		if finite(p.X) && finite(p.Y) {
			data, at = append(data, p), append(at, vg.Point{X: f.x(p.X), Y: f.y(p.Y)})
		}
	}
	if len(at) == 0 {
		return
	}
	switch s.Style {
	case Line, Steps:
		s.drawLine(f, at)
	case Dots:
		s.drawMarks(f.Canvas, thin(at, 1.5*dotRadius), dotRadius)
	case Intervals:
		for i, p := range data {
			if f.rows {
				f.StrokeLine2(s.lineStyle(), f.x(p.Low), at[i].Y, f.x(p.High), at[i].Y)
			} else {
				f.StrokeLine2(s.lineStyle(), at[i].X, f.y(p.Low), at[i].X, f.y(p.High))
			}
		}
		s.drawMarks(f.Canvas, at, markRadius)
	case Marks:
		s.drawMarks(f.Canvas, thin(at, markRadius/2), markRadius)
	case Bars:
		f.SetColor(s.color())
		for _, p := range at {
			f.Fill(vg.Rectangle{Min: vg.Point{X: f.Min.X, Y: p.Y - 6}, Max: vg.Point{X: max(p.X, f.Min.X+1), Y: p.Y + 6}}.Path())
		}
	case Area:
		outline := stepped(at)
		floor := make([]vg.Point, len(at))
		for i, p := range data {
			floor[i] = vg.Point{X: at[i].X, Y: f.y(p.Low)}
		}
		floor = stepped(floor)
		for i := range floor {
			outline = append(outline, floor[len(floor)-1-i])
		}
		f.FillPolygon(s.color(), outline)
	}
	style := textStyle(textSize-1, false, Ink)
	style.YAlign = text.YCenter
	for i, p := range data {
		if p.Note == "" {
			continue
		}
		if s.Style == Intervals && f.rows {
			at[i].X = f.x(p.High)
		}
		f.note(style, at[i].Add(vg.Point{Y: 1}), 6, label(p.Note, 40))
	}
}

func (s *Series) drawLine(f frame, at []vg.Point) {
	kept := at[:1:1]
	for i, p := range at[1:] {
		if step := p.Sub(kept[len(kept)-1]); step.Dot(step) >= 0.25 || i == len(at)-2 {
			kept = append(kept, p)
		}
	}
	switch {
	case len(kept) == 1:
		s.drawMarks(f.Canvas, kept, dotRadius*1.5)
	case s.Style == Steps:
		f.StrokeLines(s.lineStyle(), stepped(kept))
	default:
		f.StrokeLines(s.lineStyle(), kept)
	}
}

func stepped(at []vg.Point) []vg.Point {
	steps := make([]vg.Point, 0, 2*len(at))
	for i, p := range at {
		if i > 0 {
			steps = append(steps, vg.Point{X: p.X, Y: at[i-1].Y})
		}
		steps = append(steps, p)
	}
	return steps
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

// drawMarks makes one path of all the marks: an element for each would triple an SVG's size.
func (s *Series) drawMarks(c draw.Canvas, at []vg.Point, radius vg.Length) {
	var path vg.Path
	for _, p := range at {
		p = vg.Point{X: tenth(p.X), Y: tenth(p.Y)}
		if s.Style == Dots && radius == dotRadius {
			// At this size a square reads as a dot, and is far cheaper to store and to fill.
			polygon(&path, p, radius*0.8, -1, -1, 1, -1, 1, 1, -1, 1)
		} else {
			s.Shape.outline(&path, p, radius)
		}
	}
	if s.Hollow || s.Shape == Cross {
		c.SetLineStyle(draw.LineStyle{Color: s.color(), Width: 1.1})
		c.Stroke(path)
		return
	}
	c.SetColor(s.color())
	c.Fill(path)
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
