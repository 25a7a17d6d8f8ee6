package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/protocol/adminapi"
)

func TestAdminAPIStoresSalesAndReturnsDetailedErrors(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withoutRoles("edge", "intake", "consumer"))
	const path = "/v1/sales/drop"
	doc := newOpenSale(5)

	sys.admin.getPath(path).expectStatus(http.StatusUnauthorized, "unauthenticated")
	sys.admin.sendAs("alice", http.MethodPut, path, doc).expectStatus(http.StatusUnauthorized)
	sys.callAdminAPI(http.MethodGet, path, nil).expectStatus(http.StatusNotFound, "not_found")
	sys.callAdminAPI(http.MethodPut, path, doc).expectStatus(http.StatusCreated, "open")
	sys.callAdminAPI(http.MethodPost, path+"/pause", nil).expectStatus(http.StatusOK, "paused")
	responseBefore := sys.callAdminAPI(http.MethodPost, path+"/notice", object{"text": "稍等"}).expectStatus(http.StatusOK)
	for _, sameDoc := range []any{doc, responseBefore.body} {
		responseAfter := sys.callAdminAPI(http.MethodPut, path, sameDoc).expectStatus(http.StatusOK, "paused")
		assertEqual(t, "revision after an identical document", responseAfter.Revision, responseBefore.Revision)
	}
	sys.callAdminAPI(http.MethodPut, "/v1/sales/copy", responseBefore.body).
		expectStatus(http.StatusBadRequest).expectDetail(`names "copy"`)

	sys.callAdminAPI(http.MethodPost, path+"/items/eu42/stock", object{"add": 2}).expectStatus(http.StatusOK)
	view := sys.getAdminSale("drop")
	assertEqual(t, "released units", view.Items[0].Released, 7)
	assertEqual(t, "available units", view.Items[0].Available, 7)
	assertEqual(t, "hold_seconds", view.HoldSeconds, 600)
	assertEqual(t, "notice", view.Notice, "稍等")
	sys.callAdminAPI(http.MethodPut, "/v1/sales/later", doc).expectStatus(http.StatusCreated)
	var list adminapi.SaleList
	sys.callAdminAPI(http.MethodGet, "/v1/sales", nil).decodeJSON(&list)
	if len(list.Sales) != 2 || list.Sales[0].ID != "later" {
		t.Errorf("expected 2 sales, newest first, got %+v", list)
	}

	misspeltDoc := newOpenSale(1)
	misspeltDoc["hold_second"] = 5
	unknownOrderPath := "/v1/orders/" + strings.Repeat("0", 32)
	for _, testCase := range []struct {
		request        string
		body           any
		status         int
		expectedDetail string
	}{
		{"PUT " + path, misspeltDoc, 400, `did you mean "hold_seconds"`},
		{"PUT " + path, `{"title": `, 400, "neither JSON nor YAML"},
		{"PUT /v1/sales/a%7Bb%7D", doc, 400, `not "a{b}"`},
		{"POST " + path + "/extend", object{"expires_at": "2027-03-01 12:00"}, 400, "no offset"},
		{"POST " + path + "/extend", object{"expires_at": time.Now().Add(-time.Hour)}, 400, "future"},
		{"POST " + path + "/notice", object{"txt": "hello"}, 400, "txt"},
		{"POST " + path + "/items/eu42/stock", object{"add": -1}, 400, "add"},
		{"POST " + path + "/items/eu99/stock", object{"add": 1}, 404, "eu99"},
		{"GET " + path + "/orders?limit=1001", nil, 400, "1 to 1000"},
		{"GET " + path + "/orders?after=x", nil, 400, "after"},
		{"GET " + path + "/orders?buyer=", nil, 400, "buyer"},
		{"GET " + path + "/orders?buyer=+4917012345", nil, 400, "%2B"},
		{"GET " + path + "/orders?user=alice", nil, 400, "not a known parameter"},
		{"GET " + path + "/export?format=xlsx", nil, 400, "csv or ndjson"},
		{"GET /v1/sales/none/orders", nil, 404, "none"},
		{"GET /v1/sales/none/export", nil, 404, "none"},
		{"GET /v1/sales/none/audit", nil, 404, "none"},
		{"POST /v1/sales/none/repair", nil, 404, "none"},
		{"POST /v1/sales/none/close", nil, 404, "none"},
		{"GET /v1/orders/7", nil, 404, "32 hexadecimal digits"},
		{"GET " + unknownOrderPath, nil, 404, "no order"},
		{"POST " + unknownOrderPath + "/pay", object{"reference": "r"}, 404, "no order"},
		{"GET " + path + "/pause", nil, 405, "Allow"},
	} {
		method, target, _ := strings.Cut(testCase.request, " ")
		sys.callAdminAPI(method, target, testCase.body).expectStatus(testCase.status).expectDetail(testCase.expectedDetail)
	}
	sys.waitForAudit("drop")
	var webhooks adminapi.WebhookStatus
	sys.callAdminAPI(http.MethodGet, "/v1/webhooks", nil).expectStatus(http.StatusOK, "off").decodeJSON(&webhooks)
	assertEqual(t, "webhook backlog", webhooks.Backlog, 0)
}
