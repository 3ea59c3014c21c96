package arms

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/etcdreplay/etcd-replay/results"
)

// Open reads the comparison that is stored in dir, pairing the runs of each round.
func Open(dir string) (*Set, error) {
	roster, err := results.OpenRoster(dir)
	if err != nil {
		return nil, err
	}
	s := &Set{Paired: true, Started: roster.Started, Partial: roster.Partial, Notes: roster.Notes, Resumable: roster.Partial != "" && len(roster.Settings) > 0}
	s.Dir, s.Accepted = dir, roster.Accepted
	for _, recorded := range roster.Cases {
		rounds := max(min(roster.Rounds, recorded.WholeRounds()), 0)
		var opened []Arm
		for _, listed := range recorded.Arms {
			arm, err := s.openArm(dir, listed, rounds)
			if err != nil {
				return nil, err
			}
			arm.Primary, arm.Shares, arm.MostRounds = recorded.Primary, max(recorded.Shares, 0), recorded.MostRounds
			opened = append(opened, arm)
		}
		if rounds == 0 {
			s.LeftOut = append(s.LeftOut, recorded.Name)
		} else if err := s.add(recorded.Name, opened); err != nil {
			return nil, err
		}
	}
	if len(s.Cases) == 0 && s.Partial == "" {
		return nil, fmt.Errorf("%s holds no whole round, so there is nothing to compare", dir)
	}
	return s, nil
}

func (s *Set) openArm(dir string, listed results.RosterArm, rounds int) (Arm, error) {
	arm := Arm{Name: listed.Name, Harm: listed.Harm, Repeated: len(listed.Repeated), Probe: listed.Probe, Profiles: listed.Profiles, Checkout: listed.Checkout}
	for _, folder := range listed.Runs[:rounds] {
		run, err := results.Open(filepath.Join(dir, folder))
		if err != nil {
			return arm, err
		}
		arm.Runs = append(arm.Runs, run)
	}
	unpaired := slices.Concat(listed.Dropped, listed.Runs[rounds:])
	s.Unpaired = append(s.Unpaired, unpaired...)
	aside := slices.Concat(listed.Repeated, unpaired)
	if listed.Check != "" {
		aside = append(aside, listed.Check)
	}
	for _, folder := range aside {
		run, err := results.Open(filepath.Join(dir, folder))
		if errors.Is(err, fs.ErrNotExist) && folder != listed.Check {
			continue // It gives no figure, so whoever sent the result may have left it out.
		} else if err != nil {
			return arm, err
		}
		if s.Aside = append(s.Aside, run); folder == listed.Check || run.Void() {
			arm.Checks = append(arm.Checks, run)
		}
	}
	return arm, nil
}

// IsStored reports whether dir holds a comparison, sound or not.
func IsStored(dir string) bool {
	_, err := results.OpenRoster(dir)
	return !errors.Is(err, fs.ErrNotExist)
}
