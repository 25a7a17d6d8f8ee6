package sale

import (
	"maps"
	"time"
)

// Aggregate is the part of a sale that one transaction operates on. The MySQL store loads it under the sale's row lock,
// calls its methods, and stores the result of CollectChanges.
type Aggregate struct {
	*Sale
	Now time.Time

	originalSale     Sale
	totalCounts      UnitCounts // of all items
	inventory        *Inventory // built on first use
	orders           map[OrderID]*Order
	ordersByBuyer    map[string][]*Order
	coupons          map[string]*Coupon
	rejectedPayments map[Payment]bool
	// paymentsConfirmedUntil is zero if no admin process has ever run.
	paymentsConfirmedUntil time.Time

	dirtyOrders         []*Order
	dirtyCoupons        map[*Coupon]bool
	newRejectedPayments []Payment
}

// Payment identifies one payment attempt for one order.
type Payment struct {
	Order     OrderID
	Reference string
}

// NewAggregate returns an aggregate that operates on a copy of s.
func NewAggregate(s Sale, now time.Time) *Aggregate {
	a := &Aggregate{
		Sale: &s, Now: now, originalSale: s,
		orders: map[OrderID]*Order{}, ordersByBuyer: map[string][]*Order{},
		coupons: map[string]*Coupon{}, rejectedPayments: map[Payment]bool{},
		dirtyCoupons: map[*Coupon]bool{},
	}
	a.Counts, a.totalCounts = copyMap(s.Counts), s.SumCounts()
	a.Groups, a.SpareUnits, a.PresaleUnits = copyMap(s.Groups), copyMap(s.SpareUnits), copyMap(s.PresaleUnits)
	a.Clock = getLaterTime(a.Clock, now)
	a.discardStaleSpareUnits()
	return a
}

// copyMap is maps.Clone, except that the copy of a nil map is writable.
func copyMap[K comparable, V any](source map[K]V) map[K]V {
	target := make(map[K]V, len(source))
	maps.Copy(target, source)
	return target
}

// getInventory returns the inventory of the current document. updateCounts keeps its counts current.
func (a *Aggregate) getInventory() *Inventory {
	if a.inventory == nil || a.inventory.document != a.Document {
		a.inventory = a.NewInventory()
	}
	return a.inventory
}

// LoadOrders adds stored orders and returns the aggregate's instances of them. All orders of a buyer must be loaded
// before a method checks that buyer's limits.
func (a *Aggregate) LoadOrders(orders []Order) []*Order {
	a.preallocateMaps(len(orders))
	loadedOrders := make([]*Order, len(orders))
	for i := range orders {
		loadedOrders[i] = a.orders[orders[i].ID]
		if loadedOrders[i] == nil {
			loadedOrders[i] = &orders[i]
			a.indexOrder(loadedOrders[i])
		}
	}
	return loadedOrders
}

// LoadCoupons adds the stored coupons that the claims and the loaded orders reference.
func (a *Aggregate) LoadCoupons(coupons []Coupon) {
	for i := range coupons {
		if a.coupons[coupons[i].Code] == nil {
			a.coupons[coupons[i].Code] = &coupons[i]
		}
	}
}

// LoadRejectedPayments adds the previously rejected payments of the orders passed to PayOrder.
func (a *Aggregate) LoadRejectedPayments(payments []Payment) {
	for _, payment := range payments {
		a.rejectedPayments[payment] = true
	}
}

// preallocateMaps sizes the empty maps for orderCount orders, to avoid rehashing during a large batch.
func (a *Aggregate) preallocateMaps(orderCount int) {
	if len(a.orders) == 0 && orderCount > 0 {
		a.orders, a.ordersByBuyer = make(map[OrderID]*Order, orderCount), make(map[string][]*Order, orderCount)
	}
}

func (a *Aggregate) indexOrder(order *Order) {
	a.orders[order.ID] = order
	a.ordersByBuyer[order.Buyer] = append(a.ordersByBuyer[order.Buyer], order)
}

// updateOrder runs every change to an order's state, waitlist or quantities, which keeps the counts consistent with
// the orders.
func (a *Aggregate) updateOrder(order *Order, applyChange func()) {
	a.updateCounts(order, -1)
	applyChange()
	a.updateCounts(order, +1)
	a.markDirty(order)
}

func (a *Aggregate) setState(order *Order, state State, reason Reason) {
	a.updateOrder(order, func() { order.State, order.Reason, order.Assured, order.GroupKey = state, reason, false, "" })
}

// markAssured allocates an order's units to it while it waits in CheckoutWaitlist.
func (a *Aggregate) markAssured(order *Order) {
	a.updateOrder(order, func() { order.State, order.Assured, order.GroupKey = Waiting, true, "" })
}

func (a *Aggregate) rejectOrder(order *Order, cause rejection) {
	if cause.itemID != "" && (len(order.GetLineItems()) > 1 || order.hasPendingChoices()) {
		order.editDetails().RejectedItem = cause.itemID
	}
	a.setState(order, Rejected, cause.reason)
}

// updateCounts adds the order to every count if sign is 1, and removes it if sign is -1.
func (a *Aggregate) updateCounts(order *Order, sign int) {
	if order.State != Waiting && order.State != Held && order.State != Paid {
		return
	}
	for itemID, delta := range order.iterateUnitCounts(sign) {
		a.Counts[itemID], a.totalCounts = a.Counts[itemID].addCounts(delta), a.totalCounts.addCounts(delta)
		if a.inventory != nil {
			for _, quota := range a.inventory.ListItemQuotas(itemID) {
				quota.Counts = quota.Counts.addCounts(delta)
			}
		}
	}
	a.updateGroup(order, sign)
	if order.hasPendingChoices() {
		a.PendingChoiceCount += sign
	}
	if order.Details != nil && order.Details.Presale != "" {
		a.PresaleUnits[order.Details.Presale] += sign * a.getInventory().countMainUnits(order.GetLineItems())
	}
	if coupon := a.coupons[order.getEffectiveCoupon()]; coupon != nil && (order.State != Waiting || order.Assured) {
		coupon.Used += sign
		a.dirtyCoupons[coupon] = true
	}
}

func (a *Aggregate) markDirty(order *Order) {
	order.UpdatedAt = a.Now
	if !order.isDirty {
		order.isDirty = true
		a.dirtyOrders = append(a.dirtyOrders, order)
	}
}

// scheduleWakeup lowers DueAt to at, unless DueAt is already earlier.
func (a *Aggregate) scheduleWakeup(timestamp time.Time) {
	timestamp = timestamp.Add(time.Millisecond - 1).Truncate(time.Millisecond) // MySQL stores milliseconds
	if a.DueAt.IsZero() || timestamp.Before(a.DueAt) {
		a.DueAt = timestamp
	}
}

// Changes is the effect of one transaction on a sale.
type Changes struct {
	// Sale is the state after the transaction.
	Sale *Sale
	// PreviousVersion is the sale's version before the transaction. Orders have the consecutive versions after it.
	PreviousVersion int64
	Orders          []*Order
	// Added and Updated partition Orders into new and previously stored orders.
	Added, Updated []*Order
	// Items has the ids of the items whose counts changed.
	Items            []string
	Coupons          []*Coupon
	RejectedPayments []Payment
	IsEdited         bool
	// IsEmpty is true if there is nothing to store.
	IsEmpty bool
}

// CollectChanges assigns the sale's next version to each changed order. The aggregate must not be used afterwards.
func (a *Aggregate) CollectChanges() Changes {
	if len(a.dirtyOrders) == 0 && a.Revision == a.originalSale.Revision &&
		!maps.Equal(a.SpareUnits, a.originalSale.SpareUnits) {
		a.Revision++ // Redis is updated only for a new version or revision.
	}
	changes := Changes{
		Sale: a.Sale, PreviousVersion: a.Version, Orders: a.dirtyOrders,
		RejectedPayments: a.newRejectedPayments, IsEdited: a.Revision != a.originalSale.Revision,
	}
	for _, order := range a.dirtyOrders {
		if order.Version == 0 {
			changes.Added = append(changes.Added, order)
		} else {
			changes.Updated = append(changes.Updated, order)
		}
		a.Version++
		order.Version, order.isDirty = a.Version, false
	}
	for itemID, count := range a.Counts {
		if count != a.originalSale.Counts[itemID] {
			changes.Items = append(changes.Items, itemID)
		}
	}
	for coupon := range a.dirtyCoupons {
		changes.Coupons = append(changes.Coupons, coupon)
	}
	changes.IsEmpty = len(changes.Orders) == 0 && len(changes.RejectedPayments) == 0 && !changes.IsEdited &&
		a.DueAt.Equal(a.originalSale.DueAt) && a.Draw == a.originalSale.Draw
	return changes
}
