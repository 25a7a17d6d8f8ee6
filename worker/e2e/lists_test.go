package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/storage/mysqlstore"
)

// startListSystem starts a system with a future sale "soon", so that a request that passes the lists gets not_open.
func startListSystem(t *testing.T, options ...systemOption) *system {
	t.Helper()
	sys := startSystem(t, append(options, withEnv("SECKILL_TRUSTED_PROXIES", "127.0.0.1"))...)
	futureSale := newOpenSale(5)
	futureSale["opens_at"] = time.Now().Add(30 * time.Minute)
	sys.putSale("soon", futureSale)
	return sys
}

func (c *client) editList(method, listPath, value string, body any) {
	c.t.Helper()
	c.callAdminAPI(method, listPath+"/"+url.PathEscape(value), body).expectStatus(http.StatusNoContent)
}

func (c *client) importList(path, file string) *apiResponse {
	c.t.Helper()
	return sendHTTP(c.t, http.MethodPost, c.settings["SECKILL_ADMIN_URL"]+path, file,
		"Authorization", "Bearer "+c.settings["SECKILL_ADMIN_TOKEN"], "Content-Type", "text/csv")
}

// waitForErrorCode waits until a purchase by buyer from address is rejected with expectedCode.
func (c *client) waitForErrorCode(saleID, buyer, address, expectedCode string) {
	c.t.Helper()
	waitUntil(c.t, func() error {
		if r := c.buyItem(saleID, buyer, "X-Forwarded-For", address, "Connection", "close"); r.Code != expectedCode {
			return fmt.Errorf("expected %s for %s at %s, got %s", expectedCode, buyer, address, r)
		}
		return nil
	})
}

const (
	blockedBuyersPath, blockedAddressesPath = "/v1/lists/block/buyer", "/v1/lists/block/ip"
	unlistedAddress                         = "192.0.2.1"
)

func TestAccessListsRejectBuyersAndAddresses(t *testing.T) {
	t.Parallel()
	sys := startListSystem(t)
	secondEdge := sys.addRole("edge")

	const unusualBuyer = "+86 138/0013?%41#中"
	for _, value := range []string{
		"203.0.113.7", "198.51.100.77/26", "2001:DB8:0:80::/57", "2001:db8:1::5", "::ffff:10.1.0.0/112",
	} {
		sys.editList(http.MethodPut, blockedAddressesPath, value, nil)
	}
	sys.editList(http.MethodPut, "/v1/lists/allow/buyer", unusualBuyer, nil) // the blocklist takes precedence
	sys.editList(http.MethodPut, blockedBuyersPath, unusualBuyer, object{"note": "reseller"})
	for _, edge := range []*role{sys.edge, secondEdge} {
		edge.waitForErrorCode("soon", unusualBuyer, unlistedAddress, "blocked")
	}
	for address, expectedCode := range map[string]string{
		"203.0.113.7": "blocked", "203.0.113.6": "not_open",
		"::ffff:203.0.113.7": "blocked", "::203.0.113.7": "not_open",
		"198.51.100.63": "not_open", "198.51.100.64": "blocked",
		"198.51.100.127": "blocked", "198.51.100.128": "not_open",
		"2001:db8:0:7f:ffff::": "not_open", "2001:db8:0:80::": "blocked",
		"2001:db8:0:ff:ffff::1": "blocked", "2001:db8:0:100::": "not_open",
		"2001:db8:1::5": "blocked", "2001:db8:1::4": "not_open", "10.1.255.255": "blocked", "10.2.0.0": "not_open",
	} {
		if response := secondEdge.buyItem("soon", "at "+address, "X-Forwarded-For", address); response.Code != expectedCode {
			t.Errorf("expected %s at %s, got %s", expectedCode, address, response)
		}
	}

	var page adminapi.ListPage
	sys.callAdminAPI(http.MethodGet, blockedAddressesPath+"?limit=2", nil).expectStatus(http.StatusOK).decodeJSON(&page)
	if *page.Total != 5 || len(page.Entries) != 2 ||
		page.Entries[0].Value != "10.1.0.0/16" || page.Next != "198.51.100.64/26" {
		t.Errorf("expected the first 2 of 5 entries in canonical form, got %+v", page)
	}
	entryResponse := sys.callAdminAPI(http.MethodGet, blockedBuyersPath+"/"+url.PathEscape(unusualBuyer), nil)
	if !strings.Contains(string(entryResponse.body), "reseller") {
		t.Errorf("expected the entry's note, got %s", entryResponse)
	}
	sys.editList(http.MethodDelete, blockedAddressesPath, "198.51.100.64/26", nil)
	sys.editList(http.MethodDelete, blockedAddressesPath, "198.51.100.64/26", nil)
	sys.callAdminAPI(http.MethodGet, blockedAddressesPath+"/198.51.100.64%2F26", nil).expectStatus(http.StatusNotFound)
	secondEdge.waitForErrorCode("soon", "bob", "198.51.100.64", "not_open")

	sys.editList(http.MethodPut, blockedBuyersPath, "brief", object{"expires_at": time.Now().Add(time.Hour)})
	sys.waitForErrorCode("soon", "brief", unlistedAddress, "blocked")
	shorterEntry := object{"expires_at": time.Now().Add(3 * time.Second)}
	sys.callAdminAPI(http.MethodPut, blockedBuyersPath+"/brief?overwrite=all", shorterEntry).
		expectStatus(http.StatusNoContent)

	sys.callAdminAPI(http.MethodPut, blockedAddressesPath+"/10.0.0.256", nil).expectStatus(http.StatusBadRequest)
	sys.callAdminAPI(http.MethodPut, blockedBuyersPath+"/"+strings.Repeat("x", 129), nil).
		expectStatus(http.StatusBadRequest)
	sys.callAdminAPI(http.MethodPut, blockedBuyersPath+"/late", object{"expires_at": "2020-01-01T00:00:00Z"}).
		expectStatus(http.StatusBadRequest)
	sys.callAdminAPI(http.MethodPut, "/v1/lists/grey/buyer/bob", nil).expectStatus(http.StatusNotFound)
	partlyInvalidEdit := object{"add": []object{{"value": "10.9.9.9"}, {"value": "x"}}}
	sys.callAdminAPI(http.MethodPatch, blockedAddressesPath, partlyInvalidEdit).expectStatus(http.StatusBadRequest)
	sys.callAdminAPI(http.MethodGet, blockedAddressesPath+"/10.9.9.9", nil).expectStatus(http.StatusNotFound)

	// A blocked buyer can still poll and cancel an existing order.
	sys.putSale("drop", newOpenSale(1))
	orderID := sys.buyItem("drop", "mallory").expectStatus(http.StatusAccepted).ID
	sys.editList(http.MethodPut, blockedBuyersPath, "mallory", nil)
	sys.waitForErrorCode("drop", "mallory", unlistedAddress, "blocked")
	sys.waitForResult("drop", "mallory", "held")
	sys.cancelAsBuyer("drop", "mallory", orderID).expectStatus(http.StatusOK, "cancelled")
	sys.buyItem("soon", "Mallory").expectStatus(http.StatusConflict, "not_open")
	sys.waitForAudit("drop")

	inviteOnlySale := newOpenSale(5)
	inviteOnlySale["invite_only"] = true
	sys.callAdminAPI(http.MethodPut, "/v1/sales/club/invitations/alice", nil).expectStatus(http.StatusNotFound)
	sys.putSale("club", inviteOnlySale)
	sys.putSale("club2", inviteOnlySale)
	sys.buyItem("club", "alice").expectStatus(http.StatusForbidden, "not_invited")
	sys.editList(http.MethodPut, "/v1/sales/club/invitations", "mallory", nil)
	sys.editList(http.MethodPut, "/v1/sales/club/invitations", "alice", nil)
	waitUntil(t, func() error { return sys.buyItem("club", "alice").checkStatus(http.StatusAccepted) })
	sys.buyItem("club2", "alice").expectStatus(http.StatusForbidden, "not_invited")
	sys.buyItem("club", "mallory").expectStatus(http.StatusForbidden, "blocked")
	sys.waitForAudit("club")

	// An entry whose buyer is blocked before draw_at is rejected.
	drawSale := newOpenSale(2)
	drawSale["draw_at"] = time.Now().Add(10 * time.Minute)
	sys.putSale("draw", drawSale)
	for _, buyer := range []string{"honest", "twin"} {
		sys.buyItem("draw", buyer).expectStatus(http.StatusAccepted)
		sys.waitForResult("draw", buyer, "waiting")
	}
	sys.editList(http.MethodPut, blockedBuyersPath, "twin", nil)
	sys.editList(http.MethodDelete, blockedBuyersPath, "honest", nil)
	drawSale["draw_at"] = time.Now().Add(time.Second)
	sys.putSale("draw", drawSale)
	sys.waitForResult("draw", "honest", "held")
	assertEqual(t, "reason", sys.waitForResult("draw", "twin", "rejected").Reason, "blocked")
	sys.waitForAudit("draw")

	sys.waitForErrorCode("soon", "brief", unlistedAddress, "not_open")
}

func TestAccessListsSurviveGrowthReloadsAndOutages(t *testing.T) {
	t.Parallel()
	sys := startListSystem(t)
	sys.editList(http.MethodPut, blockedBuyersPath, "first", nil)
	sys.waitForErrorCode("soon", "first", unlistedAddress, "blocked")

	// entryCount is large enough for the edge to resize its table several times.
	const entryCount = 40_000
	var file strings.Builder
	file.WriteString("\ufeffResellers of 2026\r\n\r\nPhone;Reason\r\n1.38E+10;rounded\r\n")
	for i := range entryCount {
		fmt.Fprintf(&file, "+86%d;\"seen; twice\"\r\n", 13_800_000_000+2*i)
	}
	var report adminapi.ListImport
	sys.importList(blockedBuyersPath, file.String()).expectStatus(http.StatusOK).decodeJSON(&report)
	if report.AcceptedCount != entryCount || report.HeaderLine != 3 ||
		report.RejectedCount != 1 || report.RejectedLines[0].Line != 4 {
		t.Fatalf("expected %d entries, the header on line 3 and only line 4 rejected, got %+v", entryCount, report)
	}
	formatPhoneNumber := func(i int) string { return fmt.Sprint("+86", 13_800_000_000+i) }
	sys.waitForErrorCode("soon", formatPhoneNumber(2*entryCount-2), unlistedAddress, "blocked")
	// Odd numbers are unlisted. Some are false positives in the Bloom filter, and none may be blocked.
	for i := 0; i < 2*entryCount; i += 131 {
		response := sys.buyItem("soon", formatPhoneNumber(i), "X-Forwarded-For", fmt.Sprint("10.0.0.", i%250))
		if expected := []string{"blocked", "not_open"}[i%2]; response.Code != expected {
			t.Fatalf("expected %s for %s, got %s", expected, formatPhoneNumber(i), response)
		}
	}

	// A blocked buyer stays blocked throughout an nginx reload and a Redis restart.
	pidText, err := os.ReadFile(filepath.Join(sys.edge.settings["SECKILL_EDGE_DIR"], "nginx.pid"))
	must(t, err)
	masterPID, err := strconv.Atoi(strings.TrimSpace(string(pidText)))
	must(t, err)
	listWorkerPIDs := func() string {
		children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", masterPID))
		must(t, err)
		return " " + string(children)
	}
	oldPIDs := strings.Fields(listWorkerPIDs())
	sys.restartServer(sys.redis)
	must(t, syscall.Kill(masterPID, syscall.SIGHUP))
	waitUntil(t, func() error {
		if response := sys.buyItem("soon", "first", "Connection", "close"); response.status == http.StatusConflict {
			t.Fatalf("expected the blocklist to reject the buyer, got %s", response)
		}
		currentPIDs := listWorkerPIDs()
		if strings.Contains(currentPIDs, " "+oldPIDs[0]+" ") || strings.Contains(currentPIDs, " "+oldPIDs[1]+" ") {
			return fmt.Errorf("expected workers %v to exit, got%s", oldPIDs, currentPIDs)
		}
		return nil
	})
	sys.waitForSale("soon")
	sys.intake.Stop()
	sys.waitForErrorCode("soon", formatPhoneNumber(2), unlistedAddress, "blocked")

	// A change made while the intake is stopped reaches the edge after the intake restarts.
	sys.importList(blockedBuyersPath+"?action=remove", formatPhoneNumber(2)).expectStatus(http.StatusOK)
	sys.intake.start()
	sys.waitForErrorCode("soon", formatPhoneNumber(2), unlistedAddress, "not_open")

	// When a restore of MySQL lowers the list version, the edge reverts to the restored entries.
	sys.execSQL("DELETE FROM list_entries WHERE value <> 'first'")
	sys.execSQL("UPDATE list_head SET version = (SELECT MAX(version) FROM list_entries)")
	sys.waitForErrorCode("soon", formatPhoneNumber(4), unlistedAddress, "not_open")
	sys.waitForErrorCode("soon", "first", unlistedAddress, "blocked")

	// An edge that has loaded the catalog but not the lists returns 503 for purchases.
	sys.execSQL("RENAME TABLE list_head TO list_head_away")
	newEdge := sys.newRole("edge", map[string]string{"SECKILL_EDGE_LISTEN": findFreeAddress(t)})
	must(t, newEdge.Start())
	waitUntil(t, func() error { return newEdge.getPath("/v1/sales/soon").checkStatus(http.StatusOK) })
	newEdge.buyItem("soon", "first").expectStatus(http.StatusServiceUnavailable, "unavailable")
	newEdge.getPath("/readyz").expectStatus(http.StatusServiceUnavailable)
	sys.execSQL("RENAME TABLE list_head_away TO list_head")
	newEdge.waitForErrorCode("soon", "first", unlistedAddress, "blocked")
}

func TestCLIManagesAccessLists(t *testing.T) {
	t.Parallel()
	sys, dir := startSystem(t, withoutRoles("edge", "intake")), t.TempDir()
	runListCommand := func(args ...string) cliResult {
		return runCLI(t, dir, sys.settings, append([]string{"list"}, args...)...)
	}
	const rangesCSV = "IP;Note\n10.0.0.0/8;lab\nnonsense\n192.0.2.1\n"
	must(t, os.WriteFile(filepath.Join(dir, "ranges.csv"), []byte(rangesCSV), 0o600))

	runListCommand("import", "block", "ip", "ranges.csv", "--dry-run").expectExit(1, "left out: 1.")
	runListCommand("import", "block", "ip", "ranges.csv", "--include-private").
		expectExit(1, "Entries added: 2. Updated: 0.")
	runListCommand("import", "block", "ip", "ranges.csv", "--include-private").
		expectExit(1, "added: 0. Updated: 0. Unchanged: 2.")
	runListCommand("import", "block", "ip", "ranges.csv", "--check").expectExit(1, `line 3: "nonsense"`)
	runListCommand("import", "block", "ip", "ranges.csv", "--column", "host").expectExit(1, "1 IP 10.0.0.0/8, nonsense")
	runListCommand("add", "block", "ip", "10.*.*.*", "--expires", "1h").
		expectExit(0, "unchanged 10.0.0.0/8 Entries that kept")
	runListCommand("show", "block", "ip", "--covers", "10.1.2.3").expectExit(0, "10.0.0.0/8 never lab")
	runListCommand("add", "block", "ip", "2001:DB8::/32", "--expires", "48h", "--note", "hosting").
		expectExit(0, "added 2001:db8::/32")
	runListCommand("add", "block", "ip", "10.0.0.300").expectExit(1, "must be an address")
	runListCommand("add", "invite", "unknown", "ann").expectExit(1, "no sale")
	runListCommand("remove", "block", "ip", "192.0.2.1").expectExit(0, "removed")
	runListCommand("show", "block", "ip", "--limit", "1").expectExit(0, "10.0.0.0/8 never lab and 1 more")
	runListCommand("show", "block", "ip", "--prefix", "2", "--json").expectExit(0, `"note": "hosting" } ]`)

	// An import has a higher body size limit than other requests.
	largeFile := strings.Repeat("# "+strings.Repeat("x", 1000)+"\n", 9000) + "ann\n"
	sendHTTP(t, http.MethodPost, sys.settings["SECKILL_ADMIN_URL"]+blockedBuyersPath, largeFile,
		"Authorization", "bearer "+sys.settings["SECKILL_ADMIN_TOKEN"], "Content-Type", "text/csv").
		expectStatus(http.StatusOK)

	// Pruning deletes a row only if it is both old and inactive.
	sys.execSQL("UPDATE list_entries SET version = version - 25 * 3600 * 1000000")
	runListCommand("remove", "block", "buyer", "ann").expectExit(0, "removed")
	database, err := mysqlstore.Open(sys.settings["SECKILL_MYSQL_DSN"])
	must(t, err)
	defer database.Close()
	_, err = database.Lists.PruneLists(t.Context())
	must(t, err)
	feed, err := database.Lists.ListChanges(t.Context(), 0, 10)
	must(t, err)
	var remainingValues []string
	for _, change := range feed.Changes {
		remainingValues = append(remainingValues, change.Value)
	}
	if actual := strings.Join(remainingValues, " "); actual != "10.0.0.0/8 2001:db8::/32" || len(feed.RemovedIDs) != 1 {
		t.Errorf("expected 2 ranges and 1 removal in the feed, got %q and %v", actual, feed.RemovedIDs)
	}
}
