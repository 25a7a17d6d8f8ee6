package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// stubProxy is a reverse proxy between a browser and the edge that replaces selected responses.
// It still forwards every request, which simulates a lost response.
type stubProxy struct {
	*client
	stubs sync.Map // keyed by the last path segment, except that GET /orders is "order-list"
}

type stubResponse struct {
	status int
	body   object
}

func startStubProxy(t *testing.T, api *client) *stubProxy {
	t.Helper()
	edgeURL, err := url.Parse(api.url)
	must(t, err)
	reverseProxy, proxy := httputil.NewSingleHostReverseProxy(edgeURL), &stubProxy{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		endpoint := path.Base(request.URL.Path)
		if endpoint == "orders" && request.Method == http.MethodGet {
			endpoint = "order-list"
		}
		stub, isStubbed := proxy.stubs.Load(endpoint)
		if !isStubbed || !strings.HasPrefix(request.URL.Path, "/v1/") {
			reverseProxy.ServeHTTP(w, request)
			return
		}
		reverseProxy.ServeHTTP(httptest.NewRecorder(), request)
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(stub.(stubResponse).status)
		_ = json.NewEncoder(w).Encode(stub.(stubResponse).body) // The browser may have disconnected.
	}))
	t.Cleanup(server.Close)
	proxy.client = &client{t, server.URL, api.settings}
	return proxy
}

func (p *stubProxy) setStub(endpoint string, status int, body object) {
	p.stubs.Store(endpoint, stubResponse{status, body})
}

func testErrorResponses(t *testing.T, api *client, chromium *browser) {
	api.putSale("faults", newOpenSale(5))
	proxy := startStubProxy(t, api)
	proxy.setStub("result", http.StatusOK, object{"state": "none"})
	proxy.setStub("order-list", http.StatusOK, object{"orders": []object{}})
	page := chromium.openTab(proxy.getPageURL("faults", "alice"), interceptFetchScript)
	for code, expectedText := range map[string]string{"blocked": "cannot take part", "not_invited": "by invitation"} {
		proxy.setStub("orders", http.StatusForbidden, object{"code": code})
		page.clickElement("#buy")
		page.waitForText("#problem", expectedText)
	}
	proxy.setStub("orders", http.StatusTooManyRequests, object{"code": "rate_limited"})
	page.clickElement("#buy")
	page.waitForText("#buy:disabled", "Wait")
	page.waitForText("#problem", "Too many requests")

	proxy.setStub("orders", http.StatusServiceUnavailable, object{"code": "unavailable"})
	page.clickElement("#buy")
	proxy.setStub("faults", http.StatusServiceUnavailable, object{"code": "unavailable"})
	page.waitForText("#problem", "cannot tell yet")
	page.waitForText("#buy:disabled", "Trying again")
	page.waitForText("#offline", "no need to reload")
	page.checkAccessibility("offline")
	proxy.stubs.Clear()
	page.waitForText("#order-title", "It’s yours")
	page.waitForText("#offline", "not shown")
	page.waitForText("#problem", "not shown")
	page.waitForValue(`new Set(requests.filter(r => r.body?.includes("item")).slice(3)
		.map(r => r.headers["Idempotency-Key"])).size`, "1")
	if orderCount := api.waitForAudit("faults").Orders; orderCount != 1 {
		t.Errorf("expected 1 order, got %d", orderCount)
	}

	// The fallback returns a hold immediately, before that order is projected into Redis.
	proxy.setStub("result", http.StatusOK, object{"state": "none"})
	proxy.setStub("orders", http.StatusCreated,
		object{"id": "1", "item": defaultItemID, "quantity": 1, "state": "held", "poll_after_ms": 50})
	page = chromium.openTab(proxy.getPageURL("faults", "carol"))
	page.clickElement("#buy")
	page.waitForValue(
		`performance.getEntriesByType("resource").filter(e => e.name.includes("order=1")).length > 1`, "true")
	page.waitForText("#order-title", "It’s yours")

	chromium.openTab(api.url+"/s/faults#token="+api.signToken("bob")+"x").waitForText("#problem", "sign in again")
}

func testObsoleteErrorIsCleared(t *testing.T, api *client, chromium *browser) {
	api.putSale("refusal", newOpenSale(1))
	proxy := startStubProxy(t, api)
	const recordExceptionScript = `addEventListener("error", event => {
		window.hasThrown = true;
		event.preventDefault();
	})`
	page := chromium.openTab(proxy.getPageURL("refusal", "alice"), recordExceptionScript)
	page.waitForText("#buy:enabled", "Buy now")
	// A status without items makes the poll handler throw, so the page's status does not include bob's hold.
	proxy.setStub("refusal", http.StatusOK, object{})
	page.waitForValue("window.hasThrown", "true")
	api.buyItem("refusal", "bob").expectStatus(http.StatusAccepted)
	holdID := api.waitForResult("refusal", "bob", "held").ID
	page.clickElement("#buy")
	page.waitForText("#problem", "No unit is available")
	proxy.stubs.Clear()
	page.waitForText("#buy:disabled", "All held")
	api.leaveWaitlist("refusal", "bob", holdID)
	page.waitForText("#buy:enabled", "Buy now")
	page.waitForText("#problem", "not shown")
	api.waitForAudit("refusal")
}

// recordTextScript collects every text that the order card has shown in window.shownText.
const recordTextScript = `window.shownText = "";
	new MutationObserver(() => shownText += document.querySelector("#order")?.textContent)
		.observe(document, {subtree: true, childList: true})`

func testPendingDraw(_ *testing.T, api *client, chromium *browser) {
	document := newSaleWithFields(1, object{"draw_at": time.Now().Add(10 * time.Minute), "draw_beacon": "A public number"})
	api.putSale("beacon", document)
	api.joinWaitlist("beacon", "alice", 1)
	winner := chromium.openTab(api.getPageURL("beacon", "alice"), recordTextScript)
	winner.waitForText("#order-title", "You’re in the draw")
	document["draw_at"] = time.Now()
	api.putSale("beacon", document)
	waitUntil(api.t, func() error { return api.getPath("/v1/sales/beacon/draw").checkStatus(http.StatusOK) })

	lateBuyer := chromium.openTab(api.getPageURL("beacon", "bob"), recordTextScript)
	lateBuyer.waitForText("#buy:enabled", "Join the waiting list")
	lateBuyer.clickElement("#buy")
	lateBuyer.waitForText("#order-title", "Waiting for the result")
	lateBuyer.waitForValue(`shownText.includes("You’re next")`, "false")

	api.callAdminAPI(http.MethodPost, "/v1/sales/beacon/draw", object{"value": "42"}).expectStatus(http.StatusOK)
	winner.waitForText("#order-title", "It’s yours")
	winner.waitForValue(`shownText.includes("waiting list")`, "false")
	lateBuyer.waitForText("#position", "You’re next")
	api.waitForAudit("beacon")
}

// backgroundTabScript hides the tab while window.isHidden is true, and records the title of the last notification.
const backgroundTabScript = `
	Object.defineProperty(document, "hidden", {get: () => window.isHidden});
	document.hasFocus = () => !window.isHidden;
	window.Notification = class {
		static permission = "default";
		static async requestPermission() { this.permission = "granted"; }
		constructor(title) { window.notificationTitle = title; }
	};`

func testWaitlistPosition(t *testing.T, api *client, chromium *browser) {
	// The default item has no stock until the test adds it, and carol's hold on another item reaches max_open_holds.
	document := newSaleWithFields(0, object{"draw_at": time.Now().Add(10 * time.Minute), "max_open_holds": 1})
	item := document["items"].([]object)[0]
	item["waves"] = []object{{"at": time.Now().Add(30 * time.Minute), "stock": 1}}
	document["items"] = []object{item, {"id": "socks", "name": "Socks", "price": "9", "stock": 1}}
	api.putSale("line", document)
	socksOrderID := api.postOrder("line", "carol", object{"item": "socks"}).expectStatus(http.StatusAccepted).ID
	page := chromium.openTab(api.getPageURL("line", "alice"), backgroundTabScript)
	lateBuyer := chromium.openTab(api.getPageURL("line", "bob"))
	page.waitForText("#rule-order", "Being early gains nothing")
	page.clickElement(`[value="` + defaultItemID + `"]`)
	page.waitForText("#buy:enabled", "Enter the draw")
	page.clickElement("#buy")
	page.waitForText("#order-title", "You’re in the draw")
	page.checkAccessibility("entered")
	page.clickElement("#notify")

	document["draw_at"] = time.Now()
	api.putSale("line", document)
	entry := api.waitForWaitlistOrder("line", "alice", func(order waitlistOrder) bool { return order.Rank > 0 })
	const intermediateBuyerCount = 8
	for i := range intermediateBuyerCount {
		api.joinWaitlist("line", formatBuyerID(i), 1)
	}
	lateBuyer.clickElement(`[value="` + defaultItemID + `"]`)
	lateBuyer.waitForText("#buy:enabled", "Join the waiting list")
	lateBuyer.clickElement("#buy")
	lateBuyer.waitForText("#position", strconv.Itoa(intermediateBuyerCount+2))
	lateBuyer.waitForText("#wait", "not shown")
	page.waitForText("#rank", strconv.Itoa(entry.Rank))
	page.waitForText("#entry", entry.Entry)
	page.checkAccessibility("waiting")
	page.waitForValue(`document.querySelector("#draw-file").href`, "/v1/sales/line/draw")

	api.applyControl("line", "items/"+defaultItemID+"/stock", object{"add": intermediateBuyerCount + 1})
	page.waitForText("#order-title", "set aside")
	lateBuyer.waitForText("#wait", "about")

	page.mustEvaluate("window.isHidden = true")
	api.payByCard(socksOrderID)
	page.waitForValue("document.title", "It’s your turn")
	page.waitForValue("window.notificationTitle", "It’s your turn")
	api.expectAudit("line", intermediateBuyerCount+3, 1)
}
