package results

import (
	"fmt"
	"path/filepath"

	"github.com/etcdreplay/etcd-replay/internal/units"
)

const (
	// headroomFormat is that of a cluster's search, whose strains an earlier release would misname. A lone member's is 1.
	headroomFormat = 2
	headroomFile   = "headroom.json"
)

// Headroom is a search for how much a start-up survives: the content of headroom.json.
type Headroom struct {
	Format int `json:"format"`
	// Dir is the folder that holds the file and the trials' runs.
	Dir        string `json:"-"`
	Scenario   string `json:"scenario"`
	PlanDigest string `json:"plan_digest"`
	// Members is the size of the cluster under every trial. It is 0 for a lone member.
	Members int `json:"members,omitempty"`
	// StallAt is when every trial's stall began.
	StallAt units.Seconds `json:"stall_at_s"`
	// Baseline is the trial with nothing added.
	Baseline Trial    `json:"baseline"`
	Searches []Search `json:"searches"`
	// Disk is the search for the least disk, if there was one.
	Disk *LeastDisk `json:"disk,omitempty"`
	// Nodes is the search for the largest cluster, if there was one.
	Nodes *NodeSearch `json:"nodes,omitempty"`
	// SlowMember says whether one slow disk in a cluster is survived, if that was asked.
	SlowMember *SlowMember `json:"slow_member,omitempty"`
	// Partial says why the search ended early. It is empty for a whole one.
	Partial string `json:"partial,omitempty"`
	// Settings are digests of what must stay the same for the search to be resumed.
	Settings map[string]string `json:"settings,omitempty"`
}

// Strain is what a search increases.
type Strain string

// The strains. The first two are in seconds, and the load is a multiple of the plan's. The disk
// has two limits, which are lowered and not raised, so it has a LeastDisk and no Search. The size of the
// cluster has a NodeSearch.
const (
	StrainStall     Strain = "stall"
	StrainSyncDelay Strain = "sync-delay"
	StrainLoad      Strain = "load"
	StrainDisk      Strain = "disk"
	StrainNodes     Strain = "nodes"
)

// The strains of a cluster. The peer delay is a round trip, in seconds. One slow disk is tried at
// set amounts, so it has a SlowMember and no Search.
const (
	StrainPeerDelay  Strain = "peer-delay"
	StrainSlowMember Strain = "slow-member"
)

// Search is the trials of one strain, and the two limits that they bracket.
type Search struct {
	Strain Strain `json:"strain"`
	// FirstFailure is where anything breaks: a health check, a lease or a request.
	FirstFailure Bracket `json:"first_failure"`
	// LeaderLost is where a leader loses its lease.
	LeaderLost Bracket `json:"leader_lost"`
	// Elections is where etcd's own leader is first lost. Only the peer delay has it.
	Elections Bracket `json:"elections,omitzero"`
	Trials    []Trial `json:"trials"`
}

// NodeSearch is the trials of a scenario at several numbers of nodes.
type NodeSearch struct {
	// Restart means that the scenario starts on a full store at its own size too.
	Restart bool `json:"restart"`
	// Limit is where anything breaks, or the store no longer fits.
	Limit  Bracket `json:"limit"`
	Trials []Trial `json:"trials"`
}

// Add counts a trial, and narrows the bracket.
func (s *NodeSearch) Add(trial Trial) {
	all := Search{Trials: s.Trials}
	all.Add(trial)
	s.Limit, s.Trials = all.FirstFailure, all.Trials
}

// Trial is one run of a search.
type Trial struct {
	Amount float64 `json:"amount"`
	// Run is the run's folder, relative to the search's. It is empty if there was no run.
	Run string `json:"run,omitempty"`
	// Broke names what failed first, and LeaderLost the first leader to lose its lease.
	Broke      string `json:"broke,omitempty"`
	LeaderLost string `json:"leader_lost,omitempty"`
	// Unjudged says why the trial shows nothing either way.
	Unjudged string `json:"unjudged,omitempty"`

	// The rest is only of a cluster. Unled means that it held an election, or was without a leader.
	Unled     bool `json:"unled,omitempty"`
	Elections int  `json:"elections,omitempty"`
	// WriteP50 and WriteP90 are 0 if the run was cut short, had too few writes, or was late enough to move them by a tenth.
	WriteP50 units.Millis `json:"write_p50_ms,omitempty"`
	WriteP90 units.Millis `json:"write_p90_ms,omitempty"`
}

// Bracket holds a limit between two trials.
type Bracket struct {
	// Survived is the most that was survived below Failed. It is 0 if nothing was.
	Survived float64 `json:"survived"`
	// Failed is the least that was not, and 0 if the search found no such amount.
	Failed float64 `json:"failed,omitempty"`
	Broke  string  `json:"broke,omitempty"`
	// Unjudged is set in place of Broke if the trial at Failed showed nothing either way.
	Unjudged string `json:"unjudged,omitempty"`
}

// LeastDisk is the slowest modelled volume that is enough for a start-up.
type LeastDisk struct {
	// Alone meets etcd's limits with nothing else writing, and BesideWriter also comes through
	// the competing writer. Each was tried as it stands, and is zero if none was found.
	Alone        DiskLimit `json:"alone,omitzero"`
	BesideWriter DiskLimit `json:"beside_writer,omitzero"`
	// Enough names the presets that do both, and AtRisk those that do only the first.
	Enough []string    `json:"enough_presets"`
	AtRisk []string    `json:"at_risk_presets"`
	Trials []DiskTrial `json:"trials"`
	// Unjudged says why the search could not go on.
	Unjudged string `json:"unjudged,omitempty"`
}

// DiskTrial is one run on a modelled volume.
type DiskTrial struct {
	Limit        DiskLimit `json:"limit"`
	BesideWriter bool      `json:"beside_writer"`
	// Run is the run's folder, relative to the search's.
	Run string `json:"run"`
	// Broke says why the volume is not enough. It is empty if it is.
	Broke string `json:"broke,omitempty"`
}

// Add counts a trial, and narrows the brackets.
func (s *Search) Add(trial Trial) {
	s.Trials = append(s.Trials, trial)
	s.FirstFailure = s.bracket(func(t Trial) string { return t.Broke })
	s.LeaderLost = s.bracket(func(t Trial) string { return t.LeaderLost })
	if s.Strain == StrainPeerDelay {
		s.Elections = s.bracket(func(t Trial) string { return map[bool]string{true: "etcd lost its own leader"}[t.Unled] })
	}
}

// bracket errs on the safe side where trials disagree: no survival counts above a failure.
func (s *Search) bracket(broke func(Trial) string) (b Bracket) {
	for _, t := range s.Trials {
		if (broke(t) != "" || t.Unjudged != "") && (b.Failed == 0 || t.Amount < b.Failed) {
			b = Bracket{Failed: t.Amount, Broke: broke(t), Unjudged: t.Unjudged}
		}
	}
	for _, t := range s.Trials {
		if b.Failed == 0 || t.Amount < b.Failed {
			b.Survived = max(b.Survived, t.Amount)
		}
	}
	return b
}

// Save writes headroom.json into h.Dir.
func (h *Headroom) Save() error {
	if h.Format = 1; h.Members > 1 {
		h.Format = headroomFormat
	}
	return saveJSON(filepath.Join(h.Dir, headroomFile), h)
}

// OpenHeadroom reads the search that is stored in dir. If there is none, the error matches
// fs.ErrNotExist.
func OpenHeadroom(dir string) (*Headroom, error) {
	h := &Headroom{Dir: dir}
	if err := readVersioned(filepath.Join(dir, headroomFile), headroomFormat, &h.Format, h); err != nil {
		return nil, err
	}
	if h.Baseline.Run != "" && !filepath.IsLocal(h.Baseline.Run) {
		return nil, fmt.Errorf("%s names a run outside its folder", filepath.Join(dir, headroomFile))
	}
	return h, nil
}
