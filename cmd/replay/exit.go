package main

import (
	"fmt"

	"github.com/etcdreplay/etcd-replay/results/gate"
)

// The exit codes.
const (
	exitCouldNotRun = 1
	exitUsage       = 2
	exitGateFailed  = 3
	exitUnjudged    = 4
)

// exitError is an error with an exit code other than exitCouldNotRun.
type exitError struct {
	code int
	error
}

func exitf(code int, format string, args ...any) error {
	return exitError{code, fmt.Errorf(format, args...)}
}

// gateError gives a verdict its exit code.
func gateError(verdict *gate.Verdict) error {
	switch verdict.Outcome {
	case gate.Failed:
		return exitf(exitGateFailed, "the gate failed: %s", verdict.Reasons[0])
	case gate.Unjudged:
		return exitf(exitUnjudged, "the gate could not judge: %s", verdict.Reasons[0])
	}
	return nil
}
