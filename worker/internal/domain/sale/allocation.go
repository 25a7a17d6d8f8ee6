package sale

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// allocation is one pass over the waiting orders in sequence order. Each waitlist is FIFO. The first order of a
// waitlist that does not fit is its head, and reserves the available units that it needs, so that smaller orders cannot
// starve it. Later orders get what is left.
type allocation struct {
	*Aggregate
	inventory *Inventory
	// reservations has the units that the earliest head that needs a quota has reserved from it.
	reservations map[*QuotaState]int
	// headDemands has the demand of the head of each blocked waitlist.
	headDemands map[WaitlistKey]demand
	// undecidedQuotas may be needed by an earlier order that was not loaded. The next transaction allocates them.
	undecidedQuotas map[*QuotaState]bool
}

// allocateStock allocates stock to the candidates. A waitlist is loaded up to its entry in maxLoadedSequences.
func (a *Aggregate) allocateStock(candidates []*Order, maxLoadedSequences map[WaitlistKey]int64) {
	pass := allocation{a, a.getInventory(), map[*QuotaState]int{}, map[WaitlistKey]demand{}, map[*QuotaState]bool{}}
	truncatedKeys := slices.DeleteFunc(slices.Collect(maps.Keys(maxLoadedSequences)), func(key WaitlistKey) bool {
		return key == CheckoutWaitlist || maxLoadedSequences[key] == math.MaxInt64
	})
	slices.SortFunc(truncatedKeys, func(first, b WaitlistKey) int {
		return cmp.Compare(maxLoadedSequences[first], maxLoadedSequences[b])
	})
	for _, order := range candidates {
		key, sequence := order.GetWaitlistPosition()
		_, isQueried := maxLoadedSequences[key]
		if !isQueried || !order.isWaitingForStock() || sequence > a.getMaxFinalSequence() {
			continue
		}
		for ; len(truncatedKeys) > 0 && maxLoadedSequences[truncatedKeys[0]] < sequence; truncatedKeys = truncatedKeys[1:] {
			pass.deferWaitlist(truncatedKeys[0])
		}
		if !order.hasPendingChoices() || pass.selectChoice(order) {
			pass.allocateOrder(order)
		}
	}
	for _, key := range truncatedKeys {
		pass.deferWaitlist(key)
	}
	pass.recordSpareUnits()
}

// deferWaitlist is called when the loaded orders of a waitlist run out. Unless it is blocked, its next order may fit.
func (a *allocation) deferWaitlist(key WaitlistKey) {
	if a.headDemands[key] == nil {
		a.deferQuotas(a.listWaitlistQuotas(key)...)
	}
}

func (a *allocation) deferQuotas(quotas ...*QuotaState) {
	a.scheduleWakeup(a.Now)
	for _, quota := range quotas {
		a.undecidedQuotas[quota] = true
	}
}

// deferDemand reports whether entries needs an undecided quota, and then makes its other quotas undecided too.
func (a *allocation) deferDemand(entries demand) bool {
	if !entries.containsQuota(func(quota *QuotaState) bool { return a.undecidedQuotas[quota] }) {
		return false
	}
	for _, entry := range entries {
		a.deferQuotas(entry.quota)
	}
	return true
}

func (a *allocation) allocateOrder(order *Order) {
	key, _ := order.GetWaitlistPosition()
	if a.headDemands[key] != nil {
		return
	}
	entries := a.inventory.computeDemand(order.GetLineItems())
	switch shortage := entries.findShortage((*QuotaState).checkFulfillable); {
	case a.deferDemand(entries):
	case shortage.reason != "":
		a.rejectOrder(order, shortage)
	case a.canAllocate(entries):
		a.assignStock(order)
	default:
		a.headDemands[key] = slices.Clone(entries)
		a.reserveUnits(entries)
	}
}

func (a *allocation) canAllocate(entries demand) bool {
	return !slices.ContainsFunc(entries, func(entry demandEntry) bool {
		return entry.quota.CountAvailable()-a.reservations[entry.quota] < entry.units
	})
}

// reserveUnits reserves for a head. Two bounds keep varied carts from freezing stock: only the earliest head that needs
// a quota reserves from it, and a head that needs a fully paid quota reserves nothing.
func (a *allocation) reserveUnits(entries demand) {
	if entries.containsQuota((*QuotaState).isFullyPaid) {
		return
	}
	for _, entry := range entries {
		if _, isReserved := a.reservations[entry.quota]; !isReserved {
			a.reservations[entry.quota] = min(entry.quota.CountAvailable(), entries.countUnits(entry.quota))
		}
	}
}

// selectChoice gives the order its first choice that fits, or else the first that can still be fulfilled, and moves it
// to that choice's waitlist. It returns false if the order is rejected or the selection must wait.
func (a *allocation) selectChoice(order *Order) bool {
	if len(a.undecidedQuotas) > 0 {
		a.deferWaitlist(ChoicesWaitlist)
		return false
	}
	choices, selectedIndex := order.Details.Choices, -1
	var firstRejection rejection
	for index, lineItems := range choices {
		entries := a.inventory.computeDemand(lineItems)
		cause := cmp.Or(entries.findShortage((*QuotaState).checkFulfillable), a.checkChoiceLimits(lineItems))
		if cause.reason != "" {
			firstRejection = cmp.Or(firstRejection, cause)
			continue
		}
		if a.headDemands[entries.getWaitlistKey()] == nil && a.canAllocate(entries) {
			selectedIndex = index
			break
		}
		if selectedIndex < 0 {
			selectedIndex = index
		}
	}
	if selectedIndex < 0 {
		a.rejectOrder(order, firstRejection)
		return false
	}
	a.updateOrder(order, func() {
		order.setLineItems(choices[selectedIndex], sumPrices(choices[selectedIndex]))
		details := order.editDetails()
		details.Choices, details.Choice = nil, &selectedIndex
	})
	a.enqueueOrder(order, order.Sequence)
	return true
}

// checkChoiceLimits rechecks the unit limits, because an edit can remove requires from an item of a later choice.
func (a *allocation) checkChoiceLimits(lineItems []LineItem) rejection {
	if cause := a.inventory.checkBuyerRules(buyerUsage{}, lineItems); cause.reason == LimitReached {
		return cause
	}
	return rejection{}
}

// recordSpareUnits sets SpareUnits to what this pass left over.
func (a *allocation) recordSpareUnits() {
	if a.getMaxFinalSequence() != math.MaxInt64 {
		return
	}
	for _, entries := range a.headDemands {
		// A new order for only this quota would wait behind this head.
		if keys := entries.listQuotaKeys(); len(keys) == 1 {
			a.reservations[entries[0].quota] = entries[0].quota.CountAvailable()
		}
	}
	for _, quota := range a.inventory.Quotas {
		spareUnits := quota.CountAvailable() - a.reservations[quota]
		if quota.Counts.Waiting > 0 && spareUnits > 0 && !a.undecidedQuotas[quota] {
			a.SpareUnits[quota.Key] = spareUnits
		}
	}
}

// assignStock makes a waiting order assured, or rejects it if it requires a coupon that has no use left.
func (a *Aggregate) assignStock(order *Order) {
	reason := a.resolveCoupon(order, (*Coupon).checkUses)
	if reason != "" {
		a.setState(order, Rejected, reason)
		return
	}
	a.applyLowerPrice(order)
	a.applyCoupon(order)
	a.markAssured(order)
}
