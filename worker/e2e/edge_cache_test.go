package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"seckill/worker/internal/tool/loadgen"
)

func TestSoldOutAndNotFoundResponsesAreServedFromMemory(t *testing.T) {
	t.Parallel()
	// MySQL is private and the consumer is stopped, so that nothing else increments the servers' counters.
	sys := startSystem(t, withPrivateServers("mysql"), withDefaultLimits())
	sys.putSale("drop", newOpenSale(1))
	const winner = "buyer-13-ZQky" // its CRC-32 is 0, the value that denotes a missing segment of the buyer log
	orderID := sys.createHold("drop", winner)
	sys.waitForPublicStatus("drop", func(status publicStatus) bool { return status.Items[0].Availability == "all_held" })
	sys.waitForAudit("drop")
	sys.consumer.Stop()

	const rejectedCount = 50_000
	initialCount := sys.getRedisCounter("total_commands_processed:")
	result := sys.runLoad(loadgen.NewPurchaseCall("drop", defaultItemID), rejectedCount)
	commandCount := sys.getRedisCounter("total_commands_processed:") - initialCount
	t.Logf("%d rejected requests in %s caused %d Redis commands", rejectedCount, result.Elapsed, commandCount)
	// The status cache is refreshed on a timer, so the bound grows when a loaded machine takes more than 10 s.
	maxCommandCount := int(2500 * max(1, result.Elapsed.Seconds()/10))
	if result.CountStatus(http.StatusConflict) != rejectedCount || commandCount >= maxCommandCount {
		t.Errorf("expected only 409s and under %d Redis commands, got %s and %d", maxCommandCount, result, commandCount)
	}
	for range workerProbeCount {
		repeatResponse := sys.buyItem("drop", winner, "Connection", "close").expectStatus(http.StatusOK, "held")
		assertEqual(t, "order id of a repeated request", repeatResponse.ID, orderID)
	}

	db := sys.openDatabase()
	countSelects := func() (count int) {
		must(t, db.QueryRowContext(t.Context(), "SHOW GLOBAL STATUS LIKE 'Com_select'").Scan(new(string), &count))
		return count
	}
	formatOrderID := func(i int) string { return fmt.Sprintf("%032x", i) }
	for name, sendRequest := range map[string]func(i int) *apiResponse{
		"sales":  func(i int) *apiResponse { return sys.buyItem(fmt.Sprint("sale-", i), formatBuyerID(i)) },
		"pages":  func(i int) *apiResponse { return sys.getPath(fmt.Sprint("/s/sale-", i)) },
		"assets": func(i int) *apiResponse { return sys.getPath(fmt.Sprint("/assets/", i, ".js")) },
		"items": func(i int) *apiResponse {
			return sys.postOrder("drop", formatBuyerID(i), object{"item": fmt.Sprint("item-", i)})
		},
		"orders": func(i int) *apiResponse {
			return sys.sendAs(formatBuyerID(i), http.MethodGet, "/v1/sales/drop/result?order="+formatOrderID(i), nil)
		},
		"cancels": func(i int) *apiResponse { return sys.cancelAsBuyer("drop", formatBuyerID(i), formatOrderID(i)) },
	} {
		const requestCount = 600
		startTime, initialCount := time.Now(), countSelects()
		expectOutcomes(t, runConcurrently(requestCount, sendRequest), map[string]int{"404 not_found": requestCount})
		// Each of the 2 workers makes at most 20 lookups per second. List polls and heartbeats add to that.
		expectWithinRate(t, "queries for unknown "+name, countSelects()-initialCount, 20, 80, startTime)
	}
	sys.expectAudit("drop", 1, 1)
}
