package sale

import "slices"

// OrderCounts is the result of recounting a sale from its order rows.
type OrderCounts struct {
	BuyerMaximums BuyerMaximums
	// UnsequencedCount and DuplicateSequenceCount count the waiting orders with a missing or duplicate Sequence.
	UnsequencedCount, DuplicateSequenceCount int
	// Coupons lists only the coupons whose counts are inconsistent.
	Coupons []CouponUsage

	inventory    *Inventory
	orderCount   int
	maxVersion   int64
	itemCounts   map[string]UnitCounts
	presaleUnits map[string]int
	groupSizes   map[WaitlistKey]int

	pendingChoiceCount int
}

// NewOrderCounts returns the counts of no orders.
func NewOrderCounts(currentSale *Sale) *OrderCounts {
	return &OrderCounts{
		inventory: currentSale.NewInventory(), itemCounts: map[string]UnitCounts{}, presaleUnits: map[string]int{},
		groupSizes: map[WaitlistKey]int{}, BuyerMaximums: BuyerMaximums{ItemUnits: map[string]int{}},
	}
}

// AddBuyerOrders counts all orders of one buyer.
func (c *OrderCounts) AddBuyerOrders(orders []Order) {
	var lineItems []LineItem
	var choices [][]LineItem
	for i := range orders {
		order := &orders[i]
		c.orderCount++
		c.maxVersion = max(c.maxVersion, order.Version)
		if !order.State.IsOpen() && order.State != Paid {
			continue
		}
		if order.hasPendingChoices() {
			choices = order.Details.Choices
			c.pendingChoiceCount++
		} else {
			lineItems = append(lineItems, order.GetLineItems()...)
		}
		for itemID, counts := range order.iterateUnitCounts(1) {
			c.itemCounts[itemID] = c.itemCounts[itemID].addCounts(counts)
		}
		if order.GroupKey != "" {
			c.groupSizes[order.GroupKey]++
		}
		if presale := order.GetDetails().Presale; presale != "" {
			c.presaleUnits[presale] += c.inventory.countMainUnits(order.GetLineItems())
		}
	}
	c.updateMaximums(lineItems)
	for _, choice := range choices { // Any of them can be granted.
		c.updateMaximums(slices.Concat(lineItems, choice))
	}
}

func (c *OrderCounts) updateMaximums(lineItems []LineItem) {
	maximums := &c.BuyerMaximums
	maximums.MainUnits = max(maximums.MainUnits, c.inventory.countMainUnits(lineItems))
	for _, lineItem := range lineItems {
		maximums.ItemUnits[lineItem.Item] = max(maximums.ItemUnits[lineItem.Item], countItemUnits(lineItems, lineItem.Item))
	}
}

// CouponUsage has a coupon's limit (Uses), its counter (Used) and the number of orders that use it.
type CouponUsage struct {
	Code       string
	Uses, Used int
	OrderCount int `db:"orders"`
}
