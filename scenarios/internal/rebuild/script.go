package rebuild

import (
	"cmp"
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
	// telling is how many custom resources a log must show for the absence of a family to mean something.
	telling = 4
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

// install is one add-on.
type install struct {
	script   string
	families []*family
	// The log ties its mark to the time at, unless mark is empty.
	mark string
	at   time.Duration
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
		return script{}, err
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
		c.blocks = c.blocks[1:]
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
		return s.Phase == "storage-init" || s.Phase == "bootstrap" &&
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
		names := strings.NewReplacer("{app}", "add-on-"+strconv.Itoa(i+1), "{custom}", kind)
		for _, step := range b.model.Scripts[in.script] {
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

// The marks of an add-on's script that kube-apiserver's log can time.
const (
	markCRDs    = "crds"
	markService = "service"
)

// installs lists the add-ons that may follow the boot script. The first is a network plug-in,
// which every cluster needs and which is taken to bring definitions, named or not.
func (b *builder) installs(families []*family, inUse, bootWrites int, haveRevisions bool) []install {
	m := b.model.CRDs
	network := install{script: scriptNetwork}
	networkShown := slices.ContainsFunc(families, func(f *family) bool {
		return f.located && (f.first+f.last)/2 < bootWrites+m.NetworkWrites
	})
	installs := []install{network}
	for _, f := range families {
		if f.located {
			continue
		}
		last := &installs[len(installs)-1]
		if networkShown && len(installs) == 1 || len(last.families) > 0 &&
			(len(installs) == 1 || f.announced-last.at > burstLength/2) {
			installs = append(installs, install{script: scriptOperator})
			last = &installs[len(installs)-1]
		}
		if last.families = append(last.families, f); last.mark == "" && f.announced >= 0 {
			last.mark, last.at = markCRDs, f.announced
		}
	}
	// kube-apiserver announces every family, so with its log none is assumed.
	announced := b.servingFrom() > 0
	known := len(families)
	if !networkShown && len(installs[0].families) == 0 && !announced {
		installs[0].families = []*family{{group: "network.example.io"}}
		known++
	}
	if len(installs) == 1 && haveRevisions && (!announced || known > 1) {
		second := install{script: scriptOperator}
		if known < 2 && inUse < telling {
			second.families = []*family{{group: "operator.example.com", count: m.PerDoubtfulFamily}}
		} else if known < 2 {
			second.script = scriptWorkload
		}
		installs = append(installs, second)
	}
	installs = b.withServices(installs)
	for len(installs) < b.model.MaxInstalls {
		installs = append(installs, install{script: scriptWorkload})
	}
	return installs
}

// withServices adds an add-on for each service that kube-apiserver logged and no other explains.
func (b *builder) withServices(installs []install) []install {
	const maxEvidenced = 200
	for _, mark := range b.scenario.Marks {
		at := mark.T.Duration()
		if mark.Kind != evidence.MarkService || mark.Subject == "default/kubernetes" || strings.HasSuffix(mark.Subject, "/kube-dns") ||
			len(installs) >= maxEvidenced ||
			slices.ContainsFunc(installs, func(in install) bool { return in.mark != "" && (at-in.at).Abs() < 2*burstLength }) {
			continue
		}
		later := slices.IndexFunc(installs[1:], func(in install) bool { return in.at > at }) + 1
		installs = slices.Insert(installs, cmp.Or(later, len(installs)), install{script: scriptWorkload, mark: markService, at: at})
	}
	return installs
}
