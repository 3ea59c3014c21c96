package bench

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
)

// begin stores the record of a new comparison, or reads that of the one to resume.
func (t *contest) begin(ctx context.Context) (err error) {
	var plans []string
	var targets []replay.Target
	var options []any
	for _, c := range t.Cases {
		recorded := results.RosterCase{Name: c.Name, Primary: strings.Fields(c.Primary), Shares: t.shares(c)}
		if c.MostRounds > c.Rounds {
			recorded.MostRounds = c.MostRounds
		}
		for _, arm := range t.Arms {
			recorded.Arms = append(recorded.Arms, results.RosterArm{Name: arm.Name, Runs: []string{}, Checkout: arm.checkout()})
		}
		t.record.Cases, plans, options = append(t.record.Cases, recorded), append(plans, c.Plan.Digest), append(options, recorded, c.Speed, c.SyncDelay, c.Rounds)
	}
	for _, arm := range t.Arms {
		targets = append(targets, arm.Target)
	}
	if t.record.Settings, err = settingsOf(ctx, plans, options, targets...); err != nil {
		return err
	}
	stored, err := results.OpenRoster(t.Out)
	switch {
	case !t.Resume && errors.Is(err, fs.ErrNotExist):
		return t.record.Save(t.Out)
	case !t.Resume:
		return fmt.Errorf("%s holds a comparison, and results are never overwritten", t.Out)
	case err != nil:
		return fmt.Errorf("there is no comparison to resume: %w", err)
	}
	if err := sameSettings(t.Out, stored.Settings, t.record.Settings); err != nil {
		return err
	}
	if len(stored.Cases) != len(t.Cases) || len(stored.Cases[0].Arms) != len(t.Arms) {
		return changed(t.Out, "arms")
	}
	t.record, t.made = *stored, lastNumber(t.Out, filepath.Join(t.Out, setAsideDir))
	// A round pairs runs that were made one after the other, so one that was cut short starts anew.
	for _, recorded := range t.record.Cases {
		whole := recorded.WholeRounds()
		for i, arm := range recorded.Arms {
			recorded.Arms[i].Runs, recorded.Arms[i].Dropped = arm.Runs[:whole], append(arm.Dropped, arm.Runs[whole:]...)
		}
	}
	if next := t.record.Cases[t.nextCase()]; t.record.Partial != "" {
		t.record.Notes = append(t.record.Notes, fmt.Sprintf("Resumed on %s, with %d of the %d rounds of %s done.",
			time.Now().UTC().Format("2006-01-02 15:04 MST"), next.WholeRounds(), t.wanted(t.nextCase()), next.Name))
	}
	return nil
}
