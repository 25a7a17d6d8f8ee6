package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
)

type publicStatus struct {
	State, Notice string
	NextWaveAt    time.Time `json:"next_wave_at"`
	Items         []struct {
		Availability string
		Joinable     bool
	}
}

func (c *client) waitForPublicStatus(saleID string, isMatch func(publicStatus) bool) {
	c.t.Helper()
	waitUntil(c.t, func() error {
		var status publicStatus
		response := c.getPath("/v1/sales/" + saleID).expectStatus(http.StatusOK)
		response.decodeJSON(&status)
		if !isMatch(status) {
			return fmt.Errorf("expected a status that satisfies the predicate, got %s", response)
		}
		return nil
	})
}

func checkWavesAddToSharedStock(t *testing.T, api *client, saleID string) {
	doc := newOpenSale(2)
	item, distantWaveAt := doc["items"].([]object)[0], time.Now().Add(30*time.Minute).Truncate(time.Second)
	item["waves"] = []object{{"at": distantWaveAt, "stock": 2}}
	api.putSale(saleID, doc)
	refundedOrderID := api.createHold(saleID, "first")
	api.payOrder(refundedOrderID, "card").expectStatus(http.StatusOK)
	api.payOrder(api.createHold(saleID, "second"), "card").expectStatus(http.StatusOK)
	api.waitForRejection(saleID, "all_held") // not sold_out, because a wave is scheduled
	api.waitForPublicStatus(saleID, func(status publicStatus) bool {
		return status.NextWaveAt.Equal(distantWaveAt) && status.Items[0].Availability == "all_held"
	})

	nextWaveAt := time.Now().Add(2 * time.Second).Truncate(time.Millisecond)
	item["waves"] = []object{{"at": nextWaveAt, "stock": 2}}
	api.putSale(saleID, doc)
	thirdOrder := api.waitForOrderState(api.createHold(saleID, "third"), sale.Held)
	if thirdOrder.CreatedAt.Before(nextWaveAt) {
		t.Fatalf("expected an order no earlier than the wave at %s, got %s", nextWaveAt, thirdOrder.CreatedAt)
	}
	api.postOrderAction(refundedOrderID, "cancel", object{"refund": true}).expectStatus(http.StatusOK)
	api.expectUnits(saleID, 2, 1, 1)
	heldOrderIDs := []string{thirdOrder.ID.String(), api.createHold(saleID, "fourth"), api.createHold(saleID, "fifth")}
	for _, orderID := range heldOrderIDs {
		api.payOrder(orderID, "card").expectStatus(http.StatusOK)
	}
	api.waitForRejection(saleID, "sold_out")
	api.waitForPublicStatus(saleID, func(status publicStatus) bool {
		return status.NextWaveAt.IsZero() && status.Items[0].Availability == "sold_out"
	})
}

func (c *client) applyControl(saleID, action string, body any) {
	c.t.Helper()
	c.callAdminAPI(http.MethodPost, "/v1/sales/"+saleID+"/"+action, body).expectStatus(http.StatusOK)
	c.waitForSale(saleID)
}

func checkLiveControls(_ *testing.T, api *client, saleID string) {
	doc := newOpenSale(1)
	api.putSale(saleID, doc)
	api.applyControl(saleID, "pause", nil)
	api.putSale(saleID, doc)
	api.buyItem(saleID, "alice").expectStatus(http.StatusConflict, "paused")
	api.applyControl(saleID, "notice", object{"text": `马上回来 <b>"soon"</b>`})
	api.waitForPublicStatus(saleID, func(status publicStatus) bool {
		return status.State == "paused" && status.Notice == `马上回来 <b>"soon"</b>`
	})
	api.applyControl(saleID, "notice", object{"text": ""})
	api.applyControl(saleID, "resume", nil)
	api.waitForPublicStatus(saleID, func(status publicStatus) bool {
		return status.State == "open" && status.Notice == ""
	})

	api.payOrder(api.createHold(saleID, "alice"), "card").expectStatus(http.StatusOK)
	api.waitForRejection(saleID, "sold_out")
	api.applyControl(saleID, "items/"+defaultItemID+"/stock", object{"add": 2})
	orderID := api.createHold(saleID, "bob")
	api.callAdminAPI(http.MethodPut, "/v1/sales/"+saleID, doc).expectStatus(http.StatusConflict).expectDetail("stock: 3")
	api.putSale(saleID, copyWithItem(doc, object{"stock": 3}))
	api.callAdminAPI(http.MethodPut, "/v1/sales/"+saleID, doc).expectStatus(http.StatusConflict).expectDetail("oversold")

	api.applyControl(saleID, "close", nil)
	api.callAdminAPI(http.MethodPost, "/v1/sales/"+saleID+"/resume", nil).expectStatus(http.StatusConflict)
	api.putSale(saleID, newOpenSale(5))
	api.waitForRejection(saleID, "closed")
	api.payOrder(orderID, "card").expectStatus(http.StatusOK, "paid")
	api.expectUnits(saleID, 3, 0, 2)
}

func checkSaleWideHoldExtension(t *testing.T, api *client, saleID string) {
	api.putSale(saleID, newSaleWith(2, "hold_seconds", shortHoldSeconds))
	api.createHold(saleID, "before")
	expiresAt := time.Now().Add(2 * shortHoldSeconds * time.Second).Truncate(time.Second)
	api.applyControl(saleID, "extend", object{"expires_at": expiresAt})
	api.createHold(saleID, "after")
	for _, buyer := range []string{"before", "after"} {
		order := api.waitForOrderState(api.waitForResult(saleID, buyer, "expired").ID, sale.Expired)
		if order.ExpiresAt.Before(expiresAt) || order.UpdatedAt.Before(expiresAt) {
			t.Fatalf("expected a hold until %s, got %+v", expiresAt, order)
		}
	}
	api.expectUnits(saleID, 2, 0, 0)
}
