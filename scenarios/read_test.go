package scenarios_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/etcdreplay/etcd-replay/scenarios"
)

func sample(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "logs", name+".log"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func readText(t testing.TB, text string, opts scenarios.ReadOptions) (*scenarios.Reading, error) {
	opts.Stdin = strings.NewReader(text)
	return scenarios.Read(t.Context(), []string{"-"}, opts)
}

func mustRead(t testing.TB, text string, opts scenarios.ReadOptions) *scenarios.Reading {
	t.Helper()
	r, err := readText(t, text, opts)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func written(t testing.TB, s *scenarios.Scenario) string {
	t.Helper()
	var out strings.Builder
	if err := scenarios.Write(&out, s); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// listing is the output of "show --json", and the model-labelled answer beside each sample.
type listing struct {
	Source, Version string
	Requests        []listed
}

type listed struct {
	Op, Key   string
	ValueSize int     `json:"value_size"`
	Duration  float64 `json:"duration_ms"`
}

func TestSamplesGiveTheirAnswers(t *testing.T) {
	answers, _ := filepath.Glob("testdata/logs/*.want.json")
	if len(answers) == 0 {
		t.Fatal("no samples")
	}
	for _, path := range answers {
		name := strings.TrimSuffix(filepath.Base(path), ".want.json")
		t.Run(name, func(t *testing.T) {
			answer, err := os.ReadFile(path)
			var shown bytes.Buffer
			var want, got listing
			r := mustRead(t, sample(t, name), scenarios.ReadOptions{})
			if err != nil || json.Unmarshal(answer, &want) != nil || r.WriteJSON(&shown) != nil || json.Unmarshal(shown.Bytes(), &got) != nil {
				t.Fatalf("unreadable answer or output: %s", &shown)
			}
			if got.Source != want.Source || got.Version != want.Version {
				t.Errorf("got %s %s, want %s %s", got.Source, got.Version, want.Source, want.Version)
			}
			for _, w := range want.Requests {
				i := slices.IndexFunc(got.Requests, func(g listed) bool {
					return g.Op == w.Op && g.Key == w.Key && g.ValueSize == w.ValueSize && math.Abs(g.Duration-w.Duration) < 1
				})
				if i < 0 {
					t.Fatalf("%+v is not among %+v", w, got.Requests)
				}
				got.Requests = slices.Delete(got.Requests, i, i+1)
			}
			if len(got.Requests) > 0 {
				t.Errorf("extra requests: %+v", got.Requests)
			}
			file := written(t, r.Scenario)
			if again := written(t, mustRead(t, file, scenarios.ReadOptions{}).Scenario); again != file {
				t.Errorf("the scenario file changes when it is read again:\n%s", cmp.Diff(file, again))
			}
		})
	}
}

func TestWhatSamplesSayOfTheirEtcd(t *testing.T) {
	type facts struct {
		Prefix, Outcomes string
		ThresholdMillis  float64
		ApplyOnly        bool
	}
	for name, want := range map[string]facts{
		"etcd35-concurrent-same-key":     {"/registry", "ok ok ok ok ok ok conflict", 100, false},
		"etcd35-errors-zone-offset":      {"/registry", "timeout timeout timeout timeout", 100, false},
		"etcd35-openshift-must-gather":   {"/kubernetes.io", "ok ok ok", 100, false},
		"etcd35-put-delete-readonly-txn": {"", "ok ok ok ok ok", 100, false},
		"etcd35-debug-level":             {"/registry", "ok ok ok", 0, false},
		"etcd34-zap-k3s-journal":         {"/registry", "ok ok ok ok", 100, true},
		"apiserver128-nested":            {"/registry", "ok ok ok ok timeout", 500, false},
	} {
		s := mustRead(t, sample(t, name), scenarios.ReadOptions{}).Scenario
		var outcomes []string
		for _, r := range s.Requests {
			outcomes = append(outcomes, string(r.Outcome))
		}
		if got := (facts{s.KeyPrefix, strings.Join(outcomes, " "), s.Threshold.Float(), s.ApplyOnly}); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	if s := mustRead(t, sample(t, "etcd36-rke2-defrag"), scenarios.ReadOptions{}).Scenario; !slices.Contains(s.Flags, "election-timeout=5000") {
		t.Errorf("a setting of the configuration file is missing from %q", s.Flags)
	}
}

func TestOverlappingRequestsKeepTheirOwnLines(t *testing.T) {
	s := mustRead(t, string(overlapping(3000)), scenarios.ReadOptions{}).Scenario
	if len(s.Requests) != 3000 || len(s.Sampled) != 1 {
		t.Fatalf("%d requests and %d seconds in which lines may be missing, want 3000 and 1", len(s.Requests), len(s.Sampled))
	}
	for _, r := range s.Requests {
		if !strings.HasSuffix(string(r.Key), "/"+strconv.FormatInt(r.Revision, 10)) {
			t.Fatalf("%s got the trace of revision %d", r.Key, r.Revision)
		}
	}
}

func TestChoosingMembersStartsAndTimes(t *testing.T) {
	for _, c := range []struct {
		log      string
		opts     scenarios.ReadOptions
		requests int
		firstKey string
	}{
		{"etcd35-talos-two-nodes", scenarios.ReadOptions{Member: "192.0.2.12"}, 2, "/registry/leases/kube-system/kube-scheduler"},
		{"etcd35-restart", scenarios.ReadOptions{Start: 2}, 2, "/registry/configmaps/"},
		{"etcd35-restart", scenarios.ReadOptions{Start: 1, From: "15s"}, 1, "/registry/namespaces/shop"},
		{"etcd35-restart", scenarios.ReadOptions{From: "2024-10-21T08:01:52Z"}, 1, "/registry/leases/kube-system/kube-controller-manager"},
		{"etcd35-paginated-lists", scenarios.ReadOptions{To: "1"}, 2, "/registry/pods/"},
	} {
		s := mustRead(t, sample(t, c.log), c.opts).Scenario
		if len(s.Requests) != c.requests || string(s.Requests[0].Key) != c.firstKey {
			t.Errorf("%s with %+v: got %+v", c.log, c.opts, s.Requests)
		}
		if c.opts.From != "" && (s.Startup != nil || s.Requests[0].T.Float() > 2) {
			t.Errorf("%s with %+v does not begin at --from", c.log, c.opts)
		}
	}
}

func TestMergeGivesKeysAndCountsNothingTwice(t *testing.T) {
	var etcd strings.Builder
	l := slowLog{&etcd, 500}
	at := time.Date(2024, 2, 20, 8, 13, 6, 89e6, time.UTC) // two hours west of kube-apiserver's clock
	l.update("unseen", at, 2051*time.Millisecond, 0)
	traceOnly, _, _ := strings.Cut(etcd.String(), "\n")
	s := mustRead(t, traceOnly+"\n"+sample(t, "apiserver128-nested"), scenarios.ReadOptions{}).Scenario
	if len(s.Requests) != 1 || s.Source != scenarios.SourceEtcd || s.KubernetesVersion != "1.28.6" {
		t.Fatalf("got %s", written(t, s))
	}
	if r := s.Requests[0]; r.Key != "/registry/leases/kube-system/kube-scheduler" || r.Caller != "kube-scheduler/v1.28.6/leader-election" || r.Revision != 501 {
		t.Errorf("got %+v", r)
	}
}

func TestTheYearTurns(t *testing.T) {
	const request = ` cp-1 etcd[7]: read-only range request "key:\"/registry/minions/a\" " with result "size:5" took too long (1s) to execute` + "\n"
	s := mustRead(t, "Dec 31 23:59:58"+request+"Jan  1 00:00:03"+request, scenarios.ReadOptions{}).Scenario
	if len(s.Requests) != 2 || s.Requests[1].T.Float() != 5 {
		t.Errorf("got %+v", s.Requests)
	}
}

func TestNothingLeaks(t *testing.T) {
	log := strings.NewReplacer(
		`"--name=cp-1"`, `"--name=acmehost","--initial-cluster-token","s3cret","--new-flag=s3cret","--initial-cluster=acmehost=https://root:s3cret@10.1.2.3:2380/s3cret","--listen-peer-urls=https://[fd00::7]:2380"`,
		`"name":"cp-1"`, `"name":"acmehost"`, "value_size:4096", `value:\"s3cret\"`, "shop", "acmeshop", "cart-0", "10.1.2.3.17b58a", "cart-1", "10.1.2.4",
	).Replace(sample(t, "etcd37-json"))
	plain := mustRead(t, log, scenarios.ReadOptions{}).Scenario
	hidden := mustRead(t, log, scenarios.ReadOptions{Anonymize: true}).Scenario
	for _, secret := range []string{"s3cret", "10.1.2.", "fd00", "127.0.0.1"} {
		if strings.Contains(written(t, plain), secret) {
			t.Errorf("%s leaks:\n%s", secret, written(t, plain))
		}
	}
	// The loopback address comes first, and takes 192.0.2.1.
	for _, kept := range []string{"https://192.0.2.2:2380", "acmeshop/192.0.2.2.17b58a", "https://192.0.2.11:2379", `"value_size":6`} {
		if !strings.Contains(written(t, plain), kept) {
			t.Errorf("%s is missing:\n%s", kept, written(t, plain))
		}
	}
	if strings.Contains(written(t, hidden), "acme") {
		t.Errorf("a name leaks:\n%s", written(t, hidden))
	}
	for i, r := range hidden.Requests {
		if was := plain.Requests[i]; len(r.Key) != len(was.Key) || r.RangeEnd != was.RangeEnd {
			t.Errorf("%q to %q became %q to %q", was.Key, was.RangeEnd, r.Key, r.RangeEnd)
		}
	}
}

func TestAnyKeyStaysText(t *testing.T) {
	log := strings.NewReplacer(`minions/cp-1\"`, `minions/\\377\\033[2J<b>\"`, "minions/cp-1;", `minions/\ufffd\u001b[2J<b>;`).Replace(sample(t, "etcd36-rke2-defrag"))
	r := mustRead(t, written(t, mustRead(t, log, scenarios.ReadOptions{}).Scenario), scenarios.ReadOptions{})
	if got := r.Scenario.Requests; len(got) != 4 || got[0].Key != "/registry/minions/\xff\x1b[2J<b>" {
		t.Errorf("got %+v", got)
	}
	var shown strings.Builder
	if err := r.WriteDetails(&shown); err != nil || !strings.Contains(shown.String(), `minions/\xff\x1b[2J<b>`) {
		t.Errorf("got %v and %q", err, &shown)
	}
}

func TestRefusals(t *testing.T) {
	log := sample(t, "etcd35-paginated-lists")
	for _, c := range []struct{ text, want string }{
		{"\n\n", "empty"},
		{"Dear all,\nthe disk is slow.\n", "not a log"},
		{"\xfd7zXZ\x00", "packed with xz"},
		{strings.Repeat("x", 17<<20), ":1: the line is longer than the limit"},
		{packed(strings.Repeat("0123456789", 3<<20)[:15<<20] + "\n" + strings.Repeat("0123456789", 1<<20)), "unpacked size is past the limit"},
		{strings.Replace(log, "revision:68133808; ", "revision:1068133808; ", 1), ":2: the revision jumps"},
		{strings.Replace(log, `"ts":"2024`, `"ts":"2023`, 1), ":1: with this line's time stamp the log lasts 366 days"},
		{strings.Replace(sample(t, "etcd37-json"), "value_size:4096", "value_size:4096000000", 1), ":6: a value size"},
		{"{\n\"format\": 4,\n\"novel\": 1}", ":2: the scenario has format 4"},
		{"{\"format\": 1,\n\"source\": \"etcd\", \"requests\": [\n{\"op\": \"txn\", \"Key\": \"a\"}]}", `:3: unknown field "Key"`},
		{"{\"format\": 1,\n\"source\": \"etcd\", \"requests\": [{\"op\": \"txn\"},\n{\"op\": \"get\"}]}", `:3: requests[1]: "get" is none of`},
		{"{\"format\": 1,\n\"end\": 1,\n\"end\": 2}", `:3: the field "end" is given twice`},
		{"{\"format\": 1, \"declared\": {\"loops\": [\n\n{\"kind\": \"odd\"}]}}", `:3: declared.loops[0]`},
		{"{\"format\": 1,\n}", "remove the comma"},
	} {
		if _, err := readText(t, c.text, scenarios.ReadOptions{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestACutLineIsNamed(t *testing.T) {
	log := sample(t, "etcd35-paginated-lists")
	r := mustRead(t, log[:len(log)-40], scenarios.ReadOptions{})
	if len(r.Scenario.Requests) != 5 || len(r.Warnings) != 1 || !strings.HasPrefix(r.Warnings[0], "standard input:13: looks like a slow request") {
		t.Errorf("got %d requests and %q", len(r.Scenario.Requests), r.Warnings)
	}
}

// The stored file is never rewritten: it stands for those that users already have.
func TestFormat1IsStillRead(t *testing.T) {
	s, err := scenarios.Load("testdata/format1.json")
	if err != nil {
		t.Fatal(err)
	}
	if r := s.Requests[1]; len(s.Requests) != 7 || r.ID != 14591160643551971701 || r.ValueSize != 4096 || r.Duration.Duration() != 590647973 {
		t.Errorf("got %+v", s.Requests)
	}
}

func TestBuiltinScenariosLoad(t *testing.T) {
	for _, name := range append(scenarios.Builtin(), "static-pods") {
		if s, err := scenarios.Load(name); err != nil || s.Name != name {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnonymizingKeepsThePlansShape(t *testing.T) {
	for _, name := range []string{"static-pods", "envoy-crds", "lease-stalls"} {
		var requests [2]float64
		for i, anonymize := range []bool{false, true} {
			r, err := scenarios.Read(t.Context(), []string{name}, scenarios.ReadOptions{Anonymize: anonymize})
			if err != nil {
				t.Fatal(err)
			}
			plan, err := scenarios.NewPlan(r.Scenario, scenarios.PlanOptions{})
			if err != nil {
				t.Fatal(err)
			}
			requests[i] = float64(len(plan.Unfold()))
		}
		if math.Abs(requests[1]/requests[0]-1) > 0.02 {
			t.Errorf("%s: %.0f requests became %.0f", name, requests[0], requests[1])
		}
	}
}

func TestAScenarioIsNamedWithoutItsEndingInAnyCase(t *testing.T) {
	text, err := os.ReadFile("testdata/logs/etcd37-json.log")
	path := filepath.Join(t.TempDir(), "Incident.LOG")
	if err := errors.Join(err, os.WriteFile(path, text, 0o644)); err != nil {
		t.Fatal(err)
	}
	if s, err := scenarios.Load(path); err != nil || s.Name != "Incident" {
		t.Errorf("got %+v, error %v", s, err)
	}
}
