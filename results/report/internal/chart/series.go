package chart

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const markRadius vg.Length = 3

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
		s.drawDots(f.Canvas, at)
	case Intervals:
		for i, p := range data {
			if f.rows {
				f.StrokeLine2(s.lineStyle(), f.x(p.Low), at[i].Y, f.x(p.High), at[i].Y)
			} else {
				f.StrokeLine2(s.lineStyle(), at[i].X, f.y(p.Low), at[i].X, f.y(p.High))
			}
		}
		s.drawMarks(f.Canvas, at, markRadius)
	case Spans:
		for i, p := range data {
			f.StrokeLine2(draw.LineStyle{Color: s.color(), Width: 0.9}, f.x(p.Low), at[i].Y, f.x(p.High), at[i].Y)
		}
		s.drawMarks(f.Canvas, at, markRadius/2)
	case Marks:
		s.drawMarks(f.Canvas, thin(at, markRadius/2), markRadius)
	case Bars:
		f.SetColor(s.color())
		for _, p := range at {
			f.Fill(vg.Rectangle{Min: vg.Point{X: f.Min.X, Y: p.Y - 6}, Max: vg.Point{X: max(p.X, f.Min.X+1), Y: p.Y + 6}}.Path())
		}
	case Strips:
		f.SetColor(s.color())
		for _, p := range data {
			// A short one in a long run must still be seen.
			f.Fill(vg.Rectangle{
				Min: vg.Point{X: f.x(p.Low), Y: f.y(p.Y - s.Thickness/2)},
				Max: vg.Point{X: max(f.x(p.High), f.x(p.Low)+1), Y: f.y(p.Y + s.Thickness/2)},
			}.Path())
		}
	case Area, Ribbon:
		top, floor := at, make([]vg.Point, len(at))
		for i, p := range data {
			floor[i] = vg.Point{X: at[i].X, Y: f.y(p.Low)}
		}
		if s.Style == Area {
			top, floor = stepped(top), stepped(floor)
		}
		slices.Reverse(floor)
		f.FillPolygon(s.color(), slices.Concat(top, floor))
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
		s.drawMarks(f.Canvas, kept, markRadius/1.5)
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
