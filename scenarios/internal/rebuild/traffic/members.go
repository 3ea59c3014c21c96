package traffic

import (
	"cmp"
	"strconv"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/rebuild/clues"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/rebuild/draft"
)

// Spread gives each client of a kube-apiserver that knows several members a connection to each,
// and has its calls take them in turn. A watch stays where it was opened, with its requests for progress.
func Spread(c *clues.Clues, load draft.Load) draft.Load {
	if c.Sharers < 2 {
		return load
	}
	turns := map[string]int{}
	take := func(client string, turn int) string {
		if turn %= c.Sharers; turn > 0 {
			return client + draft.AtMember + strconv.Itoa(turn)
		}
		return client
	}
	draft.Sort(load.Requests)
	for _, d := range load.Requests {
		if d.Op == evidence.OpWatch || d.Op == evidence.OpWatchProgress {
			continue
		}
		// A new client's list and count leave together, when only one member has answered.
		client := cmp.Or(d.Client, c.Keys.Resource(d.Key))
		d.Client = take(client, max(turns[client], 1))
		turns[client]++
	}
	for i := range load.Loops {
		if l := &load.Loops[i]; l.Client != "" {
			l.Client = take(l.Client, turns[l.Client])
		}
	}
	return load
}
