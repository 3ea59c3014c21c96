package main

import (
	"bufio"
	"bytes"
	"io"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/etcdreplay/etcd-replay/results"
)

const (
	theSecret = "hunter2 o'clock"
	// leasedKeys keeps writing keys, on a lease that outlasts the test.
	leasedKeys = `{"format": 2, "name": "leased", "source": "declared", "end": END, "declared": {
		"loops": [{"name": "leader", "kind": "election", "key": "/registry/theirs", "value_size": 400, "period_s": 0.02}],
		"requests": [{"t": 0, "op": "lease_grant", "lease": "events", "ttl_s": 3600}, {"t": 0, "op": "watch", "key": "/registry/", "prefix": true},
			{"t": 0.05, "op": "put", "key": "/registry/events/{n}", "lease": "events", "count": 600, "every_s": 0.0001}]}}`
)

// guardedEtcd is somebody's etcd, with TLS and passwords. Its user "bench" may use only replay's prefix.
type guardedEtcd struct {
	t             *testing.T
	url, ca, work string
	root          *clientv3.Client
}

func (e *guardedEtcd) must(_ any, err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

func startGuardedEtcd(t *testing.T) *guardedEtcd {
	e, ctx := &guardedEtcd{t: t, work: t.TempDir()}, t.Context()
	config := embed.NewConfig()
	config.Dir, config.UnsafeNoFsync, config.TickMs, config.ElectionMs, config.BcryptCost = t.TempDir(), true, 10, 100, 4
	config.ZapLoggerBuilder, config.EnableGRPCGateway = embed.NewZapLoggerBuilder(zap.NewNop()), false
	config.ListenClientUrls, config.ListenPeerUrls = []url.URL{{Scheme: "https", Host: "127.0.0.1:0"}}, []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.AdvertiseClientUrls, config.AdvertisePeerUrls, config.InitialCluster = config.ListenClientUrls, config.ListenPeerUrls, "default=http://127.0.0.1:0"
	config.InitialClusterToken = config.Dir
	var err error
	config.ClientTLSInfo, err = transport.SelfCert(zap.NewNop(), filepath.Join(t.TempDir(), "it's certs"), []string{"127.0.0.1:0"}, 1)
	e.must(nil, err)
	etcd, err := embed.StartEtcd(config)
	e.must(nil, err)
	t.Cleanup(etcd.Close)
	<-etcd.Server.ReadyNotify()
	e.url, e.ca = etcd.Clients[0].Addr().String(), config.ClientTLSInfo.CertFile
	secure, err := transport.TLSInfo{TrustedCAFile: e.ca}.ClientConfig()
	e.must(nil, err)
	e.root, err = clientv3.New(clientv3.Config{Endpoints: []string{e.url}, TLS: secure, Username: "root", Password: theSecret, Logger: zap.NewNop()})
	e.must(nil, err)
	t.Cleanup(func() { e.root.Close() })
	for _, name := range []string{"root", "bench"} {
		e.must(e.root.UserAdd(ctx, name, theSecret))
		e.must(e.root.RoleAdd(ctx, name))
		e.must(e.root.UserGrantRole(ctx, name, name))
	}
	e.must(e.root.RoleGrantPermission(ctx, "bench", "/etcd-replay/", "/etcd-replay0", clientv3.PermissionType(clientv3.PermReadWrite)))
	e.must(e.root.AuthEnable(ctx))
	for name, end := range map[string]string{"short.json": "0.3", "long.json": "600"} {
		e.must(nil, os.WriteFile(filepath.Join(e.work, name), []byte(strings.Replace(leasedKeys, "END", end, 1)), 0o666))
	}
	return e
}

func (e *guardedEtcd) addTheirs() {
	lease, err := e.root.Grant(e.t.Context(), 3600)
	e.must(nil, err)
	e.must(e.root.Put(e.t.Context(), "/registry/theirs", "theirs", clientv3.WithLease(lease.ID)))
}

// holds counts the keys and the leases.
func (e *guardedEtcd) holds() [2]int {
	keys, err := e.root.Get(e.t.Context(), "", clientv3.WithFromKey(), clientv3.WithCountOnly())
	e.must(nil, err)
	leases, err := e.root.Leases(e.t.Context())
	e.must(nil, err)
	return [2]int{int(keys.Count), len(leases.Leases)}
}

func (e *guardedEtcd) command(env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(e.t.Context(), program, args...)
	cmd.Dir, cmd.Env = e.work, append(os.Environ(), append(env, "XDG_CACHE_HOME="+e.work+"/cache", "ETCDCTL_DIAL_TIMEOUT=1m")...)
	return cmd
}

// expect runs a command to its end, and looks for the password in its output and in all that is stored.
func (e *guardedEtcd) expect(code int, text string, cmd *exec.Cmd) {
	e.t.Helper()
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !bytes.Contains(out, []byte(text)) || bytes.Contains(out, []byte("hunter2")) {
		e.t.Errorf("%q gave exit code %d, want %d and %q, and no password:\n%s", cmd.Args, cmd.ProcessState.ExitCode(), code, text, out)
	}
	e.must(nil, filepath.WalkDir(e.work, func(path string, _ fs.DirEntry, err error) error {
		if stored, _ := os.ReadFile(path); strings.Contains(path+string(stored), "hunter2") {
			e.t.Errorf("%s holds the password", path)
		}
		return err
	}))
}

// startLong returns a run that has written its leased keys, and the command that it printed.
func (e *guardedEtcd) startLong(args ...string) (cmd *exec.Cmd, clean string) {
	cmd = e.command([]string{"ETCDCTL_CACERT=" + e.ca, "ETCDCTL_PASSWORD=" + theSecret}, "replay", append([]string{"run", "long.json", "--out", "out", "--endpoints", e.url}, args...)...)
	pipe, err := cmd.StderrPipe()
	e.must(nil, err)
	e.must(nil, cmd.Start())
	for lines, said := bufio.NewScanner(pipe), ""; clean == ""; _, clean, _ = strings.Cut(lines.Text(), "remove its keys with: ") {
		if said += lines.Text(); !lines.Scan() {
			e.t.Fatalf("it printed no command: %s", said)
		}
	}
	go io.Copy(io.Discard, pipe) //nolint:errcheck // It ends with the process.
	for deadline := time.Now().Add(time.Minute); e.holds()[0] < 600; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			e.t.Fatal("it does not write")
		}
	}
	return cmd, clean
}

func TestCtrlCRemovesARemoteRunsKeys(t *testing.T) {
	t.Parallel()
	e := startGuardedEtcd(t)
	e.addTheirs()
	cmd, _ := e.startLong("--user", "root", "--allow-in-use")
	e.must(nil, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait() // It could not run to its end.
	run, err := results.Open(filepath.Join(e.work, "out", "leased"))
	e.must(nil, err)
	if left := e.holds(); left != [2]int{1, 1} || run.Partial == "" || !run.Remote.Cleaned || run.EtcdBuild != "remote" || run.Disk.Device != "" {
		t.Errorf("keys and leases: %v\n%+v", left, run)
	}
}

func TestThePrintedCommandCleansUpAfterAKill(t *testing.T) {
	t.Parallel()
	e := startGuardedEtcd(t)
	cmd, clean := e.startLong("--user", "bench", "--allow-in-use")
	e.must(nil, cmd.Process.Signal(syscall.SIGKILL))
	_ = cmd.Wait()
	if kept, _ := os.ReadFile(filepath.Join(e.work, "out", "leased", "clean-command.txt")); string(kept) != clean+"\n" {
		t.Errorf("it printed %q, and kept %q", clean, kept)
	}
	asRoot := []string{"ETCDCTL_USER=root:" + theSecret, "ETCDCTL_CACERT=" + e.ca}
	e.expect(1, strings.Replace(clean, "bench", "root", 1), e.command(asRoot, "replay", "run", "short.json", "--endpoints", e.url))
	// With that lease there, this user may not list the cluster's.
	e.addTheirs()
	e.expect(2, "is not the prefix of a run", e.command(asRoot, "replay", "clean", "--endpoints", e.url, "/registry/"))
	e.expect(0, " keys and 1 lease.", e.command([]string{"ETCDCTL_PASSWORD=" + theSecret}, "sh", "-c", clean))
	if left := e.holds(); left != [2]int{1, 1} {
		t.Errorf("keys and leases: %v", left)
	}
	e.expect(0, "Removed 0 keys and 0 leases.", e.command([]string{"ETCDCTL_PASSWORD=" + theSecret}, "sh", "-c", clean))
}

func TestNoPasswordIsShownOrStored(t *testing.T) {
	t.Parallel()
	e := startGuardedEtcd(t)
	replay := func(args ...string) *exec.Cmd {
		return e.command([]string{"ETCDCTL_CACERT=" + e.ca}, "replay", args...)
	}
	run := []string{"run", "short.json", "--out", "out", "--endpoints", e.url}
	e.expect(1, "asks for a --user", replay(run...))
	e.expect(1, "authentication failed", replay(append(run, "--user", "root:hunter2")...))
	e.expect(1, "may be in use", replay(append(run, "--user", "bench:"+theSecret)...))
	e.expect(1, "different clusters", replay(append(run, "--endpoints", startGuardedEtcd(t).url, "--insecure-skip-tls-verify", "--user", "root:"+theSecret)...))
	e.expect(2, "needs a password", replay(append(run, "--user", "root")...))
	e.expect(2, "--stall needs an etcd that replay starts", replay(append(run, "--user", "root:"+theSecret, "--stall", "0s+1s")...))
	e.expect(2, "only a scheme", replay("compare", "--endpoints", "https://root:hunter2@"+e.url))
	e.expect(2, "not shown", replay("compare", "--arm", "prod --user root:hunter2 --endpoints "+e.url))
	e.expect(2, "not shown", replay("compare", "--arm", "prod: --endpoints "+e.url+" --user root --password my hunter2"))
	e.expect(2, "--password needs --endpoints", e.command([]string{"ETCDCTL_ENDPOINTS=" + e.url}, "replay", "run", "--password", theSecret))
	for _, command := range [][]string{{"check"}, {"headroom", "short.json"}, {"nightly", "--base", "3.6.18"}, {"bisect", "--good", "a", "--bad", "b", "."}} {
		e.expect(2, command[0]+" cannot take --endpoints", replay(append(command, "--endpoints", e.url, "--user", "root:"+theSecret)...))
	}
	if stored, _ := os.ReadDir(e.work); slices.ContainsFunc(stored, func(entry fs.DirEntry) bool { return entry.IsDir() && entry.Name() != "cache" }) {
		t.Errorf("the refusals left %v", stored)
	}

	e.expect(0, "remove its keys with: ", replay(append(run, "--user=root", "--password="+theSecret)...))
	e.expect(0, "prod", replay("compare", "short.json", "--rounds", "1", "--out", "compared", "--dir", t.TempDir(), "--etcd", "embedded",
		"--arm", "prod: --endpoints "+e.url+` --user "root:`+theSecret+`"`))
	e.expect(2, "needs a password", replay("compare", "--resume", "compared"))
	e.expect(0, "--user root", e.command([]string{"ETCDCTL_CACERT=" + e.ca, "ETCDCTL_PASSWORD=" + theSecret}, "replay", "compare", "--resume", "compared"))
	if left := e.holds(); left != [2]int{} {
		t.Errorf("keys and leases: %v", left)
	}

	// git stands for the children that inherit the environment.
	bin := t.TempDir()
	e.must(nil, os.WriteFile(filepath.Join(bin, "git"), []byte("#!/bin/sh\nenv >> '"+e.work+"/git.env'\nexit 1\n"), 0o777))
	e.expect(1, "", e.command([]string{"PATH=" + bin + ":" + os.Getenv("PATH"), "ETCDCTL_PASSWORD=" + theSecret, "ETCDCTL_USER=root:" + theSecret}, "replay", "bisect", "--good", "a", "--bad", "b", "."))
	e.must(os.Stat(filepath.Join(e.work, "git.env")))
}
