package orders_test

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/wire"
	"seckill/worker/internal/service/projection"
)

// checkDatabase runs after every step. Equality with the model implies that the ledger is not oversold, has an order
// for every accepted claim, and has none for a rejected request.
func (f *fixture) checkDatabase(t *rapid.T) {
	// The ledger defers some allocations to the consumer's next wakeup, which the model does not.
	currentSale := mustGet(f.database.Sales.GetSale(t.Context(), f.saleID))
	if !currentSale.DueAt.IsZero() && currentSale.DueAt.Before(time.Now().Add(time.Second)) {
		mustGet(f.orderService.ExpireHolds(t.Context(), f.saleID))
	}
	// With claims pending, this checks the queued units after every edit. A lagging projection still counts the claims
	// that a sweep has committed and removed.
	isLagging := mustGet(f.redisStore.GetCounters(t.Context(), f.saleID)).Cursor < currentSale.Version
	if differences := mustGet(f.redisStore.RecountClaims(t.Context(), f.saleID)); len(differences) > 0 && !isLagging {
		t.Fatalf("the claim counters differ: %q", differences)
	}
	orders := mustGet(f.database.Orders.ListChanges(t.Context(), f.saleID, 0, 1000))
	if len(orders) != len(f.model.orders) {
		t.Fatalf("the ledger has %d orders, and the model %d", len(orders), len(f.model.orders))
	}
	for _, order := range orders {
		expected := f.model.findOrder(order.ID)
		total := expected.listPrice
		if expected.hasCoupon {
			total /= 2
		}
		hasWrongTotal := expected.hasStock() && order.Total != total
		hasWrongCart := !slices.Equal(newCart(order.GetLineItems()), expected.cart)
		hasWrongPresale := order.State != sale.Rejected && order.GetDetails().Presale != expected.presale
		if order.State != expected.state || order.Assured != expected.isAssured ||
			hasWrongTotal || hasWrongCart || hasWrongPresale {
			t.Fatalf("the ledger has %+v with %+v, and the model %+v", order, order.Details, expected)
		}
	}
	for _, quota := range f.model.listQuotas() {
		if f.model.countFreeUnits(quota) < 0 {
			t.Fatalf("quota %s is oversold", quota)
		}
	}
	if f.model.exceedsLimits() {
		t.Fatal("a buyer exceeds a limit")
	}
}

// checkStatus compares the status that Redis computes with that of the ledger, and its error codes with the model.
func (f *fixture) checkStatus(t *rapid.T) {
	var reply struct {
		Status          wire.Status
		ErrorCodes      map[string]string            `json:"error_codes"`
		PresaleRefusals map[string]map[string]string `json:"presale_refusals"`
	}
	mustSucceed(f.redisStore.RunScript(t.Context(), "status", f.saleID, map[string]any{"epoch": ""}, &reply))
	ledgerStatus := mustGet(wire.NewStatus(mustGet(f.database.Sales.GetSale(t.Context(), f.saleID))))
	if !reflect.DeepEqual(reply.Status, ledgerStatus) {
		t.Fatalf("Redis has the status %+v, and the ledger %+v", reply.Status, ledgerStatus)
	}
	if f.model.isClosed {
		return
	}
	for _, id := range items {
		expected, _, _ := strings.Cut(f.model.checkStock(cart{{Item: id, Quantity: 1}}), ":")
		for _, presale := range presaleIDs {
			refusals, isOpen := reply.PresaleRefusals[presale]
			shouldBeOpen := f.model.isInPresale() &&
				f.model.selectPresale([]string{presale}, cart{{Item: "a", Quantity: 1}}) != ""
			if isOpen != shouldBeOpen || (isOpen && refusals[id] != expected) {
				t.Fatalf("presale %s, item %s: expected %v and %q, got %v",
					presale, id, shouldBeOpen, expected, reply.PresaleRefusals)
			}
		}
		if f.model.isInPresale() {
			expected = "not_open"
		}
		if reply.ErrorCodes[id] != expected {
			t.Fatalf("item %s: expected the error code %q, got %q", id, expected, reply.ErrorCodes[id])
		}
	}
}

// drainAndVerify commits all in-flight claims, then checks that no unit has leaked and that every buyer record and
// waitlist position in Redis is correct.
func (f *fixture) drainAndVerify(t *rapid.T) {
	if claims := decodeClaims(f.messages...); len(claims) > 0 {
		mustSucceed(f.orderService.CommitClaims(t.Context(), f.saleID, claims))
		f.commitInModel(claims)
	}
	f.sweepClaims(t)
	mustGet(projection.Projector{Database: f.database, RedisStore: f.redisStore}.CatchUp(t.Context(), f.saleID))
	if audit := mustGet(f.orderService.AuditSale(t.Context(), f.saleID)); !audit.OK || !f.isProjectionCurrent(t) {
		t.Fatalf("the audit failed or the projection is stale: %+v", audit)
	}
	f.checkStatus(t)
	var reply struct {
		Epoch     string
		Records   []any
		Positions map[sale.OrderID]struct{ Position int }
	}
	mustSucceed(f.redisStore.RunScript(t.Context(), "results", f.saleID, map[string]any{"buyers": buyers}, &reply))
	writer := wire.NewEntryWriter(mustGet(f.database.Sales.GetSale(t.Context(), f.saleID)))
	for i, buyer := range buyers {
		var expected []string
		for _, order := range mustGet(f.database.Orders.ListBuyerOrders(t.Context(), f.saleID, buyer)) {
			expected = append(expected, writer.FormatEntry(&order))
		}
		record, _ := reply.Records[i].(string)
		record = strings.TrimPrefix(record, reply.Epoch)
		if !strings.HasPrefix(record, ";") {
			record = ""
		}
		actual := strings.FieldsFunc(record, func(char rune) bool { return char == ';' })
		slices.Sort(actual)
		slices.Sort(expected)
		if !slices.Equal(actual, expected) {
			t.Fatalf("Redis has %q for %s, and the ledger %q", actual, buyer, expected)
		}
	}
	for _, order := range f.model.orders {
		expected, actual := f.model.getPosition(order), reply.Positions[order.id].Position
		if order.state == sale.Waiting && !f.model.isDrawPending && actual != expected {
			t.Fatalf("order %+v: expected waitlist position %d, got %d", order, expected, actual)
		}
	}
}
