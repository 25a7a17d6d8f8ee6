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
	"seckill/worker/internal/storage/mysqlstore"
)

// createDrawWithEntries creates a draw with entrantCount entries, then moves draw_at to the present. It returns the
// commitment that the status published before the first entry.
func createDrawWithEntries(
	t *testing.T, api *client, saleID string, entrantCount int, fields object,
) (commitment string) {
	doc := newSaleWithFields(3, fields)
	doc["draw_at"] = time.Now().Add(time.Minute)
	api.putSale(saleID, doc)
	var status struct{ Line struct{ Commitment string } }
	api.getPath("/v1/sales/" + saleID).decodeJSON(&status)
	expectOutcomes(t, api.buyConcurrently(saleID, 0, entrantCount), map[string]int{"202": entrantCount})
	api.buyItem(saleID, formatBuyerID(0)).expectStatus(http.StatusOK)
	api.getPath("/v1/sales/"+saleID+"/draw").expectStatus(http.StatusNotFound, "not_found")
	doc["draw_at"] = time.Now().Add(time.Millisecond)
	api.putSale(saleID, doc)
	time.Sleep(2 * time.Millisecond)
	return status.Line.Commitment
}

func runDrawVerify(t *testing.T, file []byte, arguments ...string) (string, error) {
	path := filepath.Join(t.TempDir(), "draw.json")
	must(t, os.WriteFile(path, file, 0o600))
	command := newCLICommand(t, nil, append([]string{"draw", "verify", path}, arguments...)...)
	output, err := command.CombinedOutput()
	return string(output), err
}

func checkDrawVerification(t *testing.T, api *client, saleID string) {
	const entrantCount = 40
	commitment := createDrawWithEntries(t, api, saleID, entrantCount, nil)
	api.buyItem(saleID, "late").expectStatus(http.StatusAccepted)
	api.waitForWaitlistOrder(saleID, "late", func(order waitlistOrder) bool {
		return order.Position == entrantCount-3+1 && order.Rank == 0
	})

	file := api.getPath("/v1/sales/" + saleID + "/draw").expectStatus(http.StatusOK).body
	output, err := runDrawVerify(t, file, "--commitment", commitment, "--json")
	must(t, err)
	var verification struct{ Ranking []string }
	(&apiResponse{t: t, body: []byte(output)}).decodeJSON(&verification)
	for i := range entrantCount {
		order := api.waitForWaitlistOrder(saleID, formatBuyerID(i), isRanked)
		isWinner := order.Rank <= 3
		if verification.Ranking[order.Rank-1] != order.Entry || (order.State == "held") != isWinner ||
			(!isWinner && order.Position != order.Rank-3) {
			t.Errorf("expected an entry, state and position that match the verified ranking, got %+v", order)
		}
	}
	if len(verification.Ranking) != entrantCount || strings.Contains(string(file), "buyer") {
		t.Errorf("expected %d entries and no buyer ids, got %s", entrantCount, file)
	}
	tamperedFile := strings.Replace(string(file), verification.Ranking[0], verification.Ranking[1], 1)
	if output, err := runDrawVerify(t, []byte(tamperedFile)); err == nil {
		t.Errorf("expected verification of a tampered file to fail, got %s", output)
	}
	api.callAdminAPI(http.MethodPut, "/v1/sales/"+saleID, newOpenSale(3)).expectStatus(http.StatusConflict, "conflict")
	api.expectAudit(saleID, entrantCount+1, 3)
}

func checkDrawWaitsForBeaconValue(t *testing.T, api *client, saleID string) {
	createDrawWithEntries(t, api, saleID, 10, object{"draw_beacon": "the first round of the public beacon after noon"})
	var drawResponse *apiResponse
	waitUntil(t, func() error {
		drawResponse = api.getPath("/v1/sales/" + saleID + "/draw")
		return drawResponse.checkStatus(http.StatusOK)
	})
	if output, err := runDrawVerify(t, drawResponse.body); err == nil || !strings.Contains(output, "not been ranked") {
		t.Errorf("expected verification to fail before the beacon value is set, got %s", output)
	}
	api.expectAudit(saleID, 10, 0)
	postBeaconValue := func(value string) *apiResponse {
		return api.callAdminAPI(http.MethodPost, "/v1/sales/"+saleID+"/draw", object{"value": value})
	}
	postBeaconValue("").expectStatus(http.StatusBadRequest)
	postBeaconValue("4f2a").expectStatus(http.StatusOK)
	postBeaconValue("4f2a").expectStatus(http.StatusOK)
	postBeaconValue("4f2b").expectStatus(http.StatusConflict)
	entrantOrder := api.waitForWaitlistOrder(saleID, formatBuyerID(0), isRanked)
	file := api.getPath("/v1/sales/" + saleID + "/draw").body
	output, err := runDrawVerify(t, file, "--top", "0", "--entry", entrantOrder.Entry)
	fields := strings.Fields(output)
	if err != nil || !strings.Contains(output, "4f2a") || fields[len(fields)-2] != fmt.Sprint(entrantOrder.Rank) {
		t.Errorf("expected rank %d, got %v: %s", entrantOrder.Rank, err, output)
	}
	api.expectAudit(saleID, 10, 3)
}

func checkCloseRejectsDrawEntries(t *testing.T, api *client, saleID string) {
	fields := object{"draw_at": time.Now().Add(time.Minute), "draw_beacon": "tomorrow's lottery"}
	api.putSale(saleID, newSaleWithFields(3, fields))
	api.joinWaitlist(saleID, "ann", 1)
	api.callAdminAPI(http.MethodPost, "/v1/sales/"+saleID+"/draw", object{"value": "too early"}).
		expectStatus(http.StatusConflict)
	api.callAdminAPI(http.MethodPost, "/v1/sales/"+saleID+"/close", nil).expectStatus(http.StatusOK)
	assertEqual(t, "reason", api.getResult(saleID, "ann").expectStatus(http.StatusOK, "rejected").Reason, "closed")
	api.expectAudit(saleID, 1, 0)
}

func checkChunkedDrawFile(t *testing.T, api *client, saleID string) {
	doc := newSaleWithFields(3, object{"draw_at": time.Now().Add(10 * time.Minute)})
	api.putSale(saleID, doc)
	// An intake response holds at most 5 chunks, so one more entry requires a second response.
	buyers := listBuyerIDs(5*mysqlstore.DrawChunkSize + 1)
	api.commitClaimsDirectly(saleID, buyers...)
	doc["draw_at"] = time.Now()
	api.putSale(saleID, doc)
	lastOrder := api.waitForWaitlistOrder(saleID, buyers[len(buyers)-1], isRanked)
	var file sale.DrawFile
	api.getPath("/v1/sales/" + saleID + "/draw").expectStatus(http.StatusOK).decodeJSON(&file)
	ranking, err := file.VerifyRanking()
	must(t, err)
	if len(ranking) != len(buyers) || ranking[lastOrder.Rank-1].String() != lastOrder.Entry {
		t.Errorf("expected %d ranked entries that match %+v, got %d", len(buyers), lastOrder, len(ranking))
	}
	api.expectAudit(saleID, len(buyers), 3)
}
