package scenfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// MaxSize is the largest scenario file.
const MaxSize = 1 << 30

var (
	opening = regexp.MustCompile(`^(?:\s*(?://|#|\x60{3}).*\n)*\s*\{`)
	// ownField is a member that no log's first record has.
	ownField = regexp.MustCompile(`["']?\b(?:format["']?\s*:\s*"?-?\d|(?:declared|requests|anchors|etcd_version|key_prefix|threshold_ms)["']?\s*:)`)
	logField = regexp.MustCompile(`"(?:msg|log|MESSAGE|line|__CURSOR|ts|@?message|@timestamp|insertId|resultType)"\s*:`)
)

// Is reports whether a file that begins with head is meant as a scenario, however wrong it is.
func Is(head []byte) bool {
	if !opening.Match(head) {
		return false
	}
	own, log := ownField.FindIndex(head), logField.FindIndex(head)
	return own != nil && (log == nil || own[0] < log[0])
}

// Read reads a scenario strictly. A fault at a line is a logfile.LineError.
func Read(r io.Reader) (*evidence.Scenario, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the scenario: %s", err.Error())
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the scenario file is larger than the limit of %d GiB", MaxSize>>30)
	}
	d := decoder{data: data, elements: map[string][]int64{}}
	if !utf8.Valid(data) {
		valid := 0
		for r, n := utf8.DecodeRune(data); r != utf8.RuneError || n > 1; r, n = utf8.DecodeRune(data[valid:]) {
			valid += n
		}
		return nil, d.errorf(int64(valid), "this is not UTF-8; save the file as UTF-8")
	}
	// A newer format is named before any of its new fields is.
	var header struct {
		Format json.RawMessage `json:"format"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, d.errorf(syntax.Offset-1, "not valid JSON: %v%s", err, syntaxHint(data, syntax.Offset))
		}
		return nil, d.errorf(0, "a scenario is a JSON object")
	}
	var format int
	at := int64(max(bytes.Index(data, []byte(`"format"`)), 0))
	switch err := json.Unmarshal(wholeNumber(header.Format), &format); {
	case header.Format == nil:
		return nil, d.errorf(0, `the field "format" is missing; write "format": %d`, evidence.Format)
	case err != nil || format < 1:
		return nil, d.errorf(at, `"format" must be a whole number such as %d, not %.40s`, evidence.Format, header.Format)
	case format > evidence.ClusterFormat:
		return nil, d.errorf(at, "the scenario has format %d, but this replay reads only up to %d; use a newer replay", format, evidence.ClusterFormat)
	}

	s := &evidence.Scenario{}
	d.tokens, d.places = json.NewDecoder(bytes.NewReader(data)), map[string]int64{}
	if err := d.value(reflect.ValueOf(s).Elem(), "", 0); err != nil {
		return nil, err
	}
	complete(s)
	if fault := s.Validate(); fault != nil {
		if f, ok := errors.AsType[evidence.Fault](fault); ok {
			return nil, d.errorf(d.placeOf(f), "%v", fault)
		}
		return nil, fault
	}
	slices.SortStableFunc(s.Requests, func(a, b evidence.Request) int { return cmp.Compare(a.T, b.T) })
	slices.SortStableFunc(s.Anchors, func(a, b evidence.Anchor) int { return cmp.Compare(a.T, b.T) })
	slices.SortStableFunc(s.Marks, func(a, b evidence.Mark) int { return cmp.Compare(a.T, b.T) })
	slices.SortStableFunc(s.Stalls, func(a, b evidence.Stall) int { return cmp.Compare(a.T, b.T) })
	slices.SortStableFunc(s.Episodes, func(a, b evidence.Episode) int { return cmp.Compare(a.Number, b.Number) })
	if c := s.Cluster; c != nil {
		slices.SortStableFunc(c.Leaders, func(a, b evidence.Leadership) int { return cmp.Compare(a.T, b.T) })
		slices.SortStableFunc(c.Outages, func(a, b evidence.Outage) int { return cmp.Compare(a.T, b.T) })
	}
	return s, nil
}

// complete fills in what a person may leave out.
func complete(s *evidence.Scenario) {
	if s.Source == "" && len(s.Requests) == 0 {
		s.Source = evidence.SourceDeclared
	}
	for i, flag := range s.Flags {
		s.Flags[i] = strings.TrimLeft(flag, "-")
	}
	s.KeyPrefix = strings.TrimSuffix(s.KeyPrefix, "/")
	s.EtcdVersion, s.KubernetesVersion = strings.TrimPrefix(s.EtcdVersion, "v"), strings.TrimPrefix(s.KubernetesVersion, "v")
	for i := range s.Episodes {
		s.Episodes[i].Number = cmp.Or(s.Episodes[i].Number, i+1)
	}
	for i := range s.Requests {
		r := &s.Requests[i]
		r.Outcome = cmp.Or(r.Outcome, evidence.OutcomeOK)
		s.End = max(s.End, r.T)
	}
	if c := s.Cluster; c != nil {
		for i := range c.Requests {
			c.Requests[i].Outcome = cmp.Or(c.Requests[i].Outcome, evidence.OutcomeOK)
		}
	}
}

func syntaxHint(data []byte, offset int64) string {
	if offset < 1 || offset > int64(len(data)) {
		return ""
	}
	switch before := bytes.TrimSpace(data[:offset-1]); {
	case data[offset-1] == '/' || data[offset-1] == '#':
		return `; JSON has no comments, but a scenario has "description" and "notes"`
	case bytes.HasSuffix(before, []byte(",")) && (data[offset-1] == '}' || data[offset-1] == ']'):
		return "; remove the comma before it"
	case data[offset-1] == '`':
		return "; remove the fence of Markdown around it"
	case data[offset-1] == 0xe2 || data[offset-1] == '\'':
		return `; JSON's only quote is "`
	}
	return ""
}
