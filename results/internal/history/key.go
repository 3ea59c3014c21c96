package history

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/results/internal/arms"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// Key is what must stay the same for two nights to be in one series.
type Key struct {
	Case       string        `json:"case"`
	PlanDigest string        `json:"plan_digest"`
	Speed      results.Speed `json:"speed"`
	Faults     arms.Faults   `json:"faults"`
	Base       arms.Etcd     `json:"base"`
	Machine    Machine       `json:"machine"`
	Cluster    arms.Shape    `json:"cluster,omitzero"`
}

// Machine leaves out the host name and the kernel, which CI changes from night to night.
type Machine struct {
	System     string `json:"system"`
	Cores      int    `json:"cores"`
	CPU        string `json:"cpu"`
	FileSystem string `json:"file_system"`
}

// Setting is a Key in words.
type Setting struct {
	Case       string        `json:"case"`
	PlanDigest string        `json:"plan_digest"`
	Speed      results.Speed `json:"speed"`
	Faults     string        `json:"faults"`
	Base       string        `json:"base"`
	Machine    string        `json:"machine"`
}

func keyOf(cs arms.Case) Key {
	base := cs.Arms[0].Runs[0]
	m, faults := base.Machine, arms.FaultsOf(base)
	// Lines without a key have the neighbour's size to two or three digits.
	faults.Neighbor, _ = humanize.ParseBytes(humanize.IBytes(faults.Neighbor))
	fileSystem := arms.OfDisks(base, func(d results.Disk) string { return d.FileSystem })
	return Key{cs.Name, cs.PlanDigest, cs.Speed, faults, arms.EtcdOf(base), Machine{m.OS + "/" + m.Arch, m.Cores, m.CPU, fileSystem}, arms.ShapeOf(base)}
}

func (k Key) setting() Setting {
	m := k.Machine
	return Setting{k.Case, k.PlanDigest, k.Speed, k.Faults.String(), k.Base.String() + k.Cluster.Suffix(), fmt.Sprintf("%s, %d x %s, %s", m.System, m.Cores, m.CPU, m.FileSystem)}
}

// The words of the lines that have no key. They stay as they are when today's wording changes.
var (
	machineWords = regexp.MustCompile(`^(\S*), (\d+) x (.*), (\S*)$`)
	faultWords   = regexp.MustCompile(`^(?:(\S+) on every sync)?(?:, )?(?:stalls at ([^,]+)|(\d+) stalls of (\d+) ms in all|injector on, nothing held)?(?:, )?(?:a neighbour of (.+))?$`)
)

// migrate reads a key out of its words.
func (s Setting) migrate() *Key {
	k := &Key{Case: s.Case, PlanDigest: s.PlanDigest, Speed: s.Speed, Machine: Machine{CPU: s.Machine}}
	k.Base.Version, k.Base.Commit, _ = strings.Cut(s.Base, " at ")
	number := func(text string) int { n, _ := strconv.Atoi(text); return n }
	length := func(text string) time.Duration { d, _ := time.ParseDuration(text); return d }
	if m := machineWords.FindStringSubmatch(s.Machine); m != nil {
		k.Machine = Machine{m[1], number(m[2]), m[3], m[4]}
	}
	if m := faultWords.FindStringSubmatch(s.Faults); m != nil {
		k.Faults = arms.Faults{Injector: !strings.HasPrefix(s.Faults, "a neighbour"), SyncDelay: units.Millis(length(m[1])), Count: number(m[3]), Total: int64(number(m[4]))}
		k.Faults.Neighbor, _ = humanize.ParseBytes(m[5])
		for i, stall := range strings.SplitN(m[2], " ", len(k.Faults.Listed)) {
			times, file, _ := strings.Cut(stall, ":")
			at, held, _ := strings.Cut(times, "+")
			k.Faults.Listed[i] = scenarios.Stall{T: units.Seconds(length(at)), Duration: units.Millis(length(held)), File: scenarios.File(file)}
		}
	}
	return k
}
