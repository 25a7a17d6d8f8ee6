package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

// callAsOperator calls the admin API as the console does.
func (c *client) callAsOperator(operatorName, method, path string, body any) *apiResponse {
	c.t.Helper()
	return sendHTTP(c.t, method, c.settings["SECKILL_ADMIN_URL"]+path, body,
		"Authorization", "Bearer "+c.settings["SECKILL_ADMIN_TOKEN"], adminapi.OperatorHeader, operatorName)
}

func (c *client) getReport(saleID string) (report adminapi.Report) {
	c.t.Helper()
	c.callAdminAPI(http.MethodGet, "/v1/sales/"+saleID+"/report", nil).expectStatus(http.StatusOK).decodeJSON(&report)
	return report
}

func (c *client) getLiveStats(saleID string) (stats adminapi.LiveStats) {
	c.t.Helper()
	c.callAdminAPI(http.MethodGet, "/v1/sales/"+saleID+"/live", nil).expectStatus(http.StatusOK).decodeJSON(&stats)
	return stats
}

func formatActions(report adminapi.Report) string {
	var lines []string
	for _, action := range report.Actions {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s [%s] %s", action.Action, action.Operator, action.Detail)))
	}
	return strings.Join(lines, "\n")
}

func expectFormatted(t *testing.T, actual any, expected string) {
	t.Helper()
	if actualText := fmt.Sprint(actual); actualText != expected {
		t.Errorf("expected\n%s\ngot\n%s", expected, actualText)
	}
}

func TestConsoleAPI(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	checkOnlyConsoleFilesArePublic(t, sys)
	checkPreviewIsNotStored(t, sys)
	checkSaleReport(t, sys)
	checkWaveAfterCloseIsUnreleased(t, sys)
	checkLiveStatsWithBacklogAndRedisOutage(t, sys)
}

func checkOnlyConsoleFilesArePublic(t *testing.T, sys *system) {
	expectFormatted(t, sys.admin.getPath("/").expectStatus(http.StatusFound).header.Get("Location"), "console/")
	index := sys.admin.getPath("/console/").expectStatus(http.StatusOK)
	policy := index.header.Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "default-src 'none'") || strings.ContainsAny(policy, "*:") {
		t.Errorf("expected a same-origin Content-Security-Policy, got %s", policy)
	}
	sys.admin.getPath("/console/", "If-None-Match", index.header.Get("ETag")).expectStatus(http.StatusNotModified)
	sys.admin.getPath("/console/missing.js").expectStatus(http.StatusNotFound)
	for _, path := range []string{"/v1/sales/drop/live", "/v1/sales/drop/report", "/consoles"} {
		sys.admin.getPath(path).expectStatus(http.StatusUnauthorized)
	}
}

func checkPreviewIsNotStored(t *testing.T, sys *system) {
	var preview struct {
		Page   string
		Status struct{ State string }
	}
	sys.callAdminAPI(http.MethodPost, "/v1/sales/draft/preview?state=scheduled", newSaleWith(1, "title", "<b>Draft")).
		expectStatus(http.StatusOK).decodeJSON(&preview)
	if !strings.Contains(preview.Page, "&lt;b&gt;Draft</h1>") || preview.Status.State != "scheduled" {
		t.Errorf("expected an escaped title and state scheduled, got %+v", preview)
	}
	sys.callAdminAPI(http.MethodPost, "/v1/sales/draft/preview", newSaleWith(1, "currency", "euro")).
		expectStatus(http.StatusBadRequest)
	sys.callAdminAPI(http.MethodPost, "/v1/sales/draft/preview?state=over", newOpenSale(1)).
		expectStatus(http.StatusBadRequest)
	for _, path := range []string{"", "/live", "/report"} {
		sys.callAdminAPI(http.MethodGet, "/v1/sales/draft"+path, nil).expectStatus(http.StatusNotFound)
	}
}

func checkSaleReport(t *testing.T, sys *system) {
	const saleID, path = "drop", "/v1/sales/drop"
	document := newOpenSale(3)
	document["items"].([]object)[0]["waves"] = []object{{"at": time.Now().Add(30 * time.Minute), "stock": 5}}
	sys.putSale(saleID, document)
	emptyReport := sys.getReport(saleID)
	if emptyReport.PaymentLatency != nil || emptyReport.TimeToSellOutMillis != nil ||
		emptyReport.Revenue != "0.00" || !emptyReport.Balanced {
		t.Errorf("expected an empty, balanced report before the first order, got %+v", emptyReport)
	}
	sys.callAdminAPI(http.MethodPost, path+"/items/eu42/stock", object{"add": 0}).expectStatus(http.StatusBadRequest)
	sys.callAdminAPI(http.MethodPut, "/v1/lists/block/buyer/bot", nil).expectStatus(http.StatusNoContent)
	sys.callAsOperator("Kim", http.MethodPut, "/v1/lists/block/buyer/mallory", nil).expectStatus(http.StatusNoContent)
	sys.getPath("/s/" + saleID).expectStatus(http.StatusOK)

	rejectedOrderID := sys.reserveWithRetry(saleID, "typo", object{"item": defaultItemID, "coupon": "NOPE"}).ID
	sys.waitForOrderState(rejectedOrderID, sale.Rejected)
	annOrderID, bobOrderID := sys.createHold(saleID, "ann"), sys.createHold(saleID, "bob")
	catOrderID := sys.createHold(saleID, "cat")
	soldOutAt := sys.waitForOrderState(catOrderID, sale.Held).CreatedAt
	sys.waitForRejection(saleID, "all_held")
	// Adding stock after the sell-out must not reset TimeToSellOutMillis.
	sys.callAsOperator("Zo%C3%AB", http.MethodPost, path+"/items/eu42/stock", object{"add": 1}).expectStatus(http.StatusOK)
	// An extension must not change the start time of PaymentLatency.
	sys.postOrderAction(annOrderID, "extend", object{"expires_at": time.Now().Add(time.Hour)}).expectStatus(http.StatusOK)
	sys.payOrder(annOrderID, "ch_1").expectStatus(http.StatusOK)
	paidOrder := sys.waitForOrderState(annOrderID, sale.Paid)
	sys.callAsOperator("Kim", http.MethodPost, "/v1/orders/"+bobOrderID+"/cancel", nil).expectStatus(http.StatusOK)
	document["items"].([]object)[0]["stock"], document["hold_seconds"] = 4, 900
	sys.putSale(saleID, document)
	sys.callAdminAPI(http.MethodPost, path+"/notice", object{"text": "Back soon"}).expectStatus(http.StatusOK)
	// A dry run is not logged.
	sys.callAdminAPI(http.MethodPost, path+"/invitations?action=check", "ann\n").expectStatus(http.StatusOK)
	sys.callAdminAPI(http.MethodPost, path+"/pause", nil).expectStatus(http.StatusOK)

	var report adminapi.Report
	waitUntil(t, func() error {
		report = sys.getReport(saleID)
		acceptedCount, rejections := report.Funnel.BuyRequests, fmt.Sprint(report.Rejections)
		for _, rejection := range report.Rejections {
			if rejection.Source == "edge" {
				acceptedCount -= rejection.Count
			}
		}
		if acceptedCount != 4 || report.Funnel.PageViews != 1 ||
			!strings.Contains(rejections, "edge all_held") || !strings.Contains(rejections, "ledger coupon_unknown 1") {
			return fmt.Errorf("expected 4 accepted requests, 1 page view and both rejections, got %+v and %s",
				report.Funnel, rejections)
		}
		return nil
	})
	item := report.Items[0]
	funnel, releases := report.Funnel, item.Releases
	expectFormatted(t, []any{funnel.Orders, funnel.Holds, funnel.Paid, report.Revenue, report.Balanced},
		"[4 3 1 129.00 true]")
	expectFormatted(t, report.Outcomes, "[{cancelled by_shop 1} {held  1} {paid  1} {rejected coupon_unknown 1}]")
	expectFormatted(t, []int{item.Stock, item.Paid, item.Held, item.Assured, item.Available, item.Unreleased},
		"[9 1 1 0 2 5]")
	expectFormatted(t, []any{len(releases), releases[0].Units, releases[1].Units, releases[1].ExhaustedAt.IsZero()},
		"[2 3 1 true]")
	timeToSellOut := soldOutAt.Sub(document["opens_at"].(time.Time))
	expectFormatted(t, *report.TimeToSellOutMillis, fmt.Sprint(timeToSellOut.Milliseconds()))
	maxMillis := paidOrder.UpdatedAt.Sub(paidOrder.CreatedAt).Milliseconds() + 1
	if medianMillis := report.PaymentLatency.MedianMillis; medianMillis <= 0 || medianMillis > maxMillis {
		t.Errorf("expected a payment latency of 1 to %d ms, got %d", maxMillis, medianMillis)
	}
	expectFormatted(t, formatActions(report), "create []\nadd_to_list [Kim] block, buyer\nadd_stock [Zoë] eu42, add: 1\n"+
		"cancel_order [Kim] "+bobOrderID+"\nedit [] hold_seconds\nnotice [] text: Back soon\npause []")
	sys.waitForAudit(saleID)
}

func checkWaveAfterCloseIsUnreleased(t *testing.T, sys *system) {
	const path = "/v1/sales/closed-early"
	document := newOpenSale(3)
	sys.putSale("closed-early", document)
	sys.callAdminAPI(http.MethodPost, path+"/close", nil).expectStatus(http.StatusOK)
	waveAt := time.Now().Add(100 * time.Millisecond)
	document["items"].([]object)[0]["waves"] = []object{{"at": waveAt, "stock": 5}}
	sys.callAdminAPI(http.MethodPut, path, document).expectStatus(http.StatusOK)
	time.Sleep(time.Until(waveAt.Add(10 * time.Millisecond)))
	item, liveItem := sys.getReport("closed-early").Items[0], sys.getLiveStats("closed-early").Sale.Items[0]
	expectFormatted(t, []int{len(item.Releases), item.Available, item.Unreleased, liveItem.Released}, "[1 3 5 3]")
}

func checkLiveStatsWithBacklogAndRedisOutage(t *testing.T, sys *system) {
	sys.putSale("busy", newOpenSale(5))
	sys.createHold("busy", "ann")
	sys.consumer.Stop()
	stoppedAt := time.Now()
	sys.reserveWithRetry("busy", "bob", object{"item": defaultItemID})
	waitUntil(t, func() error {
		redisStats := sys.getLiveStats("busy").Redis
		if redisStats == nil || !redisStats.Ready || redisStats.Backlog != 1 ||
			redisStats.BacklogAgeMillis <= 0 || redisStats.Queued[defaultItemID] != 1 {
			return fmt.Errorf("expected a backlog of 1 claim, got %+v", redisStats)
		}
		return nil
	})
	// Ann's claim is committed but still in the pending list, and must not count towards the backlog age.
	if ageMillis := sys.getLiveStats("busy").Redis.BacklogAgeMillis; ageMillis > time.Since(stoppedAt).Milliseconds()+1 {
		t.Errorf("expected a backlog age of at most %s, got %d ms", time.Since(stoppedAt), ageMillis)
	}
	var search adminapi.BuyerSearch
	sys.callAdminAPI(http.MethodGet, "/v1/sales/busy/buyers?text=%E2%80%8Ebob", nil).
		expectStatus(http.StatusOK).decodeJSON(&search)
	expectFormatted(t, []any{len(search.Buyers), search.Buyers[0].Orders[0].State, search.QueuedUnknown},
		"[1 queued false]")
	waitUntil(t, func() error {
		var history adminapi.History
		sys.callAdminAPI(http.MethodGet, "/v1/sales/busy/history?item=eu42", nil).expectStatus(http.StatusOK).
			decodeJSON(&history)
		for _, point := range history.Points {
			if point.Backlog != nil && point.Backlog.Claims == 1 && point.Units.Held == 1 && point.Units.Available == 4 {
				return nil
			}
		}
		return fmt.Errorf("expected a point with 1 queued claim, 1 held unit and 4 available, got %+v", history)
	})
	for path, status := range map[string]int{"history?item=no": 404, "history?step=0": 400, "buyers?text=%20": 400} {
		sys.callAdminAPI(http.MethodGet, "/v1/sales/busy/"+path, nil).expectStatus(status)
	}
	sys.consumer.start()
	sys.waitForAudit("busy")
	sys.redis.Kill()
	sys.callAdminAPI(http.MethodGet, "/v1/sales/busy/buyers?text=bob", nil).expectStatus(http.StatusOK).decodeJSON(&search)
	expectFormatted(t, []any{search.Buyers[0].Orders[0].State, search.QueuedUnknown}, "[held true]")
	var dependencies adminapi.Dependencies
	sys.callAdminAPI(http.MethodGet, "/v1/dependencies", nil).expectStatus(http.StatusOK).decodeJSON(&dependencies)
	expectFormatted(t, []bool{dependencies.MySQL.Available, dependencies.Redis.Available}, "[true false]")
	stats := sys.getLiveStats("busy")
	expectFormatted(t, []any{stats.Redis, stats.Sale.Items[0].Held, stats.Sale.Items[0].Available}, "[<nil> 2 3]")
}
