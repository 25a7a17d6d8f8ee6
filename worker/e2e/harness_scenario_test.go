package e2e

import (
	"net/http"
	"strings"
	"testing"
)

// scenario is a subtest that shares a running system, and creates its own sale under saleID.
type scenario func(t *testing.T, api *client, saleID string)

// runScenarios runs scenarios concurrently as subtests. Each sale id is derived from the scenario's name, and the sale
// is audited afterwards.
func runScenarios(t *testing.T, sys *system, scenarios map[string]scenario) {
	t.Helper()
	doneSignal := make(chan bool)
	for name, run := range scenarios {
		// Scenarios mostly wait on timers, so they use goroutines instead of t.Parallel and its limited slots.
		go func() {
			doneSignal <- t.Run(name, func(t *testing.T) {
				api, saleID := &client{t, sys.url, sys.settings}, strings.ReplaceAll(name, " ", "-")
				run(t, api, saleID)
				api.waitForAudit(saleID)
			})
		}()
	}
	for range scenarios {
		<-doneSignal
	}
}

// saleClient binds a client to one sale. path is the sale's URL path in both APIs.
type saleClient struct {
	*client
	id, path string
}

func newSaleClient(api *client, saleID string) saleClient {
	return saleClient{api, saleID, "/v1/sales/" + saleID}
}

// placeOrder sends a purchase, and waits until its order is in state.
func (s saleClient) placeOrder(buyer string, body object, state string, headers ...string) *apiResponse {
	s.t.Helper()
	orderID := s.postOrder(s.id, buyer, body, headers...).expectStatus(http.StatusAccepted).ID
	return s.waitForOrder(buyer, orderID, state)
}

func (s saleClient) createHeldOrder(buyer string, headers ...string) *apiResponse {
	s.t.Helper()
	return s.placeOrder(buyer, object{"item": defaultItemID}, "held", headers...)
}

func (s saleClient) waitForOrder(buyer, orderID, state string) (response *apiResponse) {
	s.t.Helper()
	waitUntil(s.t, func() error {
		response = s.sendAs(buyer, http.MethodGet, s.path+"/result?order="+orderID, nil)
		return response.checkStatus(http.StatusOK, state)
	})
	return response
}

func (s saleClient) postToSale(action string, body any, headers ...string) *apiResponse {
	s.t.Helper()
	return s.callAdminAPI(http.MethodPost, s.path+"/"+action, body, headers...)
}
