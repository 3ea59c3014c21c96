package rebuild

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/model"
)

// burstLength bounds the time that one add-on takes to install its definitions.
const burstLength = 10 * time.Second

// family is the custom resource definitions of one project, which are installed together.
type family struct {
	group string
	crds  []*crd
	// count is the number of definitions if kube-apiserver's log gives it, else 0.
	count int
	// seen is when the log first shows the family, and announced when kube-apiserver did, or -1.
	seen, announced time.Duration
	// located means that requests for its definitions were logged, between these script writes.
	located     bool
	first, last int
}

// standard reports whether the family is one of the Kubernetes project's own, such as the Gateway API.
func (f *family) standard() bool { return strings.HasSuffix(familyOf(f.group), ".k8s.io") }

// crd is a definition, such as gateways.example.io, and what the log shows of its installation.
type crd struct {
	name             string
	size, updates    int
	created, touched bool
}

// familyOf names the family of an API group: its domain, but the whole group under k8s.io.
func familyOf(group string) string {
	group = strings.Replace(group, ".x-k8s.io", ".k8s.io", 1)
	if labels := strings.Split(group, "."); len(labels) > 2 && !strings.HasSuffix(group, ".k8s.io") {
		return strings.Join(labels[len(labels)-2:], ".")
	}
	return group
}

func custom(resource string) bool {
	group, plural, _ := strings.Cut(resource, "/")
	return strings.Contains(group, ".") && plural != "" && resource != resourceCRDs && resource != resourceAPIServices
}

// resourceOfCRD turns plural.group into group/plural.
func resourceOfCRD(name string) string {
	plural, group, _ := strings.Cut(name, ".")
	return group + "/" + plural
}

// findFamilies returns the families that the log shows, in order, and how many custom
// resources it shows being read or written.
func (b *builder) findFamilies(pins []pin) (families []*family, inUse int) {
	byName, crds := map[string]*family{}, map[string]*crd{}
	find := func(group string, at time.Duration) *family {
		f := byName[familyOf(group)]
		if f == nil {
			f = &family{group: group, seen: at, announced: -1}
			byName[familyOf(group)], families = f, append(families, f)
		}
		return f
	}
	var previous time.Duration
	for _, mark := range b.scenario.Marks {
		group, _, _ := strings.Cut(mark.Subject, "/")
		at := mark.T.Duration()
		// The built-in groups are announced before the apiserver serves, or just after.
		if mark.Kind != evidence.MarkGroupVersion || at < b.servingFrom()+time.Second || !strings.Contains(group, ".") {
			continue
		}
		f := find(group, at)
		if f.announced < 0 {
			f.announced = at
		}
		// A definition with several versions announces them all at once.
		if f.count == 0 || at-previous > clockSlack && at-f.announced < burstLength {
			f.count++
		}
		previous = at
	}
	for _, d := range b.logged {
		resource, name := b.keys.split(d.Key)
		defines := resource == resourceCRDs && d.RangeEnd == "" && strings.Count(name, ".") >= 2
		if group, plural, _ := strings.Cut(resource, "/"); custom(resource) {
			name = plural + "." + group
		} else if !defines {
			continue
		}
		_, group, _ := strings.Cut(name, ".")
		f, c := find(group, d.At), crds[name]
		if c == nil {
			c = &crd{name: name}
			crds[name], f.crds = c, append(f.crds, c)
			if !defines {
				inUse++
			}
		}
		if !defines {
			continue
		}
		c.size = cmp.Or(c.size, storedSize(d))
		c.created = c.created || d.Wins() && d.Verb == evidence.VerbCreate
		if d.At-f.seen > burstLength || len(pins) == 0 {
			continue
		}
		if c.touched = true; d.Wins() && d.Verb != evidence.VerbCreate {
			c.updates++
		}
		f.last = pins[min(sort.Search(len(pins), func(i int) bool { return pins[i].at >= d.At }), len(pins)-1)].writes
		if !f.located {
			f.located, f.first = true, f.last
		}
	}
	slices.SortStableFunc(families, func(x, y *family) int { return cmp.Compare(x.seen, y.seen) })
	return families, inUse
}

// fill gives a family its full number of definitions, and each a size.
func (b *builder) fill(f *family) {
	m := b.model.CRDs
	for n := len(f.crds); n < cmp.Or(f.count, m.PerFamily); n++ {
		f.crds = append(f.crds, &crd{name: "unknown" + strconv.Itoa(n) + "s." + f.group})
	}
	for i, c := range f.crds {
		c.size = cmp.Or(c.size, m.Sizes[i%len(m.Sizes)])
	}
}

// burst returns the steps that install a family: those before its logged requests, and those after.
func (b *builder) burst(f *family) (before, after []model.Step) {
	m := b.model.CRDs
	step := func(action model.Action, path string, size int) model.Step {
		return model.Step{Gap: millis(m.Gap), Action: action, Path: path, Size: size, Phase: phaseAddOns}
	}
	// Definitions that the log shows were being installed when the disk stalled, in the middle.
	var shown, others []*crd
	for _, c := range f.crds {
		if c.touched {
			shown = append(shown, c)
		} else {
			others = append(others, c)
		}
	}
	order := slices.Concat(others[:len(others)/2], shown, others[len(others)/2:])
	cut := len(others)/2 + len(shown)
	// Each status update comes this many creates after the one before.
	const lag = 2
	var steps, held []model.Step
	for i := range len(order) + 4*lag {
		if i == cut {
			before, steps = steps, held
		}
		if i < len(order) {
			// An operator looks before it creates, and helm does not.
			if i%2 == 0 {
				steps = append(steps, step(model.Get, resourceCRDs+"/"+order[i].name, 0))
			}
			steps = append(steps, step(model.Create, resourceCRDs+"/"+order[i].name, order[i].size))
		}
		if version := i - 1; version >= 0 && version < m.Versions {
			path := resourceAPIServices + "/v" + strconv.Itoa(version+1) + "." + f.group
			steps = append(steps, step(model.Create, path, m.APIServiceBytes))
			if version > 0 {
				steps = append(steps, step(model.CreateLost, path, m.APIServiceBytes), step(model.Get, path, 0))
			}
		}
		for stage := 1; stage <= 4; stage++ {
			n := i - stage*lag
			if n < 0 || n >= len(order) {
				continue
			}
			c, updates := order[n], 2
			if strings.HasSuffix(c.name, ".k8s.io") {
				updates++ // for the condition that says the API was approved
			}
			next := step(model.Update, resourceCRDs+"/"+c.name, c.size+m.StatusBytes)
			if stage == 4 {
				next = step(model.Get, next.Path, 0)
			} else if stage > updates-c.updates {
				continue
			}
			if i < cut && c.touched {
				held = append(held, next)
			} else {
				steps = append(steps, next)
			}
		}
	}
	return before, steps
}
