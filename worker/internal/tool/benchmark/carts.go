package benchmark

import (
	"context"
	"encoding/json"

	"seckill/worker/internal/tool/loadgen"
)

// cartItemIDs lists the line items of every cart, each of one unit. Only the last needs the quota "sat", so the edge
// reads the whole cart before it can reject one.
var cartItemIDs = []string{"sun-pass", "shirt", "weekend"}

func init() {
	registerWorkload(workload{
		name: "carts", sortOrder: 100, description: "100,000 carts of 3 line items, against a sell-through",
		run: benchmarkCarts,
	})
	registerWorkload(workload{
		name: "cart-stampede", sortOrder: 101, description: "100,000 carts for a quota of 100 units, against a stampede",
		run: benchmarkCartStampede,
	})
}

func benchmarkCarts(ctx context.Context, bench *bench) error {
	return bench.runRounds(func() ([]sample, error) {
		oneItemResult, cartResult, err := bench.runOneItemAndCarts(ctx, bench.Buyers)
		if err != nil {
			return nil, err
		}
		reference := oneItemResult.toOrderSample("one-item sell-through")
		return []sample{
			reference, cartResult.toOrderSample("carts of 3 line items").compareWith(reference, newMinimumTarget(0.7, 0)),
		}, nil
	})
}

func benchmarkCartStampede(ctx context.Context, bench *bench) error {
	return bench.runRounds(func() ([]sample, error) {
		oneItemResult, cartResult, err := bench.runOneItemAndCarts(ctx, stampedeStock)
		if err != nil {
			return nil, err
		}
		reference := newResponseSample("one-item stampede", oneItemResult.Result, oneItemResult.cpu)
		stampedeSample := newResponseSample("cart stampede", cartResult.Result, cartResult.cpu)
		return []sample{
			reference, stampedeSample.compareWith(reference, newMinimumTarget(0.9, 0)),
			{name: "one-item stampede, Redis CPU for each request", value: oneItemResult.cpu["redis"], unit: "µs"},
			{name: "cart stampede, Redis CPU for each request", value: cartResult.cpu["redis"], unit: "µs"},
		}, nil
	})
}

// runOneItemAndCarts sends --buyers one-item orders to one sale, and then as many carts to another. Each sale has stock
// for winnerCount orders.
func (b *bench) runOneItemAndCarts(
	ctx context.Context, winnerCount int,
) (oneItemResult, cartResult runResult, err error) {
	run, err := b.newPurchaseRun(ctx, b.Buyers, winnerCount, longHoldDuration)
	if err != nil {
		return oneItemResult, cartResult, err
	}
	oneItemResult, err = run.runAndAudit(ctx)
	if err != nil {
		return oneItemResult, cartResult, err
	}
	run, err = b.newCartRun(ctx, winnerCount)
	if err != nil {
		return oneItemResult, cartResult, err
	}
	cartResult, err = run.runAndAudit(ctx)
	return oneItemResult, cartResult, err
}

// newCartRun creates a sale whose quota "sat" suffices for winnerCount carts, and whose other stock for all of them.
func (b *bench) newCartRun(ctx context.Context, winnerCount int) (*purchaseRun, error) {
	sale, err := b.createSale(ctx, buildDocument(0, longHoldDuration, jsonObject{
		"limit_per_buyer": 2, "max_line_items": len(cartItemIDs),
		"quotas": []jsonObject{{"id": "sat", "stock": winnerCount}, {"id": "sun", "stock": 2 * b.Buyers}},
		"items": []jsonObject{
			{"id": "sun-pass", "name": "Sunday pass", "price": "60.00", "quotas": []string{"sun"}},
			{"id": "weekend", "name": "Weekend pass", "price": "100.00", "quotas": []string{"sat", "sun"}},
			{"id": "shirt", "name": "T-shirt", "price": "20.00", "stock": b.Buyers, "requires": []string{"weekend"}},
		},
	}))
	if err != nil {
		return nil, err
	}
	run, err := b.newPurchaseRunForSale(sale, b.Buyers, winnerCount)
	if err != nil {
		return nil, err
	}
	var lineItems []jsonObject
	for _, id := range cartItemIDs {
		lineItems = append(lineItems, jsonObject{"item": id, "quantity": 1})
	}
	call := loadgen.NewPurchaseCall(sale, "")
	call.JSON, err = json.Marshal(jsonObject{"line_items": lineItems})
	run.requests, run.unitsPerOrder = b.edge.PrepareRequests(call, run.buyers...), len(lineItems)
	return run, err
}
