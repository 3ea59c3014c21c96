package rebuild

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/etcdreplay/etcd-replay/internal/plain"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/schedule"
)

// declaredEnd is the time of the last declared request or of the last loop's stop.
func declaredEnd(d *evidence.Declared) time.Duration {
	if d == nil {
		return 0
	}
	var end time.Duration
	for _, l := range d.Loops {
		end = max(end, l.Start.Duration(), l.Stop.Duration())
	}
	for _, r := range d.Requests {
		repeats := time.Duration(max(r.Count, 1) - 1)
		// Anything this long is refused, so the product need only not overflow.
		every := min(r.Every.Duration(), 100*365*maxSpan/max(repeats, 1))
		end = max(end, r.T.Duration()+repeats*every)
	}
	return end
}

func numbered(key evidence.Key, n int) string {
	return strings.ReplaceAll(string(key), evidence.Counter, strconv.Itoa(n))
}

// declare adds the load that the scenario spells out.
func (b *builder) declare() error {
	d := b.scenario.Declared
	if d == nil {
		return nil
	}
	var versions, loops, requests int64
	for _, keys := range d.Preload {
		versions += int64(max(keys.Count, 1)) * int64(max(keys.Versions, 1))
	}
	for _, l := range d.Loops {
		loops += int64(max(l.Count, 1))
	}
	for _, r := range d.Requests {
		requests += int64(max(r.Count, 1))
	}
	if err := cmp.Or(within("preloaded revisions", versions, maxPreload), within("loops", loops, maxLoops), within("requests", requests, maxRequests)); err != nil {
		return err
	}
	if loops > 0 && b.stop == 0 {
		return errors.New(`its loops would stop at once: give the scenario an "end"`)
	}
	loaded := map[string]bool{}
	for _, key := range b.preload {
		loaded[key.Key] = true
	}
	for _, keys := range d.Preload {
		for n := range max(keys.Count, 1) {
			key := numbered(keys.Key, n)
			if loaded[key] {
				return fmt.Errorf("%s is preloaded twice; use versions to write a key more than once", plain.Text(key))
			}
			loaded[key] = true
			b.preload = append(b.preload, schedule.Preload{Key: key, ValueSize: keys.ValueSize, Versions: max(keys.Versions, 1)})
		}
	}
	for i := range d.Loops {
		for n := range max(d.Loops[i].Count, 1) {
			b.declareLoop(&d.Loops[i], n)
		}
	}
	for i := range d.Requests {
		for n := range max(d.Requests[i].Count, 1) {
			b.declareRequest(&d.Requests[i], n)
		}
	}
	b.note("Declared load is synthetic: no cluster was seen to send it.")
	return nil
}

func (b *builder) declareLoop(d *evidence.DeclaredLoop, n int) {
	key, period := numbered(d.Key, n), d.Period.Duration()
	l := &loop{Loop: schedule.Loop{
		Name: cmp.Or(numbered(evidence.Key(d.Name), n), key), Kind: schedule.LoopKind(cmp.Or(d.Kind, string(schedule.LoopPlain))),
		Key: key, Period: period, Start: d.Start.Duration() + scale(period, n, max(d.Count, 1)), Stop: cmp.Or(d.Stop.Duration(), b.stop),
	}}
	switch usual := b.model.OtherHolder; l.Kind {
	case schedule.LoopElection:
		deadline := cmp.Or(d.Deadline.Duration(), seconds(usual.Deadline))
		l.Timers = schedule.Timers{Lease: cmp.Or(d.Lease.Duration(), deadline*3/2), Deadline: deadline, Retry: period, Call: deadline / 2}
	case schedule.LoopHeartbeat:
		l.Timers.Lease = cmp.Or(d.Lease.Duration(), 4*period)
	}
	if d.ReadFirst {
		l.Round = append(l.Round, schedule.Request{Op: evidence.OpRange, Key: key, Origin: schedule.OriginDeclared, Phase: phaseDeclared})
	}
	l.Round = append(l.Round, schedule.Request{
		Op: evidence.OpTxn, Verb: evidence.VerbUpdate, Key: key, ValueSize: d.ValueSize, Origin: schedule.OriginDeclared, Phase: phaseDeclared,
	})
	b.loops = append(b.loops, l)
}

func (b *builder) declareRequest(d *evidence.DeclaredRequest, n int) {
	counter := n
	if d.Keys > 0 {
		counter %= d.Keys
	}
	r := schedule.Request{
		At: d.T.Duration() + time.Duration(n)*d.Every.Duration(), Op: d.Op, Verb: d.Verb, Lose: d.Lose,
		Key: numbered(d.Key, counter), RangeEnd: numbered(d.RangeEnd, counter),
		Limit: d.Limit, CountOnly: d.CountOnly, KeysOnly: d.KeysOnly, Serializable: d.Serializable,
		ValueSize: d.ValueSize, TTLSeconds: d.TTLSeconds, Behind: d.Keep, Origin: schedule.OriginDeclared, Phase: phaseDeclared,
	}
	if d.Prefix {
		r.RangeEnd = prefixEnd(r.Key)
	}
	b.add(&draft{Request: r})
}
