package bench

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

func hastyLeader(t *testing.T) *scenarios.Scenario {
	t.Helper()
	path := filepath.Join(t.TempDir(), "leader.json")
	err := os.WriteFile(path, []byte(`{"format": 1, "name": "leader", "source": "declared", "end": 0.5, "flags": ["heartbeat-interval=50", "election-timeout=500"],
		"declared": {"loops": [{"name": "hasty", "kind": "election", "key": "/lease", "period_s": 0.02, "lease_s": 1.1, "deadline_s": 1}]}}`), 0o666)
	if err != nil {
		t.Fatal(err)
	}
	scenario, err := scenarios.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

// searchUntil stops a search once it has made so many more trials, and returns what it stored.
func searchUntil(t *testing.T, opts HeadroomOptions, trials int) *results.Headroom {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	opts.Tried = func(string, results.Trial) {
		if trials--; trials == 0 {
			stop()
		}
	}
	if found, err := Headroom(ctx, hastyLeader(t), opts); found == nil || !errors.Is(err, context.Canceled) {
		t.Fatalf("got %+v, error %v", found, err)
	}
	found, err := results.OpenHeadroom(opts.Out)
	if err != nil {
		t.Fatal(err)
	} else if found.Format != 2 || found.Members != 3 {
		t.Fatalf("format %d, %d members", found.Format, found.Members)
	}
	return found
}

func faultsOf(t *testing.T, found *results.Headroom, trial results.Trial) results.Faults {
	t.Helper()
	run, err := results.Open(filepath.Join(found.Dir, trial.Run))
	if err != nil {
		t.Fatal(err)
	}
	return run.Faults
}

func TestASlowMemberIsTriedInItsRoleAndResumed(t *testing.T) {
	t.Parallel()
	opts := HeadroomOptions{Target: replay.Target{Dir: t.TempDir()}, Out: t.TempDir(), Strains: []results.Strain{results.StrainSlowMember}}
	first := searchUntil(t, opts, 2)
	opts.Resume = true
	found := searchUntil(t, opts, 1)
	trials := found.SlowMember.Trials
	if len(trials) != 2 || trials[0] != first.SlowMember.Trials[0] || found.SlowMember.AsLeader != nil {
		t.Fatalf("got %+v", found.SlowMember)
	}
	if f := faultsOf(t, found, trials[0].Trial); f.SyncDelay != 100e6 || f.On.SyncDelay != evidence.Follower {
		t.Errorf("the slow trial had %+v", f)
	}
	if f := faultsOf(t, found, trials[1].Trial); f.SyncDelay != 0 || len(f.Stalls) != 1 || f.Stalls[0].On != evidence.Follower || f.Stalls[0].Duration != 1300e6 {
		t.Errorf("the stalled trial had %+v", f)
	}
}

func TestThePeerDelayComesOnTopOfTheTargets(t *testing.T) {
	t.Parallel()
	target := replay.Target{Dir: t.TempDir(), PeerDelay: time.Millisecond, On: results.Placement{PeerDelay: evidence.Follower}}
	found := searchUntil(t, HeadroomOptions{Target: target, Out: t.TempDir(), Strains: []results.Strain{results.StrainPeerDelay}}, 2)
	if f := faultsOf(t, found, found.Searches[0].Trials[0]); f.PeerDelay != 251e6 || f.On.PeerDelay != evidence.Follower {
		t.Errorf("the first trial had %+v", f)
	}
}

func TestWhatAClusterCannotAnswerIsRefused(t *testing.T) {
	t.Parallel()
	scenario, remote := hastyLeader(t), replay.Target{Remote: &replay.Remote{}}
	refused := func(err error, want string) {
		t.Helper()
		if !errors.Is(err, replay.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
	for want, target := range map[string]replay.Target{"needs several members": {Members: 1}, "leave out --sync-delay": {SyncDelay: 1}, "one that replay starts": remote} {
		_, err := Headroom(t.Context(), scenario, HeadroomOptions{Target: target, Out: t.TempDir(), Strains: []results.Strain{results.StrainSlowMember}})
		refused(err, want)
	}
	plans := []*scenarios.Plan{quickComparison(t).Cases[0].Plan}
	for _, target := range []replay.Target{{Members: 3, Dir: t.TempDir()}, {MemberDirs: []string{t.TempDir()}}, {PeerDelay: 1}, remote} {
		refused(Check(t.Context(), plans, &results.Check{}, CheckOptions{Target: target, Out: t.TempDir()}), "check each member's disk")
	}
	if got := UsualStrains(scenario, replay.Target{}); slices.Contains(got, results.StrainPeerDelay) {
		t.Errorf("a lone member is searched for %v", got)
	}
}

func TestOnlyArmsThatAreStartedAreMadeAlike(t *testing.T) {
	t.Parallel()
	opts := quickComparison(t, "near", "far", "running")
	opts.Cases[0].Speed = 1
	opts.Arms[1].Members, opts.Arms[1].PeerDelay, opts.Arms[1].Etcd, opts.Arms[1].Dir = 3, time.Millisecond, "3.6.18", t.TempDir()
	opts.Arms[2].Target = replay.Target{Remote: &replay.Remote{}}
	contest := newContest(opts)
	near, far, running := contest.Arms[0], contest.Arms[1], contest.Arms[2]
	if !near.Injector || near.Etcd == "" || running.Injector || running.Etcd != "" {
		t.Errorf("got %+v", contest.Arms)
	}
	if profilesTell(near, far) || profilesTell(near, running) {
		t.Error("arms that differ in more than their etcd are profiled")
	}
	lone := far
	lone.Members = 1
	for i, other := range []Arm{lone, far, running} {
		opts.Arms = []Arm{near, other}
		if _, checked := newContest(opts).caseToCheck(); checked != (i == 0) {
			t.Errorf("against %+v, the disks are checked: %v", other, checked)
		}
	}
}

func TestSettingsHoldNoSecret(t *testing.T) {
	t.Parallel()
	digest := func(endpoint, password string) string {
		settings, err := settingsOf(t.Context(), nil, nil, replay.Target{Remote: &replay.Remote{Endpoints: []string{endpoint}, Password: password}})
		if err != nil {
			t.Fatal(err)
		}
		return settings["target"]
	}
	if digest("a", "one") != digest("a", "two") || digest("a", "one") == digest("b", "one") {
		t.Error("a digest must follow the endpoints, and not the password")
	}
}

func TestAStoredClusterIsBisectedOnOneLikeIt(t *testing.T) {
	t.Parallel()
	opts := quickComparison(t, "a", "b")
	opts.Rounds = 1
	base := &opts.Arms[0]
	base.Members, base.PeerDelay, base.SyncDelay, base.On.SyncDelay, base.EtcdFlags = 3, time.Millisecond, time.Millisecond, evidence.Follower, nil
	if _, err := Compare(t.Context(), opts); err != nil {
		t.Fatal(err)
	}
	c, _, err := WorstCase(opts.Out, "quick", "throughput")
	if got := c.target(Arm{}); err != nil || got.Members != 3 || got.PeerDelay != base.PeerDelay || got.SyncDelay != base.SyncDelay || got.On != base.On {
		t.Errorf("got %+v, error %v", got, err)
	}
	if got := c.target(Arm{Target: replay.Target{Members: 1}}); got.Members != 1 || got.PeerDelay != 0 || got.On != (results.Placement{}) {
		t.Errorf("--members 1 gave %+v", got)
	}
}
