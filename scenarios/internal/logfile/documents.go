package logfile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/jsonscan"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/unwrap"
)

// documentStart matches an array of records, as Grafana exports it; an indented record, as jq
// and journalctl print it; and the reply of Loki's query API.
var documentStart = regexp.MustCompile(`^\s*(\[\s*\{\s*"|\{[ \t]*[\r\n]|\{\s*"status"\s*:\s*"success")`)

func isJSONDocument(head []byte) bool { return documentStart.Match(head) }

// jsonRecords yields each outermost object on one line. It only counts brackets, so that a
// document that is cut still gives the records before the cut.
func jsonRecords(in *bufio.Reader, yield func([]byte, int) error) error {
	var record []byte
	depth, line, first := 0, 1, 1
	quoted, escaped := false, false
	for {
		c, err := in.ReadByte()
		if err != nil {
			if len(record) > 0 {
				if err := yield(record, first); err != nil {
					return err
				}
			}
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		if c == '\n' {
			line, quoted = line+1, false
		}
		if !quoted && (c <= ' ' || depth == 0 && c != '{') {
			continue
		}
		if depth == 0 {
			first = line
		}
		if record = append(record, c); len(record) > unwrap.MaxLine {
			return unwrap.ErrLongLine
		}
		switch {
		case escaped:
			escaped = false
		case quoted:
			quoted, escaped = c != '"', c == '\\'
		case c == '"':
			quoted = true
		case c == '{':
			depth++
		case c == '}':
			if depth--; depth == 0 {
				if err := lokiEntries(record, first, yield); err != nil {
					return tooLong(err, first)
				}
				record = record[:0]
			}
		}
	}
}

// lokiEntries yields the entries of a reply of Loki as records. Any other record it yields whole.
func lokiEntries(record []byte, number int, yield func([]byte, int) error) error {
	if !bytes.HasPrefix(record, []byte(`{"status":"success"`)) {
		return yield(record, number)
	}
	for stream := range jsonscan.Member(jsonscan.Member(record, "data"), "result").Elements {
		labels := jsonscan.Member(stream, "stream")
		for entry := range jsonscan.Member(stream, "values").Elements {
			if pair := slices.Collect(entry.Elements); len(pair) >= 2 && labels != nil {
				text := slices.Concat([]byte(`{"labels":`), labels, []byte(`,"timestamp":`), pair[0], []byte(`,"line":`), pair[1], []byte("}"))
				if err := yield(text, number); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// csvLineColumn finds the column of Grafana's CSV export that holds the lines, or returns -1.
func csvLineColumn(head []byte) int {
	header, _, _ := bytes.Cut(head, []byte("\n"))
	names, err := csv.NewReader(bytes.NewReader(header)).Read()
	if err != nil || len(names) < 2 {
		return -1
	}
	return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, "line") })
}

func csvRecords(in io.Reader, column int, yield func([]byte, int) error) error {
	limited := &bounded{Reader: in}
	records := csv.NewReader(limited)
	records.FieldsPerRecord, records.LazyQuotes, records.ReuseRecord = -1, true, true
	for {
		limited.n = 0
		record, err := records.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		number, _ := records.FieldPos(0)
		for line := range strings.Lines(record[min(column, len(record)-1)]) {
			if err := yield([]byte(strings.TrimRight(line, "\r\n")), number); err != nil {
				return err
			}
		}
	}
}
