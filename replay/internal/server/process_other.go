//go:build !linux

package server

import (
	"os"
	"syscall"

	"github.com/etcdreplay/etcd-replay/results"
)

const listensOnReservedPort = false

func executable() (string, error) { return os.Executable() }

// The rest needs Linux, and a run does without.

func nameProcess(string)                       {}
func resetPeakMemory()                         {}
func dieWithThread(*syscall.SysProcAttr)       {}
func innermost(pid int) int                    { return pid }
func addKernelStats(*results.ServerStats, int) {}
