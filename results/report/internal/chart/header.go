package chart

import (
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// header is the titles and the legend. The legend flows above the plot, where it hides no data.
type header struct {
	items  []headerItem
	height vg.Length
}

// headerItem is a line of text or, with a key, an entry of the legend.
type headerItem struct {
	left, baseline vg.Length
	text           string
	style          text.Style
	key            *Series
}

const keyWidth vg.Length = 16

func newHeader(c *Chart, width vg.Length, titled bool) *header {
	h := &header{}
	if titled {
		h.addText(c.Title, textStyle(titleSize, true, Ink), width)
		h.addText(c.Subtitle, textStyle(textSize, false, softHue), width)
		h.height += 5
	}
	keys := append([]Series(nil), c.Series...)
	for _, band := range c.Bands {
		if len(band.Ranges) > 0 {
			keys = append(keys, Series{Label: band.Label, Style: Area, Color: band.Color})
		}
	}
	style, left := textStyle(textSize, false, Ink), width
	for i := range keys {
		if keys[i].Label == "" {
			continue
		}
		name := label(keys[i].Label, int(width/5.2))
		need := keyWidth + 4 + style.Width(name)
		if left+need > width {
			left, h.height = 0, h.height+15
		}
		h.items = append(h.items, headerItem{left + keyWidth + 4, h.height - 4, name, style, &keys[i]})
		left += need + 12
	}
	h.height += 8
	return h
}

func (h *header) addText(s string, style text.Style, width vg.Length) {
	for _, line := range wrap(s, style, width) {
		h.height += style.Font.Size * 1.35
		h.items = append(h.items, headerItem{baseline: h.height - 3, text: line, style: style})
	}
}

func (h *header) draw(c draw.Canvas) {
	for _, item := range h.items {
		at := vg.Point{X: c.Min.X + item.left, Y: c.Max.Y - item.baseline}
		c.FillText(item.style, at, item.text)
		if item.key != nil {
			drawKey(c, item.key, at.Add(vg.Point{X: -4 - keyWidth/2, Y: 5}))
		}
	}
}

func drawKey(c draw.Canvas, s *Series, centre vg.Point) {
	half := vg.Point{X: keyWidth / 2}
	switch s.Style {
	case Line, Steps:
		c.StrokeLines(s.lineStyle(), []vg.Point{centre.Sub(half), centre.Add(half)})
		if s.Keyed {
			s.drawMarks(c, []vg.Point{centre}, markRadius)
		}
	case Bars, Area, Ribbon, Strips:
		half.Y = 4.5
		c.SetColor(s.color())
		c.Fill(vg.Rectangle{Min: centre.Sub(half), Max: centre.Add(half)}.Path())
	default:
		s.drawMarks(c, []vg.Point{centre.Add(vg.Point{X: 3})}, markRadius)
	}
}
