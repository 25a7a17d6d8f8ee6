package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestRetriesAndEditsPreserveOrders(t *testing.T) {
	t.Parallel()
	runScenarios(t, startSystem(t), map[string]scenario{
		"repeated-purchase": checkRepeatedPurchase,
		"assured-at-close":  checkAssuredAtClose,
		"lapses":            checkLapsedHoldLimit,
		"optional-coupon":   checkOptionalCoupon,
		"retired-coupon":    checkRetiredCoupon,
		"waiting-edits":     checkEditsWithWaitingOrders,
		"cancelled-expiry":  checkCancelledExpiry,
	})
}

func checkRepeatedPurchase(t *testing.T, api *client, saleID string) {
	s := newSaleClient(api, saleID)
	s.putSale(s.id, newSaleWithFields(9, object{"limit_per_buyer": 4}))
	firstOrderID := s.createHeldOrder("ann", "Idempotency-Key", "k").ID
	s.buyItem(s.id, "ann", "Idempotency-Key", "alias").expectStatus(http.StatusOK, "held")
	s.payByCard(firstOrderID)
	s.postToSale("repair", nil).expectStatus(http.StatusOK)
	retriedOrder := s.buyItem(s.id, "ann", "Idempotency-Key", "alias").expectStatus(http.StatusOK, "paid")
	assertEqual(t, "id for the key that got the open order", retriedOrder.ID, firstOrderID)
	assertEqual(t, "id", s.buyItem(s.id, "ann", "Idempotency-Key", "k").
		expectStatus(http.StatusOK, "paid").ID, firstOrderID)
	s.postOrder(s.id, "ann", object{"item": defaultItemID, "quantity": 2}, "Idempotency-Key", "k").
		expectStatus(http.StatusConflict, "conflict")
	s.buyItem(s.id, "ann", "Idempotency-Key", strings.Repeat("k", 256)).expectStatus(http.StatusBadRequest)
	s.createHeldOrder("bo", "Idempotency-Key", "k")
	secondOrderID := s.createHeldOrder("ann", "Idempotency-Key", "k2").ID

	var list struct{ Orders []struct{ ID, State string } }
	s.sendAs("ann", http.MethodGet, s.path+"/orders", nil).expectStatus(http.StatusOK).decodeJSON(&list)
	assertEqual(t, "orders", fmt.Sprint(list.Orders), fmt.Sprintf("[{%s paid} {%s held}]", firstOrderID, secondOrderID))
	assertEqual(t, "no orders", string(s.sendAs("cy", http.MethodGet, s.path+"/orders", nil).body),
		`{"orders":[],"presales":[]}`)
	s.postToSale("close", nil).expectStatus(http.StatusOK)
	s.waitForSale(s.id)
	s.buyItem(s.id, "ann", "Idempotency-Key", "k").expectStatus(http.StatusOK, "paid")
}

func checkAssuredAtClose(t *testing.T, api *client, saleID string) {
	s := newSaleClient(api, saleID)
	s.putSale(s.id, newSaleWithFields(2, object{"max_open_holds": 1, "waiting_list": true}))
	heldOrderID, body := s.createHeldOrder("ann").ID, object{"item": defaultItemID}
	assuredOrderID, waitingOrderID := s.placeOrder("bo", body, "waiting").ID, s.placeOrder("cy", body, "waiting").ID
	s.postToSale("close", nil).expectStatus(http.StatusOK)
	assertEqual(t, "reason", s.waitForOrder("cy", waitingOrderID, "rejected").Reason, "closed")
	s.waitForOrder("bo", assuredOrderID, "waiting")
	s.payByCard(heldOrderID)
	s.payByCard(s.waitForOrder("bo", assuredOrderID, "held").ID)
}

func checkLapsedHoldLimit(t *testing.T, api *client, saleID string) {
	s := newSaleClient(api, saleID)
	s.putSale(s.id, newOpenSale(5))
	for range 2 {
		s.postOrderAction(s.createHeldOrder("ann").ID, "cancel", nil).expectStatus(http.StatusOK, "cancelled")
	}
	for range 2 {
		var order struct{ Lapsed bool }
		s.sendAs("ann", http.MethodPost, s.path+"/orders/"+s.createHeldOrder("ann").ID+"/cancel", nil).decodeJSON(&order)
		assertEqual(t, "lapsed", order.Lapsed, true)
	}
	rejection := s.buyItem(s.id, "ann").expectStatus(http.StatusConflict, "limit_reached")
	assertEqual(t, "limit", rejection.Limit, "max_lapsed_holds")
	s.payByCard(s.createHeldOrder("bo").ID)
	assertEqual(t, "limit", s.buyItem(s.id, "bo").
		expectStatus(http.StatusConflict, "limit_reached").Limit, "limit_per_buyer")
}

func (s saleClient) checkCouponCode(buyer, code string) *apiResponse {
	return s.sendAs(buyer, http.MethodPost, s.path+"/coupons/check", object{"coupon": code})
}

func checkOptionalCoupon(t *testing.T, api *client, saleID string) {
	s := newSaleClient(api, saleID)
	s.putSale(s.id, newSaleWithFields(3, object{"waiting_list": true}))
	s.callCoupon(http.MethodPut, s.id, "SAVE-10", object{"percent_off": "10", "uses": 1}).expectStatus(http.StatusCreated)
	checkedCoupon := s.checkCouponCode("ann", "\u200e ｓａｖｅ－１０\u00a0").expectStatus(http.StatusOK)
	assertEqual(t, "normalized code", checkedCoupon.Code, "SAVE-10")
	newCouponRequest := func(code string) object {
		return object{"item": defaultItemID, "coupon": code, "coupon_optional": true}
	}

	mistypedOrder := s.placeOrder("ann", newCouponRequest("SAVE-1O"), "held")
	assertEqual(t, "mistyped", mistypedOrder.CouponError+" "+mistypedOrder.Total, "coupon_unknown 129.00")
	s.postOrder(s.id, "ann", newCouponRequest("SAVE-10")).expectStatus(http.StatusConflict, "conflict").
		expectDetail("coupon")
	s.postOrder(s.id, "ann", newCouponRequest("save-1o")).expectStatus(http.StatusOK, "held")
	otherOrderIDs := []string{s.createHeldOrder("x").ID, s.createHeldOrder("y").ID}

	firstOrder := s.placeOrder("bo", newCouponRequest("ＳＡＶＥ－１０"), "waiting")
	secondOrder := s.placeOrder("cy", newCouponRequest("save-10"), "waiting")
	for _, orderID := range otherOrderIDs {
		s.postOrderAction(orderID, "cancel", nil).expectStatus(http.StatusOK)
	}
	assertEqual(t, "discounted total", s.waitForOrder("bo", firstOrder.ID, "held").Total, "116.10")
	s.waitForOrder("cy", secondOrder.ID, "held")
	exhaustedCouponOrder := s.postOrderAction(secondOrder.ID, "pay", object{"reference": "r"}).
		expectStatus(http.StatusOK, "paid")
	assertEqual(t, "used up", exhaustedCouponOrder.Coupon+exhaustedCouponOrder.CouponError+" "+
		exhaustedCouponOrder.Total, "coupon_used_up 129.00")

	for range 10 {
		assertEqual(t, "check", s.checkCouponCode("guesser", "SAVE-10").
			expectStatus(http.StatusOK).CouponError, "coupon_used_up")
	}
	s.checkCouponCode("guesser", "SAVE-10").expectStatus(http.StatusTooManyRequests)
}

func checkRetiredCoupon(t *testing.T, api *client, saleID string) {
	s := newSaleClient(api, saleID)
	s.putSale(s.id, newSaleWithFields(1, object{"waiting_list": true}))
	terms, body := object{"percent_off": "50", "uses": 2}, object{"item": defaultItemID, "coupon": "HALF"}
	s.callCoupon(http.MethodPut, s.id, "HALF", terms).expectStatus(http.StatusCreated)
	heldOrderID, waitingOrderID := s.createHeldOrder("ann").ID, s.placeOrder("bo", body, "waiting").ID
	s.callAdminAPI(http.MethodDelete, s.path+"/coupons/HALF", nil).expectStatus(http.StatusConflict).
		expectDetail("waiting")
	s.callCoupon(http.MethodPut, s.id, "HALF", copyWithFields(terms, object{"active": false})).expectStatus(http.StatusOK)
	s.callCoupon(http.MethodPut, s.id, "HALF", terms).expectStatus(http.StatusOK)
	s.postOrderAction(heldOrderID, "cancel", nil).expectStatus(http.StatusOK)
	assertEqual(t, "total", s.waitForOrder("bo", waitingOrderID, "held").Total, "64.50")
	s.postOrderAction(waitingOrderID, "cancel", nil).expectStatus(http.StatusOK)
	assertEqual(t, "reason", s.placeOrder("cy", body, "rejected").Reason, "coupon_unknown")
	assertEqual(t, "check", s.checkCouponCode("cy", "HALF").expectStatus(http.StatusOK).CouponError, "coupon_unknown")
}

func checkEditsWithWaitingOrders(t *testing.T, api *client, saleID string) {
	saleAPI := newSaleClient(api, saleID)
	doc := newSaleWithFields(2, object{"draw_at": time.Now().Add(30 * time.Minute), "max_open_holds": 1})
	saleAPI.putSale(saleAPI.id, doc)
	for _, buyer := range []string{"ann", "bo"} {
		saleAPI.placeOrder(buyer, object{"item": defaultItemID}, "waiting")
	}
	for _, edit := range []object{{"id": "renamed"}, {"stock": 0}} {
		saleAPI.callAdminAPI(http.MethodPut, saleAPI.path, copyWithItem(doc, edit)).
			expectStatus(http.StatusConflict).expectDetail(defaultItemID)
	}
	doc["draw_at"] = time.Now()
	saleAPI.putSale(saleAPI.id, copyWithItem(doc, object{"price": "200.00"}))
	winner, assuredBuyer := "ann", "bo"
	waitUntil(t, func() error {
		winner, assuredBuyer = assuredBuyer, winner
		return saleAPI.getResult(saleAPI.id, winner).checkStatus(http.StatusOK, "held")
	})
	hold := saleAPI.getResult(saleAPI.id, winner)
	assertEqual(t, "total after a rise", hold.Total, "129.00")
	saleAPI.putSale(saleAPI.id, copyWithItem(doc, object{"price": "99.00"}))
	saleAPI.payByCard(hold.ID)
	assertEqual(t, "total after a cut", saleAPI.waitForResult(saleAPI.id, assuredBuyer, "held").Total, "99.00")
}

func checkCancelledExpiry(t *testing.T, api *client, saleID string) {
	saleAPI := newSaleClient(api, saleID)
	saleAPI.putSale(saleAPI.id, newSaleWithFields(1, object{"hold_seconds": 1, "max_lapsed_holds": 1}))
	orderID := saleAPI.placeOrder("ann", object{"item": defaultItemID}, "expired").ID
	cancellation := saleAPI.postOrderAction(orderID, "cancel", nil).expectStatus(http.StatusOK, "cancelled")
	assertEqual(t, "reason", cancellation.Reason, "by_shop")
	saleAPI.postOrderAction(orderID, "pay", object{"reference": "late"}).expectStatus(http.StatusConflict)
	assertEqual(t, "limit", saleAPI.buyItem(saleAPI.id, "ann").expectStatus(http.StatusConflict).Limit, "max_lapsed_holds")
}

func TestAdminOutageExtendsHolds(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	saleAPI := newSaleClient(sys.client, "drop")
	saleAPI.putSale(saleAPI.id, newSaleWithFields(2, object{"hold_seconds": 5, "waiting_list": true}))
	paidHold, unpaidHold := saleAPI.createHeldOrder("payer"), saleAPI.createHeldOrder("idler")
	sys.admin.Kill()
	waitingOrderID := saleAPI.placeOrder("next", object{"item": defaultItemID}, "waiting").ID
	time.Sleep(time.Until(unpaidHold.ExpiresAt) + time.Second)
	saleAPI.getResult(saleAPI.id, "idler").expectStatus(http.StatusOK, "held")
	sys.admin.start()
	restartedAt := time.Now()
	saleAPI.payByCard(paidHold.ID)
	expiredOrder := saleAPI.waitForOrder("idler", unpaidHold.ID, "expired")
	assertEqual(t, "the deadline follows the outage", expiredOrder.ExpiresAt.After(restartedAt), true)
	saleAPI.waitForOrder("next", waitingOrderID, "held")
	saleAPI.waitForAudit(saleAPI.id)
}

func TestTimedOutReservationCreatesNoDuplicateOrder(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	s := newSaleClient(sys.client, "drop")
	s.putSale(s.id, newSaleWithFields(100, object{"limit_per_buyer": 4}))
	orderID := s.createHeldOrder("ann", "Idempotency-Key", "k").ID
	sys.redis.Process.SuspendProcess()
	assertEqual(t, "id", s.buyItem(s.id, "ann").expectStatus(http.StatusOK, "held").ID, orderID)
	s.payByCard(orderID)
	assertEqual(t, "id", s.buyItem(s.id, "ann", "Idempotency-Key", "k").expectStatus(http.StatusOK, "paid").ID, orderID)
	sys.redis.Process.ResumeProcess()
	item := s.waitForAudit(s.id).Items[0]
	assertEqual(t, "held and paid units", [2]int{item.Held, item.Paid}, [2]int{0, 1})
}
