package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/tool/localstack"
)

const (
	markupTitle = `Runner <img src=x> & "Co"`
	phoneBuyer  = "+12025550143"
)

// consoleSession is a console tab and its system. Its methods are test steps that depend on the preceding steps.
type consoleSession struct {
	*tab
	sys *system
}

func TestConsoleSaleLifecycle(t *testing.T) {
	t.Parallel()
	var shopStatus atomic.Int32
	shopStatus.Store(http.StatusBadGateway)
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(int(shopStatus.Load()))
	}))
	t.Cleanup(shop.Close)
	sys := startSystem(t,
		withEnv("SECKILL_WEBHOOK_URL", shop.URL), withEnv("SECKILL_WEBHOOK_SECRET", localstack.NewWebhookSecret()))
	chromium := startBrowser(t)
	o := consoleSession{chromium.openTab(sys.admin.url), sys}
	o.setTimeZone("Asia/Shanghai")
	for _, step := range []func(){
		o.signIn, o.createSale, func() { checkSalePageAccessibility(t, chromium, sys) },
		o.monitorAndControlSale, o.editSale, o.searchBuyer,
		o.manageCoupons, o.manageLists, o.checkWebhookFailures, func() { o.resumeWebhooks(&shopStatus) },
		o.submitDrawValue, o.closeSaleAndCheckReport, o.checkAdminOutageAndSignOut,
	} {
		step()
	}
	sys.waitForAudit("drop")
}

func checkSalePageAccessibility(t *testing.T, chromium *browser, sys *system) {
	page := chromium.openTab(sys.getPageURL("drop", phoneBuyer))
	page.waitForText("#buy:not(:disabled)", "shown: ")
	page.runAxe("page-open")
	page.clickElement("#buy")
	page.waitForText(`#order[data-state="held"]`, "shown: ")
	page.setColorScheme("dark")
	page.runAxe("page-held")
	page.runActions(chromedp.Navigate("about:blank"))
}

func (c consoleSession) signIn() {
	c.fillForm("token", "wrong", "operator", "Zoë")
	c.clickElement("form button")
	c.waitForFieldError("token", "not the admin token")
	c.runAxe("console-sign-in")
	c.fillForm("token", " SECKILL_ADMIN_TOKEN="+c.sys.settings["SECKILL_ADMIN_TOKEN"])
	c.clickElement("form button")
	c.waitForText("main", "There is no sale yet.")
}

func (c consoleSession) createSale() {
	c.clickElement("a[href='#/new']")
	c.clickElement(".add-wave")
	c.clickElement("#add-item")
	c.fillForm("id", "drop", "title", markupTitle, "currency", "eur",
		"opens_at", "2020-03-01T12:00", "closes_at", "2200-03-01T12:00",
		"items[0].id", "removed", "items[0].waves[0].stock", "1",
		"items[1].id", defaultItemID, "items[1].name", "EU 42", "items[1].price", "12,9")
	c.waitForText(selectByName("opens_at")+" ~ .hint", "Asia/Shanghai time; 2020-03-01 04:00:00 UTC")
	c.clickElement(".entry > .tools .risky")
	c.clickElement(".add-wave")
	c.fillForm("items[0].stock", "3", "items[0].waves[0].at", "2019-01-01T00:00", "items[0].waves[0].stock", "5")
	c.clickElement("#save")
	c.waitForFieldError("items[0].price", "not an amount")
	c.waitForFieldError("items[0].waves[0].at", "Must be from “Opens”")
	c.fillForm("items[0].price", "129", "items[0].waves[0].at", "2100-01-01T08:00")
	c.waitForFrameText("#title", markupTitle)
	c.waitForFrameText("#buy", "Not open yet")
	c.fillForm("hold_seconds", "ten")
	c.waitForFieldError("hold_seconds", "whole number")
	c.runAxe("console-new")
	c.fillForm("hold_seconds", "900")
	c.mustEvaluate(`addEventListener("submit", () => window.isSubmitted = true, {once: true})`)
	c.pressEnter("title")
	expectFormatted(c.t, c.mustEvaluate("window.isSubmitted"), "undefined")
	c.clickElement("#save")
	c.confirmDialog("Publish the sale?")
	c.waitForText(".title", markupTitle)
	c.sys.waitForSale("drop")
	storedSale := c.sys.getLiveStats("drop").Sale
	expectFormatted(c.t, []any{storedSale.Title, storedSale.OpensAt, storedSale.Currency, storedSale.HoldSeconds},
		"["+markupTitle+" 2020-03-01 04:00:00 +0000 UTC EUR 900]")
	c.expectJSON(storedSale.ToDocument().Items,
		`[{"id":"eu42","name":"EU 42","price":"129","stock":3,"waves":[{"at":"2100-01-01T00:00:00Z","stock":5}]}]`)
}

func (c consoleSession) monitorAndControlSale() {
	c.sys.payOrder(c.sys.createHold("drop", "ann"), "ch_ann").expectStatus(http.StatusOK)
	c.sys.createHold("drop", "bob")
	c.sys.waitForRejection("drop", "all_held")
	c.clickElement("#pause")
	c.waitForText("dialog", "Pause the sale?")
	expectFormatted(c.t, c.sys.getLiveStats("drop").Sale.State, "open")
	c.confirmDialog("Pause the sale?")
	c.waitForText(".title", "Paused")
	c.clickElement("#pause")
	c.confirmDialog("Resume the sale?")
	c.clickElement("#add-stock")
	c.fillForm("add", "0")
	c.clickElement(confirmButtonSelector)
	c.waitForFieldError("add", "Must be from 1")
	c.runAxe("console-dialog")
	c.confirmDialog("Add stock", "add", "2")
	c.clickElement("#extend")
	c.confirmDialog("Extend all holds")
	c.clickElement("#notice")
	c.confirmDialog("Post a notice", "text", "<b>Back</b> soon")
	c.waitForText(".banners", "<b>Back</b> soon")
	c.waitForText(".banners", "No hold expires before")
	c.waitForText("#stock tbody", "EU 42\t\n\t1\t2\t2\t0\t0")
	c.setFieldValue("#requests select", "hour")
	c.waitForText("#requests .legend", "Accepted 3")
	c.waitForText("#outcomes", "all_held")
	c.waitForText("#health", "All closed")
	c.clickElement("#run-audit")
	c.waitForText("#audit", "3 orders recounted")
	c.waitForText("#audit .good", "Balanced")
	c.runAxe("console-live")
	c.checkPhoneLayout("console-live")
	c.mustEvaluate(`document.querySelector("#stock .scroll").focus()`)
	c.sys.createHold("drop", "cat")
	c.waitForText("#stock tbody", "\t1\t3\t1\t0\t0")
	expectFormatted(c.t, c.mustEvaluate("document.activeElement.ariaLabel"), "Stock by item")
}

// editSale checks that the form has every field of the sale document, and that saving preserves unedited values.
func (c consoleSession) editSale() {
	document := c.sys.getLiveStats("drop").Sale
	document.OpensAt = document.OpensAt.Add(123 * time.Millisecond).In(time.FixedZone("", -5*3600))
	document.Description, document.CheckoutURL = "Two\nlines\n", "https://shop.example/pay"
	document.MaxOpenHolds, document.FallbackPercent = 50, 0
	c.sys.putSale("drop", document)
	c.followLink("#/sales/drop/edit")
	for name, property := range loadSpec().Components.Schemas["Sale"].Value.Properties {
		query := fmt.Sprintf("document.querySelector(%q)", selectByName(name))
		if !property.Value.ReadOnly && !property.Value.Type.Is("array") && c.mustEvaluate(query) == "null" {
			c.t.Errorf("expected a form field for %s, got none: saving would reset it", name)
		}
	}
	c.fillForm("limit_per_buyer", "2")
	c.clickElement("nav a[href='#/lists']")
	c.waitForText("dialog", "Discard your changes?")
	c.clickElement("dialog button")
	c.clickElement("#save")
	c.confirmDialog("Change a running sale?")
	c.waitForText("#requests", "shown: ")

	c.followLink("#/sales/drop/edit")
	c.sys.callAdminAPI(http.MethodPost, "/v1/sales/drop/items/eu42/stock", object{"add": 1}).expectStatus(http.StatusOK)
	c.runAxe("console-edit")
	expectFormatted(c.t, *c.sys.getLiveStats("drop").Sale.Items[0].Stock, "6")
}

func (c consoleSession) searchBuyer() {
	c.followLink("#/sales/drop/buyers")
	c.fillForm("buyer", "nobody")
	c.clickElement(".finder button")
	c.waitForText("#found", "No order in this sale")
	// With no order to confirm the id, blocking covers the number with and without its plus sign.
	c.fillForm("buyer", "1 202 555 0177")
	c.clickElement(".finder button")
	c.clickElement("#found .block[data-buyer='12025550177']")
	c.confirmDialog("Block this buyer?")
	c.clickElement("#found .block[data-buyer='+12025550177']")
	c.confirmDialog("Unblock this buyer?")
	c.fillForm("buyer", "001 (202) 555-0143")
	c.clickElement(".finder button")
	c.waitForText("#found", phoneBuyer)
	c.waitForText("#found", "Must pay by")
	c.runAxe("console-buyer")
	c.clickElement("#found .cancel")
	c.confirmDialog("Cancel this order?")
	c.waitForText("#found", "Cancelled by the shop")
	c.clickElement("#found .block")
	c.confirmDialog("Block this buyer?")
	c.waitForText("#found", "Blocked")
}

func (c consoleSession) manageCoupons() {
	c.followLink("#/sales/drop/coupons")
	c.clickElement("#new-coupon")
	c.fillForm("code", "launch", "percent_off", "150", "uses", "5")
	c.clickElement(confirmButtonSelector)
	c.waitForFieldError("percent_off", "at most 100")
	c.confirmDialog("New coupon", "percent_off", "12.5")
	c.waitForText("main table", "12.5%")
	c.runAxe("console-coupons")
	c.clickElement("[aria-label='Delete LAUNCH']")
	c.confirmDialog("Delete LAUNCH?")
	c.waitForText("main", "There is no coupon")
}

func (c consoleSession) manageLists() {
	csvContent := "\ufeffbuyer;note\r\n"
	for i := range 60 {
		csvContent += fmt.Sprintf("guest-%02d;<i>friend\r\n", i)
	}
	c.followLink("#/sales/drop/invitations")
	c.importFile(csvContent + strings.Repeat("x", 200) + ";too long\r\n")
	c.waitForText("dialog", "left out: 1")
	c.confirmDialog("60 added")
	c.waitForText("#list", "60 in all")
	c.clickElement("#list .next")
	c.waitForText("#list tbody tr", "guest-50\t<i>friend")
	c.runAxe("console-invitations")

	c.followLink("#/lists")
	c.waitForText("#list", phoneBuyer)
	c.followLink("#/lists/block/ip")
	c.clickElement("#add-entry")
	c.fillForm("value", "203.0.113")
	c.clickElement(confirmButtonSelector)
	c.waitForFieldError("value", "address")
	c.confirmDialog("Add to blocked addresses", "value", "203.0.113.0/24")
	c.waitForText("#list", "203.0.113.0/24")
	c.runAxe("console-lists")
	c.clickElement("[aria-label='Remove 203.0.113.0/24']")
	c.confirmDialog("Remove from blocked addresses?")
	c.waitForText("#list", "The list is empty.")
	c.clickElement("#add-entry")
	c.fillForm("value", "10.0.0.0/8")
	c.clickElement(confirmButtonSelector)
	c.clickElement("dialog[aria-label='Add a very wide range?'] button.danger")
	c.waitForText("#list", "10.0.0.0/8")
}

func (c consoleSession) checkWebhookFailures() {
	c.followLink("#/system")
	c.waitForText("#processes", "4 ready")
	c.waitForText("#webhooks", "502")
	c.runAxe("console-system")
	c.clickElement("#webhooks a")
	c.waitForText("#found table", "1 × EU 42")
}

func (c consoleSession) resumeWebhooks(shopStatus *atomic.Int32) {
	shopStatus.Store(http.StatusGone)
	c.sys.putSale("hooks", newOpenSale(1))
	c.sys.createHold("hooks", "dan")
	c.followLink("#/system")
	c.waitForText("#webhooks", "410 Gone, so nothing is sent")
	shopStatus.Store(http.StatusNoContent)
	c.clickElement("#resume-webhooks")
	c.confirmDialog("Resume webhook delivery?")
	c.waitForAbsence("#resume-webhooks")
}

func (c consoleSession) submitDrawValue() {
	createDrawWithEntries(c.t, c.sys.client, "draw", 4, object{"draw_beacon": "noon's public beacon"})
	c.followLink("#/")
	c.waitForText("main table", markupTitle)
	c.runAxe("console-sales")
	c.clickElement("a[href='#/sales/draw']")
	c.clickElement("#supply")
	c.confirmDialog("noon's public beacon", "value", "8d3f")
	c.waitForText("#stock .legend", "Held 3")
	expectFormatted(c.t, c.sys.getLiveStats("draw").Sale.Draw.Value, "8d3f")
	c.sys.waitForAudit("draw")
}

func (c consoleSession) closeSaleAndCheckReport() {
	c.followLink("#/")
	c.clickElement("a[href='#/sales/drop']")
	c.clickElement("#close")
	c.fillForm("id", "draw")
	c.clickElement(confirmButtonSelector)
	c.waitForFieldError("id", "not the sale's id")
	c.confirmDialog("Close the sale for good?", "id", "drop")
	expectFormatted(c.t, c.sys.getLiveStats("drop").Sale.State, string(sale.PhaseClosed))
	c.followLink("#/sales/drop/report")
	c.waitForText("#report .tiles", "129.00 EUR")
	c.waitForText("#equation tbody", "EU 42\t11\t1\t2\t0\t3\t5")
	c.waitForText("#refusals", "All units were held")
	c.waitForText("#actions", "Zoë")
	c.waitForText("#actions", "Changed “Units per buyer”.")
	c.waitForText("#actions", "Added 2 units to item eu42.")
	c.checkPhoneLayout("console-report")
	c.checkPrintLayout("console-report")
	c.setColorScheme("dark")
	c.runAxe("console-report")

	downloadDirectory := c.t.TempDir()
	_, err := chromedp.CallBrowser(c.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: cdpbrowser.SetDownloadBehaviorBehaviorAllow, DownloadPath: downloadDirectory,
		BrowserContextID: chromedp.FromContext(c.ctx).BrowserContextID,
	})
	must(c.t, err)
	expected := c.sys.callAdminAPI(http.MethodGet, "/v1/sales/drop/export", nil).expectStatus(http.StatusOK).body
	c.clickElement("#export-csv")
	waitUntil(c.t, func() error {
		actual, err := os.ReadFile(filepath.Join(downloadDirectory, "drop-orders.csv"))
		if err == nil && string(actual) != string(expected) {
			err = fmt.Errorf("expected the download %q, got %q", expected, actual)
		}
		return err
	})
}

func (c consoleSession) checkAdminOutageAndSignOut() {
	c.sys.admin.Kill()
	c.waitForText("#offline", "Figures are not current")
	c.sys.admin.start()
	c.waitForValue(`"[" + document.querySelector("#offline").innerText + "]"`, "[]")
	c.clickElement(".session button")
	c.waitForText("h1", "Sign in")
	storedText := c.mustEvaluate("JSON.stringify([sessionStorage, localStorage, document.cookie])")
	if strings.Contains(storedText, c.sys.settings["SECKILL_ADMIN_TOKEN"]) {
		c.t.Errorf("expected no admin token in browser storage after sign-out, got %s", storedText)
	}
}
