package arms

import (
	"fmt"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/results"
)

// Size is how many members a run had. One that an earlier release stored does not say.
func Size(r *results.Run) int { return max(r.Members, 1) }

// Lone reports whether a run started one member. Only such a run judges a disk.
func Lone(r *results.Run) bool { return Size(r) == 1 && r.Remote == nil }

// Disks has the disk of each member. Those of a cluster that already ran are not known.
func Disks(r *results.Run) (disks []results.Disk) {
	if r.Remote != nil {
		return nil
	} else if r.Cluster == nil {
		return []results.Disk{r.Disk}
	}
	for _, m := range r.Cluster.Members {
		if m.Disk != nil {
			disks = append(disks, *m.Disk)
		}
	}
	return disks
}

// OfDisks words something about the members' disks: once if it is the same for all, or else for each.
func OfDisks(r *results.Run, word func(results.Disk) string) string {
	var words []string
	for _, disk := range Disks(r) {
		words = append(words, word(disk))
	}
	if len(slices.Compact(slices.Clone(words))) == 1 {
		return words[0]
	}
	return strings.Join(words, "; ")
}

// Shape is how a cluster is laid out. It is zero for a lone member.
type Shape struct {
	Members int `json:"members"`
	// Disks counts the real and modelled disks under them.
	Disks int `json:"disks"`
}

// ShapeOf returns the shape of a run.
func ShapeOf(r *results.Run) Shape {
	if Lone(r) {
		return Shape{}
	}
	shape, seen := Shape{Members: Size(r)}, map[string]bool{}
	for i, disk := range Disks(r) {
		modelled := !r.Faults.DiskLimit.IsZero() && r.Faults.On.DiskLimit.Includes(i+1, shape.Members, 1)
		if modelled || !seen[disk.DeviceID] {
			shape.Disks++
		}
		seen[disk.DeviceID] = true
	}
	return shape
}

// Suffix is the shape as it follows an etcd's name.
func (s Shape) Suffix() string {
	switch {
	case s.Members == 0:
		return ""
	case s.Disks == 0:
		return fmt.Sprintf(", a cluster of %d", s.Members)
	case s.Disks == 1:
		return fmt.Sprintf(", %d members on one disk", s.Members)
	}
	return fmt.Sprintf(", %d members on %d disks", s.Members, s.Disks)
}
