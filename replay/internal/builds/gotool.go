package builds

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/plain"
)

// runGo runs the go command in dir and returns its output. The user's proxy settings hold,
// but not those that would make one build differ from another.
func runGo(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GO111MODULE=on", "GOWORK=off", "GOFLAGS=-buildvcs=false",
		"GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH, "GIT_TERMINAL_PROMPT=0")
	cmd.Env = append(cmd.Env, env...)
	// An interrupt has to reach the compilers too.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", cmp.Or(ctx.Err(), errors.New(cmp.Or(complaint(stderr.String()), err.Error())))
	}
	return strings.TrimSpace(string(out)), nil
}

// complaint returns the first few lines of the go command's that are not about its progress.
func complaint(stderr string) string {
	var lines []string
	for line := range strings.Lines(stderr) {
		line = strings.TrimPrefix(strings.TrimSpace(line), "go: ")
		if line != "" && len(lines) < 4 && !strings.HasPrefix(line, "downloading ") && !strings.HasPrefix(line, "finding ") {
			lines = append(lines, plain.Text(line))
		}
	}
	return strings.Join(lines, " ")
}

// workFolder makes a folder for one build. The caller holds dir's lock, so any others are
// left from builds that were killed.
func workFolder(dir string) (work string, env []string, err error) {
	sweep(dir, "work-", 0)
	if work, err = os.MkdirTemp(dir, "work-"); err != nil {
		return "", nil, err
	}
	// Go ignores a go.mod in its temporary folder itself.
	temp := filepath.Join(work, "tmp")
	return work, []string{"GOTMPDIR=" + temp}, os.Mkdir(temp, 0o755)
}
