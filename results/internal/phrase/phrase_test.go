package phrase

import (
	"testing"
	"time"
)

func TestSpelling(t *testing.T) {
	for _, c := range [][2]string{
		{Time(time.Duration(0)), "0 ms"},
		{Time(123456 * time.Nanosecond), "0.123 ms"},
		{Time(9996 * time.Microsecond), "10 ms"},
		{Time(100 * time.Millisecond), "100 ms"},
		{Time(999700 * time.Microsecond), "1 s"},
		{Time(12500 * time.Millisecond), "12.5 s"},
		{Time(30 * time.Minute), "30 min"},
		{Number(12345.6), "12,346"},
		{Number(-0.5), "-0.5"},
		{Percent(0), "0%"},
		{Percent(0.0000123), "0.0012%"},
		{Percent(0.0456), "4.6%"},
		{Percent(0.996), "99.6%"},
		{Percent(0.99999), "99.9%"},
		{Percent(1), "100%"},
		{Counted(1, "write"), "1 write"},
		{Counted(1200, "write"), "1,200 writes"},
		{List([]string{"a", "b", "c"}), "a, b and c"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
