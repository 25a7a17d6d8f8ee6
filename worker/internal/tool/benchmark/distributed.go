package benchmark

import (
	"context"
	"fmt"
	"time"

	"seckill/worker/internal/tool/loadgen"
)

const (
	manySalesCount = 200
	manyItemsCount = 500
	// fullLedgerScaleFactor is the number of orders in the full ledger, as a multiple of --buyers.
	fullLedgerScaleFactor = 50
)

func init() {
	registerWorkload(workload{
		name: "sales", sortOrder: 240, isLong: true, description: "a sell-through over 200 sales at once",
		run: newDistributedBenchmark(manySalesCount, 1),
	})
	registerWorkload(workload{
		name: "items", sortOrder: 241, isLong: true, description: "a sell-through over 500 items of one sale",
		run: newDistributedBenchmark(1, manyItemsCount),
	})
	registerWorkload(workload{
		name: "full-ledger", sortOrder: 290, isLong: true,
		description: "a sell-through beside five million earlier orders", run: benchmarkFullLedger,
	})
}

// newDistributedBenchmark distributes the buyers evenly over the given numbers of sales and items per sale.
func newDistributedBenchmark(saleCount, itemCount int) func(context.Context, *bench) error {
	return func(ctx context.Context, harness *bench) error {
		stock := harness.Buyers / saleCount / itemCount
		return harness.runRounds(func() ([]sample, error) {
			ids, calls, err := harness.createSales(ctx, saleCount, itemCount, stock)
			if err != nil {
				return nil, err
			}
			run, err := harness.newPurchaseRunForSale(ids[0], stock*len(calls), stock*len(calls))
			if err != nil {
				return nil, err
			}
			for i, buyer := range run.buyers {
				run.requests[i] = harness.edge.PrepareRequests(calls[i%len(calls)], buyer)[0]
			}
			ceilingSample, err := harness.measureCeiling(ctx, ceilingName, run.load, run.requests)
			if err != nil {
				return nil, err
			}
			result, err := run.runAndAuditSales(ctx, ids)
			if err != nil {
				return nil, err
			}
			sellThrough := result.toOrderSample(fmt.Sprintf("sell-through, sales × items: %d × %d", saleCount, itemCount))
			return []sample{ceilingSample, sellThrough.compareWith(ceilingSample, target{})}, nil
		})
	}
}

func (b *bench) createSales(
	ctx context.Context, saleCount, itemCount, stock int,
) (ids []string, calls []loadgen.Call, err error) {
	var list []jsonObject
	for i := range itemCount {
		list = append(list, jsonObject{
			"id": fmt.Sprint("size-", i), "name": fmt.Sprint("Size ", i), "price": "129.00", "stock": stock,
		})
	}
	for range saleCount {
		id, err := b.createSale(ctx, buildDocument(0, longHoldDuration, jsonObject{"items": list}))
		if err != nil {
			return nil, nil, err
		}
		ids = append(ids, id)
		for i := range itemCount {
			calls = append(calls, loadgen.NewPurchaseCall(id, fmt.Sprint("size-", i)))
		}
	}
	// The edge finishes loading the new sales' pages before the timed run.
	time.Sleep(time.Second)
	return ids, calls, nil
}

func benchmarkFullLedger(ctx context.Context, b *bench) error {
	for {
		var orderCount int
		if err := b.db.GetContext(ctx, &orderCount, "SELECT COUNT(*) FROM orders"); err != nil {
			return err
		}
		if orderCount >= fullLedgerScaleFactor*b.Buyers {
			break
		}
		logProgress("the ledger has %s orders", formatInteger(orderCount))
		if _, err := b.createSoldOutSale(ctx, largeScaleFactor*b.Buyers, longHoldDuration); err != nil {
			return err
		}
	}
	return b.measureSellThrough(ctx, "sell-through, ledger of "+formatInteger(fullLedgerScaleFactor*b.Buyers), target{})
}
