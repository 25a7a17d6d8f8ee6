package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
)

// drainQueue starts the consumer, and checks that it processes every message with no error and no dead letter.
func (s *system) drainQueue() {
	s.t.Helper()
	s.consumer.start()
	s.waitForQueueDepth("", 0)
	s.consumer.Stop() // a graceful stop completes the in-flight messages
	s.waitForQueueDepth("", 0)
	s.waitForQueueDepth(".dead", 0)
	if log := s.consumer.readLog(); strings.Contains(log, `"level":"ERROR"`) {
		s.t.Fatal(log)
	}
	s.consumer.start()
}

func TestBuyerErasureRemovesAllOccurrencesAndPassesAudit(t *testing.T) {
	t.Parallel()
	const alice, bob = "+8613800138000", "bob@example.com"
	// Without a consumer, every claim's message is still in the queue when its buyer is erased.
	sys := startSystem(t, withoutRoles("consumer"))
	eraseBuyer := func(args ...string) cliResult {
		return sys.runCLI(append([]string{"buyer", "erase", "--yes"}, args...)...)
	}
	reserveItem := func(saleID, buyer string) string {
		return sys.reserveWithRetry(saleID, buyer, object{"item": defaultItemID}).ID
	}
	sys.putSale("past", newSaleWith(5, "captcha", true))
	for _, buyer := range []string{alice, bob} {
		sys.sendAs(buyer, http.MethodPost, "/v1/sales/past/captcha", nil).expectStatus(http.StatusOK)
	}
	sys.putSale("past", newOpenSale(5))
	sys.putSale("now", newOpenSale(5))
	firstOrderID := reserveItem("past", alice)
	sys.postOrderAction(firstOrderID, "cancel", nil).expectStatus(http.StatusOK)
	paidOrderID, bobOrderID := reserveItem("past", alice), reserveItem("past", bob)
	sys.payOrder(paidOrderID, "ref-1").expectStatus(http.StatusOK)
	openOrderID := reserveItem("now", alice)
	sys.runCLI("list", "add", "invite", "past", alice, bob).expectExit(0, "")
	sys.runCLI("list", "add", "allow", "buyer", alice).expectExit(0, "")
	sys.runCLI("list", "add", "block", "buyer", alice).expectExit(0, "")

	sys.runCLI("sale", "erase", "past", "--yes").expectExit(1, "close it before")
	sys.runCLI("sale", "close", "past").expectExit(0, "")
	sys.runCLI("sale", "erase", "past", "--yes").expectExit(1, "has open orders")
	sys.runCLI("buyer", "erase", alice).expectExit(1, "add --yes")
	sys.callAdminAPI(http.MethodPost, "/v1/buyers/erase", object{"buyer": ""}).expectStatus(http.StatusBadRequest)
	sys.callAdminAPI(http.MethodPost, "/v1/sales/past/erase", object{"buyer": bob}).expectStatus(http.StatusBadRequest)
	sys.callAdminAPI(http.MethodPost, "/v1/buyers/erase", object{"buyer": bob, "force": false}).expectStatus(http.StatusOK)
	auditBefore := sys.waitForAudit("past")

	eraseBuyer(alice).expectExit(1, "Erased from orders: 2. Taken off lists: 2. Kept in sale now: they have an open order")
	sys.payOrder(openOrderID, "ref-2").expectStatus(http.StatusOK)
	eraseBuyer(alice).expectExit(1, "Kept in sale now: it is not closed")
	eraseBuyer(alice).expectExit(1, "Kept on the block list")
	sys.runCLI("buyer", "show", "\u202a+86\u00a0138 0013 8000\u202c").expectExit(0, openOrderID)
	eraseBuyer("＋８６ 138-0013-8000", "--force").expectExit(0, "Erased from orders: 1. Taken off lists: 1.")
	sys.waitForOccurrences(alice)
	paidOrder := sys.waitForOrderState(paidOrderID, sale.Paid)
	assertEqual(t, "buyer after erasure", paidOrder.Buyer, "erased:"+firstOrderID)
	assertEqual(t, "reference after erasure", paidOrder.Reference, "ref-1")
	assertEqual(t, "audit after erasure", fmt.Sprint(sys.waitForAudit("past")), fmt.Sprint(auditBefore))
	sys.getResult("now", alice).expectStatus(http.StatusOK, "none")
	sys.getResult("past", bob).expectStatus(http.StatusOK, "held")
	sys.drainQueue()
	sys.waitForOccurrences(alice)

	sys.postOrderAction(paidOrderID, "cancel", object{"refund": true}).expectStatus(http.StatusOK, "cancelled")
	sys.createHold("now", alice)
	sys.expectUnits("now", 3, 1, 1)
	sys.waitForAudit("now")

	// Insert more buyers than one erasure batch holds, with ids that sort before and after the "erased:" pseudonyms.
	sys.payOrder(bobOrderID, "ref-3").expectStatus(http.StatusOK)
	sys.waitForAudit("past")
	sys.consumer.Stop()
	sys.openDatabase().MustExec(`INSERT INTO orders (
			id, sale, version, buyer, item, quantity, state, reason, coupon, total, reference,
			expires_ms, created_ms, updated_ms, place, lane, turn)
		WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 69)
		SELECT UNHEX(LPAD(a.i * 70 + b.i, 32, '0')), sale, version,
			CONCAT(IF(b.i % 2, 'a', 'z'), '-person-', a.i * 70 + b.i % 68), item, 1,
			'rejected', 'sold_out', '', 0, '', 0, created_ms, updated_ms, 0, '', 0
		FROM n a, n b, orders WHERE id = UNHEX(?)`, bobOrderID)
	sys.runCLI("sale", "erase", "past", "--yes").expectExit(0, "from 4903 orders")
	sys.callAdminAPI(http.MethodPost, "/v1/sales/past/erase", nil).expectStatus(http.StatusOK)
	for _, text := range []string{bob, "-person-", "{past}"} {
		sys.waitForOccurrences(text)
	}
	var pseudonymCount int
	const pseudonymQuery = "SELECT COUNT(DISTINCT buyer) FROM orders WHERE buyer LIKE 'erased:%'"
	must(t, sys.openDatabase().Get(&pseudonymCount, pseudonymQuery))
	assertEqual(t, "distinct pseudonyms", pseudonymCount, 70*68+3)
	audit := sys.waitForAudit("past")
	assertEqual(t, "orders", audit.Orders, 4903)
	assertEqual(t, "paid units", audit.Items[0].Paid, 1)
}

func TestSaleDeletionRequiresTestSaleAndRemovesAllData(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	sys.putSale("real", newOpenSale(5))
	sys.createHold("real", "alice")
	sys.callAdminAPI(http.MethodDelete, "/v1/sales/real", nil).expectStatus(http.StatusConflict)
	sys.callAdminAPI(http.MethodPut, "/v1/sales/real", newSaleWith(5, "test", true)).expectStatus(http.StatusConflict)
	sys.runCLI("sale", "delete", "unknown").expectExit(1, "no sale")

	sys.putSale("trial", newSaleWith(50, "test", true))
	sys.callAdminAPI(http.MethodPut, "/v1/sales/trial", newOpenSale(50)).expectStatus(http.StatusConflict)
	sys.runCLI("coupon", "set", "trial", "x", "--percent-off", "5", "--uses", "1").expectExit(0, "")
	sys.runCLI("list", "add", "invite", "trial", "alice").expectExit(0, "")
	orderID := sys.createHold("trial", "alice")
	assertEqual(t, "the order's test flag", sys.waitForOrderState(orderID, sale.Held).Test, true)
	sys.payOrder(orderID, "first").expectStatus(http.StatusOK)
	sys.payOrder(orderID, "second").expectStatus(http.StatusConflict)
	sys.waitForTrafficTotals("trial", "buy", map[string]int{"queued": 1})
	sys.consumer.Stop()
	runConcurrently(20, func(i int) *apiResponse { return sys.buyItem("trial", formatBuyerID(i)) })

	sys.runCLI("sale", "delete", "trial").expectExit(0, "Deleted trial.")
	sys.callAdminAPI(http.MethodDelete, "/v1/sales/trial", nil).expectStatus(http.StatusNoContent)
	sys.callAdminAPI(http.MethodPut, "/v1/sales/trial", newOpenSale(5)).expectStatus(http.StatusConflict)
	sys.waitForOccurrences("trial", "deletions.id")
	sys.waitForNoOrphanRows()
	waitUntil(t, func() error { return sys.buyItem("trial", "late").checkStatus(http.StatusNotFound) })

	// Simulate the writes of a projector and a webhook sender that loaded the sale just before its deletion.
	sys.callRedis("HSET", "seckill:{trial}", "epoch", "stale")
	sys.callRedis("SET", "seckill:{trial}:b:alice", "stale")
	sys.openDatabase().MustExec("INSERT INTO webhook_cursors SELECT number, 1 FROM deletions")
	sys.drainQueue()
	sys.waitForOccurrences("trial", "deletions.id")
	sys.waitForNoOrphanRows()

	sys.openDatabase().MustExec("UPDATE deletions SET deleted_ms = deleted_ms - ?", time.Hour.Milliseconds())
	sys.waitForOccurrences("trial")
	sys.putSale("trial", newOpenSale(1))
	sys.createHold("trial", "alice")
	sys.waitForAudit("trial")
	sys.waitForAudit("real")

	// An abandoned test sale is deleted at the time when a real sale would be archived.
	abandonedSale := newSaleWith(1, "test", true)
	abandonedSale["opens_at"], abandonedSale["closes_at"] = time.Now().Add(-50*time.Hour), time.Now().Add(-49*time.Hour)
	sys.consumer.Stop()
	sys.putSale("forgotten", abandonedSale)
	sys.openDatabase().MustExec("UPDATE sales SET clock_ms = 1, due_ms = 0 WHERE id = 'forgotten'")
	sys.consumer.start()
	sys.waitForOccurrences("forgotten", "deletions.id")
}
