package sale

import (
	"math"
	"slices"
)

// Inventory indexes a sale's items and quotas. A quota's counts are the sum of its items' counts, which is exact
// because ReplaceDocument does not change the quotas of an item that has open or paid orders.
type Inventory struct {
	// Quotas lists the shared quotas and then the items' own, each in the document's order.
	Quotas []*QuotaState

	document    *Document
	quotasByKey map[QuotaKey]*QuotaState
	itemsByID   map[string]inventoryItem
}

type inventoryItem struct {
	*Item
	quotas []*QuotaState
}

// QuotaState is a shared quota or an item's own stock, with its counts.
type QuotaState struct {
	Quota
	Key    QuotaKey
	Counts UnitCounts

	sale *Sale
}

// NewInventory builds the index in time linear in the size of the document.
func (s *Sale) NewInventory() *Inventory {
	inventory := &Inventory{
		document:    s.Document,
		quotasByKey: make(map[QuotaKey]*QuotaState, len(s.Quotas)+len(s.Items)),
		itemsByID:   make(map[string]inventoryItem, len(s.Items)),
	}
	addQuota := func(key QuotaKey, quota Quota) {
		state := &QuotaState{Quota: quota, Key: key, sale: s}
		inventory.Quotas, inventory.quotasByKey[key] = append(inventory.Quotas, state), state
	}
	for _, quota := range s.Quotas {
		addQuota(NewSharedQuotaKey(quota.ID), quota)
	}
	for i := range s.Items {
		item := inventoryItem{Item: &s.Items[i]}
		if item.Stock != nil {
			addQuota(QuotaKey(item.ID), Quota{ID: item.ID, Name: item.Name, Stock: *item.Stock, Waves: item.Waves})
		}
		for _, key := range item.ListQuotaKeys() {
			quota := inventory.quotasByKey[key]
			quota.Counts = quota.Counts.addCounts(s.Counts[item.ID])
			item.quotas = append(item.quotas, quota)
		}
		inventory.itemsByID[item.ID] = item
	}
	return inventory
}

// FindQuota returns the quota with this key, or nil.
func (i *Inventory) FindQuota(key QuotaKey) *QuotaState { return i.quotasByKey[key] }

// FindItem returns the item with this id, or nil.
func (i *Inventory) FindItem(id string) *Item { return i.itemsByID[id].Item }

// ListItemQuotas returns the quotas from which one unit of the item takes one unit.
func (i *Inventory) ListItemQuotas(itemID string) []*QuotaState { return i.itemsByID[itemID].quotas }

// CountItemStock returns the minimum total stock among the item's quotas.
func (i *Inventory) CountItemStock(itemID string) int {
	return findMinimum(i.ListItemQuotas(itemID), (*QuotaState).CountTotalStock)
}

// CountItemReleased returns the minimum released stock among the item's quotas.
func (i *Inventory) CountItemReleased(itemID string) int {
	return findMinimum(i.ListItemQuotas(itemID), (*QuotaState).CountReleased)
}

// CountItemAvailable returns the minimum available stock among the item's quotas.
func (i *Inventory) CountItemAvailable(itemID string) int {
	return findMinimum(i.ListItemQuotas(itemID), (*QuotaState).CountAvailable)
}

func findMinimum(quotas []*QuotaState, countUnits func(*QuotaState) int) int {
	if len(quotas) == 0 {
		return 0
	}
	minimum := math.MaxInt
	for _, quota := range quotas {
		minimum = min(minimum, countUnits(quota))
	}
	return minimum
}

// GetProjectedCounts returns the expected Redis counters of every quota.
func (i *Inventory) GetProjectedCounts() map[QuotaKey]ProjectedCounts {
	counts := make(map[QuotaKey]ProjectedCounts, len(i.Quotas))
	for _, quota := range i.Quotas {
		counts[quota.Key] = ProjectedCounts{
			Taken: quota.Counts.CountAllocatedUnits(), Paid: quota.Counts.Paid, Waiting: quota.Counts.Waiting,
			Spare: quota.sale.SpareUnits[quota.Key],
		}
	}
	return counts
}

// CountReleased returns the stock released up to the sale's Clock, or up to ClosedAt if an operator closed the sale.
func (q *QuotaState) CountReleased() int {
	if !q.sale.ClosedAt.IsZero() {
		return q.CountReleasedAt(q.sale.ClosedAt)
	}
	return q.CountReleasedAt(q.sale.Clock)
}

// CountAvailable returns the number of released units that are not allocated to an order.
func (q *QuotaState) CountAvailable() int { return q.CountReleased() - q.Counts.CountAllocatedUnits() }

// countClaimable returns the number of available units that can be allocated without delaying a waiting order.
func (q *QuotaState) countClaimable() int {
	availableUnits := q.CountAvailable()
	return min(availableUnits, max(q.sale.SpareUnits[q.Key], availableUnits-q.Counts.Waiting))
}

func (q *QuotaState) hasWaitingOrders() bool { return q.Counts.Waiting > 0 }

func (q *QuotaState) isFullyPaid() bool { return q.Counts.Paid >= q.CountTotalStock() }

// checkAvailability returns the reason why units cannot be allocated now, or "".
func (q *QuotaState) checkAvailability(units int) Reason {
	switch claimable := q.countClaimable(); {
	case claimable >= units:
		return ""
	case claimable > 0:
		return InsufficientStock
	case !q.isFullyPaid():
		return AllHeld
	}
	return SoldOut
}

// checkFulfillable returns the reason why units cannot be supplied even if every unpaid unit is freed, or "". With
// waiting_list_after_sell_out, paid units can be freed too.
func (q *QuotaState) checkFulfillable(units int) Reason {
	supply := q.CountTotalStock()
	if !q.sale.WaitingListAfterSellOut {
		supply -= q.Counts.Paid
	}
	switch {
	case supply <= 0:
		return SoldOut
	case supply < units:
		return InsufficientStock
	}
	return ""
}

// rejection is the reason for which a request is rejected, and the first item that caused it. The zero value accepts.
type rejection struct {
	reason Reason
	itemID string
	limit  Limit
}

// demand has one entry for each quota of each line item, in line item order.
type demand []demandEntry

type demandEntry struct {
	itemID string
	// quota is nil if the item is not in the sale.
	quota *QuotaState
	// units includes what the earlier line items take from the same quota.
	units int
}

// computeDemand is small enough to be inlined, so that a short demand is allocated on the caller's stack.
func (i *Inventory) computeDemand(lineItems []LineItem) demand {
	return i.appendDemand(make(demand, 0, 8), lineItems)
}

func (i *Inventory) appendDemand(entries demand, lineItems []LineItem) demand {
	for _, lineItem := range lineItems {
		quotas := i.ListItemQuotas(lineItem.Item)
		if len(quotas) == 0 {
			entries = append(entries, demandEntry{itemID: lineItem.Item})
		}
		for _, quota := range quotas {
			entries = append(entries, demandEntry{lineItem.Item, quota, entries.countUnits(quota) + lineItem.Quantity})
		}
	}
	return entries
}

// countUnits returns the total demand on quota.
func (d demand) countUnits(quota *QuotaState) int {
	for _, entry := range slices.Backward(d) {
		if entry.quota == quota {
			return entry.units
		}
	}
	return 0
}

func (d demand) containsQuota(isMatch func(*QuotaState) bool) bool {
	return slices.ContainsFunc(d, func(entry demandEntry) bool { return entry.quota != nil && isMatch(entry.quota) })
}

// shortageSeverity orders the reasons by which one item can be short in several quotas.
var shortageSeverity = map[Reason]int{InsufficientStock: 1, AllHeld: 2, SoldOut: 3}

// findShortage returns the first item for which check fails, with the most severe reason among that item's quotas.
func (d demand) findShortage(checkQuota func(quota *QuotaState, units int) Reason) (shortage rejection) {
	for _, entry := range d {
		if shortage.reason != "" && entry.itemID != shortage.itemID {
			break
		}
		if entry.quota == nil {
			return rejection{reason: NotFound, itemID: entry.itemID}
		}
		reason := checkQuota(entry.quota, entry.units)
		if reason != "" && (shortage.reason == "" || shortageSeverity[reason] > shortageSeverity[shortage.reason]) {
			shortage = rejection{reason: reason, itemID: entry.itemID}
		}
	}
	return shortage
}
