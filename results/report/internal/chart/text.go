package chart

import (
	"image/color"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"

	"github.com/etcdreplay/etcd-replay/internal/plain"
)

const (
	textSize  vg.Length = 10
	titleSize vg.Length = 13
)

func face(size vg.Length, bold bool) font.Font {
	f := font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
	if bold {
		f.Weight = 3 // x/image/font.WeightBold
	}
	return f
}

func textStyle(size vg.Length, bold bool, ink color.Color) text.Style {
	return text.Style{Color: ink, Font: face(size, bold), Handler: plot.DefaultTextHandler}
}

// label makes s safe to draw, and cuts out its middle if it has more than limit characters.
// The SVG writer escapes markup itself, but passes control bytes through.
func label(s string, limit int) string {
	runes := []rune(plain.Text(s))
	if len(runes) <= limit {
		return string(runes)
	}
	return string(runes[:limit/2]) + "…" + string(runes[len(runes)-(limit-1)/2:])
}

// wrap breaks s into lines that fit the width.
func wrap(s string, style text.Style, width vg.Length) []string {
	var lines []string
	for _, word := range strings.Fields(label(s, 400)) {
		if last := len(lines) - 1; last >= 0 && style.Width(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
