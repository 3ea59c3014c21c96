package main

import "fmt"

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
