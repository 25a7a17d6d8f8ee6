package e2e

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// exampleShop is docs/examples/shop. It reaches the admin API through a proxy that can interfere with `pay`.
type exampleShop struct {
	backgroundStep

	url string
	// nextPayHook, if set, runs before the next `pay` is forwarded. If it returns true, the response is discarded.
	nextPayHook atomic.Pointer[func() bool]
}

func startExampleShop(t *testing.T, sys *system, address string) *exampleShop {
	t.Helper()
	shop := &exampleShop{url: "http://" + address}
	adminURL, err := url.Parse(sys.settings["SECKILL_ADMIN_URL"])
	must(t, err)
	adminProxy := httputil.NewSingleHostReverseProxy(adminURL)
	proxyServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, recipe *http.Request) {
		if strings.HasSuffix(recipe.URL.Path, "/pay") {
			if hook := shop.nextPayHook.Swap(nil); hook != nil && (*hook)() {
				adminProxy.ServeHTTP(httptest.NewRecorder(), recipe)
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
		}
		adminProxy.ServeHTTP(w, recipe)
	}))
	t.Cleanup(proxyServer.Close)

	settings := maps.Clone(sys.settings)
	settings["SECKILL_ADMIN_URL"] = proxyServer.URL
	_, port, err := net.SplitHostPort(address)
	must(t, err)
	recipe := newRecipe(t, &system{client: &client{t: t, url: sys.url, settings: settings}}, "how-to/login.md")
	shop.backgroundStep = recipe.startStep("server.mjs", "listening", "PORT="+port)
	return shop
}

func (s *exampleShop) sendAsUser(t *testing.T, user, method, path string, headers ...string) *apiResponse {
	t.Helper()
	credentials := base64.StdEncoding.EncodeToString([]byte(user + ":password"))
	return sendHTTP(t, method, s.url+path, nil, append(headers, "Authorization", "Basic "+credentials)...)
}

func (s *exampleShop) testLogin(t *testing.T, sys *system) {
	api := &client{t: t, url: sys.url, settings: sys.settings}
	api.putSale("login", newOpenSale(1))
	formatLoginPath := func(returnTo string) string { return "/login?return_to=" + url.QueryEscape(returnTo) }
	pageURL := sys.url + "/s/login?lang=zh"

	sendHTTP(t, http.MethodGet, s.url+formatLoginPath(pageURL), nil).expectStatus(http.StatusUnauthorized)
	redirect := s.sendAsUser(t, "张伟", http.MethodGet, formatLoginPath(pageURL)).expectStatus(http.StatusSeeOther)
	redirectURL, token, _ := strings.Cut(redirect.header.Get("Location"), "#token=")
	assertEqual(t, "redirect URL", redirectURL, pageURL)
	assertEqual(t, "buyer", buyWithToken(api, "login", token).expectStatus(http.StatusAccepted).Buyer, "张伟")

	for _, returnTo := range []string{
		"", "/s/login", "//other.test/s/login", "https://other.test/s/login", "javascript:alert(1)",
		sys.url + "@other.test/s/login", sys.url + ".other.test/s/login", sys.url + "/s/../v1/time",
		strings.Replace(pageURL, "http:", "https:", 1),
	} {
		s.sendAsUser(t, "alice", http.MethodGet, formatLoginPath(returnTo)).expectStatus(http.StatusBadRequest)
	}
}

func (s *exampleShop) testCheckout(t *testing.T, sys *system) {
	api := &client{t: t, url: sys.url, settings: sys.settings}
	api.putSale("checkout", newOpenSale(3))
	createHold := func(buyer string) string {
		api.buyItem("checkout", buyer).expectStatus(http.StatusAccepted)
		return api.waitForResult("checkout", buyer, "held").ID
	}
	submitPayment := func(user, orderID string, headers ...string) *apiResponse {
		return s.sendAsUser(t, user, http.MethodPost, "/checkout?order="+orderID, headers...)
	}
	countPayments := func(orderID, state string) int {
		return strings.Count(s.readOutput(), "payment auth_"+orderID+" "+state)
	}

	orderID := createHold("alice")
	form := s.sendAsUser(t, "alice", http.MethodGet, "/checkout?order="+orderID).expectStatus(http.StatusOK)
	assertSubstring(t, string(form.body), "129.00 EUR")
	submitPayment("bob", orderID).expectStatus(http.StatusNotFound)
	submitPayment("alice", "../sales").expectStatus(http.StatusNotFound)
	submitPayment("alice", orderID, "Sec-Fetch-Site", "cross-site").expectStatus(http.StatusForbidden)
	assertEqual(t, "authorizations for rejected requests", countPayments(orderID, "authorized"), 0)
	submitPayment("alice", orderID).expectStatus(http.StatusOK)
	submitPayment("alice", orderID).expectStatus(http.StatusOK)
	assertEqual(t, "captures after a double click", countPayments(orderID, "captured"), 1)
	api.waitForResult("checkout", "alice", "paid")
	api.callAdminAPI(http.MethodPost, "/v1/orders/"+orderID+"/cancel", object{"refund": true}).expectStatus(http.StatusOK)
	submitPayment("alice", orderID).expectStatus(http.StatusConflict)

	orderID = createHold("bob")
	s.nextPayHook.Store(new(func() bool { return true }))
	submitPayment("bob", orderID).expectStatus(http.StatusOK)
	assertEqual(t, "captures after a lost response", countPayments(orderID, "captured"), 1)

	cancelledID := createHold("carol")
	s.nextPayHook.Store(new(func() bool {
		api.callAdminAPI(http.MethodPost, "/v1/orders/"+cancelledID+"/cancel", nil)
		return false
	}))
	submitPayment("carol", cancelledID).expectStatus(http.StatusConflict)
	assertEqual(t, "voids of a cancelled order", countPayments(cancelledID, "voided"), 1)
	assertEqual(t, "captures of a cancelled order", countPayments(cancelledID, "captured"), 0)
	assertEqual(t, "paid units", api.waitForAudit("checkout").Items[0].Paid, 1)
}

func (s *exampleShop) testWebhookReceiver(t *testing.T, sys *system) {
	api := &client{t: t, url: sys.url, settings: sys.settings}
	api.putSale("webhook", newOpenSale(1))
	orderID := api.buyItem("webhook", "alice").expectStatus(http.StatusAccepted).ID
	waitUntil(t, func() error { return s.checkOutput("order " + orderID + " held") })

	signer, err := standardwebhooks.NewWebhook(sys.settings["SECKILL_WEBHOOK_SECRET"])
	must(t, err)
	sendEvent := func(body, signedBody string, timestamp time.Time) *apiResponse {
		signature, err := signer.Sign("message-1", timestamp, []byte(signedBody))
		must(t, err)
		return sendHTTP(t, http.MethodPost, s.url+"/webhook", body, "Webhook-Id", "message-1",
			"Webhook-Timestamp", fmt.Sprint(timestamp.Unix()), "Webhook-Signature", "v1,b2xk "+signature)
	}
	sample := readSnippet(t, "how-to/webhooks.md", "json")
	must(t, validateSchema("WebhookEvent", []byte(sample)))
	olderEvent := strings.NewReplacer("131", "130", "paid", "held").Replace(sample)
	newerEvent := strings.NewReplacer("131", "132", "paid", "cancelled").Replace(sample)
	testEvent := strings.Replace(newerEvent, "{", `{"test": true,`, 1)
	for _, body := range []string{sample, sample, olderEvent, testEvent} {
		sendEvent(body, body, time.Now()).expectStatus(http.StatusNoContent)
	}
	sendEvent(newerEvent, sample, time.Now()).expectStatus(http.StatusUnauthorized)
	sendEvent(newerEvent, newerEvent, time.Now().Add(-time.Hour)).expectStatus(http.StatusUnauthorized)
	sendHTTP(t, http.MethodPost, s.url+"/webhook", newerEvent).expectStatus(http.StatusUnauthorized)
	sendHTTP(t, http.MethodPost, s.url+"/webhook", strings.Repeat(" ", 1<<17)).
		expectStatus(http.StatusRequestEntityTooLarge)

	const logPrefix = "order 01a3c9f07b2e4d61a0c85e19f3b7d204 "
	must(t, s.checkOutput(logPrefix+"paid"))
	assertEqual(t, "saved versions", strings.Count(s.readOutput(), logPrefix), 1)
}
