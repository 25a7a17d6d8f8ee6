package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
)

// releasedState is what the release stored, as its API returned it.
type releasedState struct {
	// orderIDs is keyed by buyer, and responses by the path of a GET on the admin API.
	orderIDs  map[string]string
	responses map[string]object
	drawFile  object
}

const drawEntrantCount = 4

func TestUpgradePreservesReleasedState(t *testing.T) {
	t.Parallel()
	previousReleaseStack := releasedStack{newUpStack(t, buildRelease(t), t.TempDir())}
	previousReleaseStack.start()
	state := writeReleasedState(previousReleaseStack)
	writeUncommittedClaims(previousReleaseStack, state.orderIDs)
	releasedToken, releasedPIDs := previousReleaseStack.signToken("held"), listProcessTree(t, previousReleaseStack.Pid())
	// A clean stop would commit the claims.
	previousReleaseStack.Kill()
	waitForExit(t, releasedPIDs)

	upgradedStack := newUpStack(t, getBinaryPath(t), previousReleaseStack.dir)
	upgradedStack.start()
	for path, expected := range state.responses {
		var actual object
		upgradedStack.callAdminAPI(http.MethodGet, path, nil).expectStatus(http.StatusOK).decodeJSON(&actual)
		expectSubset(t, path, expected, actual)
	}
	for saleID, buyers := range map[string]map[string]string{
		"main":    {"paid": "paid", "held": "held", "waiting": "waiting", "refunded": "cancelled"},
		"queued":  {"in-rabbitmq": "held"},
		"pending": {"in-both": "held", "in-redis": "held"},
	} {
		for buyer, expectedState := range buyers {
			if order := upgradedStack.waitForResult(saleID, buyer, expectedState); order.ID != state.orderIDs[buyer] {
				t.Errorf("%s: expected order %s, got %s", buyer, state.orderIDs[buyer], order)
			}
		}
	}
	upgradedStack.getPath("/v1/sales/main/result", "Authorization", "Bearer "+releasedToken).
		expectStatus(http.StatusOK, "held")
	drawFile := upgradedStack.getPath("/v1/sales/drawn/draw").expectStatus(http.StatusOK)
	var actualDrawFile object
	drawFile.decodeJSON(&actualDrawFile)
	expectSubset(t, "draw file", state.drawFile, actualDrawFile)
	if output, err := runDrawVerify(t, drawFile.body); err != nil {
		t.Errorf("expected the release's draw file to verify, got %s", output)
	}
	checkLineItems(upgradedStack, state.orderIDs)
	checkPartialRefund(upgradedStack, state.orderIDs)
	checkSalesContinue(upgradedStack, state.orderIDs)
	for saleID, expected := range map[string]int{
		"main": 4, "drawn": drawEntrantCount, "undrawn": drawEntrantCount, "queued": 1, "pending": 2, "invited": 1,
		"family": 2,
	} {
		if orderCount := upgradedStack.waitForAudit(saleID).Orders; orderCount != expected {
			t.Errorf("sale %s: expected %d orders, got %d", saleID, expected, orderCount)
		}
	}
}

func writeReleasedState(oldStack releasedStack) releasedState {
	oldStack.t.Helper()
	drawFields := object{"waiting_list": true, "draw_at": time.Now().Add(30 * time.Minute)}
	documents := map[string]object{}
	for saleID, fields := range map[string]object{
		"main": {"waiting_list": true}, "drawn": drawFields, "undrawn": drawFields,
		"queued": nil, "pending": nil, "invited": {"invite_only": true},
		"family": {"waiting_list": true, "limit_per_buyer": 2},
	} {
		documents[saleID] = newOpenSale(2)
		maps.Copy(documents[saleID], fields)
		oldStack.callAdmin(http.MethodPut, "/v1/sales/"+saleID, documents[saleID])
	}
	oldStack.callAdmin(http.MethodPut, "/v1/sales/main/coupons/SAVE10", object{"percent_off": "10", "uses": 3})
	oldStack.callAdmin(http.MethodPut, "/v1/sales/pending/coupons/LESS", object{"amount_off": "29.00", "uses": 1})
	oldStack.callAdmin(http.MethodPut, "/v1/sales/family/coupons/ODD", object{"amount_off": "0.01", "uses": 1})
	oldStack.callAdmin(http.MethodPost, "/v1/sales/main/notice", object{"text": "Größe 42 秒杀"})
	oldStack.callAdmin(http.MethodPut, "/v1/sales/invited/invitations/Guest@Example.com", nil)
	oldStack.callAdmin(http.MethodPut, "/v1/lists/block/buyer/scalper", object{"note": "resale"})
	oldStack.callAdmin(http.MethodPut, "/v1/lists/block/ip/203.0.113.0%2F24",
		object{"expires_at": time.Now().Add(time.Hour)})
	oldStack.callAdmin(http.MethodPut, "/v1/lists/allow/ip/198.51.100.7", nil)

	orderIDs := map[string]string{}
	for _, buyer := range []string{"refunded", "paid"} {
		orderIDs[buyer] = oldStack.placeOrder("main", buyer, "SAVE10", "held")
		oldStack.callAdmin(http.MethodPost, "/v1/orders/"+orderIDs[buyer]+"/pay", object{"reference": "card-" + buyer})
	}
	oldStack.callAdmin(http.MethodPost, "/v1/orders/"+orderIDs["refunded"]+"/cancel", object{"refund": true})
	orderIDs["held"] = oldStack.placeOrder("main", "held", "", "held")
	orderIDs["waiting"] = oldStack.placeOrder("main", "waiting", "SAVE10", "waiting")
	orderIDs["parent"] = oldStack.submitOrder("family", "parent",
		object{"item": defaultItemID, "quantity": 2, "coupon": "ODD"}, "held")
	orderIDs["next-parent"] = oldStack.placeOrder("family", "next-parent", "", "waiting")
	// The pending wave keeps the payment from selling the item out, which would reject the waiting order.
	documents["family"] = copyWithItem(documents["family"],
		object{"waves": []object{{"at": time.Now().Add(50 * time.Minute), "stock": 1}}})
	oldStack.callAdmin(http.MethodPut, "/v1/sales/family", documents["family"])
	oldStack.callAdmin(http.MethodPost, "/v1/orders/"+orderIDs["parent"]+"/pay", object{"reference": "card-parent"})
	for i := range drawEntrantCount {
		orderIDs[formatBuyerID(i)] = oldStack.placeOrder("drawn", formatBuyerID(i), "", "waiting")
		oldStack.placeOrder("undrawn", formatBuyerID(i), "", "waiting")
	}
	documents["drawn"]["draw_at"] = time.Now()
	oldStack.callAdmin(http.MethodPut, "/v1/sales/drawn", documents["drawn"])
	waitUntil(oldStack.t, func() error {
		item := oldStack.callAdmin(http.MethodGet, "/v1/sales/drawn", nil)["items"].([]any)[0].(object)
		if item["held"] != 2.0 {
			return fmt.Errorf("expected 2 held units after the draw, got %v", item)
		}
		return nil
	})

	state := releasedState{orderIDs: orderIDs, responses: map[string]object{}}
	state.drawFile = oldStack.callEdge("anybody", http.MethodGet, "/v1/sales/drawn/draw", nil)
	paths := []string{
		"/v1/sales/main", "/v1/sales/drawn", "/v1/sales/undrawn", "/v1/sales/invited", "/v1/sales/main/coupons",
		"/v1/sales/invited/invitations", "/v1/lists/block/buyer", "/v1/lists/block/ip", "/v1/lists/allow/ip",
	}
	for _, orderID := range orderIDs {
		paths = append(paths, "/v1/orders/"+orderID)
	}
	for _, path := range paths {
		state.responses[path] = oldStack.callAdmin(http.MethodGet, path, nil)
	}
	return state
}

// writeUncommittedClaims leaves one claim only in RabbitMQ, one only in Redis, and one in both.
func writeUncommittedClaims(oldStack releasedStack, orderIDs map[string]string) {
	oldStack.t.Helper()
	oldStack.freezeChild("consumer")
	orderIDs["in-rabbitmq"] = oldStack.placeOrder("queued", "in-rabbitmq", "", "queued")
	orderIDs["in-both"] = oldStack.placeOrder("pending", "in-both", "", "queued")
	oldStack.waitForPublication(orderIDs["in-rabbitmq"])
	oldStack.waitForPublication(orderIDs["in-both"])
	oldStack.freezeChild("intake")
	orderIDs["in-redis"] = oldStack.placeOrder("pending", "in-redis", "LESS", "queued")
	oldStack.deleteRedisKeys("queued")
}

// checkLineItems checks the line item of each kind of order that the release stored, in the admin API and at the edge.
func checkLineItems(upgraded *upStack, orderIDs map[string]string) {
	upgraded.t.Helper()
	for buyer, testCase := range map[string]struct {
		saleID   string
		expected sale.LineItemView
	}{
		"held":     {"main", sale.LineItemView{Quantity: 1, UnitPrice: "129.00", Total: "129.00"}},
		"paid":     {"main", sale.LineItemView{Quantity: 1, UnitPrice: "129.00", Total: "116.10"}},
		"refunded": {"main", sale.LineItemView{Quantity: 1, UnitPrice: "129.00", Total: "116.10", RefundedQuantity: 1}},
		"waiting":  {"main", sale.LineItemView{Quantity: 1}},
		"parent":   {"family", sale.LineItemView{Quantity: 2, UnitPrice: "129.00", Total: "257.99"}},
		"in-redis": {"pending", sale.LineItemView{Quantity: 1, UnitPrice: "129.00", Total: "100.00"}},
	} {
		testCase.expected.Item = defaultItemID
		for _, response := range []*apiResponse{
			upgraded.callAdminAPI(http.MethodGet, "/v1/orders/"+orderIDs[buyer], nil),
			upgraded.getResult(testCase.saleID, buyer),
		} {
			var order sale.OrderView
			response.expectStatus(http.StatusOK).decodeJSON(&order)
			if !slices.Equal(order.LineItems, []sale.LineItemView{testCase.expected}) {
				upgraded.t.Errorf("expected the line item %+v, got %s", testCase.expected, response)
			}
		}
	}
}

// checkPartialRefund refunds a discounted order of the release unit by unit. Its waiting order gets the first unit.
func checkPartialRefund(upgraded *upStack, orderIDs map[string]string) {
	upgraded.t.Helper()
	upgraded.waitForResult("family", "next-parent", "waiting")
	for _, expected := range []struct{ state, refundedTotal string }{{"paid", "129.00"}, {"cancelled", "257.99"}} {
		var order sale.OrderView
		refund := object{"reference": expected.state, "line_items": []object{{"item": defaultItemID}}}
		upgraded.postOrderAction(orderIDs["parent"], "refunds", refund).expectStatus(http.StatusOK, expected.state).
			decodeJSON(&order)
		if order.RefundedTotal != expected.refundedTotal || order.Total != "257.99" {
			upgraded.t.Errorf("expected a refunded_total of %s out of 257.99, got %+v", expected.refundedTotal, order)
		}
		upgraded.waitForResult("family", "next-parent", "held")
	}
}

// checkSalesContinue checks that the stored lists, coupons, waitlist and draw entries still take effect.
func checkSalesContinue(upgradedStack *upStack, orderIDs map[string]string) {
	upgradedStack.t.Helper()
	upgradedStack.buyItem("invited", "scalper").expectStatus(http.StatusForbidden, "blocked")
	upgradedStack.buyItem("invited", "uninvited").expectStatus(http.StatusForbidden, "not_invited")
	upgradedStack.createHold("invited", "Guest@Example.com")
	upgradedStack.buyItem("main", "paid").expectStatus(http.StatusConflict, "limit_reached")
	upgradedStack.payOrder(orderIDs["paid"], "card-paid").expectStatus(http.StatusOK, "paid")
	upgradedStack.payOrder(orderIDs["paid"], "another").expectStatus(http.StatusConflict)

	upgradedStack.postOrderAction(orderIDs["held"], "cancel", nil).expectStatus(http.StatusOK, "cancelled")
	upgradedStack.waitForResult("main", "waiting", "held")
	for buyer, expectedTotal := range map[string]string{"waiting": "116.10", "in-redis": "100.00"} {
		order := upgradedStack.payOrder(orderIDs[buyer], "card").expectStatus(http.StatusOK, "paid")
		if order.Total != expectedTotal {
			upgradedStack.t.Errorf("expected a total of %s, got %s", expectedTotal, order)
		}
	}

	var document object
	upgradedStack.callAdminAPI(http.MethodGet, "/v1/sales/undrawn", nil).decodeJSON(&document)
	document["draw_at"] = time.Now()
	upgradedStack.putSale("undrawn", document)
	for i := range drawEntrantCount {
		upgradedStack.waitForWaitlistOrder("undrawn", formatBuyerID(i), func(order waitlistOrder) bool {
			return order.Rank > 0 && (order.State == "held") == (order.Rank <= 2)
		})
	}
}

// expectSubset checks that actual has every field of expected with the same value. It may have more fields.
func expectSubset(t *testing.T, path string, expected, actual any) {
	t.Helper()
	switch expected := expected.(type) {
	case object:
		actualObject, _ := actual.(object)
		for name, value := range expected {
			// A hold is extended by the downtime.
			isHoldField := expected["state"] == "held" && slices.Contains([]string{"expires_at", "updated_at"}, name)
			if !isHoldField && !slices.Contains([]string{"now", "version", "revision"}, name) {
				expectSubset(t, path+"."+name, value, actualObject[name])
			}
		}
	case []any:
		actualList, _ := actual.([]any)
		if len(actualList) != len(expected) {
			t.Errorf("%s: expected %v, got %v", path, expected, actual)
			return
		}
		for i := range expected {
			expectSubset(t, fmt.Sprintf("%s[%d]", path, i), expected[i], actualList[i])
		}
	default:
		if expected != actual {
			t.Errorf("%s: expected %v, got %v", path, expected, actual)
		}
	}
}
