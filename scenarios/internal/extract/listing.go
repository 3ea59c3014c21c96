package extract

import (
	"fmt"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// Begins is the date of the part's time 0, in UTC or, if the log names no zone, in its own time.
func (p *Part) Begins() string {
	if p.undated {
		return time.Unix(0, p.zero).UTC().Format(time.Stamp)
	}
	return time.Unix(0, p.zero).UTC().Format(time.DateTime)
}

// Others returns every scenario but that of the chosen part.
func (l *Log) Others(chosen *Part) []*evidence.Scenario {
	var all []*evidence.Scenario
	for _, p := range l.Parts {
		if p != chosen {
			all = append(all, p.Scenario)
		}
		if p.Rest != nil {
			all = append(all, p.Rest)
		}
	}
	return all
}

// Choices counts the parts that stand by themselves.
func (l *Log) Choices() (open int) {
	for _, p := range l.Parts {
		if !p.Merged {
			open++
		}
	}
	return open
}

// Warnings says what a user must know before trusting the chosen part.
func (l *Log) Warnings(chosen *Part, byDefault bool) []string {
	var warnings []string
	if open := l.Choices(); open > 1 && byDefault {
		warnings = append(warnings, fmt.Sprintf(
			"the log holds %d members or starts; taking member %s, start %d, which has the most slow requests (choose with --member and --start; 'replay show' lists them)",
			open, chosen.Member, chosen.Start))
	}
	for _, place := range l.Lines.DamagedAt {
		warnings = append(warnings, place+": looks like a slow request, but was not understood; it may be cut or wrapped")
	}
	if more := l.Lines.Damaged - len(l.Lines.DamagedAt); more > 0 {
		warnings = append(warnings, fmt.Sprintf("%d more lines look like slow requests, but were not understood", more))
	}
	if len(chosen.Scenario.Requests) == 0 && len(chosen.batches) == 0 {
		warnings = append(warnings, "the log has no slow request")
	}
	return slices.Concat(l.strays, warnings, chosen.warnings)
}

// Listed is a request with the part that logged it.
type Listed struct {
	*evidence.Request
	Part *Part
}

// Requests lists each request of every member and start once. Every member applies a write, so
// it is listed under the member that was called, with the longest time that any of them logged.
func (l *Log) Requests(chosen *Part) []Listed {
	var all []Listed
	byID := map[uint64]int{}
	for _, p := range l.Parts {
		s := p.Scenario
		if p.Merged && !chosen.Merged {
			s = p.Rest
		} else if chosen.Merged && s.Source == evidence.SourceEtcd {
			continue
		}
		for i := range s.Requests {
			this := Listed{&s.Requests[i], p}
			first, seen := byID[this.ID]
			if !seen || all[first].Part.Member == p.Member {
				if this.ID != 0 && len(l.Parts) > 1 {
					byID[this.ID] = len(all)
				}
				all = append(all, this)
				continue
			}
			longest := max(this.Duration, all[first].Duration)
			if this.Duration > this.Apply {
				all[first] = this
			}
			r := *all[first].Request
			r.Duration, all[first].Request = longest, &r
		}
	}
	return all
}
