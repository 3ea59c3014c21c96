package redact

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
)

//go:embed words.txt
var commonWords string

// Anonymize replaces the names of objects, namespaces, hosts and programs. It works word by word:
// each gets a stand-in of the same length, the same everywhere, so that a pod's name still holds
// its node's and a CRD's its group's. Stand-ins are numbered, not hashed, so none can be guessed
// back. The words of Kubernetes itself stay, as the plan goes by them.
func Anonymize(all ...*evidence.Scenario) {
	n := names{standIns: map[string]string{}, issued: map[[2]int]int{}, common: map[string]bool{}}
	for line := range strings.Lines(commonWords) {
		if !strings.HasPrefix(line, "#") {
			for word := range strings.FieldsSeq(line) {
				n.common[word] = true
			}
		}
	}
	for _, s := range withPeers(all) {
		// Tuning stays as it is, and so do ports and versions.
		flags, marks := s.Flags, slices.Clone(s.Marks)
		others := make([][2]string, len(s.Requests))
		for i, r := range s.Requests {
			others[i] = [2]string{r.Conn, r.Caller}
		}
		s.Flags = nil
		rewrite(s, n.text, func(string) string { return "" })
		for i, flag := range flags {
			name, value, _ := strings.Cut(flag, "=")
			if name == "name" || locations.MatchString(name) || strings.HasSuffix(name, "-dir") || strings.HasSuffix(name, "-file") || strings.HasPrefix(name, "log-output") {
				flags[i] = name + "=" + n.text(value)
			}
		}
		for i, other := range others {
			program, version, _ := strings.Cut(other[1], "/")
			s.Requests[i].Conn, s.Requests[i].Caller = n.text(other[0]), strings.TrimSuffix(n.text(program)+"/"+n.version(version), "/")
		}
		for i, mark := range marks {
			s.Marks[i].Subject = n.text(mark.Subject)
		}
		if s.Store != nil {
			for i, r := range s.Store.Resources {
				s.Store.Resources[i].Path = n.text(r.Path)
			}
			slices.SortFunc(s.Store.Resources, func(a, b evidence.Resource) int { return strings.Compare(a.Path, b.Path) })
		}
		s.Flags, s.Name, s.Description = flags, "anonymous", ""
	}
}

type names struct {
	common   map[string]bool
	standIns map[string]string
	// issued counts the stand-ins of each alphabet and length.
	issued map[[2]int]int
}

// version keeps "v1.2.3" and replaces what a build may have put after it.
func (n *names) version(text string) string {
	rest := strings.TrimLeft(text, "v0123456789.")
	return text[:len(text)-len(rest)] + n.text(rest)
}

func (n *names) text(text string) string {
	var out strings.Builder
	for text != "" {
		from, to, addr := findAddress(text)
		if !addr.IsValid() {
			from, to = len(text), len(text)
		}
		n.words(&out, text[:from])
		out.WriteString(text[from:to]) // already a stand-in
		text = text[to:]
	}
	return out.String()
}

func (n *names) words(out *strings.Builder, text string) {
	for i := 0; i < len(text); {
		end := i
		for end < len(text) && isWordByte(text[end]) {
			end++
		}
		word := text[i:max(end, i+1)]
		digits := strings.Trim(word, "0123456789") == ""
		if port := digits && len(word) <= 5 && i > 0 && text[i-1] == ':'; len(word) == 1 || port || n.common[word] {
			out.WriteString(word)
		} else {
			out.WriteString(n.standIn(word, digits))
		}
		i += len(word)
	}
}

func (n *names) standIn(word string, digits bool) string {
	alphabet := "xqzjkwvybcdfghlmnprstaeiouXQZJKWVYBCDFGHLMNPRSTAEIOU"
	if digits {
		alphabet = "0123456789"
	} else if len(word) > 3 {
		alphabet = alphabet[:26]
	}
	kind := [2]int{len(alphabet), len(word)}
	for n.standIns[word] == "" {
		letters := make([]byte, len(word))
		for i, number := len(letters)-1, n.issued[kind]; i >= 0; i, number = i-1, number/len(alphabet) {
			letters[i] = alphabet[number%len(alphabet)]
		}
		if n.issued[kind]++; !n.common[string(letters)] {
			n.standIns[word] = string(letters)
		}
	}
	return n.standIns[word]
}
