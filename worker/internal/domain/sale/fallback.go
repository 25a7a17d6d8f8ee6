package sale

import "slices"

// SellFromLedger creates an order without a Redis reservation, as the fallback while Redis is unavailable. It returns
// the buyer's open order if there is one. A rejected request creates no order, unless the cause is the coupon.
// mayBeQueued is true if Redis may have accepted the same claim.
func (a *Aggregate) SellFromLedger(claim Claim, mayBeQueued bool) (*Order, error) {
	usage, existingOrder := a.getBuyerUsage(claim.Buyer), a.findOrderByKey(claim.Buyer, claim.ID)
	if existingOrder != nil && (existingOrder.Reason != Conflict || usage.openOrder == nil) {
		return existingOrder, nil
	}
	claim.At, claim.LineItems = a.Now, a.applyCurrentPrices(claim.LineItems)
	claim.Choices = slices.Clone(claim.Choices)
	for i, choice := range claim.Choices {
		claim.Choices[i] = a.applyCurrentPrices(choice)
	}
	order := claim.ToOrder()
	if usage.openOrder != nil {
		if mayBeQueued && existingOrder == nil {
			// The stored id keeps the claim from becoming a second order after the open one has ended.
			a.registerOrder(&order)
			a.setState(&order, Rejected, Conflict)
		}
		return usage.openOrder, nil
	}
	// checkEligibility decides a scheduled sale, which is open to the members of a presale.
	if phase := a.GetPhase(a.Now); phase == PhasePaused || phase == PhaseClosed {
		return nil, NewError(Reason(phase), "the sale is %s", phase)
	}
	switch cause := a.checkEligibility(&order, &claim); cause.reason {
	case "":
	case NotOpen:
		return nil, NewError(NotOpen, "the sale is %s", PhaseScheduled)
	case WaitlistFull:
		return nil, NewError(AllHeld, "all units are held, and the waitlist is full").withItem(cause.itemID)
	case LimitReached:
		// The edge builds the message from the limit's name, as it does for a rejection by Redis.
		return nil, NewError(LimitReached, "%s", cause.limit).withItem(cause.itemID)
	case CouponUnknown, CouponUsedUp: // stored, so that each invalid code counts towards MaxUnpaidOrders
		a.registerOrder(&order)
		a.rejectOrder(&order, cause)
		return &order, nil
	default:
		return nil, NewError(cause.reason, "the order was rejected: %s", cause.reason).withItem(cause.itemID)
	}
	entries, units := a.getInventory().computeDemand(claim.LineItems), 0
	for _, lineItem := range claim.LineItems {
		units += lineItem.Quantity * len(a.getInventory().ListItemQuotas(lineItem.Item))
	}
	isShort := a.checkImmediateAllocation(entries).reason != ""
	if a.IsCollectingEntries() || isShort || a.FallbackUnits+units > a.getFallbackLimit() {
		return nil, NewError(Unavailable, "selling is interrupted; try again shortly")
	}
	a.FallbackUnits += units
	a.registerOrder(&order)
	a.admitOrder(&order)
	return &order, nil
}

// applyCurrentPrices returns a copy of lineItems with the document's prices.
func (a *Aggregate) applyCurrentPrices(lineItems []LineItem) []LineItem {
	lineItems = slices.Clone(lineItems)
	for i := range lineItems {
		if item := a.getInventory().FindItem(lineItems[i].Item); item != nil {
			lineItems[i].UnitPrice = a.getPrice(item)
		}
	}
	return lineItems
}

// getFallbackLimit returns fallback_percent of the released units of all quotas.
func (a *Aggregate) getFallbackLimit() int {
	releasedUnits := 0
	for _, quota := range a.getInventory().Quotas {
		releasedUnits += quota.CountReleased()
	}
	return releasedUnits * a.FallbackPercent / 100
}
