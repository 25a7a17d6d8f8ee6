package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"
)

// waitlistOrder is the buyer's view of an order, with its waitlist and draw fields.
type waitlistOrder struct {
	ID, State, Reason, Entry string
	Assured                  bool
	Position, Rank           int
	WaitSeconds              int       `json:"wait_seconds"`
	PollAfterMillis          int       `json:"poll_after_ms"`
	ExpiresAt                time.Time `json:"expires_at"`
}

func (c *client) waitForWaitlistOrder(saleID, buyer string, isMatch func(waitlistOrder) bool) (order waitlistOrder) {
	c.t.Helper()
	waitUntil(c.t, func() error {
		response := c.getResult(saleID, buyer)
		order = waitlistOrder{}
		if response.status == http.StatusOK {
			response.decodeJSON(&order)
			if isMatch(order) {
				return nil
			}
		}
		return fmt.Errorf("%s: expected an order that satisfies the predicate, got %s", buyer, response)
	})
	return order
}

func isAtPosition(position int) func(waitlistOrder) bool {
	return func(order waitlistOrder) bool { return order.State == "waiting" && order.Position == position }
}

func hasState(states ...string) func(waitlistOrder) bool {
	return func(order waitlistOrder) bool { return slices.Contains(states, order.State) }
}

func isCommitted(order waitlistOrder) bool { return order.State != "queued" }

func isRanked(order waitlistOrder) bool { return order.Rank > 0 }

// joinWaitlist orders quantity units and waits for the commit, so that sequence numbers follow the order of the calls.
func (c *client) joinWaitlist(saleID, buyer string, quantity int) waitlistOrder {
	c.t.Helper()
	c.postOrder(saleID, buyer, object{"item": defaultItemID, "quantity": quantity}).expectStatus(http.StatusAccepted)
	return c.waitForWaitlistOrder(saleID, buyer, isCommitted)
}

func (c *client) leaveWaitlist(saleID, buyer, orderID string) {
	c.t.Helper()
	c.cancelAsBuyer(saleID, buyer, orderID).expectStatus(http.StatusOK, "cancelled")
}

func TestWaitlistAndDraw(t *testing.T) {
	t.Parallel()
	runScenarios(t, startSystem(t), map[string]scenario{
		"returned unit":  checkReturnedUnitIsAllocatedToWaitlistHead,
		"larger order":   checkLargerOrderIsNotOvertaken,
		"wave":           checkWaveServesWaitlist,
		"max open holds": checkMaxOpenHoldsAssuresUnits,
		"hold rate":      checkHoldRateLimit,
		"lost claim":     checkLostClaimDoesNotMaskHold,
		"draw verify":    checkDrawVerification,
		"draw beacon":    checkDrawWaitsForBeaconValue,
		"draw close":     checkCloseRejectsDrawEntries,
		"draw chunks":    checkChunkedDrawFile,
	})
}

func checkReturnedUnitIsAllocatedToWaitlistHead(t *testing.T, api *client, saleID string) {
	api.putSale(saleID, newSaleWithFields(1, object{"waiting_list": true, "max_waiting": 4}))
	annOrder := api.joinWaitlist(saleID, "ann", 1)
	boOrder := api.joinWaitlist(saleID, "bo", 1)
	cyOrder := api.joinWaitlist(saleID, "cy", 1)
	api.joinWaitlist(saleID, "di", 1)
	edOrder := api.joinWaitlist(saleID, "ed", 1)
	assertEqual(t, "state of the first order", annOrder.State, "held")
	if boOrder.Position != 1 || edOrder.Position != 4 || edOrder.PollAfterMillis <= boOrder.PollAfterMillis {
		t.Fatalf("expected positions 1 and 4 with increasing poll intervals, got %+v and %+v", boOrder, edOrder)
	}
	api.buyItem(saleID, "fay").expectStatus(http.StatusConflict, "all_held")
	api.buyItem(saleID, "bo").expectStatus(http.StatusOK, "waiting")
	api.payOrder(boOrder.ID, "early").expectStatus(http.StatusConflict, "conflict")

	api.leaveWaitlist(saleID, "cy", cyOrder.ID)
	api.waitForWaitlistOrder(saleID, "di", isAtPosition(2))
	api.leaveWaitlist(saleID, "ann", annOrder.ID)
	api.getResult(saleID, "bo").expectStatus(http.StatusOK, "held")
	api.waitForWaitlistOrder(saleID, "di", isAtPosition(1))

	api.payByCard(boOrder.ID)
	for _, buyer := range []string{"di", "ed"} {
		assertEqual(t, "reason", api.getResult(saleID, buyer).expectStatus(http.StatusOK, "rejected").Reason, "sold_out")
	}
	api.expectAudit(saleID, 5, 0)
}

func checkLargerOrderIsNotOvertaken(t *testing.T, api *client, saleID string) {
	api.putSale(saleID, newSaleWithFields(2, object{"waiting_list": true, "limit_per_buyer": 2}))
	annOrder, boOrder := api.joinWaitlist(saleID, "ann", 1), api.joinWaitlist(saleID, "bo", 1)
	api.joinWaitlist(saleID, "pair", 2)
	api.joinWaitlist(saleID, "single", 1)
	api.leaveWaitlist(saleID, "ann", annOrder.ID)
	api.waitForWaitlistOrder(saleID, "single", isAtPosition(2))
	assertEqual(t, "position of a new order", api.joinWaitlist(saleID, "late", 1).Position, 3)
	api.payByCard(boOrder.ID)
	assertEqual(t, "reason", api.getResult(saleID, "pair").
		expectStatus(http.StatusOK, "rejected").Reason, "insufficient_stock")
	api.getResult(saleID, "single").expectStatus(http.StatusOK, "held")
	api.expectAudit(saleID, 5, 1)
}

func checkWaveServesWaitlist(t *testing.T, api *client, saleID string) {
	doc := newSaleWithFields(0, object{"waiting_list": true})
	wave := object{"at": time.Now().Add(time.Minute), "stock": 2}
	doc["items"].([]object)[0]["waves"] = []object{wave}
	api.putSale(saleID, doc)
	for i := range 3 {
		api.joinWaitlist(saleID, formatBuyerID(i), 1)
	}
	wave["at"] = time.Now().Add(500 * time.Millisecond)
	api.putSale(saleID, doc)
	api.waitForResult(saleID, formatBuyerID(1), "held")
	api.waitForWaitlistOrder(saleID, formatBuyerID(2), isAtPosition(1))
	api.expectAudit(saleID, 3, 2)
}

func checkMaxOpenHoldsAssuresUnits(t *testing.T, api *client, saleID string) {
	doc := newSaleWithFields(4, object{"max_open_holds": 1})
	api.putSale(saleID, doc)
	firstOrder := api.joinWaitlist(saleID, formatBuyerID(0), 1)
	for i := 1; i < 4; i++ {
		order := api.joinWaitlist(saleID, formatBuyerID(i), 1)
		if !order.Assured || order.Position != i || !order.ExpiresAt.IsZero() {
			t.Fatalf("expected an assured order at position %d with no expiry, got %+v", i, order)
		}
	}
	api.buyItem(saleID, formatBuyerID(4)).expectStatus(http.StatusConflict, "all_held")

	doc["hold_seconds"] = 1
	api.putSale(saleID, doc)
	paidAt := time.Now()
	api.payByCard(firstOrder.ID)
	// The second buyer does not pay, which delays the third by one hold duration.
	secondOrder := api.waitForWaitlistOrder(saleID, formatBuyerID(1), hasState("expired"))
	if secondOrder.ExpiresAt.Before(paidAt.Add(990 * time.Millisecond)) {
		t.Errorf("expected a full 1 s hold after the payment at %s, got %+v", paidAt, secondOrder)
	}
	doc["max_open_holds"], doc["hold_seconds"] = 5, 600
	api.putSale(saleID, doc)
	api.waitForWaitlistOrder(saleID, formatBuyerID(3), hasState("held", "expired"))
}

func checkHoldRateLimit(t *testing.T, api *client, saleID string) {
	const buyerCount, holdsPerSecond = 30, 5
	doc := newSaleWithFields(buyerCount, object{"holds_per_second": holdsPerSecond})
	api.putSale(saleID, doc)
	expectOutcomes(t, api.buyConcurrently(saleID, 0, buyerCount), map[string]int{"202": buyerCount})
	lastIndex := 0
	for i := range buyerCount {
		order := api.waitForWaitlistOrder(saleID, formatBuyerID(i), isCommitted)
		if order.Position > api.waitForWaitlistOrder(saleID, formatBuyerID(lastIndex), isCommitted).Position {
			lastIndex = i
		}
	}
	api.waitForWaitlistOrder(saleID, formatBuyerID(lastIndex), func(order waitlistOrder) bool {
		return order.State == "held" || (order.WaitSeconds > 0 && order.WaitSeconds <= 4*buyerCount/holdsPerSecond)
	})
	var deadlines []time.Time
	for i := range buyerCount {
		deadlines = append(deadlines, api.waitForWaitlistOrder(saleID, formatBuyerID(i), hasState("held")).ExpiresAt)
	}
	slices.SortFunc(deadlines, time.Time.Compare)
	for i := range deadlines[:buyerCount-2*holdsPerSecond] {
		if interval := deadlines[i+2*holdsPerSecond].Sub(deadlines[i]); interval < 1790*time.Millisecond {
			t.Fatalf("expected %d holds to span at least 1.79 s, got %s", 2*holdsPerSecond+1, interval)
		}
	}
	api.expectAudit(saleID, buyerCount, buyerCount)
}

func checkLostClaimDoesNotMaskHold(t *testing.T, api *client, saleID string) {
	api.putSale(saleID, newOpenSale(2))
	hold := api.joinWaitlist(saleID, "ann", 1)
	newerOrderID := api.commitClaimsDirectly(saleID, "ann")[0].ID.String()
	waitUntil(t, func() error {
		resultPath := "/v1/sales/" + saleID + "/result?order=" + newerOrderID
		return api.sendAs("ann", http.MethodGet, resultPath, nil).checkStatus(http.StatusOK, "rejected")
	})
	api.getResult(saleID, "ann").expectStatus(http.StatusOK, "held")
	api.payByCard(hold.ID)
	api.getResult(saleID, "ann").expectStatus(http.StatusOK, "paid")
	api.expectAudit(saleID, 2, 0)
}
