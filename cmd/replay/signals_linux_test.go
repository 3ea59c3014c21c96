package main

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/etcdreplay/etcd-replay/results"
)

// running is a replay process whose clock has started.
type running struct {
	cmd       *exec.Cmd
	data, out string
	stdout    bytes.Buffer
	stderr    *bufio.Reader
	children  []procfs.Proc
}

func startRun(t *testing.T, args ...string) *running {
	t.Helper()
	t.Parallel()
	r := &running{data: t.TempDir(), out: filepath.Join(t.TempDir(), "out")}
	r.cmd = exec.CommandContext(t.Context(), "replay", append([]string{"run", "testdata/endless.json", "--dir", r.data, "--out", r.out}, args...)...)
	r.cmd.Stdout = &r.stdout
	pipe, err := r.cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := r.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	r.stderr = bufio.NewReader(pipe)
	for line := ""; !strings.Contains(line, "replaying"); {
		if line, err = r.stderr.ReadString('\n'); err != nil {
			t.Fatalf("it ended before it replayed: %v", err)
		}
	}
	time.Sleep(500 * time.Millisecond)
	all, err := procfs.AllProcs()
	if err != nil {
		t.Fatal(err)
	}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PPID == r.cmd.Process.Pid {
			r.children = append(r.children, process)
		}
	}
	return r
}

func (r *running) etcd(t *testing.T) int {
	t.Helper()
	for _, child := range r.children {
		targets, _ := child.FileDescriptorTargets()
		if slices.ContainsFunc(targets, func(path string) bool { return strings.HasSuffix(path, "/snap/db") }) {
			return child.PID
		}
	}
	t.Fatal("no child has a database open")
	return 0
}

// end sends a signal, and checks that nothing is left of the run but its results.
func (r *running) end(t *testing.T, pid int, signal syscall.Signal) (stderr string) {
	t.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
	text, _ := io.ReadAll(r.stderr)
	_ = r.cmd.Wait()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		alive := slices.ContainsFunc(r.children, func(child procfs.Proc) bool {
			stat, err := child.Stat()
			return err == nil && stat.State != "Z"
		})
		left, _ := os.ReadDir(r.data)
		if !alive && len(left) == 0 {
			return string(text)
		}
		if time.Now().After(deadline) {
			t.Fatalf("a child is alive: %t; left on the disk: %v", alive, left)
		}
	}
}

func (r *running) checkPartial(t *testing.T, stderr, cause string) {
	t.Helper()
	if code := r.cmd.ProcessState.ExitCode(); code != exitCouldNotRun || !strings.Contains(stderr, cause) || strings.Contains(stderr, "goroutine") {
		t.Errorf("exit code %d, with:\n%s", code, stderr)
	}
	run, err := results.Open(filepath.Join(r.out, "endless"))
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(run.Partial, cause) || run.Requests == 0 || len(run.LostLeases()) > 0 {
		t.Errorf("partial: %q, %d requests, lost %v", run.Partial, run.Requests, run.LostLeases())
	}
	if !strings.Contains(strings.ToLower(r.stdout.String()), "partial") {
		t.Errorf("the verdict does not say that it is partial:\n%s", &r.stdout)
	}
}

func TestCtrlCKeepsWhatWasMeasured(t *testing.T) {
	r := startRun(t)
	r.checkPartial(t, r.end(t, r.cmd.Process.Pid, syscall.SIGINT), "interrupt")
}

func TestCtrlCInAStallWithANeighbour(t *testing.T) {
	r := startRun(t, "--stall", "100ms+5m", "--neighbor", "2MB")
	r.checkPartial(t, r.end(t, r.cmd.Process.Pid, syscall.SIGINT), "interrupt")
}

func TestEtcdDyingIsNamed(t *testing.T) {
	r := startRun(t)
	r.checkPartial(t, r.end(t, r.etcd(t), syscall.SIGKILL), "killed")
}

func TestKillInAStallLeavesNothingBehind(t *testing.T) {
	r := startRun(t, "--stall", "100ms+5m")
	r.etcd(t)
	r.end(t, r.cmd.Process.Pid, syscall.SIGKILL)
}
