package scenarios_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

func incident(t *testing.T, name string, opts scenarios.ReadOptions) *scenarios.Scenario {
	t.Helper()
	return readPath(t, filepath.Join(incidents, name), opts).Scenario
}

func fileOf(t *testing.T, s *scenarios.Scenario) string {
	t.Helper()
	var text bytes.Buffer
	noError(t, scenarios.Write(&text, s))
	return text.String()
}

func planOfCluster(t *testing.T, s *scenarios.Scenario) *scenarios.Plan {
	t.Helper()
	plan, err := scenarios.NewPlan(s, scenarios.PlanOptions{})
	noError(t, err)
	return plan
}

func TestOnlyTheDiskThatStalledIsHeld(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct {
		member string
		leads  bool
	}{
		"wal-leader-short-3.7": {"cp-1", true}, "wal-leader-long-3.6": {"master-2", true},
		"wal-follower-short-3.7": {"m0", false}, "wal-follower-then-kill-3.5": {"control-03", false},
	} {
		s := incident(t, name, scenarios.ReadOptions{Cluster: true})
		holds := scenarios.FitHolds(planOfCluster(t, s), 1)
		if len(holds) == 0 {
			t.Errorf("%s: nothing is held", name)
		}
		for _, hold := range holds {
			if on := hold.On.Number(); s.Cluster.Members[on-1].Name != want.member || (on == 1) != want.leads || want.leads && hold.File == evidence.FileDB {
				t.Errorf("%s: %+v of %+v", name, hold, s.Cluster)
			}
		}
	}
}

func TestEachLoggedRequestGoesToTheMemberThatLoggedIt(t *testing.T) {
	t.Parallel()
	const name = "wal-leader-short-3.7"
	s := incident(t, name, scenarios.ReadOptions{Cluster: true})
	sent := map[int][]scenarios.Millis{}
	for _, r := range planOfCluster(t, s).Unfold() {
		if r.Logged != nil {
			sent[r.Member] = append(sent[r.Member], r.Logged.Duration)
		} else if r.Member != 0 {
			t.Errorf("%+v is not logged, and has a member", r)
		}
	}
	for i, member := range s.Cluster.Members {
		var want []scenarios.Millis
		for _, r := range incident(t, name, scenarios.ReadOptions{Member: member.Name}).Requests {
			if !r.Internal {
				want = append(want, r.Duration)
			}
		}
		if len(want) < 10 || !slices.Equal(slices.Sorted(slices.Values(sent[i+1])), slices.Sorted(slices.Values(want))) {
			t.Errorf("%s is sent %v, and logged %v", member.Name, sent[i+1], want)
		}
	}
}

func TestANetworkEpisodeIsKeptAsItWasPlanted(t *testing.T) {
	t.Parallel()
	faults := planted(t)
	for name, delay := range map[string]time.Duration{
		"delay-leader-3.5": 260 * time.Millisecond, "delay-follower-3.7": 200 * time.Millisecond, "partition-follower-3.4": 0, "partition-leader-3.4": 0,
	} {
		s, fault := incident(t, name, scenarios.ReadOptions{Cluster: true}), faults[name][0]
		if len(s.Cluster.Outages) != 1 {
			t.Errorf("%s: got %+v", name, s.Cluster.Outages)
			continue
		}
		o, member := s.Cluster.Outages[0], ""
		if o.Member > 0 {
			member = s.Cluster.Members[o.Member-1].Name
		}
		from := s.Episodes[0].From.Add((o.T - s.Episodes[0].T).Duration())
		if member != fault.Member || (o.Delay.Duration()-delay).Abs() > delay/10 ||
			from.Sub(fault.From).Abs() > time.Second || from.Add(o.Duration.Duration()).Sub(fault.To).Abs() > time.Second {
			t.Errorf("%s: got %+v from %v on %q, and planted was %+v", name, o, from, member, fault)
		}
	}
}

func TestTheFirstMemberLeadsWhereTheScenarioBegins(t *testing.T) {
	t.Parallel()
	whole := incident(t, "wal-leader-long-3.6", scenarios.ReadOptions{Cluster: true}).Cluster
	if len(whole.Leaders) != 2 || whole.Leaders[0].Member != 1 || whole.Members[0].Name != "master-2" {
		t.Fatalf("got %+v", whole)
	}
	late := incident(t, "wal-leader-long-3.6", scenarios.ReadOptions{Cluster: true, From: "10s"})
	if c := late.Cluster; len(c.Leaders) != 1 || c.Members[0] != whole.Members[whole.Leaders[1].Member-1] || late.End.Duration() > 6*time.Second {
		t.Errorf("got %+v until %v", c, late.End)
	}
}

func TestPeersChangeNothingForOneMember(t *testing.T) {
	t.Parallel()
	all, one := incident(t, "wal-leader-short-3.7", scenarios.ReadOptions{}), incident(t, "wal-leader-short-3.7", scenarios.ReadOptions{Member: "cp-3"})
	if all.Cluster.Logs() != 3 || planOfCluster(t, all).Digest != planOfCluster(t, one).Digest {
		t.Errorf("got %+v, or another plan", all.Cluster)
	}
	if all.Cluster = nil; fileOf(t, all) != fileOf(t, one) || !strings.Contains(fileOf(t, one), `"format": 2`) {
		t.Error("one member's file has changed")
	}
}

func TestAFileGivesTheClusterThatItsLogsDo(t *testing.T) {
	t.Parallel()
	for name := range planted(t) {
		want := incident(t, name, scenarios.ReadOptions{Cluster: true})
		if want.Cluster.Logs() == 1 {
			continue
		}
		for _, s := range []*scenarios.Scenario{incident(t, name, scenarios.ReadOptions{}), want} {
			if got := mustRead(t, fileOf(t, s), scenarios.ReadOptions{Cluster: true}).Scenario; fileOf(t, got) != fileOf(t, want) {
				t.Errorf("%s differs, from a file with pooled: %v", name, s.Cluster.Pooled)
			}
		}
	}
}

func TestPeersAreRedactedAndAnonymized(t *testing.T) {
	t.Parallel()
	s := incident(t, "wal-leader-long-3.6", scenarios.ReadOptions{Anonymize: true})
	text, err := json.Marshal(s.Cluster)
	noError(t, err)
	if len(s.Cluster.Requests) == 0 || bytes.Contains(text, []byte(`"master-`)) || s.Cluster.Members[s.Cluster.Own-1].Name != s.Episodes[0].Member {
		t.Errorf("got %s", text)
	}
	for _, r := range s.Cluster.Requests {
		if r.Conn != "" && !strings.HasPrefix(r.Conn, "192.0.2.") {
			t.Errorf("%+v has its address", r)
		}
	}
	const file = `{"format": 3, "source": "etcd", "cluster": {"members": [{"name": "payroll"}, {}], "own": 1,
		"requests": [{"op": "range", "member": 2, "key": "/payroll/10.9.8.7"}]}}`
	if got := fileOf(t, mustRead(t, file, scenarios.ReadOptions{Anonymize: true}).Scenario); strings.Contains(got, "payroll") || strings.Contains(got, "10.9.8.7") {
		t.Errorf("got %s", got)
	}
}

func TestOneLogOfSeveralKeepsItsRole(t *testing.T) {
	t.Parallel()
	for log, leads := range map[string]bool{"wal-leader-short-3.7/cp-1.log.gz": true, "wal-follower-then-kill-3.5/control-03.log.gz": false} {
		fromFile := mustRead(t, fileOf(t, incident(t, log, scenarios.ReadOptions{})), scenarios.ReadOptions{Cluster: true}).Scenario
		for _, s := range []*scenarios.Scenario{incident(t, log, scenarios.ReadOptions{Cluster: true}), fromFile} {
			if c := s.Cluster; c.Logs() != 1 || len(c.Members) != 3 || (c.Own == 1) != leads || s.Stalls[0].On.Number() != c.Own || s.Requests[0].Member != c.Own {
				t.Errorf("%s: got %+v and %+v", log, c, s.Stalls)
			}
		}
	}
}

// The stored file is never rewritten: it stands for those that users already have.
func TestFormat3IsStillRead(t *testing.T) {
	t.Parallel()
	s := readPath(t, "testdata/format3.json", scenarios.ReadOptions{Cluster: true}).Scenario
	var members []int
	for _, r := range s.Requests {
		members = append(members, r.Member)
	}
	// The write that two members logged is that of the one that was called.
	if c := s.Cluster; !slices.Equal(members, []int{1, 3, 2, 3}) || c.Members[0].Name != "b" || c.LeaderAt(s.End) != 3 ||
		c.Outages[0].Member != 3 || s.Stalls[0].On != "1" || s.SlowSyncs[0].Member != 1 || len(s.Episodes) != 2 {
		t.Errorf("got %v in %s", members, fileOf(t, s))
	}
	text, err := os.ReadFile("testdata/format3.json")
	noError(t, err)
	for bad, want := range map[[2]string]string{
		{`"own": 1`, `"own": 4`}:                       "own: 4 is none of the 3 members",
		{`"on": "2"`, `"on": "leader"`}:                ":21: cluster.stalls[0]",
		{`"member": 3, "delay`, `"member": 9, "delay`}: ":13: cluster.outages[0]",
	} {
		if _, err := readText(t, strings.Replace(string(text), bad[0], bad[1], 1), scenarios.ReadOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", bad[1], err)
		}
	}
}
