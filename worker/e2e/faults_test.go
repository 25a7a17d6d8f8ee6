package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/testenv"
)

// postClaims posts messages to the intake as an edge does.
func (s *system) postClaims(secret string, messages ...string) *apiResponse {
	s.t.Helper()
	body := strings.Join(messages, "\n")
	return sendHTTP(s.t, http.MethodPost, s.intake.url+"/v1/claims", body, "Authorization", "Bearer "+secret)
}

// formatClaimMessage returns a claim that is not in Redis, so only the queue can deliver it to MySQL.
func formatClaimMessage(saleID string, buyerIndex int) string {
	return fmt.Sprintf(`{"v":1,"sale":%q,"at":%d,"prices":{%[3]q:"12900"},`+
		`"ids":["%032[4]x"],"buyers":[%[5]q],"items":[%[3]q],"quantities":[1],"coupons":[""]}`,
		saleID, time.Now().UnixMilli(), defaultItemID, buyerIndex+1, formatBuyerID(buyerIndex))
}

// expectSingleHold checks that claim is the sale's only order, is held, and has been written exactly once.
func (s *system) expectSingleHold(saleID string, claim *apiResponse) {
	s.t.Helper()
	s.expectAudit(saleID, 1, 1)
	if hold := s.waitForResult(saleID, claim.Buyer, "held"); hold.ID != claim.ID || hold.Version != 1 {
		s.t.Fatalf("expected order %s at version 1, got %s", claim.ID, hold)
	}
}

func TestConcurrentDuplicateMessagesCreateOneOrder(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withoutRoles("consumer"))
	sys.putSale("drop", newOpenSale(5))
	claim := sys.buyItem("drop", "alice").expectStatus(http.StatusAccepted)
	message := sys.callRedisForStrings("LRANGE", "seckill:{drop}:pending", "0", "-1")[0]
	sys.waitForQueueDepth("", 1)

	consumers := []*role{sys.addRole("consumer"), sys.addRole("consumer")}
	responses := runConcurrently(20, func(int) *apiResponse {
		return sys.postClaims(sys.settings["SECKILL_INTAKE_SECRET"], message, message)
	})
	expectOutcomes(t, responses, map[string]int{"204": 20})
	sys.waitForQueueDepth("", 0)
	for _, consumer := range consumers {
		consumer.Stop() // RabbitMQ requeues any unacknowledged message.
	}
	sys.waitForQueueDepth("", 0)
	sys.waitForQueueDepth(".dead", 0)
	sys.expectSingleHold("drop", claim)
}

func TestIntakeCrashAfterReservationLosesNoClaim(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	sys.putSale("drop", newOpenSale(1))
	sys.intake.SuspendProcess()
	claim := sys.buyItem("drop", "alice").expectStatus(http.StatusAccepted, "queued")
	sys.intake.Kill()
	sys.buyItem("drop", "bob").expectStatus(http.StatusConflict, "all_held")
	sys.expectSingleHold("drop", claim)
}

func TestConsumerCrashBetweenCommitAndAckLosesNoClaim(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withoutRoles("consumer"))
	sys.putSale("drop", newOpenSale(5))
	brokerProxy, url := startServerProxy(t, sys.settings["SECKILL_AMQP_URL"])
	crashingConsumer := sys.addRole("consumer", "SECKILL_AMQP_URL="+url)
	brokerProxy.BlockTraffic(testenv.Requests)
	claim := sys.buyItem("drop", "alice").expectStatus(http.StatusAccepted)
	sys.waitForResult("drop", "alice", "held")
	crashingConsumer.Kill()
	brokerProxy.CloseConnections()
	sys.waitForQueueDepth("", 1)

	sys.consumer.start()
	sys.waitForQueueDepth("", 0)
	sys.consumer.Stop()
	sys.waitForQueueDepth("", 0)
	sys.expectSingleHold("drop", claim)
}

func TestIntakeRequiresSecretAndMalformedMessagesAreDeadLettered(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	sys.putSale("drop", newOpenSale(10))
	secret := sys.settings["SECKILL_INTAKE_SECRET"]
	for _, invalidSecret := range []string{
		"", secret[1:], secret + "x", sys.settings["SECKILL_ADMIN_TOKEN"], sys.signToken(formatBuyerID(9)),
	} {
		sys.postClaims(invalidSecret, formatClaimMessage("drop", 9)).expectStatus(http.StatusUnauthorized, "unauthenticated")
	}
	sendHTTP(t, http.MethodPost, sys.intake.url+"/v1/claims", formatClaimMessage("drop", 9)).
		expectStatus(http.StatusUnauthorized)

	corruptMessage := func(original, replacement string) string {
		return strings.Replace(formatClaimMessage("drop", 8), original, replacement, 1)
	}
	malformedMessages := []string{
		"\xff\x00 no JSON", formatClaimMessage("drop", 8)[:40], formatClaimMessage("no-such-sale", 8),
		corruptMessage(`"v":1`, `"v":99`), corruptMessage(`"quantities":[1]`, `"quantities":[-1]`),
		corruptMessage(`"coupons":[""]`, `"coupons":[]`),
	}
	for _, message := range malformedMessages {
		sys.postClaims(secret, message).expectStatus(http.StatusNoContent)
	}
	sys.postClaims(secret, formatClaimMessage("drop", 0), "{", formatClaimMessage("drop", 1)).
		expectStatus(http.StatusNoContent)
	sys.postClaims(secret, formatClaimMessage("drop", 2)).expectStatus(http.StatusNoContent)
	for i := range 3 {
		sys.waitForResult("drop", formatBuyerID(i), "held")
	}
	sys.waitForQueueDepth(".dead", len(malformedMessages)+1)
	sys.expectAudit("drop", 3, 3)
}

func TestRedisFlushPreservesOrdersAndRemainingStock(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	sys.putSale("drop", newOpenSale(30))
	initialClaims := runConcurrently(20, func(i int) *apiResponse { return sys.buyItem("drop", formatBuyerID(i)) })
	expectOutcomes(t, initialClaims, map[string]int{"202": 20})
	sys.expectAudit("drop", 20, 20)
	sys.payOrder(initialClaims[0].ID, "r").expectStatus(http.StatusOK, "paid")

	sys.consumer.Stop()
	sys.callRedis("FLUSHALL")
	// Until the projection is rebuilt, results come from MySQL, and purchases get 503 instead of sold_out.
	sys.getResult("drop", formatBuyerID(1)).expectStatus(http.StatusOK, "held")
	sys.buyItem("drop", formatBuyerID(100)).expectStatus(http.StatusServiceUnavailable, "unavailable")
	sys.consumer.start()
	waitUntil(t, func() error {
		return sys.buyItem("drop", formatBuyerID(0)).checkStatus(http.StatusConflict, "limit_reached")
	})

	for i := 1; i < len(initialClaims); i++ {
		repeatResponse := sys.buyItem("drop", formatBuyerID(i)).expectStatus(http.StatusOK, "held")
		if repeatResponse.ID != initialClaims[i].ID {
			t.Errorf("expected order %s, got %s", initialClaims[i].ID, repeatResponse)
		}
	}
	responses := runConcurrently(25, func(i int) *apiResponse { return sys.buyItem("drop", formatBuyerID(100+i)) })
	expectOutcomes(t, responses, map[string]int{"202": 10, "409 all_held": 15})
	sys.expectAudit("drop", 30, 29)
}

func TestQueuedClaimIsNotReportedMissingDuringRedisOutage(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withoutRoles("consumer"))
	sys.putSale("drop", newOpenSale(5))
	claim := sys.buyItem("drop", "alice").expectStatus(http.StatusAccepted)
	pollOrder := func(orderID string) *apiResponse {
		return sys.sendAs("alice", http.MethodGet, "/v1/sales/drop/result?order="+orderID, nil)
	}
	sys.redis.Kill()
	pollOrder(claim.ID).expectStatus(http.StatusServiceUnavailable, "unavailable").expectDetail("not be committed")
	sys.cancelAsBuyer("drop", "alice", claim.ID).expectStatus(http.StatusServiceUnavailable, "unavailable")
	// An order id that is a minute old gets 404, so that its buyer can order through the fallback.
	oldOrderID := fmt.Sprintf("%012x%020d", time.Now().Add(-time.Minute).UnixMilli(), 0)
	pollOrder(oldOrderID).expectStatus(http.StatusNotFound, "not_found")
	pollOrder(strings.Repeat("z", len(claim.ID))).expectStatus(http.StatusNotFound, "not_found")

	must(t, sys.consumer.Start()) // Readiness requires Redis, so do not wait for it.
	waitUntil(t, func() error { return pollOrder(claim.ID).checkStatus(http.StatusOK, "held") })
	sys.restartServer(sys.redis)
	sys.expectSingleHold("drop", claim)
}

func TestFallbackOrderIsVisibleAtAnotherEdge(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withoutRoles("consumer"))
	sys.putSale("drop", newOpenSale(50))
	redisProxy, url := startServerProxy(t, sys.redis.URL)
	intake := sys.addRole("intake", "SECKILL_REDIS_URL="+url)
	partitionedEdge := sys.addRole("edge", "SECKILL_REDIS_URL="+url, "SECKILL_INTAKE_URL="+intake.url)
	redisProxy.BlockTraffic(testenv.Requests)
	defer redisProxy.CloseConnections()
	var fallbackOrder *apiResponse
	buyerIndex := 0
	waitUntil(t, func() error {
		buyerIndex++
		fallbackOrder = partitionedEdge.buyItem("drop", formatBuyerID(buyerIndex))
		return fallbackOrder.checkStatus(http.StatusCreated, "held")
	})
	resultPath := "/v1/sales/drop/result?order=" + fallbackOrder.ID
	sys.sendAs(fallbackOrder.Buyer, http.MethodGet, resultPath, nil).expectStatus(http.StatusOK, "held")
	sys.sendAs("other-buyer", http.MethodGet, resultPath, nil).expectStatus(http.StatusNotFound, "not_found")
	sys.cancelAsBuyer("drop", fallbackOrder.Buyer, fallbackOrder.ID).expectStatus(http.StatusOK, "cancelled")
	sys.waitForAudit("drop")
}
