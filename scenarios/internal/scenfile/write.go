// Package scenfile reads and writes the scenario file.
package scenfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"reflect"
	"strings"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// Write writes s with each element of a list on a line of its own, which keeps the file short
// enough to read and lets grep and diff work on it.
func Write(w io.Writer, s *evidence.Scenario) error {
	out := bufio.NewWriter(w)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	var failed error
	put := func(before string, value any) {
		text.Reset()
		if err := encoder.Encode(value); err != nil {
			failed = err
		}
		out.WriteString(before)
		out.Write(bytes.TrimSuffix(text.Bytes(), []byte("\n")))
	}

	var object func(fields reflect.Value, indent string)
	object = func(fields reflect.Value, indent string) {
		separator, inner := "{\n", indent+"  "
		for field, value := range fields.Fields() {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			isList := value.Kind() == reflect.Slice
			if options == "omitempty" && (value.IsZero() || isList && value.Len() == 0) {
				continue
			}
			put(separator+inner, name)
			separator = ",\n"
			out.WriteString(": ")
			switch {
			case isList:
				before := "[\n"
				for i := range value.Len() {
					put(before+inner+"  ", value.Index(i).Addr().Interface())
					before = ",\n"
				}
				out.WriteString("\n" + inner + "]")
			case field.Type == reflect.TypeFor[*evidence.Cluster]():
				object(value.Elem(), inner)
			case value.Kind() == reflect.Pointer:
				encoder.SetIndent(inner, "  ")
				put("", value.Interface())
				encoder.SetIndent("", "")
			default:
				put("", value.Interface())
			}
		}
		out.WriteString("\n" + indent + "}")
	}

	current := *s
	if current.Format = evidence.Format; s.Cluster != nil {
		current.Format = evidence.ClusterFormat
	}
	object(reflect.ValueOf(current), "")
	out.WriteString("\n")
	if failed != nil {
		return failed
	}
	return out.Flush()
}
