package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestSalePageInChromium(t *testing.T) {
	t.Parallel()
	siteDirectory := t.TempDir()
	cdn := httptest.NewServer(http.StripPrefix("/launch", http.FileServer(http.Dir(siteDirectory))))
	t.Cleanup(cdn.Close)
	sys := startSystem(t, withEnv("SECKILL_CORS_ORIGINS", cdn.URL))
	chromium := startBrowser(t)
	for _, scenario := range []struct {
		name string
		run  func(*testing.T, *client, *browser)
	}{
		{"Buy is enabled at opens_at despite clock skew", testClockSkew},
		{"a reload and a second device show the same order", testMultipleDevices},
		{"an expired hold's unit becomes available without a reload", testExpiredHoldIsReleased},
		{"the Chinese page supports keyboard navigation", testChineseKeyboardNavigation},
		{"edits update an open page and are escaped", testEditsAreEscaped},
		{"lost responses and errors are displayed", testErrorResponses},
		{"a waitlisted buyer is notified of the hold", testWaitlistPosition},
		{"a pending draw shows no position", testPendingDraw},
		{"an obsolete error is cleared after an exception", testObsoleteErrorIsCleared},
		{"the static site supports a purchase", func(t *testing.T, api *client, chromium *browser) {
			testStaticSitePurchase(t, api, chromium, siteDirectory, cdn.URL+"/launch/")
		}},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			scenario.run(t, &client{t, sys.url, sys.settings}, &browser{t, chromium.ctx})
		})
	}
}

// clockSkewScript offsets Date by the formatted number of milliseconds, and records in window.enabledAt the real time
// at which Buy is first enabled.
const clockSkewScript = `{
	const RealDate = Date, now = () => RealDate.now() + %d;
	window.Date = class extends RealDate {
		constructor(...args) { super(...(args.length ? args : [now()])); }
		static now() { return now(); }
	};
	new MutationObserver(() => {
		if (document.querySelector("#buy:enabled")) window.enabledAt ??= RealDate.now();
	}).observe(document, {subtree: true, attributes: true});
}`

func testClockSkew(t *testing.T, api *client, chromium *browser) {
	document := newOpenSale(2)
	document["opens_at"] = time.Now().Add(5 * time.Minute)
	api.putSale("clock", document)
	var tabs []*tab
	for _, skew := range []time.Duration{10 * time.Minute, -10 * time.Minute} {
		page := chromium.openTab(api.getPageURL("clock", skew.String()), fmt.Sprintf(clockSkewScript, skew.Milliseconds()))
		page.waitForText("#minutes", "04")
		page.waitForText("#buy:disabled", "Not open yet")
		tabs = append(tabs, page)
	}
	opensAt := time.Now().Add(4 * time.Second).Truncate(time.Second)
	document["opens_at"] = opensAt
	api.putSale("clock", document)
	for _, page := range tabs {
		page.clickElement("#buy")
		page.waitForText("#order-title", "It’s yours")
		enabledAt, err := strconv.ParseInt(page.mustEvaluate("enabledAt"), 10, 64)
		must(t, err)
		delay := time.UnixMilli(enabledAt).Sub(opensAt)
		t.Logf("Buy was enabled %s after the opening", delay)
		// The page's clock error is up to half a round trip, which CPU contention increases.
		if delay < -500*time.Millisecond {
			t.Errorf("expected Buy to be enabled at most 500ms before opens_at, got %s", -delay)
		}
	}
	api.waitForAudit("clock")
}

func testMultipleDevices(t *testing.T, api *client, chromium *browser) {
	document := newOpenSale(5)
	document["limit_per_buyer"] = 3
	document["items"] = append(document["items"].([]object),
		object{"id": "eu43", "name": "EU 43", "price": "139.50", "stock": 5})
	api.putSale("devices", document)
	desktopTab := chromium.openTab(api.getPageURL("devices", "alice"))
	desktopTab.clickElement(`[value="eu43"]`)
	desktopTab.runActions(chromedp.Focus(chromedp.CSS("#quantity")), chromedp.KeyEvent(kb.ArrowUp), chromedp.Reload())
	desktopTab.clickElement("#buy")
	desktopTab.waitForText("#total", "€279.00")
	orderID := api.waitForResult("devices", "alice", "held").ID

	desktopTab.runActions(chromedp.Reload())
	phone := chromium.openTab(api.getPageURL("devices", "alice"))
	phone.runActions(chromedp.EmulateViewport(320, 640))
	for _, page := range []*tab{desktopTab, phone} {
		page.waitForText("#orderNumber", orderID)
		page.waitForText("#yourItem", "EU 43 × 2")
		page.waitForText("#timeLeft", "09:")
		actual := page.mustEvaluate(`location.hash + document.cookie + (document.documentElement.scrollWidth > innerWidth)`)
		if actual != "false" {
			t.Errorf("expected no URL fragment, no cookie and no horizontal overflow, got %q", actual)
		}
	}
	phone.clickElement("#cancel")
	phone.clickElement("#cancel-confirm")
	desktopTab.waitForText("#order-about", "You cancelled")
	desktopTab.waitForText("#buy:enabled", "Buy now")
	api.waitForAudit("devices")
}

func testExpiredHoldIsReleased(t *testing.T, api *client, chromium *browser) {
	document := newOpenSale(1)
	api.putSale("lapse", document)
	winner := chromium.openTab(api.getPageURL("lapse", "alice"))
	otherBuyer := chromium.openTab(api.getPageURL("lapse", "bob"))
	document["hold_seconds"] = 7
	api.putSale("lapse", document)
	winner.clickElement("#buy")
	otherBuyer.waitForText("#buy:disabled", "All held for now")
	var hold struct {
		ExpiresAt time.Time `json:"expires_at"`
	}
	api.getResult("lapse", "alice").decodeJSON(&hold)
	document["hold_seconds"] = 600
	api.putSale("lapse", document)
	otherBuyer.waitForText("#buy:enabled", "Buy now")
	t.Logf("the page showed the unit as available %s after expires_at", time.Since(hold.ExpiresAt))
	winner.waitForText("#order-title", "expired")
	winner.checkAccessibility("expired")

	otherBuyer.clickElement("#buy")
	orderID := api.waitForResult("lapse", "bob", "held").ID
	api.callAdminAPI(http.MethodPost, "/v1/orders/"+orderID+"/pay", object{"reference": "r1"}).expectStatus(http.StatusOK)
	otherBuyer.waitForText("#order-title", "Paid")
	winner.waitForText("#buy:disabled", "Sold out")
	winner.setColorScheme("dark")
	winner.checkAccessibility("sold-out")
	api.waitForAudit("lapse")
}

func testChineseKeyboardNavigation(t *testing.T, api *client, chromium *browser) {
	document := newOpenSale(1)
	document["currency"], document["checkout_url"] = "CNY", "https://shop.example/checkout"
	document["items"] = append(document["items"].([]object),
		object{"id": "eu43", "name": "43 码", "price": "899", "stock": 1})
	api.putSale("keys", document)
	const chineseLocaleScript = `Object.defineProperty(navigator, "languages", {value: ["zh-CN", "en"]})`
	page := chromium.openTab(api.getPageURL("keys", "张伟"), chineseLocaleScript)
	page.waitForText("#buy:disabled", "请先选择规格")
	page.waitForText("#buyer", "张伟")
	page.waitForValue("document.documentElement.lang", "zh-Hans")
	// The tab order is Sign out, the language button, the items, the coupon, Buy.
	page.runActions(chromedp.KeyEvent("\t\t\t" + kb.ArrowDown + "\t\r\tNOPE"))
	page.waitForText("#coupon-status", "该优惠码无效")
	page.waitForText("#buy:enabled", "立即抢购")
	page.runActions(chromedp.KeyEvent("\t\r"))
	page.waitForText("#order-note", "按原价计算")
	page.waitForValue("document.activeElement.id", "order")
	page.checkAccessibility("chinese")
	page.waitForText("#total", "¥899.00")
	page.waitForValue(`document.querySelector("[role=status] > #announcement").textContent`, "抢到了")
	page.runActions(chromedp.KeyEvent("\t"))
	page.waitForValue("document.activeElement.href", "https://shop.example/checkout?order="+api.getResult("keys", "张伟").ID)
	page.clickElement("#language")
	page.waitForText("#order-title", "It’s yours")
	if orderCount := api.waitForAudit("keys").Orders; orderCount != 1 {
		t.Errorf("expected 1 order, got %d", orderCount)
	}
}

func testEditsAreEscaped(t *testing.T, api *client, chromium *browser) {
	const markup = `</script></title><u id="injected">{{.}} $& '"&amp;`
	document := newOpenSale(1)
	api.putSale("edits", document)
	pageBeforeEdit := chromium.openTab(api.getPageURL("edits", markup))
	pageBeforeEdit.waitForText("#price", "€129.00")
	document["title"], document["description"] = markup, markup
	document["items"] = []object{{"id": defaultItemID, "name": markup, "price": "99", "stock": 0, "waves": []object{
		{"at": time.Now().Add(30 * time.Minute), "stock": 1},
	}}}
	api.putSale("edits", document)
	api.callAdminAPI(http.MethodPost, "/v1/sales/edits/notice", object{"text": markup}).expectStatus(http.StatusOK)
	for _, page := range []*tab{pageBeforeEdit, chromium.openTab(api.getPageURL("edits", markup))} {
		for _, selector := range []string{"#title", "#description", "#items", "#notice", "#buyer"} {
			page.waitForText(selector, markup)
		}
		page.waitForText("#price", "€99.00")
		page.waitForText("#buy:disabled", "None available now")
		page.waitForText("#phase", "Nothing is available right now")
		page.waitForText("#countdown", "NEXT RELEASE IN")
		page.waitForText("#minutes", "29")
		if page.mustEvaluate(`document.querySelector("#injected")`) != "null" {
			t.Error("expected the markup to be escaped, got an element")
		}
	}
	api.callAdminAPI(http.MethodPost, "/v1/sales/edits/pause", nil).expectStatus(http.StatusOK)
	pageBeforeEdit.waitForText("#buy:disabled", "Paused")
	pageBeforeEdit.checkAccessibility("paused")
}

func testStaticSitePurchase(t *testing.T, api *client, chromium *browser, siteDirectory, siteURL string) {
	document := newOpenSale(1)
	api.putSale("static", document)
	command := exec.CommandContext(t.Context(), getBinaryPath(t), "site", "static", siteDirectory)
	command.Env = []string{raceExitDelayEnv}
	for name, value := range api.settings {
		command.Env = append(command.Env, name+"="+value)
	}
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	document["title"] = "Edited after the copy was made"
	api.putSale("static", document)
	page := chromium.openTab(siteURL + "#token=" + api.signToken("alice"))
	page.waitForText("#title", "Edited after")
	page.clickElement("#buy")
	page.waitForText("#orderNumber", api.waitForResult("static", "alice", "held").ID)
	api.waitForAudit("static")
}
