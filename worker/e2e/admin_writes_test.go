package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"seckill/worker/internal/protocol/adminapi"
)

const addStockAction = "items/" + defaultItemID + "/stock"

func TestAdminWritesAreIdempotentAndValidated(t *testing.T) {
	t.Parallel()
	runScenarios(t, startSystem(t), map[string]scenario{
		"repeated-key":   checkRepeatedAdminKey,
		"stale-document": checkStaleDocument,
		"stale-coupon":   checkStaleCoupon,
		"plan":           checkPlan,
		"unknown-input":  checkUnknownInput,
		"no-effect":      checkWritesWithoutEffect,
		"reversible":     checkReversibleOperations,
		"http-framing":   checkAdminFraming,
	})
}

func checkRepeatedAdminKey(t *testing.T, api *client, saleID string) {
	s := newSaleClient(api, saleID)
	s.putSale(s.id, newOpenSale(10))
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			err := s.postToSale(addStockAction, object{"add": 5}, "Idempotency-Key", "k1").checkStatus(http.StatusOK)
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	assertEqual(t, "stock", *s.getAdminSale(s.id).Items[0].Stock, 15)
	s.postToSale(addStockAction, object{"add": 6}, "Idempotency-Key", "k1").expectStatus(http.StatusConflict, "conflict")
	s.postToSale("repair", nil, "Idempotency-Key", "k1").expectStatus(http.StatusConflict, "conflict")
	s.postToSale("pause", nil, "Idempotency-Key", "two words").expectStatus(http.StatusBadRequest)

	s.postToSale("pause", nil, "Idempotency-Key", "k2").expectStatus(http.StatusOK, "paused")
	s.postToSale("resume", nil).expectStatus(http.StatusOK, "open")
	s.postToSale("pause", nil, "Idempotency-Key", "k2").expectStatus(http.StatusOK, "open")
	for range 2 {
		s.postToSale("repair", nil, "Idempotency-Key", "k3").expectStatus(http.StatusOK)
	}

	s.waitForSale(s.id)
	orderID, extension := s.createHeldOrder("ann").ID, object{"expires_at": time.Now().Add(time.Hour)}
	s.postOrderAction(orderID, "extend", extension, "Idempotency-Key", "k4").expectStatus(http.StatusOK, "held")
	s.postOrderAction(orderID, "pay", object{"reference": "r"}, "Idempotency-Key", "k4").
		expectStatus(http.StatusConflict, "conflict")
	s.postOrderAction(orderID, "pay", object{"reference": "r"}, "Idempotency-Key", "k5").
		expectStatus(http.StatusOK, "paid")
	s.postOrderAction(orderID, "extend", extension, "Idempotency-Key", "k4").expectStatus(http.StatusOK, "paid")

	s.postToSale("invitations", "ann\n", "Idempotency-Key", "k6").expectStatus(http.StatusOK)
	s.callAdminAPI(http.MethodDelete, s.path+"/invitations/ann", nil).expectStatus(http.StatusNoContent)
	s.postToSale("invitations", "ann\n", "Idempotency-Key", "k6").expectStatus(http.StatusOK)
	s.callAdminAPI(http.MethodGet, s.path+"/invitations/ann", nil).expectStatus(http.StatusNotFound)
}

func checkStaleDocument(t *testing.T, api *client, saleID string) {
	s := newSaleClient(api, saleID)
	doc := newOpenSale(10)
	putStock := func(stock int, headers ...string) *apiResponse {
		return s.callAdminAPI(http.MethodPut, s.path, copyWithItem(doc, object{"stock": stock}), headers...)
	}
	putStock(10, "If-Match", `"any"`).expectStatus(http.StatusPreconditionFailed, "precondition_failed")
	s.callAdminAPI(http.MethodGet, s.path, nil).expectStatus(http.StatusNotFound)
	staleETag := putStock(10, "If-None-Match", "*").expectStatus(http.StatusCreated).header.Get("ETag")
	putStock(10, "If-None-Match", "*").expectStatus(http.StatusPreconditionFailed)
	assertEqual(t, "ETag after a control", s.postToSale("notice", object{"text": "x"}).header.Get("ETag"), staleETag)

	s.postToSale(addStockAction, object{"add": 5}).expectStatus(http.StatusOK)
	putStock(10, "If-Match", staleETag).expectStatus(http.StatusPreconditionFailed)
	doc["title"] = "Edited under If-Match"
	putStock(15, "If-Match", "W/"+s.callAdminAPI(http.MethodGet, s.path, nil).header.Get("ETag")).
		expectStatus(http.StatusOK)
	putStock(10).expectStatus(http.StatusConflict).
		expectDetail("item eu42, to which add-stock has added 5; write stock: 15")
	putStock(14, "If-Match", "*").expectStatus(http.StatusConflict)
	assertEqual(t, "stock", *s.getAdminSale(s.id).Items[0].Stock, 15)

	putStock(15).expectStatus(http.StatusOK)
	putStock(12).expectStatus(http.StatusOK)
	currentETag := s.postToSale(addStockAction, object{"add": 5}).expectStatus(http.StatusOK).header.Get("ETag")
	putStock(11, "If-Match", currentETag).expectStatus(http.StatusOK)
	assertEqual(t, "stock", *s.getAdminSale(s.id).Items[0].Stock, 11)
}

func checkStaleCoupon(_ *testing.T, api *client, saleID string) {
	s := newSaleClient(api, saleID)
	s.putSale(s.id, newOpenSale(1))
	terms := object{"percent_off": "10", "uses": 5}
	etag := s.callCoupon(http.MethodPut, s.id, "A", terms).expectStatus(http.StatusCreated).header.Get("ETag")
	s.placeOrder("ann", object{"item": defaultItemID, "coupon": "a"}, "held")
	s.callCoupon(http.MethodPut, s.id, "A", copyWithFields(terms, object{"uses": 6}), "If-Match", etag).
		expectStatus(http.StatusOK)
	s.callCoupon(http.MethodPut, s.id, "A", terms, "If-Match", etag).expectStatus(http.StatusPreconditionFailed)
	s.callCoupon(http.MethodPut, s.id, "DELETED", terms, "If-Match", etag).expectStatus(http.StatusPreconditionFailed)
}

func checkPlan(t *testing.T, api *client, saleID string) {
	saleAPI := newSaleClient(api, saleID)
	pastTime := time.Now().Add(-time.Second)
	doc := newSaleWith(10, "draw_at", time.Now().Add(30*time.Minute))
	summarizePlan := func(editedDoc object) string {
		var plan adminapi.Plan
		saleAPI.postToSale("plan", editedDoc).expectStatus(http.StatusOK).decodeJSON(&plan)
		segments := []string{fmt.Sprint(plan.Created)}
		for _, change := range plan.Changes {
			segments = append(segments, change.Field)
		}
		for _, effect := range plan.Effects {
			segments = append(segments, effect.Code)
		}
		return strings.Join(segments, " ")
	}
	assertEqual(t, "new sale", summarizePlan(doc), "true")
	saleAPI.putSale(saleAPI.id, doc)
	assertEqual(t, "same document", summarizePlan(doc), "false")
	pastDrawDoc := copyWithFields(doc, object{"draw_at": pastTime})
	assertEqual(t, "past draw", summarizePlan(pastDrawDoc), "false draw_at runs_draw")
	assertEqual(t, "new item id", summarizePlan(copyWithItem(doc, object{"id": "b"})), "false items[eu42] items[b]")
	saleAPI.postToSale(addStockAction, object{"add": 5}).expectStatus(http.StatusOK)
	assertEqual(t, "old stock", summarizePlan(doc), "false items[eu42].stock removes_added_stock")

	doc = copyWithItem(doc, object{"stock": 15})
	delete(doc, "draw_at")
	closedDoc := copyWithFields(doc, object{"closes_at": pastTime})
	assertEqual(t, "past close", summarizePlan(closedDoc), "false closes_at draw_at closes_sale")
	assertEqual(t, "state after plans", saleAPI.getAdminSale(saleAPI.id).State, "open")
	saleAPI.putSale(saleAPI.id, closedDoc)
	assertEqual(t, "reopening", summarizePlan(doc), "false closes_at reopens_sale")
}

func checkUnknownInput(_ *testing.T, api *client, saleID string) {
	saleAPI := newSaleClient(api, saleID)
	saleAPI.putSale(saleAPI.id, newOpenSale(1))
	orderID := saleAPI.createHeldOrder("ann").ID
	for _, body := range []string{
		`{"Reference":"r"}`, `{"reference":"a","reference":"b"}`, "{\"reference\":\"\xff\"}", `{"reference":1}`,
	} {
		saleAPI.postOrderAction(orderID, "pay", body).expectStatus(http.StatusBadRequest, "invalid_request")
	}
	saleAPI.postOrderAction(orderID, "pay", object{"reference": "r"}).expectStatus(http.StatusOK, "paid")
	saleAPI.postOrderAction(orderID, "cancel?quantity=1", object{"refund": true}).
		expectStatus(http.StatusBadRequest).expectDetail("quantity")
	saleAPI.postOrderAction(orderID, "cancel", object{"refund": true, "quantity": 1}).
		expectStatus(http.StatusBadRequest).expectDetail("quantity")
	saleAPI.postToSale("close", object{"at": "later"}).expectStatus(http.StatusBadRequest)
	saleAPI.callAdminAPI(http.MethodGet, saleAPI.path+"/orders?buyer=a&buyer=b", nil).expectStatus(http.StatusBadRequest)
	saleAPI.callAdminAPI(http.MethodGet, "/v1/orders/"+orderID, nil).expectStatus(http.StatusOK, "paid")
}

func checkWritesWithoutEffect(t *testing.T, api *client, saleID string) {
	saleAPI := newSaleClient(api, saleID)
	doc := newOpenSale(1)
	saleAPI.putSale(saleAPI.id, doc)
	orderID := saleAPI.createHeldOrder("ann").ID
	for name, response := range map[string]*apiResponse{
		"edit":   saleAPI.callAdminAPI(http.MethodPut, saleAPI.path, doc),
		"resume": saleAPI.postToSale("resume", nil),
		"extension": saleAPI.postOrderAction(orderID, "extend", object{"expires_at": time.Now().Add(time.Minute)},
			"Seckill-Operator", "a"),
		"deletion": saleAPI.callAdminAPI(http.MethodDelete, saleAPI.path+"/coupons/NONE", nil, "Seckill-Operator", "a"),
	} {
		assertEqual(t, "Seckill-Changed of the "+name, response.header.Get("Seckill-Changed"), "false")
	}
	saleAPI.postOrderAction(orderID, "extend", object{"expires_at": time.Now().Add(-time.Minute)}).
		expectStatus(http.StatusBadRequest)
	saleAPI.postOrderAction(orderID, "pay", object{"reference": "r"}).expectStatus(http.StatusOK)
	saleAPI.postToSale("close", nil).expectStatus(http.StatusOK)
	saleAPI.postToSale("resume", nil).expectStatus(http.StatusConflict).expectDetail("closed")
	saleAPI.postToSale("extend", object{"expires_at": time.Now().Add(time.Hour)}).expectStatus(http.StatusConflict)

	var report adminapi.Report
	saleAPI.callAdminAPI(http.MethodGet, saleAPI.path+"/report", nil).decodeJSON(&report)
	var actions []string
	for _, action := range report.Actions {
		actions = append(actions, action.Action)
	}
	actions = slices.DeleteFunc(actions, func(action string) bool { return strings.HasSuffix(action, "_list") })
	assertEqual(t, "logged actions", strings.Join(actions, " "), "create close")
}

func checkReversibleOperations(t *testing.T, api *client, saleID string) {
	s := newSaleClient(api, saleID)
	pastDrawDoc := newSaleWithFields(5, object{"draw_at": time.Now().Add(-time.Second)})
	s.callAdminAPI(http.MethodPut, s.path, pastDrawDoc).expectStatus(http.StatusBadRequest).expectDetail("draw_at")
	s.putSale(s.id, copyWithItem(newOpenSale(5), object{"id": "mistake"}))
	s.callAdminAPI(http.MethodDelete, s.path, nil).expectStatus(http.StatusNoContent)
	s.callAdminAPI(http.MethodGet, s.path, nil).expectStatus(http.StatusNotFound)
	s.putSale(s.id, newOpenSale(5))
	s.callAdminAPI(http.MethodPut, s.path, pastDrawDoc).expectStatus(http.StatusBadRequest).expectDetail("draw_at")

	getHoldHours := func(buyer string) int {
		return int(time.Until(s.createHeldOrder(buyer).ExpiresAt).Round(time.Hour).Hours())
	}
	s.postToSale("extend", object{"expires_at": time.Now().Add(700 * time.Hour)}).expectStatus(http.StatusOK)
	assertEqual(t, "hours of an extended hold", getHoldHours("ann"), 700)
	s.postToSale("extend", object{"expires_at": time.Now().Add(7 * time.Hour)}).expectStatus(http.StatusOK)
	assertEqual(t, "hours after the correction", getHoldHours("bo"), 7)
	s.callAdminAPI(http.MethodDelete, s.path+"/extend", nil).expectStatus(http.StatusOK)
	assertEqual(t, "hours after clearing", getHoldHours("cy"), 0)
	assertEqual(t, "the first hold is kept", time.Until(s.getResult(s.id, "ann").ExpiresAt) > 699*time.Hour, true)
	s.callAdminAPI(http.MethodDelete, s.path, nil).expectStatus(http.StatusConflict)
}

func checkAdminFraming(t *testing.T, api *client, saleID string) {
	s := newSaleClient(api, saleID)
	s.putSale(s.id, newOpenSale(1))
	adminURL, token := s.settings["SECKILL_ADMIN_URL"], s.settings["SECKILL_ADMIN_TOKEN"]
	for _, response := range []*apiResponse{
		s.callAdminAPI(http.MethodPut, s.path, strings.Repeat("x", 10<<20)).expectStatus(http.StatusRequestEntityTooLarge),
		sendHTTP(t, http.MethodGet, adminURL+s.path, nil, "Authorization", "bearer "+token).expectStatus(http.StatusOK),
		sendHTTP(t, http.MethodGet, adminURL+s.path, nil).expectStatus(http.StatusUnauthorized),
		sendHTTP(t, http.MethodHead, adminURL+"/readyz", nil).expectStatus(http.StatusOK),
		s.callAdminAPI(http.MethodGet, s.path+"/export", nil).expectStatus(http.StatusOK),
	} {
		assertEqual(t, "Cache-Control of "+response.request, response.header.Get("Cache-Control"), "private, no-store")
	}
}
