package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/testenv"
)

func TestRedisOutageFallsBackToMySQLUpToFallbackPercent(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]struct{ start, stop func(*system) }{
		"dead": {func(sys *system) { sys.redis.Kill() }, func(sys *system) { sys.restartServer(sys.redis) }},
		"frozen": {func(sys *system) { sys.redis.Process.SuspendProcess() }, func(sys *system) {
			sys.redis.Process.ResumeProcess()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const stock, buyerCount = 100, 130
			sys := startSystem(t, withEnv("SECKILL_EDGE_CAPACITY", "90000"), withEnv("SECKILL_WARM_UP", "4s"))
			sys.putSale("drop", newOpenSale(stock))
			sys.putSale("without", newSaleWith(stock, "fallback_percent", 0))
			firstOrderID := sys.createHold("drop", formatBuyerID(0))

			outage.start(sys)
			buyWithRetry := func(i int) *apiResponse { return sys.buyWithRetry("drop", formatBuyerID(i)) }
			for _, response := range runConcurrently(10, func(i int) *apiResponse { return buyWithRetry(1 + i) }) {
				response.expectStatus(http.StatusCreated, "held")
				assertEqual(t, "order id in the ledger", sys.waitForResult("drop", response.Buyer, "held").ID, response.ID)
			}
			// Above fallback_percent, new buyers get 503, never sold_out, and existing orders are still returned.
			for _, response := range sys.buyConcurrently("drop", 11, 30) {
				response.expectStatus(http.StatusServiceUnavailable)
			}
			repeatResponse := buyWithRetry(0).expectStatus(http.StatusOK, "held")
			assertEqual(t, "order id of a repeated request", repeatResponse.ID, firstOrderID)
			sys.buyItem("without", "alice").expectStatus(http.StatusServiceUnavailable, "unavailable")
			sys.waitForResult("drop", "nobody", "none")
			sys.waitForPublicStatus("drop", func(sys publicStatus) bool {
				return sys.State == "open" && sys.Items[0].Availability == "available"
			})
			sys.expectUnits("drop", stock-11, 11, 0)
			pollResult := func() {
				sys.sendAs("nobody", http.MethodGet, "/v1/sales/drop/result", nil, "Connection", "close")
			}
			sys.waitForEdgeStats(pollResult, func(stats *adminapi.EdgeStats) bool {
				return len(stats.OpenBreakers) > 0 && !stats.WarmingUp
			})

			outage.stop(sys)
			sys.waitForEdgeStats(pollResult, func(stats *adminapi.EdgeStats) bool {
				return stats.WarmingUp && stats.Capacity >= 30_000 && stats.Capacity < 90_000
			})
			sys.waitForEdgeStats(pollResult, func(stats *adminapi.EdgeStats) bool {
				return len(stats.OpenBreakers) == 0 && stats.Capacity == 90_000
			})
			sys.expectAudit("drop", 11, 11)
			counts := countOutcomes(runConcurrently(buyerCount, buyWithRetry))
			if counts["200"] < 11 || counts["200"]+counts["202"] != stock ||
				counts["409 all_held"] != buyerCount-stock {
				t.Errorf("expected %d orders and all_held for the rest after recovery, got %v", stock, counts)
			}
			sys.expectAudit("drop", stock, stock)
		})
	}
}

func TestCorruptKeysOfOneSaleDoNotOpenRedisBreaker(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withoutRoles("consumer"), withEnv("SECKILL_EDGE_WORKERS", "1"))
	sys.putSale("damaged", newSaleWith(5, "fallback_percent", 0))
	sys.putSale("sound", newSaleWith(5, "fallback_percent", 0))
	sys.corruptRedis("damaged", "HDEL @ rules")
	for i := range 3 {
		sys.buyItem("damaged", formatBuyerID(i)).expectStatus(http.StatusServiceUnavailable)
	}
	sys.buyItem("sound", "alice").expectStatus(http.StatusAccepted)
	waitUntil(t, func() error {
		log := sys.edge.readLog()
		if !strings.Contains(log, "a script failed in Redis for sale damaged") ||
			strings.Contains(log, " is unavailable: ERR") {
			return fmt.Errorf("expected a script error for the sale and no Redis outage, got %s", log)
		}
		return nil
	})
}

func TestPollingWorkerStillReturnsHoldAfterRedisOutage(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withEnv("SECKILL_EDGE_WORKERS", "1"))
	sys.putSale("drop", newOpenSale(5))
	sys.createHold("drop", "alice")
	sys.waitForAudit("drop")
	sys.consumer.Stop()
	// Remove the hold from Redis, to simulate one that another edge created through the fallback.
	sys.corruptRedis("drop", "DEL @:b:alice")
	sys.corruptRedis("drop", "HDEL @ ready")
	sys.waitForResult("drop", "alice", "held")
	sys.corruptRedis("drop", "HSET @ ready 1")
	sys.getResult("drop", "alice").expectStatus(http.StatusOK, "held")
}

func TestClaimsCommitWithoutRabbitMQAndWaitForMySQL(t *testing.T) {
	t.Parallel()
	var brokerProxy *testenv.Proxy
	sys := startSystem(t, withPrivateServers("mysql"), withProxy(t, "SECKILL_AMQP_URL", &brokerProxy))
	sys.putSale("drop", newOpenSale(40))
	buyTenUnits := func(firstIndex int) {
		t.Helper()
		expectOutcomes(t, sys.buyConcurrently("drop", firstIndex, 10), map[string]int{"202": 10})
	}

	brokerProxy.BlockTraffic(testenv.Requests | testenv.Replies)
	buyTenUnits(0)
	sys.waitForResult("drop", formatBuyerID(9), "held")
	sys.expectAudit("drop", 10, 10)
	if sweptCount := sys.consumer.getMetric(`seckill_swept_claims_total{sale="drop"}`); sweptCount < 10 {
		t.Errorf("expected at least 10 swept claims, got %v", sweptCount)
	}
	brokerProxy.CloseConnections()
	brokerProxy.UnblockTraffic()

	sys.mysql.Process.SuspendProcess()
	buyTenUnits(10)
	sys.getResult("drop", formatBuyerID(10)).expectStatus(http.StatusOK, "queued")
	sys.mysql.Process.ResumeProcess()
	sys.expectAudit("drop", 20, 20)

	sys.mysql.Kill()
	buyTenUnits(20)
	buyTenUnits(30)
	sys.buyItem("drop", "late").expectStatus(http.StatusConflict, "all_held")
	sys.getResult("drop", formatBuyerID(0)).expectStatus(http.StatusOK, "held")
	sys.getResult("drop", formatBuyerID(39)).expectStatus(http.StatusOK, "queued")
	sys.getPath("/s/drop").expectStatus(http.StatusOK)
	// An id that is missing from the catalog may be a new sale, so the response is 503 and not 404.
	sys.buyItem("other", "alice").expectStatus(http.StatusServiceUnavailable, "unavailable")
	sys.restartServer(sys.mysql)
	sys.expectAudit("drop", 40, 40)
	// The edge's traffic counters have survived both outages.
	sys.waitForTrafficTotals("drop", "buy", map[string]int{"queued": 40, "all_held": 1})
	waitUntil(t, func() error {
		processes := sys.listProcesses()
		isNotReady := func(process adminapi.Process) bool { return process.ReadinessError != "" }
		if len(processes) != 4 || slices.ContainsFunc(processes, isNotReady) {
			return fmt.Errorf("expected 4 ready processes, got %+v", processes)
		}
		return nil
	})
}
