package episodes

import (
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/event"
)

// Outage is when the network was at fault, without its aftermath. Its times count from 1970.
type Outage struct {
	From, To time.Duration
	// On is the member whose links it struck. If its log is not at hand, Peer is its ID. With neither it struck all.
	On   *Witness
	Peer uint64
	// Delay is what the waits for raft had in common, or 0 for a cut.
	Delay time.Duration
}

// outagesOf must see the findings before they are joined, which widens them.
func outagesOf(found []*finding) (outages []Outage) {
	for _, f := range found {
		if f.cause != evidence.CauseNetwork {
			continue
		}
		o := Outage{From: f.from, To: f.to, On: f.on, Peer: f.peer}
		if f.pattern == PatternDelay {
			// The last answer was half a round trip on its way.
			o.Delay = f.proofs[0].Duration.Duration()
			o.To -= o.Delay / 2
		} else if f.on != nil {
			// A member that is heard again may still have an election to go through.
			if back := f.on.first(event.PeerBack, span{f.from + streamTimeout, f.to}); back != nil {
				o.To = back.At
			}
		}
		outages = append(outages, o)
	}
	return outages
}
