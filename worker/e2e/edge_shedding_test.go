package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/tool/loadgen"
)

// waitForPollInterval waits until poll_after_ms in the sale's status equals expectedMillis.
func (c *client) waitForPollInterval(saleID string, expectedMillis int) {
	c.t.Helper()
	waitUntil(c.t, func() error {
		var status struct {
			PollAfterMillis int `json:"poll_after_ms"`
		}
		response := c.getPath("/v1/sales/" + saleID).expectStatus(http.StatusOK)
		response.decodeJSON(&status)
		if status.PollAfterMillis != expectedMillis {
			return fmt.Errorf("expected poll_after_ms %d, got %s", expectedMillis, response)
		}
		return nil
	})
}

func TestLoadSheddingIsTieredAndHotSaleDoesNotStarveOthers(t *testing.T) {
	t.Parallel()
	const capacity = 200
	sys := startSystem(t, withEnv("SECKILL_EDGE_CAPACITY", fmt.Sprint(capacity)))
	futureSale := newOpenSale(1)
	futureSale["opens_at"] = time.Now().Add(30 * time.Minute)
	sys.putSale("later", futureSale)
	sys.putSale("quiet", newOpenSale(100))
	sys.putSale("hot", newOpenSale(100_000))

	cachedResult := sys.runLoad(loadgen.NewPurchaseCall("later", defaultItemID), 10_000)
	if float64(cachedResult.CountStatus(http.StatusConflict)) < 2*capacity*(1+cachedResult.Elapsed.Seconds()) {
		t.Errorf("expected cached rejections to exceed the capacity, got %s in %s", cachedResult, cachedResult.Elapsed)
	}
	sys.waitForPollInterval("hot", 1000)

	stopLoad := sys.startSteadyLoad(loadgen.NewPollCall("hot"), capacity*65/100)
	sys.waitForPollInterval("hot", 2000)
	stopLoad()
	stopLoad = sys.startSteadyLoad(loadgen.NewPollCall("hot"), capacity*90/100)
	sys.waitForPollInterval("hot", 4000)
	stopLoad()

	startTime := time.Now()
	stopLoad = sys.startSteadyLoad(loadgen.NewPurchaseCall("hot", defaultItemID), 10*capacity)
	sys.waitForPollInterval("hot", 8000)
	sys.waitForEdgeStats(func() {}, func(stats *adminapi.EdgeStats) bool {
		return stats.Tier == "overloaded" && stats.Load > capacity
	})
	// Within their reserved 10% of the capacity, another sale's purchases and this sale's polls are never shed.
	for i := range 15 {
		sys.buyItem("quiet", formatBuyerID(i)).expectStatus(http.StatusAccepted)
		sys.getResult("hot", formatBuyerID(i)).expectStatus(http.StatusOK, "none")
		time.Sleep(10 * time.Second / capacity)
	}
	retryAfterValues := map[string]bool{}
	for _, r := range runConcurrently(100, func(i int) *apiResponse { return sys.getResult("hot", formatBuyerID(i)) }) {
		if r.status != http.StatusOK {
			retryAfterValues[r.expectStatus(http.StatusServiceUnavailable, "overloaded").header.Get("Retry-After")] = true
		}
	}
	if len(retryAfterValues) < 2 {
		t.Errorf("expected a jittered Retry-After, got %v", retryAfterValues)
	}
	result := stopLoad()
	acceptedCount := result.CountStatus(http.StatusAccepted) + result.CountStatus(http.StatusOK)
	expectWithinRate(t, "purchases", acceptedCount, capacity/4, capacity, startTime)
	shedCount := result.Outcomes[loadgen.Outcome{Status: http.StatusServiceUnavailable, Code: "overloaded"}]
	if acceptedCount < capacity || acceptedCount+shedCount != result.CountResponses() {
		t.Errorf("expected at least %d accepted requests and the rest shed, got %s", capacity, result)
	}

	sys.waitForPollInterval("hot", 1000)
	sys.expectAudit("quiet", 15, 15)
	sys.waitForAudit("hot")
	point := sys.getTraffic("hot", "?step=4000000000").Points[0]
	if point.Tier != "overloaded" || point.Requests["buy"]["overloaded"] == 0 {
		t.Errorf("expected the overloaded tier and outcome in the traffic, got %+v", point)
	}
}

func TestBacklogAppliesTieredBackpressure(t *testing.T) {
	t.Parallel()
	sys := startSystem(t,
		withoutRoles("consumer"), withEnv("SECKILL_MAX_BACKLOG", "10"), withEnv("SECKILL_EDGE_WORKERS", "1"))
	sys.putSale("drop", newOpenSale(100))
	sys.putSale("other", newOpenSale(100))
	claimCount := 0
	fillBacklog := func(backlog, expectedPollMillis int) {
		for ; claimCount < backlog; claimCount++ {
			sys.buyItem("drop", formatBuyerID(claimCount)).expectStatus(http.StatusAccepted)
		}
		sys.waitForPollInterval("drop", expectedPollMillis)
	}
	fillBacklog(4, 1000)
	fillBacklog(5, 2000)
	startTime := time.Now()
	sys.getResult("drop", formatBuyerID(0)).expectStatus(http.StatusOK, "queued")
	if elapsed := time.Since(startTime); elapsed < 15*time.Millisecond {
		t.Errorf("expected a delay of at least 15 ms in the second tier, got %s", elapsed)
	}
	fillBacklog(8, 4000)
	// The consumer is stopped, so only polls increment the EVALSHA count.
	waitUntil(t, func() error {
		sys.waitForPollInterval("drop", 4000)
		initialCount := sys.getRedisCounter("cmdstat_evalsha:calls=")
		for range 30 {
			sys.getResult("drop", formatBuyerID(0)).expectStatus(http.StatusOK, "queued")
		}
		if callCount := sys.getRedisCounter("cmdstat_evalsha:calls=") - initialCount; callCount > 5 {
			return fmt.Errorf("expected at most 5 Redis calls for 30 polls in the third tier, got %d", callCount)
		}
		return nil
	})
	// A new order invalidates the buyer's entry in the result cache.
	sys.getResult("drop", formatBuyerID(8)).expectStatus(http.StatusOK, "none")
	fillBacklog(10, 8000)
	sys.getResult("drop", formatBuyerID(8)).expectStatus(http.StatusOK, "queued")

	sys.buyItem("drop", "late").expectStatus(http.StatusServiceUnavailable, "overloaded")
	sys.buyItem("drop", formatBuyerID(0)).expectStatus(http.StatusOK, "queued")
	sys.buyItem("other", "late").expectStatus(http.StatusAccepted)
	sys.waitForPollInterval("other", 1000)
	if backlog := sys.getTraffic("drop", "").Backlog; backlog.Claims != 10 || backlog.AgeMillis <= 0 {
		t.Errorf("expected a backlog of 10 claims with a positive age, got %+v", backlog)
	}

	sys.consumer.start()
	sys.waitForPollInterval("drop", 1000)
	sys.buyItem("drop", "late").expectStatus(http.StatusAccepted)
	sys.expectAudit("drop", 11, 11)
}
