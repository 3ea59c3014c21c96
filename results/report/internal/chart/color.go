package chart

import "image/color"

// Hue is an opaque colour, as 0xRRGGBB.
type Hue uint32

// The series colours stay apart under the common kinds of colour blindness. They are Okabe and
// Ito's but for a darker purple: theirs looks much like Blue without red cones.
// Ink is kept for what production logged, and for text.
const (
	Blue      Hue = 0x0072b2
	Orange    Hue = 0xe69f00
	Green     Hue = 0x009e73
	Vermilion Hue = 0xd55e00
	Sky       Hue = 0x56b4e9
	Purple    Hue = 0x882255
	Grey      Hue = 0x6b7280
	Ink       Hue = 0x1b2430

	gridHue Hue = 0xe6e9ed
	axisHue Hue = 0xaab2bd
	softHue Hue = 0x535e6b
)

// HueOf is the colour of the i-th of several series.
func HueOf(i int) Hue {
	hues := [...]Hue{Blue, Orange, Green, Vermilion, Sky, Purple, Grey}
	return hues[i%len(hues)]
}

// RGBA implements color.Color.
func (h Hue) RGBA() (r, g, b, a uint32) {
	return color.RGBA{R: uint8(h >> 16), G: uint8(h >> 8), B: uint8(h), A: 0xff}.RGBA()
}

// Tint mixes h with white, keeping the given share of it. Bands and areas use tints.
func (h Hue) Tint(share float64) Hue {
	var tint Hue
	for shift := 0; shift <= 16; shift += 8 {
		tint |= Hue(255-share*float64(255-uint8(h>>shift))) << shift
	}
	return tint
}
