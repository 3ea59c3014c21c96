package unwrap

import (
	"bytes"
	"strconv"

	"github.com/etcdreplay/etcd-replay/scenarios/internal/jsonscan"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/stamp"
)

// envelope peels a JSON record that carries a line: Docker's json-file, the journal's JSON,
// and the exports of Loki, Grafana and other log stores.
func envelope(l *Line) (piece, bool) {
	var text, member, unit, stream []byte
	var at stamp.Time
	var found, docker, partial, shipped, logger bool
	o := jsonscan.Open(l.Text)
	for name, value, ok := o.Next(); ok; name, value, ok = o.Next() {
		switch string(name) {
		case "log", "MESSAGE", "line", "Line", "textPayload", "message":
			if !found && (value.IsString() || string(name) == "MESSAGE") {
				text, found, docker = message(value), true, string(name) == "log"
			}
		case "msg":
			return piece{}, false // the program's own line, with its members in another order
		case "level":
			logger = true
		case "stream":
			stream = value.Text()
		case "time", "timestamp", "@timestamp", "Time", "__REALTIME_TIMESTAMP":
			at, _ = anyStamp(value.Text())
		case "_HOSTNAME", "pod", "host":
			if value.IsString() {
				member = value.Text()
			}
		case "labels", "fields", "kubernetes":
			member, shipped = labelled(value), true
		case "SYSLOG_IDENTIFIER":
			unit = value.Text()
		case "CONTAINER_PARTIAL_MESSAGE":
			partial = string(value.Text()) == "true"
		case "logtag", "_p":
			partial, shipped = string(value.Text()) == "P", true
		}
	}
	if !found || !o.Closed || logger && !docker && !begins(text) {
		return piece{}, false
	}
	if at.Known() {
		l.Time = at
	}
	if member != nil {
		l.Member = member
	}
	if unit != nil {
		l.Unit = unit
	}
	p := piece{stream: append([]byte("/"), stream...), continued: partial}
	if docker && !shipped && stream != nil {
		// Docker cuts a long line into records, and only the last ends in a newline.
		p.continued, p.unsure = !bytes.HasSuffix(text, []byte("\n")), true
	}
	if l.Text = asWritten(text); !p.continued {
		l.Text = bytes.TrimRight(l.Text, "\r\n")
	}
	return p, true
}

// message reads a string, or the array of bytes that the journal makes of unprintable text.
func message(value jsonscan.Value) []byte {
	if value.IsString() {
		return value.Text()
	}
	var text []byte
	for element := range value.Elements {
		text = append(text, byte(element.Int()))
	}
	return text
}

func labelled(labels jsonscan.Value) (member []byte) {
	o := jsonscan.Open(labels)
	for name, value, ok := o.Next(); ok; name, value, ok = o.Next() {
		switch string(name) {
		case "pod", "pod_name":
			return value.Text()
		case "host", "hostname", "instance":
			member = value.Text()
		}
	}
	return member
}

// journalField reads the export form of the journal, which has a line for each field.
func (u *Unwrapper) journalField(text []byte, l *Line) bool {
	if text[0] != '_' && text[0] != 'M' {
		return false
	}
	name, value, _ := bytes.Cut(text, []byte("="))
	switch string(name) {
	case "__REALTIME_TIMESTAMP":
		u.journalTime, _ = stamp.Epoch(value)
	case "MESSAGE":
		l.Text, l.Time = value, u.journalTime
		return true
	}
	return false
}

// logrus peels `time="…" level=info msg="LINE"`, in which k0s passes on its components' lines.
func logrus(text []byte, l *Line) bool {
	if !hasPrefix(text, `time="`) {
		return false
	}
	_, rest, _ := bytes.Cut(text, []byte(" msg="))
	quoted, err := strconv.QuotedPrefix(string(rest))
	if err != nil {
		return false
	}
	inner, err := strconv.Unquote(quoted)
	if err != nil || !begins([]byte(inner)) {
		return false
	}
	l.Text = []byte(inner)
	return true
}
