package sale

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestHeadReservesUnitsAndLaterOrdersGetTheRest(t *testing.T) {
	store := newConventionStore(0, 2, 4)
	store.commitCarts("sat", "sat", "weekend*2", "weekend", "sun", "sun", "sun")
	store.expectStates(t, "held held waiting waiting held held waiting")
	mustSucceed(t, store.cancelOrder(0, ByBuyer))
	store.commitCarts("sat")
	store.expectStates(t, "by_buyer held waiting waiting held held waiting waiting")
	mustSucceed(t, store.cancelOrder(1, ByBuyer))
	store.expectStates(t, "by_buyer by_buyer held waiting held held waiting waiting")
}

func TestOnlyEarliestHeadReservesFromQuota(t *testing.T) {
	store := newConventionStore(1, 1, 3)
	store.commitCarts("fri", "sat", "weekend", "fri+sun*2", "sun*2", "sun")
	store.expectStates(t, "held held waiting waiting held waiting")
}

func TestHeadThatNeedsFullyPaidQuotaReservesNothing(t *testing.T) {
	store := newConventionStore(0, 1, 1, func(d *Document) { d.WaitingListAfterSellOut = true })
	store.commitCarts("sat", "weekend", "sun")
	store.expectStates(t, "held waiting waiting")
	mustSucceed(t, store.payOrder(0))
	store.expectStates(t, "paid waiting held")
	mustSucceed(t, store.cancelOrder(2, ByBuyer))
	mustSucceed(t, store.refundOrder(0, "refund", parseCart("sat")))
	store.expectStates(t, "refunded held by_buyer")
}

func TestRejectedCartNamesFirstShortItemAndTakesNothing(t *testing.T) {
	store := newConventionStore(1, 1, 5, func(d *Document) { d.WaitingList = false })
	store.commitCarts("sun+sat+weekend+fri*1", "sun+shirt", "weekend+shirt*4", "sun*3+sat*2", "sun+unknown")
	store.expectStates(t, "insufficient_stock requirement_not_met limit_reached limit_reached not_found")
	for i, expected := range []string{"weekend", "shirt", "shirt", "sat", "unknown"} {
		if actual := store.orders[i].GetDetails().RejectedItem; actual != expected {
			t.Errorf("order %d: expected rejected item %q, got %q", i, expected, actual)
		}
	}
}

// newSpareUnitsStore has an expired order for cart, a hold on the only Saturday unit, and waiting weekend orders.
func newSpareUnitsStore(cart string, waitingCount int, edits ...func(*Document)) *memoryStore {
	store := newConventionStore(5, 1, 3, edits...)
	store.commitCarts(cart)
	store.expireHold(0)
	store.commitCarts("sat")
	store.commitCarts(slices.Repeat([]string{"weekend"}, waitingCount)...)
	return store
}

func TestLatePaymentAndFallbackTakeOnlySpareUnits(t *testing.T) {
	for cart, expected := range map[string][2]Reason{"sun*2": {"", ""}, "sun*3": {InsufficientStock, Unavailable}} {
		paymentCode := getErrorCode(newSpareUnitsStore(cart, 4).payOrder(0))
		store := newSpareUnitsStore(cart, 4)
		claim := Claim{ID: makeOrderID(len(store.orders)), Buyer: "ann", LineItems: parseCart(cart)}
		fallbackCode := getErrorCode(store.executeCommand(claim.Buyer, NewSellCommand(claim, false)))
		if actual := [2]Reason{paymentCode, fallbackCode}; actual != expected {
			t.Errorf("%s: expected %q, got %q", cart, expected, actual)
		}
	}
}

func TestLatePaymentDoesNotPassHeadOfItsGroup(t *testing.T) {
	store := newSpareUnitsStore("fri+sun", 1)
	store.commitCarts("fri+sun*3")
	if code := getErrorCode(store.payOrder(0)); code != AllHeld {
		t.Errorf("expected %q, got %q", AllHeld, code)
	}
}

func TestLatePaymentDoesNotTakeUnitsThatWaveMakesAllocatable(t *testing.T) {
	store := newSpareUnitsStore("sun", 3, func(d *Document) {
		d.Quotas[1].Waves = []Wave{{d.OpensAt.Add(time.Minute), 3}}
	})
	store.now = store.now.Add(time.Minute)
	if code := getErrorCode(store.payOrder(0)); code != AllHeld {
		t.Errorf("expected %q, got %q", AllHeld, code)
	}
	store.expectStates(t, "expired held held held held")
}

func TestSpareUnitsDoNotLetBatchExceedMaxWaiting(t *testing.T) {
	store := newSpareUnitsStore("sun", 1, func(d *Document) { d.MaxWaiting = 1 })
	store.commitClaims(slices.Repeat([]Claim{{LineItems: parseCart("sun")}}, 5)...)
	store.expectStates(t, "expired held waiting held held waiting line_full line_full")
}

func TestOrderAfterCutoffDoesNotTakeLaterChoiceOfEntry(t *testing.T) {
	store := newConventionStore(0, 1, 1, func(d *Document) { d.DrawAt = d.OpensAt.Add(time.Minute) })
	entry := Claim{Choices: [][]LineItem{parseCart("sat"), parseCart("sun")}}
	store.commitClaims(entry, entry)
	ranking := store.freezeDraw()
	claim := Claim{ID: makeOrderID(2), Buyer: "ann", LineItems: parseCart("sun")}
	if code := getErrorCode(store.executeCommand(claim.Buyer, NewSellCommand(claim, false))); code != Unavailable {
		t.Errorf("fallback: expected %q, got %q", Unavailable, code)
	}
	store.commitCarts("sun")
	store.assignRanks(ranking)
	store.expectStates(t, "held held waiting")
}

func TestChoicesAfterDrawRespectMaxWaiting(t *testing.T) {
	store := newConventionStore(0, 1, 1, func(d *Document) { d.DrawAt, d.MaxWaiting = d.OpensAt.Add(time.Minute), 1 })
	store.commitCarts("weekend", "weekend")
	store.assignRanks(store.freezeDraw())
	store.commitClaims(Claim{Choices: [][]LineItem{parseCart("sat"), parseCart("sun")}})
	store.expectStates(t, "held waiting line_full")
}

func TestOrderThatWouldExceedMaxWaitlistGroupsIsRejected(t *testing.T) {
	const itemCount = 47 // The pairs of the items outnumber MaxWaitlistGroups.
	store := newMemoryStore(1000, func(d *Document) {
		d.WaitingList, d.LimitPerBuyer, d.MaxLineItems = true, 2, 2
		for i := range itemCount {
			waves := []Wave{{d.OpensAt.Add(time.Minute), 1000}}
			d.Items = append(d.Items, Item{ID: fmt.Sprint(i), Stock: new(0), Waves: waves})
		}
	})
	var claims []Claim
	for i := range itemCount {
		for j := range i {
			claims = append(claims, Claim{LineItems: parseCart(fmt.Sprint(i, "+", j))})
		}
	}
	store.commitClaims(claims...)
	store.commitClaims(Claim{LineItems: claims[0].LineItems}, Claim{LineItems: claims[len(claims)-1].LineItems})
	store.now = store.now.Add(time.Minute)
	store.runDueWakeups(t)
	for i, order := range store.orders {
		isAdmitted := i < MaxWaitlistGroups || i == len(claims)
		if (order.State == Held) != isAdmitted || (order.Reason == WaitlistFull) == isAdmitted {
			t.Fatalf("order %d: expected admitted = %t, got %s %s", i, isAdmitted, order.State, order.Reason)
		}
	}
	if len(store.sale.Groups) != 0 {
		t.Errorf("expected no groups, got %d", len(store.sale.Groups))
	}
}
