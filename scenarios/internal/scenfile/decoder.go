package scenfile

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/logfile"
)

// declaredElement is how a fault of the declared section or of the cluster names its place.
var declaredElement = regexp.MustCompile(`^((?:declared|cluster)\.\w+)\[(\d+)\]`)

// decoder walks the file beside the types. encoding/json alone would not say where an unknown
// field is, and would take a misspelt case or the second of two equal fields silently.
type decoder struct {
	data   []byte
	tokens *json.Decoder
	// places has the offset of each top-level field, and elements those of its list.
	places   map[string]int64
	elements map[string][]int64
	fields   map[reflect.Type]map[string]reflect.StructField
	// section is the top-level field that is being read.
	section string
}

func (d *decoder) errorf(offset int64, format string, args ...any) error {
	offset = min(max(offset, 0), int64(len(d.data)))
	return logfile.LineError{Line: 1 + bytes.Count(d.data[:offset], []byte("\n")), Err: fmt.Errorf(format, args...)}
}

func (d *decoder) placeOf(f evidence.Fault) int64 {
	if named := declaredElement.FindStringSubmatch(f.Err.Error()); named != nil {
		f.Field = named[1]
		f.Index, _ = strconv.Atoi(named[2])
	}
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
		raw = wholeNumber(raw)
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
		if depth == 1 || depth == 2 {
			list := name
			if depth == 2 {
				list = d.section + "." + name
			}
			d.elements[list] = append(d.elements[list], d.next())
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
			d.places[name], d.section = at, name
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

// wholeNumber also takes "1" and 1.0. IDs are written as strings, since many readers of JSON
// would round them, and other writers of JSON have only floats.
func wholeNumber(raw []byte) []byte {
	return bytes.TrimSuffix(bytes.Trim(raw, `"`), []byte(".0"))
}
