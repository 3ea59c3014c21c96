package rebuild

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/model"
)

// cluster is what the log tells of the Kubernetes that etcd served.
type cluster struct {
	model.Generation
	node, address string
}

// identify tells the generation, the node's name and the apiserver's address from the log.
func (b *builder) identify() error {
	c := &b.cluster
	var shown model.Generation
	for _, d := range b.logged {
		resource, name := b.keys.split(d.Key)
		single := name != "" && d.RangeEnd == ""
		if node, ok := strings.CutPrefix(name, "kube-node-lease/"); single && ok && resource == resourceLeases {
			c.node = cmp.Or(c.node, node)
		} else if single && (resource == "minions" || resource == "csinodes") {
			c.node = cmp.Or(c.node, name)
		} else if single && resource == resourceMaster {
			c.address = cmp.Or(c.address, name)
		}
		if d.Op != evidence.OpRange || resource == resourceOther || resource == resourceHealth {
			continue
		}
		switch {
		case single && d.Limit == 1:
			shown.GetLimit = 1
		case name == "" && d.RangeEnd == "" && d.Limit == 1:
			shown.CachedLists = true
		case single && d.Logged.ResponseCount > 0 && (name == "kube-system/kube-scheduler" || name == "kube-system/kube-controller-manager"):
			shown.ElectionReads = true
		}
	}
	for _, mark := range b.scenario.Marks {
		if mark.Kind == evidence.MarkMasterLease {
			c.address = cmp.Or(c.address, mark.Subject)
		}
	}
	c.node, c.address = cmp.Or(c.node, "node"), cmp.Or(c.address, "192.0.2.1")

	if stated := b.scenario.KubernetesVersion; stated != "" {
		version := semver.MajorMinor(semverOf(stated))
		if semver.Major(version) != "v1" {
			return fmt.Errorf("the Kubernetes version %q is not of the form 1.29 or 1.29.4", stated)
		}
		c.Generation = b.model.Generation(version)
		return nil
	}
	c.Generation = b.likeliest(shown)
	b.note("The log names no Kubernetes version. Its requests and etcd's version point to clients like those of %s.", c.From[1:])
	return nil
}

// likeliest returns the generation that came with the log's etcd, or the nearest one that
// agrees with the requests shown.
func (b *builder) likeliest(shown model.Generation) model.Generation {
	all, etcd := b.model.Generations, semverOf(b.scenario.EtcdVersion)
	shipped := slices.IndexFunc(all, func(g model.Generation) bool { return g.From == b.model.DefaultGeneration })
	for i, g := range all {
		if g.EtcdFrom != "" && semver.Compare(etcd, g.EtcdFrom) >= 0 {
			shipped = i
		}
	}
	// A new leader reads its lease once in any generation, so the newer shapes weigh more.
	newer := shown.CachedLists || shown.GetLimit != 0
	agrees := func(i int) bool {
		return i >= 0 && i < len(all) && all[i].GetLimit >= shown.GetLimit &&
			(all[i].CachedLists || !shown.CachedLists) && (all[i].ElectionReads || !shown.ElectionReads || newer)
	}
	for distance := range all {
		for _, i := range []int{shipped + distance, shipped - distance} {
			if agrees(i) {
				return all[i]
			}
		}
	}
	return all[shipped]
}

func semverOf(version string) string { return "v" + strings.TrimPrefix(version, "v") }

// expand fills in the placeholders that every script may use.
func (c *cluster) expand(path string) string {
	return strings.ReplaceAll(strings.ReplaceAll(path, "{node}", c.node), "{address}", c.address)
}
