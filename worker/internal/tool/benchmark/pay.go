package benchmark

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"seckill/worker/internal/tool/loadgen"
)

func init() {
	registerWorkload(workload{
		name: "pay", sortOrder: 80, description: "concurrent payments, alone and during a sell-through",
		run: benchmarkPayments,
	})
}

func benchmarkPayments(ctx context.Context, b *bench) error {
	standaloneCount, concurrentCount := b.Buyers/5, b.Buyers/2
	holds := standaloneCount + concurrentCount
	return b.runRounds(func() ([]sample, error) {
		baseline, err := b.measureBaseline(ctx)
		if err != nil {
			return nil, err
		}
		sale, payments, err := b.preparePayments(ctx, holds, holds+b.Buyers)
		if err != nil {
			return nil, err
		}
		meter, err := b.startCPUMeter()
		if err != nil {
			return nil, err
		}
		standalonePayments, expected := payments[:standaloneCount], statusCounts{http.StatusOK: standaloneCount}
		result, err := sendRequests(ctx, b.admin, b.newDefaultLoad(), standalonePayments, expected)
		if err != nil {
			return nil, err
		}
		cpu, err := meter.getMicrosecondsPerRequest(standaloneCount)
		if err != nil {
			return nil, err
		}
		concurrentPayments, concurrentSales, err := b.measurePaymentsDuringSale(ctx, sale, payments[standaloneCount:], holds)
		if err != nil {
			return nil, err
		}
		return []sample{
			baseline,
			newResponseSample("pay", result, cpu).compareWith(baseline, newMinimumTarget(1, 0)),
			concurrentPayments.compareWith(baseline, newMinimumTarget(1, 0)),
			concurrentSales,
		}, b.checkAudit(ctx, sale, holds+b.Buyers, unitCounts{Held: b.Buyers, Paid: holds})
	})
}

// preparePayments opens a sale, creates holds in it, and returns one pay request per hold.
func (b *bench) preparePayments(ctx context.Context, holdCount, stock int) (string, []loadgen.Request, error) {
	run, err := b.newPurchaseRun(ctx, holdCount, stock, longHoldDuration)
	if err != nil {
		return "", nil, err
	}
	ids := make([]string, holdCount)
	run.load.OnResponse = func(index, _ int, body []byte) { ids[index] = string(loadgen.FindStringField(body, "id")) }
	if _, err := run.runAndAudit(ctx); err != nil {
		return "", nil, err
	}
	// Buyers do not pay in the order in which they won.
	rand.Shuffle(holdCount, func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	shop := loadgen.Buyer{Token: b.env["SECKILL_ADMIN_TOKEN"]}
	var payments []loadgen.Request
	for _, id := range ids {
		call := loadgen.Call{
			Method: http.MethodPost, Path: "/v1/orders/" + id + "/pay",
			JSON: fmt.Appendf(nil, `{"reference":"ch_%s"}`, id),
		}
		payments = append(payments, b.admin.PrepareRequests(call, shop)...)
	}
	return run.sale, payments, nil
}

// measurePaymentsDuringSale counts only the payments that completed before the sell-through's last commit.
func (b *bench) measurePaymentsDuringSale(
	ctx context.Context, sale string, payments []loadgen.Request, soldUnits int,
) (paymentSample, concurrentSales sample, err error) {
	run, err := b.newPurchaseRunForSale(sale, b.Buyers, b.Buyers)
	if err != nil {
		return paymentSample, concurrentSales, err
	}
	respondedAt := make([]time.Time, len(payments))
	load := b.newDefaultLoad()
	load.OnResponse = func(index, _ int, _ []byte) { respondedAt[index] = time.Now() }
	var paymentResult *loadgen.Result
	var purchases runResult
	var lastCommitAt time.Time
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		paymentResult, err = sendRequests(ctx, b.admin, load, payments, statusCounts{http.StatusOK: len(payments)})
		return err
	})
	group.Go(func() (err error) {
		purchases.Result, err = run.sendPurchases(ctx)
		if err == nil {
			isCommitted := func(counts unitCounts) bool { return counts.Held+counts.Paid >= soldUnits+b.Buyers }
			lastCommitAt, err = b.waitForLedgerCounts(ctx, sale, isCommitted)
			purchases.commitDuration = lastCommitAt.Sub(purchases.StartedAt)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return paymentSample, concurrentSales, err
	}
	paymentSample = newResponseSample("pay during a sell-through", paymentResult, nil)
	overlapCount := len(slices.DeleteFunc(respondedAt, lastCommitAt.Before))
	paymentSample.value = float64(overlapCount) / min(paymentResult.Elapsed,
		lastCommitAt.Sub(paymentResult.StartedAt)).Seconds()
	return paymentSample, purchases.toOrderSample("the sell-through meanwhile"), nil
}
