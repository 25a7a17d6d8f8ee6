package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
)

func TestOrderLifecycle(t *testing.T) {
	t.Parallel()
	runScenarios(t, startSystem(t), map[string]scenario{
		"pay and refund":       checkPayAndRefund,
		"cancel":               checkCancelByShopAndBuyer,
		"expire once":          checkHoldExpiresOnce,
		"extend":               checkHoldExtension,
		"pay late":             checkLatePayment,
		"payment races expiry": checkPaymentExpiryRace,
		"feed has no gaps":     checkFeedHasNoGaps,
		"waves":                checkWavesAddToSharedStock,
		"live controls":        checkLiveControls,
		"extend all":           checkSaleWideHoldExtension,
		"coupon totals":        checkCouponTotals,
		"coupon uses":          checkCouponUseLimit,
		"coupon deleted":       checkCouponDeletionAfterHoldExpiry,
		"export escaping":      checkExportEscaping,
	})
}

func checkPayAndRefund(t *testing.T, api *client, saleID string) {
	api.putSale(saleID, newSaleWith(1, "checkout_url", "https://shop.example/pay?lang=de"))
	orderID := api.createHold(saleID, "alice")
	heldOrder := api.waitForOrderState(orderID, sale.Held)
	assertEqual(t, "total", heldOrder.Total, "129.00")
	assertEqual(t, "checkout_url", heldOrder.CheckoutURL, "https://shop.example/pay?lang=de&order="+orderID)
	api.waitForRejection(saleID, "all_held")
	api.payOrder(orderID, "").expectStatus(http.StatusBadRequest)
	paidOrder := api.payOrder(orderID, "card-1").expectStatus(http.StatusOK, "paid")
	repeatResponse := api.payOrder(orderID, "card-1").expectStatus(http.StatusOK, "paid")
	assertEqual(t, "version after a repeated payment", repeatResponse.Version, paidOrder.Version)
	api.payOrder(orderID, "card-2").expectStatus(http.StatusConflict).expectDetail("void or refund")
	if buyerView := api.waitForResult(saleID, "alice", "paid"); strings.Contains(string(buyerView.body), "card-1") {
		t.Fatalf("expected no payment reference in the buyer's view, got %s", buyerView)
	}
	api.waitForRejection(saleID, "sold_out")
	api.expectUnits(saleID, 0, 0, 1)

	api.cancelAsBuyer(saleID, "alice", orderID).expectStatus(http.StatusConflict)
	api.postOrderAction(orderID, "cancel", nil).expectStatus(http.StatusConflict).expectDetail("refund")
	for range 2 {
		response := api.postOrderAction(orderID, "cancel", object{"refund": true}).expectStatus(http.StatusOK, "cancelled")
		assertEqual(t, "reason", response.Reason, "refunded")
	}
	api.payOrder(orderID, "card-1").expectStatus(http.StatusOK, "cancelled")
	api.expectUnits(saleID, 1, 0, 0)
	api.createHold(saleID, "bob")
}

func checkCancelByShopAndBuyer(t *testing.T, api *client, saleID string) {
	api.putSale(saleID, newOpenSale(1))
	firstOrderID := api.createHold(saleID, "alice")
	api.cancelAsBuyer(saleID, "mallory", firstOrderID).expectStatus(http.StatusNotFound)
	buyerCancellation := api.cancelAsBuyer(saleID, "alice", firstOrderID).expectStatus(http.StatusOK, "cancelled")
	repeatResponse := api.postOrderAction(firstOrderID, "cancel", nil).expectStatus(http.StatusOK, "cancelled")
	assertEqual(t, "reason", buyerCancellation.Reason, "by_buyer")
	assertEqual(t, "reason after a repeated cancellation", repeatResponse.Reason, "by_buyer")
	assertEqual(t, "version after a repeated cancellation", repeatResponse.Version, buyerCancellation.Version)
	api.payOrder(firstOrderID, "card").expectStatus(http.StatusConflict)
	shopCancellation := api.postOrderAction(api.createHold(saleID, "alice"), "cancel", nil)
	assertEqual(t, "reason", shopCancellation.expectStatus(http.StatusOK, "cancelled").Reason, "by_shop")
	// max_lapsed_holds defaults to 2, and a cancellation by the shop does not count towards it.
	api.cancelAsBuyer(saleID, "alice", api.createHold(saleID, "alice")).expectStatus(http.StatusOK, "cancelled")
	waitUntil(t, func() error { return api.buyItem(saleID, "alice").checkStatus(http.StatusConflict, "limit_reached") })
	api.createHold(saleID, "bob")
	api.expectUnits(saleID, 0, 1, 0)
}

func checkHoldExpiresOnce(t *testing.T, api *client, saleID string) {
	api.putSale(saleID, newSaleWith(1, "hold_seconds", 1))
	orderID := api.buyItem(saleID, "alice").expectStatus(http.StatusAccepted).ID
	expiredOrder := api.waitForOrderState(orderID, sale.Expired)
	if expiredOrder.Version != 2 || expiredOrder.UpdatedAt.Before(expiredOrder.ExpiresAt) {
		t.Fatalf("expected one change, not before the deadline, got %+v", expiredOrder)
	}
	api.waitForResult(saleID, "alice", "expired")
	api.postOrderAction(orderID, "extend", object{"expires_at": time.Now().Add(time.Hour)}).
		expectStatus(http.StatusConflict)
	api.cancelAsBuyer(saleID, "alice", orderID).expectStatus(http.StatusOK, "expired")
	api.putSale(saleID, newOpenSale(1))
	api.createHold(saleID, "bob")
	api.waitForRejection(saleID, "all_held")
	api.expectAudit(saleID, 2, 1)
}

// shortHoldSeconds is long enough for a test on a loaded machine to act on a hold before it expires.
const shortHoldSeconds = 6

func checkHoldExtension(t *testing.T, api *client, saleID string) {
	api.putSale(saleID, newSaleWith(2, "hold_seconds", shortHoldSeconds))
	extendedOrderID := api.buyItem(saleID, "alice").expectStatus(http.StatusAccepted).ID
	expiresAt := time.Now().Add(time.Hour).Truncate(time.Second)
	api.postOrderAction(extendedOrderID, "extend", object{"expires_at": expiresAt}).expectStatus(http.StatusOK, "held")
	api.postOrderAction(extendedOrderID, "extend", object{"expires_at": time.Now().Add(time.Minute)}).
		expectStatus(http.StatusOK, "held")
	api.waitForOrderState(api.buyItem(saleID, "bob").expectStatus(http.StatusAccepted).ID, sale.Expired)
	var buyerView sale.OrderView
	api.waitForResult(saleID, "alice", "held").decodeJSON(&buyerView)
	if !buyerView.ExpiresAt.Equal(expiresAt) {
		t.Fatalf("expected the deadline %s, got %s", expiresAt, buyerView.ExpiresAt)
	}
}

func checkLatePayment(_ *testing.T, api *client, saleID string) {
	api.putSale(saleID, newSaleWith(3, "hold_seconds", 1))
	expiredOrderIDs := map[string]string{}
	for _, buyer := range []string{"lucky", "twice", "unlucky"} {
		expiredOrderIDs[buyer] = api.buyItem(saleID, buyer).expectStatus(http.StatusAccepted).ID
	}
	for _, orderID := range expiredOrderIDs {
		api.waitForOrderState(orderID, sale.Expired)
	}
	api.putSale(saleID, newOpenSale(3))
	api.payOrder(expiredOrderIDs["lucky"], "a").expectStatus(http.StatusOK, "paid")
	api.createHold(saleID, "twice")
	api.payOrder(expiredOrderIDs["twice"], "b").expectStatus(http.StatusConflict, "limit_reached")
	otherOrderID := api.createHold(saleID, "other")
	api.payOrder(expiredOrderIDs["unlucky"], "c").expectStatus(http.StatusConflict, "all_held")

	// The shop voids a rejected payment, so its reference must stay rejected after a unit becomes available.
	api.postOrderAction(otherOrderID, "cancel", nil).expectStatus(http.StatusOK)
	api.payOrder(expiredOrderIDs["unlucky"], "c").expectStatus(http.StatusConflict)
	api.payOrder(expiredOrderIDs["unlucky"], "d").expectStatus(http.StatusOK, "paid")
	api.expectUnits(saleID, 0, 1, 2)
}

func checkPaymentExpiryRace(t *testing.T, api *client, saleID string) {
	const unitCount = 20
	api.putSale(saleID, newSaleWith(unitCount, "hold_seconds", 2))
	holds := make([]sale.OrderView, unitCount)
	for i, response := range api.buyConcurrently(saleID, 0, unitCount) {
		holds[i] = api.waitForOrderState(response.expectStatus(http.StatusAccepted).ID, sale.Held, sale.Expired)
	}
	api.putSale(saleID, newOpenSale(unitCount))
	// Payments are spaced 60 ms apart around the expiry time, and each races with another buyer's reservation.
	responses := runConcurrently(2*unitCount, func(i int) *apiResponse {
		hold := holds[i%unitCount]
		time.Sleep(time.Until(hold.ExpiresAt.Add(time.Duration(i%unitCount-4) * 60 * time.Millisecond)))
		if i < unitCount {
			return api.payOrder(hold.ID.String(), "card")
		}
		return api.buyItem(saleID, formatBuyerID(i))
	})
	audit, paidCount := api.waitForAudit(saleID), 0
	for i, response := range responses[:unitCount] {
		if response.status == http.StatusOK {
			paidCount++
			api.waitForResult(saleID, formatBuyerID(i), "paid")
		} else {
			response.expectStatus(http.StatusConflict)
			api.waitForResult(saleID, formatBuyerID(i), "expired")
		}
	}
	if item := audit.Items[0]; item.Paid != paidCount || item.Paid+item.Held != unitCount {
		t.Fatalf("expected %d paid and one owner for each of %d units, got %+v", paidCount, unitCount, item)
	}
}

func checkFeedHasNoGaps(t *testing.T, api *client, saleID string) {
	const buyerCount = 60
	api.putSale(saleID, newOpenSale(buyerCount))
	results := make(chan []*apiResponse, 1)
	go func() {
		results <- runConcurrently(buyerCount, func(i int) *apiResponse {
			time.Sleep(time.Duration(i) * 10 * time.Millisecond) // so that changes occur between page requests
			order := api.buyItem(saleID, fmt.Sprint("+49 ", i)).ID
			if i%2 == 0 {
				return api.payOrder(order, "card")
			}
			return api.postOrderAction(order, "cancel", nil)
		})
	}()
	ordersByID, cursor := map[string]sale.OrderView{}, int64(0)
	var finalResponses []*apiResponse
	for isAtEnd := false; !isAtEnd; {
		if len(results) > 0 {
			finalResponses = <-results
		}
		page := api.getOrderFeed(saleID, fmt.Sprint("limit=7&after=", cursor))
		for _, order := range page.Orders {
			if order.Version <= cursor {
				t.Errorf("expected a version above %d, got %d", cursor, order.Version)
			}
			ordersByID[order.ID.String()], cursor = order, order.Version
		}
		if page.Next != cursor || len(page.Orders) > 7 {
			t.Errorf("expected at most 7 orders and next=%d, got %+v", cursor, page)
		}
		isAtEnd = finalResponses != nil && len(page.Orders) == 0
		if len(page.Orders) == 0 {
			time.Sleep(pollInterval)
		}
	}
	for _, response := range finalResponses {
		actual := ordersByID[response.expectStatus(http.StatusOK).ID]
		if actual.Version != response.Version || string(actual.State) != response.State {
			t.Errorf("expected the last feed entry to match %s, got %+v", response, actual)
		}
	}
	buyerFeed := api.getOrderFeed(saleID, "buyer=%2B49%202")
	if len(buyerFeed.Orders) != 1 || buyerFeed.Orders[0].ID.String() != finalResponses[2].ID {
		t.Errorf("expected only order %s in the buyer's feed, got %+v", finalResponses[2].ID, buyerFeed)
	}
	nextPage := api.getOrderFeed(saleID, fmt.Sprint("buyer=%2B49%202&after=", buyerFeed.Next))
	assertEqual(t, "orders on the buyer's second page", len(nextPage.Orders), 0)
}

func TestQueuedOrderCanBeCancelledOrPaid(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withoutRoles("consumer"))
	sys.putSale("drop", newOpenSale(3))
	orders := runConcurrently(3, func(i int) *apiResponse { return sys.buyItem("drop", formatBuyerID(i)) })
	sys.waitForOrderState(orders[0].expectStatus(http.StatusAccepted).ID, sale.Queued)
	sys.cancelAsBuyer("drop", formatBuyerID(0), orders[0].ID).expectStatus(http.StatusOK, "cancelled")
	sys.postOrderAction(orders[1].ID, "cancel", nil).expectStatus(http.StatusOK, "cancelled")
	sys.payOrder(orders[2].ID, "card").expectStatus(http.StatusOK, "paid")
	for _, buyer := range []string{"next", "last"} {
		sys.reserveWithRetry("drop", buyer, object{"item": defaultItemID})
	}

	// The consumer receives the first three messages only now. Their orders exist, so they must have no effect.
	sys.consumer.start()
	sys.waitForResult("drop", "next", "held")
	sys.waitForResult("drop", "last", "held")
	sys.expectAudit("drop", 5, 2)
	sys.getResult("drop", formatBuyerID(0)).expectStatus(http.StatusOK, "cancelled")
	sys.expectUnits("drop", 0, 2, 1)
}
