package e2e

import (
	"fmt"
	"net/http"
	"testing"
)

func TestLastUnitIsSoldOnceAcrossTwoEdges(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	edges := []*role{sys.edge, sys.addRole("edge")}
	sys.putSale("drop", newOpenSale(1))
	responses := runConcurrently(200, func(i int) *apiResponse { return edges[i%2].buyItem("drop", formatBuyerID(i)) })
	expectOutcomes(t, responses, map[string]int{"202": 1, "409 all_held": 199})
	for i, response := range responses {
		if response.status != http.StatusAccepted {
			continue
		}
		heldOrder := edges[1].waitForResult("drop", formatBuyerID(i), "held")
		if heldOrder.ID != response.ID || heldOrder.Total != "129.00" || heldOrder.Buyer != formatBuyerID(i) {
			t.Errorf("expected a hold of 129.00 for the claim %s, got %s", response, heldOrder)
		}
		// After the sell-out, every worker returns the winner's order and rejects other buyers.
		for j := range 40 {
			edge := edges[j%2]
			repeatResponse := edge.buyItem("drop", formatBuyerID(i), "Connection", "close").expectStatus(http.StatusOK, "held")
			assertEqual(t, "order id of a repeated request", repeatResponse.ID, response.ID)
			edge.buyItem("drop", formatBuyerID(1000+j), "Connection", "close").expectStatus(http.StatusConflict, "all_held")
		}
	}
	sys.getResult("drop", formatBuyerID(1000)).expectStatus(http.StatusOK, "none")
	sys.expectAudit("drop", 1, 1)
}

func TestConcurrentRequestsOfOneBuyerCreateOneOrder(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withDefaultLimits())
	doc := newOpenSale(50)
	doc["limit_per_buyer"] = 3
	sys.putSale("drop", doc)
	responses := runConcurrently(200, func(int) *apiResponse { return sys.buyItem("drop", "alice") })
	for _, response := range responses {
		isLimited := response.status == http.StatusTooManyRequests || response.Code == "blocked"
		if !isLimited && responses[0].ID != "" && response.ID != responses[0].ID {
			t.Fatalf("expected one order id, got %s and %s", responses[0], response)
		}
	}
	if counts := countOutcomes(responses); counts["202"] != 1 {
		t.Fatalf("expected one new order, got %v", counts)
	}

	sys.postOrder("drop", "bob", object{"item": defaultItemID, "quantity": 4}).
		expectStatus(http.StatusConflict, "limit_reached")
	sys.postOrder("drop", "bob", object{"item": defaultItemID, "quantity": 3}).expectStatus(http.StatusAccepted, "queued")
	sys.buyItem("drop", "bob").expectStatus(http.StatusConflict, "conflict")
	sys.expectAudit("drop", 2, 4)
}

func TestConcurrentConsumersCommitEveryClaim(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	for range 7 {
		sys.addRole("consumer")
	}
	sys.putSale("drop", newOpenSale(50))
	expectOutcomes(t, sys.buyConcurrently("drop", 0, 120), map[string]int{"202": 50, "409 all_held": 70})
	sys.expectAudit("drop", 50, 50)
}

func TestConcurrentBuyersReceiveDistinctOrders(t *testing.T) {
	t.Parallel()
	const buyerCount = 2000
	sys := startSystem(t, withEnv("SECKILL_TRUSTED_PROXIES", "127.0.0.1"))
	sys.putSale("drop", newOpenSale(buyerCount))
	newAddressHeader := func(i int) []string { return newForwardedForHeader(fmt.Sprintf("10.0.%d.%d", i/250, i%250)) }
	claims := runConcurrently(buyerCount, func(i int) *apiResponse {
		return sys.buyItem("drop", formatBuyerID(i), newAddressHeader(i)...)
	})
	expectOutcomes(t, claims, map[string]int{"202": buyerCount})
	sys.expectAudit("drop", buyerCount, buyerCount)
	seenOrderIDs := map[string]bool{}
	for i, response := range runConcurrently(buyerCount, func(i int) *apiResponse {
		return sys.sendAs(formatBuyerID(i), http.MethodGet, "/v1/sales/drop/result", nil, newAddressHeader(i)...)
	}) {
		response.expectStatus(http.StatusOK, "held")
		buyer := formatBuyerID(i)
		if response.Buyer != buyer || claims[i].Buyer != buyer || response.ID != claims[i].ID || seenOrderIDs[response.ID] {
			t.Fatalf("%s: expected a unique order for the claim %s, got %s", buyer, claims[i], response)
		}
		seenOrderIDs[response.ID] = true
	}
}
