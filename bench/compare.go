package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/gate"
	"github.com/etcdreplay/etcd-replay/results/report"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// DefaultRounds is how many rounds a comparison takes unless told otherwise.
const DefaultRounds = 8

// Arm is one of the targets that are compared.
type Arm struct {
	Name string
	// Target.Etcd may also be "embedded". If it is empty while another arm's etcd is built from
	// source, the embedded version is built too, so that the two are alike.
	replay.Target
}

// Case is a plan that every arm runs.
type Case struct {
	// Name is the scenario's if empty.
	Name string
	Plan *scenarios.Plan
	// Speed is real speed if 0.
	Speed results.Speed
	// SyncDelay is added to that of every arm.
	SyncDelay time.Duration
	// Rounds holds unless CompareOptions has its own. It is DefaultRounds if 0.
	Rounds int
	// MostRounds, if it is more than Rounds, lets a case go on to that many while its verdict is open.
	MostRounds int
	// Primary names the metrics that must be cleared between arms on one disk, in place of the usual
	// ones, with spaces between. The others can still fail the gate, and failed requests are always primary.
	Primary string
	// suite is the number of cases in the suite that this one is from, however many of them are run.
	suite int
	// cluster is that of the stored comparison which this case repeats.
	cluster storedCluster
}

// CompareOptions say what to compare and where to keep the runs.
type CompareOptions struct {
	Cases []Case
	// Arms begins with the base. A single arm is compared with itself, which shows the noise.
	Arms []Arm
	// Rounds, if not 0, replaces each case's own, and no case goes on beyond it.
	Rounds int
	// Out is an existing folder. It gets comparison.json and a folder for each run.
	Out string
	// Accept names a file of known changes that do not fail the gate. A resumed comparison keeps those that it began with.
	Accept string
	// Resume finishes the comparison that is stored in Out, which must have had these same options,
	// this machine and these etcds.
	Resume bool
	// Lone members on different disks are judged as by Check. Insist runs its writer even where
	// replay.NeighborHarm advises against that.
	Insist bool
	// Progress, if set, follows each run, and Note is told the time estimate and of repeated runs.
	Progress func(label string, p replay.Progress)
	Note     func(text string)
	// Terminal, if set, is given the answer, and the report is then written into Out too.
	Terminal io.Writer
}

// Compare runs every case on every arm, in interleaved rounds after a warm-up, and judges them.
// Where another etcd is worse, it is profiled with the base in extra runs.
// If ctx ends or a run fails, it returns the error together with the verdict on the whole
// rounds so far, which is nil if there is none.
func Compare(ctx context.Context, opts CompareOptions) (*gate.Verdict, error) {
	return compare(ctx, opts, "")
}

// compare adds a whole comparison to the history file, if one is named.
func compare(ctx context.Context, opts CompareOptions, history string) (*gate.Verdict, error) {
	if len(opts.Cases) == 0 || len(opts.Arms) == 0 || opts.Rounds < 0 || opts.Out == "" {
		return nil, errors.New("a comparison needs a case, an arm, some rounds and a folder")
	}
	release, err := hold(opts.Out)
	if err != nil {
		return nil, err
	}
	defer release()
	ctx = replay.ShareBuilds(ctx)
	ctx, unshare := replay.ShareStores(ctx)
	defer unshare()
	t := newContest(opts)
	if err := t.readAccepted(); err != nil {
		return nil, err
	}
	if err := t.begin(ctx); err != nil {
		return nil, err
	}
	if t.record.Partial != "" {
		if err := t.prepare(ctx); err != nil && opts.Resume {
			return nil, err
		} else if err != nil {
			return nil, errors.Join(err, dropUnused(opts.Out, "comparison.json"))
		}
		err = t.run(ctx)
		if t.record.Partial = ""; ctx.Err() != nil && err != nil {
			t.record.Partial = "interrupted"
		} else if err != nil {
			t.record.Partial = err.Error()
		}
		if saveErr := t.record.Save(opts.Out); saveErr != nil || t.record.Cases[0].WholeRounds() == 0 {
			return nil, errors.Join(err, saveErr)
		}
	}
	if err == nil {
		err = t.profile(ctx)
	}
	if err != nil {
		history = ""
	}
	if opts.Terminal != nil {
		verdict, reportErr := report.Comparison(opts.Out, history, opts.Terminal)
		return verdict, errors.Join(err, reportErr)
	}
	if history != "" {
		err = gate.AddToHistory(history, opts.Out)
	}
	verdict, judgeErr := gate.Comparison(opts.Out)
	return verdict, errors.Join(err, judgeErr)
}

func newContest(opts CompareOptions) *contest {
	opts.Cases, opts.Arms = slices.Clone(opts.Cases), slices.Clone(opts.Arms)
	if opts.Progress == nil {
		opts.Progress = func(string, replay.Progress) {}
	}
	if opts.Note == nil {
		opts.Note = func(string) {}
	}
	t := &contest{CompareOptions: opts, replay: replay.Run, harm: replay.NeighborHarm, record: results.Roster{Started: time.Now(), Partial: notFinished}}
	if len(t.Arms) == 1 {
		t.Arms = append(t.Arms, t.Arms[0])
		t.say("There is only one arm, so it is compared with itself. That shows this machine's noise, and the smallest change that it can catch.")
	}
	caseNames, armNames := map[string]bool{}, map[string]bool{}
	for i := range t.Cases {
		c := &t.Cases[i]
		c.Name, c.Speed = distinct(caseNames, cmp.Or(c.Name, c.Plan.Scenario.Name)), cmp.Or(c.Speed, 1)
		c.Rounds = cmp.Or(opts.Rounds, max(c.Rounds, 0), DefaultRounds)
		c.MostRounds = cmp.Or(opts.Rounds, max(c.MostRounds, c.Rounds))
		t.record.Rounds = max(t.record.Rounds, c.MostRounds)
		if c.suite > 0 && slices.ContainsFunc(t.Arms, func(arm Arm) bool { return clustered(arm.Target, c.Plan.Scenario) }) {
			c.Plan = withUsualElections(c.Plan)
		}
	}
	for i := range t.Arms {
		t.Arms[i].Name = distinct(armNames, t.Arms[i].name())
	}
	t.makeAlike()
	return t
}

// distinct returns name, numbered if it is taken, and takes it.
func distinct(taken map[string]bool, name string) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprintf("%s (%d)", name, n)
	}
	taken[free] = true
	return free
}
