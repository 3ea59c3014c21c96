package results

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
)

const (
	rosterFile   = "comparison.json"
	rosterFormat = 1
)

// Roster records which run belongs to which arm and round: the content of comparison.json.
// It holds no verdict: package gate judges it.
type Roster struct {
	Format  int       `json:"format"`
	Started time.Time `json:"started"`
	// Rounds is the most rounds that any case may have.
	Rounds int          `json:"rounds"`
	Cases  []RosterCase `json:"cases"`
	// Partial says why the rounds ended early. It is empty for a whole one.
	Partial string   `json:"partial,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	// Accepted are the known changes that do not fail the gate.
	Accepted []Accepted `json:"accepted,omitempty"`
	// Settings are digests of what must stay the same for the comparison to be resumed.
	Settings map[string]string `json:"settings,omitempty"`
}

// RosterCase is one plan, run on every arm. The first arm is the base.
type RosterCase struct {
	Name string      `json:"name"`
	Arms []RosterArm `json:"arms"`
	// Primary, if set, names the metrics that must be cleared between arms on one disk.
	Primary []string `json:"primary,omitempty"`
	// Shares, if set, cuts the chance of a false alarm into that many parts, of which this case's
	// metrics share one. Its verdict then does not depend on which other cases were run.
	Shares int `json:"shares,omitempty"`
	// MostRounds is set if the case may end before it has that many, once its verdict is no longer open.
	MostRounds int `json:"most_rounds,omitempty"`
}

// WholeRounds is how many rounds every arm has a run of.
func (c RosterCase) WholeRounds() int {
	rounds := math.MaxInt
	for _, arm := range c.Arms {
		rounds = min(rounds, len(arm.Runs))
	}
	return rounds
}

// RosterArm lists one arm's run folders, as slash-separated paths inside the comparison's folder.
type RosterArm struct {
	Name string `json:"name"`
	// Runs has a folder for each round.
	Runs []string `json:"runs"`
	// Repeated are the runs that were set aside and made again, because the generator was late.
	Repeated []string `json:"repeated,omitempty"`
	// Dropped are the runs of rounds that were cut short, and made anew when the work was resumed.
	Dropped []string `json:"dropped,omitempty"`
	// Check is one more run on a disk that is judged, in the first case's arm: beside a competing
	// writer or, if the rounds had one, without. Harm says why the writer was left out, if it was.
	Check string `json:"check,omitempty"`
	Harm  *Harm  `json:"harm,omitempty"`
	// Profiles is the folder of the arm's pprof files, if a metric was worse.
	Profiles string `json:"profiles,omitempty"`
	// Checkout is the path of the arm's etcd, if that is a folder. It is only ever shown.
	Checkout string `json:"checkout,omitempty"`
	// Probe is the raw test of the arm's disk. It is taken only if the arms' folders differ.
	Probe *Distribution `json:"probe,omitempty"`
}

// Save writes r into dir, in one step, so that a crash leaves the version before it.
func (r *Roster) Save(dir string) error {
	r.Format = rosterFormat
	return saveJSON(filepath.Join(dir, rosterFile), r)
}

func saveJSON(path string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, append(text, '\n'), 0o666, renameio.WithTempDir(filepath.Dir(path)))
}

// OpenRoster reads the roster in dir. If there is none, the error matches fs.ErrNotExist.
func OpenRoster(dir string) (*Roster, error) {
	path := filepath.Join(dir, rosterFile)
	var roster Roster
	if err := readVersioned(path, rosterFormat, &roster.Format, &roster); err != nil {
		return nil, err
	}
	for _, recorded := range roster.Cases {
		if len(recorded.Arms) < 2 || len(recorded.Arms) != len(roster.Cases[0].Arms) {
			return nil, fmt.Errorf("%s: every case needs the same arms, and at least two", path)
		}
		for _, arm := range recorded.Arms {
			for _, folder := range slices.Concat(arm.Runs, arm.Repeated, arm.Dropped, []string{cmp.Or(arm.Check, "."), cmp.Or(arm.Profiles, ".")}) {
				if !filepath.IsLocal(folder) {
					return nil, fmt.Errorf("%s names %q, which is outside that folder", path, folder)
				}
			}
		}
	}
	return &roster, nil
}
