package gate

import (
	"testing"

	"github.com/etcdreplay/etcd-replay/results"
)

func TestLeases(t *testing.T) {
	kept, gone := []results.Lease{{}}, []results.Lease{{}, {Lost: true}}
	for name, c := range map[string]struct {
		runs []*results.Run
		want Outcome
	}{
		"kept":                   {[]*results.Run{{Speed: 1, Leases: kept, Health: &results.Lease{Lost: true}}}, Clear},
		"lost":                   {[]*results.Run{{Speed: 1, Leases: gone}}, Failed},
		"lost beside no verdict": {[]*results.Run{{Speed: 1}, {Speed: 1, Leases: gone}}, Failed},
		"lost in an invalid run": {[]*results.Run{{Speed: 1, Leases: gone, Invalid: []string{"late"}}}, Unjudged},
		"kept so far":            {[]*results.Run{{Speed: 1, Leases: kept, Partial: "interrupted"}}, Unjudged},
		"sped up":                {[]*results.Run{{Speed: 10}}, Unjudged},
		"no leases":              {[]*results.Run{{Speed: 1}}, Unjudged},
		"no runs":                {nil, Unjudged},
	} {
		if got := Leases(c.runs); got.Outcome != c.want || (len(got.Reasons) == 0) != (c.want == Clear) {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}
