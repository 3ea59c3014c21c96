package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/etcdreplay/etcd-replay/results"
)

// The writer begins 2 s into a run, so this leader meets its first unpack. It gives up at its
// deadline, so the put shows by how much it missed, without which a late generator leaves that in doubt.
const checkedScenario = `{"format": 1, "name": "small", "source": "declared", "end": 3,
	"flags": ["heartbeat-interval=10", "election-timeout=100"],
	"declared": {"loops": [{"name": "leader", "kind": "election", "key": "/l", "value_size": 400, "period_s": 0.1, "deadline_s": 1.5}],
		"requests": [{"t": 2.9, "op": "put", "key": "/waits", "value_size": 400}]}}`

type checkSummary struct {
	Runs  []struct{ Name string }
	Check struct {
		Verdict, Reason, Next string
		Modelled              bool
		P50                   *float64 `json:"wal_sync_p50_ms"`
		Stall                 *float64 `json:"worst_stall_ms"`
		Fixes                 []struct{ Fix, Verdict string }
	}
}

func (u user) checked(out string) (summary checkSummary) {
	u.Helper()
	text, err := os.ReadFile(filepath.Join(u.dir, out, "summary.json"))
	if err == nil {
		err = json.Unmarshal(text, &summary)
	}
	if err != nil {
		u.Fatal(err)
	}
	return summary
}

func TestCheckAnswers(t *testing.T) {
	t.Parallel()
	for verdict, c := range map[string]struct {
		flags string
		code  int
		says  string
	}{
		"enough":     {"--disk-limit iops=16000,bandwidth=4GB --neighbor 64MB", 0, "ENOUGH: a modelled volume"},
		"at-risk":    {"--disk-limit bandwidth=40MB --neighbor 100MB", 3, "replay check s.json --disk-limit=bandwidth=40MB --neighbor=100MB --fixes"},
		"not-enough": {"--disk-limit iops=10 --neighbor 1MB", 3, "too slow for etcd, even alone"},
	} {
		t.Run(verdict, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.write("s.json", checkedScenario)
			u.expect("check s.json --gate --out out "+c.flags, c.code, c.says, "Not covered: burst credit")
			got := u.checked("out")
			if got.Check.Verdict != verdict || !got.Check.Modelled || got.Check.Stall == nil || len(got.Runs) != 2 || (got.Check.Next == "") != (c.code == 0) {
				t.Errorf("got %+v", got)
			}
			u.expect("report out", 0, c.says)
		})
	}
}

func TestCheckSparesARunningEtcd(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("serving.json", strings.Replace(checkedScenario, `"end": 3`, `"end": 600`, 1))
	serving := u.command("run serving.json --out serving")
	progress, _ := serving.StderrPipe()
	if err := serving.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = serving.Process.Signal(os.Interrupt)
		_ = serving.Wait()
	}()
	for seen, buffer := "", make([]byte, 512); !strings.Contains(seen, "replaying"); {
		n, err := progress.Read(buffer)
		if seen += string(buffer[:n]); err != nil {
			t.Fatal(seen, err)
		}
	}
	for out, flags := range map[string]string{"spared": "", "insisted": " --insist"} {
		u.expect("check brief.json --neighbor 1MB --out "+out+flags, 0)
		stored, err := results.OpenCheck(filepath.Join(u.dir, out))
		if err != nil {
			t.Fatal(err)
		}
		trial := stored.Trials[0]
		if spared := trial.Harm != nil && trial.Harm.EtcdPID > 0 && trial.Beside == ""; spared != (flags == "") || u.checked(out).Check.Verdict == "enough" {
			t.Errorf("%s: got %+v", out, trial)
		}
	}
}

func TestFixesAreRanked(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("s.json", checkedScenario)
	u.expect("check s.json --disk-limit bandwidth=40MB --neighbor 100MB --fixes --gate --out out", 3, "What makes it enough:", "IOWriteBandwidthMax")
	var ranked []string
	for _, fix := range u.checked("out").Check.Fixes {
		ranked = append(ranked, fix.Fix+" "+fix.Verdict)
	}
	for _, want := range []string{"faster-class enough", "throttled-pulls enough", "wal-disk "} {
		if at := slices.IndexFunc(ranked, func(row string) bool { return strings.HasPrefix(row, want) }); at < 0 || strings.HasSuffix(want, "enough") && at > slices.Index(ranked, " at-risk") {
			t.Errorf("want %q above the disk as it is, in %q", want, ranked)
		}
	}
}
