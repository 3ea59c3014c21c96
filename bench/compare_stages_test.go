package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

func TestStages(t *testing.T) {
	for rounds, want := range map[[2]int]string{{5, 5}: "[5]", {5, 33}: "[5 9 17 33]", {5, 12}: "[5 9 12]", {1, 3}: "[1 2 3]"} {
		if got := fmt.Sprint(Case{Rounds: rounds[0], MostRounds: rounds[1]}.stages()); got != want {
			t.Errorf("%v: %s, want %s", rounds, got, want)
		}
	}
}

func TestOnlyAnOpenCaseGoesOn(t *testing.T) {
	opts := quickComparison(t, "a", "b")
	steady := opts.Cases[0]
	steady.Name, steady.Rounds, steady.MostRounds, steady.Primary, steady.suite = "steady", 5, 17, "allocations", 4
	settles, never := steady, steady
	settles.Name, never.Name = "settles", "never"
	opts.Cases, opts.Rounds = []Case{steady, settles, never}, 0
	sample, err := replay.Run(t.Context(), steady.Plan, replay.Options{Target: opts.Arms[0].Target, Out: filepath.Join(t.TempDir(), "run"), Speed: steady.Speed})
	if err != nil {
		t.Fatal(err)
	}
	contest := newContest(opts)
	// No machine is steady enough to fix the stage at which a case ends, so one real run is stored again and again.
	contest.replay = func(_ context.Context, _ *scenarios.Plan, o replay.Options) (*results.Run, error) {
		run, cases := *sample, contest.record.Cases
		if strings.HasSuffix(o.Out, "settles-b") && cases[1].WholeRounds() == 0 || strings.HasSuffix(o.Out, "never-b") && cases[2].WholeRounds()%2 == 0 {
			run.Server.Allocations += run.Server.Allocations / 10
		}
		text, _ := json.Marshal(&run)
		if err := os.Mkdir(o.Out, 0o777); err != nil {
			return nil, err
		}
		return &run, os.WriteFile(filepath.Join(o.Out, "run.json"), text, 0o666)
	}
	if err := contest.begin(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := contest.run(t.Context()); err != nil {
		t.Fatal(err)
	}
	for i, want := range []int{5, 9, 17} {
		if c := contest.record.Cases[i]; c.WholeRounds() != want || c.Shares != 4*3 {
			t.Errorf("%s has %d rounds and %d shares, want %d and 12", c.Name, c.WholeRounds(), c.Shares, want)
		}
	}
}
