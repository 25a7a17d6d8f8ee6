package e2e

import (
	"context"
	"fmt"
	"time"
)

// probeHoldDuration is long enough to start an outage before the holds expire, also under CPU contention.
const probeHoldDuration = 5 * time.Second

// probeBuyer is a buyer with one order. The fault sends its requests explicitly instead of calling runSession.
type probeBuyer struct {
	*simulatedBuyer
	orderID string
}

// openProbeSale creates a sale in which two buyers hold all the stock and a third is on the waitlist.
func (s *chaosSystem) openProbeSale(
	ctx context.Context, holdDuration time.Duration,
) (holders [2]probeBuyer, waiter probeBuyer) {
	history := s.createSale(fmt.Sprint("probes-", len(s.histories)), len(holders), "waitlist")
	history.document["hold_seconds"] = holdDuration.Seconds()
	s.storeSaleDocument(history)
	submitOrder := func(expectedState string) probeBuyer {
		buyer := probeBuyer{simulatedBuyer: s.generator.newBuyer(history)}
		key := buyer.newKey()
		buyer.orderID = buyer.retryRequest(ctx, func() *requestRecord { return buyer.createOrder(singleUnitCart, key) }).ID
		waitUntil(s.t, func() error {
			if result := buyer.pollOrder(buyer.orderID); result.State != expectedState {
				return fmt.Errorf("expected %s, got %s", expectedState, result)
			}
			return nil
		})
		return buyer
	}
	holders = [2]probeBuyer{submitOrder("held"), submitOrder("held")}
	return holders, submitOrder("waiting")
}

// expectState retries sendRequest while its response is retryable, and adds a violation of invariant unless the order
// is then in expectedState.
func (s *chaosSystem) expectState(
	ctx context.Context, buyer probeBuyer, sendRequest func(string) *requestRecord, expectedState, invariant string,
) {
	result := buyer.retryRequest(ctx, func() *requestRecord { return sendRequest(buyer.orderID) })
	if result.State != expectedState {
		s.violations = append(s.violations, fmt.Sprintf("%s: expected %s, got %s", invariant, expectedState, result))
	}
}

// newPaymentOutageFault delays the shop's report of two timely payments until after their holds' deadlines.
func (s *chaosSystem) newPaymentOutageFault(name string, startOutage, endOutage func()) fault {
	return fault{name: "payment outage: " + name, injectFault: func() {
		ctx, cancel := context.WithTimeout(s.t.Context(), s.timeout)
		defer cancel()
		holders, waiter := s.openProbeSale(ctx, probeHoldDuration)
		startOutage()
		time.Sleep(probeHoldDuration + time.Second)
		endOutage()
		// The expiry job runs before the shop's retry.
		time.Sleep(warmupDuration)
		for _, holder := range holders {
			s.expectState(ctx, holder, holder.payOrder, "paid", "timely payment rejected")
		}
		record := waiter.retryRequest(ctx, func() *requestRecord { return waiter.pollOrder(waiter.orderID) })
		waiter.pollUntilResolved(ctx, record)
	}}
}

func (s *chaosSystem) newAdminOutageFault() fault {
	return s.newPaymentOutageFault("stop every admin", func() { s.stopGracefully(s.admin.Process) }, func() {
		must(s.t, s.admin.StartReady(s.t.Context()))
	})
}

func (s *chaosSystem) newLongMySQLFreezeFault() fault {
	return s.newPaymentOutageFault("freeze MySQL", func() { s.mysql.Process.SuspendProcess() }, func() {
		s.mysql.Process.ResumeProcess()
	})
}

// newRedisMemoryFault expects every poll to return the state in MySQL while Redis rejects writes.
func (s *chaosSystem) newRedisMemoryFault() fault {
	return fault{name: "fill Redis to maxmemory", injectFault: func() {
		ctx, cancel := context.WithTimeout(s.t.Context(), s.timeout)
		defer cancel()
		holders, waiter := s.openProbeSale(ctx, time.Minute)
		s.callRedis("CONFIG", "SET", "maxmemory", "1")
		defer s.callRedis("CONFIG", "SET", "maxmemory", "0")
		s.expectState(ctx, holders[0], holders[0].payOrder, "paid", "incorrect response")
		s.expectState(ctx, holders[1], holders[1].cancelOrder, "cancelled", "incorrect response")
		s.expectState(ctx, holders[0], holders[0].pollOrder, "paid", "stale response")
		s.expectState(ctx, holders[1], holders[1].pollOrder, "cancelled", "stale response")
		s.expectState(ctx, waiter, waiter.pollOrder, "held", "stale response")
		s.sleepDuringOutage()
	}}
}
