package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

// WhileAlive returns a context that also ends when no majority of the members is left, with the
// reason as its cause.
func (c *Cluster) WhileAlive(ctx context.Context) (context.Context, context.CancelFunc) {
	if len(c.Members) == 1 {
		return c.Members[0].WhileAlive(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	for i := range c.Members {
		go c.cancelOnDeath(ctx, i, func(error) {
			if dead := c.dead(); 2*len(dead) >= len(c.Members) {
				cancel(fmt.Errorf("the cluster lost its quorum: %s", strings.Join(dead, "; ")))
			}
		})
	}
	return ctx, func() { cancel(nil) }
}

// NeedingAll calls do with a context that ends when any member dies. If do then fails, the death is the error.
func (c *Cluster) NeedingAll(ctx context.Context, do func(context.Context) error) error {
	// A process's connections break a moment before it is known to have ended.
	const notice = 200 * time.Millisecond
	whole, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for i := range c.Members {
		go c.cancelOnDeath(whole, i, cancel)
	}
	err := do(whole)
	if err == nil || ctx.Err() != nil {
		return err
	}
	select {
	case <-whole.Done():
		return context.Cause(whole)
	case <-time.After(notice):
		return err
	}
}

func (c *Cluster) cancelOnDeath(ctx context.Context, i int, cancel context.CancelCauseFunc) {
	select {
	case <-c.Members[i].Exited():
		cancel(c.death(i))
	case <-ctx.Done():
	}
}

// death says why a member has ended, or is nil.
func (c *Cluster) death(i int) error {
	err := c.Members[i].ExitError()
	if err == nil || len(c.Members) == 1 {
		return err
	}
	return fmt.Errorf("%s: %w", c.Members[i].Name, err)
}

func (c *Cluster) dead() (reasons []string) {
	for i := range c.Members {
		if err := c.death(i); err != nil {
			reasons = append(reasons, err.Error())
		}
	}
	return reasons
}

// each calls do for every member at once, and returns its errors by member.
func (c *Cluster) each(do func(i int) error) []error {
	errs := make([]error, len(c.Members))
	var doing sync.WaitGroup
	for i := range c.Members {
		doing.Go(func() { errs[i] = do(i) })
	}
	doing.Wait()
	return errs
}

// Shutdown stops the members cleanly. Stop must still be called.
func (c *Cluster) Shutdown(ctx context.Context) error {
	c.hangUp()
	// The first goes last, since a leader that leaves would have another elected.
	errs := c.each(func(i int) error {
		if i == 0 {
			return nil
		}
		return c.Members[i].Shutdown(ctx)
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	return c.Members[0].Shutdown(ctx)
}

func (c *Cluster) hangUp() {
	for _, conn := range c.Conns {
		conn.Client.Close()
	}
	c.Conns = nil
}

// Stop kills the members and removes their folders. It may be called again.
func (c *Cluster) Stop() error {
	c.hangUp()
	// All go at once, or the logs of the last would end in an election.
	err := cmp.Or(c.each(func(i int) error {
		if c.Members[i] == nil {
			return nil
		}
		return c.Members[i].Stop()
	})...)
	if c.Links != nil {
		c.Links.Close()
	}
	c.ports.Release()
	if c.stopped != nil {
		err = errors.Join(err, c.stopped())
	}
	c.Links, c.stopped = nil, nil
	return err
}
