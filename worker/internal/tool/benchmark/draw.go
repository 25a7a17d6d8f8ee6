package benchmark

import (
	"context"
	"net/http"
	"slices"
	"time"

	"seckill/worker/internal/tool/loadgen"
)

const (
	drawWinnerCount = 1000
	promotionCount  = 100
)

func init() {
	registerWorkload(workload{
		name: "entries", sortOrder: 90, description: "100,000 entries in a draw, against a sell-through",
		run: benchmarkDrawEntries,
	})
	registerWorkload(workload{
		name: "draw", sortOrder: 220, isLong: true,
		description: "a draw of a million entries, and its waitlist against one of a thousand", run: benchmarkDraw,
	})
}

// createDrawEntries creates a sale whose draw_at is hours ahead, and commits entryCount entries.
func (b *bench) createDrawEntries(ctx context.Context, entryCount int) (*purchaseRun, runResult, jsonObject, error) {
	doc := buildDocument(drawWinnerCount, longHoldDuration, jsonObject{"draw_at": time.Now().Add(longHoldDuration / 2)})
	sale, err := b.createSale(ctx, doc)
	if err != nil {
		return nil, runResult{}, nil, err
	}
	run, err := b.newPurchaseRunForSale(sale, entryCount, entryCount)
	if err != nil {
		return nil, runResult{}, nil, err
	}
	run.waitingCount = entryCount
	result, err := run.runAndAudit(ctx)
	return run, result, doc, err
}

func benchmarkDrawEntries(ctx context.Context, bench *bench) error {
	return bench.runRounds(func() ([]sample, error) {
		run, err := bench.newPurchaseRun(ctx, bench.Buyers, bench.Buyers, longHoldDuration)
		if err != nil {
			return nil, err
		}
		saleResult, err := run.runAndAudit(ctx)
		if err != nil {
			return nil, err
		}
		_, entrySample, _, err := bench.createDrawEntries(ctx, bench.Buyers)
		if err != nil {
			return nil, err
		}
		reference := saleResult.toOrderSample("reference sell-through")
		entries := entrySample.toOrderSample("entries in a draw")
		return []sample{reference, entries.compareWith(reference, newMinimumTarget(0.8, 0))}, nil
	})
}

func benchmarkDraw(ctx context.Context, bench *bench) error {
	return bench.runRounds(func() ([]sample, error) {
		smallDraw, err := bench.measureDraw(ctx, 2*drawWinnerCount)
		if err != nil {
			return nil, err
		}
		largeDraw, err := bench.measureDraw(ctx, largeScaleFactor*bench.Buyers)
		if err != nil {
			return nil, err
		}
		processes, err := bench.listProcesses()
		if err != nil {
			return nil, err
		}
		memory := sample{name: "draw, the consumer's peak memory", unit: "MB", target: newMaximumTarget(300)}
		memory.value, err = readPeakMegabytes(processes["consumer"])
		return []sample{
			largeDraw.winnersHeld, largeDraw.ranksAssigned, memory, smallDraw.promotion,
			largeDraw.promotion.compareWith(smallDraw.promotion, target{}),
			smallDraw.polls, largeDraw.polls.compareWith(smallDraw.polls, target{}),
		}, err
	})
}

type drawMetrics struct{ winnersHeld, ranksAssigned, promotion, polls sample }

func (b *bench) measureDraw(ctx context.Context, entryCount int) (metrics drawMetrics, err error) {
	run, _, doc, err := b.createDrawEntries(ctx, entryCount)
	if err != nil {
		return metrics, err
	}
	drawAt, size := time.Now().Add(time.Second), formatInteger(entryCount-drawWinnerCount)
	doc["draw_at"] = drawAt
	if err := b.putSale(ctx, run.sale, doc); err != nil {
		return metrics, err
	}
	winnersHeld, err := b.waitForLedgerCounts(ctx, run.sale, func(u unitCounts) bool { return u.Held == drawWinnerCount })
	if err != nil {
		return metrics, err
	}
	metrics.winnersHeld = sample{
		name:  "draw of " + formatInteger(entryCount) + ", to the winners' holds",
		value: winnersHeld.Sub(drawAt).Seconds(), unit: "s", target: newMaximumTarget(10),
	}
	if err := b.waitForRankAssignment(ctx, run.sale); err != nil {
		return metrics, err
	}
	metrics.ranksAssigned = sample{
		name: "the same, until every entry has its rank", value: time.Since(drawAt).Seconds(), unit: "s",
	}

	// Both waitlist sizes get the same number of polls.
	pollers := slices.Repeat(run.buyers[:min(entryCount, b.Buyers)], max(1, b.Buyers/entryCount))
	polls := b.edge.PrepareRequests(loadgen.NewPollCall(run.sale), pollers...)
	metrics.polls, err = b.measureReads(ctx, "position polls, waitlist of "+size, polls, func(_ int, body []byte) bool {
		return slices.Contains([]string{"waiting", "held"}, string(loadgen.FindStringField(body, "state")))
	})
	if err != nil {
		return metrics, err
	}
	latencies, err := b.measurePromotions(ctx, run.sale)
	if err != nil {
		return metrics, err
	}
	metrics.promotion = sample{
		name:  "a cancel that promotes, waitlist of " + size,
		value: toMilliseconds(latencies.GetPercentile(50)), unit: "ms", p99: latencies.GetPercentile(99),
	}
	expected := unitCounts{Held: drawWinnerCount, Waiting: entryCount - drawWinnerCount - promotionCount}
	return metrics, b.checkAudit(ctx, run.sale, entryCount, expected)
}

func (b *bench) waitForRankAssignment(ctx context.Context, sale string) error {
	return waitUntil(ctx, auditPollInterval, func() error {
		var response struct{ Draw struct{ Stage string } }
		err := b.callAdmin(ctx, http.MethodGet, "/v1/sales/"+sale, nil, decodeInto(&response))
		if err != nil || response.Draw.Stage == "dealt" {
			return err
		}
		return errNotReady
	})
}

// measurePromotions cancels holds one at a time. Each response is sent after the next waiting order is promoted.
func (b *bench) measurePromotions(ctx context.Context, sale string) (latencies loadgen.Latencies, err error) {
	var holds []string
	err = b.db.SelectContext(ctx, &holds, "SELECT LOWER(HEX(o.id)) FROM orders o JOIN sales s ON s.number = o.sale"+
		" WHERE s.id = ? AND lane = 'h' LIMIT ?", sale, promotionCount)
	for i := 0; i < len(holds) && err == nil; i++ {
		startedAt := time.Now()
		err = b.callAdmin(ctx, http.MethodPost, "/v1/orders/"+holds[i]+"/cancel", nil, discardBody)
		latencies = append(latencies, time.Since(startedAt))
	}
	return latencies, err
}
