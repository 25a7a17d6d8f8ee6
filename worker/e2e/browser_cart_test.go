package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"seckill/worker/internal/protocol/buyertoken"
)

func TestCartPageInChromium(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	chromium := startBrowser(t)
	for _, scenario := range []struct {
		name string
		run  func(buyerTest)
	}{
		{"cart-edits", testCartEdits},
		{"rejected-cart", testRejectedCart},
		{"one-item-rules", testOneItemRules},
		{"presale", testPresalePage},
		{"ranked-choices", testRankedChoicesPage},
		{"sold-out-waitlist", testSoldOutWaitlistPage},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			api := &client{t, sys.url, sys.settings}
			scenario.run(buyerTest{api, sys, scenario.name, (&browser{t, chromium.ctx}).openTab})
			api.waitForAudit(scenario.name)
		})
	}
}

// newPageCartSale returns an open cart sale with shared quotas, one unit of the item vip, a minimum and an add-on.
func newPageCartSale(edgeURL string) object {
	return newSaleWithFields(0, object{
		"title": "Comic Con 2027", "limit_per_buyer": 4, "max_line_items": 10,
		"checkout_url": edgeURL + "/checkout", "login_url": edgeURL + "/login",
		"quotas": []object{{"id": "sat", "stock": 20}, {"id": "sun", "stock": 20}},
		"items": []object{
			{"id": "sat", "name": "Saturday pass", "price": "60", "quotas": []string{"sat"}},
			{"id": "family", "name": "Family Sunday", "price": "40", "quotas": []string{"sun"}, "min_quantity": 3},
			{
				"id": "vip", "name": "VIP weekend", "price": "250", "quotas": []string{"sat", "sun"},
				"stock": 1, "limit_per_buyer": 1,
			},
			{
				"id": "shirt", "name": "T-shirt", "price": "20", "stock": 9,
				"requires": []string{"family", "vip"}, "limit_per_buyer": 3,
			},
		},
	})
}

func (p *tab) addToCart(itemIDs ...string) {
	p.t.Helper()
	for _, itemID := range itemIDs {
		p.clickElement("#add-" + itemID)
	}
}

func (b buyerTest) holdItem(buyer, itemID string, quantity int) (orderID string) {
	b.t.Helper()
	return newSaleClient(b.client, b.saleID).placeOrder(buyer, object{"item": itemID, "quantity": quantity}, "held").ID
}

func (b buyerTest) refundUnit(orderID, itemID string) {
	b.t.Helper()
	refund := object{"reference": "re_" + itemID, "line_items": []object{{"item": itemID}}}
	b.postOrderAction(orderID, "refunds", refund).expectStatus(http.StatusOK)
}

// waitForRefreshedText makes the page reload the buyer's orders, as a focus event does, until the element has the text.
func (p *tab) waitForRefreshedText(selector, expectedText string) {
	p.t.Helper()
	p.waitForValue(fmt.Sprintf(`(Date.now() - (window.refreshedAt ?? 0) > 1000 &&
		(window.refreshedAt = Date.now(), dispatchEvent(new Event("focus"))),
		document.querySelector(%q).innerText)`, selector), expectedText)
}

func testCartPurchase(b buyerTest) {
	b.putSale(b.saleID, newPageCartSale(b.url))
	page := b.openTab(b.getPageURL(b.saleID, "alice"), interceptFetchScript)
	page.resizeViewport(390, 664)
	page.waitForText("#buy:disabled", "Choose an item first")
	page.waitForText("#price", "From €40.00")
	buyButton := page.getRectangle("#buy")
	page.addToCart("shirt")
	page.waitForText("#problem", "“T-shirt” needs Family Sunday or VIP weekend")
	page.waitForText("#buy:disabled", "Change your selection")
	page.addToCart("vip", "vip")
	page.waitForText("#problem", "“VIP weekend” is limited to 1 per buyer")
	page.addToCart("family", "sat")
	page.waitForText("#problem", "This sale is limited to 4 per buyer")
	page.clickElement("#remove-family")
	page.addToCart("sat", "sat")
	page.reloadPage()
	page.waitForText("#selection", "Total €390.00 · quantity 4")
	page.waitForText("#buy:enabled", "Buy now")
	page.checkAccessibility("cart-390")

	// The page does not receive a status before the click, so the edge's response is what names the item.
	page.mustEvaluate(fmt.Sprintf(`failingURL = /%s$/`, b.saleID))
	b.holdItem("bob", "vip", 1)
	page.tapThreeTimes(buyButton)
	page.waitForText("#problem", "“VIP weekend” is not available right now")
	page.mustEvaluate(`failingURL = /^$/`)
	page.waitForText("#offline", "not shown")
	page.waitForValue(`JSON.stringify(document.querySelector("#rest-items").innerText)`, `"Saturday pass × 2"`)
	if actual := page.getRectangle("#buy"); actual != buyButton || page.getRectangle("#buy-rest").overlapsWith(buyButton) {
		b.t.Errorf("expected Buy at %v with no other button over it, got %v", buyButton, actual)
	}
	page.checkAccessibility("cart-short-390")
	page.resizeViewport(320, 568)
	page.waitUntilUnobscured("#problem, #buy-rest, #selection")
	page.waitForValue(`(({scrollWidth, clientWidth}) => scrollWidth <= clientWidth)(content)`, "true")
	page.checkAccessibility("cart-short-320")
	page.waitForText("#buy-rest", "Order the rest for €120.00")
	page.tapThreeTimes(page.getRectangle("#buy-rest"))
	page.waitForText("#total", "€120.00")
	page.waitForText("#cancel-dialog", "not shown")
	firstID := b.waitForResult(b.saleID, "alice", "held").ID
	b.payByCard(firstID)
	page.waitForText("#selection", "Nothing chosen yet")

	// The refund leaves room for the minimum of 3, and the add-on does not count toward the limit of 4.
	b.refundUnit(firstID, "sat")
	page.waitForRefreshedText("#yourItem", "Saturday pass × 2 · 1 refunded")
	page.waitForText("#refunded", "€60.00")
	page.addToCart("family", "shirt")
	page.clickElement("#buy")
	page.waitForText("#yourItem", "Family Sunday × 3 · €120.00\nT-shirt × 1 · €20.00")
	page.waitUntilUnobscured("#timeLeft, #order-status")
	page.checkAccessibility("cart-held-320")
	b.payByCard(b.waitForResult(b.saleID, "alice", "held").ID)
	page.waitForText("#rules-shirt", "your paid order qualifies")
	page.waitForText("#other-orders", "1 refunded · €120.00 · Refunded €60.00")
	page.resizeViewport(1280, 1000)
	page.addToCart("shirt")
	page.waitForText("#buy:enabled", "Buy now")
	page.checkAccessibility("cart-paid-1280")
	if orderCount := b.waitForAudit(b.saleID).Orders; orderCount != 3 {
		b.t.Errorf("expected 3 orders, got %d", orderCount)
	}
}

func testCartEdits(b buyerTest) {
	document := newPageCartSale(b.url)
	items := document["items"].([]object)
	b.putSale(b.saleID, copyWithFields(document, object{"max_line_items": 1}))
	page := b.openTab(b.getPageURL(b.saleID, "alice"))
	page.clickElement(`[value="sat"]`)
	b.putSale(b.saleID, document)
	page.waitForText("#selection", "Total €60.00")

	page.runActions(chromedp.Focus(chromedp.CSS("#quantity-family")), chromedp.KeyEvent(kb.ArrowUp))
	page.waitForText("#problem", "The minimum for “Family Sunday” is 3")
	page.runActions(chromedp.KeyEvent("\t\r"))
	page.waitForText("#selection", "Total €180.00")
	items[1]["price"], items[1]["name"] = "45", "<u>Family</u>"
	document["items"] = items[1:]
	b.putSale(b.saleID, document)
	page.waitForText("#selection-change",
		"“Saturday pass” is no longer on sale. Choose again. The price of “Family Sunday” changed from €40.00 to €45.00")
	page.waitForText("#buy:disabled", "Change your selection")
	page.waitForText("#rest-items", "<u>Family</u> × 3")
	page.waitForValue("document.activeElement.id", "add-family")

	// A tap that repeats one at the same position, from before the button appeared, is ignored.
	bounds := page.getRectangle("#buy-rest")
	page.mustEvaluate(fmt.Sprintf(`[document.body, document.querySelector("#buy-rest")].map(target =>
		target.dispatchEvent(new MouseEvent("click", {bubbles: true, detail: 1, clientX: %f, clientY: %f})))`,
		bounds.Left+20, bounds.Top+20))
	page.waitForText("#buy:disabled", "Change your selection")
	page.runActions(chromedp.Focus(chromedp.CSS("#buy-rest")), chromedp.KeyEvent("\r"))
	page.waitForText("#order-note", "changed from €40.00 to €45.00")
	page.waitForText("#total", "€135.00")
}

func testRejectedCart(b buyerTest) {
	b.putSale(b.saleID, copyWithFields(newPageCartSale(b.url), object{"waiting_list": true}))
	holdID := b.holdItem("bob", "vip", 1)
	page := b.openTab(b.getPageURL(b.saleID, "alice"))
	page.addToCart("sat", "vip", "shirt")
	page.waitForText("#buy:enabled", "Join the waiting list")
	page.clickElement("#buy")
	page.waitForText("#order-title", "waiting list")
	b.payByCard(holdID)
	page.waitForText("#order-about", "“VIP weekend” sold out before your turn")
	page.waitForText("#buy-rest", "€60.00")

	phone := b.openTab(b.getPageURL(b.saleID, "alice"))
	phone.resizeViewport(390, 664)
	phone.clickElement("#language")
	phone.waitForText("#order-about", "“VIP weekend”已售罄")
	phone.checkAccessibility("cart-rejected-chinese")
	phone.clickElement("#buy-rest")
	phone.waitForText("#order-title", "抢到了")
	phone.waitForText("#total", "€60.00")
}

func testOneItemRules(b buyerTest) {
	b.putSale(b.saleID, copyWithFields(newPageCartSale(b.url), object{"max_line_items": 1}))
	page := b.openTab(b.getPageURL(b.saleID, "alice"))
	page.resizeViewport(390, 664)
	page.clickElement(`[value="shirt"]`)
	page.waitForText("#problem", "“T-shirt” needs Family Sunday or VIP weekend")
	page.waitForText("#buy:disabled", "Change your selection")
	page.checkAccessibility("one-item-rules")
	page.clickElement(`[value="family"]`)
	page.waitForText("#selection", "3 × €40.00")
	page.clickElement(`[value="vip"]`)
	page.waitForText("#selection", "1 × €250.00")
	page.waitForText("#quantity", "not shown")

	b.payByCard(b.holdItem("alice", "family", 4))
	page.waitForRefreshedText("#problem", "This sale is limited to 4 per buyer")
	page.clickElement(`[value="shirt"]`)
	page.runActions(chromedp.Focus(chromedp.CSS("#quantity")), chromedp.KeyEvent(strings.Repeat(kb.ArrowUp, 3)))
	page.waitForText("#selection", "3 × €20.00")
	page.clickElement("#buy")
	b.payByCard(b.waitForResult(b.saleID, "alice", "held").ID)
	page.waitForText("#buy:disabled", "Limit reached")
}

func testPresalePage(b buyerTest) {
	presale := object{"id": "members", "opens_at": time.Now().Add(10 * time.Minute), "max_units": 3}
	document := copyWithFields(newPageCartSale(b.url), object{
		"opens_at": time.Now().Add(30 * time.Minute), "presales": []object{presale},
	})
	b.putSale(b.saleID, document)
	page := b.openTab(b.url + "/s/" + b.saleID)
	page.resizeViewport(390, 664)
	signInAsMember := func(buyer string) {
		token, err := buyertoken.SignToken(b.settings["SECKILL_BUYER_SECRET"], buyer, time.Now().Add(time.Hour),
			object{"presales": []string{"members"}})
		must(b.t, err)
		page.mustEvaluate(fmt.Sprintf(`location.hash = "token=%s"`, token))
		page.waitForText("#buyer", buyer)
	}
	page.waitForText("#presale", "Sign in if you are one")
	page.waitForText("#sign-in", "Sign in for the presale")
	page.checkAccessibility("presale-signed-out")
	signInAsMember("alice")
	page.waitForText("#countdown", "YOUR PRESALE OPENS IN")
	page.waitForText("#minutes", "09")
	page.addToCart("sat", "sat")
	page.waitForText("#buy:disabled", "Not open yet")
	page.checkAccessibility("presale-scheduled")

	presale["opens_at"] = time.Now().Add(2 * time.Second)
	b.putSale(b.saleID, document)
	page.waitForText("#presale", "Your presale is open")
	page.clickElement("#buy")
	page.waitForText("#order-title", "It’s yours")

	page.mustEvaluate(fmt.Sprintf(`location.hash = "token=%s"`, b.signToken("bob")))
	page.waitForText("#presale", "This account is not in a presale")
	page.waitForText("#minutes", "29")
	page.waitForText("#buy:disabled", "Not open yet")

	signInAsMember("carol")
	page.clickElement("#buy")
	page.waitForText("#problem", "The presale did not take this order")
	page.clickElement("#remove-sat")
	page.clickElement("#buy")
	page.waitForText("#order-title", "It’s yours")
	signInAsMember("dave")
	page.waitForText("#presale", "The presale is full")
	page.waitForText("#buy:disabled", "Not open yet")
}

func testRankedChoicesPage(b buyerTest) {
	document := newPageCartSale(b.url)
	document["max_line_items"], document["draw_at"] = 1, time.Now().Add(30*time.Minute)
	b.putSale(b.saleID, document)
	var pages []*tab
	for _, buyer := range []string{"alice", "bob"} {
		page := b.openTab(b.getPageURL(b.saleID, buyer))
		page.resizeViewport(320, 568)
		page.clickElement(`[value="vip"]`)
		page.clickElement("#choices-summary")
		page.waitForText("#choice-3", "not shown")
		page.typeText("#choice-2", "F")
		page.waitForValue(`document.querySelector("#choice-2-quantity").value`, "3")
		page.typeText("#choice-3", "S")
		page.checkAccessibility("choices-320")
		page.clickElement("#buy")
		page.waitForText("#order-title", "You’re in the draw")
		page.waitForText("#furtherChoices", "Family Sunday × 3\nSaturday pass × 1")
		pages = append(pages, page)
	}
	document["draw_at"] = time.Now().Add(2 * time.Second)
	b.putSale(b.saleID, document)
	for _, page := range pages {
		page.waitForText("#order-title", "It’s yours")
		rank := page.mustEvaluate(`document.querySelector("#rank").innerText`)
		page.waitForText("#order-note", "You got your choice "+rank)
		page.waitForText("#yourItem", map[string]string{"1": "VIP weekend × 1", "2": "Family Sunday × 3"}[rank])
	}
}

func testSoldOutWaitlistPage(b buyerTest) {
	b.putSale(b.saleID, newSaleWithFields(1, object{"waiting_list": true, "waiting_list_after_sell_out": true}))
	orderID := b.createHold(b.saleID, "bob")
	b.payByCard(orderID)
	page := b.openTab(b.getPageURL(b.saleID, "alice"))
	page.waitForText("#phase", "Everything has been sold. Refunded units go to the waiting list")
	page.waitForText("#items", "Sold out · waiting list")
	page.waitForText("#buy:enabled", "Join the waiting list")
	page.clickElement("#buy")
	page.waitForText("#position", "You’re next")
	b.refundUnit(orderID, defaultItemID)
	page.waitForText("#order-title", "It’s yours")
}
