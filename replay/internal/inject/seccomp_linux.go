package inject

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A listener is the kernel's side: the filter's notifications and a timer. Both are read
// through Go's poller, so that waiting takes no thread from the load generator. The timer
// is a timerfd because Go's own are up to a millisecond late.
type listener struct {
	notices, timer         *os.File
	noticesConn, timerConn syscall.RawConn
}

// notice and response are struct seccomp_notif and struct seccomp_notif_resp.
type notice struct {
	id            uint64
	thread, flags uint32
	number, arch  uint32
	address       uint64
	args          [6]uint64
}

type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

func listen() (*listener, error) {
	timer, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("timerfd: %w", err)
	}
	notices, err := installFilter()
	if err != nil {
		unix.Close(timer)
		return nil, err
	}
	err = unix.SetNonblock(notices, true)
	l := &listener{notices: os.NewFile(uintptr(notices), "seccomp"), timer: os.NewFile(uintptr(timer), "timerfd")}
	if err == nil {
		l.noticesConn, err = l.notices.SyscallConn()
	}
	if err == nil {
		l.timerConn, err = l.timer.SyscallConn()
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func installFilter() (int, error) {
	arch, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !ok {
		return 0, fmt.Errorf("that needs amd64 or arm64, and this is %s", runtime.GOARCH)
	}
	const (
		load   = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		equals = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		answer = unix.BPF_RET | unix.BPF_K
	)
	filter := []unix.SockFilter{
		{Code: load, K: 4}, // the architecture
		{Code: equals, K: arch, Jf: 3},
		{Code: load, K: 0}, // the call's number
		{Code: equals, K: unix.SYS_FDATASYNC, Jt: 2},
		{Code: equals, K: unix.SYS_FSYNC, Jt: 1},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
		{Code: answer, K: unix.SECCOMP_RET_USER_NOTIF},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	install := func(flags uintptr) (uintptr, syscall.Errno) {
		// Without SPEC_ALLOW, older kernels slow a filtered process with a Spectre mitigation.
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
		return fd, errno
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, forbidden(err)
	}
	fd, errno := install(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errno == unix.EINVAL { // before Linux 5.19
		fd, errno = install(0)
	}
	if errno != 0 {
		return 0, forbidden(errno)
	}
	return int(fd), nil
}

func forbidden(err error) error {
	if errors.Is(err, unix.EBUSY) {
		return errors.New("seccomp allows one listener, and this container or sandbox already has one; run on the host or in a virtual machine")
	}
	return fmt.Errorf("this kernel or container forbids seccomp user notification (%w); "+
		"it needs Linux 5.5 or later and a profile that allows the seccomp call", err)
}

// receive hands over each stopped sync, until the listener is closed.
func (l *listener) receive(handle func(call)) error {
	var failure error
	err := l.noticesConn.Read(func(fd uintptr) bool {
		for {
			// The ioctl would block on an empty queue, whatever the descriptor's mode.
			ready := [1]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			if _, err := unix.Poll(ready[:], 0); errors.Is(err, unix.EINTR) || ready[0].Revents&unix.POLLERR != 0 {
				continue // a signal came between
			}
			if ready[0].Revents&unix.POLLIN == 0 {
				return false
			}
			var n notice
			switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n))); errno {
			case 0:
				handle(call{id: n.id, thread: n.thread, fd: uint32(n.args[0])})
			case unix.ENOENT, unix.EINTR: // the caller was killed or will call again
			default:
				failure = forbidden(errno)
				return true
			}
		}
	})
	return errors.Join(failure, err)
}

// resume lets the kernel carry out a stopped sync.
func (l *listener) resume(c call) error {
	errno := unix.EINTR
	err := l.noticesConn.Control(func(fd uintptr) {
		for errno == unix.EINTR {
			r := response{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
			_, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&r)))
		}
	})
	if err == nil && errno != 0 && errno != unix.ENOENT {
		return forbidden(errno)
	}
	return err
}

// path returns the file being synced, or "" if its process has gone.
func (l *listener) path(c call) (string, error) {
	path, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", c.thread, c.fd))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) {
		return "", nil
	}
	return path, err
}

func (l *listener) setAlarm(after time.Duration) (err error) {
	// Zero would switch the timer off.
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(max(after, 1)))}
	closed := l.timerConn.Control(func(fd uintptr) { err = unix.TimerfdSettime(int(fd), 0, &spec, nil) })
	return errors.Join(closed, err)
}

func (l *listener) onAlarm(ring func()) error {
	var expiries [8]byte
	for {
		if _, err := l.timer.Read(expiries[:]); err != nil {
			return err
		}
		ring()
	}
}

func (l *listener) close() {
	l.notices.Close()
	l.timer.Close()
}
