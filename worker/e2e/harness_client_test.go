package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/buyertoken"
	"seckill/worker/internal/tool/localstack"
)

// client calls the edge at url with buyer tokens, and the admin API in settings with the admin token.
type client struct {
	t        *testing.T
	url      string
	settings localstack.Settings
}

func (c *client) getPath(path string, headers ...string) *apiResponse {
	c.t.Helper()
	return sendHTTP(c.t, http.MethodGet, c.url+path, nil, headers...)
}

func (c *client) signToken(buyer string) string {
	token, err := buyertoken.SignToken(c.settings["SECKILL_BUYER_SECRET"], buyer, time.Now().Add(time.Hour), nil)
	if err != nil {
		panic(err)
	}
	return token
}

// sendAs calls the edge with a buyer's token.
func (c *client) sendAs(buyer, method, path string, body any, headers ...string) *apiResponse {
	c.t.Helper()
	headers = append([]string{"Authorization", "Bearer " + c.signToken(buyer)}, headers...)
	return sendHTTP(c.t, method, c.url+path, body, headers...)
}

// buyItem orders one unit of defaultItemID. Use postOrder for any other request body.
func (c *client) buyItem(saleID, buyer string, headers ...string) *apiResponse {
	c.t.Helper()
	return c.postOrder(saleID, buyer, object{"item": defaultItemID}, headers...)
}

func (c *client) postOrder(saleID, buyer string, body any, headers ...string) *apiResponse {
	c.t.Helper()
	return c.sendAs(buyer, http.MethodPost, "/v1/sales/"+saleID+"/orders", body, headers...)
}

func (c *client) getResult(saleID, buyer string) *apiResponse {
	c.t.Helper()
	return c.sendAs(buyer, http.MethodGet, "/v1/sales/"+saleID+"/result", nil)
}

// waitForResult polls the buyer's result until its state equals state, and returns that response.
func (c *client) waitForResult(saleID, buyer, state string) *apiResponse {
	c.t.Helper()
	var response *apiResponse
	waitUntil(c.t, func() error {
		response = c.getResult(saleID, buyer)
		return response.checkStatus(http.StatusOK, state)
	})
	return response
}

// callAdminAPI calls the admin API with its token.
func (c *client) callAdminAPI(method, path string, body any, headers ...string) *apiResponse {
	c.t.Helper()
	headers = append([]string{"Authorization", "Bearer " + c.settings["SECKILL_ADMIN_TOKEN"]}, headers...)
	return sendHTTP(c.t, method, c.settings["SECKILL_ADMIN_URL"]+path, body, headers...)
}

// putSale creates or updates a sale, and waits until the edge serves the new revision.
func (c *client) putSale(saleID string, document any) {
	c.t.Helper()
	if response := c.callAdminAPI(http.MethodPut, "/v1/sales/"+saleID, document); response.status != http.StatusCreated {
		response.expectStatus(http.StatusOK)
	}
	c.waitForSale(saleID)
}

// workerProbeCount is the number of consecutive new connections that reach both nginx workers with high probability.
const workerProbeCount = 20

// waitForSale waits until every worker of this edge has the sale's latest revision.
func (c *client) waitForSale(saleID string) {
	c.t.Helper()
	revision := c.callAdminAPI(http.MethodGet, "/v1/sales/"+saleID, nil).expectStatus(http.StatusOK).Revision
	waitUntil(c.t, func() error {
		for range workerProbeCount {
			response := c.getPath("/v1/sales/"+saleID, "Connection", "close")
			if response.status != http.StatusOK || response.Revision < revision {
				return fmt.Errorf("expected revision %d, got %s", revision, response)
			}
		}
		return nil
	})
}

// auditResult is the part of the audit response that tests check.
type auditResult struct {
	OK      bool
	Version int64
	Orders  int
	Items   []struct {
		ID                   string
		Released, Held, Paid int
		Redis                struct{ Taken, Paid, Queued int }
	}
}

// waitForAudit waits until the audit passes with no queued claim, and returns its result.
func (c *client) waitForAudit(saleID string) auditResult {
	c.t.Helper()
	var result auditResult
	waitUntil(c.t, func() error {
		response := c.callAdminAPI(http.MethodGet, "/v1/sales/"+saleID+"/audit", nil)
		if err := response.checkStatus(http.StatusOK); err != nil {
			return err
		}
		result = auditResult{}
		response.decodeJSON(&result)
		isConsistent := result.OK
		for _, item := range result.Items {
			isConsistent = isConsistent && item.Redis.Queued == 0
		}
		if !isConsistent {
			return fmt.Errorf("expected a passing audit with no queued claim, got %s", response)
		}
		return nil
	})
	return result
}

// expectAudit waits for the audit to pass, and checks the number of orders and the first item's held units.
func (c *client) expectAudit(saleID string, expectedOrders, expectedHeld int) {
	c.t.Helper()
	if result := c.waitForAudit(saleID); result.Orders != expectedOrders || result.Items[0].Held != expectedHeld {
		c.t.Fatalf("expected %d orders and %d held, got %+v", expectedOrders, expectedHeld, result)
	}
}

func (c *client) getAdminSale(saleID string) (view adminapi.Sale) {
	c.t.Helper()
	c.callAdminAPI(http.MethodGet, "/v1/sales/"+saleID, nil).expectStatus(http.StatusOK).decodeJSON(&view)
	return view
}

func (c *client) callCoupon(method, saleID, code string, body any, headers ...string) *apiResponse {
	c.t.Helper()
	return c.callAdminAPI(method, "/v1/sales/"+saleID+"/coupons/"+code, body, headers...)
}
