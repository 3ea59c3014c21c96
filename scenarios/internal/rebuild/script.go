package rebuild

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/model"
)

// The scripts that follow the boot script.
const (
	scriptNetwork  = "network"
	scriptOperator = "operator"
	scriptWorkload = "workload"
	scriptChurn    = "churn"
	scriptPlain    = "plain"
)

const (
	// leastInstall is the fewest unexplained writes that are taken for an add-on.
	leastInstall = 12
	// churnKeys is how many objects of a kind the churn goes round.
	churnKeys = 50
)

// script is everything that is inferred outside the loops, in order but not yet in time.
type script struct {
	steps []model.Step
	// cues tie steps to the times at which kube-apiserver logged them.
	cues []cue
}

// cue says that the first so many steps had begun by a time.
type cue struct {
	at    time.Duration
	steps int
	// nameless, if it is not nil, is the logged write that stands for the last of them.
	nameless *draft
}

// block is a run of steps that goes in once the script has so many writes.
type block struct {
	writes int
	steps  []model.Step
}

// composer appends scripts to each other.
type composer struct {
	script
	b      *builder
	writes int
	blocks []block
	// lastBlock and lastInstall are the writes at which the latest of each began.
	lastBlock, lastInstall int
	// created has the paths that the log itself creates.
	created map[string]bool
}

// compose puts together a script with at least the writes that the last pin asks for.
func (b *builder) compose(pins []pin) (script, error) {
	required := 0
	if len(pins) > 0 {
		required = pins[len(pins)-1].writes
	}
	c := &composer{b: b, created: map[string]bool{}}
	for _, d := range b.logged {
		if d.Wins() && d.Verb == evidence.VerbCreate {
			c.created[strings.TrimPrefix(d.Key, string(b.keys))] = true
		}
	}
	filler := b.model.Scripts[scriptChurn]
	switch {
	case b.keys == "":
		filler = b.model.Scripts[scriptPlain]
	case b.fresh:
		c.startUp(pins, required)
	case b.servingFrom() > 0:
		c.restart()
	}
	reads := len(slices.DeleteFunc(slices.Clone(filler), func(s model.Step) bool { return s.Action != model.Get }))
	if err := within("requests", int64(required)+int64(required*reads/countWins(filler)), maxRequests); err != nil {
		return script{}, fmt.Errorf("%w%s", err, shorten)
	}
	for cycle := 0; c.writes < required; cycle++ {
		n, k := strconv.Itoa(cycle), strconv.Itoa(cycle%churnKeys)
		for _, step := range filler {
			if c.writes < required {
				step.Path = strings.Replace(strings.Replace(step.Path, "{n}", n, 1), "{k}", k, 1)
				c.append(step)
			}
		}
	}
	c.flush(required)
	return c.script, nil
}

func countWins(steps []model.Step) int {
	n := 0
	for i := range steps {
		if steps[i].Wins() {
			n++
		}
	}
	return n
}

func (c *composer) append(step model.Step) {
	c.flush(0)
	c.push(step)
}

func (c *composer) push(step model.Step) {
	if step.Action == model.Create && c.created[step.Path] || step.Action == model.Wait && !c.b.cluster.Waits {
		return
	}
	if step.Wins() {
		c.writes++
	}
	c.steps = append(c.steps, step)
}

// flush puts in the blocks that are due, or would be by the time the script has so many writes.
func (c *composer) flush(writes int) {
	for len(c.blocks) > 0 && c.blocks[0].writes <= max(c.writes, writes) {
		for _, step := range c.blocks[0].steps {
			c.push(step)
		}
		c.lastBlock, c.blocks = c.blocks[0].writes, c.blocks[1:]
	}
}

// boot appends the steps of the boot script that keep accepts, with cues from the log's marks.
func (c *composer) boot(keep func(*model.Step) bool) {
	logged := map[string]time.Duration{}
	for _, mark := range slices.Backward(c.b.scenario.Marks) {
		if mark.Kind == evidence.MarkFirstCreate {
			logged[mark.Subject] = mark.T.Duration()
		} else {
			logged[mark.Kind] = mark.T.Duration()
		}
	}
	for _, step := range c.b.model.Scripts[c.b.cluster.Boot] {
		if !keep(&step) {
			continue
		}
		step.Path = c.b.cluster.expand(step.Path)
		c.append(step)
		if at, ok := logged[step.Path]; ok && step.Action == model.Mark {
			c.cues = append(c.cues, cue{at: at, steps: len(c.steps)})
		}
	}
}

// restart is a start of kube-apiserver on a store that has its objects: it only reads them.
func (c *composer) restart() {
	c.boot(func(s *model.Step) bool {
		return s.Phase == phaseStorage || s.Phase == phaseBootstrap &&
			(s.Action == model.Get || s.Action == model.List || s.Path == evidence.MarkServing)
	})
}

// startUp appends the boot script and as many add-ons as the log or its revisions call for.
func (c *composer) startUp(pins []pin, required int) {
	b := c.b
	families, inUse := b.findFamilies(pins)
	installs := b.installs(families, inUse, countWins(b.model.Scripts[b.cluster.Boot]), len(pins) > 0)
	for _, f := range families {
		if f.located {
			b.fill(f)
			before, after := b.burst(f)
			c.blocks = append(c.blocks, block{f.first - countWins(before), before}, block{f.last, after})
		}
	}
	slices.SortStableFunc(c.blocks, func(x, y block) int { return cmp.Compare(x.writes, y.writes) })
	c.boot(func(*model.Step) bool { return true })

	// The scripts' custom objects are of the first kind that is defined.
	kind := "unknown.example.io/unknowns"
	if first := slices.Concat(installs[0].families, families); len(first) > 0 {
		b.fill(first[0])
		kind = resourceOfCRD(first[0].crds[0].name)
	}
	for i, in := range installs {
		if required-c.writes < leastInstall && (in.mark == "" || len(pins) > 0 && in.at < pins[len(pins)-1].at) {
			continue
		}
		c.flush(0)
		// An add-on whose definitions the log has just shown goes on without a pause.
		begun := in.script == scriptOperator && in.mark == "" && c.lastBlock > c.lastInstall+b.model.CRDs.NetworkWrites
		c.lastInstall = c.writes
		names := strings.NewReplacer("{app}", "add-on-"+strconv.Itoa(i+1), "{custom}", kind)
		for _, step := range b.model.Scripts[in.script] {
			if begun && step.Action == model.Pause {
				continue
			}
			step.Path = names.Replace(b.cluster.expand(step.Path))
			c.append(step)
			if step.Action != model.Mark {
				continue
			}
			if step.Path == in.mark {
				c.cues = append(c.cues, cue{at: in.at, steps: len(c.steps)})
			}
			if step.Path == markCRDs {
				for _, f := range in.families {
					b.fill(f)
					for _, step := range slices.Concat(b.burst(f)) {
						c.append(step)
					}
				}
			}
		}
	}
}
