package e2e

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
)

func checkSundaySellsWhileWeekendWaits(_ *testing.T, c *client, saleID string) {
	s := newSaleClient(c, saleID)
	s.putSale(saleID, newCartSale(1, 3, object{"waiting_list": true}))
	holder := s.submitOrder("ann", object{"item": "sat-pass"}, sale.Held)
	head := s.submitOrder("bob", buildCartBody("weekend", "shirt"), sale.Waiting)
	s.submitOrder("cat", buildCartBody("weekend", "shirt"), sale.Waiting)
	s.submitOrder("dan", buildCartBody("weekend", "shirt"), sale.Waiting)
	s.waitForWaitlistOrder(saleID, "dan", isAtPosition(3))
	// Only the head reserves a unit of sun, so two are left.
	s.submitOrder("eve", buildCartBody("sun-pass*2"), sale.Held)
	s.submitOrder("fay", buildCartBody("sun-pass"), sale.Waiting)
	s.leaveWaitlist(saleID, "ann", holder.ID.String())
	s.expectBuyerView("bob", head.ID.String(), sale.Held)
	s.waitForWaitlistOrder(saleID, "cat", isAtPosition(1))
	s.expectQuotaUnits(1, 0, 3, 0)
}

func checkGroupHeadIsNotStarved(_ *testing.T, c *client, saleID string) {
	s := newSaleClient(c, saleID)
	s.putSale(saleID, newCartSale(2, 9, object{"waiting_list": true}))
	first := s.submitOrder("ann", object{"item": "sat-pass"}, sale.Held)
	second := s.submitOrder("bob", object{"item": "sat-pass"}, sale.Held)
	head := s.submitOrder("cat", buildCartBody("weekend", "sat-pass"), sale.Waiting)
	s.submitOrder("dan", object{"item": "sat-pass"}, sale.Waiting)
	s.leaveWaitlist(saleID, "ann", first.ID.String())
	s.submitOrder("eve", object{"item": "sat-pass"}, sale.Waiting)
	s.expectQuotaUnits(1, 0, 0, 0)
	s.leaveWaitlist(saleID, "bob", second.ID.String())
	s.expectBuyerView("cat", head.ID.String(), sale.Held)
	s.waitForWaitlistOrder(saleID, "dan", isAtPosition(1))
	s.expectQuotaUnits(2, 0, 1, 0)
}

func checkPacedCartCheckout(t *testing.T, c *client, saleID string) {
	s := newSaleClient(c, saleID)
	s.putSale(saleID, newCartSale(3, 9, object{"max_open_holds": 1}))
	first := s.submitOrder("ann", buildCartBody("weekend", "shirt"), sale.Held)
	second := s.submitOrder("bob", buildCartBody("sun-pass", "weekend*2"), sale.Waiting)
	assertEqual(t, "assured", second.Assured, true)
	s.postOrder(saleID, "cat", buildCartBody("sun-pass", "sat-pass")).
		expectItemProblem(http.StatusConflict, "all_held", "sat-pass")
	s.payByCard(first.ID.String())
	assertEqual(t, "total", s.expectBuyerView("bob", second.ID.String(), sale.Held).Total, "260.00")
	s.expectQuotaUnits(2, 1, 3, 1)
}

func checkQuotaWaveServesCarts(_ *testing.T, c *client, saleID string) {
	s := newSaleClient(c, saleID)
	putWaveAfter := func(delay time.Duration) {
		doc := newCartSale(0, 9, object{"waiting_list": true})
		doc["quotas"].([]object)[0]["waves"] = []object{{"at": time.Now().Add(delay), "stock": 3}}
		s.putSale(saleID, doc)
	}
	putWaveAfter(time.Minute)
	first := s.submitOrder("ann", buildCartBody("weekend*2", "shirt"), sale.Waiting)
	second := s.submitOrder("bob", buildCartBody("sat-pass*2", "sun-pass"), sale.Waiting)
	putWaveAfter(2 * time.Second)
	s.expectBuyerView("ann", first.ID.String(), sale.Held)
	s.expectQuotaUnits(2, 0, 2, 0)
	s.postToSale("quotas/sat/stock", object{"add": 1}, "Idempotency-Key", "restock").expectStatus(http.StatusOK)
	s.expectBuyerView("bob", second.ID.String(), sale.Held)
	s.expectQuotaUnits(4, 0, 3, 0)
}

func checkRefundGoesToWaitlist(_ *testing.T, c *client, saleID string) {
	s := newSaleClient(c, saleID)
	s.putSale(saleID, newCartSale(2, 9, object{"waiting_list": true, "waiting_list_after_sell_out": true}))
	paid := s.submitOrder("ann", buildCartBody("weekend*2", "shirt"), sale.Held)
	s.payByCard(paid.ID.String())
	s.waitForPublicStatus(saleID, func(status publicStatus) bool {
		return status.Items[0].Availability == "sold_out" && status.Items[0].Joinable
	})
	waiter := s.submitOrder("bob", buildCartBody("sat-pass", "sun-pass"), sale.Waiting)
	s.submitOrder("cat", object{"item": "weekend"}, sale.Waiting)
	s.refundLineItems(paid, "re_1", "weekend")
	s.expectBuyerView("bob", waiter.ID.String(), sale.Held)
	s.waitForWaitlistOrder(saleID, "cat", isAtPosition(1))
	s.expectQuotaUnits(1, 1, 1, 1)
}

func checkRankedChoicesFollowVerifiedRanking(t *testing.T, c *client, saleID string) {
	const entrantCount = 8
	s := newSaleClient(c, saleID)
	doc := newCartSale(2, 6, object{"draw_at": time.Now().Add(time.Minute)})
	s.putSale(saleID, doc)
	var status struct{ Line struct{ Commitment string } }
	s.getPath(s.path).decodeJSON(&status)
	body := object{"choices": []object{buildCartBody("weekend", "shirt"), {"item": "sun-pass", "quantity": 2}}}
	buyersByOrderID := map[string]string{}
	for _, buyer := range listBuyerIDs(entrantCount) {
		buyersByOrderID[s.submitOrder(buyer, body, sale.Waiting).ID.String()] = buyer
	}
	s.postOrder(saleID, formatBuyerID(0), body).expectStatus(http.StatusOK, "waiting")
	otherChoices := object{"choices": []object{buildCartBody("weekend", "shirt"), {"item": "sat-pass"}}}
	s.postOrder(saleID, formatBuyerID(0), otherChoices).expectStatus(http.StatusConflict, "conflict")
	s.postOrder(saleID, "ann", object{"choices": []object{{"item": "vip"}, {"item": "hat"}}}).
		expectItemProblem(http.StatusNotFound, "not_found", "hat").expectDetail("choices[1]")
	doc["draw_at"] = time.Now().Add(time.Millisecond)
	s.putSale(saleID, doc)

	s.waitForWaitlistOrder(saleID, formatBuyerID(0), isRanked)
	file := s.getPath(s.path + "/draw").expectStatus(http.StatusOK).body
	output, err := runDrawVerify(t, file, "--commitment", status.Line.Commitment, "--json")
	must(t, err)
	var verification struct{ Ranking []string }
	must(t, json.Unmarshal([]byte(output), &verification))
	assertEqual(t, "ranked entries", len(verification.Ranking), entrantCount)
	// Two entries exhaust sat, the next two exhaust sun, and the others wait for their first choice.
	for i, orderID := range verification.Ranking {
		buyer := buyersByOrderID[orderID]
		if i >= 4 {
			s.waitForWaitlistOrder(saleID, buyer, isAtPosition(i-3))
			assertEqual(t, "awaited item", s.expectBuyerView(buyer, orderID, sale.Waiting).LineItems[0].Item, "weekend")
			continue
		}
		order := s.expectBuyerView(buyer, orderID, sale.Held)
		assertEqual(t, "choice", *order.Choice, i/2)
		assertEqual(t, "total", order.Total, "120.00")
		s.postOrder(saleID, buyer, body).expectStatus(http.StatusOK, "held")
	}
	s.expectQuotaUnits(2, 0, 6, 0)
}
