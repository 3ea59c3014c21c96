// Package plain keeps text from a log harmless wherever it is shown.
package plain

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Text spells control characters, direction overrides and bad UTF-8 as Go escapes,
// so that s can move no cursor and break no XML document.
func Text(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if strconv.IsPrint(r) && r != utf8.RuneError {
			out.WriteString(s[:size])
		} else {
			quoted := strconv.QuoteToASCII(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return out.String()
}
