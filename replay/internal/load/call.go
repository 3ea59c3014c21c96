package load

import (
	"context"
	"errors"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/replay/internal/wire"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// call sends a request and records it. It returns when it ended and whether etcd answered.
//
// An update that loses against the plan has met the sender's own earlier write, which timed
// out and was applied after all, or an expired lease. It is sent again with the revision from
// its else branch, as kube-apiserver does.
func (g *Generator) call(ctx context.Context, request *scenarios.Request, due, deadline time.Duration) (time.Duration, bool) {
	if request.Op == scenarios.OpCompact && g.guest() {
		return due, true
	}
	const retries = 3
	ended, outcome := g.callOnce(ctx, request, due, deadline)
	for try := 0; outcome == scenarios.OutcomeConflict && request.Op == scenarios.OpTxn && !request.Lose; try++ {
		if request.Verb == scenarios.VerbCreate || try == retries {
			g.surprises.Add(1)
			break
		}
		again := *request
		if again.Logged != nil {
			again.Origin, again.Logged, again.Guessed = scenarios.OriginInferred, nil, nil
		}
		ended, outcome = g.callOnce(ctx, &again, ended, deadline)
	}
	return ended, outcome == scenarios.OutcomeOK || outcome == scenarios.OutcomeConflict
}

func (g *Generator) callOnce(ctx context.Context, request *scenarios.Request, due, deadline time.Duration) (time.Duration, scenarios.Outcome) {
	sent := g.now()
	var callCtx context.Context
	switch {
	case deadline > 0:
		var cancel context.CancelFunc
		callCtx, cancel = context.WithDeadline(ctx, g.start.Add(deadline))
		defer cancel()
	case request.Op == scenarios.OpRange:
		callCtx = g.reads.context(ctx, sent)
	default:
		callCtx = g.writes.context(ctx, sent)
	}
	var member *int
	if g.direct != nil {
		member = new(0)
		callCtx = wire.NoteMember(callCtx, member)
	}
	g.waiting.Add(1)
	answer, err := g.perform(callCtx, request)
	ended := g.now()
	g.waiting.Add(-1)

	sample := sampleOf(request)
	if member != nil {
		sample.Member, sample.Conn = *member, g.clientOf(request.Conn)*len(g.direct)+max(*member-1, 0)
	}
	sample.T, sample.Late, sample.Latency = units.Seconds(due), units.Millis(sent-due), units.Millis(ended-due)
	switch {
	case err == nil:
		g.lastAnswer.Store(int64(ended))
		if answer.lost {
			sample.Outcome = scenarios.OutcomeConflict
		}
		if answer.revision > 0 {
			sample.Revision = answer.revision + g.sharedRevisions.Load() + g.config.Plan.RevisionOffset
		}
	case ctx.Err() != nil:
		sample.Outcome, sample.Error = scenarios.OutcomeError, results.CutShort
	case callCtx.Err() != nil:
		sample.Outcome, sample.Error = scenarios.OutcomeTimeout, "the client gave up waiting"
	case timedOut(err):
		sample.Outcome, sample.Error = scenarios.OutcomeTimeout, err.Error()
	default:
		sample.Outcome, sample.Error = scenarios.OutcomeError, err.Error()
	}
	g.watches.record(sample, answer)
	return ended, sample.Outcome
}

func sampleOf(request *scenarios.Request) results.Sample {
	sample := results.Sample{
		Op: request.Op, Verb: request.Verb, Key: scenarios.Key(request.Key), ValueSize: request.ValueSize,
		Conn: request.Conn, Origin: request.Origin, Class: request.Class, Phase: request.Phase,
		Resource: request.Resource, Guessed: request.Guessed, Outcome: scenarios.OutcomeOK,
	}
	if logged := request.Logged; logged != nil {
		sample.Logged, sample.LoggedT = logged.Duration, logged.T
		sample.LoggedRevision, sample.LoggedOutcome = logged.Revision, logged.Outcome
	}
	return sample
}

// timedOut tells the client's deadline and etcd's several "request timed out" errors, which
// share a gRPC code with a broken connection, from other failures.
func timedOut(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || status.Code(err) == codes.DeadlineExceeded ||
		strings.Contains(err.Error(), "timed out") || strings.Contains(err.Error(), "deadline exceeded")
}
