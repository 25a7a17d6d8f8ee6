package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/protocol/adminapi"
)

// expectListCounts checks the counts of a write's report, and that Seckill-Changed agrees with expectedChange.
func expectListCounts(t *testing.T, response *apiResponse, expected string, expectedChange bool) {
	t.Helper()
	var counts accesslist.ListCounts
	response.expectStatus(http.StatusOK).decodeJSON(&counts)
	actual := fmt.Sprintf("added=%d updated=%d unchanged=%d removed=%d kept=%d",
		counts.Added, counts.Updated, counts.Unchanged, counts.Removed, counts.Kept)
	isZero := func(count string) bool { return strings.HasSuffix(count, "=0") }
	nonZeroCounts := slices.DeleteFunc(strings.Fields(actual), isZero)
	hasChanged := response.header.Get("Seckill-Changed") != "false"
	if strings.Join(nonZeroCounts, " ") != expected || hasChanged != expectedChange {
		t.Errorf("expected %q and changed=%t, got %q and changed=%t", expected, expectedChange, actual, hasChanged)
	}
}

// expectListEntries compares a page with entries in the form value@year(note).
func (c *client) expectListEntries(path, expected string) {
	c.t.Helper()
	var page adminapi.ListPage
	c.callAdminAPI(http.MethodGet, path, nil).expectStatus(http.StatusOK).decodeJSON(&page)
	var actual []string
	for _, entry := range page.Entries {
		if !entry.ExpiresAt.IsZero() {
			entry.Value += "@" + entry.ExpiresAt.Format("2006")
		}
		if entry.Note != "" {
			entry.Value += "(" + entry.Note + ")"
		}
		actual = append(actual, entry.Value)
	}
	if strings.Join(actual, " ") != expected {
		c.t.Errorf("GET %s: expected %q, got %q", path, expected, actual)
	}
}

func TestListWritesPreserveEntriesAndCountRealChanges(t *testing.T) {
	t.Parallel()
	sys := startListSystem(t)
	checkRepeatedAdditions(t, sys)
	checkImportPreview(t, sys)
	checkAddressForms(t, sys)
	checkBuyerNormalizationAndErasure(t, sys)
}

func checkRepeatedAdditions(t *testing.T, sys *system) {
	const annPath = blockedBuyersPath + "/ann"
	const earlierExpiry, laterExpiry = "2090-06-01T00:00:00Z", "2095-06-01T00:00:00Z"
	sys.editList(http.MethodPut, blockedBuyersPath, "ann", object{"note": "fraud"})
	sys.waitForErrorCode("soon", "ann", unlistedAddress, "blocked")
	expectListCounts(t, sys.callAdminAPI(http.MethodPut, annPath+"?report=true", nil), "unchanged=1", false)
	shorterEntry := object{"expires_at": earlierExpiry, "note": "bot"}
	expectListCounts(t, sys.callAdminAPI(http.MethodPut, annPath, shorterEntry), "unchanged=1 kept=1", false)
	edit := object{"add": []object{
		{"value": "ann", "expires_at": earlierExpiry},
		{"value": "bo", "expires_at": laterExpiry},
		{"value": "bo", "expires_at": earlierExpiry},
	}}
	expectListCounts(t, sys.callAdminAPI(http.MethodPatch, blockedBuyersPath, edit), "added=1 unchanged=1 kept=1", true)
	sys.expectListEntries(blockedBuyersPath, "ann(fraud) bo@2095")

	const file = "buyer,note\nann,feed\nbo,feed\ncy\ncy\n"
	const expectedCounts = "added=1 updated=1 unchanged=1 kept=1"
	expectListCounts(t, sys.importList(blockedBuyersPath+"?action=check", file), expectedCounts, false)
	expectListCounts(t, sys.importList(blockedBuyersPath, file), expectedCounts, true)
	expectListCounts(t, sys.importList(blockedBuyersPath, file), "unchanged=3 kept=1", false)
	sys.expectListEntries(blockedBuyersPath, "ann(fraud) bo(feed) cy")

	sys.editList(http.MethodPut, blockedBuyersPath, "bo", object{"note": "reseller"})
	sys.callAdminAPI(http.MethodPut, annPath+"?overwrite=all", object{"expires_at": earlierExpiry}).
		expectStatus(http.StatusNoContent)
	sys.expectListEntries(blockedBuyersPath, "ann@2090 bo(reseller) cy")

	// The edge removes an entry by its id, so the updates above must not have changed the id.
	const removalPath = blockedBuyersPath + "?action=remove"
	expectListCounts(t, sys.importList(removalPath+"&dry_run=true", file+"di"), "unchanged=1 removed=3", false)
	expectListCounts(t, sys.importList(removalPath, file+"di"), "unchanged=1 removed=3", true)
	expectListCounts(t, sys.callAdminAPI(http.MethodDelete, annPath+"?report=true", nil), "unchanged=1", false)
	sys.waitForErrorCode("soon", "ann", unlistedAddress, "not_open")
}

func checkImportPreview(t *testing.T, sys *system) {
	const invitationsPath = "/v1/sales/soon/invitations"
	const file = "id,work_email,until\n7,ann@example.org,2090-06-01 12:00\n"
	var report adminapi.ListImport
	sys.importList(invitationsPath+"?action=check", file).expectStatus(http.StatusOK).decodeJSON(&report)
	if !report.ColumnRequired || report.Added != 0 ||
		fmt.Sprint(report.Columns[1]) != "{2 work_email [ann@example.org]}" {
		t.Errorf("expected a choice of columns, got %+v", report)
	}
	errorResponse := sys.importList(invitationsPath, file).expectStatus(http.StatusBadRequest)
	if !strings.Contains(string(errorResponse.body), `"field":"column"`) {
		t.Errorf("expected an error for the field column, got %s", errorResponse)
	}
	sys.importList(invitationsPath+"?column=2&time_zone=Mars", file).expectStatus(http.StatusBadRequest)
	sys.expectListEntries(invitationsPath, "")

	sys.importList(invitationsPath+"?column=2&time_zone=Asia/Shanghai", file).expectStatus(http.StatusOK).
		decodeJSON(&report)
	expectedExpiry := time.Date(2090, 6, 1, 4, 0, 0, 0, time.UTC)
	if report.Column != 2 || report.ExpiryColumn != 3 || !report.Samples[0].ExpiresAt.Equal(expectedExpiry) {
		t.Errorf("expected column 2 and the expiry %s, got %+v", expectedExpiry, report)
	}
	sys.expectListEntries(invitationsPath, "ann@example.org@2090")
}

func checkAddressForms(t *testing.T, sys *system) {
	edit := object{"add": []object{{"value": "203.0.*.*"}, {"value": " ２０３.0.113.5 - 203.0.113.7\u200e"}}}
	sys.callAdminAPI(http.MethodPatch, blockedAddressesPath, edit).expectStatus(http.StatusNoContent)
	sys.expectListEntries(blockedAddressesPath, "203.0.0.0/16 203.0.113.5 203.0.113.6/31")
	sys.expectListEntries(blockedAddressesPath+"?covers=203.0.113.7", "203.0.0.0/16 203.0.113.6/31")
	sys.expectListEntries(blockedAddressesPath+"?covers=203.0.113.7&after=203.0.0.0/16", "203.0.113.6/31")
	sys.expectListEntries(blockedAddressesPath+"?covers=2001:db8::1", "")
	sys.callAdminAPI(http.MethodGet, blockedAddressesPath+"?covers=203.0", nil).expectStatus(http.StatusBadRequest)
	sys.editList(http.MethodDelete, blockedAddressesPath, "203.0.113.5-203.0.113.7", nil)
	sys.expectListEntries(blockedAddressesPath, "203.0.0.0/16")
}

func checkBuyerNormalizationAndErasure(t *testing.T, sys *system) {
	const pastedBuyer, canonicalBuyer = "\u202a＋１\u00a0202 555 0143\u202c", "+12025550143"
	sys.editList(http.MethodPut, blockedBuyersPath, pastedBuyer, nil)
	sys.waitForErrorCode("soon", canonicalBuyer, unlistedAddress, "blocked")
	sys.waitForErrorCode("soon", pastedBuyer, unlistedAddress, "blocked")
	sys.callAdminAPI(http.MethodGet, blockedBuyersPath+"/"+url.PathEscape("+1 (202) 555-0143"), nil).
		expectStatus(http.StatusOK)
	sys.expectListEntries(blockedBuyersPath+"?prefix="+url.QueryEscape("＋１２０２"), canonicalBuyer)
	sys.callAdminAPI(http.MethodPut, "/v1/lists/allow/buyer/Bo@Example.org?exact=true", nil).
		expectStatus(http.StatusNoContent)
	sys.expectListEntries("/v1/lists/allow/buyer", "Bo@Example.org")

	// Erasure also deletes other representations of the same buyer id, and the rows of expired entries.
	sys.execSQL("UPDATE list_entries SET expires_s = 1000 WHERE list IN ('allow/buyer', 'invite/soon')")
	for _, buyer := range []string{canonicalBuyer, "bo@example.org", "Ann <ann@example.org>"} {
		sys.callAdminAPI(http.MethodPost, "/v1/buyers/erase", object{"buyer": buyer, "force": true}).
			expectStatus(http.StatusOK)
	}
	for _, text := range []string{"555 0143", canonicalBuyer, "xample.org"} {
		if locations := sys.findOccurrences(text); len(locations) > 0 {
			t.Errorf("expected no occurrence of %q, got %v", text, locations)
		}
	}
	sys.waitForErrorCode("soon", canonicalBuyer, unlistedAddress, "not_open")
	sys.waitForErrorCode("soon", pastedBuyer, unlistedAddress, "not_open")
}
