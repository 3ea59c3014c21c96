package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/rogpeppe/go-internal/lockedfile"
	"go.etcd.io/etcd/api/v3/version"
)

// benchmarkRelease is the release that tools/benchmark comes from. etcdctl's requirements link it
// with the same client/v3 as the product.
const benchmarkRelease = "v3.7.3"

type peers struct{ benchmark, etcdctl string }

// buildPeers builds both tools in a module of their own, in the user's cache.
func buildPeers(ctx context.Context) (peers, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return peers{}, err
	}
	dir := filepath.Join(cache, "etcd-replay", "peers-"+version.Version)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return peers{}, err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(dir, "lock")).Lock()
	if err != nil {
		return peers{}, err
	}
	defer unlock()
	module := fmt.Sprintf("module peers\n\ngo 1.26\n\nrequire go.etcd.io/etcd/v3 %s\nrequire go.etcd.io/etcd/etcdctl/v3 v%s\nrequire go.etcd.io/etcd/server/v3 v%[2]s\n", benchmarkRelease, version.Version)
	if err := os.WriteFile(filepath.Join(dir, "go.mod"), []byte(module), 0o666); err != nil {
		return peers{}, err
	}
	say("building tools/benchmark and etcdctl")
	built := peers{filepath.Join(dir, "benchmark"), filepath.Join(dir, "etcdctl")}
	for binary, source := range map[string]string{built.benchmark: "go.etcd.io/etcd/v3/tools/benchmark", built.etcdctl: "go.etcd.io/etcd/etcdctl/v3"} {
		build := exec.CommandContext(ctx, "go", "build", "-mod=mod", "-o", binary, source)
		build.Dir, build.Env = dir, append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return peers{}, fmt.Errorf("cannot build %s: %w\n%s", source, err, output)
		}
	}
	return built, nil
}

// figure reads the number that follows a label in tools/benchmark's report.
func figure(output []byte, label string) (float64, error) {
	found := regexp.MustCompile(regexp.QuoteMeta(label) + `\s*([0-9.]+)`).FindSubmatch(output)
	if found == nil || regexp.MustCompile(`Error distribution`).Match(output) {
		return 0, fmt.Errorf("tools/benchmark reported errors, or no %q:\n%s", label, output)
	}
	return strconv.ParseFloat(string(found[1]), 64)
}
