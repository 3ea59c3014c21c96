package server

import (
	"fmt"
	"os"
	"syscall"
)

// Port is a loopback port. It stays bound, though not listening, so that the kernel gives it to no
// other run while etcd starts.
type Port struct {
	Address string
	socket  *os.File
}

// ReservePort returns a port that is free.
func ReservePort() (*Port, error) {
	p := &Port{}
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fd)
		p.socket = os.NewFile(uintptr(fd), "port")
	}
	syscall.ForkLock.RUnlock()
	if err == nil {
		err = syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	}
	if err == nil {
		err = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	}
	var address syscall.Sockaddr
	if err == nil {
		address, err = syscall.Getsockname(fd)
	}
	if err != nil {
		p.Release()
		return nil, fmt.Errorf("cannot get a loopback port for etcd: %w", err)
	}
	p.Address = fmt.Sprintf("127.0.0.1:%d", address.(*syscall.SockaddrInet4).Port)
	return p, nil
}

// URL is the port as etcd's flags take it.
func (p *Port) URL() string { return "https://" + p.Address }

// Yield lets somebody listen on the port.
func (p *Port) Yield() {
	if !listensOnReservedPort {
		p.Release()
	}
}

// Release gives the port up. It may be called again.
func (p *Port) Release() { p.socket.Close() }
