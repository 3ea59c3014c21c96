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

// documentStart matches, below any title, an array of records, as Grafana exports it; an indented
// record, as jq, journalctl and kubectl print it; and the reply of Loki's query API.
var documentStart = regexp.MustCompile(`^(?:\s*[^{\s][^{\n]*\n){0,3}\s*(?:\[\s*\{\s*"|\{[ \t]*[\r\n]\s*"|\{\s*"status"\s*:\s*"success")`)

// arrayStart matches what follows the bracket that opens an array of records.
var arrayStart = regexp.MustCompile(`^\s*(?:\{|$)`)

// jsonRecords yields each outermost object on one line, and any other line as it is. It only
// counts brackets, so that a record that is cut spoils no other.
func jsonRecords(in *bufio.Reader, yield func([]byte, int) error) error {
	var record []byte
	depth, line, first := 0, 1, 1
	quoted, escaped, text := false, false, false
	flush := func() (err error) {
		if len(record) > 0 {
			err = lokiEntries(record, first, yield)
		}
		record, depth, quoted, escaped, text = record[:0], 0, false, false, false
		return tooLong(err, first)
	}
	for {
		c, err := in.ReadByte()
		if errors.Is(err, io.EOF) {
			return flush()
		} else if err != nil {
			return errors.Join(flush(), err)
		}
		if len(record) == 0 {
			next, _ := in.Peek(16)
			if first = line; c > ' ' && c != ',' && c != ']' && (c != '[' || !arrayStart.Match(next)) {
				text = c != '{'
			} else if c != '\n' {
				continue
			}
		}
		switch {
		case c == '\n':
			// What belongs to a record is indented or punctuation; anything else begins another line.
			next, _ := in.Peek(1)
			if line++; text || quoted || len(next) > 0 && next[0] > ' ' && !strings.ContainsRune(`"}][`, rune(next[0])) {
				err = flush()
			}
		case !text && !quoted && c <= ' ':
		case len(record) >= unwrap.MaxLine:
			return unwrap.ErrLongLine
		default:
			switch record = append(record, c); {
			case text:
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
					err = flush()
				}
			}
		}
		if err != nil {
			return err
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
	const maxTitle = 6
	lines := bytes.SplitN(head, []byte("\n"), maxTitle+2)
	for _, header := range lines[:len(lines)-1] {
		names, err := csv.NewReader(bytes.NewReader(header)).Read()
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, "line") })
		if err == nil && len(names) > 1 && i >= 0 {
			return i
		}
	}
	return -1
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
