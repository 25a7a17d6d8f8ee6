package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"seckill/worker/internal/domain/sale"
)

func TestCartsAndPresales(t *testing.T) {
	t.Parallel()
	runScenarios(t, startSystem(t), map[string]scenario{
		"concurrent carts":        checkConcurrentCartsShareQuotas,
		"invalid carts":           checkInvalidCartsNameTheItem,
		"invalid documents":       checkInvalidQuotaDocumentsNameTheField,
		"repeated cart":           checkRepeatedCartAndAmounts,
		"add-ons":                 checkAddOnsAndItemLimits,
		"late payment":            checkLateCartPayment,
		"waitlist groups":         checkSundaySellsWhileWeekendWaits,
		"group head":              checkGroupHeadIsNotStarved,
		"paced checkout":          checkPacedCartCheckout,
		"quota wave":              checkQuotaWaveServesCarts,
		"waitlist after sell-out": checkRefundGoesToWaitlist,
		"ranked choices":          checkRankedChoicesFollowVerifiedRanking,
		"presale claim":           checkPresaleByClaimWithCap,
		"presale list":            checkPresaleByInvitationList,
		"presale captcha":         checkCaptchaAndCouponDuringPresale,
	})
}

func checkConcurrentCartsShareQuotas(t *testing.T, c *client, saleID string) {
	const stock = 40
	s := newSaleClient(c, saleID)
	s.putSale(saleID, newCartSale(stock, stock, nil))
	carts := []struct {
		body             object
		saturday, sunday int
	}{
		{buildCartBody("weekend*2", "shirt"), 2, 2},
		{buildCartBody("sat-pass", "sun-pass*2", "weekend"), 2, 3},
		{buildCartBody("vip", "sat-pass*3"), 4, 1},
		{object{"item": "sat-pass"}, 1, 0},
		{object{"item": "sun-pass"}, 0, 1},
	}
	saturdayUnits, sundayUnits := 0, 0
	for i, r := range runConcurrently(100, func(i int) *apiResponse {
		return s.postOrder(saleID, formatBuyerID(i), carts[i%len(carts)].body)
	}) {
		if r.status == http.StatusAccepted {
			s.expectBuyerView(r.Buyer, r.ID, sale.Held)
			saturdayUnits, sundayUnits = saturdayUnits+carts[i%len(carts)].saturday, sundayUnits+carts[i%len(carts)].sunday
		} else if r.Item == "" || (r.Code != "all_held" && r.Code != "insufficient_stock") {
			t.Fatalf("expected 202, or a stock error with an item, got %s", r)
		}
	}
	// The first cart fits while both quotas have two units. Which quota falls below that depends on the arrival order.
	if units := max(saturdayUnits, sundayUnits); units < stock-1 || units > stock {
		t.Fatalf("expected %d or %d units in one quota, got %d and %d", stock-1, stock, saturdayUnits, sundayUnits)
	}
	s.expectQuotaUnits(saturdayUnits, 0, sundayUnits, 0)
}

func checkInvalidCartsNameTheItem(t *testing.T, c *client, saleID string) {
	s := newSaleClient(c, saleID)
	s.putSale(saleID, newCartSale(1, 9, nil))
	for _, test := range []struct {
		body               object
		status             int
		code, item, detail string
	}{
		{buildCartBody("weekend", "hat"), 404, "not_found", "hat", "no item hat"},
		{buildCartBody("weekend!members"), 404, "not_found", "weekend!members", "no item"},
		{buildCartBody("weekend", "shirt", "weekend"), 400, "invalid_request", "weekend", "line_items[2] repeats"},
		{buildCartBody("weekend", "shirt*0"), 400, "invalid_request", "shirt", "line_items[1].quantity"},
		{buildCartBody("weekend", "shirt", "vip", "sun-pass"), 400, "invalid_request", "sun-pass", "max_line_items is 3"},
		{buildCartBody(listBuyerIDs(11)...), 400, "invalid_request", formatBuyerID(10), "line_items[10]"},
		{buildCartBody("group*2"), 400, "invalid_request", "group", "min_quantity, 3"},
		{buildCartBody(), 400, "invalid_request", "", "line_items must be an array"},
		{object{"item": "vip", "line_items": []object{{"item": "vip"}}}, 400, "invalid_request", "", "combined"},
		{object{"choices": []object{{"item": "vip"}}}, 400, "invalid_request", "", "draw"},
		{object{"choices": slices.Repeat([]object{{"item": "vip"}}, 6)}, 400, "invalid_request", "vip", "choices[5]"},
		{buildCartBody("sun-pass", "sat-pass*2"), 409, "insufficient_stock", "sat-pass", ""},
		{buildCartBody("sat-pass", "weekend"), 409, "insufficient_stock", "weekend", ""},
	} {
		s.postOrder(saleID, "ann", test.body).expectItemProblem(test.status, test.code, test.item).expectDetail(test.detail)
	}
	assertEqual(t, "orders", s.waitForAudit(saleID).Orders, 0)

	// An edit applies to the next request, although the edge's catalog may not have polled since.
	s.callAdminAPI(http.MethodPut, s.path, newCartSale(9, 9, object{"max_line_items": 4})).expectStatus(http.StatusOK)
	s.postOrder(saleID, "ann", buildCartBody("weekend", "shirt", "vip", "sun-pass")).expectStatus(http.StatusAccepted)
}

func checkInvalidQuotaDocumentsNameTheField(_ *testing.T, c *client, saleID string) {
	s := newSaleClient(c, saleID)
	s.putSale(saleID, newCartSale(5, 5, nil))
	s.submitOrder("ann", buildCartBody("weekend*2", "sat-pass"), sale.Held)
	putWithItemField := func(field string, value any) *apiResponse {
		doc := newCartSale(5, 5, nil)
		doc["items"].([]object)[2][field] = value
		return s.callAdminAPI(http.MethodPut, s.path, doc)
	}
	putWithItemField("quotas", []string{"sat", "mon"}).expectStatus(http.StatusBadRequest).
		expectDetail("items[2].quotas[1]")
	putWithItemField("requires", []string{"shirt"}).expectStatus(http.StatusBadRequest).expectDetail("requires")
	putWithItemField("quotas", []string{"sat"}).expectStatus(http.StatusConflict).expectDetail("weekend")
	s.callAdminAPI(http.MethodPut, s.path, newCartSale(2, 5, nil)).expectStatus(http.StatusConflict).expectDetail("sat")
	s.expectQuotaUnits(3, 0, 2, 0)
}

func checkRepeatedCartAndAmounts(t *testing.T, c *client, saleID string) {
	s := newSaleClient(c, saleID)
	s.putSale(saleID, newCartSale(9, 9, nil))
	s.callCoupon(http.MethodPut, saleID, "TEN", object{"amount_off": "10.00", "uses": 1}).
		expectStatus(http.StatusCreated)
	body := copyWithFields(buildCartBody("weekend*2", "shirt"), object{"coupon": "TEN"})
	var claim, cancelled sale.OrderView
	s.postOrder(saleID, "ann", body, "Idempotency-Key", "k").expectStatus(http.StatusAccepted).decodeJSON(&claim)
	assertEqual(t, "claim", fmt.Sprint(claim.Item, claim.LineItems), "[{weekend 2   0} {shirt 1   0}]")
	orderID := claim.ID.String()
	order := s.expectBuyerView("ann", orderID, sale.Held)
	assertEqual(t, "line items", fmt.Sprint(order.LineItems), "[{weekend 2 100.00 190.91 0} {shirt 1 20.00 19.09 0}]")

	assertEqual(t, "id", s.postOrder(saleID, "ann", buildCartBody("shirt", "weekend*2")).
		expectStatus(http.StatusOK).ID, orderID)
	s.postOrder(saleID, "ann", buildCartBody("weekend*2", "shirt*2")).expectStatus(http.StatusConflict, "conflict")
	s.payByCard(orderID)
	s.refundLineItems(order, "re_1", "weekend")
	assertEqual(t, "refunded_total", s.expectBuyerView("ann", orderID, sale.Paid).RefundedTotal, "95.46")
	assertEqual(t, "id", s.postOrder(saleID, "ann", body, "Idempotency-Key", "k").expectStatus(http.StatusOK).ID, orderID)
	otherBody := copyWithFields(body, buildCartBody("weekend*2", "shirt*2"))
	s.postOrder(saleID, "ann", otherBody, "Idempotency-Key", "k").expectStatus(http.StatusConflict).
		expectDetail("Idempotency")

	second := s.submitOrder("ann", buildCartBody("sat-pass", "sun-pass*2"), sale.Held)
	s.cancelAsBuyer(saleID, "ann", second.ID.String()).expectStatus(http.StatusOK, "cancelled").decodeJSON(&cancelled)
	expected := s.expectBuyerView("ann", second.ID.String(), sale.Cancelled)
	assertEqual(t, "response to the cancellation", formatBuyerFields(cancelled), formatBuyerFields(expected))
	var list struct{ Orders []sale.OrderView }
	s.sendAs("ann", http.MethodGet, s.path+"/orders", nil).expectStatus(http.StatusOK).decodeJSON(&list)
	assertEqual(t, "second order in the list", formatBuyerFields(list.Orders[1]), formatBuyerFields(expected))
	s.expectQuotaUnits(0, 1, 0, 1)
}

func checkAddOnsAndItemLimits(_ *testing.T, c *client, saleID string) {
	s := newSaleClient(c, saleID)
	s.putSale(saleID, newCartSale(9, 9, nil))
	expectRejection := func(code, item, detail string, lineItems ...string) {
		s.t.Helper()
		s.postOrder(saleID, "ann", buildCartBody(lineItems...)).
			expectItemProblem(http.StatusConflict, code, item).expectDetail(detail)
	}
	expectRejection("requirement_not_met", "shirt", "weekend, vip", "sat-pass", "shirt")
	expectRejection("limit_reached", "vip", "2 of item vip", "vip*3")
	expectRejection("limit_reached", "sun-pass", "limit_per_buyer", "weekend*3", "sun-pass*2")

	order := s.submitOrder("ann", buildCartBody("shirt*2", "weekend*4"), sale.Held)
	s.payByCard(order.ID.String())
	s.expectBuyerView("ann", order.ID.String(), sale.Paid)
	expectRejection("limit_reached", "shirt", "3 of item shirt", "shirt*2")
	s.submitOrder("ann", object{"item": "shirt"}, sale.Held)
}

func checkLateCartPayment(_ *testing.T, c *client, saleID string) {
	s := newSaleClient(c, saleID)
	s.putSale(saleID, newCartSale(2, 4, object{"hold_seconds": 1}))
	first := s.submitOrder("ann", buildCartBody("sun-pass", "weekend*2"), sale.Expired)
	second := s.submitOrder("bob", buildCartBody("sun-pass", "sat-pass"), sale.Expired)
	s.payByCard(second.ID.String())
	s.payOrder(first.ID.String(), "late").expectItemProblem(http.StatusConflict, "insufficient_stock", "weekend")
	s.expectBuyerView("bob", second.ID.String(), sale.Paid)
	s.expectQuotaUnits(0, 1, 0, 1)
}

// TestCartsAndPresalesWithRedisFaults has its own system, because it counts Redis's commands and then kills Redis.
func TestCartsAndPresalesWithRedisFaults(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	s, presale := newSaleClient(sys.client, "passes"), newSaleClient(sys.client, "presale")
	waitlist := newSaleClient(sys.client, "waitlist")
	s.putSale(s.id, newCartSale(2, 20, object{"fallback_percent": 100}))
	presale.putSale(presale.id, newPresaleDocument(4, object{"fallback_percent": 100}))
	waitlist.putSale(waitlist.id, newCartSale(1, 9, object{"waiting_list": true}))
	paid := s.submitOrder("ann", buildCartBody("weekend*2", "shirt*2"), sale.Held)
	s.payByCard(paid.ID.String())
	s.refundLineItems(paid, "re_1", "shirt")
	s.expectBuyerView("ann", paid.ID.String(), sale.Paid)
	holder := waitlist.submitOrder("ann", object{"item": "sat-pass"}, sale.Held)
	waiter := waitlist.submitOrder("bob", buildCartBody("weekend", "shirt"), sale.Waiting)
	sys.expectRejectedFromMemory(s.id, buildCartBody("sun-pass", "weekend", "shirt"), "sold_out", "weekend")
	sys.expectRejectedFromMemory(presale.id, buildCartBody("weekend", "shirt"), "not_open", "")

	sys.redis.Kill()
	// Until the status cache expires and the circuit breaker opens, a response can be stale or 503.
	postUntil := func(status int, code string, post func() *apiResponse) (r *apiResponse) {
		t.Helper()
		waitUntil(t, func() error {
			r = post()
			return r.checkStatus(status, code)
		})
		return r
	}
	postCart := func(buyer string, lineItems ...string) func() *apiResponse {
		return func() *apiResponse { return s.postOrder(s.id, buyer, buildCartBody(lineItems...)) }
	}
	postAsMember := func(buyer string, lineItems ...string) func() *apiResponse {
		return func() *apiResponse { return presale.postAsMember(buyer, "members", buildCartBody(lineItems...)) }
	}
	fallbackOrder := postUntil(http.StatusCreated, "held", postCart("bob", "sun-pass", "group*3"))
	assertEqual(t, "total", s.expectBuyerView("bob", fallbackOrder.ID, sale.Held).Total, "180.00")
	postUntil(http.StatusOK, "held", postCart("bob", "group*3", "sun-pass"))
	assertEqual(t, "item", postUntil(409, "sold_out", postCart("cat", "sun-pass", "sat-pass")).Item, "sat-pass")
	assertEqual(t, "item", postUntil(409, "requirement_not_met", postCart("cat", "sun-pass", "shirt")).Item, "shirt")
	postUntil(409, "limit_reached", postCart("ann", "shirt*3")).expectDetail("3 of item shirt")
	memberOrder := postUntil(http.StatusCreated, "held", postAsMember("ann", "weekend*3", "shirt"))
	postUntil(409, "not_open", postAsMember("bob", "weekend*2"))
	postUntil(409, "not_open", func() *apiResponse { return presale.postOrder(presale.id, "cat", buildCartBody("vip")) })

	sys.consumer.Stop()
	sys.restartServer(sys.redis)
	sys.callRedis("FLUSHALL")
	sys.consumer.start()
	for _, saleID := range []string{s.id, presale.id, waitlist.id} {
		sys.waitForAudit(saleID)
	}
	assertEqual(t, "refunded_total", s.expectBuyerView("ann", paid.ID.String(), sale.Paid).RefundedTotal, "20.00")
	assertEqual(t, "presale", presale.expectBuyerView("ann", memberOrder.ID, sale.Held).Presale, "members")
	s.waitForWaitlistOrder(waitlist.id, "bob", isAtPosition(1))
	postUntil(409, "limit_reached", postCart("ann", "shirt*3"))
	postUntil(409, "not_open", postAsMember("bob", "weekend*2"))
	s.leaveWaitlist(waitlist.id, "ann", holder.ID.String())
	waitlist.expectBuyerView("bob", waiter.ID.String(), sale.Held)
	s.expectQuotaUnits(0, 2, 4, 2)
	for _, saleID := range []string{s.id, presale.id, waitlist.id} {
		sys.waitForAudit(saleID)
	}
}
