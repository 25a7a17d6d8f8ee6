package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

// buyerTest is the environment of a scenario that runs in both browsers.
type buyerTest struct {
	*client
	sys    *system
	saleID string
	// openTab loads pageURL in the scenario's browser.
	openTab func(pageURL string, scripts ...string) *tab
}

func TestBuyerScenariosInChromiumAndFirefox(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	scenarios := []struct {
		name string
		run  func(buyerTest)
	}{
		{"repeated-taps", testRepeatedTaps},
		{"item-edits", testItemEdits},
		{"order-lookup", testOrderLookup},
		{"access-and-captcha", testAccessAndCaptcha},
		{"missing-input", testMissingInput},
		{"cart", testCartPurchase},
	}
	runScenarios := func(t *testing.T, browserName string, openTab func(*testing.T, string, ...string) *tab) {
		for _, scenario := range scenarios {
			t.Run(scenario.name, func(t *testing.T) {
				scenario.run(buyerTest{
					client: &client{t, sys.url, sys.settings}, sys: sys, saleID: browserName + "-" + scenario.name,
					openTab: func(pageURL string, scripts ...string) *tab { return openTab(t, pageURL, scripts...) },
				})
			})
		}
	}
	// The scenarios mostly wait for the page's timers, so both browsers run concurrently in one -parallel slot.
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() {
		t.Run("firefox", func(t *testing.T) { runScenarios(t, "firefox", startFirefox(t).openTab) })
	})
	t.Run("chromium", func(t *testing.T) {
		chromium := startBrowser(t)
		runScenarios(t, "chromium", func(t *testing.T, pageURL string, scripts ...string) *tab {
			return (&browser{t, chromium.ctx}).openTab(pageURL, scripts...)
		})
	})
}

// checkAccessibility runs axe-core in Chromium. Both browsers get the same markup, so Firefox skips it.
func (p *tab) checkAccessibility(stateName string) {
	p.t.Helper()
	if p.firefox == nil {
		p.runAxe("page-" + stateName)
	}
}

type rectangle struct {
	Top    float64 `json:"top"`
	Right  float64 `json:"right"`
	Bottom float64 `json:"bottom"`
	Left   float64 `json:"left"`
}

func (r rectangle) overlapsWith(otherBounds rectangle) bool {
	return r.Left < otherBounds.Right && otherBounds.Left < r.Right && r.Top < otherBounds.Bottom &&
		otherBounds.Top < r.Bottom
}

func (p *tab) getRectangle(selector string) (bounds rectangle) {
	p.t.Helper()
	p.waitForText(selector, "shown: ")
	encodedJSON := p.mustEvaluate(fmt.Sprintf("JSON.stringify(document.querySelector(%q).getBoundingClientRect())",
		selector))
	must(p.t, json.Unmarshal([]byte(encodedJSON), &bounds))
	return bounds
}

// tapThreeTimes taps the centre of bounds three times, 700 ms apart, so that the page updates between the taps.
func (p *tab) tapThreeTimes(bounds rectangle) {
	p.t.Helper()
	for tapIndex := range 3 {
		if tapIndex > 0 {
			time.Sleep(700 * time.Millisecond)
		}
		p.clickAt((bounds.Left+bounds.Right)/2, (bounds.Top+bounds.Bottom)/2)
	}
}

// waitUntilUnobscured waits until the top and bottom of each matching element are in the viewport and pass a hit test.
func (p *tab) waitUntilUnobscured(selector string) {
	p.t.Helper()
	p.waitForText(selector, "shown: ")
	p.waitForValue(fmt.Sprintf(`[...document.querySelectorAll(%q)].every(element => {
		const { x, width, top, bottom } = element.getBoundingClientRect();
		return [top + 2, bottom - 2].every(y => element.contains(document.elementFromPoint(x + width / 2, y)));
	})`, selector), "true")
}

// newShoeSale returns an open sale with a picture and the items eu40 to eu44.
func newShoeSale(edgeURL string) object {
	document := newOpenSale(0)
	var items []object
	for size := 40; size <= 44; size++ {
		items = append(items, object{
			"id": fmt.Sprint("eu", size), "name": fmt.Sprint("EU ", size), "price": "129.00", "stock": 5,
		})
	}
	document["title"], document["items"], document["image_url"] = "Trail Runner 2 “Ember”", items, edgeURL+"/healthz"
	document["login_url"], document["checkout_url"] = edgeURL+"/login", edgeURL+"/checkout"
	return document
}

func testRepeatedTaps(test buyerTest) {
	document := newShoeSale(test.url)
	document["max_lapsed_holds"] = 3
	test.putSale(test.saleID, document)
	page := test.openTab(test.getPageURL(test.saleID, "alice"))
	page.waitForText("#buy:disabled", "Choose an item first")
	page.waitForValue(`document.querySelectorAll("#items :checked").length === 0`, "true")
	for viewportIndex, viewport := range [][2]int64{{320, 568}, {390, 664}, {1280, 800}} {
		viewportName := fmt.Sprint(viewport[0], "x", viewport[1])
		page.resizeViewport(viewport[0], viewport[1])
		test.applyControl(test.saleID, "notice", object{"text": ""})
		page.waitForText("#notice", "not shown")
		buyButton := page.getRectangle("#buy")
		test.applyControl(test.saleID, "notice", object{"text": strings.Repeat("Deliveries are late. ", 24)[:500]})
		page.waitForText("#notice", "Deliveries")
		if actual := page.getRectangle("#buy"); actual != buyButton {
			test.t.Errorf("%s: expected Buy at %v after the notice, got %v", viewportName, buyButton, actual)
		}
		page.waitUntilUnobscured("#items label")
		page.clickElement(`[value="eu43"]`)
		page.waitForText("#buy:enabled", "Buy now")
		page.checkAccessibility("open-" + viewportName)

		page.tapThreeTimes(buyButton)
		page.waitForText("#order-title", "It’s yours")
		page.waitForText("#cancel-dialog", "not shown")
		page.waitUntilUnobscured("#timeLeft, #order-status")
		page.checkAccessibility("held-" + viewportName)

		// Scroll Cancel towards y = 100, the default position of the dialog's confirm button.
		scrollOffset := page.getRectangle("#cancel").Top - 100
		page.mustEvaluate(fmt.Sprintf(`document.querySelector("#content").scrollBy(0, %f)`, scrollOffset))
		cancelButton := page.getRectangle("#cancel")
		page.tapThreeTimes(cancelButton)
		test.getResult(test.saleID, "alice").expectStatus(http.StatusOK, "held")
		if page.mustEvaluate(`document.querySelector("#cancel-dialog").open`) == "false" {
			page.clickElement("#cancel")
		}
		confirmButton := page.getRectangle("#cancel-confirm")
		if cancelButton.overlapsWith(buyButton) || confirmButton.overlapsWith(buyButton) ||
			confirmButton.overlapsWith(cancelButton) {
			test.t.Errorf("%s: expected no overlap, got Buy %v, Cancel %v and confirm %v",
				viewportName, buyButton, cancelButton, confirmButton)
		}
		page.waitForText("#cancel-warning", []string{"not shown", "not shown", "not be able to order again"}[viewportIndex])
		page.checkAccessibility("confirm-" + viewportName)
		page.clickElement("#cancel-confirm")
		page.waitForText("#order-about", "You cancelled")
	}
	page.waitForText("#buy:disabled", "Limit reached")
	page.waitForText("#problem", "limit of 3 on cancelled or expired holds")
	page.checkAccessibility("lapse-limit")
	if orderCount := test.waitForAudit(test.saleID).Orders; orderCount != 3 {
		test.t.Errorf("expected 3 orders, got %d", orderCount)
	}
}

// interceptFetchScript fails requests whose URL matches window.failingURL, and records the others in window.requests.
const interceptFetchScript = `{
	const originalFetch = fetch;
	window.requests = [];
	window.failingURL = new RegExp(sessionStorage.failingURL ?? "^$");
	window.fetch = async (url, options) => {
		if (failingURL.test(url)) throw new TypeError("injected network failure");
		requests.push({url, ...options});
		return originalFetch(url, options);
	};
}`

func testItemEdits(test buyerTest) {
	document := newShoeSale(test.url)
	items := document["items"].([]object)
	test.putSale(test.saleID, document)
	page := test.openTab(test.getPageURL(test.saleID, "alice"), interceptFetchScript)
	page.clickElement(`[value="eu40"]`)
	document["items"] = items[1:2]
	test.putSale(test.saleID, document)
	page.waitForText("#selection-change", "“EU 40” is no longer on sale")
	page.waitForText("#buy:disabled", "Choose an item first")

	page.clickElement(`[value="eu41"]`)
	items[1]["price"] = "139.00"
	test.putSale(test.saleID, document)
	page.waitForText("#selection-change", "changed from €129.00 to €139.00")

	test.callAdminAPI(http.MethodPut, "/v1/sales/"+test.saleID+"/coupons/SAVE10", object{"percent_off": "10", "uses": 1})
	page.clickElement("#coupon-summary")
	page.typeText("#coupon", "save10")
	page.waitForText("#coupon-status", "takes 10% off")
	page.typeText("#coupon", "0")
	page.waitForText("#coupon-status", "not valid")
	page.checkAccessibility("item-edits")

	// The page does not receive this edit before the click.
	page.mustEvaluate(`failingURL = /revision=/`)
	items[1]["price"] = "149.00"
	test.putSale(test.saleID, document)
	page.clickElement("#buy")
	page.waitForText("#total", "€149.00")
	page.waitForValue(
		`requests.find(r => r.body?.includes("coupon_optional")).headers["Idempotency-Key"].length > 8`, "true")
	page.reloadPage()
	page.waitForText("#order-note",
		"coupon was not valid, so this is the full price. The price of “EU 41” changed from €129.00 to €149.00")
	test.waitForAudit(test.saleID)
}

func testOrderLookup(test buyerTest) {
	document := newShoeSale(test.url)
	document["limit_per_buyer"] = 2
	test.putSale(test.saleID, document)
	createHold := func(buyer string) string {
		test.buyItem(test.saleID, buyer).expectStatus(http.StatusAccepted)
		return test.waitForResult(test.saleID, buyer, "held").ID
	}
	firstID := createHold("alice")
	page := test.openTab(test.getPageURL(test.saleID, "alice"), interceptFetchScript)
	page.clickElement("#language")
	page.clickElement("#language")
	page.mustEvaluate(`sessionStorage.failingURL = "/(orders|result)"`)
	page.reloadPage()
	page.waitForText("#order-stale", "cannot be checked")
	page.waitForText("#buy:disabled", "Loading")
	page.checkAccessibility("orders-unavailable")
	page.mustEvaluate(`failingURL = /^$/`)
	page.waitForText("#orderNumber", firstID)

	test.payByCard(firstID)
	page.waitForText("#order-title", "Paid")
	page.clickElement(`[value="eu44"]`)
	page.clickElement("#buy")
	secondID := test.waitForResult(test.saleID, "alice", "held").ID
	test.payByCard(secondID)
	page.waitForText("#buy:disabled", "Limit reached")
	page.waitForText("#orderNumber", secondID)
	page.waitForText("#other-orders", firstID)
	page.checkAccessibility("paid")

	holdID := createHold("bob")
	test.applyControl(test.saleID, "close", nil)
	page.clickElement("#sign-out")
	page.waitForText("#other-orders", "not shown")
	page.waitForText("#sign-in", "Sign in to see your orders")
	page.checkAccessibility("closed")
	page.mustEvaluate(fmt.Sprintf(`location.hash = "token=%s"`, test.signToken("bob")))
	page.waitForText("#checkout", "Go to checkout")
	page.waitForText("#orderNumber", holdID)
	test.waitForAudit(test.saleID)
}

func testAccessAndCaptcha(test buyerTest) {
	document := newShoeSale(test.url)
	document["invite_only"] = true
	test.putSale(test.saleID, document)
	page := test.openTab(test.getPageURL(test.saleID, "alice"))
	page.resizeViewport(320, 568)
	page.waitForText("#buy:disabled", "By invitation only")
	page.waitForText("#problem", "not on the list")
	page.checkAccessibility("not-invited")

	document["invite_only"], document["captcha"], document["opens_at"] = false, true, time.Now().Add(30*time.Minute)
	test.putSale(test.saleID, document)
	test.applyControl(test.saleID, "notice", object{"text": strings.Repeat("x ", 250)})
	page.waitForText("#captcha-image", "shown: ")
	page.waitForText("#problem", "not shown")
	digits := test.sys.getCaptchaDigits(test.saleID, "alice")
	page.reloadPage()
	page.waitForText("#captcha-image", "shown: ")
	if actual := test.sys.getCaptchaDigits(test.saleID, "alice"); actual != digits {
		test.t.Errorf("expected the digits %s after a reload, got %s", digits, actual)
	}
	page.waitForText("#notice", "x x")
	page.typeText("#captcha-answer", changeLastDigit(digits))
	page.clickElement("#captcha-check")
	page.waitForText("#captcha-message", "not right")
	page.waitUntilUnobscured("#captcha-message, #captcha-answer, #captcha-image")
	page.checkAccessibility("captcha-error")
	page.typeText("#captcha-answer", test.sys.getCaptchaDigits(test.saleID, "alice"))
	page.clickElement("#captcha-check")
	page.waitForText("#captcha-message", "The check is done")
}

func testMissingInput(b buyerTest) {
	document := newShoeSale(b.url)
	document["captcha"] = true
	b.putSale(b.saleID, document)
	b.applyControl(b.saleID, "notice", object{"text": strings.Repeat("Deliveries are late. ", 23)})
	page := b.openTab(b.getPageURL(b.saleID, "alice"))
	page.resizeViewport(390, 664)
	tapDisabledButton := func(expectedLabel string) {
		page.waitForText("#buy:disabled", expectedLabel)
		bounds := page.getRectangle("#buy")
		page.clickAt((bounds.Left+bounds.Right)/2, (bounds.Top+bounds.Bottom)/2)
	}
	page.waitForText("#captcha-image", "shown: ")
	page.clickElement(`[value="eu40"]`)
	tapDisabledButton("Complete the check first")
	page.waitForValue("document.activeElement.id", "captcha-answer")
	page.waitUntilUnobscured("#captcha-answer, #captcha-image")

	page.mustEvaluate(`document.querySelector("#content").scrollTo(0, 0)`)
	page.reloadPage()
	page.waitForText("#notice", "Deliveries")
	page.waitUntilUnobscured("#captcha-answer, #captcha-image")

	page.typeText("#captcha-answer", changeLastDigit(b.sys.getCaptchaDigits(b.saleID, "alice")))
	page.clickElement("#captcha-check")
	page.waitForText("#captcha-message", "not right")
	page.clickElement("#notice")
	document["items"] = document["items"].([]object)[1:]
	b.putSale(b.saleID, document)
	page.waitForText("#selection-change", "no longer on sale")
	page.waitUntilUnobscured("#captcha-message, #captcha-answer")

	tapDisabledButton("Choose an item first")
	page.waitUntilUnobscured("#items label")
	page.waitForValue(`document.activeElement.value + ":" + document.activeElement.checked`, "eu41:false")
}
