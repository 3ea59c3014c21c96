package ladder

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/etcdreplay/etcd-replay/results"
)

func TestBracketsAnyLimitInFewTrials(t *testing.T) {
	ladder := Ladder{Least: 0.1, First: 1.5, Most: 48, Factor: 2, Narrow: 1.2}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		limit := 0.05 * math.Pow(2000, random.Float64())
		var search results.Search
		for amount, more := ladder.Next(search.FirstFailure); more; amount, more = ladder.Next(search.FirstFailure) {
			trial := results.Trial{Amount: amount}
			if amount > limit {
				trial.Broke = "the limit"
			}
			if search.Add(trial); len(search.Trials) > 9 {
				t.Fatalf("limit %g: no end after %v", limit, search.Trials)
			}
		}
		b := search.FirstFailure
		switch {
		case limit >= ladder.Most && b.Survived == ladder.Most && b.Failed == 0:
		case limit < ladder.Least && b.Survived == 0 && b.Failed == ladder.Least:
		case b.Survived <= limit && limit < b.Failed && b.Failed/b.Survived <= ladder.Narrow:
		default:
			t.Errorf("limit %g: got %+v", limit, b)
		}
	}
}

func TestNoSurvivalCountsAboveAFailure(t *testing.T) {
	var search results.Search
	for _, trial := range []results.Trial{{Amount: 2}, {Amount: 8}, {Amount: 4, Broke: "health"}, {Amount: 16, Unjudged: "late"}} {
		search.Add(trial)
	}
	if want := (results.Bracket{Survived: 2, Failed: 4, Broke: "health"}); search.FirstFailure != want {
		t.Errorf("first failure is %+v, want %+v", search.FirstFailure, want)
	}
	if want := (results.Bracket{Survived: 8, Failed: 16, Unjudged: "late"}); search.LeaderLost != want {
		t.Errorf("leader lost is %+v, want %+v", search.LeaderLost, want)
	}
}
