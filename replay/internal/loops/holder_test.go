package loops

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios"
)

const (
	ms      = time.Millisecond
	s       = time.Second
	healthy = ms
)

// fakeWorld is a clock, and an etcd that answers in a millisecond except during one stall.
type fakeWorld struct {
	stallAt, stallEnd time.Duration
	// cutAt ends the run, unless it is 0.
	cutAt time.Duration
	calls []fakeCall
}

type fakeCall struct {
	request    scenarios.Request
	due, ended time.Duration
	ok         bool
}

func (w *fakeWorld) Wait(t time.Duration) bool { return w.cutAt == 0 || t < w.cutAt }

func (w *fakeWorld) Call(request *scenarios.Request, due, deadline time.Duration) (time.Duration, bool) {
	const serverTimeout = 7 * s
	ended, limit := due+healthy, due+serverTimeout
	if due >= w.stallAt && due < w.stallEnd {
		ended = w.stallEnd
	}
	for _, other := range []time.Duration{deadline, w.cutAt} {
		if other > 0 {
			limit = min(limit, other)
		}
	}
	call := fakeCall{*request, due, min(ended, limit), ended <= limit}
	w.calls = append(w.calls, call)
	return call.ended, call.ok
}

func (w *fakeWorld) dues() (dues []time.Duration) {
	for _, call := range w.calls {
		dues = append(dues, call.due)
	}
	return dues
}

func election(ops ...scenarios.Op) *scenarios.Loop {
	loop := &scenarios.Loop{
		Name: "kube-scheduler", Key: "/registry/leases/kube-system/kube-scheduler", Kind: scenarios.LoopElection,
		Timers: scenarios.Timers{Lease: 15 * s, Deadline: 10 * s, Retry: 2 * s, Call: 5 * s},
		Period: 2 * s, Stop: 60 * s,
	}
	for _, op := range ops {
		loop.Round = append(loop.Round, scenarios.Request{Op: op})
	}
	return loop
}

func loggedAt(t *testing.T, op scenarios.Op, seconds string) scenarios.Request {
	request := scenarios.Request{Op: op}
	if err := json.Unmarshal([]byte(`{"Logged": {"t": `+seconds+`}}`), &request); err != nil {
		t.Fatal(err)
	}
	return request
}

func TestARoundIsDueOnePeriodAfterTheLastEnded(t *testing.T) {
	loop := election(scenarios.OpTxn)
	loop.Stop = 8 * s
	world := &fakeWorld{stallAt: 2 * s, stallEnd: 5 * s}
	record := Play(loop, 1, world)
	if want := []time.Duration{0, 2001 * ms, 7 * s}; !slices.Equal(world.dues(), want) {
		t.Errorf("rounds were due at %v, want %v", world.dues(), want)
	}
	if record.Worst != 2999*ms || record.WorstAt != 2001*ms || record.Rounds != 3 || record.LostAt != nil {
		t.Errorf("got %+v", record)
	}
}

// Real leaders kept their leases through 9.5 s and lost them in 12.5 s.
func TestLeaderSurvivesAShortStallAndNotALongOneAtAnyPhase(t *testing.T) {
	for _, ops := range [][]scenarios.Op{{scenarios.OpRange, scenarios.OpTxn}, {scenarios.OpTxn}} {
		for _, call := range []time.Duration{0, 5 * s} {
			for at := 20 * s; at < 23*s; at += 37 * ms {
				for length, losses := range map[time.Duration]int{5 * s: 0, 9500 * ms: 0, 12500 * ms: 1} {
					loop := election(ops...)
					loop.Timers.Call = call
					record := Play(loop, 1, &fakeWorld{stallAt: at, stallEnd: at + length})
					if len(record.LostAt) != losses || record.Worst > 10*s {
						t.Fatalf("%v, call limit %v, stall %v+%v: %+v, want %d losses", ops, call, at, length, record, losses)
					}
				}
			}
		}
	}
}

func TestAFailedAttemptIsRepeatedOnTheRetryTick(t *testing.T) {
	loop := election(scenarios.OpRange, scenarios.OpTxn)
	loop.Stop = s
	world := &fakeWorld{stallEnd: 6 * s}
	record := Play(loop, 1, world)
	if want := []time.Duration{0, 7 * s, 7001 * ms}; !slices.Equal(world.dues(), want) || world.calls[0].ended != 5*s {
		t.Errorf("calls: %+v, want them due at %v and the first cut at 5s", world.calls, want)
	}
	if record.Worst != 7002*ms {
		t.Errorf("the round took %v, want all of its 7.002s", record.Worst)
	}
}

func TestALeaderThatLostReadsForALeaseDurationBeforeItLeadsAgain(t *testing.T) {
	world := &fakeWorld{stallEnd: 12 * s}
	record := Play(election(scenarios.OpTxn), 1, world)
	if len(record.LostAt) != 1 || record.LostAt[0].Duration() != 10*s {
		t.Fatalf("lost at %v, want once at 10s", record.LostAt)
	}
	first := slices.IndexFunc(world.calls, func(c fakeCall) bool { return c.ok })
	leads := slices.IndexFunc(world.calls, func(c fakeCall) bool { return c.ok && c.request.Op == scenarios.OpTxn })
	if waited := world.calls[leads].due - world.calls[first].ended; waited < 15*s || waited > 19400*ms {
		t.Errorf("led again %v after its first read, want 15s and at most one poll more", waited)
	}
	if last := world.calls[len(world.calls)-1]; last.due < 58*s {
		t.Errorf("the renewals ended at %v", last.due)
	}
}

func TestEachLoggedRequestIsSentOnceWhateverTheStall(t *testing.T) {
	for length := time.Duration(0); length < 70*s; length += 730 * ms {
		loop := election(scenarios.OpRange, scenarios.OpTxn)
		loop.Fixed = []scenarios.FixedRound{
			{At: 11 * s, Requests: []scenarios.Request{{Op: scenarios.OpRange}, loggedAt(t, scenarios.OpTxn, "11.5")}},
			{At: 15 * s, Requests: []scenarios.Request{loggedAt(t, scenarios.OpRange, "15"), loggedAt(t, scenarios.OpTxn, "17")}},
		}
		world := &fakeWorld{stallAt: 10 * s, stallEnd: 10*s + length}
		Play(loop, 1, world)
		var sent []time.Duration
		for _, call := range world.calls {
			if logged := call.request.Logged; logged != nil {
				if sent = append(sent, logged.T.Duration()); call.due < logged.T.Duration() {
					t.Errorf("stall of %v: the request of %v was due at %v", length, logged.T.Duration(), call.due)
				}
			}
		}
		if want := []time.Duration{11500 * ms, 15 * s, 17 * s}; !slices.Equal(sent, want) {
			t.Errorf("stall of %v: sent the logged requests of %v, want %v", length, sent, want)
		}
	}
}

func TestWaitingForALoggedTimeIsNotCountedAgainstTheDisk(t *testing.T) {
	loop := election(scenarios.OpRange, scenarios.OpTxn)
	loop.Fixed = []scenarios.FixedRound{{At: 4 * s, Requests: []scenarios.Request{loggedAt(t, scenarios.OpRange, "4"), loggedAt(t, scenarios.OpTxn, "8")}}}
	if record := Play(loop, 1, &fakeWorld{}); record.Worst != 2*healthy {
		t.Errorf("the worst round on a healthy disk took %v", record.Worst)
	}
}

func TestTheOtherDeadlines(t *testing.T) {
	for _, c := range []struct {
		loop  scenarios.Loop
		slack time.Duration
	}{
		{scenarios.Loop{Kind: scenarios.LoopMaster, Timers: scenarios.Timers{Lease: 15 * s}}, 5 * s},
		{scenarios.Loop{Kind: scenarios.LoopHeartbeat, Timers: scenarios.Timers{Lease: 40 * s}}, 30 * s},
		{scenarios.Loop{Kind: scenarios.LoopHealth, Timers: scenarios.Timers{Deadline: 2 * s}}, 2 * s},
	} {
		loop := &scenarios.Loop{Kind: c.loop.Kind, Timers: c.loop.Timers, Period: 10 * s, Stop: s, Round: []scenarios.Request{{Op: scenarios.OpTxn}}}
		for length, losses := range map[time.Duration]int{c.slack - 300*ms: 0, c.slack + 300*ms: 1} {
			if record := Play(loop, 1, &fakeWorld{stallEnd: length}); len(record.LostAt) != losses {
				t.Errorf("%s under a stall of %v: %+v, want %d losses", c.loop.Kind, length, record, losses)
			}
		}
	}
}

func TestAnInterruptedRoundIsNoLoss(t *testing.T) {
	record := Play(election(scenarios.OpTxn), 1, &fakeWorld{stallAt: s, stallEnd: 50 * s, cutAt: 6 * s})
	if record.Rounds != 1 || record.LostAt != nil {
		t.Errorf("got %+v, want the one whole round and no loss", record)
	}
}

func TestTheUsersTimersReplaceTheAssumedOnes(t *testing.T) {
	given := map[string]scenarios.Timers{"kube-scheduler": {Lease: 5 * s, Deadline: 3 * s, Retry: s}}
	loop := WithTimers(*election(scenarios.OpTxn), given)
	if loop.Period != s || loop.Timers.Call != 1500*ms {
		t.Errorf("period %v and call limit %v, want 1s and 1.5s", loop.Period, loop.Timers.Call)
	}
	played := []scenarios.Loop{loop}
	leases, _ := Verdicts(played, []Record{Play(&loop, 1, &fakeWorld{stallAt: 10 * s, stallEnd: 15 * s})}, given)
	if got := leases[0]; !got.Lost || got.Timers != "5/3/1" || got.TimersAssumed || got.Deadline.Duration() != 3*s {
		t.Errorf("got %+v", got)
	}

	plan := &scenarios.Plan{Scenario: &scenarios.Scenario{Name: "test"}, Loops: played}
	if err := CheckTimers(plan, given); err != nil {
		t.Error(err)
	}
	if err := CheckTimers(plan, map[string]scenarios.Timers{"kube-vip": given["kube-scheduler"]}); err == nil || !strings.Contains(err.Error(), "kube-scheduler") {
		t.Errorf("an unknown holder gave %v, want the list of those that there are", err)
	}
	if CheckTimers(plan, map[string]scenarios.Timers{"all": {Lease: 5 * s, Deadline: 5 * s, Retry: s}}) == nil {
		t.Error("a deadline as long as the lease was accepted")
	}
}

func TestSpeedDividesTimesButNoDeadline(t *testing.T) {
	loop := AtSpeed(*election(scenarios.OpTxn), 10)
	if loop.Period != 200*ms || loop.Stop != 6*s || loop.Timers != election().Timers {
		t.Errorf("got %+v", loop)
	}
}
