package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	rosterFile = "comparison.json"
	// comparisonFormat is the version of comparison.json, and of the summaries drawn from it.
	comparisonFormat = 1
)

// Roster records which run belongs to which arm and round: the content of comparison.json.
// It holds no verdict. OpenComparison judges it.
type Roster struct {
	Format  int       `json:"format"`
	Started time.Time `json:"started"`
	// Rounds is how many rounds were asked for.
	Rounds int          `json:"rounds"`
	Cases  []RosterCase `json:"cases"`
	// Partial says why the rounds ended early. It is empty for a whole one.
	Partial string   `json:"partial,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// RosterCase is one plan, run on every arm. The first arm is the base.
type RosterCase struct {
	Name string      `json:"name"`
	Arms []RosterArm `json:"arms"`
}

// RosterArm lists one arm's run folders, as slash-separated paths inside the comparison's folder.
type RosterArm struct {
	Name string `json:"name"`
	// Runs has a folder for each round.
	Runs []string `json:"runs"`
	// Repeated are the runs that were set aside and made again, because the generator was late.
	Repeated []string `json:"repeated,omitempty"`
	// Probe is the raw test of the arm's disk. It is taken only if the arms' folders differ.
	Probe *Distribution `json:"probe,omitempty"`
}

// Save writes r into dir, in one step, so that a crash leaves the version before it.
func (r *Roster) Save(dir string) error {
	r.Format = comparisonFormat
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	path := filepath.Join(dir, rosterFile)
	if err := os.WriteFile(path+".new", append(text, '\n'), 0o666); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// IsComparison reports whether dir holds a Roster.
func IsComparison(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, rosterFile))
	return err == nil
}

// OpenComparison reads the roster in dir and judges it, pairing the runs of each round.
func OpenComparison(dir string) (*Comparison, error) {
	roster, err := openRoster(dir)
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
			runs := make([]*Run, rounds)
			for i, folder := range arm.Runs[:rounds] {
				if !filepath.IsLocal(folder) {
					return nil, fmt.Errorf("%s in %s names %q, which is outside that folder", rosterFile, dir, folder)
				}
				if runs[i], err = Open(filepath.Join(dir, folder)); err != nil {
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

func openRoster(dir string) (*Roster, error) {
	path := filepath.Join(dir, rosterFile)
	var roster Roster
	if err := readVersioned(path, comparisonFormat, &roster.Format, &roster); err != nil {
		return nil, err
	}
	for _, recorded := range roster.Cases {
		if len(recorded.Arms) < 2 || len(recorded.Arms) != len(roster.Cases[0].Arms) {
			return nil, fmt.Errorf("%s: every case needs the same arms, and at least two", path)
		}
	}
	return &roster, nil
}
