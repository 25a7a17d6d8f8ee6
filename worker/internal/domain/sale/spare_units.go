package sale

// checkImmediateAllocation rejects a late payment or a fallback order unless entries can be allocated ahead of the
// waitlists, that is, unless a new order with the same demand would be promoted at once.
func (a *Aggregate) checkImmediateAllocation(entries demand) rejection {
	shortage := entries.findShortage((*QuotaState).checkAvailability)
	if shortage.reason != "" || a.totalCounts.Waiting == 0 {
		return shortage
	}
	// A group is FIFO, so the spare units are only for the orders of other groups.
	_, isGroupWaiting := a.originalSale.Groups[entries.getWaitlistKey()]
	return entries.findShortage(func(quota *QuotaState, units int) Reason {
		if a.originalSale.PendingChoiceCount > 0 || (isGroupWaiting && quota.CountAvailable()-quota.Counts.Waiting < units) {
			return AllHeld
		}
		return ""
	})
}

// consumeSpareUnits subtracts lineItems from SpareUnits, for the next claim or payment in the same transaction.
func (a *Aggregate) consumeSpareUnits(lineItems []LineItem) {
	for _, lineItem := range lineItems {
		for _, quota := range a.getInventory().ListItemQuotas(lineItem.Item) {
			if a.SpareUnits[quota.Key] > 0 {
				a.SpareUnits[quota.Key] -= lineItem.Quantity
			}
		}
	}
}

// discardStaleSpareUnits clears SpareUnits if a wave has been released for waiting orders since they were computed,
// because those orders may now fit.
func (a *Aggregate) discardStaleSpareUnits() {
	if len(a.SpareUnits) == 0 {
		return
	}
	for _, quota := range a.getInventory().Quotas {
		if quota.Counts.Waiting > 0 && quota.CountReleased() > quota.CountReleasedAt(a.originalSale.Clock) {
			clear(a.SpareUnits)
			return
		}
	}
}
