package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

// reserveWithRetry repeats a purchase until it gets 202, because the edge's status cache can lag behind a release of
// stock. It returns that response.
func (c *client) reserveWithRetry(saleID, buyer string, body object) *apiResponse {
	c.t.Helper()
	var response *apiResponse
	waitUntil(c.t, func() error {
		response = c.postOrder(saleID, buyer, body)
		return response.checkStatus(http.StatusAccepted)
	})
	return response
}

// createHold orders one unit, waits until the order is held, and returns its id.
func (c *client) createHold(saleID, buyer string) string {
	c.t.Helper()
	orderID := c.reserveWithRetry(saleID, buyer, object{"item": defaultItemID}).ID
	return c.waitForOrderState(orderID, sale.Held).ID.String()
}

func (c *client) waitForOrderState(orderID string, states ...sale.State) (view sale.OrderView) {
	c.t.Helper()
	waitUntil(c.t, func() error {
		response := c.callAdminAPI(http.MethodGet, "/v1/orders/"+orderID, nil).expectStatus(http.StatusOK)
		view = sale.OrderView{}
		response.decodeJSON(&view)
		if !slices.Contains(states, view.State) {
			return fmt.Errorf("expected %v, got %s", states, response)
		}
		return nil
	})
	return view
}

// waitForRejection waits until every nginx worker rejects a new buyer with 409 and code.
func (c *client) waitForRejection(saleID, code string) {
	c.t.Helper()
	waitUntil(c.t, func() error {
		for range workerProbeCount {
			response := c.buyItem(saleID, "new-buyer", "Connection", "close")
			if err := response.checkStatus(http.StatusConflict, code); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *client) postOrderAction(orderID, action string, body any, headers ...string) *apiResponse {
	c.t.Helper()
	return c.callAdminAPI(http.MethodPost, "/v1/orders/"+orderID+"/"+action, body, headers...)
}

func (c *client) payOrder(orderID, reference string) *apiResponse {
	c.t.Helper()
	return c.postOrderAction(orderID, "pay", object{"reference": reference})
}

func (c *client) payByCard(orderID string) {
	c.t.Helper()
	c.payOrder(orderID, "card").expectStatus(http.StatusOK, "paid")
}

func (c *client) cancelAsBuyer(saleID, buyer, orderID string) *apiResponse {
	c.t.Helper()
	return c.sendAs(buyer, http.MethodPost, "/v1/sales/"+saleID+"/orders/"+orderID+"/cancel", nil)
}

func (c *client) expectUnits(saleID string, availableUnits, heldUnits, paidUnits int) {
	c.t.Helper()
	item := c.getAdminSale(saleID).Items[0]
	if item.Available != availableUnits || item.Held != heldUnits || item.Paid != paidUnits {
		c.t.Fatalf("expected %d available, %d held and %d paid, got %+v", availableUnits, heldUnits, paidUnits, item)
	}
}

func (c *client) getOrderFeed(saleID, query string) (page adminapi.OrderPage) {
	c.t.Helper()
	c.callAdminAPI(http.MethodGet, "/v1/sales/"+saleID+"/orders?"+query, nil).expectStatus(http.StatusOK).decodeJSON(&page)
	return page
}

func (c *client) postOrderWithAuthorization(saleID, authorization string, body any) *apiResponse {
	c.t.Helper()
	return sendHTTP(c.t, http.MethodPost, c.url+"/v1/sales/"+saleID+"/orders", body, "Authorization", authorization)
}

// buyWithRetry repeats a purchase while the response is 503, as the sale page does. Any goroutine may call it.
func (c *client) buyWithRetry(saleID, buyer string) *apiResponse {
	response := c.buyItem(saleID, buyer)
	deadline := time.Now().Add(waitTimeout)
	for response.status == http.StatusServiceUnavailable && time.Now().Before(deadline) {
		time.Sleep(5 * pollInterval)
		response = c.buyItem(saleID, buyer)
	}
	return response
}
