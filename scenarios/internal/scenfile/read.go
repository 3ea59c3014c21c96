package scenfile

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/logfile"
)

// MaxSize is the largest scenario file.
const MaxSize = 1 << 30

var (
	opening = regexp.MustCompile(`^(?:\s*(?://|#).*\n)*\s*\{`)
	// ownField is a member that no log's first record has.
	ownField = regexp.MustCompile(`["']?\b(?:format["']?\s*:\s*"?-?\d|(?:declared|requests|anchors|etcd_version|key_prefix|threshold_ms)["']?\s*:)`)
	logField = regexp.MustCompile(`"(?:msg|log|MESSAGE|line|__CURSOR|ts)"\s*:`)
)

// Is reports whether a file that begins with head is meant as a scenario, however wrong it is.
func Is(head []byte) bool {
	if !opening.Match(head) {
		return false
	}
	own, log := ownField.FindIndex(head), logField.FindIndex(head)
	return own != nil && (log == nil || own[0] < log[0])
}

// Read reads a scenario strictly. A fault at a line is a [logfile.LineError].
func Read(r io.Reader) (*evidence.Scenario, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the scenario: %s", err.Error())
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the scenario file is larger than the limit of %d GiB", MaxSize>>30)
	}
	d := decoder{data: data}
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
	switch err := json.Unmarshal(header.Format, &format); {
	case header.Format == nil:
		return nil, d.errorf(0, `the field "format" is missing; write "format": %d`, evidence.Format)
	case err != nil || format < 1:
		return nil, d.errorf(at, `"format" must be a whole number such as %d, not %.40s`, evidence.Format, header.Format)
	case format > evidence.Format:
		return nil, d.errorf(at, "the scenario has format %d, but this replay reads only up to %d; use a newer replay", format, evidence.Format)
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
	for i := range s.Requests {
		r := &s.Requests[i]
		r.Outcome = cmp.Or(r.Outcome, evidence.OutcomeOK)
		s.End = max(s.End, r.T)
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
	case data[offset-1] == 0xe2 || data[offset-1] == '\'':
		return `; JSON's only quote is "`
	}
	return ""
}

// decoder walks the file beside the types. encoding/json alone would not say where an unknown
// field is, and would take a misspelt case or the second of two equal fields silently.
type decoder struct {
	data   []byte
	tokens *json.Decoder
	// places has the offset of each top-level field, and elements those of its list.
	places   map[string]int64
	elements map[string][]int64
	fields   map[reflect.Type]map[string]reflect.StructField
}

func (d *decoder) errorf(offset int64, format string, args ...any) error {
	offset = min(max(offset, 0), int64(len(d.data)))
	return logfile.LineError{Line: 1 + bytes.Count(d.data[:offset], []byte("\n")), Err: fmt.Errorf(format, args...)}
}

func (d *decoder) placeOf(f evidence.Fault) int64 {
	if list := d.elements[f.Field]; f.Index >= 0 && f.Index < len(list) {
		return list[f.Index]
	}
	return d.places[f.Field]
}

// next is the offset of the next token.
func (d *decoder) next() int64 {
	rest := d.data[d.tokens.InputOffset():]
	return int64(len(d.data) - len(bytes.TrimLeft(rest, " \t\r\n,:")))
}

func (d *decoder) value(v reflect.Value, name string, depth int) error {
	at := d.next()
	_, ownJSON := v.Addr().Interface().(json.Unmarshaler)
	_, ownText := v.Addr().Interface().(encoding.TextUnmarshaler)
	switch first := d.data[at]; {
	case ownJSON || ownText:
	case first == '{' && v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.value(v.Elem(), name, depth)
	case first == '{' && v.Kind() == reflect.Struct:
		return d.object(v, depth)
	case first == '[' && v.Kind() == reflect.Slice:
		return d.list(v, name, depth)
	}
	var raw json.RawMessage
	if err := d.tokens.Decode(&raw); err != nil {
		return d.errorf(at, "%v", err)
	}
	if (v.CanInt() || v.CanUint()) && !ownJSON && !ownText {
		// IDs are written as strings, since many readers of JSON would round them.
		raw = bytes.TrimSuffix(bytes.Trim(raw, `"`), []byte(".0"))
	}
	if err := json.Unmarshal(raw, v.Addr().Interface()); err != nil {
		if ownJSON {
			return d.errorf(at, "%q: %v", name, err)
		}
		return d.errorf(at, "%q must be %s, not %.40s", name, describe(v), raw)
	}
	return nil
}

func (d *decoder) list(v reflect.Value, name string, depth int) error {
	if _, err := d.tokens.Token(); err != nil {
		return err
	}
	for d.tokens.More() {
		if depth == 1 {
			if d.elements == nil {
				d.elements = map[string][]int64{}
			}
			d.elements[name] = append(d.elements[name], d.next())
		}
		if v.Len() >= 4*evidence.MaxRequests {
			return d.errorf(d.next(), "%q is longer than the limit of %d", name, v.Len())
		}
		v.Grow(1)
		v.SetLen(v.Len() + 1)
		if err := d.value(v.Index(v.Len()-1), name, depth+1); err != nil {
			return err
		}
	}
	_, err := d.tokens.Token()
	return err
}

func (d *decoder) object(v reflect.Value, depth int) error {
	if _, err := d.tokens.Token(); err != nil {
		return err
	}
	fields := d.fieldsOf(v.Type())
	var seen []string
	for d.tokens.More() {
		at := d.next()
		token, err := d.tokens.Token()
		if err != nil {
			return d.errorf(at, "%v", err)
		}
		name, _ := token.(string)
		field, known := fields[name]
		switch {
		case !known:
			return d.errorf(at, "unknown field %.80q; here the fields are %s", name, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		case slices.Contains(seen, name):
			return d.errorf(at, "the field %q is given twice", name)
		case depth == 0:
			d.places[name] = at
		}
		seen = append(seen, name)
		if err := d.value(v.FieldByIndex(field.Index), name, depth+1); err != nil {
			return err
		}
	}
	_, err := d.tokens.Token()
	return err
}

func (d *decoder) fieldsOf(t reflect.Type) map[string]reflect.StructField {
	if d.fields[t] == nil {
		if d.fields == nil {
			d.fields = map[reflect.Type]map[string]reflect.StructField{}
		}
		d.fields[t] = map[string]reflect.StructField{}
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				d.fields[t][name] = field
			}
		}
	}
	return d.fields[t]
}

func describe(v reflect.Value) string {
	switch kind := v.Kind(); {
	case v.CanInt() || v.CanUint():
		return "a whole number"
	case v.CanFloat():
		return "a number"
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return "a list in [ ]"
	}
	return "an object in { }"
}
