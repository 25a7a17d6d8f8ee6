package sale

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestAllocationIsIndependentOfBatchSize(t *testing.T) {
	t.Parallel()
	for seed := range getSeedCount(60) {
		var outcomes []string
		for _, batchSize := range []int{1, 3, 1000} {
			random := rand.New(rand.NewPCG(seed, 0))
			store := newMemoryStore(batchSize, func(doc *Document) {
				doc.WaitingList, doc.LimitPerBuyer = true, 3
				for _, id := range []string{"a", "b", "c"} {
					stock := random.IntN(3)
					wave := Wave{At: doc.OpensAt.Add(time.Minute), Stock: 1 + random.IntN(25)}
					doc.Items = append(doc.Items, Item{ID: id, Stock: new(stock), Waves: []Wave{wave}})
				}
			})
			for range 60 {
				store.commitClaim(string(rune('a'+random.IntN(3))), 1+random.IntN(3))
			}
			outcome := ""
			for _, elapsed := range []time.Duration{time.Minute, time.Hour} {
				store.now = store.now.Add(elapsed)
				store.runDueWakeups(t)
				for _, order := range store.orders {
					outcome += fmt.Sprint(order.State, order.Reason, " ")
				}
			}
			outcomes = append(outcomes, outcome)
			hasWaitingOrder := slices.ContainsFunc(store.orders, func(order Order) bool { return order.State == Waiting })
			if outcome != outcomes[0] || hasWaitingOrder {
				t.Fatalf("seed %d, batch %d:\n%s\nbut with batches of 1:\n%s", seed, batchSize, outcome, outcomes[0])
			}
		}
	}
}

func TestUnfulfillableOrdersAreRejectedInFullBatches(t *testing.T) {
	store := newMemoryStore(1000, func(doc *Document) {
		doc.WaitingList, doc.LimitPerBuyer = true, 2
		doc.Items = []Item{{ID: "a", Stock: new(0), Waves: []Wave{{doc.OpensAt.Add(time.Minute), 2}}}}
	})
	for range 10 * minQueryLimit {
		store.commitClaim("a", 2)
	}
	store.commitClaim("a", 1)
	doc := *store.sale.Document
	doc.Items = []Item{{ID: "a", Stock: new(1)}}
	store.runTransaction(func(aggregate *Aggregate) { aggregate.Document = &doc })
	if count := store.sale.Counts["a"]; count != (UnitCounts{Held: 1, Holds: 1}) {
		t.Errorf("after one transaction: %+v", count)
	}
}

func TestHoldRateLimitIsIndependentOfPollInterval(t *testing.T) {
	for _, rate := range []int{1, 3, 4, 25, 70} {
		store := newMemoryStore(1000, func(doc *Document) {
			doc.HoldsPerSecond, doc.Items = rate, []Item{{ID: "a", Stock: new(1000)}}
		})
		for range 12 * rate {
			store.commitClaim("a", 1)
		}
		for range 50 {
			store.now = store.now.Add(200 * time.Millisecond)
			store.runDueWakeups(t)
		}
		if holdCount := store.sale.Counts["a"].Holds; holdCount < 10*rate || holdCount > 10*rate+rate/5+1 {
			t.Errorf("%d holds in 10 s, with holds_per_second = %d", holdCount, rate)
		}
	}
}

func TestClaimIsValidatedAtReservationTime(t *testing.T) {
	start := newMemoryStore(1, func(*Document) {}).now
	for name, testCase := range map[string]struct {
		reserveOffset, commitOffset time.Duration
		expected                    Reason
	}{
		"Redis clock ahead, just after a wave": {time.Minute, time.Minute - time.Second, ""},
		"before the wave":                      {time.Second, time.Second, AllHeld},
		"reserved just before closes_at":       {time.Hour - time.Millisecond, time.Hour + time.Second, ""},
		"reserved at closes_at":                {time.Hour, time.Hour, SaleClosed},
		"older than MaxClaimAge":               {time.Minute, 3 * time.Hour, TooLate},
	} {
		store := newMemoryStore(1, func(doc *Document) {
			doc.Items = []Item{{ID: "a", Stock: new(0), Waves: []Wave{{start.Add(time.Minute), 1}}}}
		})
		store.now, store.sale.Paused = start.Add(testCase.commitOffset), true
		store.runTransaction(func(aggregate *Aggregate) {
			lineItems := []LineItem{{Item: "a", Quantity: 1, UnitPrice: 7}}
			aggregate.CommitClaims([]Claim{{Buyer: "ann", LineItems: lineItems, At: start.Add(testCase.reserveOffset)}})
		})
		order := store.orders[0]
		if order.Reason != testCase.expected || (order.State == Held) != (testCase.expected == "") ||
			order.Total != 7 || order.HasTotal() != (order.State == Held) {
			t.Errorf("%s: %+v", name, order)
		}
	}
}
