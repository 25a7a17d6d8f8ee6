package orders_test

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/wire"
)

func TestRandomOperationsMatchReferenceModel(t *testing.T) {
	sharedFixture := newFixture(t)
	rapid.Check(t, func(t *rapid.T) {
		testFixture := sharedFixture
		testFixture.createSale(t)
		// An action that is listed twice has twice the probability.
		t.Repeat(map[string]func(*rapid.T){
			"":                   testFixture.checkDatabase,
			"buy":                testFixture.reserveStock,
			"buy and sweep":      func(t *rapid.T) { testFixture.reserveStock(t); testFixture.sweepClaims(t) },
			"buy twice as often": testFixture.reserveStock,
			"cancel":             testFixture.cancelOrder,
			"deliver":            testFixture.deliverMessages,
			"draw":               testFixture.runDraw,
			"edit":               testFixture.editSale,
			"expire":             testFixture.expireHold,
			"inject Redis fault": testFixture.injectRedisFault,
			"pay":                testFixture.payOrder,
			"pay twice as often": testFixture.payOrder,
			"quiesce":            testFixture.drainAndVerify,
			"refund":             testFixture.refundOrder,
			"sweep":              testFixture.sweepClaims,
		})
		testFixture.drainAndVerify(t)
	})
}

func (f *fixture) isProjectionCurrent(t *rapid.T) bool {
	currentSale := mustGet(f.database.Sales.GetSale(t.Context(), f.saleID))
	counters := mustGet(f.redisStore.GetCounters(t.Context(), f.saleID))
	return counters.Ready && counters.Backlog == 0 &&
		counters.Cursor == currentSale.Version && counters.Revision == currentSale.Revision
}

func (f *fixture) reserveStock(t *rapid.T) {
	for range rapid.IntRange(1, 3).Draw(t, "request count") {
		request := f.drawRequest(t)
		id, buyer, coupon := request.id, request.buyer, request.coupon
		isOptional := coupon != "" && rapid.Bool().Draw(t, "coupon is optional")
		isCurrent := f.isProjectionCurrent(t)
		expected := f.model.predictOutcome(buyer, request.alternatives, request.presales)
		var reply struct {
			Results []string
			Claims  string
		}
		// The batch contains the request twice, as after a retry.
		mustSucceed(f.redisStore.RunScript(t.Context(), "reserve", f.saleID, map[string]any{
			"sale": f.saleID, "max_backlog": 1000, "deadline_ms": time.Now().Add(time.Minute).UnixMilli(),
			"optional_coupons": map[string]bool{id: isOptional},
			"ids":              []string{id, id}, "buyers": []string{buyer, buyer},
			"hashes":     []uint32{wire.HashBuyer(buyer), wire.HashBuyer(buyer)},
			"items":      []string{request.selection, request.selection},
			"quantities": []int{request.quantity, request.quantity}, "coupons": []string{coupon, coupon},
		}, &reply))
		if reply.Claims != "" {
			f.messages = append(f.messages, reply.Claims)
			if len(decodeClaims(reply.Claims)) != 1 {
				t.Fatalf("expected 1 claim for one order id, got %s", reply.Claims)
			}
		}
		actual := strings.Join(reply.Results[:min(1, len(reply.Results))], "")
		isExistingOrder := expected == "open order" && strings.Contains(actual, ",")
		if isCurrent && actual != expected && !isExistingOrder {
			t.Fatalf("%+v: expected %s, got %s", request, expected, actual)
		}
	}
}

func newOrderID() string {
	randomBytes := make([]byte, 10)
	mustGet(rand.Read(randomBytes))
	return fmt.Sprintf("%012x%x", time.Now().UnixMilli(), randomBytes)
}

func decodeClaims(messages ...string) (allClaims []sale.Claim) {
	for _, message := range messages {
		_, claims, err := wire.DecodeClaims([]byte(message))
		allClaims = append(allClaims, mustGet(claims, err)...)
	}
	return allClaims
}

func (f *fixture) commitInModel(claims []sale.Claim) {
	for _, claim := range claims {
		f.model.commitClaim(claim)
	}
	f.model.advanceWaitlists()
}

func (f *fixture) deliverMessages(t *rapid.T) {
	if len(f.messages) == 0 {
		t.Skip()
	}
	claims := decodeClaims(rapid.SliceOfN(rapid.SampledFrom(f.messages), 1, 4).Draw(t, "messages")...)
	if rapid.Bool().Draw(t, "crash before projection") {
		_, _, err := f.database.Orders.CommitClaims(t.Context(), f.saleID, claims, nil)
		mustSucceed(err)
	} else {
		mustSucceed(f.orderService.CommitClaims(t.Context(), f.saleID, claims))
	}
	f.commitInModel(claims)
}

func (f *fixture) listPendingClaims() []sale.Claim {
	key := "seckill:{" + f.saleID + "}:pending"
	return decodeClaims(mustGet(f.runRedisCommand("LRANGE", key, "0", "-1").AsStrSlice())...)
}

func (f *fixture) sweepClaims(t *rapid.T) {
	f.commitInModel(f.listPendingClaims())
	mustGet(f.orderService.SweepClaims(t.Context(), f.saleID, 0))
}

func (f *fixture) selectOrder(t *rapid.T, states ...sale.State) *modelOrder {
	matchingOrders := slices.DeleteFunc(slices.Clone(f.model.orders), func(order *modelOrder) bool {
		return len(states) > 0 && !slices.Contains(states, order.state)
	})
	if len(matchingOrders) == 0 {
		t.Skip()
	}
	return matchingOrders[rapid.IntRange(0, len(matchingOrders)-1).Draw(t, "order")]
}

func (f *fixture) payOrder(t *rapid.T) {
	order := f.selectOrder(t, sale.Held, sale.Expired, sale.Waiting, sale.Paid)
	reference, expected := rand.Text(), f.model.payOrder(order)
	for range 2 {
		if _, err := f.orderService.PayOrder(t.Context(), order.id, nil, reference); isDomainError(err) == expected {
			t.Fatalf("payment of %+v: expected success to be %v, got error %v", order, expected, err)
		}
	}
	f.model.advanceWaitlists()
}

func (f *fixture) cancelOrder(t *rapid.T) {
	var order *modelOrder
	if queuedClaims := f.listPendingClaims(); len(queuedClaims) > 0 && rapid.Bool().Draw(t, "while queued") {
		f.model.commitClaim(queuedClaims[0])
		order = f.model.findOrder(queuedClaims[0].ID)
	} else {
		order = f.selectOrder(t)
	}
	mustGet(f.orderService.CancelOrder(t.Context(), order.id, nil, true))
	f.model.cancelOrder(order)
	f.model.advanceWaitlists()
}

func (f *fixture) refundOrder(t *rapid.T) {
	order := f.selectOrder(t, sale.Paid)
	var itemIDs []string
	for _, lineItem := range order.cart {
		itemIDs = append(itemIDs, lineItem.Item)
	}
	refund := sale.Refund{Reference: rand.Text(), LineItems: drawCart(t, itemIDs, len(itemIDs))}
	expected := f.model.refundOrder(order, refund.LineItems)
	for attempt := range 2 {
		result, err := f.orderService.RefundOrder(t.Context(), order.id, nil, refund)
		if isDomainError(err) == expected || result.Changed != (expected && attempt == 0) {
			t.Fatalf("refund %+v of %+v: expected success to be %v, got %+v and error %v", refund, order, expected, result, err)
		}
		if view := result.Order; view.State == sale.Cancelled && view.RefundedTotal != view.Total {
			t.Fatalf("expected the refunds to sum to the total, got %+v", view)
		}
	}
	f.model.advanceWaitlists()
}

func (f *fixture) expireHold(t *rapid.T) {
	order := f.selectOrder(t, sale.Held)
	mustGet(f.db.Exec("UPDATE orders SET expires_ms = 1, turn = 1 WHERE id = ?", order.id[:]))
	mustGet(f.orderService.ExpireHolds(t.Context(), f.saleID))
	order.state, order.isLapsed = sale.Expired, true
	f.model.advanceWaitlists()
}

func (f *fixture) runDraw(t *rapid.T) {
	if !f.model.isDrawPending || f.model.isClosed || len(f.messages) < 4 {
		t.Skip()
	}
	f.sweepClaims(t)
	document := f.model.document
	document.DrawAt = time.Now().Add(time.Millisecond)
	f.putSale(t, document)
	time.Sleep(3 * time.Millisecond) // so that later claims are timestamped after draw_at
	mustGet(f.db.Exec("UPDATE sales SET clock_ms = clock_ms + 1000 WHERE id = ?", f.saleID))
	mustGet(f.orderService.ExpireHolds(t.Context(), f.saleID))
	ranking := f.verifyRanking(t.Context(), 1)
	waitingCount := f.model.countOrders(func(order *modelOrder) bool { return order.state == sale.Waiting })
	if len(ranking) != waitingCount {
		t.Fatalf("expected %d ranked entries, got %d", waitingCount, len(ranking))
	}
	slices.SortStableFunc(f.model.orders, func(a, b *modelOrder) int {
		return slices.Index(ranking, a.id) - slices.Index(ranking, b.id)
	})
	f.model.isDrawPending = false
	f.model.advanceWaitlists()
}

func (f *fixture) injectRedisFault(t *rapid.T) {
	faults := []string{"snapshot", "snapshot", "flush", "rollback", "rollback", "repair"}
	fault := rapid.SampledFrom(faults).Draw(t, "fault")
	switch fault {
	case "snapshot":
		f.snapshot = map[string]string{}
		for _, key := range mustGet(f.runRedisCommand("KEYS", "*").AsStrSlice()) {
			f.snapshot[key] = mustGet(f.runRedisCommand("DUMP", key).ToString())
		}
	case "repair":
		f.commitInModel(f.listPendingClaims())
		mustSucceed(f.orderService.RepairProjection(t.Context(), f.saleID))
	default:
		mustSucceed(f.runRedisCommand("FLUSHALL").Error())
		for key, dump := range f.snapshot {
			if fault == "rollback" {
				mustSucceed(f.runRedisCommand("RESTORE", key, "0", dump).Error())
			}
		}
	}
}
