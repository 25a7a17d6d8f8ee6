package e2e

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/tool/localstack"
)

// runMariaDBClient runs a client program on the system's database, and returns its output.
func (s *system) runMariaDBClient(program string, input []byte, arguments ...string) []byte {
	s.t.Helper()
	config, err := mysql.ParseDSN(s.settings["SECKILL_MYSQL_DSN"])
	must(s.t, err)
	host, port, _ := net.SplitHostPort(config.Addr)
	connectionFlags := []string{"--no-defaults", "-h", host, "-P", port, "-u", config.User}
	arguments = slices.Concat(connectionFlags, arguments, []string{config.DBName})
	command := exec.CommandContext(s.t.Context(), program, arguments...)
	var stderr strings.Builder
	command.Env, command.Stdin, command.Stderr = []string{"MYSQL_PWD=" + config.Passwd}, bytes.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		s.t.Fatalf("%s: %v: %s", program, err, &stderr)
	}
	return output
}

// dumpDatabase and loadDump run the backup and restore commands from the manual.
func (s *system) dumpDatabase() []byte {
	return s.runMariaDBClient("mariadb-dump", nil,
		"--single-transaction", "--hex-blob", "--databases", "--add-drop-database")
}

func (s *system) loadDump(dump []byte) { s.runMariaDBClient("mariadb", dump) }

// waitForRestore waits until the sale's incident is open and Redis has left quarantine, and returns the incident.
func (s *system) waitForRestore(saleID string) (restore sale.Restore) {
	s.t.Helper()
	listRestores := func() error {
		var list adminapi.RestoreList
		response := s.callAdminAPI(http.MethodGet, "/v1/restores", nil)
		if err := response.checkStatus(http.StatusOK); err != nil {
			return err
		}
		response.decodeJSON(&list)
		index := slices.IndexFunc(list.Restores, func(r sale.Restore) bool { return r.Sale == saleID && r.Open })
		if index < 0 {
			return fmt.Errorf("expected an open incident for sale %s, got %s", saleID, response)
		}
		restore = list.Restores[index]
		return nil
	}
	waitUntil(s.t, func() error {
		if err := listRestores(); err != nil || restore.SaleMissing {
			return err
		}
		if s.callRedisForStrings("HMGET", "seckill:{"+saleID+"}", "ready")[0] == "" {
			return fmt.Errorf("expected sale %s to be rebuilt in Redis", saleID)
		}
		return listRestores()
	})
	return restore
}

// expectLostOrders takes "BUYER STATE LEDGER_STATE" for each lost order, sorted. It reads pages of one order.
func (s *system) expectLostOrders(saleID string, expected ...string) {
	s.t.Helper()
	var actual []string
	for path := "/v1/restores/" + saleID + "/orders?limit=1"; path != ""; {
		var page adminapi.LostOrderPage
		s.callAdminAPI(http.MethodGet, path, nil).expectStatus(http.StatusOK).decodeJSON(&page)
		for _, order := range page.Orders {
			actual = append(actual, strings.TrimSpace(fmt.Sprint(order.Buyer, " ", order.State, " ", order.LedgerState)))
		}
		path = ""
		if page.Next != (sale.OrderID{}) {
			path = fmt.Sprintf("/v1/restores/%s/orders?limit=1&after=%s", saleID, page.Next)
		}
	}
	slices.Sort(actual)
	if !slices.Equal(actual, expected) {
		s.t.Errorf("sale %s: expected the lost orders %q, got %q", saleID, expected, actual)
	}
}

// startAdminWithoutRedis starts one more admin, whose changes are not projected.
func (s *system) startAdminWithoutRedis() *role {
	address := findFreeAddress(s.t)
	admin := s.newRole("admin", localstack.Settings{
		"SECKILL_ADMIN_LISTEN": address, "SECKILL_ADMIN_URL": localstack.FormatURL(address),
		"SECKILL_REDIS_URL": "redis://" + findFreeAddress(s.t),
	})
	must(s.t, admin.Start())
	waitUntil(s.t, func() error { return admin.callAdminAPI(http.MethodGet, "/v1/sales", nil).checkStatus(http.StatusOK) })
	return admin
}

func TestRestoredDumpPausesRegressedSalesAndListsLostOrders(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	postAdmin := func(path string, body any) *apiResponse { return sys.callAdminAPI(http.MethodPost, path, body) }
	for saleID, stock := range map[string]int{"drop": 3, "expiring": 1, "overtaken": 5, "closed": 1, "unchanged": 1} {
		sys.putSale(saleID, newSaleWith(stock, "waiting_list", true))
	}
	aliceOrderID, bobOrderID := sys.createHold("drop", "alice"), sys.createHold("drop", "bob")
	expiringOrder, extendedOrder := sys.createHold("expiring", "alice"), sys.createHold("overtaken", "alice")
	sys.buyItem("expiring", "bob").expectStatus(http.StatusAccepted)
	sys.waitForResult("expiring", "bob", "waiting")
	sys.createHold("unchanged", "alice")
	dump := sys.dumpDatabase()

	sys.payOrder(aliceOrderID, "a").expectStatus(http.StatusOK, "paid")
	postAdmin("/v1/orders/"+bobOrderID+"/cancel", nil).expectStatus(http.StatusOK, "cancelled")
	sys.payOrder(sys.createHold("drop", "carol"), "c").expectStatus(http.StatusOK, "paid")
	sys.createHold("drop", "dave")
	sys.payOrder(expiringOrder, "e").expectStatus(http.StatusOK, "paid")
	sys.payOrder(sys.createHold("overtaken", "bob"), "o").expectStatus(http.StatusOK, "paid")
	postAdmin("/v1/sales/closed/close", nil).expectStatus(http.StatusOK)
	for _, saleID := range []string{"newer", "discarded"} {
		sys.putSale(saleID, newOpenSale(1))
		sys.payOrder(sys.createHold(saleID, "frank"), "f").expectStatus(http.StatusOK, "paid")
	}
	lastVersion := sys.waitForAudit("drop").Version
	waitUntil(t, func() error {
		pendingKeys, indexedSales := sys.callRedisForStrings("KEYS", "*:pending"),
			sys.callRedisForStrings("SMEMBERS", "seckill:sales")
		if len(pendingKeys) > 0 || len(indexedSales) != 7 {
			return fmt.Errorf("expected no pending lists and 7 indexed sales, got %v and %v", pendingKeys, indexedSales)
		}
		return nil
	})
	for _, testRole := range []*role{sys.intake, sys.admin, sys.consumer} {
		testRole.Stop()
	}
	sys.loadDump(dump)
	sys.openDatabase().MustExec("UPDATE orders o JOIN sales s ON s.number = o.sale" +
		" SET o.expires_ms = 1, o.turn = 1, s.due_ms = 1 WHERE s.id = 'expiring' AND o.state = 'held'")

	t.Log("the MySQL version exceeds the Redis cursor while Redis is unreachable")
	isolatedAdmin := sys.startAdminWithoutRedis()
	for hours := range 4 {
		body := object{"expires_at": time.Now().Add(time.Duration(hours+1) * time.Hour)}
		isolatedAdmin.callAdminAPI(http.MethodPost, "/v1/orders/"+extendedOrder+"/extend", body).expectStatus(http.StatusOK)
	}
	isolatedAdmin.Stop()

	t.Log("the first write detects the restore, with no consumer running")
	sys.admin.start()
	sys.payOrder(bobOrderID, "b").expectStatus(http.StatusServiceUnavailable)
	restore := sys.waitForRestore("drop")
	if restore.LostOrderCount != 4 || restore.UnrecordedPaidUnits[defaultItemID] != 2 {
		t.Errorf("expected 4 lost orders and 2 unrecorded paid units, got %+v", restore)
	}
	sys.expectLostOrders("drop", "alice paid held", "bob cancelled held", "carol paid", "dave held")

	sys.consumer.start()
	sys.intake.start()
	for _, saleID := range []string{"expiring", "overtaken", "closed", "newer", "discarded"} {
		sys.waitForRestore(saleID)
	}
	sys.expectLostOrders("expiring", "alice paid held", "bob rejected waiting")
	sys.expectLostOrders("overtaken", "bob paid")
	sys.expectLostOrders("newer", "frank paid")
	for _, saleID := range []string{"drop", "overtaken", "closed"} {
		waitUntil(t, func() error { return sys.buyItem(saleID, "erin").checkStatus(http.StatusConflict, "paused") })
	}
	sys.expectAudit("unchanged", 1, 1)

	t.Log("the metric, CLI, doctor and log report the restore")
	sys.admin.waitForMetric("seckill_open_restores", 6)
	sys.runCLI("audit", "drop", "--repair").expectExit(1, "sale drop is paused, because the ledger was restored")
	sys.runCLI("restores").expectExit(1, "eu42: 2")
	sys.runCLI("restores", "drop").expectExit(0, "carol eu42 1 129.00 paid missing")
	waitForDoctorReport(t, sys.settings,
		map[string][]string{"restores": {"sale drop is paused", "sale newer is in Redis"}})
	if !strings.Contains(sys.consumer.readLog(), "the ledger version regressed") {
		t.Error("expected the consumer's log to report the restore")
	}

	t.Log("the operator repeats the payments, lowers the stock and resumes")
	if payment := sys.payOrder(aliceOrderID, "a").expectStatus(http.StatusOK, "paid"); payment.Version <= lastVersion {
		t.Errorf("expected a version above %d, so that feed readers get the change, got %d", lastVersion, payment.Version)
	}
	sys.waitForResult("expiring", "bob", "waiting")
	sys.payOrder(expiringOrder, "e").expectStatus(http.StatusOK, "paid")
	postAdmin("/v1/orders/"+bobOrderID+"/cancel", nil).expectStatus(http.StatusOK, "cancelled")
	sys.putSale("drop", newOpenSale(3-sys.waitForRestore("drop").UnrecordedPaidUnits[defaultItemID]))
	postAdmin("/v1/buyers/erase", object{"buyer": "frank"}).expectStatus(http.StatusOK)
	sys.waitForOccurrences("frank")
	sys.putSale("newer", newOpenSale(1))
	sys.getPath("/v1/sales/newer").expectStatus(http.StatusOK, "paused")
	postAdmin("/v1/sales/closed/close", nil).expectStatus(http.StatusOK)
	postAdmin("/v1/buyers/erase", object{"buyer": "carol", "force": true}).expectStatus(http.StatusOK)
	sys.waitForOccurrences("carol")
	sys.runCLI("restores", "drop", "--discard").expectExit(1, "resume it")
	sys.runCLI("restores", "discarded", "--discard").expectExit(0, "")
	for _, saleID := range []string{"drop", "expiring", "overtaken", "closed", "newer"} {
		postAdmin("/v1/sales/"+saleID+"/resume", nil).expectStatus(http.StatusOK)
		sys.waitForAudit(saleID)
	}
	sys.runCLI("restores").expectExit(0, "resumed")
	sys.waitForSale("drop")
	sys.createHold("drop", "erin")
	sys.waitForRejection("drop", "all_held")
	sys.expectAudit("drop", 3, 1)
}
