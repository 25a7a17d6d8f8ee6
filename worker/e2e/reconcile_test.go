package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"
)

// corruptions maps a sale id to a Redis command that corrupts the sale without changing its cursor, and to a substring
// of the difference that the audit must report. In command, @ stands for the sale's key.
var corruptions = map[string]struct{ command, expectedDifference string }{
	"lost-record":    {"DEL @:b:buyer-0", "record"},
	"wrong-record":   {"APPEND @:b:buyer-0 ;00000000000000000000000000000001,paid,eu42,1,,,,1,129.00,,", "record"},
	"other-record":   {"COPY @:b:buyer-1 @:b:buyer-0 REPLACE", "record"},
	"lost-log":       {"DEL @:log:0", "buyer log"},
	"wrong-log":      {"SETRANGE @:log:0 4 oops", "buyer log"},
	"lost-waitlist":  {"DEL @:line:eu42", "waitlist"},
	"wrong-waitlist": {"SETBIT @:line:* 1 1", "waitlist"},
	"wrong-count":    {`HSET @ count:eu42 {"taken":1,"paid":0,"waiting":0}`, "Redis counts"},
	"extra-units":    {"HINCRBY @ queued:eu42 1", "queued units"},
	"extra-claims":   {"HINCRBY @ backlog 7", "claims"},
	"lost-rules":     {"HDEL @ rules", "could not be compared"},
	"lost-item":      {"HDEL @ item:eu42", "could not be compared"},
}

func (s *system) corruptRedis(saleID, command string) {
	s.t.Helper()
	s.callRedis(strings.Fields(strings.ReplaceAll(command, "@", "seckill:{"+saleID+"}"))...)
}

func (s *system) getEpoch(saleID string) string {
	s.t.Helper()
	return s.callRedisForStrings("HMGET", "seckill:{"+saleID+"}", "epoch")[0]
}

func TestRedisCorruptionIsDetectedAndRepaired(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, trustForwardedFor, allowProjectionRepair)
	// Two buyers hold the stock and two wait.
	fillSale := func(saleID string) {
		sys.putSale(saleID, newSaleWith(2, "waiting_list", true))
		for i, state := range []string{"held", "held", "waiting", "waiting"} {
			sys.buyItem(saleID, formatBuyerID(i), "X-Forwarded-For", fmt.Sprint("10.0.0.", i)).expectStatus(http.StatusAccepted)
			sys.waitForResult(saleID, formatBuyerID(i), state)
		}
		sys.waitForAudit(saleID)
	}
	fillSale("intact")
	epoch := sys.getEpoch("intact")
	for saleID := range corruptions {
		fillSale(saleID)
	}

	sys.consumer.Stop()
	for saleID, corruption := range corruptions {
		sys.corruptRedis(saleID, corruption.command)
		var audit struct {
			OK          bool
			Differences []string
		}
		sys.callAdminAPI(http.MethodGet, "/v1/sales/"+saleID+"/audit", nil).expectStatus(http.StatusOK).decodeJSON(&audit)
		if audit.OK || !strings.Contains(audit.Differences[0], corruption.expectedDifference) {
			t.Errorf("%s: expected a difference that contains %q, got %+v", saleID, corruption.expectedDifference, audit)
		}
	}
	sys.consumer.start()
	for saleID := range corruptions {
		sys.expectAudit(saleID, 4, 2)
		sys.getResult(saleID, formatBuyerID(0)).expectStatus(http.StatusOK, "held")
		var lastResult struct{ Position int }
		sys.getResult(saleID, formatBuyerID(3)).expectStatus(http.StatusOK, "waiting").decodeJSON(&lastResult)
		if lastResult.Position != 2 {
			t.Errorf("%s: expected waitlist position 2, got %d", saleID, lastResult.Position)
		}
	}

	t.Log("corruption in an idle sale is repaired")
	sys.corruptRedis("lost-log", "DEL @:b:buyer-1")
	sys.waitForResult("lost-log", formatBuyerID(1), "held")
	if rebuildCount := strings.Count(sys.consumer.readLog(), "rebuilding Redis"); rebuildCount != len(corruptions)+1 {
		t.Errorf("expected %d rebuilds, one for each corruption, got %d", len(corruptions)+1, rebuildCount)
	}
	if actual := sys.getEpoch("intact"); actual != epoch {
		t.Errorf("expected the intact sale to keep epoch %s, got %s", epoch, actual)
	}
}

func TestRedisRulesAreRepairedAtEqualRevision(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, allowProjectionRepair)
	sys.putSale("drop", newOpenSale(1))
	sys.createHold("drop", "alice")
	sys.waitForAudit("drop")

	sys.consumer.Stop()
	db := sqlx.MustOpen("mysql", sys.settings["SECKILL_MYSQL_DSN"])
	defer db.Close()
	db.MustExec(`UPDATE sales SET document = REPLACE(document, '"stock":1', '"stock":2')`)
	var audit struct{ Differences []string }
	sys.callAdminAPI(http.MethodGet, "/v1/sales/drop/audit", nil).expectStatus(http.StatusOK).decodeJSON(&audit)
	expectFormatted(t, audit.Differences, "[Redis has other rules for revision 1 than the ledger]")

	sys.consumer.start()
	waitUntil(t, func() error { return sys.buyItem("drop", "bob").checkStatus(http.StatusAccepted) })
	sys.expectAudit("drop", 2, 2)
}

func TestLostPendingListReleasesUnitsAndQueuedOrders(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withoutRoles("consumer"), allowProjectionRepair)
	sys.putSale("drop", newOpenSale(1))
	sys.intake.SuspendProcess()
	sys.buyItem("drop", "alice").expectStatus(http.StatusAccepted, "queued")
	sys.intake.Kill()
	sys.corruptRedis("drop", "DEL @:pending")
	sys.consumer.start()
	sys.waitForResult("drop", "alice", "none")
	waitUntil(t, func() error { return sys.buyItem("drop", "bob").checkStatus(http.StatusAccepted) })
	sys.expectAudit("drop", 1, 1)
}

func TestConsistencyScanReachesLastRecord(t *testing.T) {
	t.Parallel()
	const orderCount = 2500
	sys := startSystem(t, allowProjectionRepair)
	sys.putSale("drop", newOpenSale(orderCount))
	messages := make([]string, orderCount)
	for i := range messages {
		messages[i] = formatClaimMessage("drop", i)
	}
	sys.postClaims(sys.settings["SECKILL_INTAKE_SECRET"], messages...).expectStatus(http.StatusNoContent)
	sys.waitForResult("drop", formatBuyerID(orderCount-1), "held")
	sys.expectAudit("drop", orderCount, orderCount)
	var audit struct{ Compared int }
	sys.callAdminAPI(http.MethodGet, "/v1/sales/drop/audit", nil).decodeJSON(&audit)
	if audit.Compared != orderCount {
		t.Errorf("expected %d compared records, got %d", orderCount, audit.Compared)
	}

	sys.corruptRedis("drop", "DEL @:b:"+formatBuyerID(orderCount-1))
	// The payments keep the sale active: the consistency scan of an idle sale is slower.
	orderNumber := 0
	waitUntil(t, func() error {
		orderNumber++
		sys.payOrder(fmt.Sprintf("%032x", min(orderNumber, orderCount-1)), "r").expectStatus(http.StatusOK)
		return sys.getResult("drop", formatBuyerID(orderCount-1)).checkStatus(http.StatusOK, "held")
	})
	sys.waitForAudit("drop")
}

func TestProjectionVersionChangeRebuildsAndPreservesClaims(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	sys.putSale("drop", newOpenSale(2))
	sys.createHold("drop", "alice")
	sys.consumer.Stop()
	sys.intake.SuspendProcess()
	sys.buyItem("drop", "bob").expectStatus(http.StatusAccepted, "queued")
	sys.intake.Kill()
	epoch := sys.getEpoch("drop")
	sys.corruptRedis("drop", "HDEL @ format")
	sys.corruptRedis("drop", "HSET @ ready 1")
	sys.corruptRedis("drop", "SET @:b:alice "+epoch+";another,layout")
	sys.intake.start()
	sys.waitForResult("drop", "alice", "held")

	sys.consumer.start()
	sys.waitForResult("drop", "bob", "held")
	sys.expectAudit("drop", 2, 2)
	if sys.getEpoch("drop") == epoch {
		t.Errorf("expected a rebuild to change the epoch, got %s again", epoch)
	}
}
