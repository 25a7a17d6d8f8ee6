package benchmark

import (
	"context"
	"fmt"

	"seckill/worker/internal/tool/loadgen"
)

const waitlistGroupCount = 20

func init() {
	registerWorkload(workload{
		name: "promotion", sortOrder: 102, description: "a cancel that promotes, with 100,000 waiting in 20 groups",
		run: benchmarkPromotion,
	})
}

func benchmarkPromotion(ctx context.Context, bench *bench) error {
	return bench.runRounds(func() ([]sample, error) {
		run, err := bench.createGroupedWaitlist(ctx)
		if err != nil {
			return nil, err
		}
		latencies, err := bench.measurePromotions(ctx, run.sale)
		if err != nil {
			return nil, err
		}
		promotion := sample{
			name: fmt.Sprintf("a cancel that promotes, %s waiting in %d groups",
				formatInteger(bench.Buyers), waitlistGroupCount),
			value: toMilliseconds(latencies.GetPercentile(50)), unit: "ms", p99: latencies.GetPercentile(99),
			target: newMaximumTarget(10),
		}
		expected := unitCounts{Held: promotionCount, Waiting: bench.Buyers - promotionCount}
		return []sample{promotion}, bench.checkAudit(ctx, run.sale, len(run.buyers), expected)
	})
}

// createGroupedWaitlist returns a sale with promotionCount holds and --buyers waiting orders. Each item needs a quota
// of its own and the quota "venue", which is the only scarce one, so every group competes for each cancelled unit.
func (b *bench) createGroupedWaitlist(ctx context.Context) (*purchaseRun, error) {
	orderCount := promotionCount + b.Buyers
	quotas := []jsonObject{{"id": "venue", "stock": promotionCount}}
	var items []jsonObject
	formatID := func(index int) string { return fmt.Sprint("section-", index%waitlistGroupCount) }
	for index := range waitlistGroupCount {
		id := formatID(index)
		quotas = append(quotas, jsonObject{"id": id, "stock": orderCount})
		items = append(items, jsonObject{"id": id, "name": id, "price": "60.00", "quotas": []string{"venue", id}})
	}
	fields := jsonObject{"waiting_list": true, "quotas": quotas, "items": items}
	sale, err := b.createSale(ctx, buildDocument(0, longHoldDuration, fields))
	if err != nil {
		return nil, err
	}
	run, err := b.newPurchaseRunForSale(sale, orderCount, orderCount)
	if err != nil {
		return nil, err
	}
	for i, buyer := range run.buyers {
		run.requests[i] = b.edge.PrepareRequests(loadgen.NewPurchaseCall(sale, formatID(i)), buyer)[0]
	}
	run.waitingCount = b.Buyers
	if _, err := run.runAndAudit(ctx); err != nil {
		return nil, err
	}
	var groupCount int
	err = b.db.GetContext(ctx, &groupCount, "SELECT COUNT(DISTINCT lane) FROM orders o"+
		" JOIN sales s ON s.number = o.sale WHERE s.id = ? AND lane LIKE 'g%'", sale)
	if err == nil && groupCount != waitlistGroupCount {
		err = fmt.Errorf("the waitlist has %d groups; expected %d", groupCount, waitlistGroupCount)
	}
	return run, err
}
