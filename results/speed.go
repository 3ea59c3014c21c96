package results

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Speed divides a plan's start times and loop periods. Real speed is 1.
type Speed float64

// MaxSpeed sends each request as soon as its chain allows.
const MaxSpeed Speed = math.MaxFloat64

// Scale turns a time in the plan into a time on the run's clock.
func (s Speed) Scale(planned time.Duration) time.Duration {
	return time.Duration(float64(planned) / float64(s))
}

func (s Speed) String() string {
	if s == MaxSpeed {
		return "max"
	}
	return strconv.FormatFloat(float64(s), 'f', -1, 64)
}

// MarshalText implements encoding.TextMarshaler.
func (s Speed) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a number from 0.01 to 10000, or "max".
func (s *Speed) UnmarshalText(text []byte) error {
	if string(text) == "max" {
		*s = MaxSpeed
		return nil
	}
	factor, err := strconv.ParseFloat(strings.TrimSuffix(string(text), "x"), 64)
	if err != nil || math.IsNaN(factor) || factor < 0.01 || factor > 10000 {
		return fmt.Errorf("a speed is a number from 0.01 to 10000, or max, not %q", text)
	}
	*s = Speed(factor)
	return nil
}
