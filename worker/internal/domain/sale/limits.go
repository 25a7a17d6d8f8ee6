package sale

import (
	"cmp"
	"fmt"
	"slices"
)

// Limit names one of the per-buyer limits. The values are public.
type Limit string

// The limits that a LimitReached error can name.
const (
	UnitLimit        Limit = "limit_per_buyer"
	LapsedHoldLimit  Limit = "max_lapsed_holds"
	UnpaidOrderLimit Limit = "max_unpaid_orders"
)

// GetItemLimit returns the maximum units of item for one buyer. An item that is not an add-on also counts toward the
// sale's limit_per_buyer.
func (d *Document) GetItemLimit(item *Item) int { return cmp.Or(item.LimitPerBuyer, d.LimitPerBuyer) }

// buyerUsage aggregates one buyer's orders.
type buyerUsage struct {
	openOrder *Order
	// lineItems are those of the open and paid orders, and paidLineItems those of the paid ones.
	lineItems, paidLineItems []LineItem
	lapsedCount              int
	unpaidCount              int   // orders that ended without a payment, lapsed or not
	lastAttempt              int64 // highest Attempt among the orders that have ended
}

func (a *Aggregate) getBuyerUsage(buyer string) buyerUsage {
	var usage buyerUsage
	for _, order := range a.ordersByBuyer[buyer] {
		switch {
		case order.hasPendingChoices() && order.State.IsOpen():
			usage.openOrder = order
			usage.lineItems = append(usage.lineItems, slices.Concat(order.Details.Choices...)...)
		case order.State.IsOpen():
			usage.openOrder = order
			usage.lineItems = append(usage.lineItems, order.GetLineItems()...)
		case order.State == Paid:
			usage.lineItems = append(usage.lineItems, order.GetLineItems()...)
			usage.paidLineItems = append(usage.paidLineItems, order.GetLineItems()...)
		default:
			usage.unpaidCount++
		}
		if order.IsLapsed() {
			usage.lapsedCount++
		}
		if !order.State.IsOpen() {
			usage.lastAttempt = max(usage.lastAttempt, order.Attempt)
		}
	}
	return usage
}

// checkOrderCounts rejects a buyer who has too many lapsed holds or unpaid orders.
func (a *Aggregate) checkOrderCounts(usage buyerUsage) rejection {
	switch {
	case usage.lapsedCount >= a.MaxLapsedHolds:
		return rejection{reason: LimitReached, limit: LapsedHoldLimit}
	case usage.unpaidCount >= MaxUnpaidOrders:
		return rejection{reason: LimitReached, limit: UnpaidOrderLimit}
	}
	return rejection{}
}

// checkRequestShape rejects line items that the document does not allow for any buyer. The edge checks the same, so
// this fails only after an edit.
func (i *Inventory) checkRequestShape(lineItems []LineItem) rejection {
	for index, lineItem := range lineItems {
		switch item := i.FindItem(lineItem.Item); {
		case item == nil:
			return rejection{reason: NotFound, itemID: lineItem.Item}
		case index >= i.document.GetMaxLineItems(), lineItem.Quantity < item.MinQuantity:
			return rejection{reason: InvalidRequest, itemID: lineItem.Item}
		}
	}
	return rejection{}
}

// checkBuyerRules rejects the first of lineItems that exceeds a unit limit or lacks the item that it requires.
func (i *Inventory) checkBuyerRules(usage buyerUsage, lineItems []LineItem) rejection {
	mainUnits := i.countMainUnits(usage.lineItems)
	for _, lineItem := range lineItems {
		item := i.FindItem(lineItem.Item)
		if item == nil {
			return rejection{reason: NotFound, itemID: lineItem.Item}
		}
		if !item.IsAddOn() {
			mainUnits += lineItem.Quantity
		}
		isPresent := func(id string) bool { return countItemUnits(lineItems, id)+countItemUnits(usage.paidLineItems, id) > 0 }
		switch {
		case !item.IsAddOn() && mainUnits > i.document.LimitPerBuyer,
			countItemUnits(usage.lineItems, item.ID)+lineItem.Quantity > i.document.GetItemLimit(item):
			return rejection{reason: LimitReached, itemID: item.ID, limit: UnitLimit}
		case item.IsAddOn() && !slices.ContainsFunc(item.Requires, isPresent):
			return rejection{reason: RequirementNotMet, itemID: item.ID}
		}
	}
	return rejection{}
}

// countMainUnits returns the unrefunded units of the line items that are not add-ons.
func (i *Inventory) countMainUnits(lineItems []LineItem) (units int) {
	for _, lineItem := range lineItems {
		if item := i.FindItem(lineItem.Item); item == nil || !item.IsAddOn() {
			units += lineItem.countRemaining()
		}
	}
	return units
}

func countItemUnits(lineItems []LineItem, itemID string) (units int) {
	for _, lineItem := range lineItems {
		if lineItem.Item == itemID {
			units += lineItem.countRemaining()
		}
	}
	return units
}

// BuyerMaximums holds the most units that any one buyer has in open and paid orders.
type BuyerMaximums struct {
	// MainUnits does not count add-ons.
	MainUnits int
	ItemUnits map[string]int
}

// listViolations describes each limit of doc that a buyer exceeds.
func (m BuyerMaximums) listViolations(doc *Document) (violations []string) {
	if m.MainUnits > doc.LimitPerBuyer {
		violations = append(violations,
			fmt.Sprintf("a buyer has %d units, over limit_per_buyer (%d)", m.MainUnits, doc.LimitPerBuyer))
	}
	for index := range doc.Items {
		item := &doc.Items[index]
		units, limit := m.ItemUnits[item.ID], doc.GetItemLimit(item)
		if units > limit && (item.LimitPerBuyer > 0 || item.IsAddOn()) {
			violations = append(violations,
				fmt.Sprintf("a buyer has %d units of item %s, over its limit_per_buyer (%d)", units, item.ID, limit))
		}
	}
	return violations
}

// HasLowerLimits reports whether doc lowers a unit limit, in which case ReplaceDocument needs the BuyerMaximums.
func (a *Aggregate) HasLowerLimits(doc *Document) bool {
	return doc.LimitPerBuyer < a.LimitPerBuyer || slices.ContainsFunc(doc.Items, func(item Item) bool {
		currentItem := a.getInventory().FindItem(item.ID)
		return currentItem != nil && doc.GetItemLimit(&item) < a.GetItemLimit(currentItem)
	})
}
