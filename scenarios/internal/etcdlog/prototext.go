package etcdlog

import (
	"bytes"
	"strconv"
	"unicode/utf8"
)

// field is a member of a request as etcd prints it: protobuf's text form, in which a message
// is bracketed by <> or, since 3.7, sometimes by {}. It is a hand-written mixture that no
// protobuf library reads.
type field struct {
	name, value []byte
	// quoted marks a string, whose value is still escaped. A message's value is its inside.
	quoted bool
}

// cutField reads the first member of text. It returns no name at the end of text.
func cutField(text []byte) (f field, rest []byte, ok bool) {
	text = bytes.TrimLeft(text, " ")
	if len(text) == 0 {
		return field{}, nil, true
	}
	n := 0
	for n < len(text) && (text[n] == '_' || text[n]|0x20-'a' < 26 || text[n]-'0' < 10) {
		n++
	}
	if n == 0 || n+1 >= len(text) || text[n] != ':' {
		return field{}, nil, false
	}
	f.name, text = text[:n], text[n+1:]
	switch text[0] {
	case '"':
		if n = quotedLength(text); n == 0 {
			return field{}, nil, false
		}
		f.value, f.quoted = text[1:n-1], true
	case '<', '{':
		if n = messageLength(text); n == 0 {
			return field{}, nil, false
		}
		f.value = text[1 : n-1]
	default:
		if n = bytes.IndexByte(text, ' '); n < 0 {
			n = len(text)
		}
		f.value = text[:n]
	}
	return f, text[n:], true
}

// eachField reports whether all of text could be read, and visit accepted each member.
func eachField(text []byte, visit func(field) bool) bool {
	for {
		f, rest, ok := cutField(text)
		if !ok || f.name == nil {
			return ok
		}
		if !visit(f) {
			return false
		}
		text = rest
	}
}

func quotedLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return 0
}

func messageLength(text []byte) int {
	for i, depth := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			n := quotedLength(text[i:])
			if n == 0 {
				return 0
			}
			i += n - 1
		case '<', '{':
			depth++
		case '>', '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// unescape undoes the escapes of Go and of protobuf, which has \' as well.
func unescape(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	out := make([]byte, 0, len(text))
	for rest := string(text); rest != ""; {
		if rest[0] != '\\' || len(rest) == 1 {
			out, rest = append(out, rest[0]), rest[1:]
			continue
		}
		r, multibyte, tail, err := strconv.UnquoteChar(rest, '"')
		switch {
		case err != nil:
			out, tail = append(out, rest[1]), rest[2:]
		case multibyte:
			out = utf8.AppendRune(out, r)
		default:
			out = append(out, byte(r))
		}
		rest = tail
	}
	return out
}
