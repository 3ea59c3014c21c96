// Package arms says which stored runs stand against which, and what each tested. It judges nothing.
package arms

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/etcdreplay/etcd-replay/results"
)

// Set is two or more arms, run on the same plans.
type Set struct {
	// Paired means that the arms ran in interleaved rounds on one machine.
	Paired  bool      `json:"paired"`
	Started time.Time `json:"started"`
	// Partial says why the rounds ended early.
	Partial string `json:"partial,omitempty"`
	Cases   []Case `json:"-"`
	// Notes were stored with the runs. LeftOut names the cases that lack the runs to be compared.
	Notes, LeftOut []string `json:"-"`
	// Aside are the runs that are in no round: those that were made again, the arms' Checks, and those
	// of a round that was cut short. Unpaired has the folders of the last kind.
	Aside    []*results.Run `json:"-"`
	Unpaired []string       `json:"-"`
	// Resumable means that the rounds ended early, and their settings were stored.
	Resumable bool `json:"-"`
	// Dir is the folder of a paired comparison, and Accepted the known changes that were stored in it.
	Dir      string             `json:"-"`
	Accepted []results.Accepted `json:"accepted,omitempty"`
}

// Case is one plan at one speed, run on every arm. The first arm is the base.
type Case struct {
	Name       string        `json:"name"`
	Scenario   string        `json:"scenario"`
	PlanDigest string        `json:"plan_digest"`
	Speed      results.Speed `json:"speed"`
	Arms       []Arm         `json:"arms"`
}

// Arm is the runs of one target.
type Arm struct {
	Name string `json:"name"`
	// Runs are in order of rounds, invalid ones included.
	Runs []*results.Run `json:"-"`
	// Checks are further runs on the arm's disk, which count only for whether that is enough.
	// Harm says why none was beside a competing writer, if that was the reason.
	Checks []*results.Run `json:"-"`
	Harm   *results.Harm  `json:"-"`
	// Primary names the metrics that the arm's case must clear, if they are not the usual ones.
	Primary []string `json:"-"`
	// Shares and MostRounds are the roster's, for the arm's case.
	Shares, MostRounds int `json:"-"`
	// Profiles and Checkout are the roster's.
	Profiles, Checkout string `json:"-"`
	// Valid is how many of Runs count.
	Valid int `json:"valid_runs"`
	// Repeated is how many more were set aside and made again, because the generator was late.
	Repeated int `json:"repeated_runs"`
	// Facts say what was tested. Every arm has the same ones, in the same order.
	Facts []Fact                `json:"facts"`
	Probe *results.Distribution `json:"probe,omitempty"`
}

// Fact is one thing that a result records about what was tested.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// add takes a case whose arms have only their names and runs, if all of those ran one load.
func (s *Set) add(name string, arms []Arm) error {
	first := arms[0].Runs[0]
	for i, arm := range arms {
		for _, run := range arm.Runs {
			if err := SameLoad(first, run); err != nil {
				return err
			}
		}
		arms[i].Valid, arms[i].Facts = len(Where(arm.Runs, Valid)), Facts(arm.Runs[0])
	}
	s.Cases = append(s.Cases, Case{name, first.Scenario, first.PlanDigest, first.Speed, arms})
	return nil
}

// OnDisks reports whether the arms are lone members on different disks or folders.
func (s *Set) OnDisks() bool {
	if len(s.Cases) == 0 || slices.ContainsFunc(s.Cases[0].Arms, func(arm Arm) bool { return !Lone(arm.Runs[0]) }) {
		return false
	}
	base := s.Cases[0].Arms[0].Runs[0]
	return slices.ContainsFunc(s.Cases[0].Arms, func(arm Arm) bool {
		return !SameDevice(base, arm.Runs[0]) || s.Paired && arm.Probe != nil || !s.Paired && base.Disk.Dir != arm.Runs[0].Disk.Dir
	})
}

// SameLoad refuses two runs that cannot be compared.
func SameLoad(a, b *results.Run) error {
	switch {
	case a.PlanDigest != b.PlanDigest:
		return fmt.Errorf("%s and %s ran different plans (digests %s and %s), so they cannot be compared: run one scenario with one version of replay",
			a.Dir, b.Dir, a.PlanDigest, b.PlanDigest)
	case a.Speed != b.Speed:
		return fmt.Errorf("%s ran at speed %v and %s at %v, so they cannot be compared", a.Dir, a.Speed, b.Dir, b.Speed)
	case a.Soak != b.Soak:
		return fmt.Errorf("%s ran with --duration %v and %s with %v, so they cannot be compared", a.Dir, a.Soak.Duration(), b.Dir, b.Soak.Duration())
	}
	return nil
}

// Whole reports whether a run came to its end, and etcd did as it should. It may have been late.
func Whole(r *results.Run) bool { return !r.Void() && r.Partial == "" }

// Valid reports whether every figure of a run stands.
func Valid(r *results.Run) bool { return len(r.Invalid) == 0 && r.Partial == "" }

// Where returns the runs that match.
func Where(runs []*results.Run, match func(*results.Run) bool) []*results.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(r *results.Run) bool { return !match(r) })
}

// FirstFault says what is wrong with the first run that is not valid.
func FirstFault(runs []*results.Run) string {
	for _, run := range runs {
		if !Valid(run) {
			return cmp.Or(run.Partial, strings.Join(run.Invalid, "; "))
		}
	}
	return ""
}
