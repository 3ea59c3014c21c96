package bench

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
)

// notFinished stands in a record from its first moment to its last, in case that is by a kill.
const notFinished = "not finished"

// hold keeps other commands from measuring into dir until it is released, or its holder dies.
func hold(dir string) (release func(), err error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	// A file system without locks gives another error, which is no reason not to measure.
	if errors.Is(syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return nil, errors.Join(fmt.Errorf("%s is in use by a replay that is still running", dir), folder.Close())
	}
	return func() { folder.Close() }, nil
}

// settingsOf gives a digest of each thing that must stay the same when work is resumed. They are
// only ever compared, so a stored folder cannot make this package run or open anything.
func settingsOf(ctx context.Context, plans, search any, targets ...replay.Target) (map[string]string, error) {
	var programs []string
	targets = slices.Clone(targets)
	for i, target := range targets {
		targets[i].Dir, _ = filepath.Abs(target.Dir)
		targets[i].MemberDirs = nil
		for _, dir := range target.MemberDirs {
			whole, _ := filepath.Abs(dir)
			targets[i].MemberDirs = append(targets[i].MemberDirs, whole)
		}
		program, err := programDigest(ctx, target.Etcd)
		if err != nil {
			return nil, err
		}
		programs = append(programs, target.Etcd+program)
		targets[i].Etcd = ""
	}
	settings := map[string]string{}
	for name, value := range map[string]any{"plan": plans, "options": search, "target": targets, "etcd": programs} {
		text, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		settings[name] = fmt.Sprintf("%.8x", sha256.Sum256(text))
	}
	return settings, nil
}

// programDigest sums up an etcd binary, or the sources of a checkout, either of which can change
// and keep its version. Anything else gets the digest of nothing.
func programDigest(ctx context.Context, etcd string) (string, error) {
	sum := sha256.New()
	root, _ := filepath.EvalSymlinks(etcd)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || !entry.Type().IsRegular() || path != root && filepath.Ext(path) != ".go" && entry.Name() != "go.mod" {
			return ctx.Err()
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(sum, file)
		return err
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

func sameSettings(dir string, stored, now map[string]string) error {
	if len(stored) == 0 {
		return fmt.Errorf("cannot resume %s: the replay that began it stored no settings", dir)
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if stored[name] != now[name] {
			return changed(dir, name)
		}
	}
	return nil
}

// sameSetup makes sure that now, a run just made, tested what the stored run in folder did.
func sameSetup(dir, folder string, now *results.Run) error {
	before, err := results.Open(filepath.Join(dir, folder))
	if err != nil {
		return err
	}
	for _, part := range []struct {
		name string
		of   func(*results.Run) string
	}{
		{"machine", func(r *results.Run) string {
			return fmt.Sprintf("%s, %d x %s, kernel %s", r.Machine.Host, r.Machine.Cores, r.Machine.CPU, r.Machine.Kernel)
		}},
		{"disk", func(r *results.Run) string {
			if r.WALDisk != nil {
				return fmt.Sprintf("%s (%s), WAL on %s (%s)", r.Disk.Device, r.Disk.FileSystem, r.WALDisk.Device, r.WALDisk.FileSystem)
			}
			return fmt.Sprintf("%s (%s)", r.Disk.Device, r.Disk.FileSystem)
		}},
		{"cluster", func(r *results.Run) string {
			words := []string{fmt.Sprintf("%d members", max(r.Members, 1))}
			for _, m := range cmp.Or(r.Cluster, &results.Cluster{}).Members {
				if m.Disk != nil {
					words = append(words, fmt.Sprintf("%s (%s)", m.Disk.Device, m.Disk.FileSystem))
				}
			}
			if r.Remote != nil {
				words = append(words, "ID "+r.Remote.ClusterID)
			}
			return strings.Join(words, ", ")
		}},
		{"etcd", func(r *results.Run) string {
			return strings.Join(strings.Fields(r.EtcdVersion+" "+r.EtcdCommit+" "+r.EtcdBuild+" "+r.EtcdGoVersion), " ")
		}},
		{"version of replay", func(r *results.Run) string { return r.ReplayVersion }},
	} {
		if was, is := part.of(before), part.of(now); was != is {
			return changed(dir, fmt.Sprintf("%s, from %s to %s", part.name, was, is))
		}
	}
	return nil
}

func changed(dir, what string) error {
	return fmt.Errorf("cannot resume %s, as there is a change in its %s; 'replay report' still gives what was measured", dir, what)
}

// lastNumber is the highest number that begins a name in the folders. A killed run keeps its own.
func lastNumber(dirs ...string) (last int) {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			digits, _, _ := strings.Cut(entry.Name(), "-")
			number, _ := strconv.Atoi(digits)
			last = max(last, number)
		}
	}
	return last
}

// dropUnused removes a record if no run was stored beside it, so that the command can be given again.
func dropUnused(dir, record string) error {
	if entries, err := os.ReadDir(dir); err != nil || slices.ContainsFunc(entries, fs.DirEntry.IsDir) {
		return err
	}
	return os.Remove(filepath.Join(dir, record))
}
