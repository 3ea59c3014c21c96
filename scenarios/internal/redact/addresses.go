// Package redact makes a scenario fit to attach to a bug report. Values are never read in the
// first place; this package deals with addresses, secrets in flags and keys, and names.
package redact

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

// Scenarios removes secrets, and maps each address one to one into the documentation ranges.
// An address gets the same stand-in in all of the scenarios.
func Scenarios(all ...*evidence.Scenario) {
	all = withPeers(all)
	a := addresses{mapped: map[netip.Addr]netip.Addr{}, used: map[netip.Addr]bool{},
		next4: documentation4.Addr(), next6: documentation6.Addr()}
	// An address that is already in those ranges stays, so no other may be mapped to it.
	reserve := memoize(func(text string) string {
		return replaceAddresses(text, func(addr netip.Addr) netip.Addr { a.used[addr] = true; return addr })
	})
	for _, s := range all {
		for i, flag := range s.Flags {
			s.Flags[i] = safeFlag(flag)
		}
		rewrite(s, reserve, reserve)
	}
	text := memoize(func(text string) string { return replaceAddresses(text, a.standIn) })
	key := func(key string) string { return text(withoutToken(key)) }
	for _, s := range all {
		rewrite(s, key, text)
	}
}

// withPeers adds what the other members of each cluster logged, as a scenario that shares its lists.
func withPeers(all []*evidence.Scenario) []*evidence.Scenario {
	for _, s := range all {
		if c := s.Cluster; c != nil {
			all = append(slices.Clip(all), &evidence.Scenario{Requests: c.Requests, Episodes: c.Episodes})
		}
	}
	return all
}

// rewrite passes every key of s through key, and every other text from a log through text.
func rewrite(s *evidence.Scenario, key, text func(string) string) {
	span := func(start, end *evidence.Key) {
		old, n := *start, len(*end)
		*start = evidence.Key(key(string(old)))
		// The end of a prefix is no name itself, and has to follow the prefix.
		if n > 0 && n <= len(old) && old[:n].PrefixEnd() == *end {
			*end = evidence.Key(key(string(old[:n]))).PrefixEnd()
		} else {
			*end = evidence.Key(key(string(*end)))
		}
	}
	for i, flag := range s.Flags {
		if name, value, ok := strings.Cut(flag, "="); ok {
			s.Flags[i] = name + "=" + text(value)
		}
	}
	s.KeyPrefix = key(s.KeyPrefix)
	for i := range s.Requests {
		r := &s.Requests[i]
		span(&r.Key, &r.RangeEnd)
		for j := range r.More {
			span(&r.More[j].Key, &r.More[j].RangeEnd)
		}
		r.Under, r.Conn, r.Caller = evidence.Key(key(string(r.Under))), text(r.Conn), text(r.Caller)
	}
	for i := range s.Episodes {
		e := &s.Episodes[i]
		e.Member = key(e.Member)
		for j := range e.Proofs {
			e.Proofs[j].Subject = key(e.Proofs[j].Subject)
		}
	}
	if c := s.Cluster; c != nil {
		for i := range c.Members {
			c.Members[i].Name = key(c.Members[i].Name)
		}
	}
	for i := range s.Marks {
		s.Marks[i].Subject = text(s.Marks[i].Subject)
	}
}

func memoize(f func(string) string) func(string) string {
	known := map[string]string{}
	return func(text string) string {
		out, ok := known[text]
		if !ok {
			if len(known) >= 1<<16 {
				clear(known)
			}
			out = f(text)
			known[text] = out
		}
		return out
	}
}

var (
	documentation4 = netip.MustParsePrefix("192.0.2.0/24")
	documentation6 = netip.MustParsePrefix("2001:db8::/32")
	// addressLike is generous; netip decides.
	addressLike = regexp.MustCompile(`(?:[0-9A-Fa-f]{0,4}:){2,8}(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9A-Fa-f]{1,4})?|\d+(?:\.\d+){3}`)
)

type addresses struct {
	mapped       map[netip.Addr]netip.Addr
	used         map[netip.Addr]bool
	next4, next6 netip.Addr
}

func documented(addr netip.Addr) bool {
	return documentation4.Contains(addr) || documentation6.Contains(addr)
}

func (a *addresses) standIn(addr netip.Addr) netip.Addr {
	if documented(addr) {
		return addr
	}
	for !a.mapped[addr].IsValid() {
		// IPv4's range has room for 254. Any more get their stand-ins from IPv6's.
		next := &a.next6
		if addr.Is4() && a.next4.As4()[3] < 254 {
			next = &a.next4
		}
		if *next = next.Next(); !a.used[*next] {
			a.mapped[addr] = *next
		}
	}
	return a.mapped[addr]
}

// findAddress returns the place of the first address in text, or an address that is not valid.
func findAddress(text string) (from, to int, addr netip.Addr) {
	if strings.Count(text, ".") < 3 && strings.Count(text, ":") < 2 {
		return 0, 0, addr
	}
	for at := 0; at < len(text); {
		place := addressLike.FindStringIndex(text[at:])
		if place == nil {
			break
		}
		from, to = at+place[0], at+place[1]
		// A port or the colon of a name may have been taken in at either end.
		last := from + max(strings.LastIndexByte(text[from:to], ':'), 0)
		for _, try := range [...][2]int{{from, to}, {from, last}, {from + 1, to}, {last + 1, to}} {
			from, to := try[0], try[1]
			addr, err := netip.ParseAddr(text[from:to])
			if err != nil || text[from:to] == "::" && (from == 0 || text[from-1] != '[') {
				continue
			}
			// "v1.2.3.4" is a version, and "system::leader" a name.
			version := from > 0 && text[from-1] == 'v'
			inWord := from > 0 && isWordByte(text[from-1]) || to < len(text) && isWordByte(text[to])
			if addr.Is4() && !version || addr.Is6() && !inWord {
				return from, to, addr
			}
		}
		at = to
	}
	return 0, 0, netip.Addr{}
}

func replaceAddresses(text string, replace func(netip.Addr) netip.Addr) string {
	var out strings.Builder
	for {
		from, to, addr := findAddress(text)
		if !addr.IsValid() {
			if out.Len() == 0 {
				return text
			}
			return out.String() + text
		}
		if standIn := replace(addr); standIn == addr {
			out.WriteString(text[:to])
		} else {
			out.WriteString(text[:from] + standIn.String())
		}
		text = text[to:]
	}
}

func isWordByte(c byte) bool { return c-'0' < 10 || c|0x20-'a' < 26 || c >= 0x80 }
