package chart

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// ruleHeadroom is the space above a list of rows that holds the rules' labels.
const ruleHeadroom vg.Length = 13

// marks is the plot.Plotter that draws everything inside a chart's axes.
type marks struct{ *Chart }

// frame maps values to the canvas. What is out of range lands on the edge.
type frame struct {
	draw.Canvas
	plot *plot.Plot
	rows bool
}

func (f frame) x(v float64) vg.Length { return f.X(place(&f.plot.X, v)) }
func (f frame) y(v float64) vg.Length { return f.Y(place(&f.plot.Y, v)) }

func place(axis *plot.Axis, v float64) float64 {
	if !(v > axis.Min) { // also NaN
		v = axis.Min
	}
	return axis.Norm(min(v, axis.Max))
}

// Plot implements plot.Plotter.
func (m marks) Plot(c draw.Canvas, p *plot.Plot) {
	f := frame{c, p, m.Y.Rows != nil}
	for _, band := range m.Bands {
		f.band(band)
	}
	f.grid()
	for i := range m.Series {
		m.Series[i].draw(f)
	}
	for i, rule := range m.Rules {
		f.rule(rule, i)
	}
}

func (f frame) grid() {
	style := draw.LineStyle{Color: gridHue, Width: 0.6}
	for _, tick := range f.plot.X.Tick.Marker.Ticks(0, 0) {
		f.StrokeLine2(style, f.x(tick.Value), f.Min.Y, f.x(tick.Value), f.Max.Y)
	}
	for _, tick := range f.plot.Y.Tick.Marker.Ticks(0, 0) {
		f.StrokeLine2(style, f.Min.X, f.y(tick.Value), f.Max.X, f.y(tick.Value))
	}
}

func (f frame) band(b Band) {
	var path vg.Path
	var last vg.Rectangle
	for _, r := range b.Ranges {
		box := f.Rectangle
		if b.OnY {
			box.Min.Y, box.Max.Y = f.y(r[0]), f.y(r[1])
		} else {
			// A short stall in a long run must still be seen.
			box.Min.X = f.x(r[0])
			box.Max.X = max(f.x(r[1]), box.Min.X+1)
			if box.Min.X >= last.Min.X && box.Max.X <= last.Max.X+0.5 {
				continue
			}
		}
		path, last = append(path, box.Path()...), box
	}
	if len(path) > 0 {
		f.SetColor(b.Color)
		f.Fill(path)
	}
}

func (f frame) rule(r Rule, index int) {
	line := draw.LineStyle{Color: softHue, Width: 0.8, Dashes: []vg.Length{3, 2.5}}
	style, name := textStyle(textSize-1, false, softHue), label(r.Label, 50)
	if r.OnY {
		y := f.y(r.At)
		f.StrokeLine2(line, f.Min.X, y, f.Max.X, y)
		if y > f.Max.Y-12 {
			y -= 13
		}
		f.FillText(style, vg.Point{X: f.Min.X + 4, Y: y + 1}, name)
		return
	}
	x, top := f.x(r.At), f.Max.Y-11*vg.Length(index+1)
	if f.rows {
		top = f.Max.Y
	}
	f.StrokeLine2(line, x, f.Min.Y, x, max(f.Max.Y, top+10))
	f.note(style, vg.Point{X: x, Y: top}, 4, name)
}

// note writes s to the right of a point or, where that has no room, to its left.
func (f frame) note(style text.Style, at vg.Point, gap vg.Length, s string) {
	if at.X+gap+style.Width(s) > f.Max.X {
		style.XAlign, gap = text.XRight, -gap
	}
	f.FillText(style, at.Add(vg.Point{X: gap}), s)
}
