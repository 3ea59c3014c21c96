//go:build !linux

package inject

import (
	"errors"
	"time"
)

// No listener can be made here, so its methods are never called.
type listener struct{}

func listen() (*listener, error) { return nil, errors.New("that needs Linux") }

func (*listener) receive(func(call)) error     { return errors.ErrUnsupported }
func (*listener) resume(call) error            { return errors.ErrUnsupported }
func (*listener) path(call) (string, error)    { return "", errors.ErrUnsupported }
func (*listener) setAlarm(time.Duration) error { return errors.ErrUnsupported }
func (*listener) onAlarm(func()) error         { return errors.ErrUnsupported }
func (*listener) close()                       {}
