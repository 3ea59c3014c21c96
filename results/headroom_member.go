package results

import "github.com/etcdreplay/etcd-replay/scenarios/evidence"

// SlowMember is the trials of a cluster in which one member's disk is slow or stalls. Each is also
// made with every disk so, which shows what the quorum saves.
type SlowMember struct {
	// AsFollower and AsLeader say whether both faults were survived on the member that had that role
	// when they began. Each is nil if nothing broke, but a trial is missing or showed nothing.
	AsFollower *bool         `json:"survived_as_follower"`
	AsLeader   *bool         `json:"survived_as_leader"`
	Trials     []MemberTrial `json:"trials"`
}

// MemberTrial is one run with a sync delay or a stall on some of the members.
type MemberTrial struct {
	Strain Strain       `json:"strain"`
	On     evidence.Who `json:"on,omitempty"`
	Trial
}

// Add counts a trial, and brings the answers up to date.
func (s *SlowMember) Add(trial MemberTrial) {
	s.Trials = append(s.Trials, trial)
	s.AsFollower, s.AsLeader = s.survived(evidence.Follower), s.survived(evidence.Leader)
}

func (s *SlowMember) survived(role evidence.Who) *bool {
	kept := map[Strain]bool{}
	for _, t := range s.Trials {
		if t.On == role && t.Broke != "" {
			return new(false)
		} else if t.On == role && t.Unjudged == "" {
			kept[t.Strain] = true
		}
	}
	if kept[StrainSyncDelay] && kept[StrainStall] {
		return new(true)
	}
	return nil
}
