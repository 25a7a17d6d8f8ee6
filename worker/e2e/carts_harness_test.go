package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"seckill/worker/internal/domain/sale"
)

// newCartSale returns an open sale of passes that share the quotas sat and sun, with fields overridden.
func newCartSale(saturdayStock, sundayStock int, fields object) object {
	return copyWithFields(newSaleWithFields(0, object{
		"limit_per_buyer": 4, "max_line_items": 3,
		"quotas": []object{{"id": "sat", "stock": saturdayStock}, {"id": "sun", "stock": sundayStock}},
		"items": []object{
			{"id": "sat-pass", "name": "Saturday", "price": "60.00", "quotas": []string{"sat"}},
			{"id": "sun-pass", "name": "Sunday", "price": "60.00", "quotas": []string{"sun"}},
			{"id": "weekend", "name": "Weekend", "price": "100.00", "quotas": []string{"sat", "sun"}},
			{
				"id": "vip", "name": "VIP", "price": "250.00", "quotas": []string{"sat", "sun"}, "stock": 5,
				"limit_per_buyer": 2,
			},
			{"id": "group", "name": "Group", "price": "40.00", "quotas": []string{"sun"}, "min_quantity": 3},
			{
				"id": "shirt", "name": "T-shirt", "price": "20.00", "stock": 1000,
				"requires": []string{"weekend", "vip"}, "limit_per_buyer": 3,
			},
		},
	}), fields)
}

// buildCartBody returns an order request for line items in the form "ITEM" or "ITEM*QUANTITY".
func buildCartBody(lineItems ...string) object {
	elements := make([]object, len(lineItems))
	for i, text := range lineItems {
		item, quantity, hasQuantity := strings.Cut(text, "*")
		elements[i] = object{"item": item}
		if hasQuantity {
			elements[i]["quantity"], _ = strconv.Atoi(quantity) // a typing error becomes 0, which the edge rejects
		}
	}
	return object{"line_items": elements}
}

// submitOrder repeats a purchase until it is accepted, and returns expectBuyerView for state.
func (s saleClient) submitOrder(buyer string, body object, state sale.State) sale.OrderView {
	s.t.Helper()
	return s.expectBuyerView(buyer, s.reserveWithRetry(s.id, buyer, body).ID, state)
}

// expectBuyerView waits until the order is in state, and until the edge returns the same fields for it as the admin
// API. It returns the admin API's view.
func (s saleClient) expectBuyerView(buyer, orderID string, state sale.State) sale.OrderView {
	s.t.Helper()
	expected := s.waitForOrderState(orderID, state)
	waitUntil(s.t, func() error {
		r := s.sendAs(buyer, http.MethodGet, s.path+"/result?order="+orderID, nil)
		if err := r.checkStatus(http.StatusOK, string(state)); err != nil {
			return err
		}
		var actual sale.OrderView
		r.decodeJSON(&actual)
		if formatBuyerFields(actual) != formatBuyerFields(expected) {
			return fmt.Errorf("expected %s, got %s", formatBuyerFields(expected), r)
		}
		return nil
	})
	return expected
}

func formatBuyerFields(v sale.OrderView) string {
	encoded, err := json.Marshal([]any{
		v.Item, v.Quantity, v.LineItems, v.Total, v.RefundedTotal, v.Choice, v.Presale, v.RejectedItem, v.Reason,
	})
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// expectItemProblem ends the test unless the response is a problem with status, code and item.
func (r *apiResponse) expectItemProblem(status int, code, item string) *apiResponse {
	r.t.Helper()
	assertEqual(r.t, "item of "+r.String(), r.expectStatus(status, code).Item, item)
	return r
}

// expectQuotaUnits checks the held and the paid units of sat and then of sun.
func (s saleClient) expectQuotaUnits(saturdayHeld, saturdayPaid, sundayHeld, sundayPaid int) {
	s.t.Helper()
	quotas := s.getAdminSale(s.id).Quotas
	assertEqual(s.t, "held and paid units of sat and sun",
		[4]int{quotas[0].Held, quotas[0].Paid, quotas[1].Held, quotas[1].Paid},
		[4]int{saturdayHeld, saturdayPaid, sundayHeld, sundayPaid})
}

func (s saleClient) refundLineItems(order sale.OrderView, reference string, lineItems ...string) {
	s.t.Helper()
	body := copyWithFields(buildCartBody(lineItems...), object{"reference": reference})
	s.postOrderAction(order.ID.String(), "refunds", body).expectStatus(http.StatusOK)
}

// expectRejectedFromMemory checks that new buyers who send body get code and item, and that Redis sees few of them.
func (s *system) expectRejectedFromMemory(saleID string, body object, code, item string) {
	s.t.Helper()
	const requestCount = 200
	// The reserve script calls MGET once. Sequential requests are never batched, so each would be one call.
	const counterLabel = "cmdstat_mget:calls="
	initialCount := s.getRedisCounter(counterLabel)
	for i := range requestCount {
		s.postOrder(saleID, fmt.Sprint("loser-", i), body).expectItemProblem(http.StatusConflict, code, item)
	}
	if callCount := s.getRedisCounter(counterLabel) - initialCount; callCount > requestCount/4 {
		s.t.Fatalf("expected at most %d of %d requests to reach Redis, got %d", requestCount/4, requestCount, callCount)
	}
}
