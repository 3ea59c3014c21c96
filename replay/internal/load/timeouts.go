package load

import (
	"context"
	"sync/atomic"
	"time"
)

// kube-apiserver's limits on a request.
const (
	readTimeout  = 60 * time.Second
	writeTimeout = 34 * time.Second
)

// sharedTimeout gives one context to all the requests that leave within a second, which is exact
// enough for a limit this long. A deadline for each would cost a timer and a header for each.
type sharedTimeout struct {
	limit   time.Duration
	current atomic.Pointer[cohort]
}

type cohort struct {
	ctx context.Context
	// until is the last time on the run's clock at which a request may join.
	until time.Duration
}

// context returns one that is cancelled between limit and a second more from now.
func (t *sharedTimeout) context(parent context.Context, now time.Duration) context.Context {
	if c := t.current.Load(); c != nil && now <= c.until {
		return c.ctx
	}
	ctx, cancel := context.WithCancel(parent)
	time.AfterFunc(t.limit+time.Second, cancel)
	t.current.Store(&cohort{ctx, now + time.Second})
	return ctx
}
