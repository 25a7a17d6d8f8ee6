package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/buyertoken"
)

// newPresaleDocument returns a scheduled sale whose presale members is open, and whose presale press is not yet.
func newPresaleDocument(maxUnits int, fields object) object {
	now := time.Now().Truncate(time.Second)
	return copyWithFields(newCartSale(20, 20, object{
		"opens_at": now.Add(30 * time.Minute),
		"presales": []object{
			{"id": "members", "opens_at": now.Add(-time.Minute), "max_units": maxUnits},
			{"id": "press", "opens_at": now.Add(20 * time.Minute)},
		},
	}), fields)
}

// sendWithPresales calls the edge with a token whose claim presales has the given value.
func (s saleClient) sendWithPresales(
	buyer string, presales any, method, path string, body any, headers ...string,
) *apiResponse {
	s.t.Helper()
	token, err := buyertoken.SignToken(s.settings["SECKILL_BUYER_SECRET"], buyer, time.Now().Add(time.Hour),
		object{"presales": presales})
	must(s.t, err)
	return sendHTTP(s.t, method, s.url+s.path+path, body, append(headers, "Authorization", "Bearer "+token)...)
}

func (s saleClient) postAsMember(buyer, presaleID string, body object, headers ...string) *apiResponse {
	s.t.Helper()
	return s.sendWithPresales(buyer, []string{presaleID}, http.MethodPost, "/orders", body, headers...)
}

func (s saleClient) waitForPresaleStates(expected string) {
	s.t.Helper()
	waitUntil(s.t, func() error {
		var status struct {
			State    string
			Presales []struct{ ID, State string }
		}
		s.getPath(s.path).expectStatus(http.StatusOK).decodeJSON(&status)
		if actual := fmt.Sprint(status); actual != expected {
			return fmt.Errorf("expected the states %s, got %s", expected, actual)
		}
		return nil
	})
}

// waitForMemberships waits until the buyer's order list has the expected comma-separated presale ids.
func (s saleClient) waitForMemberships(buyer, expected string) {
	s.t.Helper()
	waitUntil(s.t, func() error {
		var list struct{ Presales []string }
		s.sendAs(buyer, http.MethodGet, s.path+"/orders", nil).expectStatus(http.StatusOK).decodeJSON(&list)
		if actual := strings.Join(list.Presales, ","); actual != expected {
			return fmt.Errorf("expected %s in the presales %q, got %q", buyer, expected, actual)
		}
		return nil
	})
}

func checkPresaleByClaimWithCap(t *testing.T, c *client, saleID string) {
	s, cart := newSaleClient(c, saleID), buildCartBody("weekend*2", "shirt")
	doc := newPresaleDocument(6, nil)
	s.putSale(saleID, doc)
	s.waitForPresaleStates("{scheduled [{members open} {press scheduled}]}")
	s.postOrder(saleID, "ann", cart).expectItemProblem(http.StatusConflict, "not_open", "")
	s.postAsMember("ann", "press", cart).expectStatus(http.StatusConflict, "not_open")
	s.postAsMember("ann", "unknown", cart).expectStatus(http.StatusConflict, "not_open")
	s.sendWithPresales("ann", "members", http.MethodPost, "/orders", cart).
		expectStatus(http.StatusUnauthorized).expectDetail("presales must be an array")

	responses := runConcurrently(12, func(i int) *apiResponse {
		return s.postAsMember(formatBuyerID(i), "members", cart, "Idempotency-Key", "k")
	})
	expectOutcomes(t, responses, map[string]int{"202": 3, "409 not_open": 9})
	var orders []sale.OrderView
	for _, r := range responses {
		if r.status == http.StatusAccepted {
			orders = append(orders, s.expectBuyerView(r.Buyer, r.ID, sale.Held))
		}
	}
	assertEqual(t, "presale", orders[0].Presale, "members")
	assertEqual(t, "units without add-ons", s.getAdminSale(saleID).Presales[0].Units, 6)
	s.waitForPresaleStates("{scheduled [{members full} {press scheduled}]}")

	s.leaveWaitlist(saleID, orders[0].Buyer, orders[0].ID.String())
	waitUntil(t, func() error { return s.postAsMember("bob", "members", cart).checkStatus(http.StatusAccepted) })
	s.waitForResult(saleID, "bob", "held")

	doc["opens_at"] = time.Now().Add(time.Second)
	doc["presales"].([]object)[1]["opens_at"] = time.Now()
	s.putSale(saleID, doc)
	s.waitForPresaleStates("{open [{members ended} {press ended}]}")
	assertEqual(t, "presale", s.submitOrder("ann", cart, sale.Held).Presale, "")
	lateMemberOrder := s.postAsMember("cat", "members", cart).expectStatus(http.StatusAccepted)
	assertEqual(t, "presale", s.expectBuyerView("cat", lateMemberOrder.ID, sale.Held).Presale, "")
	retry := s.postOrder(saleID, orders[1].Buyer, cart, "Idempotency-Key", "k").expectStatus(http.StatusOK)
	assertEqual(t, "id of a retry without the claim", retry.ID, orders[1].ID.String())
}

func checkPresaleByInvitationList(t *testing.T, c *client, saleID string) {
	s, cart := newSaleClient(c, saleID), buildCartBody("weekend*2", "shirt")
	s.putSale(saleID, newPresaleDocument(3, nil))
	listPath := s.path + "/presales/members/invitations"
	s.callAdminAPI(http.MethodGet, s.path+"/presales/staff/invitations", nil).
		expectStatus(http.StatusNotFound).expectDetail("staff")
	s.callAdminAPI(http.MethodGet, s.path+"%2Fmembers/invitations", nil).expectStatus(http.StatusNotFound)
	s.runCLI("list", "add", "block", "buyer", "ann", "--presale", "members").expectExit(1, "only to invite")

	s.callAdminAPI(http.MethodPut, s.path+"/invitations/dan", nil).expectStatus(http.StatusNoContent)
	s.callAdminAPI(http.MethodPost, listPath+"?action=add", "ann\n").expectStatus(http.StatusOK)
	s.runCLI("list", "add", "invite", saleID, "ann", "cat", "--presale", "press").expectExit(0, "added ann")
	file := filepath.Join(t.TempDir(), "members.csv")
	must(t, os.WriteFile(file, []byte("buyer,note\nbob,since 2019\n"), 0o600))
	s.runCLI("list", "import", "invite", saleID, file, "--presale", "members").expectExit(0, "Entries added: 1.")
	s.runCLI("list", "show", "invite", saleID, "--presale", "members").expectExit(0, "ann never bob never since 2019")
	s.waitForMemberships("bob", "members")
	s.waitForMemberships("ann", "members,press")
	var search adminapi.BuyerSearch
	s.callAdminAPI(http.MethodGet, s.path+"/buyers?text=ann", nil).expectStatus(http.StatusOK).decodeJSON(&search)
	record := search.Buyers[0]
	assertEqual(t, "search result", fmt.Sprint(record.Presales, record.Invited), "[members press] false")

	for _, buyer := range []string{"cat", "dan"} {
		s.postOrder(saleID, buyer, cart).expectStatus(http.StatusConflict, "not_open")
	}
	assertEqual(t, "presale", s.submitOrder("ann", cart, sale.Held).Presale, "members")
	s.postOrder(saleID, "bob", cart).expectStatus(http.StatusConflict, "not_open")
	s.callAdminAPI(http.MethodDelete, listPath+"/bob", nil).expectStatus(http.StatusNoContent)
	s.waitForMemberships("bob", "")
	s.postOrder(saleID, "bob", object{"item": "weekend"}).expectStatus(http.StatusConflict, "not_open")
}

func checkCaptchaAndCouponDuringPresale(t *testing.T, c *client, saleID string) {
	s, body := newSaleClient(c, saleID), object{"item": "weekend", "coupon": "TEN"}
	s.putSale(saleID, newPresaleDocument(0, object{"captcha": true}))
	s.callCoupon(http.MethodPut, saleID, "TEN", object{"amount_off": "10.00", "uses": 1}).
		expectStatus(http.StatusCreated)
	postAsMember := func(path string, body any) *apiResponse {
		return s.sendWithPresales("ann", []string{"members"}, http.MethodPost, path, body)
	}
	var result struct {
		Valid bool
		Pass  string
	}
	postAsMember("/coupons/check", object{"coupon": "TEN"}).expectStatus(http.StatusOK).decodeJSON(&result)
	assertEqual(t, "valid", result.Valid, true)
	postAsMember("/orders", body).expectStatus(http.StatusForbidden, "captcha_required")

	challengeID := postAsMember("/captcha", nil).expectStatus(http.StatusOK).ID
	var digits string
	db := (&system{client: c}).openDatabase()
	must(t, db.Get(&digits, "SELECT digits FROM challenges WHERE sale = ? AND buyer = 'ann'", saleID))
	postAsMember("/captcha/"+challengeID+"/answer", object{"answer": digits}).expectStatus(http.StatusOK).
		decodeJSON(&result)
	claim := s.postAsMember("ann", "members", body, "Seckill-Pass", result.Pass).expectStatus(http.StatusAccepted)
	assertEqual(t, "total", s.expectBuyerView("ann", claim.ID, sale.Held).Total, "90.00")
}

func TestPresaleListsAreErasedAndMembersAreRateLimited(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withEnv("SECKILL_BUYER_RATE", "5"))
	// Ids of the maximum length give the longest list name.
	saleID, presaleID := strings.Repeat("s", 64), strings.Repeat("p", 64)
	s, deleted := newSaleClient(sys.client, saleID), newSaleClient(sys.client, "deleted")
	doc := newPresaleDocument(0, nil)
	doc["presales"].([]object)[0]["id"] = presaleID
	s.putSale(saleID, doc)
	deleted.putSale(deleted.id, doc)
	invite := func(target saleClient, presaleID, buyer string) {
		t.Helper()
		target.callAdminAPI(http.MethodPut, target.path+"/presales/"+presaleID+"/invitations/"+buyer, nil).
			expectStatus(http.StatusNoContent)
	}
	invite(deleted, "press", "carol@example.org")
	invite(s, "press", "alice@example.org")
	invite(s, "press", "bob@example.org")
	invite(s, presaleID, "alice@example.org")

	outcomes := countOutcomes(runConcurrently(60, func(int) *apiResponse {
		return s.postAsMember("dan", presaleID, object{"item": "shirt"})
	}))
	if outcomes["409 requirement_not_met"] == 0 || outcomes["429 rate_limited"] == 0 {
		t.Fatalf("expected requirement_not_met and then rate_limited, got %v", outcomes)
	}
	s.waitForMemberships("alice@example.org", presaleID+",press")

	deleted.callAdminAPI(http.MethodDelete, deleted.path, nil).expectStatus(http.StatusNoContent)
	sys.waitForOccurrences("carol@example.org")

	// The list of a presale that an edit has removed is erased too.
	s.putSale(saleID, copyWithFields(doc, object{"presales": doc["presales"].([]object)[:1]}))
	sys.runCLI("buyer", "erase", "--yes", "alice@example.org").expectExit(1, "it is not closed")
	sys.runCLI("buyer", "erase", "--yes", "--force", "alice@example.org").expectExit(0, "Taken off lists: 2.")
	sys.waitForOccurrences("alice@example.org")
	sys.waitForOccurrences("bob@example.org", "list_entries.value")
	s.waitForAudit(saleID)
	s.postToSale("close", nil).expectStatus(http.StatusOK)
	sys.runCLI("sale", "erase", saleID, "--yes").expectExit(0, "None remain.")
	sys.waitForOccurrences("bob@example.org")
}
