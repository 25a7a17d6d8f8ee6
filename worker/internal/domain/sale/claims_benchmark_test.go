package sale

import (
	"fmt"
	"testing"
)

func BenchmarkCommitClaims(b *testing.B) {
	for _, cart := range []string{"own", "weekend+sat+shirt"} {
		b.Run(cart, func(b *testing.B) {
			store := newConventionStore(0, MaxStock, MaxStock, func(d *Document) {
				d.Items[4].Stock = new(MaxStock)
				d.Items = append(d.Items, Item{ID: "own", Stock: new(MaxStock)})
			})
			claims, lineItems := make([]Claim, 1000), parseCart(cart)
			for i := range claims {
				claims[i] = Claim{ID: makeOrderID(i), Buyer: fmt.Sprint("buyer-", i), LineItems: lineItems, At: store.now}
			}
			b.ReportAllocs()
			for b.Loop() {
				aggregate := NewAggregate(store.sale, store.now)
				aggregate.CommitClaims(claims)
				if aggregate.totalCounts.Holds != len(claims) {
					b.Fatalf("expected %d holds, got %d", len(claims), aggregate.totalCounts.Holds)
				}
			}
		})
	}
}
