package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"
)

// textOf parses an SVG strictly, and returns its text.
func textOf(t *testing.T, svg []byte) string {
	t.Helper()
	var text strings.Builder
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return text.String()
		} else if err != nil {
			t.Fatal(err)
		}
		if data, ok := token.(xml.CharData); ok {
			text.Write(data)
		}
	}
}

func TestAnyDataCanBeDrawn(t *testing.T) {
	for name, values := range map[string][]float64{
		"none": {}, "zero": {0}, "one small": {0.2}, "equal": {5, 5}, "negative": {-3, 0, 4},
		"not finite": {math.NaN(), math.Inf(1), 2}, "far apart": {1e-9, 1e18}, "close": {1e15, 1e15 + 1},
	} {
		t.Run(name, func(t *testing.T) {
			var points []Point
			for _, v := range values {
				points = append(points, Point{X: v, Y: v, Low: v, High: v, Note: "note"})
			}
			for _, y := range []Axis{{}, {Log: true}, {Rows: []string{}}} {
				c := Chart{X: Axis{Log: y.Log}, Y: y, Bands: []Band{{Color: Sky, Ranges: [][2]float64{{0, 1}}}}}
				for style := Line; style <= Ribbon; style++ {
					c.Series = append(c.Series, Series{Label: "series", Style: style, Points: points})
				}
				for _, width := range []vg.Length{Wide, Narrow} {
					svg, err := c.Inline(width)
					if err != nil || bytes.Contains(svg, []byte("NaN")) || bytes.Contains(svg, []byte("Inf")) {
						t.Fatalf("%v in\n%s", err, svg)
					}
					textOf(t, svg)
				}
			}
		})
	}
}

func TestLabelsStayText(t *testing.T) {
	const key = "<b>&\x00\xff"
	c := Chart{Title: key, Y: Axis{Rows: []string{key}}, Series: []Series{{Label: key, Style: Bars, Points: []Point{{X: 1, Note: key}}}}}
	svg, err := c.SVG()
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(textOf(t, svg), `<b>&\x00\xff`); got != 4 {
		t.Errorf("the key is shown %d times, want 4", got)
	}
	file, err := c.PNG()
	if err != nil {
		t.Fatal(err)
	}
	if config, err := png.DecodeConfig(bytes.NewReader(file)); err != nil || config.Width != 2*int(Wide) {
		t.Errorf("the PNG is %+v, %v", config, err)
	}
}

func TestACloudHasABoundedSize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	cloud := Series{Style: Dots}
	for range 200_000 {
		cloud.Points = append(cloud.Points, Point{X: random.Float64(), Y: random.NormFloat64()})
	}
	svg, err := (&Chart{Series: []Series{cloud}}).SVG()
	if err != nil || len(svg) > 400<<10 {
		t.Errorf("the SVG has %d bytes, %v", len(svg), err)
	}
}

// TestHuesStayApartWithoutRedOrGreenCones projects linear RGB as Viénot, Brettel and Mollon do.
func TestHuesStayApartWithoutRedOrGreenCones(t *testing.T) {
	for name, mix := range map[string][2]float64{"protanopia": {0.1124, 0.004}, "deuteranopia": {0.2928, -0.0223}} {
		seen := func(h Hue) (yellow, blue float64) {
			linear := func(shift int) float64 { return math.Pow(float64(uint8(h>>shift))/255, 2.2) }
			r, g, b := linear(16), linear(8), linear(0)
			return math.Pow(mix[0]*r+(1-mix[0])*g, 1/2.2), math.Pow(max(b+mix[1]*(r-g), 0), 1/2.2)
		}
		for i := range 6 {
			for j := range i {
				y1, b1 := seen(HueOf(i))
				y2, b2 := seen(HueOf(j))
				if apart := math.Hypot(y1-y2, b1-b2); apart < 0.12 {
					t.Errorf("with %s, hues %d and %d are only %.2f apart", name, j, i, apart)
				}
			}
		}
	}
}
