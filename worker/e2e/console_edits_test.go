package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
)

func TestConsoleWritesOnlyEditedFields(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	sys.putSale("drop", newOpenSale(50))
	o := openConsole(t, sys, "#/sales/drop/edit")
	for _, step := range []func(){
		o.mergeConcurrentEdits, o.retryLostResponse, o.extendHolds, o.editCoupons, o.editAddressList,
		o.importInvitations, o.findPastedBuyer, o.closeByEdit, o.deleteUnusedSale,
	} {
		step()
	}
	sys.waitForAudit("drop")
}

func (c consoleSession) addStockByAPI(unitCount int) {
	c.sys.callAdminAPI(http.MethodPost, "/v1/sales/drop/items/eu42/stock", object{"add": unitCount}).
		expectStatus(http.StatusOK)
}

func (c consoleSession) expectTitleAndStock(expected string) {
	c.t.Helper()
	c.waitForText("#requests", "shown: ")
	storedSale := c.sys.getLiveStats("drop").Sale
	expectFormatted(c.t, []any{storedSale.Title, *storedSale.Items[0].Stock}, expected)
}

func (c consoleSession) mergeConcurrentEdits() {
	c.fillForm("title", "Renamed")
	c.addStockByAPI(15)
	c.clickElement("#save")
	c.waitForText("dialog tbody", "Title\tTrail Runner 2\tRenamed")
	c.runAxe("console-changes")
	c.addStockByAPI(5)
	c.confirmDialog("Change a running sale?")
	c.expectTitleAndStock("[Renamed 70]")

	c.followLink("#/sales/drop/edit")
	c.fillForm("title", "Merged", "items[0].stock", "100")
	c.addStockByAPI(1)
	c.clickElement("#save")
	c.waitForText("dialog fieldset", "Item eu42: Opening stock\nYours: 100\nNow stored: 71")
	c.clickElement(confirmButtonSelector)
	c.waitForText("dialog [role=alert]", "needs a choice")
	c.runAxe("console-conflict")
	c.clickElement("dialog [value=remote]")
	c.confirmDialog("Somebody else changed")
	c.confirmDialog("Change a running sale?")
	c.expectTitleAndStock("[Merged 71]")

	c.followLink("#/sales/drop/edit")
	c.clickElement("#save")
	c.waitForText("#toast", "Nothing changed.")
	c.expectTitleAndStock("[Merged 71]")
}

// dropNextPostResponse drops the response to one POST after the server has applied it.
func (c consoleSession) dropNextPostResponse() {
	c.mustEvaluate(`(realFetch => window.fetch = async (url, options) => {
		const response = await realFetch(url, options);
		if (options.method !== "POST") return response;
		window.fetch = realFetch;
		throw new TypeError("the connection was lost");
	})(fetch)`)
}

func (c consoleSession) retryLostResponse() {
	c.dropNextPostResponse()
	c.clickElement("#add-stock")
	c.fillForm("add", "4")
	c.clickElement(confirmButtonSelector)
	c.waitForText("dialog", "did not answer")
	c.confirmDialog("Add stock")
	c.waitForText("#toast", "The stock is added.")
	c.expectTitleAndStock("[Merged 75]")
	c.clickElement("#add-stock")
	c.confirmDialog("Add stock", "add", "4")
	c.expectTitleAndStock("[Merged 79]")
}

func (c consoleSession) extendHolds() {
	c.clickElement("#extend")
	c.fillForm("expires_at", time.Now().UTC().Add(72*time.Hour).Format(time.DateOnly)+"T12:00")
	c.clickElement(confirmButtonSelector)
	c.waitForText("dialog + dialog", "cannot be shortened")
	expectFormatted(c.t, c.sys.getLiveStats("drop").Sale.HoldsUntil.IsZero(), "true")
	c.clickElement("dialog + dialog .danger")
	c.clickElement("#clear-extension:not(body:has(dialog) *)")
	c.confirmDialog("Clear the extension?")
	c.waitForAbsence("#clear-extension")
	expectFormatted(c.t, c.sys.getLiveStats("drop").Sale.HoldsUntil.IsZero(), "true")

	c.clickElement("#notice")
	c.confirmDialog("Post a notice")
	c.waitForText("#toast", "Nothing changed.")
}

func (c consoleSession) editCoupons() {
	c.sys.callCoupon(http.MethodPut, "drop", "TEN", object{"percent_off": "10", "uses": 5}).
		expectStatus(http.StatusCreated)
	c.sys.callCoupon(http.MethodPut, "drop", "OLD", object{"percent_off": "5", "uses": 5}).expectStatus(http.StatusCreated)
	c.followLink("#/sales/drop/coupons")
	c.clickElement("[aria-label='Edit OLD']")
	c.sys.callCoupon(http.MethodDelete, "drop", "OLD", nil).expectStatus(http.StatusNoContent)
	c.fillForm("uses", "6")
	c.clickElement(confirmButtonSelector)
	c.waitForText("dialog", "has been deleted")
	c.clickElement("dialog button")
	c.sys.callCoupon(http.MethodGet, "drop", "OLD", nil).expectStatus(http.StatusNotFound)

	c.clickElement("#new-coupon")
	c.fillForm("code", "ten", "percent_off", "50", "uses", "1")
	c.clickElement(confirmButtonSelector)
	c.waitForFieldError("code", "has that code already")
	c.clickElement("dialog button")

	c.clickElement("[aria-label='Edit TEN']")
	c.sys.callCoupon(http.MethodPut, "drop", "TEN", object{"percent_off": "20", "uses": 5}).expectStatus(http.StatusOK)
	c.confirmDialog("Edit TEN", "uses", "8")
	orderID := c.sys.reserveWithRetry("drop", "saver", object{"item": defaultItemID, "coupon": "TEN"}).ID
	c.sys.waitForOrderState(orderID, sale.Held)
	c.waitForText("main tbody", "20%\t\n\t1\t8")
	c.clickElement("[aria-label='Retire TEN']")
	c.confirmDialog("Retire TEN?")
	c.waitForText("main tbody", "Retired")
	c.checkPhoneLayout("console-coupons")
}

func (c consoleSession) editAddressList() {
	c.openRoute("#/lists/block/ip")
	c.clickElement("#add-entry")
	c.confirmDialog("Add to blocked addresses", "value", "203.0.113.*", "note", "scraper")
	c.clickElement("#add-entry")
	c.fillForm("value", "203.0.113.0-203.0.113.255", "expires_at", "2100-01-01T00:00")
	c.clickElement(confirmButtonSelector)
	c.waitForText("dialog + dialog tbody", "203.0.113.0/24\tscraper\tNo end")
	c.clickElement("dialog + dialog button")
	c.waitForAbsence("dialog + dialog")
	// The outer form ignores Back until its submission has ended.
	c.waitForAbsence("form[aria-busy]")
	c.clickElement("dialog button")
	for _, search := range [][2]string{
		{"198.51.100.1", "Nothing on the list covers"},
		{"203.0.113.77", "scraper\tNo end"},
		{"198.", "Nothing on the list starts with"},
		{"203.0", "203.0.113.0/24"},
	} {
		c.waitForAbsence("form[aria-busy]")
		c.fillForm("prefix", search[0])
		c.clickElement(".finder button")
		c.waitForText("#list", search[1])
	}
	c.checkPhoneLayout("console-lists")
}

func (c consoleSession) importInvitations() {
	var file strings.Builder
	file.WriteString("Member,Login,expires_at\n")
	for i := range 51 {
		fmt.Fprintf(&file, "m%02d,login-%02d,2100-01-01 12:00:00\n", i, i)
	}
	c.openRoute("#/sales/drop/invitations")
	c.importFile(file.String())
	c.waitForText(selectByName("column"), "2. Login (login-00")
	c.fillForm("column", "2")
	c.waitForText("#import-preview tbody", "login-00\t\t1 Jan 2100, 12:00:00 (2100-01-01 11:00:00 UTC)")
	c.runAxe("console-import")
	c.confirmDialog("Add these values?")
	c.waitForText("#toast", "51 added")
	c.waitForText(".banners", "not by invitation only, so everybody can order")
	c.clickElement("#list .next")
	c.clickElement("[aria-label='Remove login-50']")
	c.confirmDialog("Remove from invitations?")
	c.waitForText("#list", "50 in all")
	c.sys.callAdminAPI(http.MethodDelete, "/v1/sales/drop/invitations/login-00", nil).expectStatus(http.StatusNoContent)
	c.waitForText("#list", "49 in all")
}

func (c consoleSession) findPastedBuyer() {
	c.sys.consumer.Stop()
	orderID := c.sys.reserveWithRetry("drop", phoneBuyer, object{"item": defaultItemID}).ID
	c.followLink("#/sales/drop/buyers")
	c.fillForm("buyer", "\u202a＋１\u00a0(202)\u00a0555‑0143\u202c")
	c.clickElement(".finder button")
	c.waitForText("#found tbody", "Queued")
	c.sys.consumer.start()
	c.waitForText("#found tbody", "Must pay by")
	c.checkPhoneLayout("console-buyer")
	c.sys.payOrder(orderID, "ch_phone").expectStatus(http.StatusOK)
	c.waitForText("#found .cancel", "Refund")
	c.clickElement("#found .cancel")
	c.confirmDialog("Cancel this paid order?")
	c.waitForText("#found tbody", "Refunded; payment ch_phone")

	c.fillForm("buyer", "\u200e+44\u00a020\u00a07946\u00a0００００")
	c.clickElement(".finder button")
	c.waitForText("#found h2", "+442079460000")
	c.clickElement("#found .block")
	c.confirmDialog("Block this buyer?")
	c.waitForText("#found", "Blocked")
	c.sys.callAdminAPI(http.MethodGet, "/v1/lists/block/buyer/%2B442079460000", nil).expectStatus(http.StatusOK)
}

func (c consoleSession) closeByEdit() {
	c.followLink("#/sales/drop/edit")
	c.fillForm("closes_at", "2100-03-28T02:30")
	c.waitForText(selectByName("closes_at")+" ~ .hint", "does not exist in Europe/Berlin")
	c.clickElement("#save")
	c.waitForFieldError("closes_at", "a time that exists")
	c.fillForm("opens_at", "2020-01-01T10:00", "closes_at", "2020-01-01T12:00")
	c.clickElement("#save")
	c.waitForText("dialog h2", "Save, and close the sale?")
	c.clickElement(confirmButtonSelector)
	c.waitForFieldError("id", "required")
	c.checkPhoneLayout("console-effect")
	expectFormatted(c.t, c.sys.getLiveStats("drop").Sale.State, "open")
	c.confirmDialog("close the sale?", "id", "drop")
	c.waitForText(".title", "Closed")
	c.waitForAbsence("#delete-sale")
}

func (c consoleSession) deleteUnusedSale() {
	c.sys.putSale("typo", newSaleWith(1, "invite_only", true))
	c.openRoute("#/sales/typo")
	c.waitForText(".banners", "nobody can order")
	c.clickElement("#delete-sale")
	c.confirmDialog("Delete the sale for good?", "id", "typo")
	c.waitForText("h1", "Sales")
	c.sys.callAdminAPI(http.MethodGet, "/v1/sales/typo", nil).expectStatus(http.StatusNotFound)
}
