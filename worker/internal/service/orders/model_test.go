package orders_test

import (
	"cmp"
	"slices"
	"time"

	"seckill/worker/internal/domain/sale"
)

// referenceModel is a naive implementation of a sale: one list of orders, recounted for every decision. It uses the
// types of package sale only as data.
type referenceModel struct {
	document      sale.Document
	isDrawPending bool
	isClosed      bool
	couponUses    int
	// orders is sorted by waitlist sequence.
	orders []*modelOrder
	// spareUnits has, by quota, the free units that the last transaction's waiting orders did not take or reserve.
	spareUnits map[string]int
}

type cart []sale.ItemQuantity

func (c cart) countUnits(isMatch func(item string) bool) (units int) {
	for _, lineItem := range c {
		if isMatch(lineItem.Item) {
			units += lineItem.Quantity
		}
	}
	return units
}

func (c cart) countItemUnits(id string) int {
	return c.countUnits(func(item string) bool { return item == id })
}

type modelOrder struct {
	id             sale.OrderID
	buyer, presale string
	// cart has the unrefunded units. It is the first of choices while those are pending.
	cart    cart
	choices []cart
	// listPrice is that of the cart before any refund.
	listPrice                                        int64
	state                                            sale.State
	hasCoupon, isAssured, isLapsed, isCouponOptional bool
}

func (order *modelOrder) hasStock() bool {
	return order.isAssured || order.state == sale.Held || order.state == sale.Paid
}

func (order *modelOrder) isOpen() bool {
	return order.state == sale.Held || order.state == sale.Waiting
}

func (order *modelOrder) isPaid() bool { return order.state == sale.Paid }

func (order *modelOrder) isWaitingForStock() bool {
	return order.state == sale.Waiting && !order.isAssured
}

func (order *modelOrder) setFinalState(state sale.State) {
	order.state, order.isAssured, order.choices = state, false, nil
}

func (order *modelOrder) setCart(selected cart) {
	order.cart, order.listPrice = slices.Clone(selected), 0
	for _, lineItem := range selected {
		order.listPrice += prices[lineItem.Item] * int64(lineItem.Quantity)
	}
}

func (m *referenceModel) getItem(id string) sale.Item {
	return m.document.Items[slices.Index(items, id)]
}

func (m *referenceModel) isMainItem(id string) bool { return len(m.getItem(id).Requires) == 0 }

func (m *referenceModel) getItemLimit(id string) int {
	return cmp.Or(m.getItem(id).LimitPerBuyer, m.document.LimitPerBuyer)
}

func (m *referenceModel) hasWaitlist() bool {
	return m.document.WaitingList || !m.document.DrawAt.IsZero()
}

func (m *referenceModel) isInPresale() bool { return m.document.OpensAt.After(time.Now()) }

// listItemQuotas names an item's own stock by the item's id, which no shared quota in these tests has.
func (m *referenceModel) listItemQuotas(id string) []string {
	item := m.getItem(id)
	if item.Stock == nil {
		return item.Quotas
	}
	return append(slices.Clone(item.Quotas), id)
}

func (m *referenceModel) listCartQuotas(c cart) (quotas []string) {
	for _, lineItem := range c {
		quotas = append(quotas, m.listItemQuotas(lineItem.Item)...)
	}
	slices.Sort(quotas)
	return slices.Compact(quotas)
}

func (m *referenceModel) listQuotas() []string {
	var allItems cart
	for _, id := range items {
		allItems = append(allItems, sale.ItemQuantity{Item: id})
	}
	return m.listCartQuotas(allItems)
}

func (m *referenceModel) countDemand(c cart, quota string) int {
	return c.countUnits(func(item string) bool { return slices.Contains(m.listItemQuotas(item), quota) })
}

func (m *referenceModel) countStock(quota string) (released, total int) {
	var waves []sale.Wave
	if index := slices.Index(sharedQuotas, quota); index >= 0 {
		released, waves = m.document.Quotas[index].Stock, m.document.Quotas[index].Waves
	} else if item := m.getItem(quota); item.Stock != nil {
		released, waves = *item.Stock, item.Waves
	}
	total = released
	for _, wave := range waves {
		total += wave.Stock
		if wave.At.Before(time.Now()) {
			released += wave.Stock
		}
	}
	return released, total
}

// mergeCarts returns the line items of the orders that match.
func (m *referenceModel) mergeCarts(match func(*modelOrder) bool) (merged cart) {
	for _, order := range m.orders {
		if match(order) {
			merged = append(merged, order.cart...)
		}
	}
	return merged
}

func (m *referenceModel) countOrders(isMatch func(*modelOrder) bool) (orderCount int) {
	for _, order := range m.orders {
		if isMatch(order) {
			orderCount++
		}
	}
	return orderCount
}

func (m *referenceModel) countFreeUnits(quota string) int {
	released, _ := m.countStock(quota)
	return released - m.countDemand(m.mergeCarts((*modelOrder).hasStock), quota)
}

func (m *referenceModel) countWaitingUnits(quota string) int {
	return m.countDemand(m.mergeCarts((*modelOrder).isWaitingForStock), quota)
}

func (m *referenceModel) countUnsoldUnits(quota string) int {
	_, total := m.countStock(quota)
	return total - m.countDemand(m.mergeCarts((*modelOrder).isPaid), quota)
}

// countSupply returns the units that a waiting order can still get.
func (m *referenceModel) countSupply(quota string) int {
	if _, total := m.countStock(quota); m.document.WaitingListAfterSellOut {
		return total
	}
	return m.countUnsoldUnits(quota)
}

// countClaimableUnits returns the units that a new order can take without delaying a waiting one.
func (m *referenceModel) countClaimableUnits(quota string) int {
	freeUnits := m.countFreeUnits(quota)
	return min(freeUnits, max(m.spareUnits[quota], freeUnits-m.countWaitingUnits(quota)))
}

// canCover reports whether countUnits is at least the cart's demand for each of its quotas.
func (m *referenceModel) canCover(c cart, countUnits func(quota string) int) bool {
	return !slices.ContainsFunc(m.listCartQuotas(c), func(quota string) bool {
		return countUnits(quota) < m.countDemand(c, quota)
	})
}

func (m *referenceModel) mergeBuyerCarts(buyer string) cart {
	return m.mergeCarts(func(order *modelOrder) bool { return order.buyer == buyer && (order.isOpen() || order.isPaid()) })
}

func (m *referenceModel) hasOpenOrder(buyer string) bool {
	return m.countOrders(func(order *modelOrder) bool { return order.buyer == buyer && order.isOpen() }) > 0
}

// checkCart returns the rejection for the first line item that the buyer's limits or its requirement do not allow.
func (m *referenceModel) checkCart(buyer string, c cart) string {
	paid := m.mergeCarts(func(order *modelOrder) bool { return order.buyer == buyer && order.isPaid() })
	for i, lineItem := range c {
		id, owned := lineItem.Item, slices.Concat(m.mergeBuyerCarts(buyer), c[:i+1])
		isRequired := func(item string) bool { return slices.Contains(m.getItem(id).Requires, item) }
		switch {
		case owned.countItemUnits(id) > m.getItemLimit(id),
			m.isMainItem(id) && owned.countUnits(m.isMainItem) > m.document.LimitPerBuyer:
			return "limit_per_buyer:" + id
		case !m.isMainItem(id) && slices.Concat(paid, c).countUnits(isRequired) == 0:
			return "requirement_not_met:" + id
		}
	}
	return ""
}

func (m *referenceModel) checkBuyer(buyer string, alternatives []cart) (rejection string) {
	lapsedCount := m.countOrders(func(order *modelOrder) bool { return order.buyer == buyer && order.isLapsed })
	unpaidCount := m.countOrders(func(order *modelOrder) bool {
		return order.buyer == buyer && !order.isOpen() && !order.isPaid()
	})
	switch {
	case lapsedCount >= 2:
		return "max_lapsed_holds"
	case unpaidCount >= sale.MaxUnpaidOrders:
		return "max_unpaid_orders"
	}
	for _, alternative := range alternatives {
		rejection = cmp.Or(rejection, m.checkCart(buyer, alternative))
	}
	return rejection
}

// checkStock returns the rejection for the first item that can be neither reserved nor waited for.
func (m *referenceModel) checkStock(c cart) string {
	for i, lineItem := range c {
		codes := map[string]bool{}
		for _, quota := range m.listItemQuotas(lineItem.Item) {
			units, claimableUnits := m.countDemand(c[:i+1], quota), m.countClaimableUnits(quota)
			switch {
			case claimableUnits >= units, m.hasWaitlist() && m.countSupply(quota) >= units:
			case m.countSupply(quota) == 0:
				codes["sold_out"] = true
			case m.hasWaitlist() || claimableUnits > 0:
				codes["insufficient_stock"] = true
			default:
				codes["all_held"] = true
			}
		}
		for _, code := range []string{"sold_out", "all_held", "insufficient_stock"} {
			if codes[code] {
				return code + ":" + lineItem.Item
			}
		}
	}
	return ""
}

func (m *referenceModel) canStockAny(alternatives []cart) bool {
	return slices.ContainsFunc(alternatives, func(c cart) bool { return m.checkStock(c) == "" })
}

// selectPresale returns the first open presale among ids whose cap allows the cart, or "".
func (m *referenceModel) selectPresale(ids []string, c cart) string {
	for _, presale := range m.document.Presales {
		ordered := m.mergeCarts(func(order *modelOrder) bool {
			return order.presale == presale.ID && (order.isOpen() || order.isPaid())
		})
		isWithinCap := presale.MaxUnits == 0 || slices.Concat(ordered, c).countUnits(m.isMainItem) <= presale.MaxUnits
		if slices.Contains(ids, presale.ID) && presale.OpensAt.Before(time.Now()) && isWithinCap {
			return presale.ID
		}
	}
	return ""
}

// predictOutcome returns the expected outcome of a reservation when no claim is in flight.
func (m *referenceModel) predictOutcome(buyer string, alternatives []cart, presales []string) string {
	switch {
	case m.hasOpenOrder(buyer):
		return "open order"
	case m.isClosed:
		return "closed"
	case m.isInPresale() && m.selectPresale(presales, alternatives[0]) == "":
		return "not_open"
	case m.checkBuyer(buyer, alternatives) != "":
		return m.checkBuyer(buyer, alternatives)
	case m.canStockAny(alternatives):
		return "queued"
	}
	return m.checkStock(alternatives[0])
}

func (m *referenceModel) findOrder(id sale.OrderID) *modelOrder {
	for _, order := range m.orders {
		if order.id == id {
			return order
		}
	}
	return nil
}

// getPosition returns the 1-based position of order in its waitlist.
func (m *referenceModel) getPosition(order *modelOrder) (position int) {
	for _, otherOrder := range m.orders {
		isSameWaitlist := otherOrder.isAssured == order.isAssured &&
			(order.isAssured || m.getGroup(otherOrder.cart) == m.getGroup(order.cart))
		if otherOrder.state == sale.Waiting && isSameWaitlist {
			position++
		}
		if otherOrder == order {
			break
		}
	}
	return position
}
