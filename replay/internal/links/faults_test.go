package links

import (
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
)

func TestArrival(t *testing.T) {
	const ms = time.Millisecond
	during := func(from, length time.Duration, member int, delay time.Duration) results.LinkFault {
		return results.LinkFault{Span: results.Span{T: units.Seconds(from), Duration: units.Millis(length)}, Member: member, Delay: units.Millis(delay)}
	}
	cut := during(100*ms, 400*ms, 2, 0)
	for name, test := range map[string]struct {
		faults     Faults
		sent, want time.Duration
	}{
		"half a round trip":          {Faults{Delay: 20 * ms}, 5 * ms, 15 * ms},
		"to the distant member":      {Faults{Delay: 20 * ms, Distant: 2}, 5 * ms, 15 * ms},
		"between the near ones":      {Faults{Delay: 20 * ms, Distant: 3}, 5 * ms, 5 * ms},
		"before a cut":               {Faults{Timed: []results.LinkFault{cut}}, 99 * ms, 99 * ms},
		"into a cut":                 {Faults{Delay: 20 * ms, Timed: []results.LinkFault{cut}}, 100 * ms, 510 * ms},
		"another member's cut":       {Faults{Timed: []results.LinkFault{during(0, time.Second, 3, 0)}}, 100 * ms, 100 * ms},
		"from one cut into the next": {Faults{Timed: []results.LinkFault{cut, during(450*ms, 150*ms, 1, 0)}}, 200 * ms, 600 * ms},
		"delays add up":              {Faults{Delay: 20 * ms, Timed: []results.LinkFault{during(0, time.Second, 0, 260*ms)}}, 0, 140 * ms},
	} {
		if there, back := test.faults.arrival(test.sent, 1, 2), test.faults.arrival(test.sent, 2, 1); there != test.want || back != test.want {
			t.Errorf("%s: arrives at %v and %v, want %v", name, there, back, test.want)
		}
	}
}
