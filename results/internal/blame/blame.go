package blame

import (
	"cmp"
	"maps"
	"math"
	"path"
	"path/filepath"
	"slices"

	"github.com/etcdreplay/etcd-replay/internal/profiles"
	"github.com/etcdreplay/etcd-replay/results/internal/metric"
)

const (
	mostFunctions = 5
	mostCallers   = 3
	// certainty is how many of its sampling errors a function must have grown by.
	certainty = 3
)

// Growth is what one profile of each arm shows.
type Growth struct {
	// Label says what the figures are, in Unit: "ms", "B" or none. SampleIndex is pprof's name for it.
	Label       string `json:"label"`
	Unit        string `json:"unit,omitempty"`
	SampleIndex string `json:"sample_index"`
	// BaseFile and ArmFile are inside the result's folder.
	BaseFile string `json:"base_file"`
	ArmFile  string `json:"arm_file"`
	// Base and Arm are the profiles' totals.
	Base float64 `json:"base"`
	Arm  float64 `json:"arm"`
	// Functions grew most, and beyond the noise of sampling.
	Functions []Function `json:"functions"`
}

// Function is one of etcd's or, without a Place, all that ran outside their calls.
type Function struct {
	Name string `json:"name"`
	// Place is the file and line, in the arm, that has most of it.
	Place string  `json:"place,omitempty"`
	Base  float64 `json:"base"`
	Arm   float64 `json:"arm"`
	// Callers lead to most of the growth, nearest first.
	Callers []string `json:"callers,omitempty"`
	// Was is its name in the base, if it has moved. If the base's profile has no such function,
	// the figures are those of the caller that it is CountedWith.
	Was         string `json:"was,omitempty"`
	CountedWith string `json:"counted_with,omitempty"`
}

// Grew is how much more the function has in the arm.
func (f Function) Grew() float64 { return f.Arm - f.Base }

// Of reads the profiles that fit a metric, from two folders inside dir. The one in which a function
// grew most comes first.
func Of(m metric.Metric, dir, baseFolder, armFolder string) ([]Growth, error) {
	var all []Growth
	var stacks [][2][]stack
	var whole float64
	for _, v := range viewsOf(m) {
		g := Growth{Label: v.label, Unit: v.unit, SampleIndex: v.column, BaseFile: path.Join(baseFolder, v.file), ArmFile: path.Join(armFolder, v.file)}
		var sides [2][]stack
		for i, file := range []string{g.BaseFile, g.ArmFile} {
			p, err := profiles.Read(filepath.Join(dir, file))
			if err != nil {
				return nil, err
			}
			if sides[i], err = stacksOf(p, v); err != nil {
				return nil, err
			}
		}
		g.Base, g.Arm = total(sides[0]), total(sides[1])
		all, stacks, whole = append(all, g), append(stacks, sides), whole+g.Base
	}
	// What is far below the metric's minimum effect explains nothing, however certain it is. A metric's
	// views are parts of one whole, as a request's time is its work and its waits.
	least := whole * (m.MinEffect - 1) / 4
	if m.Source == metric.Client {
		least *= 2 // Waits come in bunches, so their sum differs fivefold between equal runs.
	}
	for i, sides := range stacks {
		all[i].Functions = grown(sides[0], sides[1], least)
	}
	most := func(g Growth) float64 { return append(slices.Clip(g.Functions), Function{})[0].Grew() }
	slices.SortStableFunc(all, func(a, b Growth) int { return cmp.Compare(most(b), most(a)) })
	return all, nil
}

func total(stacks []stack) (sum float64) {
	for _, s := range stacks {
		sum += s.value
	}
	return sum
}

// grown returns the functions that grew most, and by more than least.
func grown(base, arm []stack, least float64) []Function {
	was := follow(base, arm)
	known := [2]map[string]bool{namesIn(base), namesIn(arm)}
	groups := map[string][2][]stack{}
	for side, stacks := range [][]stack{base, arm} {
		for _, s := range stacks {
			name := s.frames[max(slices.IndexFunc(s.frames, func(f frame) bool { return known[1-side][f.name] }), 0)].name
			group := groups[name]
			group[side] = append(group[side], s)
			groups[name] = group
		}
	}
	functions := []Function{}
	for name, group := range groups {
		f := Function{Name: name, Was: was[name], Base: total(group[0]), Arm: total(group[1])}
		variance := 0.0
		for _, s := range slices.Concat(group[:]...) {
			variance += s.variance
		}
		if f.Grew() > max(least, certainty*math.Sqrt(variance)) {
			f.trace(group[0], group[1])
			functions = append(functions, f)
		}
	}
	slices.SortFunc(functions, func(a, b Function) int { return cmp.Or(cmp.Compare(b.Grew(), a.Grew()), cmp.Compare(a.Name, b.Name)) })
	functions = functions[:min(len(functions), mostFunctions)]
	for len(functions) > 1 && functions[len(functions)-1].Grew() < functions[0].Grew()/50 {
		functions = functions[:len(functions)-1]
	}
	return functions
}

// trace finds where in a function's stacks the growth lies, and who called it there.
func (f *Function) trace(base, arm []stack) {
	fresh := slices.DeleteFunc(slices.Clone(arm), func(s stack) bool { return s.frames[0].name == f.Name })
	if name, size := heaviest(fresh, func(f frame) string { return f.name }); size >= f.Grew()/2 {
		f.Name, f.CountedWith, f.Was = name, f.Name, ""
	}
	net := from(arm, f.Name, 0)
	f.Place, _ = heaviest(net, func(f frame) string { return f.place })
	for _, s := range from(base, f.Name, 0) {
		s.value = -s.value
		net = append(net, s)
	}
	for name := f.Name; len(f.Callers) < mostCallers; {
		net = from(net, name, 1)
		caller, size := heaviest(net, func(f frame) string { return f.name })
		if size < f.Grew()/2 {
			break
		}
		name, f.Callers = caller, append(f.Callers, caller)
	}
}

// from cuts each stack off below the named function, and skip more frames. It leaves out the others.
func from(stacks []stack, name string, skip int) (cut []stack) {
	for _, s := range stacks {
		if at := slices.IndexFunc(s.frames, func(f frame) bool { return f.name == name }); at >= 0 && at+skip < len(s.frames) {
			s.frames = s.frames[at+skip:]
			cut = append(cut, s)
		}
	}
	return cut
}

// heaviest sums stacks by a key of their innermost frames, and returns the largest sum above 0.
func heaviest(stacks []stack, key func(frame) string) (best string, size float64) {
	sums := map[string]float64{}
	for _, s := range stacks {
		sums[key(s.frames[0])] += s.value
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		if sums[name] > size {
			best, size = name, sums[name]
		}
	}
	return best, size
}
