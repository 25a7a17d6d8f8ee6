package sale

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// MaxWaitlistGroups bounds WaitlistState.Groups, because a transaction can read the head of every group.
const MaxWaitlistGroups = 1000

// WaitlistGroup is a FIFO queue of the waiting orders that need the same set of quotas.
type WaitlistGroup struct {
	// Quotas is empty for ChoicesWaitlist.
	Quotas     []QuotaKey `json:"quotas,omitempty"`
	OrderCount int        `json:"orders"`
}

// IsGroupKey reports whether k is a key of WaitlistState.Groups.
func (k WaitlistKey) IsGroupKey() bool { return k == ChoicesWaitlist || (k != "" && k[0] == 'g') }

// listQuotaKeys returns the sorted set of the demand's quotas.
func (d demand) listQuotaKeys() (keys []QuotaKey) {
	for _, entry := range d {
		if entry.quota != nil {
			keys = append(keys, entry.quota.Key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// getWaitlistKey returns the waitlist of the orders that have the same set of quotas as d.
func (d demand) getWaitlistKey() WaitlistKey {
	keys := d.listQuotaKeys()
	if len(keys) == 0 || (len(keys) == 1 && keys[0] == QuotaKey(d[0].itemID)) {
		return newItemWaitlistKey(d[0].itemID)
	}
	return WaitlistKey(fmt.Sprintf("g%.12x", sha256.Sum256(fmt.Append(nil, keys))))
}

// enqueueOrder makes the order wait for stock, with this sequence number, in the waitlist of its quotas.
func (a *Aggregate) enqueueOrder(order *Order, sequence int64) {
	key := ChoicesWaitlist
	if !order.hasPendingChoices() {
		key = a.getInventory().computeDemand(order.GetLineItems()).getWaitlistKey()
	}
	a.updateOrder(order, func() {
		order.State, order.Sequence, order.GroupKey = Waiting, sequence, ""
		if key.IsGroupKey() {
			order.GroupKey = key
		}
	})
}

// updateGroup adds the order to its group's count if sign is 1, and removes it if sign is -1.
func (a *Aggregate) updateGroup(order *Order, sign int) {
	if order.GroupKey == "" || !order.isWaitingForStock() {
		return
	}
	group, hasGroup := a.Groups[order.GroupKey]
	if !hasGroup && order.GroupKey != ChoicesWaitlist {
		group.Quotas = a.getInventory().computeDemand(order.GetLineItems()).listQuotaKeys()
	}
	group.OrderCount += sign
	a.Groups[order.GroupKey] = group
	if group.OrderCount <= 0 {
		delete(a.Groups, order.GroupKey)
	}
}

// rejectExcessGroups rejects the latest orders that are still waiting in a group beyond MaxWaitlistGroups.
func (a *Aggregate) rejectExcessGroups() {
	for _, order := range slices.Backward(a.dirtyOrders) {
		if len(a.Groups) <= MaxWaitlistGroups {
			return
		}
		_, isOldGroup := a.originalSale.Groups[order.GroupKey]
		if order.isWaitingForStock() && order.GroupKey != "" && order.GroupKey != ChoicesWaitlist && !isOldGroup {
			a.setState(order, Rejected, WaitlistFull)
			a.scheduleWakeup(a.Now) // The units that it reserved as a head are free for later orders.
		}
	}
}
