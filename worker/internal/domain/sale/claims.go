package sale

import (
	"cmp"
	"time"
)

// MaxClaimAge is the age after which a claim is rejected. Its buyer has stopped polling by then, and an abandoned hold
// would make its units unavailable to other buyers.
const MaxClaimAge = 10 * time.Minute

// CommitClaims converts each claim to a held, waiting or rejected order. It skips a claim whose order already exists,
// so it is idempotent.
func (a *Aggregate) CommitClaims(claims []Claim) {
	a.preallocateMaps(len(claims))
	for i := range claims {
		claim := &claims[i]
		if a.orders[claim.ID] != nil {
			continue
		}
		order := claim.ToOrder()
		cause := a.checkEligibility(&order, claim)
		a.registerOrder(&order)
		if cause.reason != "" {
			a.rejectOrder(&order, cause)
		} else {
			a.admitOrder(&order)
		}
	}
}

func (a *Aggregate) registerOrder(order *Order) {
	if usage := a.getBuyerUsage(order.Buyer); usage.openOrder == nil {
		order.Attempt = usage.lastAttempt + 1
	}
	a.indexOrder(order)
}

// checkEligibility rejects the claim's new order if it can neither be held nor wait. It ignores Paused and Closed,
// which apply only to reservations made after they were set.
func (a *Aggregate) checkEligibility(order *Order, claim *Claim) rejection {
	inventory, alternatives := a.getInventory(), claim.Choices
	if len(alternatives) == 0 {
		alternatives = [][]LineItem{claim.LineItems}
	}
	switch {
	case a.Suspended:
		return rejection{reason: SalePaused}
	case a.Now.Sub(claim.At) > MaxClaimAge:
		return rejection{reason: TooLate}
	case claim.At.Before(a.ClaimsValidFrom):
		return rejection{reason: NotFound}
	case len(claim.Choices) > 0 && a.DrawAt.IsZero():
		return rejection{reason: InvalidRequest}
	}
	for _, lineItems := range alternatives {
		if cause := inventory.checkRequestShape(lineItems); cause.reason != "" {
			return cause
		}
	}
	if !claim.At.Before(a.ClosesAt) {
		return rejection{reason: SaleClosed}
	}
	if claim.At.Before(a.OpensAt) {
		presale := a.selectPresale(claim.Presales, claim.LineItems, claim.At)
		if presale == "" {
			return rejection{reason: NotOpen}
		}
		order.editDetails().Presale = presale
	}
	if cause := a.checkBuyer(order, alternatives); cause.reason != "" {
		return cause
	}
	a.Clock = getLaterTime(a.Clock, claim.At)
	if cause := a.checkAlternativesStock(alternatives); cause.reason != "" && !a.IsCollectingEntries() {
		return cause
	}
	return rejection{reason: a.resolveCoupon(order, (*Coupon).CheckUsable)}
}

// checkBuyer rejects a new order that the buyer's other orders do not allow, with any of its alternatives.
func (a *Aggregate) checkBuyer(order *Order, alternatives [][]LineItem) rejection {
	usage := a.getBuyerUsage(order.Buyer)
	if usage.openOrder != nil || a.findOrderByKey(order.Buyer, order.ID) != nil {
		return rejection{reason: Conflict}
	}
	cause := a.checkOrderCounts(usage)
	for _, lineItems := range alternatives {
		if cause.reason == "" {
			cause = a.getInventory().checkBuyerRules(usage, lineItems)
		}
	}
	return cause
}

// checkAlternativesStock returns the rejection of the first alternative if checkStock rejects all of them.
func (a *Aggregate) checkAlternativesStock(alternatives [][]LineItem) (firstRejection rejection) {
	for _, lineItems := range alternatives {
		cause := a.checkStock(a.getInventory().computeDemand(lineItems))
		if cause.reason == "" {
			return cause
		}
		firstRejection = cmp.Or(firstRejection, cause)
	}
	return firstRejection
}

// resolveCoupon returns the reason for which the order's coupon rejects it, or "". If the coupon is optional, the
// reason is stored in order.CouponError instead.
func (a *Aggregate) resolveCoupon(order *Order, checkCoupon func(*Coupon) Reason) Reason {
	if order.getEffectiveCoupon() == "" {
		return ""
	}
	reason := checkCoupon(a.coupons[order.Coupon])
	if order.CouponOptional {
		order.CouponError = reason
		return ""
	}
	return reason
}

// admitOrder makes an eligible new order held, assured or waiting: the first of these that preserves FIFO order.
func (a *Aggregate) admitOrder(order *Order) {
	entries := a.getInventory().computeDemand(order.GetLineItems())
	switch {
	case a.IsCollectingEntries():
		a.setState(order, Waiting, "")
	case entries.findShortage((*QuotaState).checkAvailability).reason != "":
		a.enqueueOrder(order, a.allocateSequence())
	case order.hasPendingChoices() || a.PendingChoiceCount > 0 || entries.containsQuota((*QuotaState).hasWaitingOrders):
		// AdvanceWaitlists decides in the same transaction whether the order may pass the waiting orders.
		a.consumeSpareUnits(order.GetLineItems())
		a.enqueueOrder(order, a.allocateSequence())
	case a.totalCounts.Assured > 0 || a.getHoldAllowance() == 0:
		a.applyCoupon(order)
		order.Sequence = a.allocateSequence()
		a.markAssured(order)
	default:
		a.applyCoupon(order)
		a.startHold(order)
	}
}

// applyCoupon discounts order.Total. It is called when the order is allocated stock, which consumes one coupon use.
func (a *Aggregate) applyCoupon(order *Order) {
	if coupon := a.coupons[order.getEffectiveCoupon()]; coupon != nil {
		// The line items are always stored, because getPricedLineItems cannot derive a discounted order's prices.
		lineItems := order.GetLineItems()
		order.editDetails().LineItems = lineItems
		order.Total = coupon.ApplyDiscount(order.Total)
	}
}

// applyLowerPrice gives a waiting order each item's current price if that is lower, so that no later buyer pays less.
func (a *Aggregate) applyLowerPrice(order *Order) {
	storedLineItems := a.getPricedLineItems(order)
	lineItems := a.applyCurrentPrices(storedLineItems)
	for i := range lineItems {
		lineItems[i].UnitPrice = min(lineItems[i].UnitPrice, storedLineItems[i].UnitPrice)
	}
	total := sumPrices(lineItems)
	if coupon := a.coupons[order.getEffectiveCoupon()]; coupon != nil && order.Assured {
		total = coupon.ApplyDiscount(total)
	}
	if total < order.Total {
		order.setLineItems(lineItems, total)
	}
}

// findOrderByKey returns the buyer's order that was made under the same Idempotency-Key as id, or nil.
func (a *Aggregate) findOrderByKey(buyer string, id OrderID) *Order {
	var match *Order
	for _, order := range a.ordersByBuyer[buyer] {
		// An order rejected as Conflict may be a duplicate of the original.
		if order.ID.hasSameKey(id) && (match == nil || match.Reason == Conflict) {
			match = order
		}
	}
	return match
}
