// Package slug makes part of a file name from a name that a user or a log gave.
package slug

import (
	"cmp"
	"regexp"
	"strings"
)

const longest = 40

var unsafe = regexp.MustCompile(`[^A-Za-z0-9._]+`)

// Of keeps the end of name, which is where paths differ. Two names may share a slug.
func Of(name string) string {
	s := unsafe.ReplaceAllString(name, "-")
	return cmp.Or(strings.Trim(s[max(len(s)-longest, 0):], "-."), "unnamed")
}
