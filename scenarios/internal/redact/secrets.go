package redact

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"regexp"
	"strings"
)

const hidden = "redacted"

var (
	flagName   = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,79}$`)
	secretName = regexp.MustCompile(`token|passw|secret|credential|user|-pass$|^discovery$`)
	// quantity is a switch, a number or a duration.
	quantity = regexp.MustCompile(`^(?i:true|false|-?[0-9.]{0,20}|(?:[0-9.]{1,12}(?:ns|us|µs|ms|s|m|h))+)$`)
	// harmless are the flags whose text is a name, a path or a choice from a list.
	harmless = regexp.MustCompile(`^(?:name|logger|metrics|feature-gates|cipher-suites|initial-cluster-state|v2-deprecation|` +
		`log-(?:level|format|outputs?)|tls-m(?:in|ax)-version|auto-compaction-mode|.*-freelist-type|.*-(?:dir|file))$`)
	locations = regexp.MustCompile(`^(?:initial-cluster|.*-urls)$`)
)

// safeFlag keeps a flag's value only if it is known to be no secret: flags come and go, and a
// list of the secret ones would always be a release behind.
func safeFlag(flag string) string {
	name, value, hasValue := strings.Cut(flag, "=")
	switch {
	case !flagName.MatchString(name):
		return hidden + "=" + hidden
	case !hasValue:
		return flag
	case secretName.MatchString(name) && name != "auth-token-ttl" && value != "":
	case quantity.MatchString(value), harmless.MatchString(name):
		return flag
	case locations.MatchString(name):
		entries := strings.Split(value, ",")
		for i, entry := range entries {
			entries[i] = bareURL(entry)
		}
		return name + "=" + strings.Join(entries, ",")
	}
	return name + "=" + hidden
}

// bareURL keeps the scheme and host of "URL" or "NAME=URL".
func bareURL(entry string) string {
	name := ""
	if i := strings.IndexAny(entry, "=:"); i >= 0 && entry[i] == '=' {
		name, entry = entry[:i+1], entry[i+1:]
	}
	u, err := url.Parse(entry)
	if err != nil || u.Scheme == "" || u.Host == "" {
		return hidden
	}
	return name + u.Scheme + "://" + u.Host
}

// withoutToken replaces the names that are themselves credentials, or are derived from one:
// OpenShift's OAuth tokens and the bootstrap key of k3s. The
// stand-in has the same length, and tells keys apart by three bytes of a hash.
func withoutToken(key string) string {
	for _, folder := range [...]string{"/accesstokens/", "/authorizetokens/", "/useroauthaccesstokens/", "/oauthaccesstokens/", "/bootstrap/"} {
		before, name, ok := strings.Cut(key, folder)
		name, paged := strings.CutSuffix(name, "\x00")
		if !ok || len(name) < 12 || strings.HasPrefix(name, "xxxxxx") || folder == "/bootstrap/" && before != "" {
			continue
		}
		sum := sha256.Sum256([]byte(name))
		key = before + folder + strings.Repeat("x", len(name)-6) + hex.EncodeToString(sum[:3])
		if paged {
			key += "\x00"
		}
		break
	}
	return key
}
