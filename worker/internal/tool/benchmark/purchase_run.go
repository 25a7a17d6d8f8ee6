package benchmark

import (
	"context"
	"net/http"
	"time"

	"seckill/worker/internal/tool/loadgen"
)

// purchaseRun holds one prepared purchase request for each of a set of new buyers.
type purchaseRun struct {
	*bench
	sale        string
	winnerCount int
	// waitingCount is how many of the accepted orders are expected on the waitlist.
	waitingCount  int
	unitsPerOrder int
	buyers        []loadgen.Buyer
	requests      []loadgen.Request
	load          loadgen.Load
}

func (b *bench) newPurchaseRun(ctx context.Context, buyerCount, stock int, hold time.Duration) (*purchaseRun, error) {
	sale, err := b.openSale(ctx, stock, hold)
	if err != nil {
		return nil, err
	}
	return b.newPurchaseRunForSale(sale, buyerCount, min(buyerCount, stock))
}

func (b *bench) newPurchaseRunForSale(sale string, count, winnerCount int) (*purchaseRun, error) {
	buyers, err := b.population.GenerateBuyers(count)
	requests := b.edge.PrepareRequests(loadgen.NewPurchaseCall(sale, itemID), buyers...)
	return &purchaseRun{
		bench: b, sale: sale, winnerCount: winnerCount, unitsPerOrder: 1,
		buyers: buyers, requests: requests, load: b.newDefaultLoad(),
	}, err
}

// sendPurchases sends the requests, and fails unless winnerCount of them get 202 and the rest 409.
func (r *purchaseRun) sendPurchases(ctx context.Context) (*loadgen.Result, error) {
	return sendRequests(ctx, r.edge, r.load, r.requests,
		statusCounts{http.StatusAccepted: r.winnerCount, http.StatusConflict: len(r.buyers) - r.winnerCount})
}

// runResult is the result of a purchaseRun whose orders are all committed.
type runResult struct {
	*loadgen.Result
	// commitDuration is the time from the first request to the last row.
	commitDuration time.Duration
	// cpu is counted from the first request to the last row.
	cpu map[string]float64
}

// runAndAudit sends the purchases to an empty sale, waits for the commits, and checks the audit.
func (r *purchaseRun) runAndAudit(ctx context.Context) (runResult, error) {
	return r.runAndAuditSales(ctx, []string{r.sale})
}

// runAndAuditSales is runAndAudit for requests that are spread evenly over several sales.
func (r *purchaseRun) runAndAuditSales(ctx context.Context, sales []string) (result runResult, err error) {
	meter, err := r.startCPUMeter()
	if err != nil {
		return result, err
	}
	result.Result, err = r.sendPurchases(ctx)
	if err != nil {
		return result, err
	}
	orders := r.winnerCount / len(sales)
	units, waitingCount := orders*r.unitsPerOrder, r.waitingCount/len(sales)*r.unitsPerOrder
	var lastCommitAt time.Time
	for _, sale := range sales {
		lastCommitAt, err = r.waitForLedgerCounts(ctx, sale, func(u unitCounts) bool { return u.Held+u.Waiting >= units })
		if err != nil {
			return result, err
		}
	}
	result.commitDuration = lastCommitAt.Sub(result.StartedAt)
	result.cpu, err = meter.getMicrosecondsPerRequest(len(r.buyers))
	for i := 0; i < len(sales) && err == nil; i++ {
		err = r.checkAudit(ctx, sales[i], orders, unitCounts{Held: units - waitingCount, Waiting: waitingCount})
	}
	return result, err
}

// runAfterCeiling measures the ceiling with the same requests, and then calls runAndAudit.
func (r *purchaseRun) runAfterCeiling(
	ctx context.Context, ceilingName string,
) (ceilingSample sample, result runResult, err error) {
	ceilingSample, err = r.measureCeiling(ctx, ceilingName, r.load, r.requests)
	if err == nil {
		result, err = r.runAndAudit(ctx)
	}
	return ceilingSample, result, err
}

// createSoldOutSale returns a sale in which each of the buyers has a hold.
func (b *bench) createSoldOutSale(ctx context.Context, buyerCount int, hold time.Duration) (*purchaseRun, error) {
	run, err := b.newPurchaseRun(ctx, buyerCount, buyerCount, hold)
	if err == nil {
		_, err = run.runAndAudit(ctx)
	}
	return run, err
}
