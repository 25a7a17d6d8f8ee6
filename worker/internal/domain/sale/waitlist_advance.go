package sale

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"
)

// WaitlistQuery selects the first Limit orders of the waitlist Key.
type WaitlistQuery struct {
	Key   WaitlistKey
	Limit int
}

// ListWaitlistQueries returns the queries for the orders that AdvanceWaitlists needs: at most about batchSize orders
// for stock allocation, and as many for checkout.
func (a *Aggregate) ListWaitlistQueries(batchSize int) []WaitlistQuery {
	if a.totalCounts.Waiting+a.totalCounts.Assured == 0 {
		return nil
	}
	isClosed := a.GetPhase(a.Now) == PhaseClosed
	var queries []WaitlistQuery
	for _, key := range a.listStockWaitlists() {
		limit := batchSize
		if !isClosed {
			limit = a.getQueryLimit(key, batchSize)
		}
		if limit > 0 {
			queries = append(queries, WaitlistQuery{key, limit})
		}
	}
	for i := range queries {
		queries[i].Limit = max(1, min(queries[i].Limit, batchSize/len(queries)))
	}
	if isClosed {
		queries = append(queries, WaitlistQuery{EntriesWaitlist, batchSize})
	}
	if holdAllowance := a.getHoldAllowance(); a.totalCounts.Assured > 0 && holdAllowance > 0 {
		queries = append(queries, WaitlistQuery{CheckoutWaitlist, min(batchSize, holdAllowance)})
	}
	return queries
}

// minQueryLimit lets one transaction process several orders that have to be rejected.
const minQueryLimit = 16

// listStockWaitlists returns the keys of the waitlists that may contain orders waiting for stock.
func (a *Aggregate) listStockWaitlists() []WaitlistKey {
	keys := slices.Collect(maps.Keys(a.Groups))
	for id, counts := range a.Counts {
		if counts.Waiting == 0 {
			continue
		}
		if item := a.getInventory().FindItem(id); item == nil || len(item.Quotas) == 0 {
			keys = append(keys, newItemWaitlistKey(id))
		}
	}
	slices.Sort(keys)
	return keys
}

// listWaitlistQuotas returns the quotas that a waitlist's orders can need. A quota that was removed is nil.
func (a *Aggregate) listWaitlistQuotas(key WaitlistKey) []*QuotaState {
	inventory := a.getInventory()
	if key == ChoicesWaitlist {
		return inventory.Quotas
	}
	if !key.IsGroupKey() {
		return []*QuotaState{inventory.FindQuota(QuotaKey(key[1:]))}
	}
	var quotas []*QuotaState
	for _, quotaKey := range a.Groups[key].Quotas {
		quotas = append(quotas, inventory.FindQuota(quotaKey))
	}
	return quotas
}

// getQueryLimit returns how many orders of a waitlist to load, or 0 if none can be promoted, rejected or reserve units.
func (a *Aggregate) getQueryLimit(key WaitlistKey, batchSize int) int {
	if a.getMaxFinalSequence() == 0 {
		return 0
	}
	if key == ChoicesWaitlist {
		return batchSize
	}
	minAvailable, maxAvailable, minLimit := math.MaxInt, 0, 1
	for _, quota := range a.listWaitlistQuotas(key) {
		if quota == nil {
			return batchSize
		}
		availableUnits := quota.CountAvailable()
		// The last units may be too few for every order in a long waitlist, and those orders are rejected in batches.
		if availableUnits < a.LimitPerBuyer && quota.checkFulfillable(availableUnits+1) != "" {
			return batchSize
		}
		if quota.checkFulfillable(a.LimitPerBuyer) != "" {
			minLimit = minQueryLimit
		}
		minAvailable, maxAvailable = min(minAvailable, availableUnits), max(maxAvailable, availableUnits)
	}
	if maxAvailable == 0 {
		return 0
	}
	// At most minAvailable orders fit, and the next one is the head.
	return max(minAvailable+1, minLimit)
}

// AdvanceWaitlists promotes waiting orders as far as stock and the checkout limits allow. stored is the result of
// queries. Every transaction ends with it, so that freed units go to waiting orders before any new order.
func (a *Aggregate) AdvanceWaitlists(queries []WaitlistQuery, storedOrders []Order) {
	clear(a.SpareUnits)
	if a.Suspended {
		a.DueAt = time.Time{} // ResumeSale schedules the next wakeup
		return
	}
	defer a.scheduleNextAdvance()
	if a.totalCounts.Waiting+a.totalCounts.Assured == 0 {
		return
	}
	maxLoadedSequences := findMaxLoadedSequences(queries, storedOrders)
	candidates := slices.DeleteFunc(append(a.LoadOrders(storedOrders), a.dirtyOrders...), func(order *Order) bool {
		return order.State != Waiting
	})
	slices.SortStableFunc(candidates, func(first, b *Order) int {
		return cmp.Compare(first.Sequence, b.Sequence)
	})
	candidates = slices.Compact(candidates)
	if a.GetPhase(a.Now) == PhaseClosed {
		// Assured orders keep their units and their position in CheckoutWaitlist.
		for _, order := range candidates {
			if order.State == Waiting && !order.Assured {
				a.setState(order, Rejected, SaleClosed)
			}
		}
	} else {
		a.allocateStock(candidates, maxLoadedSequences)
		a.rejectExcessGroups()
	}
	for _, order := range candidates {
		if order.Assured && order.Sequence <= maxLoadedSequences[CheckoutWaitlist] && a.getHoldAllowance() > 0 {
			a.applyLowerPrice(order)
			a.startHold(order)
		}
	}
}

func findMaxLoadedSequences(queries []WaitlistQuery, storedOrders []Order) map[WaitlistKey]int64 {
	loadedCounts, lastSequences := map[WaitlistKey]int{}, map[WaitlistKey]int64{}
	for i := range storedOrders {
		key, sequence := storedOrders[i].GetWaitlistPosition()
		loadedCounts[key], lastSequences[key] = loadedCounts[key]+1, max(lastSequences[key], sequence)
	}
	maxLoadedSequences := map[WaitlistKey]int64{CheckoutWaitlist: math.MaxInt64}
	for _, query := range queries {
		maxLoadedSequences[query.Key] = math.MaxInt64
		if loadedCounts[query.Key] == query.Limit {
			maxLoadedSequences[query.Key] = lastSequences[query.Key]
		}
	}
	return maxLoadedSequences
}

// scheduleNextAdvance sets DueAt to the next time at which a waitlist can advance without a new request.
func (a *Aggregate) scheduleNextAdvance() {
	isClosed := a.GetPhase(a.Now) == PhaseClosed
	switch {
	case isClosed:
	case a.IsCollectingEntries():
		a.scheduleWakeup(a.DrawAt.Add(drawGracePeriod))
	case a.GetNextDrawStep() != NoDrawStep:
		a.scheduleWakeup(a.Now)
	}
	if a.totalCounts.Waiting+a.totalCounts.Assured == 0 {
		return
	}
	if !isClosed {
		a.scheduleWakeup(a.ClosesAt)
	} else if a.totalCounts.Waiting > 0 {
		a.scheduleWakeup(a.Now)
	}
	for _, quota := range a.getInventory().Quotas {
		for _, wave := range quota.Waves {
			if wave.At.After(a.Clock) && quota.Counts.Waiting > 0 {
				a.scheduleWakeup(wave.At)
			}
		}
	}
	switch {
	case a.totalCounts.Assured == 0:
	case a.getHoldAllowance() > 0:
		a.scheduleWakeup(a.Now)
	case a.HoldsPerSecond > 0 && (a.MaxOpenHolds == 0 || a.totalCounts.Holds < a.MaxOpenHolds):
		// The minimum delay of holdRateBurst/2 prevents one transaction per hold at a high holds_per_second.
		a.scheduleWakeup(getLaterTime(a.getRateWindowStart().Add(a.getHoldInterval()), a.Now.Add(holdRateBurst/2)))
	}
}
