package admin

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/lua"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/intakeapi"
	"seckill/worker/internal/storage/mysqlstore"
)

const (
	// Each report reads all orders of a sale, so requests beyond maxConcurrentReports are queued.
	maxConcurrentReports = 2
	// A report includes only the latest maxReportedActions actions.
	maxReportedActions = 1000
	// A report includes the list changes from actionLookback before the sale's first opening.
	actionLookback = 24 * time.Hour
)

// paymentBucketSeconds holds the upper bounds of the payment latency histogram. Beyond the last, each bound doubles.
var paymentBucketSeconds = []int64{1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600}

func (a *api) registerReportRoutes(routes *router.Router) {
	semaphore := make(chan struct{}, maxConcurrentReports)
	getReport := func(ctx context.Context, httpCtx *fasthttp.RequestCtx) (*adminapi.Report, error) {
		select {
		case semaphore <- struct{}{}:
			defer func() { <-semaphore }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		return a.buildReport(ctx, getPathParam(httpCtx, "sale"))
	}
	routes.GET("/v1/sales/{sale}/report", handleJSON(getReport))
}

func (a *api) buildReport(ctx context.Context, saleID string) (*adminapi.Report, error) {
	builder, err := a.database.Orders.BuildReport(ctx, saleID)
	if err != nil {
		return nil, err
	}
	report, currentSale := newReportView(builder), builder.Sale
	// A single step over the whole time range, including the pruned counts, yields the totals.
	allTime := mysqlstore.TimeRange{From: mysqlstore.PrunedSecond, To: math.MaxInt64, Step: math.MaxInt64}
	totals, _, err := a.database.Monitoring.GetTraffic(ctx, saleID, allTime, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	addRequestTotals(report, totals)
	actionsFrom := currentSale.GetFirstOpening().Add(-actionLookback)
	actions, err := a.database.Monitoring.ListActions(ctx, saleID, actionsFrom, currentSale.ClosesAt, maxReportedActions)
	for _, action := range actions {
		report.Actions = append(report.Actions, adminapi.Action(action))
	}
	return report, err
}

func newReportView(builder *sale.ReportBuilder) *adminapi.Report {
	currentSale := builder.Sale
	report := &adminapi.Report{
		Sale:           currentSale.ID,
		Title:          currentSale.Title,
		State:          currentSale.GetPhase(currentSale.Clock),
		At:             currentSale.Clock,
		Currency:       currentSale.Currency,
		Revenue:        builder.FormatRevenue(currentSale.ListItemIDs()...),
		Refunds:        builder.FormatRefunds(currentSale.ListItemIDs()...),
		Funnel:         adminapi.Funnel{Orders: builder.OrderCount, Holds: builder.HoldCount, Paid: builder.PaidCount},
		FirstOrderAt:   builder.FirstOrderAt,
		PaymentLatency: summarizeTimeToPay(builder.ListPaymentLatenciesMillis()),
		Balanced:       true,
		Rejections:     []adminapi.RejectionCount{},
		Outcomes:       []adminapi.OutcomeCount{},
		Quotas:         []adminapi.ReportStock{},
		Actions:        []adminapi.Action{},
	}
	if duration, isSoldOut := builder.GetTimeToSellOut(); isSoldOut {
		report.TimeToSellOutMillis = new(duration.Milliseconds())
	}
	for outcome, orderCount := range builder.OutcomeCounts {
		report.Outcomes = append(report.Outcomes, adminapi.OutcomeCount{
			State: outcome.State, Reason: outcome.Reason, Orders: orderCount,
		})
		if outcome.State == sale.Rejected {
			report.Rejections = append(report.Rejections, adminapi.RejectionCount{
				Source: "ledger", Reason: string(outcome.Reason), Count: int64(orderCount),
			})
		}
	}
	slices.SortFunc(report.Outcomes, func(a, b adminapi.OutcomeCount) int {
		return cmp.Or(b.Orders-a.Orders, cmp.Compare(a.State, b.State), cmp.Compare(a.Reason, b.Reason))
	})
	addStockEquations(report, builder)
	return report
}

func addStockEquations(report *adminapi.Report, builder *sale.ReportBuilder) {
	inventory, quotaIndexes := builder.Inventory, map[string]int{}
	for i, quota := range builder.Sale.Quotas {
		stock := newReportStock(builder, inventory.FindQuota(sale.NewSharedQuotaKey(quota.ID)))
		report.Quotas, quotaIndexes[quota.ID] = append(report.Quotas, stock), i
	}
	for _, item := range builder.Sale.Items {
		stock := adminapi.ReportStock{ID: item.ID, Name: item.Name, Balanced: true, Releases: []sale.Release{}}
		if quota := inventory.FindQuota(sale.QuotaKey(item.ID)); quota != nil {
			stock = newReportStock(builder, quota)
		}
		stock.FullyPaidAt = builder.GetFullyPaidTime(inventory.ListItemQuotas(item.ID)...)
		addItemCounts(&stock, builder, item.ID)
		for _, quotaID := range item.Quotas {
			addItemCounts(&report.Quotas[quotaIndexes[quotaID]], builder, item.ID)
		}
		report.Items = append(report.Items, adminapi.ReportItem{
			ReportStock:   stock,
			Quotas:        item.Quotas,
			Revenue:       builder.FormatRevenue(item.ID),
			Refunds:       builder.FormatRefunds(item.ID),
			RefundedUnits: builder.CountRefundedUnits(item.ID),
		})
		report.Balanced = report.Balanced && stock.Balanced
	}
}

// newReportStock returns the terms of the quota's equation that do not come from the recount of the orders.
func newReportStock(builder *sale.ReportBuilder, quota *sale.QuotaState) adminapi.ReportStock {
	return adminapi.ReportStock{
		ID:          quota.ID,
		Name:        quota.Name,
		Stock:       quota.CountTotalStock(),
		Unreleased:  quota.CountTotalStock() - quota.CountReleased(),
		Available:   quota.CountAvailable(),
		Balanced:    true,
		Releases:    builder.ListReleases(quota),
		FullyPaidAt: builder.GetFullyPaidTime(quota),
	}
}

func addItemCounts(stock *adminapi.ReportStock, builder *sale.ReportBuilder, itemID string) {
	counts := builder.GetCounts(itemID)
	stock.Assured += counts.Assured
	stock.Held += counts.Held
	stock.Paid += counts.Paid
	stock.Balanced = stock.Balanced && builder.IsBalanced(itemID)
}

func addRequestTotals(report *adminapi.Report, totals []intakeapi.RequestCount) {
	for _, total := range totals {
		_, isRefused := lua.Problems[total.Outcome]
		switch {
		case total.Request == "page" && !isRefused:
			report.Funnel.PageViews += total.Requests
		case total.Request == "buy":
			report.Funnel.BuyRequests += total.Requests
			if isRefused {
				report.Rejections = append(report.Rejections, adminapi.RejectionCount{
					Source: "edge", Reason: total.Outcome, Count: total.Requests,
				})
			}
		}
	}
	slices.SortFunc(report.Rejections, func(a, b adminapi.RejectionCount) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Source, b.Source))
	})
}

func summarizeTimeToPay(sortedMillis []int64) *adminapi.PaymentLatency {
	if len(sortedMillis) == 0 {
		return nil
	}
	getPercentile := func(percent int) int64 { return sortedMillis[(len(sortedMillis)*percent-1)/100] }
	summary := &adminapi.PaymentLatency{
		MedianMillis: getPercentile(50), P90Millis: getPercentile(90),
		P99Millis: getPercentile(99), MaxMillis: getPercentile(100),
	}
	var upperBoundMillis int64
	for i, remainingMillis := 0, sortedMillis; len(remainingMillis) > 0; i++ {
		upperBoundMillis *= 2
		if i < len(paymentBucketSeconds) {
			upperBoundMillis = paymentBucketSeconds[i] * 1000
		}
		orderCount, _ := slices.BinarySearch(remainingMillis, upperBoundMillis)
		bucket := adminapi.LatencyBucket{UpperBoundMillis: upperBoundMillis, Orders: orderCount}
		summary.Buckets, remainingMillis = append(summary.Buckets, bucket), remainingMillis[orderCount:]
	}
	return summary
}
