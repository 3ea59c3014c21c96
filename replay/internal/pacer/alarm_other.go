//go:build !linux

package pacer

import (
	"context"
	"time"
)

type alarm struct{ interrupted <-chan struct{} }

func newAlarm(ctx context.Context) (alarm, error) { return alarm{ctx.Done()}, nil }

func (a alarm) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-a.interrupted:
	}
}

func (alarm) close() {}
