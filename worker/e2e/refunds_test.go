package e2e

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

func TestAdminAPIWithQuotasAndRefunds(t *testing.T) {
	t.Parallel()
	receiver, withWebhooks := startWebhookReceiver(t)
	runScenarios(t, startSystem(t, withWebhooks), map[string]scenario{
		"refunds sum to the total": checkRefundsSumToTotal,
		"concurrent refunds":       checkConcurrentRefunds,
		"invalid refunds":          checkInvalidRefunds,
		"quota stock":              checkQuotaStock,
		"conflicting quota edits":  checkConflictingQuotaEdits,
		"quota report and history": checkQuotaReportAndHistory,
		"cart export":              checkCartExport,
		"cart commands":            checkCartCommands,
		"refund webhook and feed": func(t *testing.T, c *client, saleID string) {
			checkRefundWebhookAndFeed(t, createFestival(c, saleID), receiver)
		},
	})
}

// newFestivalSale returns a document whose prices do not divide evenly after a discount. The caller may modify it.
func newFestivalSale() object {
	bothDays := []string{"sat", "sun"}
	return newSaleWithFields(0, object{
		"limit_per_buyer": 6, "max_line_items": 3,
		"quotas": []object{{"id": "sat", "name": "Saturday", "stock": 10}, {"id": "sun", "name": "Sunday", "stock": 8}},
		"items": []object{
			{"id": "day", "name": "Day pass", "price": "10.00", "quotas": []string{"sat"}},
			{"id": "weekend", "name": "Weekend pass", "price": "33.33", "quotas": bothDays},
			{"id": "vip", "name": "VIP pass", "price": "50.00", "quotas": bothDays, "stock": 20},
			{"id": "shirt", "name": "T-shirt", "price": "7.77", "stock": 5, "requires": []string{"weekend"}},
		},
	})
}

func createFestival(c *client, saleID string) saleClient {
	c.t.Helper()
	c.putSale(saleID, newFestivalSale())
	c.callCoupon(http.MethodPut, saleID, "TEN", object{"amount_off": "10.00", "uses": 5}).expectStatus(http.StatusCreated)
	return newSaleClient(c, saleID)
}

// payFestivalCart buys 3 weekend passes and 2 shirts with the coupon: 91.34 and 14.19, or 105.53 in total.
func (s saleClient) payFestivalCart(buyer string) (orderID string) {
	s.t.Helper()
	lineItems := []object{{"item": "weekend", "quantity": 3}, {"item": "shirt", "quantity": 2}}
	orderID = s.placeOrder(buyer, object{"line_items": lineItems, "coupon": "TEN"}, "held").ID
	s.payByCard(orderID)
	return orderID
}

func (c *client) postRefund(orderID, reference, item string, quantity int, headers ...string) *apiResponse {
	c.t.Helper()
	body := object{"reference": reference, "line_items": []object{{"item": item, "quantity": quantity}}}
	return c.postOrderAction(orderID, "refunds", body, headers...)
}

func (r *apiResponse) decodeOrderView() (view sale.OrderView) {
	r.t.Helper()
	r.expectStatus(http.StatusOK).decodeJSON(&view)
	return view
}

func (s saleClient) expectAvailableByQuota(expected string) {
	s.t.Helper()
	var parts []string
	for _, quota := range s.getAdminSale(s.id).Quotas {
		parts = append(parts, fmt.Sprint(quota.ID, "=", quota.Available))
	}
	assertEqual(s.t, "available units by quota", strings.Join(parts, " "), expected)
}

func checkRefundsSumToTotal(t *testing.T, c *client, saleID string) {
	s := createFestival(c, saleID)
	orderID := s.payFestivalCart("alice")
	s.expectAvailableByQuota("sat=7 sun=5")
	for i, step := range []struct {
		item                     string
		quantity                 int
		refundedTotal, available string
		state                    sale.State
	}{
		{"weekend", 1, "30.45", "sat=8 sun=6", sale.Paid},
		{"shirt", 1, "37.55", "sat=8 sun=6", sale.Paid},
		{"weekend", 2, "98.44", "sat=10 sun=8", sale.Paid},
		{"shirt", 1, "105.53", "sat=10 sun=8", sale.Cancelled},
	} {
		reference := fmt.Sprint("refund-", i)
		order := s.postRefund(orderID, reference, step.item, step.quantity).decodeOrderView()
		assertEqual(t, "refunded_total", order.RefundedTotal, step.refundedTotal)
		assertEqual(t, "total", order.Total, "105.53")
		assertEqual(t, "state", order.State, step.state)
		repeated := s.postRefund(orderID, reference, step.item, step.quantity).expectStatus(http.StatusOK)
		assertEqual(t, "version after a repeat", repeated.Version, order.Version)
		assertEqual(t, adminapi.ChangedHeader, repeated.header.Get(adminapi.ChangedHeader), "false")
		s.expectAvailableByQuota(step.available)
	}
	assertEqual(t, "reason", s.waitForOrder("alice", orderID, "cancelled").Reason, "refunded")
	s.postRefund(orderID, "refund-4", "shirt", 1).expectStatus(http.StatusConflict).expectDetail("only a paid order")
	var coupon adminapi.Coupon
	s.callCoupon(http.MethodGet, saleID, "TEN", nil).decodeJSON(&coupon)
	assertEqual(t, "coupon uses", coupon.Used, 0)
}

func checkConcurrentRefunds(t *testing.T, c *client, saleID string) {
	s := createFestival(c, saleID)
	orderID := s.payFestivalCart("alice")
	expectOutcomes(t, runConcurrently(12, func(int) *apiResponse {
		return s.postRefund(orderID, "same", "weekend", 1)
	}), map[string]int{"200": 12})
	s.expectAvailableByQuota("sat=8 sun=6")
	expectOutcomes(t, runConcurrently(12, func(i int) *apiResponse {
		return s.postRefund(orderID, fmt.Sprint("distinct-", i), "weekend", 1)
	}), map[string]int{"200": 2, "409 conflict": 10})
	s.expectAvailableByQuota("sat=10 sun=8")
	assertEqual(t, "refunded_total", s.waitForOrderState(orderID, sale.Paid).RefundedTotal, "91.34")

	cancelled := s.postOrderAction(orderID, "cancel", object{"refund": true}).decodeOrderView()
	assertEqual(t, "refunded_total after a full refund", cancelled.RefundedTotal, "105.53")
	s.expectAvailableByQuota("sat=10 sun=8")
}

func checkInvalidRefunds(t *testing.T, c *client, saleID string) {
	s := createFestival(c, saleID)
	orderID := s.payFestivalCart("alice")
	postLineItems := func(lineItems string) *apiResponse {
		return s.postOrderAction(orderID, "refunds", `{"reference": "r", "line_items": `+lineItems+`}`)
	}
	for lineItems, expectedDetail := range map[string]string{
		`[]`:                                     "line_items: must list 1 to 10",
		`[{"item": "shirt"}, {"item": "day"}]`:   `line_items[1].item: the order has no item "day"`,
		`[{"item": "shirt"}, {"item": "shirt"}]`: `line_items[1].item: "shirt" is listed twice`,
		`[{"item": "shirt", "quantity": 0}]`:     "line_items[0].quantity: must be from 1",
		`[{"item": "shirt", "quantity": "1"}]`:   "line_items[0].quantity: must be of type int",
		`[{"item": "shirt", "units": 2}]`:        "line_items[0].units: is an unknown field",
		`[{"quantity": 1}]`:                      "line_items[0].item:",
	} {
		postLineItems(lineItems).expectStatus(http.StatusBadRequest).expectDetail(expectedDetail)
	}
	s.postRefund(orderID, "", "shirt", 1).expectStatus(http.StatusBadRequest).expectDetail("reference")
	s.postRefund(strings.Repeat("0", 32), "r", "shirt", 1).expectStatus(http.StatusNotFound)
	excessive := postLineItems(`[{"item": "weekend"}, {"item": "shirt", "quantity": 3}]`).expectStatus(http.StatusConflict)
	excessive.expectDetail("2 remain")
	assertEqual(t, "the problem's item", excessive.Item, "shirt")
	s.expectAvailableByQuota("sat=7 sun=5")

	order := postLineItems(`[{"item": "weekend"}]`).decodeOrderView()
	assertEqual(t, "the default quantity", order.LineItems[0].RefundedQuantity, 1)
	s.postRefund(orderID, "r", "weekend", 2).expectStatus(http.StatusConflict).expectDetail("other line items")
	heldID := s.placeOrder("bob", object{"item": "day"}, "held").ID
	s.postRefund(heldID, "r", "day", 1).expectStatus(http.StatusConflict).expectDetail("the order is held")
}

func checkRefundWebhookAndFeed(t *testing.T, s saleClient, receiver *webhookReceiver) {
	const buyer = "notified-buyer" // the receiver keys the orders of all scenarios by buyer
	orderID := s.payFestivalCart(buyer)
	cursor := s.getOrderFeed(s.id, "").Next
	for _, item := range []string{"weekend", "shirt"} {
		order := s.postRefund(orderID, "refund-"+item, item, 1).decodeOrderView()
		page := s.getOrderFeed(s.id, fmt.Sprint("after=", cursor))
		if !reflect.DeepEqual(page.Orders, []sale.OrderView{order}) {
			t.Fatalf("expected %+v in the feed after version %d, got %+v", order, cursor, page.Orders)
		}
		cursor = page.Next
		waitUntil(t, func() error {
			receiver.Lock()
			defer receiver.Unlock()
			if !reflect.DeepEqual(receiver.orders[buyer], order) {
				return fmt.Errorf("expected a webhook with %+v, got %+v", order, receiver.orders[buyer])
			}
			return nil
		})
	}
}
