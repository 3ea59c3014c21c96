// Package cluster starts the members of one run, on loopback and with mutual TLS between them, and
// clears them away. A lone member is a cluster of one.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/etcdreplay/etcd-replay/replay/internal/certs"
	"github.com/etcdreplay/etcd-replay/replay/internal/links"
	"github.com/etcdreplay/etcd-replay/replay/internal/server"
	"github.com/etcdreplay/etcd-replay/replay/internal/wire"
)

// Config says which members to start.
type Config struct {
	// Members lack their seats, and have no Restore of their own.
	Members []server.Config
	// Restore, if set, makes every member's folders. No member starts before it has returned, since starts are timed.
	Restore func(context.Context, []Folders) error
	// Peers are where the members dial each other. Members that start on stored data need those that
	// it was written with. Without, the cluster reserves its own.
	Peers Peers
	// Stopped, if set, is called once nothing listens on the Peers any more, also if the start fails.
	Stopped func() error
	// Relayed passes the traffic between members through Links.
	Relayed bool
}

// Folders are where a member looks for its data. WAL is empty if that is in Data.
type Folders struct{ Data, WAL string }

// Peers are the ports at which each member is dialled by the others.
type Peers []*server.Port

// ReservePeers returns ports for so many members.
func ReservePeers(members int) (peers Peers, err error) {
	for range members {
		port, err := server.ReservePort()
		if err != nil {
			peers.Release()
			return nil, err
		}
		peers = append(peers, port)
	}
	return peers, nil
}

// Release gives the ports up.
func (p Peers) Release() {
	for _, port := range p {
		port.Release()
	}
}

// Cluster is running members. The first leads when Start returns.
type Cluster struct {
	Members []*server.Server
	// Conns has a connection to each member alone, if there are several.
	Conns []*wire.Conn
	// Links is nil unless it was asked for.
	Links *links.Network

	ports   Peers
	stopped func() error
	// patience is how long the members may take to agree.
	patience time.Duration
}

// Start returns once every member serves requests. The context bounds only the start.
func Start(ctx context.Context, cfg Config) (*Cluster, error) {
	c := &Cluster{Members: make([]*server.Server, len(cfg.Members)), stopped: cfg.Stopped, patience: patience}
	if err := c.start(ctx, cfg); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, cfg Config) (err error) {
	size := len(cfg.Members)
	restore := restoreTogether(size, cfg.Restore)
	if size == 1 {
		member := cfg.Members[0]
		member.Restore = func(data, wal string) error { return restore(ctx, 0, Folders{data, wal}) }
		c.Members[0], err = server.Start(ctx, member)
		return err
	}
	seats, err := c.seat(cfg)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var starting sync.WaitGroup
	for i, member := range cfg.Members {
		member.Seat, member.Restore = seats[i], func(data, wal string) error {
			err := restore(ctx, i, Folders{data, wal})
			if err != nil {
				cancel(err) // It is no one member's.
			}
			return err
		}
		starting.Go(func() {
			var err error
			if c.Members[i], err = server.Start(ctx, member); errors.As(err, new(*server.FlagError)) {
				cancel(err)
			} else if err != nil {
				cancel(fmt.Errorf("%s: %w", member.Seat.Name, err))
			} else {
				go c.cancelOnDeath(ctx, i, cancel) // The others might wait for its vote.
			}
		})
	}
	if starting.Wait(); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for _, member := range c.Members {
		conn, err := wire.Dial(wire.Config{Endpoints: []string{member.Endpoint}, TLS: member.TLS})
		if err != nil {
			return err
		}
		c.Conns = append(c.Conns, conn)
	}
	_, err = c.Lead(ctx)
	return err
}

// restoreTogether returns what each member calls before it starts. The last to do so restores them all.
func restoreTogether(size int, restore func(context.Context, []Folders) error) func(context.Context, int, Folders) error {
	var arrived atomic.Int32
	all, restored := make([]Folders, size), make(chan struct{})
	return func(ctx context.Context, i int, own Folders) error {
		if all[i] = own; int(arrived.Add(1)) == size {
			if restore != nil {
				if err := restore(ctx, all); err != nil {
					return err
				}
			}
			close(restored)
		}
		select {
		case <-restored:
		case <-ctx.Done():
		}
		return ctx.Err()
	}
}

// seat reserves the ports between members, and starts their relays.
func (c *Cluster) seat(cfg Config) ([]server.Seat, error) {
	size := len(cfg.Members)
	authority, err := certs.NewAuthority()
	if err != nil {
		return nil, err
	}
	if c.ports, err = ReservePeers(2 * size); err != nil {
		return nil, err
	}
	advertised := c.ports[:size]
	if cfg.Peers != nil {
		advertised = cfg.Peers
	}
	listening := advertised
	if cfg.Relayed {
		listening = c.ports[size:]
	}
	seats, relayed, names := make([]server.Seat, size), make([]links.Member, size), make([]string, size)
	for i := range seats {
		name := Name(i + 1)
		advertised[i].Yield()
		listening[i].Yield()
		seats[i] = server.Seat{Name: name, Listen: listening[i].URL(), Advertise: advertised[i].URL(), Authority: authority, Follows: i > 0}
		relayed[i], names[i] = links.Member{Name: name, Advertised: advertised[i].Address, Listening: listening[i].Address}, name+"="+advertised[i].URL()
	}
	for i := range seats {
		seats[i].Cluster = strings.Join(names, ",")
	}
	if !cfg.Relayed {
		return seats, nil
	}
	relay, err := authority.Config("replay-relay")
	if err == nil {
		c.Links, err = links.Start(relayed, relay)
	}
	return seats, err
}

// Name is that of the member with a number, from 1.
func Name(number int) string { return fmt.Sprint("member-", number) }

// Endpoints are the members' URLs for clients.
func (c *Cluster) Endpoints() (urls []string) {
	for _, member := range c.Members {
		urls = append(urls, member.Endpoint)
	}
	return urls
}

// PIDs are the members' processes.
func (c *Cluster) PIDs() (pids []int) {
	for _, member := range c.Members {
		pids = append(pids, member.PID())
	}
	return pids
}
