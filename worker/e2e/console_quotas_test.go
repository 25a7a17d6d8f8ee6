package e2e

import (
	"net/http"
	"testing"

	"seckill/worker/internal/domain/sale"
)

func TestConsoleQuotasPresalesAndRefunds(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	o := openConsole(t, sys, "#/new")
	for _, step := range []func(){
		o.createConvention, o.inviteToPresale, o.monitorQuotas, o.mergeListEdits, o.refundLineItems, o.checkQuotaReport,
	} {
		step()
	}
	sys.waitForAudit("con")
}

func (o consoleSession) createConvention() {
	o.waitForText("#items", "Opening stock")
	o.waitForAbsence("#quotas, #presales, .optional")
	o.runAxe("console-plain-editor")
	o.clickElement(".more-options")
	o.waitForText(selectByName("items[0].min_quantity"), "shown: ")
	for _, button := range []string{
		"#add-quota", "#quotas .add-wave", "#add-quota", "#add-item", "#add-item", "#add-item", "#add-presale",
	} {
		o.clickElement(button)
	}
	o.fillForm("id", "con", "title", "Harbour Con", "currency", "EUR",
		"opens_at", "2099-01-01T01:00", "closes_at", "2200-01-01T01:00", "limit_per_buyer", "4", "max_line_items", "3",
		"quotas[0].id", "sat", "quotas[0].name", "<i>Saturday", "quotas[0].stock", "10",
		"quotas[0].waves[0].at", "2100-01-01T01:00", "quotas[0].waves[0].stock", "0",
		"quotas[1].id", "sun", "quotas[1].stock", "20",
		"items[0].id", "day", "items[0].name", "Day pass", "items[0].price", "60",
		"items[1].id", "weekend", "items[1].name", "Weekend", "items[1].price", "100", "items[1].quotas", "sat, mon",
		"items[2].id", "vip", "items[2].name", "VIP", "items[2].price", "250", "items[2].quotas", "sat sun",
		"items[2].stock", "15", "items[2].limit_per_buyer", "2", "items[2].min_quantity", "3",
		"items[3].id", "shirt", "items[3].name", "Shirt", "items[3].price", "20", "items[3].stock", "5",
		"items[3].requires", "weekend,vip", "presales[0].id", "members.v-2", "presales[0].opens_at", "2099-06-01T00:00")
	o.waitForFieldError("items[1].quotas", `The sale has no quota "mon"`)
	o.clickElement(selectByName("waiting_list_after_sell_out"))
	o.clickElement("#save")
	o.waitForFieldError("items[0].stock", "unless the item has quotas")
	o.waitForFieldError("quotas[0].waves[0].stock", "Must be from 1")
	o.waitForFieldError("items[2].min_quantity", "“Units per buyer” of 2")
	o.waitForFieldError("presales[0].opens_at", "before the sale's “Opens”")
	o.waitForFieldError("waiting_list_after_sell_out", "Requires “Keep a waiting list”")
	o.runAxe("console-quota-errors")
	o.checkPhoneLayout("console-quota-errors")

	o.clickElement(selectByName("waiting_list"))
	o.fillForm("items[0].quotas", "sat", "quotas[0].waves[0].stock", "5", "items[1].quotas", "sat, sun",
		"items[2].min_quantity", "2", "presales[0].opens_at", "2020-01-01T01:00", "presales[0].max_units", "6",
		"items[1].requires", "shirt")
	o.waitForFieldError("items[1].requires", "weekend requires shirt requires weekend")
	o.fillForm("items[1].requires", "")
	o.waitForFrameText("#cart li:nth-child(3) > small", "Limit 2 per buyer · At least 2 per order")
	o.clickElement("#save")
	o.waitForText("dialog tbody", "Weekend at 100, from sat and sun")
	o.confirmDialog("Publish the sale?")
	o.waitForText(".title", "In presale")
	doc := new(o.sys.getAdminSale("con")).ToDocument()
	o.expectJSON([]any{doc.MaxLineItems, doc.WaitingListAfterSellOut, doc.Quotas, doc.Items, doc.Presales},
		`[3,true,[{"id":"sat","name":"\u003ci\u003eSaturday","stock":10,`+
			`"waves":[{"at":"2100-01-01T00:00:00Z","stock":5}]},{"id":"sun","name":"","stock":20}],`+
			`[{"id":"day","name":"Day pass","price":"60","quotas":["sat"]},`+
			`{"id":"weekend","name":"Weekend","price":"100","quotas":["sat","sun"]},`+
			`{"id":"vip","name":"VIP","price":"250","stock":15,"quotas":["sat","sun"],"limit_per_buyer":2,"min_quantity":2},`+
			`{"id":"shirt","name":"Shirt","price":"20","stock":5,"requires":["weekend","vip"]}],`+
			`[{"id":"members.v-2","opens_at":"2020-01-01T00:00:00Z","max_units":6}]]`)
}

func (o consoleSession) inviteToPresale() {
	o.followLink("#/sales/con/invitations")
	o.followLink("#/sales/con/invitations/members.v-2")
	o.importFile("ann\nbob\n")
	o.confirmDialog("2 added")
	o.clickElement("#add-entry")
	o.confirmDialog("Add to presale invitations", "value", "cat")
	o.waitForText("#list", "3 in all")
	o.checkPhoneLayout("console-presale-list")
	o.clickElement("[aria-label='Invitation lists'] a")
	o.waitForText("#list", "The list is empty.")
	o.waitForAbsence(".banners")
}

func (o consoleSession) monitorQuotas() {
	cart := object{"line_items": []object{{"item": "weekend", "quantity": 3}, {"item": "shirt", "quantity": 2}}}
	orderID := o.sys.reserveWithRetry("con", "ann", cart).ID
	o.sys.waitForOrderState(orderID, sale.Held)
	o.sys.payOrder(orderID, "ch_ann").expectStatus(http.StatusOK)
	o.sys.reserveWithRetry("con", "bob", object{"item": "vip", "quantity": 2})

	o.openRoute("#/")
	o.waitForText("main tbody", "In presale")
	// The stock is 15 + 20 shared units, and 15 + 5 of the items' own.
	o.waitForText("main tbody", "\t5\t2\t55")
	o.clickElement("a[href='#/sales/con']")
	o.waitForText("[aria-label='Stock by quota']", "<i>Saturday\t\n\t3\t2\t5\t0\t0\nsun\t\n\t3\t2\t15\t0\t0")
	o.waitForText("[aria-label='Stock by item']", "From <i>Saturday, sun\n\t\t3\t0\t5\t–\t0")
	o.waitForText(".tiles", "Available\n36\n5 more in waves\nHeld\n2\nWaiting for payment\nPaid\n5\n")
	o.waitForText("#presale-usage tbody", "Open\t5\t6")
	o.sys.reserveWithRetry("con", "cat", object{"item": "day"})
	o.waitForText("#presale-usage tbody", "Full\t6\t6")
	o.waitForText("#audit .good", "Balanced")
	o.runAxe("console-quota-live")
	o.checkPhoneLayout("console-quota-live")

	o.clickElement("#add-stock")
	o.waitForValue(`[...document.querySelectorAll("dialog option")].map(option => option.value) + "."`,
		"quotas/sat,quotas/sun,items/vip,items/shirt.")
	o.confirmDialog("Add stock", "target", "quotas/sun", "add", "7")
	o.mustEvaluate(`performance.clearResourceTimings() ?? ""`) // The buffer holds only 250 entries.
	o.setFieldValue("#stock select", "@sun")
	o.waitForText("#stock .legend", "Available 22")
	o.waitForValue(`document.querySelectorAll("#stock tbody tr").length + " rows"`, "3 rows")
	o.waitForValue(`performance.getEntriesByType("resource").map(entry => entry.name)`, "&quota=sun")
	o.waitForAbsence("#offline .banner")
}

func (o consoleSession) addSundayStock() {
	o.sys.callAdminAPI(http.MethodPost, "/v1/sales/con/quotas/sun/stock", object{"add": 1}).expectStatus(http.StatusOK)
}

func (o consoleSession) mergeListEdits() {
	o.followLink("#/sales/con/edit")
	o.clickElement("#save")
	o.waitForText("#toast", "Nothing changed.")
	o.waitForText("#requests", "shown: ")

	o.followLink("#/sales/con/edit")
	o.fillForm("quotas[0].stock", "2")
	o.clickElement("#save")
	o.waitForText(".form-foot", "Quota sat would be oversold")
	o.fillForm("quotas[0].stock", "12", "quotas[1].name", "Sunday", "presales[0].max_units", "9")
	o.addSundayStock()
	remote := o.sys.getAdminSale("con")
	remote.Quotas[0].Stock, remote.Items[3].LimitPerBuyer = 11, 3
	remote.Presales = append(remote.Presales, remote.Presales[0])
	remote.Presales[1].ID = "press"
	o.sys.putSale("con", remote)
	o.clickElement("#save")
	o.waitForText("dialog fieldset", "Quota sat: Opening stock\nYours: 12\nNow stored: 11")
	o.clickElement("dialog [value=local]")
	o.confirmDialog("Somebody else changed")
	o.waitForText("dialog tbody", "Quota sun: Name\tNone\tSunday\nPresale members.v-2: Units at most\t6\t9")
	o.addSundayStock()
	o.confirmDialog("Change a running sale?")
	o.waitForText("#requests", "shown: ")
	doc := new(o.sys.getAdminSale("con")).ToDocument()
	o.expectJSON([]any{doc.Quotas[0].Stock, doc.Quotas[1], doc.Items[3].LimitPerBuyer, doc.Presales},
		`[12,{"id":"sun","name":"Sunday","stock":29},3,`+
			`[{"id":"members.v-2","opens_at":"2020-01-01T00:00:00Z","max_units":9},`+
			`{"id":"press","opens_at":"2020-01-01T00:00:00Z","max_units":6}]]`)
}

// submitRefund submits the refund dialog, and confirms the second dialog once that contains text.
func (o consoleSession) submitRefund(text string) {
	o.t.Helper()
	o.waitForAbsence("form[aria-busy]")
	o.clickElement(confirmButtonSelector)
	o.waitForText("dialog + dialog", text)
	o.clickElement("dialog + dialog .danger")
}

func (o consoleSession) refundLineItems() {
	o.followLink("#/sales/con/buyers")
	o.fillForm("buyer", "ann")
	o.clickElement(".finder button")
	o.waitForText("#found .line-items", "3 × Weekend\n2 × Shirt")
	o.waitForText("#found", "Invited to presale members.v-2")
	orderID := o.mustEvaluate(`document.querySelector("#found code").innerText`)
	o.clickElement("#found .refund-part")
	o.fillForm("reference", "re_1", "quantity-0", "4")
	o.clickElement(confirmButtonSelector)
	o.waitForFieldError("quantity-0", "from 0 to 3")
	o.runAxe("console-refund")
	o.checkPhoneLayout("console-refund")

	o.fillForm("quantity-0", "1")
	o.dropNextPostResponse()
	o.submitRefund("Refund re_1: 1 × Weekend.")
	o.waitForText("dialog", "did not answer")
	o.submitRefund("Refund re_1: 1 × Weekend.")
	o.waitForText("#toast", "The units are refunded.")
	o.waitForText("#found .line-items", "3 × Weekend (1 refunded)")
	o.waitForText("#found tbody", "Presale members.v-2. 100.00 EUR refunded")
	expectFormatted(o.t, o.sys.waitForOrderState(orderID, sale.Paid).RefundedTotal, "100.00")
	o.runAxe("console-cart-order")
	o.checkPhoneLayout("console-cart-order")

	o.clickElement("#found .refund-part")
	o.fillForm("reference", "re_1", "quantity-0", "2", "quantity-1", "2")
	o.submitRefund("so the order is cancelled")
	o.waitForText("dialog [role=alert]", "was made with other line items")
	concurrentRefund := object{"reference": "re_2", "line_items": []object{{"item": "shirt"}}}
	o.sys.postOrderAction(orderID, "refunds", concurrentRefund).expectStatus(http.StatusOK)
	o.fillForm("reference", "re_3", "quantity-0", "")
	o.submitRefund("2 × Shirt")
	o.waitForFieldError("quantity-1", "Cannot refund 2 units of item shirt, because 1 remain")
	o.waitForAbsence("form[aria-busy]")
	o.clickElement("dialog button")
	o.waitForText("#found tbody", "120.00 EUR refunded")
}

func (o consoleSession) checkQuotaReport() {
	o.followLink("#/sales/con/report")
	o.waitForText("#report .tiles", "220.00 EUR\n1 paid order, after 120.00 EUR refunded\nUnits paid\n3\n")
	o.waitForText("#revenue tbody", "Weekend\t2\t1\t100.00 EUR\t200.00 EUR")
	for _, row := range []string{
		"<i>Saturday\t17\t2\t3\t0\t7\t5", "Sunday\t29\t2\t2\t0\t25\t0", "VIP\t15\t0\t2\t0\t13\t0",
		"All quotas\t66\t5\t7\t0\t49\t5",
	} {
		o.waitForText("#equation tbody", row)
	}
	for _, sentence := range []string{
		"Added 7 units to quota sun.", "Refunded 1 × weekend of order", "Imported a file into the invitations of presale",
	} {
		o.waitForText("#actions", sentence)
	}
	o.mustEvaluate(`document.querySelector("#revenue").scrollIntoView()`)
	o.runAxe("console-quota-report")
	o.checkPhoneLayout("console-quota-report")
	o.checkPrintLayout("console-quota-report")
}
