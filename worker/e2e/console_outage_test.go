package e2e

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestConsoleNamesAnOutageAndRecovers(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withPrivateServers("mysql"))
	sys.putSale("drop", newOpenSale(5))
	sys.payOrder(sys.createHold("drop", "ann"), "ch_ann").expectStatus(http.StatusOK)
	console := openConsole(t, sys, "#/sales/drop")
	console.reloadCharts()
	console.stopRedis()
	console.stopMySQL()
	console.restoreDump()
	sys.waitForAudit("drop")
}

// reloadCharts checks that, after a reload, the charts include past values of series that are now zero.
func (c consoleSession) reloadCharts() {
	const heldPath = `#stock path[data-colour="amber"][d^="M"]`
	const agePath = `#backlog path[data-colour="violet"][d^="M"]`
	c.sys.consumer.Stop()
	orderID := c.sys.reserveWithRetry("drop", "bob", object{"item": defaultItemID}).ID
	c.waitForText(agePath, "shown: ")
	c.sys.consumer.start()
	c.waitForText(heldPath, "shown: ")
	c.sys.payOrder(orderID, "ch_bob").expectStatus(http.StatusOK)
	c.runActions(chromedp.Reload())
	c.setFieldValue("#requests select", "five")
	c.waitForText("#stock .legend", "Held 0")
	c.waitForText(heldPath, "shown: ")
	c.waitForText(agePath, "shown: ")

	c.setFieldValue("#requests select", "hour")
	c.waitForValue(`(peak => peak >= 1 &&
		document.querySelector("#requests svg").ariaLabel.endsWith("peak is " + peak + "."))
		(Number(/Peak: (\d+)$/m.exec(document.querySelector(".tiles").innerText)?.[1]))`, "true")
}

func (c consoleSession) stopRedis() {
	c.waitForText("#audit", "Balanced")
	c.sys.redis.Kill()
	c.waitForText("#offline", "Redis is unavailable")
	c.waitForText("#backlog .legend", "Claims –")
	c.waitForText(".tiles", "Backlog\n–\nUnknown")
	c.clickElement("#run-audit")
	c.waitForText("#audit", "2 orders recounted")
	c.waitForText("#audit .badge", "Unknown")
	c.waitForAbsence("#audit .risky")
	c.runAxe("console-redis-outage")
	c.sys.restartServer(c.sys.redis)
	c.waitForText("#audit .good", "Balanced")
	c.waitForAbsence("#offline .banner")
}

func (c consoleSession) stopMySQL() {
	c.followLink("#/system")
	c.waitForText("#processes", "4 ready")
	c.sys.mysql.Kill()
	c.waitForText("#offline", "MySQL is unavailable")
	c.waitForText("#servers tbody tr", "Unavailable")
	c.waitForAbsence("#processes .good, #webhooks .good")
	c.runAxe("console-mysql-outage")
	c.openRoute("#/sales/drop/report")
	c.runActions(chromedp.Reload())
	c.waitForText("main", "This cannot be shown")
	c.waitForText("#offline", "MySQL is unavailable")
	c.runAxe("console-error")
	c.sys.restartServer(c.sys.mysql)
	c.waitForText("#report .tiles", "258.00 EUR")
	c.waitForAbsence("#offline .banner")
	c.sys.payOrder(c.sys.createHold("drop", "cat"), "ch_cat").expectStatus(http.StatusOK)
	c.waitForText("#report .tiles", "387.00 EUR")
}

func (c consoleSession) restoreDump() {
	c.sys.waitForAudit("drop")
	dump := c.sys.dumpDatabase()
	c.sys.payOrder(c.sys.createHold("drop", "dan"), "ch_dan").expectStatus(http.StatusOK)
	c.sys.waitForResult("drop", "dan", "paid")
	c.followLink("#/")
	roles := []*role{c.sys.consumer, c.sys.intake, c.sys.admin}
	for _, role := range roles {
		role.Kill()
	}
	c.sys.loadDump(dump)
	for _, role := range roles {
		role.start()
	}
	c.sys.waitForRestore("drop")
	c.waitForText(".banners", "MySQL was restored to an older state of drop")
	c.openRoute("#/sales/drop")
	c.waitForText(".banners", "Paid, but not in MySQL: 1 unit of eu42")
	c.waitForText("#audit", "Not balanced")
	c.waitForAbsence("#audit .risky")
	c.runAxe("console-restore")
	c.clickElement(".restore button")
	c.waitForText("dialog tbody", "dan\tPaid")
	c.runAxe("console-lost-orders")
	c.clickElement("dialog .form-foot button")
	c.clickElement("#pause")
	c.confirmDialog("1 unit of eu42", "id", "drop")
	c.waitForText(".title", "Open")
	c.waitForAbsence(".restore")
}
