package orders_test

import (
	"slices"
	"strings"

	"seckill/worker/internal/domain/sale"
)

// applyCouponLimit removes an exhausted optional coupon from order, and reports whether a required one is exhausted.
func (m *referenceModel) applyCouponLimit(order *modelOrder) bool {
	if order.isCouponOptional && m.isCouponExhausted(order) {
		order.hasCoupon = false
	}
	return m.isCouponExhausted(order)
}

func (m *referenceModel) isCouponExhausted(order *modelOrder) bool {
	useCount := m.countOrders(func(otherOrder *modelOrder) bool { return otherOrder.hasCoupon && otherOrder.hasStock() })
	return order.hasCoupon && useCount >= m.couponUses
}

func newCart(lineItems []sale.LineItem) (c cart) {
	for _, lineItem := range lineItems {
		c = append(c, sale.ItemQuantity{Item: lineItem.Item, Quantity: lineItem.Quantity - lineItem.RefundedQuantity})
	}
	return c
}

func (m *referenceModel) commitClaim(claim sale.Claim) {
	if m.findOrder(claim.ID) != nil {
		return
	}
	order := &modelOrder{
		id: claim.ID, buyer: claim.Buyer, state: sale.Waiting,
		hasCoupon: claim.Coupon != "", isCouponOptional: claim.CouponOptional,
	}
	order.setCart(newCart(claim.LineItems))
	for _, choice := range claim.Choices {
		order.choices = append(order.choices, newCart(choice))
	}
	alternatives := append([]cart{order.cart}, order.choices...)
	if m.isInPresale() {
		order.presale = m.selectPresale(claim.Presales, order.cart)
	}
	mayDelayOthers := m.countOrders(func(otherOrder *modelOrder) bool { return otherOrder.choices != nil }) > 0 ||
		slices.ContainsFunc(m.listCartQuotas(order.cart), func(quota string) bool { return m.countWaitingUnits(quota) > 0 })
	switch {
	case m.isInPresale() && order.presale == "",
		m.hasOpenOrder(order.buyer), m.checkBuyer(order.buyer, alternatives) != "",
		!m.isDrawPending && !m.canStockAny(alternatives), m.applyCouponLimit(order):
		order.setFinalState(sale.Rejected)
	case m.isDrawPending || !m.canCover(order.cart, m.countClaimableUnits):
	case mayDelayOthers || order.choices != nil:
		m.consumeSpareUnits(order.cart)
	default:
		order.isAssured = true
		if m.countOrders(func(otherOrder *modelOrder) bool { return otherOrder.isAssured }) == 0 {
			m.grantHold(order)
		}
	}
	m.orders = append(m.orders, order)
}

func (m *referenceModel) consumeSpareUnits(c cart) {
	for quota := range m.spareUnits {
		m.spareUnits[quota] -= m.countDemand(c, quota)
	}
}

func (m *referenceModel) grantHold(order *modelOrder) {
	holdCount := m.countOrders(func(order *modelOrder) bool { return order.state == sale.Held })
	if m.document.MaxOpenHolds == 0 || holdCount < m.document.MaxOpenHolds {
		order.state, order.isAssured = sale.Held, false
	}
}

// advanceWaitlists is the last step of every transaction.
func (m *referenceModel) advanceWaitlists() {
	m.spareUnits = map[string]int{}
	for _, order := range m.orders {
		if m.isClosed && order.isWaitingForStock() {
			order.setFinalState(sale.Rejected)
		}
	}
	if !m.isDrawPending {
		m.allocateStock()
	}
	for _, order := range m.orders {
		if order.isAssured {
			m.grantHold(order)
		}
	}
}

func (m *referenceModel) getGroup(c cart) string { return strings.Join(m.listCartQuotas(c), " ") }

// allocateStock applies the "group heads" policy.
func (m *referenceModel) allocateStock() {
	isBlocked, reservedUnits, isActive := map[string]bool{}, map[string]int{}, map[string]bool{}
	// A group is examined only if one of its quotas has a free unit or can supply none.
	for _, quota := range m.listQuotas() {
		isActive[quota] = m.countFreeUnits(quota) > 0 || m.countSupply(quota) == 0
	}
	canAllocate := func(c cart) bool {
		return !isBlocked[m.getGroup(c)] &&
			m.canCover(c, func(quota string) int { return m.countFreeUnits(quota) - reservedUnits[quota] })
	}
	for _, order := range m.orders {
		if order.choices != nil {
			m.selectChoice(order, canAllocate)
		}
		quotas := m.listCartQuotas(order.cart)
		switch {
		case !order.isWaitingForStock() || isBlocked[m.getGroup(order.cart)]:
		case !slices.ContainsFunc(quotas, func(quota string) bool { return isActive[quota] }):
		case !m.canCover(order.cart, m.countSupply), canAllocate(order.cart) && m.applyCouponLimit(order):
			order.setFinalState(sale.Rejected)
		case canAllocate(order.cart):
			order.isAssured = true
		default:
			isBlocked[m.getGroup(order.cart)] = true
			m.reserveUnits(order.cart, reservedUnits)
		}
	}
	for _, quota := range m.listQuotas() {
		if m.countWaitingUnits(quota) > 0 && !isBlocked[quota] {
			m.spareUnits[quota] = m.countFreeUnits(quota) - reservedUnits[quota]
		}
	}
}

func (m *referenceModel) reserveUnits(head cart, reservedUnits map[string]int) {
	quotas := m.listCartQuotas(head)
	if slices.ContainsFunc(quotas, func(quota string) bool { return m.countUnsoldUnits(quota) == 0 }) {
		return
	}
	for _, quota := range quotas {
		if _, hasEarlierHead := reservedUnits[quota]; !hasEarlierHead {
			reservedUnits[quota] = min(m.countFreeUnits(quota), m.countDemand(head, quota))
		}
	}
}

func (m *referenceModel) selectChoice(order *modelOrder, canAllocate func(cart) bool) {
	index := slices.IndexFunc(order.choices, canAllocate)
	if index < 0 {
		index = slices.IndexFunc(order.choices, func(c cart) bool { return m.canCover(c, m.countSupply) })
	}
	if index < 0 {
		order.setFinalState(sale.Rejected)
		return
	}
	order.setCart(order.choices[index])
	order.choices = nil
}

func (m *referenceModel) canPayLate(order *modelOrder) bool {
	isGroupWaiting := m.countOrders(func(other *modelOrder) bool {
		return other.isWaitingForStock() && m.getGroup(other.cart) == m.getGroup(order.cart)
	}) > 0
	countUnits := m.countClaimableUnits
	if isGroupWaiting {
		countUnits = func(quota string) int { return m.countFreeUnits(quota) - m.countWaitingUnits(quota) }
	}
	return m.checkCart(order.buyer, order.cart) == "" && m.canCover(order.cart, countUnits) &&
		!m.isCouponExhausted(order) && (!m.isInPresale() || m.selectPresale([]string{order.presale}, order.cart) != "")
}

func (m *referenceModel) payOrder(order *modelOrder) bool {
	if order.state != sale.Held && (order.state != sale.Expired || !m.canPayLate(order)) {
		return false
	}
	order.state, order.isLapsed = sale.Paid, false
	return true
}

func (m *referenceModel) cancelOrder(order *modelOrder) {
	if order.isPaid() || order.state == sale.Expired || order.isOpen() {
		order.setFinalState(sale.Cancelled)
	}
}

func (m *referenceModel) refundOrder(order *modelOrder, refund cart) bool {
	isExcessive := func(lineItem sale.ItemQuantity) bool {
		return lineItem.Quantity > order.cart.countItemUnits(lineItem.Item)
	}
	if !order.isPaid() || slices.ContainsFunc(refund, isExcessive) {
		return false
	}
	for i, lineItem := range order.cart {
		order.cart[i].Quantity -= refund.countItemUnits(lineItem.Item)
	}
	if order.cart.countUnits(func(string) bool { return true }) == 0 {
		order.setFinalState(sale.Cancelled)
	}
	return true
}

// exceedsLimits reports whether a buyer has, or can be granted by a choice, more units than the document allows.
func (m *referenceModel) exceedsLimits() bool {
	return slices.ContainsFunc(m.orders, func(order *modelOrder) bool {
		return slices.ContainsFunc(append([]cart{m.mergeBuyerCarts(order.buyer)}, order.choices...), func(owned cart) bool {
			return owned.countUnits(m.isMainItem) > m.document.LimitPerBuyer ||
				slices.ContainsFunc(items, func(id string) bool { return owned.countItemUnits(id) > m.getItemLimit(id) })
		})
	})
}

// canReplaceDocument reports whether the existing orders allow the edit.
func (m *referenceModel) canReplaceDocument(document sale.Document) bool {
	edited := *m
	edited.document = document
	if len(m.orders) == 0 {
		return true
	}
	ordered := m.mergeCarts(func(order *modelOrder) bool { return order.isOpen() || order.isPaid() })
	changesDemand := func(id string) bool {
		return ordered.countItemUnits(id) > 0 && m.getGroup(cart{{Item: id}}) != edited.getGroup(cart{{Item: id}})
	}
	isShort := func(quota string) bool {
		becomesSoldOut := edited.countUnsoldUnits(quota) <= 0 && m.countUnsoldUnits(quota) > 0
		return edited.countFreeUnits(quota) < 0 || (becomesSoldOut && edited.countWaitingUnits(quota) > 0)
	}
	return !edited.exceedsLimits() && !slices.ContainsFunc(items, changesDemand) &&
		!slices.ContainsFunc(edited.listQuotas(), isShort)
}
