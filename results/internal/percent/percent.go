// Package percent spells a change the same way in every verdict, table and plot.
package percent

import (
	"fmt"
	"math"
)

// Signed spells a fraction of the base, such as 0.123, as "+12%".
func Signed(change float64) string {
	switch size := math.Abs(change); {
	case change >= 999:
		return "over 1000x"
	case change >= 9:
		return fmt.Sprintf("%.0fx", 1+change)
	case size < 0.0005:
		return "0.0%"
	case size < 0.0995 || change < -0.99:
		return fmt.Sprintf("%+.1f%%", 100*change)
	}
	return fmt.Sprintf("%+.0f%%", 100*change)
}
