package comparison

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/etcdreplay/etcd-replay/results"
)

// Open judges the comparison that is stored in dir, pairing the runs of each round.
func Open(dir string) (*Comparison, error) {
	roster, err := results.OpenRoster(dir)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Paired: true, Started: roster.Started, Partial: roster.Partial, Notes: roster.Notes, dir: dir}
	for _, recorded := range roster.Cases {
		// Only whole rounds count.
		rounds := roster.Rounds
		for _, arm := range recorded.Arms {
			rounds = min(rounds, len(arm.Runs))
		}
		if rounds < 1 {
			c.Notes = append(c.Notes, fmt.Sprintf("%s has no whole round, and is left out.", recorded.Name))
			continue
		}
		opened := Case{Name: recorded.Name}
		for _, arm := range recorded.Arms {
			runs := make([]*results.Run, rounds)
			for i, folder := range arm.Runs[:rounds] {
				if runs[i], err = results.Open(filepath.Join(dir, folder)); err != nil {
					return nil, err
				}
			}
			opened.Arms = append(opened.Arms, Arm{Name: arm.Name, Runs: runs, Repeated: len(arm.Repeated), Probe: arm.Probe})
		}
		c.Cases = append(c.Cases, opened)
	}
	if len(c.Cases) == 0 {
		return nil, fmt.Errorf("%s holds no whole round, so there is nothing to compare", dir)
	}
	if err := c.judge(); err != nil {
		return nil, err
	}
	if c.History, err = OpenHistory(filepath.Join(dir, historyCopy)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return c, nil
}

// IsStored reports whether dir holds a comparison, sound or not.
func IsStored(dir string) bool {
	_, err := results.OpenRoster(dir)
	return !errors.Is(err, fs.ErrNotExist)
}
