package orders

import (
	"sync"
	"time"

	"seckill/worker/internal/domain/sale"
)

// Payments have priority: a claim is durable in the queue, whereas a payment blocks a checkout and has a deadline.
const (
	// delayPerPaidUnit slightly exceeds the time to commit a payment, so the delay grows while payments saturate it.
	delayPerPaidUnit = time.Millisecond / 2
	// Claims get at least 1/claimTimeShareDivisor of the time.
	claimTimeShareDivisor = 12
	maxDelay              = 500 * time.Millisecond
)

// claimThrottle delays batches of claims, so that payments from other processes can acquire the sale's lock.
type claimThrottle struct {
	sales sync.Map // sale id -> throttleState
}

type throttleState struct {
	paidUnits     int
	nextBatchTime time.Time
}

// getNextBatchTime returns when the sale's next batch of claims may start.
func (throttle *claimThrottle) getNextBatchTime(saleID string) time.Time {
	storedState, _ := throttle.sales.Load(saleID)
	state, _ := storedState.(throttleState)
	return state.nextBatchTime
}

// recordBatch sets the sale's next batch time from the units paid since the previous batch, capped at maxDelay.
func (throttle *claimThrottle) recordBatch(currentSale *sale.Sale, startedAt, endedAt time.Time) {
	state := throttleState{paidUnits: currentSale.SumCounts().Paid}
	if previousState, isFound := throttle.sales.Load(currentSale.ID); isFound {
		newPaidUnits := state.paidUnits - previousState.(throttleState).paidUnits
		delay := time.Duration(newPaidUnits) * delayPerPaidUnit
		state.nextBatchTime = endedAt.Add(min(delay, (claimTimeShareDivisor-1)*endedAt.Sub(startedAt), maxDelay))
	}
	throttle.sales.Store(currentSale.ID, state)
}
