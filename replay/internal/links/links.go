// Package links carries the traffic between a cluster's members, and delays or cuts it.
//
// A member is dialled at one address by all its peers, so a relay in front of it must see who is
// calling. It ends the caller's TLS, reads the name in its certificate, and opens TLS to the member.
package links

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/etcdreplay/etcd-replay/replay/internal/pacer"
)

// Member is where a member is dialled, and where it really listens.
type Member struct{ Name, Advertised, Listening string }

// Network is the relays of one cluster. Until it is armed they pass all traffic on at once.
type Network struct {
	members []Member
	tls     *tls.Config
	ctx     context.Context
	stop    context.CancelFunc
	timer   *pacer.Shared
	running sync.WaitGroup
	armed   atomic.Pointer[armed]
}

type armed struct {
	Faults
	start time.Time
	// ctx ends when the network is disarmed.
	ctx    context.Context
	disarm context.CancelFunc
}

// Start listens on each member's advertised address. The configuration serves for both sides.
func Start(members []Member, config *tls.Config) (_ *Network, err error) {
	n := &Network{members: members, tls: config}
	n.ctx, n.stop = context.WithCancel(context.Background())
	if n.timer, err = pacer.NewShared(n.ctx); err != nil {
		return nil, err
	}
	for i, member := range members {
		listener, err := tls.Listen("tcp", member.Advertised, config)
		if err != nil {
			n.Close()
			return nil, err
		}
		context.AfterFunc(n.ctx, func() { listener.Close() })
		n.running.Go(func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				n.running.Go(func() { n.relay(conn.(*tls.Conn), i+1) })
			}
		})
	}
	return n, nil
}

// Arm applies the faults, whose times count from start.
func (n *Network) Arm(start time.Time, faults Faults) {
	a := &armed{Faults: faults, start: start}
	a.ctx, a.disarm = context.WithCancel(n.ctx)
	n.armed.Store(a)
}

// Disarm mends every link.
func (n *Network) Disarm() {
	if a := n.armed.Swap(nil); a != nil {
		a.disarm()
	}
}

// Close ends every connection.
func (n *Network) Close() {
	n.stop()
	n.running.Wait()
	n.timer.Close()
}

func (n *Network) relay(caller *tls.Conn, to int) {
	ctx, hangUp := context.WithCancel(n.ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { caller.NetConn().Close() })
	if caller.Handshake() != nil {
		return
	}
	name := caller.ConnectionState().PeerCertificates[0].Subject.CommonName
	from := 1 + slices.IndexFunc(n.members, func(m Member) bool { return m.Name == name })
	called, err := (&tls.Dialer{Config: n.tls}).DialContext(ctx, "tcp", n.members[to-1].Listening)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { called.(*tls.Conn).NetConn().Close() })
	var both sync.WaitGroup
	for _, ends := range [][2]net.Conn{{caller, called}, {called, caller}} {
		both.Go(func() {
			defer hangUp()
			n.carry(ctx, ends[0], ends[1], from, to)
		})
	}
	both.Wait()
}

// A packet is what one read gave. An empty one stands for the end.
type packet struct {
	data []byte
	sent time.Time
}

// carry passes one direction on, in order. What is under way does not hold up what is sent next.
func (n *Network) carry(ctx context.Context, source, sink net.Conn, a, b int) {
	const largest, underWay = 16 << 10, 4096
	packets := make(chan packet, underWay)
	n.running.Go(func() {
		buffer := make([]byte, largest)
		for size := 1; size > 0; {
			size, _ = source.Read(buffer) // An error comes again, with nothing.
			select {
			case packets <- packet{slices.Clone(buffer[:size]), time.Now()}:
			case <-ctx.Done():
				return
			}
		}
	})
	for {
		select {
		case p := <-packets:
			n.hold(p.sent, a, b)
			if _, err := sink.Write(p.data); err != nil || len(p.data) == 0 {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

// hold returns when a packet between two members arrives.
func (n *Network) hold(sent time.Time, a, b int) {
	faults := n.armed.Load()
	if faults == nil {
		return
	}
	arrival := faults.start.Add(faults.arrival(sent.Sub(faults.start), a, b))
	// The exact timer cannot be disarmed, so it takes only the end of a long wait.
	const exactly = 100 * time.Millisecond
	if rough := time.Until(arrival) - exactly; rough > 0 {
		select {
		case <-time.After(rough):
		case <-faults.ctx.Done():
			return
		}
	}
	if time.Now().Before(arrival) {
		n.timer.Until(arrival)
	}
}
