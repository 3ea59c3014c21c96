// Package chart draws the reports' plots with gonum/plot. A Chart says what to show; this
// package decides how it looks, at any width, and keeps any data drawable: no points, one
// point, zeros on a log axis, values that are not finite and labels taken from a log.
package chart

import "image/color"

// Chart is one plot.
type Chart struct {
	// Name is the base of the plot's file names.
	Name string
	// Title and Subtitle are drawn into the files, so that these make sense alone.
	Title, Subtitle string
	X, Y            Axis
	// Bands are drawn first, then Series in order, then Rules.
	Bands  []Band
	Series []Series
	Rules  []Rule
	// Tall gives the plot more height. One with Y.Rows is as tall as its rows need, and Tall makes
	// each row a lane with room for points above and below its middle.
	Tall bool
}

// Axis is a scale and its labels.
type Axis struct {
	Label string
	Log   bool
	// Include lists values that must be in range beside the data, such as 0.
	Include []float64
	// Min and Max fix the range, if they differ. What lies outside is drawn at the edge.
	Min, Max float64
	// Format spells a tick. The default is a plain number.
	Format func(float64) string
	// Ticks replace the automatic ones. On X, labels that would collide are left out.
	Ticks []Tick
	// Rows makes Y a list of names: Rows[i] is at the value i, and the first is on top.
	Rows []string
}

// Tick is a labelled place on an axis.
type Tick struct {
	At    float64
	Label string
}

// Style is how a series is drawn.
type Style int

// The styles of a series.
const (
	// Line joins the points.
	Line Style = iota
	// Steps holds each point's Y until the next point.
	Steps
	// Dots is for thousands of points: they are small, and those that share a pixel are one.
	Dots
	// Marks is for points that are read one by one.
	Marks
	// Intervals is Marks with a whisker from Low to High: along X if Y has Rows, else along Y.
	Intervals
	// Bars run from the start of X to each point, for a Y with Rows.
	Bars
	// Spans are lines along X from Low to High, which end in a small mark.
	Spans
	// Area fills from Low to Y, holding each point until the next.
	Area
	// Ribbon fills from Low to Y, with straight edges between the points.
	Ribbon
	// Strips fill along X from Low to High, around Y and as thick as the series says.
	Strips
)

// Shape tells marks apart without their colour.
type Shape int

// The shapes of a mark. ShapeOf cycles through them.
const (
	Circle Shape = iota
	Square
	Triangle
	Diamond
	Wedge
	Cross
)

// ShapeOf is the shape of the i-th of several series.
func ShapeOf(i int) Shape { return Shape(i % int(Cross)) }

// Series is a set of points that are drawn alike.
type Series struct {
	// Label is the entry in the legend. A series without one has no entry, and one without
	// points has only that.
	Label  string
	Style  Style
	Color  color.Color
	Shape  Shape
	Hollow bool
	Dashed bool
	// Keyed puts Shape on a line in the legend, for a line that has marks of its own.
	Keyed bool
	// Thickness is that of Strips, in the units of Y.
	Thickness float64
	Points    []Point
}

// Point is a datum. Low and High are for Intervals, Spans, Area, Ribbon and Strips.
type Point struct {
	X, Y, Low, High float64
	// Note is written beside a mark or a bar.
	Note string
}

// Band shades ranges of X over the whole height, or of Y over the whole width.
type Band struct {
	Label  string
	Color  color.Color
	OnY    bool
	Ranges [][2]float64
}

// Rule is a dashed line across the plot, at a value of X or of Y, with its label beside it.
type Rule struct {
	Label string
	OnY   bool
	At    float64
}
