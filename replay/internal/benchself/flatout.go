package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// clients is as many as the generator keeps in flight at max speed.
const clients = 64

// score is one client's figures, a value for each round.
type score struct{ cpuMicros, perSecond []float64 }

func (s *score) add(cpu time.Duration, requests int, perSecond float64) {
	s.cpuMicros = append(s.cpuMicros, float64(cpu.Microseconds())/float64(requests))
	s.perSecond = append(s.perSecond, perSecond)
}

// flatOut sends the same requests from both sides, over one connection, taking turns to go first.
func (b *bench) flatOut(ctx context.Context) error {
	for _, op := range []scenarios.Op{scenarios.OpPut, scenarios.OpRange} {
		var own, peer score
		err := b.withEtcd(ctx, false, func(s *subject) error {
			if _, _, err := s.peer(ctx, b.peers.etcdctl, "put", readKey, fmt.Sprintf("%0*d", valueSize, 0)); err != nil {
				return err
			}
			if err := s.peerFlatOut(ctx, op, new(score)); err != nil { // The server's warm-up is thrown away.
				return err
			}
			turns := []func() error{
				func() error { return s.ownFlatOut(ctx, op, &own) },
				func() error { return s.peerFlatOut(ctx, op, &peer) },
			}
			for round := range b.rounds {
				say("flat out, %s: round %d of %d", op, round+1, b.rounds)
				for _, turn := range turns {
					if err := turn(); err != nil {
						return err
					}
				}
				slices.Reverse(turns)
			}
			return nil
		})
		if err != nil {
			return err
		}
		name := map[scenarios.Op]string{scenarios.OpPut: "put", scenarios.OpRange: "get"}[op]
		ratio, spread := paired(own.cpuMicros, peer.cpuMicros)
		b.row("client CPU for a "+name, fmt.Sprintf("%.1f µs, %s", median(own.cpuMicros), spread), fmt.Sprintf("%.1f µs", median(peer.cpuMicros)), "at most 0.9x", met(ratio <= 0.9))
		ratio, spread = paired(own.perSecond, peer.perSecond)
		b.row(name+"s a second", fmt.Sprintf("%.0f, %s", median(own.perSecond), spread), fmt.Sprintf("%.0f", median(peer.perSecond)), "at least 1x", met(ratio >= 1))
	}
	return nil
}

func (s *subject) ownFlatOut(ctx context.Context, op scenarios.Op, into *score) error {
	run, cpu, err := s.own(ctx, job{Op: op, Count: s.bench.requests, Speed: results.MaxSpeed})
	if err == nil {
		into.add(cpu, int(run.Requests), float64(run.Requests)/run.Elapsed.Float())
	}
	return err
}

func (s *subject) peerFlatOut(ctx context.Context, op scenarios.Op, into *score) error {
	args := []string{"range", readKey, "--consistency=l"}
	if op == scenarios.OpPut {
		args = putArguments()
	}
	output, cpu, err := s.peer(ctx, s.bench.peers.benchmark, append(args, fmt.Sprint("--total=", s.bench.requests), fmt.Sprint("--clients=", clients))...)
	if err != nil {
		return err
	}
	perSecond, err := figure(output, "Requests/sec:")
	into.add(cpu, s.bench.requests, perSecond)
	return err
}

func putArguments() []string {
	return []string{"put", "--sequential-keys", fmt.Sprint("--key-size=", keySize), fmt.Sprint("--key-space-size=", keySpace), fmt.Sprint("--val-size=", valueSize)}
}

// paired returns the median of the rounds' ratios, and that in words with their range.
func paired(own, peer []float64) (float64, string) {
	ratios := make([]float64, len(own))
	for i := range ratios {
		ratios[i] = own[i] / peer[i]
	}
	return median(ratios), fmt.Sprintf("%.2fx [%.2f-%.2f]", median(ratios), slices.Min(ratios), slices.Max(ratios))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
