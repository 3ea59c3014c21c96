package links

import (
	"time"

	"github.com/etcdreplay/etcd-replay/results"
)

// Faults is what is done to the links. Members count from 1, and 0 stands for all.
type Faults struct {
	// Delay is added to each round trip to or from the member Distant, half of it each way.
	Delay   time.Duration
	Distant int
	// Timed are in order of their starts.
	Timed []results.LinkFault
}

// arrival is when something arrives that was sent between two members. What is sent into a cut
// arrives after it, as TCP sends it again.
func (f Faults) arrival(sent time.Duration, a, b int) time.Duration {
	on := func(member int) bool { return member == 0 || member == a || member == b }
	var delay time.Duration
	if on(f.Distant) {
		delay = f.Delay
	}
	for _, fault := range f.Timed {
		switch {
		case !on(fault.Member) || sent < fault.T.Duration() || sent >= fault.End().Duration():
		case fault.Delay == 0:
			sent = fault.End().Duration()
		default:
			delay += fault.Delay.Duration()
		}
	}
	return sent + delay/2
}
