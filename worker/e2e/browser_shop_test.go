package e2e

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"seckill/worker/internal/tool/demo"
	"seckill/worker/internal/tool/localstack"
)

func TestDemoShopPurchaseFromSignInToPayment(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	shop := demo.Config{
		Listener: listener, PublicURL: localstack.FormatURL(listener.Addr().String()),
		WebhookSecret: localstack.NewWebhookSecret(),
	}
	sys := startSystem(t,
		withEnv("SECKILL_WEBHOOK_URL", shop.PublicURL+"/webhook"), withEnv("SECKILL_WEBHOOK_SECRET", shop.WebhookSecret))
	shop.EdgeURL, shop.AdminURL = sys.url, sys.admin.url
	shop.AdminToken, shop.BuyerSecret = sys.settings["SECKILL_ADMIN_TOKEN"], sys.settings["SECKILL_BUYER_SECRET"]
	shopResult := make(chan error)
	go func() { shopResult <- demo.Run(t.Context(), shop) }()
	t.Cleanup(func() { must(t, <-shopResult) })
	chromium := startBrowser(t)
	pageURL, err := demo.SeedSales(t.Context(), shop)
	must(t, err)
	sys.waitForSale("demo")

	signIn := func(page *tab, phone string) {
		page.runActions(chromedp.SendKeys(chromedp.CSS("#phone"), phone))
		page.saveScreenshot("login")
		page.clickElement("#continue")
	}
	page := chromium.openTab(pageURL + "?lang=zh")
	page.waitForText("#sign-in", "登录后抢购")
	page.clickElement(`[value="eu42"]`)
	page.clickElement("#sign-in")
	signIn(page, "+1 202 555 0143")
	const buyer = "+12025550143"
	page.waitForText("#buyer", buyer)
	page.waitForText("#countdown", "shown: ")

	var document object
	sys.callAdminAPI(http.MethodGet, "/v1/sales/demo", nil).decodeJSON(&document)
	document["opens_at"] = time.Now()
	sys.putSale("demo", document)
	page.clickElement("#coupon-summary")
	page.runActions(chromedp.SendKeys(chromedp.CSS("#coupon"), " launch10"))
	page.clickElement("#buy")
	page.waitForText("#total", "€116.10")
	page.waitForText("#yourItem", "EU 42")
	page.saveScreenshot("held")
	orderID := sys.getResult("demo", buyer).ID

	otherBuyerPage := chromium.openTab(shop.PublicURL + "/checkout?order=" + orderID)
	signIn(otherBuyerPage, "13800138000")
	otherBuyerPage.waitForText("h1", "No such order")

	page.clickElement("#checkout")
	page.waitForText("#pay", "116.10 EUR")
	page.waitForText("#item", "EU 42 × 1")
	page.saveScreenshot("checkout")
	page.mustEvaluate(`document.querySelector("[name=total]").value = "0.01"`)
	page.clickElement("#pay")
	page.waitForText("h1", "Nothing was charged")
	page.runActions(chromedp.Navigate(shop.PublicURL + "/checkout?order=" + orderID))
	page.clickElement("#pay")
	page.waitForText("#card", "116.10 EUR captured")
	waitUntil(t, func() error {
		page.runActions(chromedp.Reload())
		webhookText := page.mustEvaluate(`document.querySelector("#webhook")?.innerText`)
		if !strings.Contains(webhookText, "paid") {
			return fmt.Errorf("expected a paid webhook, got %s", webhookText)
		}
		return nil
	})
	page.clickElement("#back")
	page.waitForText("#order-title", "付款成功")
	page.navigateTo(pageURL)
	page.waitForText("#order-title", "付款成功")
	page.clickElement("#language")

	page.mustEvaluate("window.isOldDocument = true")
	page.clickElement("#sign-out")
	page.waitForValue("window.isOldDocument", "undefined")
	page.waitForText("#sign-in", "Sign in to buy")
	page.waitForText("#countdown", "shown: ")
	page.saveScreenshot("sale-page")
	page.navigateTo(shop.PublicURL + "/checkout?order=" + orderID)
	page.waitForText("h1", "Sign in")
	// Seed runs at every start of the demo, and must preserve existing orders.
	_, err = demo.SeedSales(t.Context(), shop)
	must(t, err)
	if item := sys.waitForAudit("demo").Items[2]; item.ID != "eu42" || item.Paid != 1 || item.Held != 0 {
		t.Errorf("expected 1 paid unit of eu42 and no hold, got %+v", item)
	}
}
