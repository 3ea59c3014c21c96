package server

import (
	"encoding/json"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// roleVariable tells a copy of this program what to be.
const (
	roleVariable = "REPLAY_INTERNAL_ROLE"
	roleEtcd     = "replay-etcd"
	roleGuard    = "replay-guard"
)

// BecomeChild returns at once, unless this process was started by Start. Then it never does.
func BecomeChild() {
	switch role := os.Getenv(roleVariable); role {
	case roleEtcd:
		nameProcess(role)
		os.Exit(runEmbedded(os.Args))
	case roleGuard:
		nameProcess(role)
		runGuard()
		os.Exit(0)
	}
}

// selfAs returns a command that runs this program again, in a role.
func selfAs(role string) (*exec.Cmd, error) {
	path, err := executable()
	return &exec.Cmd{Path: path, Args: []string{role}, Env: []string{roleVariable + "=" + role}}, err
}

// A guard is a process that waits for this one to die, and then kills etcd's process group and
// removes its folders. Another program's etcd cannot watch a pipe for us, and the kernel's
// parent-death signal is only on Linux and does not reach past a wrapper script.
type guard struct {
	cmd  *exec.Cmd
	pipe *os.File
}

// A charge is what a guard is to clear away. The last one that it was sent counts.
type charge struct {
	Group   int
	Folders [][]byte // a path need not be UTF-8
}

func startGuard() (*guard, error) {
	cmd, err := selfAs(roleGuard)
	if err != nil {
		return nil, err
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Stdin, cmd.SysProcAttr = theirs, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		ours.Close()
		return nil, err
	}
	return &guard{cmd, ours}, nil
}

func (g *guard) watch(group int, folders []string) {
	c := charge{Group: group}
	for _, folder := range folders {
		c.Folders = append(c.Folders, []byte(folder))
	}
	_ = json.NewEncoder(g.pipe).Encode(c) // a run can do without a guard that was killed
}

func (g *guard) dismiss() {
	_ = g.cmd.Process.Kill()
	_ = g.cmd.Wait()
	g.pipe.Close()
}

func runGuard() {
	var c charge
	for orders := json.NewDecoder(os.Stdin); orders.Decode(&c) == nil; {
		continue
	}
	if c.Group > 1 {
		_ = syscall.Kill(-c.Group, syscall.SIGKILL)
	}
	for _, folder := range c.Folders {
		// A dying etcd may still make a file.
		for tries := 0; os.RemoveAll(string(folder)) != nil && tries < 20; tries++ {
			time.Sleep(50 * time.Millisecond)
		}
	}
}
