package chart

import (
	"math"
	"strconv"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
)

// span is the range of the values that an axis can show.
type span struct {
	log      bool
	min, max float64
	any      bool
}

func (s *span) add(values ...float64) {
	for _, v := range values {
		if !finite(v) || s.log && v <= 0 {
			continue
		}
		if !s.any {
			s.min, s.max, s.any = v, v, true
		}
		s.min, s.max = min(s.min, v), max(s.max, v)
	}
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func (c *Chart) spans() (x, y span) {
	x.log, y.log = c.X.Log, c.Y.Log
	x.add(c.X.Include...)
	y.add(c.Y.Include...)
	whisker := &y
	if c.Y.Rows != nil {
		whisker = &x
	}
	for _, series := range c.Series {
		for _, p := range series.Points {
			x.add(p.X)
			y.add(p.Y)
			if series.Style == Intervals {
				whisker.add(p.Low, p.High)
			}
		}
	}
	for _, rule := range c.Rules {
		if rule.OnY {
			y.add(rule.At)
		} else {
			x.add(rule.At)
		}
	}
	return x, y
}

// limits leaves a margin around the data, and is never empty: gonum/plot panics on a log
// axis that reaches 0, which is what it would make of one value or none.
func (a *Axis) limits(data span) (low, high float64) {
	switch {
	case a.Rows != nil:
		return -0.5, max(float64(len(a.Rows)), 1) - 0.5
	case a.Min < a.Max && finite(a.Max-a.Min) && (!a.Log || a.Min > 0):
		return a.Min, a.Max
	case !data.any:
		return 1, 10
	case a.Log:
		margin := max(math.Pow(data.max/data.min, 0.04), 1.1, math.Sqrt(3*data.min/data.max))
		return data.min / margin, data.max * margin
	}
	margin := (data.max - data.min) * 0.04
	if margin <= math.Abs(data.max)*1e-12 {
		margin = max(math.Abs(data.max)*0.1, 1)
	}
	if data.min == 0 {
		return 0, data.max + margin
	}
	return data.min - margin, data.max + margin
}

// configure sets up a gonum axis that has room for about the given number of labels.
func (a *Axis) configure(axis *plot.Axis, data span, room int) {
	axis.Min, axis.Max = a.limits(data)
	axis.Tick.Label.Font, axis.Tick.Label.Color = face(textSize, false), softHue
	axis.Color, axis.Tick.Color = axisHue, axisHue
	axis.Width, axis.Tick.Width, axis.Tick.Length, axis.Padding = 0.6, 0.6, 3, 0
	if a.Log {
		axis.Scale = plot.LogScale{}
	}
	axis.Tick.Marker = plot.ConstantTicks(a.ticks(axis.Min, axis.Max, max(room, 2)))
}

func (a *Axis) ticks(low, high float64, room int) []plot.Tick {
	var ticks []plot.Tick
	if a.Ticks != nil {
		for _, tick := range a.Ticks {
			if tick.At >= low && tick.At <= high {
				ticks = append(ticks, plot.Tick{Value: tick.At, Label: label(tick.Label, 24)})
			}
		}
		return ticks
	}
	values := linearTicks(low, high, room)
	if a.Log {
		values = logTicks(low, high, room)
	}
	for _, v := range values {
		// Multiples of a decimal step carry binary noise.
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 12, 64), 64)
		text := humanize.Commaf(v)
		if a.Format != nil {
			text = a.Format(v)
		}
		ticks = append(ticks, plot.Tick{Value: v, Label: label(text, 24)})
	}
	return ticks
}

func linearTicks(low, high float64, room int) []float64 {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/float64(room))))
	for _, factor := range []float64{1, 2, 5, 10} {
		if (high-low)/(step*factor) <= float64(room) || factor == 10 {
			step *= factor
			break
		}
	}
	var values []float64
	for i := math.Ceil(low / step); i*step <= high && len(values) <= room; i++ {
		values = append(values, i*step+0) // adding 0 turns -0 into 0
	}
	return values
}

// logTicks takes the densest pattern that fits.
func logTicks(low, high float64, room int) []float64 {
	var values []float64
	for _, factors := range [][]float64{{1, 1.5, 2, 3, 5, 7}, {1, 2, 5}, {1, 3}, {1}} {
		values = nil
		for power := math.Floor(math.Log10(low)); power <= math.Log10(high); power++ {
			for _, factor := range factors {
				if v := factor * math.Pow(10, power); v >= low && v <= high {
					values = append(values, v)
				}
			}
		}
		if len(values) <= room {
			break
		}
	}
	if len(values) < 2 {
		return linearTicks(low, high, min(room, 5))
	}
	return values
}

// dropColliding removes the ticks of a horizontal axis whose labels would touch.
func dropColliding(axis *plot.Axis, width vg.Length) {
	var kept plot.ConstantTicks
	edge := vg.Length(math.Inf(-1))
	for _, tick := range axis.Tick.Marker.Ticks(axis.Min, axis.Max) {
		centre, half := vg.Length(axis.Norm(tick.Value))*width, axis.Tick.Label.Width(tick.Label)/2
		if centre-half >= edge+5 {
			kept, edge = append(kept, tick), centre+half
		}
	}
	axis.Tick.Marker = kept
}

// nameRows turns a vertical axis into a list of names, each of at most limit characters.
func nameRows(axis *plot.Axis, rows []string, limit int) {
	ticks := make(plot.ConstantTicks, len(rows))
	for i, row := range rows {
		ticks[i] = plot.Tick{Value: float64(i), Label: label(row, limit) + " "}
	}
	axis.Tick.Marker, axis.Tick.Length, axis.Tick.Label.Color = ticks, 0, Ink
	axis.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
}
