// Package phrase spells figures for a reader, the same way in every verdict, table and plot.
package phrase

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Number keeps three significant digits, but never rounds the whole part.
func Number(v float64) string {
	if v == 0 || math.IsNaN(v) || math.IsInf(v, 0) {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	decimals := 2 - int(math.Floor(math.Log10(math.Abs(v))))
	if decimals <= 0 {
		return humanize.Commaf(math.Round(v))
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(v, 'f', decimals, 64), "0"), ".")
}

// Time spells a length of time in ms below a second, in s below ten minutes, and then in min.
func Time[D ~int64](d D) string {
	switch t := time.Duration(d); {
	case t.Abs() < 999500*time.Microsecond:
		return Number(float64(t)/1e6) + " ms"
	case t.Abs() < 10*time.Minute:
		return Number(t.Seconds()) + " s"
	default:
		return Number(t.Minutes()) + " min"
	}
}

// Millis is Time for a number of milliseconds.
func Millis(ms float64) string { return Time(time.Duration(math.Round(ms * 1e6))) }

// Clock spells a moment of a run, to a tenth of a second.
func Clock[D ~int64](d D) string {
	return strconv.FormatFloat(time.Duration(d).Seconds(), 'f', 1, 64) + " s"
}

// Tenths spells a length of time that is known only to a tenth of a second, and is not 0.
func Tenths[D ~int64](d D) string { return Clock(max(time.Duration(d), 100*time.Millisecond)) }

// Count groups thousands.
func Count[N ~int | ~int64](n N) string { return humanize.Comma(int64(n)) }

// Counted is a count and its noun, which takes an s unless the count is 1.
func Counted[N ~int | ~int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(n) + " " + noun + "s"
}

// Percent spells a share, where 1 is 100%. A part is never rounded to none or to the whole.
func Percent(share float64) string {
	percent := share * 100
	switch {
	case percent > 99.9 && percent < 100:
		return "99.9%"
	case percent >= 99.5 && percent < 100:
		return strconv.FormatFloat(percent, 'f', 1, 64) + "%"
	case math.Abs(percent) >= 10:
		return Number(math.Round(percent)) + "%"
	}
	twoDigits, _ := strconv.ParseFloat(strconv.FormatFloat(percent, 'g', 2, 64), 64)
	return Number(twoDigits) + "%"
}

// Bytes spells a size in decimal units.
func Bytes[N ~int | ~int64](n N) string { return humanize.Bytes(uint64(max(n, 0))) }

// List joins items as a sentence does: "a, b and c".
func List(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}
