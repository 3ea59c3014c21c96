package main

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime/pprof"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"

	"github.com/etcdreplay/etcd-replay/internal/units"
	"github.com/etcdreplay/etcd-replay/replay/internal/load"
	"github.com/etcdreplay/etcd-replay/results"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

// clientArgument makes this program the product's generator, for one job.
const clientArgument = "client"

// The requests that both sides send.
const (
	keySize   = 8
	keySpace  = 1000
	valueSize = 256
	readKey   = "read-key"

	listKeys      = 500
	listValueSize = 8 << 10
)

// job is what the generator's process is to do.
type job struct {
	Name string
	// Scenario is a built-in one. Without it the load is Count requests of Op, Every apart.
	Scenario string
	Op       scenarios.Op
	// Key and RangeEnd are what a read asks for.
	Key, RangeEnd string
	Count         int
	Every         time.Duration
	Speed         results.Speed
	// Start is when the clock starts. If it is zero, that is as soon as all is ready.
	Start time.Time
	// Floor puts the barest client in the generator's place.
	Floor bool

	Endpoint, Credentials, Out, Profiles string
}

func (j *job) plan() (*scenarios.Plan, error) {
	if j.Scenario != "" {
		scenario, err := scenarios.Load(j.Scenario)
		if err != nil {
			return nil, err
		}
		return scenarios.NewPlan(scenario, scenarios.PlanOptions{})
	}
	plan := &scenarios.Plan{Scenario: &scenarios.Scenario{Name: "bench-self"}, Conns: 1, Requests: make([]scenarios.Request, j.Count)}
	for i := range plan.Requests {
		request := &plan.Requests[i]
		*request = scenarios.Request{At: time.Duration(i) * j.Every, Op: j.Op, Key: j.Key, RangeEnd: j.RangeEnd, Class: scenarios.ClassGet, Origin: scenarios.OriginDeclared}
		if j.Op == scenarios.OpPut {
			request.Key, request.ValueSize, request.Class = string(putKey(i)), valueSize, scenarios.ClassOtherWrite
		}
		plan.End = request.At
	}
	return plan, nil
}

// putKey is the key of put i. tools/benchmark's are varints, padded with zeros.
func putKey(i int) []byte {
	key := make([]byte, keySize)
	binary.PutVarint(key, int64(i%keySpace))
	return key
}

func (j *job) tls() (*tls.Config, error) {
	in := func(name string) string { return filepath.Join(j.Credentials, name) }
	return transport.TLSInfo{TrustedCAFile: in("cacert"), CertFile: in("cert"), KeyFile: in("key")}.ClientConfig()
}

// beClient does what replay.Run does on the client's side, recording included.
func beClient(ctx context.Context, order string) error {
	var j job
	if err := json.Unmarshal([]byte(order), &j); err != nil {
		return err
	}
	if j.Profiles != "" {
		profile, err := os.Create(filepath.Join(j.Profiles, j.Name+".pprof"))
		if err != nil {
			return err
		}
		if err := pprof.StartCPUProfile(profile); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	credentials, err := j.tls()
	if err != nil {
		return err
	}
	if j.Floor {
		return j.beFloor(ctx, credentials)
	}
	plan, err := j.plan()
	if err != nil {
		return err
	}
	recorder, err := results.NewRecorder(j.Out, plan.Scenario)
	if err != nil {
		return err
	}
	generator, err := load.Prepare(ctx, load.Config{Plan: plan, Speed: j.Speed, Endpoints: []string{j.Endpoint}, TLS: credentials, Record: func(s results.Sample) { recorder.Record(&s) }}, func(string) {})
	if err != nil {
		return err
	}
	defer generator.Close()
	start := time.Now()
	if !j.Start.IsZero() {
		start = start.Add(time.Until(j.Start))
	}
	_, _, err = generator.Send(ctx, start)
	return errors.Join(err, recorder.Close(&results.Run{Speed: j.Speed, Elapsed: units.Seconds(time.Since(start))}))
}
