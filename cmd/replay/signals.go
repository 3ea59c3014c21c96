package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// catchSignals returns a context that ends when the user asks the program to, so that what was
// measured can be stored. A second Ctrl-C ends the program at once.
func catchSignals() context.Context {
	// A write to a closed pipe is to fail, not to kill. Ignoring the signal would pass on to etcd.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ending := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		ending = append(ending, syscall.SIGHUP)
	}
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, ending...)
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		cancel(signalError{<-caught})
		close(interrupted)
		// One Ctrl-C arrives twice under timeout, sudo or make.
		for first := time.Now(); <-caught != os.Interrupt || time.Since(first) < time.Second; {
			continue
		}
		os.Exit(exitCouldNotRun)
	}()
	return ctx
}

// signalError is the cancellation that a signal caused.
type signalError struct{ os.Signal }

func (e signalError) Error() string { return e.String() + " signal received" }
func (signalError) Unwrap() error   { return context.Canceled }

// promptly gives up waiting for work when ctx ends. It is for work that has nothing to save, and
// the program must end after an error.
func promptly[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// promptlyDo is promptly for work without a result.
func promptlyDo(ctx context.Context, work func() error) error {
	_, err := promptly(ctx, func() (any, error) { return nil, work() })
	return err
}

// resultWriter is a standard output whose failure keeps no command from storing its results.
type resultWriter struct {
	ctx        context.Context
	out, spare io.Writer
	err        error
}

func (w *resultWriter) Write(text []byte) (int, error) {
	if w.err == nil {
		_, w.err = w.out.Write(text)
	}
	// Ctrl-C ends the reader of a pipe too, and the user still waits for the verdict.
	if w.err != nil && w.ctx.Err() != nil {
		_, _ = w.spare.Write(text)
	}
	return len(text), nil
}

// exitCode fails a command that succeeded but for its output. A reader may stop early, as head does.
func (w *resultWriter) exitCode(code int) int {
	if code != 0 || w.err == nil || errors.Is(w.err, syscall.EPIPE) {
		return code
	}
	fmt.Fprintln(w.spare, "replay:", w.err)
	return exitCouldNotRun
}
