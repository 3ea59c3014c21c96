package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/internal/units"
)

// Fault is what is wrong with a field of a scenario.
type Fault struct {
	// Field is the name in the file, and Index the element of its list, or -1.
	Field string
	Index int
	Err   error
}

func (f Fault) Error() string {
	if strings.HasPrefix(f.Err.Error(), f.Field) {
		return f.Err.Error()
	}
	if f.Index < 0 {
		return fmt.Sprintf("%s: %v", f.Field, f.Err)
	}
	return fmt.Sprintf("%s[%d]: %v", f.Field, f.Index, f.Err)
}

func (f Fault) Unwrap() error { return f.Err }

// Validate returns the first [Fault] of a scenario.
func (s *Scenario) Validate() error {
	var first error
	check := func(field string, index int, errs ...error) {
		for _, err := range errs {
			if err != nil && first == nil {
				first = Fault{field, index, err}
			}
		}
	}
	check("source", -1, oneOf(s.Source, SourceEtcd, SourceAPIServer, SourceDeclared, SourceModel))
	check("distribution", -1, oneOf(s.Distribution, DistributionK3s, DistributionRKE2, DistributionOpenShift, ""))
	check("members", -1, notNegative("it", int64(s.Members)))
	if s.Nodes < 0 || s.Nodes > MaxNodes {
		check("nodes", -1, fmt.Errorf("%d is outside 1 to %d, which is Kubernetes' limit", s.Nodes, MaxNodes))
	}
	if s.Source == SourceModel && (s.KeyPrefix == "" || len(s.Requests)+len(s.Anchors) > 0 || s.Startup != nil) {
		check("source", -1, errors.New(`a modelled restart needs a "key_prefix", and has no "requests", "anchors" or "startup"`))
	}
	check("threshold_ms", -1, length(s.Threshold))
	check("end", -1, instant(s.End), notNegative("it", int64(s.End)))
	if len(s.Requests) > MaxRequests {
		check("requests", -1, fmt.Errorf("there are more than the limit of %d", MaxRequests))
	}
	for i := range s.Requests {
		check("requests", i, s.Requests[i].validate())
	}
	for i, a := range s.Anchors {
		check("anchors", i, instant(a.T), notNegative("revision", a.Revision))
	}
	check("anchors", -1, s.CheckRevisions())
	for i, r := range s.ReadRounds {
		check("read_rounds", i, instant(r.T), length(r.Duration), length(r.IndexWait))
	}
	for i, sync := range s.SlowSyncs {
		check("slow_syncs", i, instant(sync.T), length(sync.Duration))
	}
	for i, mark := range s.Marks {
		check("marks", i, instant(mark.T))
	}
	for i, stall := range s.Stalls {
		check("stalls", i, stall.validate())
	}
	for i := range s.Episodes {
		check("episodes", i, s.Episodes[i].validate())
	}
	if s.Source == SourceDeclared && s.Declared == nil {
		check("source", -1, errors.New(`the scenario has neither "requests" from a log nor a "declared" section`))
	}
	check("cluster", -1, s.validateCluster())
	check("store", -1, s.Store.Validate())
	check("declared", -1, s.Declared.Validate())
	return first
}

func (s Stall) validate() error {
	return cmp.Or(instant(s.T), length(s.Duration), oneOf(s.File, FileWAL, FileDB, FileUnsure, ""))
}

func (r *Request) validate() error {
	errs := []error{
		instant(r.T), length(r.Duration), r.CheckLimits(),
		oneOf(r.Op, OpTxn, OpRange, OpPut, OpDelete, OpLeaseGrant, OpLeaseRevoke, OpCompact, OpStatus),
		oneOf(r.Verb, VerbCreate, VerbUpdate, VerbDelete, VerbRead, VerbWrite, ""),
		oneOf(r.Outcome, OutcomeOK, OutcomeConflict, OutcomeTimeout, OutcomeError),
		notNegative("value_size", int64(r.ValueSize)), notNegative("revision", r.Revision),
		notNegative("response_size", int64(r.ResponseSize)), notNegative("response_count", r.ResponseCount),
	}
	for _, op := range r.More {
		errs = append(errs, oneOf(op.Op, OpPut, OpRange, OpDelete), notNegative("value_size", int64(op.ValueSize)))
	}
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

func oneOf[T ~string](value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%.40q is none of %q", value, slices.DeleteFunc(slices.Clone(allowed), func(v T) bool { return v == "" }))
}

func notNegative(name string, n int64) error {
	if n < 0 {
		return fmt.Errorf("%s must not be negative", name)
	}
	return nil
}

func instant(t units.Seconds) error {
	if t.Duration().Abs() > MaxSpan {
		return fmt.Errorf("a time of %s is past the limit of %s on a scenario's duration", units.Days(t.Duration()), units.Days(MaxSpan))
	}
	return nil
}

func length(d units.Millis) error {
	if d.Duration() > MaxDuration {
		return fmt.Errorf("a duration of %v is past the limit of %v", d.Duration(), MaxDuration)
	}
	return notNegative("a duration", int64(d))
}
