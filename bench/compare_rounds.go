package bench

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/etcdreplay/etcd-replay/bench/internal/order"
	"github.com/etcdreplay/etcd-replay/internal/slug"
	"github.com/etcdreplay/etcd-replay/replay"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/gate"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

const (
	// runOverhead is roughly what starting and stopping etcd adds to a run.
	runOverhead = 1500 * time.Millisecond
	// attempts bounds how often a run is made while the generator is late.
	attempts    = 3
	setAsideDir = "set-aside"
)

// contest is a comparison under way.
type contest struct {
	CompareOptions
	record results.Roster
	// made counts the runs so far, and numbers their folders.
	made int
	// replay is replay.Run. A test wraps it to make a run late, which no load does on every machine.
	replay func(context.Context, *scenarios.Plan, replay.Options) (*results.Run, error)
	// harm is replay.NeighborHarm, for a test to replace in the same way.
	harm func(replay.Target) (*results.Harm, error)
}

func (t *contest) say(text string) {
	t.record.Notes = append(t.record.Notes, text)
	t.Note(text)
}

func (t *contest) progressOf(label string) func(replay.Progress) {
	return func(p replay.Progress) { t.Progress(label, p) }
}

func (c Case) target(arm Arm) replay.Target {
	if arm.SyncDelay += c.SyncDelay; c.SyncDelay > 0 && arm.Members != 1 {
		arm.On.SyncDelay = cmp.Or(arm.On.SyncDelay, c.cluster.on.SyncDelay)
	}
	return c.cluster.under(arm.Target)
}

// prepare finds every fault that it can, and builds every etcd, before anything is measured.
func (t *contest) prepare(ctx context.Context) error {
	var estimate, further time.Duration
	left := 0
	for index, c := range t.Cases {
		wanted := t.wanted(index)
		rounds := wanted - t.record.Cases[index].WholeRounds()
		for _, arm := range t.Arms {
			if err := replay.Prepare(ctx, c.Plan, c.target(arm), t.progressOf(arm.Name)); err != nil {
				return fmt.Errorf("%s: %w", arm.Name, err)
			}
			length := c.Speed.Scale(c.Plan.End)
			estimate += time.Duration(rounds)*(length+runOverhead) + min(length, warmUpLength) + runOverhead
			further += time.Duration(c.MostRounds-wanted) * (length + runOverhead)
			left += rounds
		}
	}
	if c, found := t.caseToCheck(); found {
		estimate, left = estimate+time.Duration(len(t.Arms))*(c.Plan.End+runOverhead), left+len(t.Arms)
		t.Note("After the rounds each disk gets one run beside a competing writer, or without if the rounds have one, to tell whether it is enough.")
	}
	t.Note(fmt.Sprintf("%d arms, %d runs after a warm-up: roughly %v. Ctrl-C keeps the rounds that are done.", len(t.Arms), left, estimate.Round(time.Second)))
	if further > 0 {
		t.Note(fmt.Sprintf("A scenario gets more rounds while its verdict is open, which could add %v.", further.Round(time.Second)))
	}
	if slices.ContainsFunc(t.Cases, func(c Case) bool { return c.Rounds < gate.MinRounds }) {
		t.Note(fmt.Sprintf("Too few rounds to judge: an interval needs %d.", gate.MinRounds))
	}
	return t.warmUp(ctx, t.nextCase())
}

// nextCase is the first case that lacks a round, or else the last.
func (t *contest) nextCase() (index int) {
	for index+1 < len(t.Cases) && t.record.Cases[index].WholeRounds() >= t.wanted(index) {
		index++
	}
	return index
}

// run makes the rounds that the record lacks, and stores it after each run.
func (t *contest) run(ctx context.Context) error {
	t.record.Partial = notFinished
	first := t.nextCase()
	for index := first; index < len(t.Cases); index++ {
		c, recorded := t.Cases[index], t.record.Cases[index]
		if index > first {
			if err := t.warmUp(ctx, index); err != nil {
				return err
			}
		}
		for round, wanted := recorded.WholeRounds(), t.wanted(index); round < wanted; round, wanted = round+1, t.wanted(index) {
			for _, i := range order.Round(round, len(t.Arms)) {
				label := fmt.Sprintf("%s, round %d of %d, %s", c.Name, round+1, wanted, t.Arms[i].Name)
				if err := t.measure(ctx, label, c, t.Arms[i], &recorded.Arms[i]); err != nil {
					return fmt.Errorf("%s: %w", label, err)
				}
				if err := t.record.Save(t.Out); err != nil {
					return err
				}
			}
		}
	}
	return t.checkDisks(ctx)
}

// warmUp runs the start of a case on the arms, and makes sure that each still tests what its
// stored runs did. Real disks are probed here, so that those writes come before no run that counts.
func (t *contest) warmUp(ctx context.Context, index int) error {
	c := t.Cases[index]
	for i, arm := range t.Arms {
		first := &t.record.Cases[0].Arms[i]
		// Every etcd is in memory by now, so one run readies the generator for the next plan.
		if index > 0 && i > 0 && !t.Resume {
			t.record.Cases[index].Arms[i].Probe = first.Probe
			continue
		}
		// A kill may have left the folder of an earlier warm-up.
		out := filepath.Join(t.Out, "warm-up-"+slug.Of(arm.Name))
		if err := os.RemoveAll(out); err != nil {
			return err
		}
		run, err := warmUp(ctx, c.Plan, replay.Options{
			Target: c.target(arm), Out: out, Speed: c.Speed, Progress: t.progressOf(fmt.Sprintf("%s, warm-up, %s", c.Name, arm.Name)),
			Probe: t.judgesDisks() && first.Probe == nil && arm.DiskLimit.IsZero() && arm.WALDiskLimit.IsZero(),
		})
		if err != nil {
			return fmt.Errorf("%s, warming up %s: %w", c.Name, arm.Name, err)
		}
		if t.Resume && len(first.Runs) > 0 {
			if err := sameSetup(t.Out, first.Runs[0], run); err != nil {
				return err
			}
		}
		first.Probe = cmp.Or(first.Probe, cmp.Or(run.WALDisk, &run.Disk).Probe)
		t.record.Cases[index].Arms[i].Probe = first.Probe
	}
	return nil
}

// measure makes one arm's run of a round.
func (t *contest) measure(ctx context.Context, label string, c Case, arm Arm, into *results.RosterArm) error {
	for attempt := 1; ; attempt++ {
		t.made++
		folder := fmt.Sprintf("%03d-%s-%s", t.made, slug.Of(c.Name), slug.Of(arm.Name))
		run, err := t.replay(ctx, c.Plan, replay.Options{
			Target: c.target(arm), Out: filepath.Join(t.Out, folder), Speed: c.Speed, Progress: t.progressOf(label),
		})
		if err != nil {
			return err
		}
		if !run.OnlyLate() || attempt == attempts {
			if run.Void() {
				t.Note(fmt.Sprintf("%s is invalid, and keeps the gate from clearing: %s", label, strings.Join(run.Invalid, "; ")))
			} else if run.OnlyLate() {
				t.Note(fmt.Sprintf("%s counts only for what lateness cannot change: %s", label, run.Invalid[0]))
			}
			into.Runs = append(into.Runs, folder)
			return nil
		}
		t.Note(fmt.Sprintf("%s is made again (attempt %d of %d): %s", label, attempt+1, attempts, run.Invalid[0]))
		if err := setAside(t.Out, folder); err != nil {
			return err
		}
		into.Repeated = append(into.Repeated, path.Join(setAsideDir, folder))
	}
}

// setAside moves a run within dir, whatever links that holds.
func setAside(dir, folder string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return cmp.Or(root.MkdirAll(setAsideDir, 0o777), root.Rename(folder, filepath.Join(setAsideDir, folder)))
}
