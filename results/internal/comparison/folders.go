package comparison

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/results"
)

// OfFolders sets the runs in other against those in base, scenario by scenario. They may
// come from two machines, so the statistics are unpaired. Different plans are refused.
func OfFolders(base, other string) (*Comparison, error) {
	var sides [2][]*results.Run
	for i, dir := range []string{base, other} {
		var err error
		if sides[i], err = openCounted(dir); err != nil {
			return nil, err
		}
	}
	if a, b := sides[0][0], sides[1][0]; a.Started.Equal(b.Started) && a.Machine == b.Machine && a.ClientCPU == b.ClientCPU {
		return nil, fmt.Errorf("%s and %s hold the same runs", base, other)
	}
	names := folderNames([]string{base, other})
	c := &Comparison{Started: sides[1][0].Started}
	for _, scenario := range scenarioNames(slices.Concat(sides[0], sides[1])) {
		// One plan may go by two names, as a log and the scenario extracted from it do.
		a, b := runsOf(sides[0], scenario), runsOf(sides[1], scenario)
		if len(a) > 0 && len(b) == 0 {
			b = runsWithDigest(sides[1], a[0].PlanDigest)
		}
		if len(a) == 0 && len(runsWithDigest(sides[0], b[0].PlanDigest)) > 0 {
			continue
		}
		if len(a) == 0 || len(b) == 0 {
			c.Notes = append(c.Notes, fmt.Sprintf("%s ran on one side only, and is left out.", scenario))
			continue
		}
		cs := Case{Name: scenario}
		for i, runs := range [][]*results.Run{a, b} {
			if err := oneTarget(runs); err != nil {
				return nil, err
			}
			cs.Arms = append(cs.Arms, Arm{Name: names[i], Runs: runs, Probe: firstProbe(sides[i])})
		}
		c.Cases = append(c.Cases, cs)
	}
	if len(c.Cases) == 0 {
		return nil, sameLoad(sides[0][0], sides[1][0])
	}
	if err := c.judge(); err != nil {
		return nil, err
	}
	return c, nil
}

// openCounted reads the runs in dir, without those that a comparison set aside.
func openCounted(dir string) ([]*results.Run, error) {
	if !IsStored(dir) {
		return results.OpenAll(dir)
	}
	c, err := Open(dir)
	if err != nil {
		return nil, err
	}
	var runs []*results.Run
	for _, cs := range c.Cases {
		for _, arm := range cs.Arms {
			runs = append(runs, arm.Runs...)
		}
	}
	return runs, nil
}

// oneTarget refuses to pool runs that tested different things.
func oneTarget(runs []*results.Run) error {
	for _, run := range runs[1:] {
		if lines := differences(facts(runs[0]), facts(run)); len(lines) > 0 {
			return fmt.Errorf("%s and %s cannot count as one side, since they differ in %s: name folders that hold one target each",
				run.Dir, runs[0].Dir, strings.Join(lines, "; "))
		}
	}
	return nil
}

func scenarioNames(runs []*results.Run) []string {
	var names []string
	for _, run := range runs {
		names = appendOnce(names, run.Scenario)
	}
	return names
}

func runsOf(runs []*results.Run, scenario string) []*results.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(r *results.Run) bool { return r.Scenario != scenario })
}

func runsWithDigest(runs []*results.Run, digest string) []*results.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(r *results.Run) bool { return r.PlanDigest != digest })
}

func firstProbe(runs []*results.Run) *results.Distribution {
	for _, run := range runs {
		if run.Disk.Probe != nil {
			return run.Disk.Probe
		}
	}
	return nil
}

// folderNames names folders by their last element, if that tells them apart.
func folderNames(dirs []string) []string {
	var names []string
	for _, dir := range dirs {
		names = appendOnce(names, filepath.Base(dir))
	}
	if len(names) < len(dirs) {
		return dirs
	}
	return names
}
