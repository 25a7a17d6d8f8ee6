package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

func checkCouponTotals(t *testing.T, api *client, saleID string) {
	for i, testCase := range []struct {
		currency, price string
		terms           object
		expectedTotal   string // for a quantity of 3
	}{
		{"EUR", "19.99", object{"percent_off": 12.5}, "52.47"},
		{"EUR", "0.10", object{"amount_off": "5"}, "0.00"},
		{"JPY", "1005", object{"percent_off": "10"}, "2713"},
		{"KWD", "1.255", object{"amount_off": "0.006"}, "3.759"},
	} {
		if i > 0 {
			saleID += "-"
		}
		doc := newSaleWith(3, "limit_per_buyer", 3)
		doc["currency"], doc["items"].([]object)[0]["price"] = testCase.currency, testCase.price
		testCase.terms["uses"] = 1
		api.putSale(saleID, doc)
		api.callCoupon(http.MethodPut, saleID, "Launch", testCase.terms).expectStatus(http.StatusCreated)
		orderRequest := object{"item": defaultItemID, "quantity": 3, "coupon": " launch "}
		orderID := api.reserveWithRetry(saleID, "alice", orderRequest).ID
		assertEqual(t, "total at the edge", api.waitForResult(saleID, "alice", "held").Total, testCase.expectedTotal)
		assertEqual(t, "total in the admin API", api.waitForOrderState(orderID, sale.Held).Total, testCase.expectedTotal)
	}
}

func checkCouponUseLimit(t *testing.T, api *client, saleID string) {
	const buyerCount, maxUses = 12, 3
	api.putSale(saleID, newOpenSale(buyerCount))
	api.callCoupon(http.MethodPut, saleID, "TEN", object{"amount_off": "10.001", "uses": maxUses}).
		expectStatus(http.StatusBadRequest).expectDetail("decimals")
	api.callCoupon(http.MethodPut, saleID, "TEN", object{"amount": "10", "uses": maxUses}).
		expectStatus(http.StatusBadRequest).expectDetail("amount_off")
	api.callCoupon(http.MethodPut, saleID, "TEN", object{"amount_off": "10", "uses": maxUses}).
		expectStatus(http.StatusCreated)
	api.callAdminAPI(http.MethodPut, "/v1/sales/"+saleID, newSaleWith(buyerCount, "currency", "JPY")).
		expectStatus(http.StatusConflict).expectDetail("coupon TEN")

	codes, outcomes := []string{"ten", "ten", "优惠", ""}, map[string]int{}
	var discountedOrderID string
	for _, response := range runConcurrently(buyerCount, func(i int) *apiResponse {
		return api.postOrder(saleID, formatBuyerID(i), object{"item": defaultItemID, "coupon": codes[i%4]})
	}) {
		order := api.waitForOrderState(response.expectStatus(http.StatusAccepted).ID, sale.Held, sale.Rejected)
		outcomes[order.Total+string(order.Reason)]++
		if order.Total == "119.00" {
			discountedOrderID = response.ID
		}
	}
	assertEqual(t, "outcomes", fmt.Sprint(outcomes), "map[119.00:3 129.00:3 coupon_unknown:3 coupon_used_up:3]")
	api.expectUnits(saleID, 6, 6, 0)

	api.callCoupon(http.MethodDelete, saleID, "ten", nil).expectStatus(http.StatusConflict)
	api.callCoupon(http.MethodPut, saleID, "ten", object{"amount_off": "10", "uses": maxUses - 1}).
		expectStatus(http.StatusConflict)
	storedCoupon := api.callCoupon(http.MethodGet, saleID, "ten", nil).expectStatus(http.StatusOK).body
	api.callCoupon(http.MethodPut, saleID, "ten", storedCoupon).expectStatus(http.StatusOK)
	api.postOrderAction(discountedOrderID, "cancel", nil).expectStatus(http.StatusOK)
	nextOrderID := api.reserveWithRetry(saleID, "next", object{"item": defaultItemID, "coupon": "TEN"}).ID
	assertEqual(t, "total with the released coupon use", api.waitForOrderState(nextOrderID, sale.Held).Total, "119.00")
	api.callCoupon(http.MethodPut, saleID, "A", object{"percent_off": 1, "uses": 1}).expectStatus(http.StatusCreated)
	var page adminapi.CouponPage
	api.callAdminAPI(http.MethodGet, "/v1/sales/"+saleID+"/coupons?after=a", nil).expectStatus(http.StatusOK).
		decodeJSON(&page)
	if len(page.Coupons) != 1 || page.Next != "TEN" ||
		page.Coupons[0].Used != maxUses || page.Coupons[0].AmountOff != "10.00" {
		t.Fatalf("expected only TEN, with amount_off 10.00 and %d uses, got %+v", maxUses, page)
	}
}

func checkCouponDeletionAfterHoldExpiry(_ *testing.T, api *client, saleID string) {
	api.putSale(saleID, newSaleWith(1, "hold_seconds", 1))
	api.callCoupon(http.MethodPut, saleID, "LEAKED", object{"percent_off": 90, "uses": 1}).expectStatus(http.StatusCreated)
	orderID := api.reserveWithRetry(saleID, "alice", object{"item": defaultItemID, "coupon": "LEAKED"}).ID
	api.waitForOrderState(orderID, sale.Expired)
	for range 2 {
		api.callCoupon(http.MethodDelete, saleID, "LEAKED", nil).expectStatus(http.StatusNoContent)
	}
	api.callCoupon(http.MethodGet, saleID, "LEAKED", nil).expectStatus(http.StatusNotFound)
	api.payOrder(orderID, "card").expectStatus(http.StatusConflict).expectDetail("coupon")
}
