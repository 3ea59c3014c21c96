package report_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/summary"
	"github.com/etcdreplay/etcd-replay/results/internal/verdict"
	"github.com/etcdreplay/etcd-replay/results/report"
	"github.com/etcdreplay/etcd-replay/results/report/internal/doc"
	"github.com/etcdreplay/etcd-replay/results/report/internal/runpage"
	"github.com/etcdreplay/etcd-replay/scenarios"
	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

func span(from, length float64) results.Span {
	return results.Span{T: seconds(from), Duration: millis(1000 * length)}
}

// clusterRun is idleRun on three members, which take the writes in turn, and the reads too.
func clusterRun(t testing.TB) *madeRun {
	m := idleRun(t)
	m.run.Members, m.run.Cluster = 3, &results.Cluster{Leaders: []results.Leadership{{Member: 1, Term: 2}}, AgreedAt: 201}
	for i := range 3 {
		m.run.Cluster.Members = append(m.run.Cluster.Members, results.Member{
			Name: fmt.Sprint("member-", i+1), Disk: new(m.run.Disk),
			Server: results.ServerStats{WALSync: syncsOf(200, 0, 0), Commit: syncsOf(100, 0, 0), CPU: seconds(1), DBSize: 2e6},
		})
	}
	m.run.Server = results.ServerStats{WALSync: syncsOf(600, 0, 0), Commit: syncsOf(300, 0, 0), CPU: seconds(3), DBSize: 2e6}
	for i := range m.samples {
		m.samples[i].Member = i/2%3 + 1
	}
	return m
}

// wait keeps the requests that are due in a time until it is over: those of one member, or with 0 all.
func (m *madeRun) wait(during results.Span, member int) {
	for i := range m.samples {
		if s := &m.samples[i]; s.T >= during.T && s.T < during.End() && (member == 0 || s.Member == member) {
			s.Latency = max(s.Latency, millis(1000*(during.End()-s.T).Float()))
		}
	}
}

func (m *madeRun) hold(who evidence.Who, member int, during results.Span) {
	asked := scenarios.Stall{T: during.T, Duration: during.Duration, File: scenarios.FileWAL, On: who}
	held := asked
	held.On = evidence.MemberNumber(member)
	m.run.Faults.Stalls, m.run.Faults.Held = []scenarios.Stall{asked}, []scenarios.Stall{held}
	m.wait(during, member)
}

func (m *madeRun) elect(gap results.Span) {
	c := m.run.Cluster
	c.Leaders, c.Leaderless = append(c.Leaders, results.Leadership{T: gap.End(), Member: 2, Term: 3}), append(c.Leaderless, gap)
	m.wait(gap, 0)
}

func remote(m *madeRun) {
	m.run.Disk, m.run.Flags, m.run.EtcdBuild, m.run.CPUPressure = results.Disk{}, nil, "remote", 0.9
	m.run.Remote = &results.Remote{Endpoints: []string{"a:1", "b:1", "c:1"}, ClusterID: "c1", Prefix: "/p/", CompactionsLeftOut: 2, Cleaned: true}
	for i := range m.run.Cluster.Members {
		m.run.Cluster.Members[i].Disk = nil
	}
}

func TestWhatAClustersReportMaySay(t *testing.T) {
	t.Parallel()
	var verdicts strings.Builder
	for _, c := range []struct {
		name   string
		change func(*madeRun)
		status verdict.Status
		want   []string
	}{
		{"healthy", func(*madeRun) {}, verdict.NoStall, []string{
			"The cluster of 3 had no election", "| member-1 | leader | 134 | ", "| member-3 | follower | 132 | ", "made-members.png", "the same, at revision 201",
			"3 s, summed over 3 members", "2.0 MB, the largest of 3 members", "Disk of member-2", "!one etcd member", "!of 600 WAL", "!touches every client",
		}},
		{"a follower stalls", func(m *madeRun) {
			m.hold(evidence.Follower, 3, span(12, 3))
			m.run.Cluster.Members[2].Lags = []results.Lag{{Span: span(12, 3), Behind: millis(2937)}}
		}, verdict.Survived, []string{
			"on the WAL of one follower", "follower member-3 held only the requests sent to it: 18 of 20 took over 100 ms, and none of the 40", "| 2.9 s | - |", "touches every client",
		}},
		{"the leader stalls", func(m *madeRun) {
			m.hold(evidence.Leader, 1, span(12, 3))
			m.elect(span(12, 1.234))
			dropped := m.sample(seconds(12.15), scenarios.OpTxn)
			dropped.Latency, dropped.Outcome = millis(7000), scenarios.OutcomeTimeout
		}, verdict.Degraded, []string{
			"member-1, had its syncs held, and there was an election: member-2 took over at 13.2 s, after about 1.2 s without a leader",
			"1 of those met a time without a leader", "!held only", "!The longest stall", "!1.23 s",
		}},
		{"an election for no reason", func(m *madeRun) { m.elect(span(12, 1)) }, verdict.Slow, []string{
			"while the cluster had no leader", "for no reason that was seen",
		}},
		{"a long link", func(m *madeRun) {
			m.run.Faults.PeerDelay = millis(60)
			for i := range m.samples {
				m.samples[i].Latency = millis(float64(2 + 60*min(m.samples[i].Member, 2)))
			}
		}, verdict.Survived, []string{
			"under a round trip of 60 ms between members", "a p50 of 62 ms (67 writes), and the second a p50 of 122 ms (133 writes)", "slowed or cut on purpose", "!The longest stall", "!replay check",
		}},
		{"a cut", func(m *madeRun) {
			m.run.Faults.Links = []results.LinkFault{{Span: span(12, 3), Member: 2}}
			m.wait(span(12, 3), 2)
		}, verdict.Survived, []string{"a cut in the links of member-2 for 3 s at 12 s", "links of follower member-2 held only", "!The longest stall"}},
		{"one slow disk, which pooled syncs would hide", func(m *madeRun) {
			for i := range 3000 {
				s := results.Sync{T: seconds(float64(i) / 150), Duration: millis(1), Kind: results.WALSync, Member: i%3 + 1}
				if s.Member == 2 && i%150 == 1 {
					s.Duration = millis(30)
				}
				m.syncs = append(m.syncs, s)
			}
		}, verdict.Slow, []string{"WAL syncs on member-2 are slower than etcd asks for", "p99 of 1,000 WAL syncs on member-2 is 30 ms", "| member-1: WAL sync | 1,000 | 1 ms"}},
		{"members' slow syncs do not add up", func(m *madeRun) {
			m.sample(seconds(12.05), scenarios.OpTxn).Latency = millis(300)
			for i := range 3 {
				m.syncs = append(m.syncs, results.Sync{T: seconds(12.05 + float64(i)/10), Duration: millis(90), Kind: results.WALSync, Member: i + 1})
			}
		}, verdict.Slow, []string{"300 ms at 12.1 s, came while no sync was that slow"}},
		{"one modelled follower", func(m *madeRun) {
			m.run.Faults.DiskLimit.IOPS, m.run.Faults.On.DiskLimit = 100, evidence.Follower
		}, verdict.NoStall, []string{"with one follower on a modelled volume", "2 ms at member-3", "!on /dev/vda;"}},
		{"one member in memory", func(m *madeRun) { m.run.Cluster.Members[2].Disk = &results.Disk{Dir: "/shm", InMemory: true} }, verdict.NoStall, []string{"NOT A DISK: /shm"}},
		{"a member dies", func(m *madeRun) {
			m.run.Cluster.AgreedAt, m.run.Cluster.Members[0].Silent, m.run.Cluster.Members[0].Server = 0, []results.Span{span(12.04, 7.9)}, results.ServerStats{}
			m.elect(span(12, 1))
			m.run.Note(results.Finding{Kind: results.FindingMemberLost, Subject: "member-1", Detail: "it died"})
		}, verdict.Invalid, []string{"LOST member-1 at about 12.0 s, had 1 election", "member-1, did not answer", "not shown to be the same", "over 2 of the 3 members", "made-members.png"}},
		{"the quorum is lost", func(m *madeRun) {
			c := m.run.Cluster
			m.run.Partial, c.AgreedAt, c.Leaderless = "the cluster lost its quorum", 0, []results.Span{span(19, 1)}
			c.Members[1].Died, c.Members[2].Died, c.Members[1].Silent = true, true, []results.Span{span(10, 10)}
		}, verdict.Partial, []string{"LOST member-2 at about 10.0 s and member-3", "From about 19.0 s to the end there was no leader", "!replay check"}},
		{"every member's log", func(m *madeRun) { pool(m, true) }, verdict.NoStall, []string{"here, 3 of 100 (3%) in production", "!lower bound"}},
		{"two logs of three", func(m *madeRun) { pool(m, false) }, verdict.NoStall, []string{"at least 3 of 100", "the logs are of 2 members of 3"}},
		{"max speed", func(m *madeRun) { m.run.Speed = results.MaxSpeed }, verdict.Throughput, []string{"| member-1 | leader | 134 | - | - | - | - | - |"}},
		{"the user's cluster", remote, verdict.NoStall, []string{
			"a running cluster of 3 · sent from node-1", "Load generator's machine", "the plan has 2", "| b:1 |", "!ext4", "!loopback", "!CPU was short", "!Others on the disk",
		}},
		{"the user's cluster, without metrics", func(m *madeRun) {
			remote(m)
			m.run.Server, m.run.Remote.NoMetrics = results.ServerStats{}, []int{1, 2, 3}
			for i := range m.run.Cluster.Members {
				m.run.Cluster.Members[i].Server = results.ServerStats{}
			}
			m.wait(span(12, 1), 0)
		}, verdict.Slow, []string{"syncs could be seen.", "Nothing is known of the members", "!no sync was that slow", "!CPU was short", "!0 WAL syncs", "!says nothing of the disk", "!peak memory"}},
		{"one endpoint of three", func(m *madeRun) {
			remote(m)
			m.run.Cluster.Members, m.run.Cluster.Leaders[0].Member = m.run.Cluster.Members[:1], 0
			for i := range m.samples {
				m.samples[i].Member = 0
			}
		}, verdict.NoStall, []string{"| member-1 | follower | 400 |", "1 of the 3 members"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			made := clusterRun(t)
			c.change(made)
			run, err := summary.Of(made.store(t, filepath.Join(t.TempDir(), "run")))
			if err != nil {
				t.Fatal(err)
			}
			v := verdict.Of(run)
			if v.Status != c.status {
				t.Errorf("the status is %s, want %s", v.Status, c.status)
			}
			fmt.Fprintf(&verdicts, "# %s: %s\n%s\n\n", c.name, v.Status, strings.Join(slices.Concat(v.Alarms, []string{v.Headline}, v.Lines, v.Warnings), "\n"))
			checkText(t, string(runpage.Page([]*summary.Run{run}).Markdown()), append(c.want, "!%!")...)
		})
	}
	checkGolden(t, "testdata/cluster-verdicts.txt", verdicts.String())
}

// pool makes the scenario that of two members' logs, or of all three.
func pool(m *madeRun, all bool) {
	m.scenario.Members, m.scenario.Stalls = 3, nil
	m.scenario.Cluster = &evidence.Cluster{Own: 1, Pooled: true, Members: []evidence.Member{{Logged: true}, {Logged: true}, {Logged: all}}}
}

func TestAMembersNameStaysText(t *testing.T) {
	t.Parallel()
	made := clusterRun(t)
	remote(made)
	made.elect(span(12, 1))
	made.run.Cluster.Members[1].Name, made.run.EtcdVersion = "<img src=x>\x1b|%s", "<img src=y>"
	run, err := summary.Of(made.store(t, filepath.Join(t.TempDir(), "run")))
	if err != nil {
		t.Fatal(err)
	}
	var terminal strings.Builder
	runs := []*summary.Run{run}
	page, err := runpage.Page(runs).HTML()
	if err != nil || doc.Print(&terminal, runpage.Terminal(runs)...) != nil {
		t.Fatal(err)
	}
	checkText(t, string(page), "&lt;img src=x&gt;", "!<img src=x", "!<img src=y", "!\x1b")
	checkText(t, terminal.String(), "|%s took over", "!\x1b")
	checkText(t, string(runpage.Brief(runs).Markdown()), "! <img", "!\x1b")
}

// The sample is a real run of three members, whose leader's WAL was held for 3 s.
func TestAStoredClusterIsJudgedAsBefore(t *testing.T) {
	t.Parallel()
	var terminal strings.Builder
	out := t.TempDir()
	if err := report.Redraw([]string{"../testdata/cluster-v1"}, out, &terminal); err != nil {
		t.Fatal(err)
	}
	printed, _, _ := strings.Cut(terminal.String(), "Report:")
	checkGolden(t, "testdata/cluster-v1.txt", printed)
	var file struct {
		Runs []struct{ Cluster json.RawMessage }
	}
	if err := json.Unmarshal([]byte(readText(t, out, "summary.json")), &file); err != nil {
		t.Fatal(err)
	}
	checkGolden(t, "testdata/cluster-v1.json", string(file.Runs[0].Cluster))
	checkText(t, readText(t, out, "summary.md"), "| member-2 | follower |", "election won at", "member-3: WAL sync")
	if lanes, _ := filepath.Glob(filepath.Join(out, "plots", "*-members.svg")); len(lanes) != 1 {
		t.Errorf("the plots of members are %q", lanes)
	} else {
		checkText(t, readText(t, lanes[0]), "member-3", "leads", "syncs held", "no leader", "behind")
	}
}

func TestAKilledClusterStillTellsItsStory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../testdata/cluster-v1")); err != nil {
		t.Fatal(err)
	}
	run, err := results.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	// A checkpoint has what the status showed, and nothing that is read at the end.
	checkpoint := results.Run{Format: 1, Scenario: "killed", Speed: 1, Elapsed: run.Elapsed, Members: 3, Faults: run.Faults, Cluster: run.Cluster}
	run.Cluster.AgreedAt = 0
	for i := range run.Cluster.Members {
		run.Cluster.Members[i].Server = results.ServerStats{}
	}
	line, _ := json.Marshal(&checkpoint)
	if os.Remove(filepath.Join(dir, "run.json")) != nil || os.WriteFile(filepath.Join(dir, "unfinished.jsonl"), line, 0o666) != nil {
		t.Fatal("cannot make the killed run")
	}
	if run, err = results.Open(dir); err != nil {
		t.Fatal(err)
	}
	killed, err := summary.Of(run)
	if err != nil {
		t.Fatal(err)
	}
	checkText(t, string(runpage.Brief([]*summary.Run{killed}).Markdown()),
		"PARTIAL RUN", "had 1 election", "had its syncs held", "member-1: WAL sync", "not shown to be the same", "!peak memory", "!LOST member")
}
