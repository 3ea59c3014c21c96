package store

import (
	"slices"
	"testing"
)

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		name  string
		acked func(*Model)
		held  map[string]int64
		want  []string
	}{
		{"replies out of order", func(m *Model) { m.Put("a", 5, false); m.Put("a", 3, false) }, map[string]int64{"a": 5}, nil},
		{"a lost write", func(m *Model) { m.Put("a", 5, false) }, map[string]int64{"a": 3}, []string{`"a" is at revision 3, and should be at revision 5`}},
		{"a lost write that a read saw", func(m *Model) { m.Put("a", 5, false); m.Saw("a", 0, 6) }, nil, []string{`"a" is missing, and should be at revision 5`}},
		{"a key from nowhere", func(*Model) {}, map[string]int64{"a": 2}, []string{`"a" is at revision 2, and should be missing`}},
		{"a lost delete", func(m *Model) { m.Put("a", 2, false); m.Delete(Span{"a", "b"}, 3) }, map[string]int64{"a": 2}, []string{`"a" is at revision 2, and should be missing`}},
		{"an expired lease", func(m *Model) { m.Put("a", 2, true) }, nil, nil},
		{"a time-out that was applied", func(m *Model) { m.Put("a", 2, false); m.Unanswered(Span{Key: "a"}) }, map[string]int64{"a": 9}, nil},
		{"a time-out explains no step back", func(m *Model) { m.Put("a", 5, false); m.Unanswered(Span{Key: "a"}) }, map[string]int64{"a": 2}, []string{`"a" is at revision 2, and should be at revision 5`}},
	} {
		model := New()
		c.acked(model)
		if got := model.Check(c.held); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
