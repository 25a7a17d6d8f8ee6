package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/protocol/adminapi"
)

// TestManualRecipes runs the manual's commands and programs against one shared system.
func TestManualRecipes(t *testing.T) {
	t.Parallel()
	shopAddress := findFreeAddress(t)
	sys := startSystem(t,
		withEnv("SECKILL_BUYER_SECRET_PREVIOUS", previousBuyerSecret),
		withEnv("SECKILL_CORS_ORIGINS", "https://other.example,"+allowedOrigin),
		withEnv("SECKILL_WEBHOOK_URL", "http://"+shopAddress+"/webhook"),
		withEnv("SECKILL_WEBHOOK_SECRET", "whsec_"+base64.StdEncoding.EncodeToString([]byte(rand.Text()+rand.Text()))))
	shop := startExampleShop(t, sys, shopAddress)

	// The subtests run in sequence, because the last three use the tutorial's sale.
	for _, subtest := range []struct {
		name string
		run  func(*testing.T, *system)
	}{
		{"token snippets", testTokenSnippets},
		{"CORS origins", testCORSOrigins},
		{"login handler", shop.testLogin},
		{"checkout", shop.testCheckout},
		{"webhook receiver", shop.testWebhookReceiver},
		{"sneaker draw", testSneakerDraw},
		{"ticket waves", testTicketWaves},
		{"convention", shop.testConvention},
		{"runbook", testRunbook},
		{"tutorial", testTutorial},
		{"exports", testExportRecipe},
		{"static site", testStaticSiteRecipe},
		{"erasure", testErasureRecipe},
	} {
		t.Run(subtest.name, func(t *testing.T) { subtest.run(t, sys) })
	}
}

func formatTimeFromNow(offset time.Duration) string {
	return time.Now().Add(offset).Format(time.RFC3339)
}

func (r *recipe) fetchSale(saleID string) (view adminapi.Sale) {
	r.t.Helper()
	r.callAdminAPI(http.MethodGet, "/v1/sales/"+saleID, nil).expectStatus(http.StatusOK).decodeJSON(&view)
	return view
}

func testTutorial(t *testing.T, sys *system) {
	recipe := newRecipe(t, sys, "tutorial.md")
	recipe.runStep(".seckill/env")
	recipe.runStep("sale apply")
	recipe.waitForSale("first-sale")
	recipe.getPath("/s/first-sale").expectStatus(http.StatusOK)
	recipe.runStep("token alice")
	recipe.pollStep("/result")
	recipe.runStep("token bob")
	recipe.runStep("/pay")
	recipe.pollStep("audit")
	assertEqual(t, "paid units", recipe.waitForAudit("first-sale").Items[0].Paid, 1)
}

func testSneakerDraw(t *testing.T, sys *system) {
	const saleID, stock, entryCount = "trail-runner-2", 10, 13
	r := newRecipe(t, sys, "how-to/sneaker-draw.md")
	opensAt, closesAt := formatTimeFromNow(-time.Hour), formatTimeFromNow(2*time.Hour)
	setDrawTime := func(offset time.Duration) {
		r.copyExample("sneakers.yaml", "2027-03-01T10:00:00+01:00", opensAt, "2027-03-01T18:00:00+01:00", closesAt,
			"2027-03-01T12:00:00+01:00", formatTimeFromNow(offset))
	}
	setDrawTime(time.Hour)
	output := r.runStep("sale apply")
	assertSubstring(t, output, r.fetchSale(saleID).Draw.Commitment)
	r.waitForSale(saleID)
	for i := range entryCount {
		r.postOrder(saleID, fmt.Sprint("entrant-", i), object{"item": "eu40"}).expectStatus(http.StatusAccepted)
	}
	r.waitForAudit(saleID)
	// A draw_at in the past starts the draw now.
	setDrawTime(-time.Second)
	r.callAdminAPI(http.MethodPut, "/v1/sales/"+saleID, r.readFile("sneakers.yaml"), "Content-Type", "application/yaml").
		expectStatus(http.StatusOK)

	entriesHash := strings.TrimSpace(r.pollStep("entries_sha256"))
	assertEqual(t, "length of entries_sha256", len(entriesHash), 64)
	r.runStep("draw supply")
	r.pollStep("draw verify")
	assertSubstring(t, r.readFile("draw.json"), entriesHash)
	waitUntil(t, func() error {
		item := r.fetchSale(saleID).Items[0]
		if item.Held != stock || item.Waiting != entryCount-stock {
			return fmt.Errorf("expected %d held and %d waiting units, got %+v", stock, entryCount-stock, item)
		}
		return nil
	})
}

func testTicketWaves(t *testing.T, sys *system) {
	const saleID = "spring-convention"
	recipe := newRecipe(t, sys, "how-to/ticket-waves.md")
	opensAt, closesAt := formatTimeFromNow(-time.Hour), formatTimeFromNow(2*time.Hour)
	// The opening stock and the wave have one day ticket each.
	setWaveTime := func(offset time.Duration) {
		recipe.copyExample("tickets.json", "24000", "1", "16000", "1", "2027-04-10T12:00:00+08:00", opensAt,
			"2027-04-17T12:00:00+08:00", closesAt, "2027-04-10T15:00:00+08:00", formatTimeFromNow(offset))
	}
	orderTicket := func(buyer, expectedState string) {
		recipe.postOrder(saleID, buyer, object{"item": "day"}).expectStatus(http.StatusAccepted)
		recipe.waitForResult(saleID, buyer, expectedState)
	}
	setWaveTime(time.Hour)
	recipe.runStep("sale apply")
	recipe.waitForSale(saleID)
	orderTicket("first-buyer", "held")
	orderTicket("second-buyer", "waiting")
	orderTicket("third-buyer", "waiting")

	setWaveTime(2 * time.Second)
	recipe.putSale(saleID, recipe.readFile("tickets.json"))
	recipe.waitForResult(saleID, "second-buyer", "held")
	recipe.getResult(saleID, "third-buyer").expectStatus(http.StatusOK, "waiting")
	assertSubstring(t, recipe.runStep("sale show"), "128.00 CNY")
	recipe.runStep("add-stock")
	recipe.waitForResult(saleID, "third-buyer", "held")
	recipe.runStep("sale close")
	recipe.waitForSale(saleID)
	recipe.postOrder(saleID, "late-buyer", object{"item": "day"}).expectStatus(http.StatusConflict, "closed")
	assertEqual(t, "exported holds", strings.Count(recipe.readFile("tickets.csv"), ",held,"), 3)
}

func (s *exampleShop) testConvention(t *testing.T, sys *system) {
	const saleID = "harbour-con"
	recipe := newRecipe(t, sys, "how-to/convention.md")
	recipe.copyExample("convention.yaml",
		"2027-02-28T12:00:00+09:00", formatTimeFromNow(-time.Hour), "2027-03-01T12:00:00+09:00", formatTimeFromNow(time.Hour),
		"2027-03-02T12:00:00+09:00", formatTimeFromNow(2*time.Hour),
		"2027-03-31T12:00:00+09:00", formatTimeFromNow(3*time.Hour))
	recipe.runStep("sale apply")
	recipe.waitForSale(saleID)
	recipe.runStep("token alice")
	recipe.runStep("token bob")
	recipe.pollStep("/result")
	orderID := recipe.getResult(saleID, "alice").ID
	checkout := s.sendAsUser(t, "alice", http.MethodGet, "/checkout?order="+orderID).expectStatus(http.StatusOK)
	assertSubstring(t, string(checkout.body), "<li>2 × weekend: 200.00</li><li>1 × shirt: 20.00</li>")
	recipe.runStep("/refunds")
	waitUntil(t, func() error { return s.checkOutput("order " + orderID + " paid: 1 weekend, 1 shirt") })
	recipe.runStep("add-stock")
	recipe.runStep("sale show")
	recipe.waitForAudit(saleID)
}

func testRunbook(t *testing.T, sys *system) {
	recipe := newRecipe(t, sys, "how-to/runbook.md")
	recipe.putSale("drop", newOpenSale(5))
	recipe.buyItem("drop", "bot-17").expectStatus(http.StatusAccepted)
	hold := recipe.waitForResult("drop", "bot-17", "held")
	assertSubstring(t, recipe.pollStep("doctor"), "mysql_durability")
	recipe.startStep("sale watch", "HELD").Stop()

	recipe.runStep("sale pause")
	recipe.waitForSale("drop")
	recipe.buyItem("drop", "alice").expectStatus(http.StatusConflict, "paused")
	assertSubstring(t, recipe.fetchSale("drop").Notice, "Payments are delayed")
	waitUntil(t, func() error {
		deadline := recipe.getResult("drop", "bot-17").ExpiresAt
		if deadline.Sub(hold.ExpiresAt) < 15*time.Minute {
			return fmt.Errorf("the deadline moved only from %s to %s", hold.ExpiresAt, deadline)
		}
		return nil
	})
	recipe.runStep("sale resume")
	recipe.waitForSale("drop")
	recipe.buyItem("drop", "alice").expectStatus(http.StatusAccepted)
	assertEqual(t, "notice", recipe.fetchSale("drop").Notice, "")

	recipe.runStep("list add block")
	recipe.waitForResult("drop", "bot-17", "cancelled")
	recipe.callAdminAPI(http.MethodGet, "/v1/lists/block/buyer/bot-17", nil).expectStatus(http.StatusOK)
	recipe.waitForAudit("drop")
	recipe.runStep("--repair")
	recipe.runStep("webhooks --resume")

	runbook := recipe.readFile("docs/how-to/runbook.md")
	for line := range strings.Lines(recipe.readFile("docs/monitoring/alerts.yml")) {
		if _, alertName, isAlert := strings.Cut(line, "- alert: "); isAlert {
			assertSubstring(t, runbook, "`"+strings.TrimSpace(alertName)+"`")
		}
	}
}

func testExportRecipe(t *testing.T, sys *system) {
	recipe := newRecipe(t, sys, "how-to/webhooks.md")
	recipe.runStep("export")
	assertSubstring(t, recipe.readFile("orders.csv"), "payment-1")
	must(t, validateSchema("Order", []byte(recipe.readFile("orders.ndjson"))))
}

func testStaticSiteRecipe(t *testing.T, sys *system) {
	recipe := newRecipe(t, sys, "how-to/host-page.md")
	recipe.runStep("site")
	assertSubstring(t, recipe.readFile("public/index.html"), "My first sale")
}

func testErasureRecipe(t *testing.T, sys *system) {
	recipe := newRecipe(t, sys, "how-to/erase.md")
	recipe.runStep("sale erase")
	export := recipe.callAdminAPI(http.MethodGet, "/v1/sales/first-sale/export", nil).expectStatus(http.StatusOK)
	assertSubstring(t, string(export.body), "erased:")
	recipe.runStep("buyer erase")
	recipe.callAdminAPI(http.MethodGet, "/v1/lists/block/buyer/bot-17", nil).expectStatus(http.StatusNotFound)
}
