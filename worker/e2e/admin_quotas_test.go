package e2e

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

// listActionDetails returns the sale's action log, without its creation, as lines of "ACTION: DETAIL".
func (s saleClient) listActionDetails() string {
	s.t.Helper()
	var report adminapi.Report
	s.callAdminAPI(http.MethodGet, s.path+"/report", nil).expectStatus(http.StatusOK).decodeJSON(&report)
	var lines []string
	for _, action := range report.Actions[1:] {
		lines = append(lines, action.Action+": "+action.Detail)
	}
	return strings.Join(lines, "\n")
}

func checkQuotaStock(t *testing.T, c *client, saleID string) {
	s := createFestival(c, saleID)
	stale := s.callAdminAPI(http.MethodGet, s.path, nil)
	for range 2 {
		s.postToSale("quotas/sun/stock", object{"add": 4}, adminapi.IdempotencyKeyHeader, saleID).expectStatus(http.StatusOK)
	}
	s.postToSale("quotas/mon/stock", object{"add": 1}).expectStatus(http.StatusNotFound).expectDetail("no quota mon")
	s.postToSale("quotas/shirt/stock", object{"add": 1}).expectStatus(http.StatusNotFound).expectDetail("no quota shirt")
	s.postToSale("quotas/sun/stock", object{"add": 0}).expectStatus(http.StatusBadRequest).expectDetail("add")
	s.postToSale("items/@sun/stock", object{"add": 1}).expectStatus(http.StatusNotFound)
	s.postToSale("items/weekend/stock", object{"add": 1}).expectStatus(http.StatusConflict).
		expectDetail("quotas: sat, sun")
	s.callAdminAPI(http.MethodPut, s.path, stale.body).expectStatus(http.StatusConflict).
		expectDetail("quota sun, to which add-stock has added 4; write stock: 12")
	s.callAdminAPI(http.MethodPut, s.path, stale.body, "If-Match", stale.header.Get("ETag")).
		expectStatus(http.StatusPreconditionFailed)
	s.expectAvailableByQuota("sat=10 sun=12")

	current := s.callAdminAPI(http.MethodGet, s.path, nil)
	resent := s.callAdminAPI(http.MethodPut, s.path, current.body).expectStatus(http.StatusOK)
	assertEqual(t, "revision after a PUT of the admin view", resent.Revision, current.Revision)
	assertEqual(t, "action log", s.listActionDetails(), "add_quota_stock: sun, add: 4")
}

func checkConflictingQuotaEdits(t *testing.T, c *client, saleID string) {
	s := createFestival(c, saleID)
	orderID := s.payFestivalCart("alice")
	s.placeOrder("bob", object{"item": "day", "quantity": 2}, "held")
	putWithField := func(list string, index int, field string, value any) *apiResponse {
		doc := newFestivalSale()
		doc[list].([]object)[index][field] = value
		return s.callAdminAPI(http.MethodPut, s.path, doc)
	}
	putWithField("quotas", 0, "stock", 4).expectStatus(http.StatusConflict).
		expectDetail("quota sat would be oversold: 5 units are in orders, and 4 would be released")
	putWithField("items", 1, "quotas", []string{"sat"}).expectStatus(http.StatusConflict).
		expectDetail("item weekend has open or paid orders, so its quotas cannot change")
	putWithField("items", 0, "stock", 50).expectStatus(http.StatusConflict).
		expectDetail("item day has open or paid orders")
	putWithField("items", 1, "limit_per_buyer", 2).expectStatus(http.StatusConflict).expectDetail("weekend")
	s.expectAvailableByQuota("sat=5 sun=5")

	putWithField("items", 1, "quotas", []string{"sun", "sat"}).expectStatus(http.StatusOK)
	putWithField("items", 2, "quotas", []string{"sun"}).expectStatus(http.StatusOK)
	s.postRefund(orderID, "refund", "weekend", 1).expectStatus(http.StatusOK)
	putWithField("quotas", 0, "stock", 4).expectStatus(http.StatusOK)
	s.expectAvailableByQuota("sat=0 sun=6")
}

// createFestivalOrders pays for a cart and for 2 VIP passes, refunds one pass of each order, and holds a day pass.
func createFestivalOrders(c *client, saleID string) (s saleClient, cartID string) {
	c.t.Helper()
	s = createFestival(c, saleID)
	cartID = s.payFestivalCart("alice")
	s.postRefund(cartID, "refund", "weekend", 1, adminapi.OperatorHeader, "ana").expectStatus(http.StatusOK)
	vipID := s.placeOrder("bob", object{"item": "vip", "quantity": 2}, "held").ID
	s.payByCard(vipID)
	s.postRefund(vipID, "refund", "vip", 1).expectStatus(http.StatusOK)
	s.placeOrder("carol", object{"item": "day"}, "held")
	return s, cartID
}

func checkQuotaReportAndHistory(t *testing.T, c *client, saleID string) {
	s, cartID := createFestivalOrders(c, saleID)
	var report adminapi.Report
	s.callAdminAPI(http.MethodGet, s.path+"/report", nil).expectStatus(http.StatusOK).decodeJSON(&report)
	formatStock := func(r adminapi.ReportStock) string {
		return fmt.Sprintf("%s %d=%d+%d+%d %t", r.ID, r.Stock, r.Available, r.Held, r.Paid, r.Balanced)
	}
	lines := []string{report.Revenue + " " + report.Refunds}
	for _, quota := range report.Quotas {
		lines = append(lines, formatStock(quota))
	}
	for _, item := range report.Items {
		lines = append(lines,
			fmt.Sprintf("%s %s %s %d", formatStock(item.ReportStock), item.Revenue, item.Refunds, item.RefundedUnits))
	}
	assertEqual(t, "report", strings.Join(lines, "\n"), `125.08 80.45
sat 10=6+1+3 true
sun 8=5+0+3 true
day 0=0+1+0 true 0.00 0.00 0
weekend 0=0+0+2 true 60.89 30.45 1
vip 20=19+0+1 true 50.00 50.00 1
shirt 5=3+0+2 true 14.19 0.00 0`)
	assertEqual(t, "action log", s.listActionDetails(), "refund_order: "+cartID+", weekend: 1")

	for query, expected := range map[string]adminapi.StockUnits{
		"":          {Paid: 5, Held: 1, Available: 6 + 5 + 19 + 3},
		"quota=sat": {Paid: 3, Held: 1, Available: 6},
		"item=vip":  {Paid: 1, Available: 5},
	} {
		waitUntil(t, func() error {
			var history adminapi.History
			r := s.callAdminAPI(http.MethodGet, s.path+"/history?"+query, nil).expectStatus(http.StatusOK)
			r.decodeJSON(&history)
			if len(history.Points) == 0 || *history.Points[len(history.Points)-1].Units != expected {
				return fmt.Errorf("expected a last point with %+v, got %s", expected, r)
			}
			return nil
		})
	}
	s.callAdminAPI(http.MethodGet, s.path+"/history?quota=vip", nil).expectStatus(http.StatusNotFound).
		expectDetail("no quota")
	s.callAdminAPI(http.MethodGet, s.path+"/history?quota=sat&item=day", nil).expectStatus(http.StatusBadRequest)
	var live adminapi.LiveStats
	s.callAdminAPI(http.MethodGet, s.path+"/live", nil).expectStatus(http.StatusOK).decodeJSON(&live)
	assertEqual(t, "released units", live.Sale.SumUnits().Released, 10+8+20+5)
}

func checkCartExport(t *testing.T, c *client, saleID string) {
	s, cartID := createFestivalOrders(c, saleID)
	getExport := func(format string) []byte {
		return s.callAdminAPI(http.MethodGet, s.path+"/export?format="+format, nil).expectStatus(http.StatusOK).body
	}
	rows, err := csv.NewReader(bytes.NewReader(getExport(adminapi.CSV))).ReadAll()
	must(t, err)
	var lines []string
	for _, row := range rows {
		lines = append(lines, strings.Join(append([]string{row[4], row[2], row[3], row[9]}, row[15:]...), ","))
	}
	assertEqual(t, "CSV", strings.Join(lines, "\n"),
		`buyer,item,quantity,total,line_item,unit_price,refunded_quantity,refunded_total,presale
alice,weekend,3,91.34,1,33.33,1,30.45,
alice,shirt,2,14.19,2,7.77,0,0.00,
bob,vip,2,100.00,1,50.00,1,50.00,
carol,day,1,10.00,1,10.00,0,0.00,`)
	assertEqual(t, "the id in the cart's second row", strings.TrimPrefix(rows[2][0], "'"), cartID)

	orders := bytes.Split(bytes.TrimSpace(getExport(adminapi.NDJSON)), []byte("\n"))
	assertEqual(t, "NDJSON line count", len(orders), 3)
	var cart sale.OrderView
	must(t, errors.Join(validateSchema("Order", orders[0]), json.Unmarshal(orders[0], &cart)))
	assertEqual(t, "line_items", fmt.Sprint(cart.LineItems), "[{weekend 3 33.33 91.34 1} {shirt 2 7.77 14.19 0}]")
}

func checkCartCommands(t *testing.T, c *client, saleID string) {
	s := createFestival(c, saleID)
	orderID := s.payFestivalCart("alice")
	s.runCLI("order", "refund", orderID, "r1", "weekend=2", "shirt").
		expectExit(0, "ITEM QUANTITY REFUNDED UNIT PRICE TOTAL weekend 3 2 33.33 91.34 shirt 2 1 7.77 14.19")
	s.runCLI("order", "refund", orderID, "r1", "shirt=1", "weekend=2").expectExit(0, "the refund was already recorded")
	s.runCLI("order", "refund", orderID, "r2", "weekend=2").expectExit(1, "1 remain")
	s.runCLI("order", "refund", orderID, "r2", "weekend=two").expectExit(80, `got "weekend=two"`)
	s.runCLI("order", "show", orderID).expectExit(0, "Total 105.53 Refunded 68.00")
	s.runCLI("buyer", "show", "alice", "--sale", saleID).
		expectExit(0, "weekend + shirt 3 (2 refunded) + 2 (1 refunded) paid")
	s.runCLI("sale", "add-stock", saleID, "--quota", "sun", "4").expectExit(0, "sun 12 12 11 0 1 0 Sunday")
	s.runCLI("sale", "show", saleID).expectExit(0, "weekend 33.33 EUR 10 10 9 0 1 0 sat,sun - Weekend pass")
	s.runCLI("sale", "list").expectExit(0, " 44 0 2 Trail Runner 2")
	s.runCLI("sale", "watch", saleID, "--count", "1", "--json").expectExit(0, `"sun":{"released":12,"available":11,`)
	s.runCLI("report", saleID).expectExit(0, "weekend - - - 0 0 1 true 30.44 2 60.90")
	s.waitForAudit(saleID)
	s.runCLI("audit", saleID).expectExit(0, "sat 10 0 1 1 1 0 sun 12 0 1 1 1 0")

	doc := copyWithFields(newFestivalSale(), object{
		"id": saleID, "opens_at": time.Now().Add(30 * time.Minute),
		"presales": []object{{"id": "members", "opens_at": time.Now().Add(-time.Hour), "max_units": 2}},
	})
	doc["quotas"].([]object)[1]["stock"] = 13
	text, err := json.Marshal(doc)
	path := filepath.Join(t.TempDir(), "sale.json")
	must(t, errors.Join(err, os.WriteFile(path, text, 0o600)))
	s.runCLI("sale", "apply", path).expectExit(0,
		`quotas[sun].stock: 12 -> 13 presales[members]: (none) -> {"id":"members"`)
	s.waitForSale(saleID)
	token := strings.TrimSpace(s.runCLI("token", "bob", "--presale", "members").expectExit(0, ""))
	presaleOrderID := s.postOrderWithAuthorization(saleID, "Bearer "+token, object{"item": "day"}).
		expectStatus(http.StatusAccepted).ID
	s.waitForOrderState(presaleOrderID, sale.Held)
	s.runCLI("order", "show", presaleOrderID).expectExit(0, "Presale members")
	s.runCLI("export", saleID).expectExit(0, ",1,10.00,0,0.00,members")

	s.callAdminAPI(http.MethodPut, s.path+"/presales/members/invitations/dan", nil, adminapi.OperatorHeader, "ana").
		expectStatus(http.StatusNoContent)
	s.runCLI("report", saleID).expectExit(0, "invite presale: members")
	var search adminapi.BuyerSearch
	s.callAdminAPI(http.MethodGet, s.path+"/buyers?text=dan", nil).expectStatus(http.StatusOK).decodeJSON(&search)
	assertEqual(t, "presales", fmt.Sprint(search.Buyers[0].Presales), "[members]")
}
