package sale

import (
	"cmp"
	"math/bits"
	"slices"
	"time"
)

// LineItem is a quantity of one item in an order. Its JSON form is stored.
type LineItem struct {
	Item     string `json:"item"`
	Quantity int    `json:"quantity"`
	// UnitPrice is in minor units, before any coupon.
	UnitPrice        int64 `json:"unit_price"`
	RefundedQuantity int   `json:"refunded,omitzero"`
}

// OrderDetails holds what does not fit the columns of an order of one item. Its JSON form is stored. It is shared
// between copies of an Order: change it only through Order.editDetails.
type OrderDetails struct {
	// LineItems is empty if Order.Item, Order.Quantity and Order.Total describe the only line item.
	LineItems []LineItem `json:"line_items,omitempty"`
	// Choices lists a draw entry's alternatives until one is selected. LineItems is the first of them until then.
	Choices [][]LineItem `json:"choices,omitempty"`
	// Choice is the index of the selected alternative.
	Choice *int `json:"choice,omitempty"`
	// Presale is the id of the presale in which the order was made.
	Presale string `json:"presale,omitempty"`
	// RejectedItem is the first item that caused the rejection of an order of several.
	RejectedItem string   `json:"rejected_item,omitempty"`
	Refunds      []Refund `json:"refunds,omitempty"`
	// PaidAt is set by the first partial refund, which overwrites Order.UpdatedAt.
	PaidAt time.Time `json:"paid_at,omitzero"`
}

// GetDetails returns the order's details, which are zero for most orders.
func (o *Order) GetDetails() OrderDetails {
	if o.Details == nil {
		return OrderDetails{}
	}
	return *o.Details
}

// editDetails replaces the order's details with a shallow copy, and returns that.
func (o *Order) editDetails() *OrderDetails {
	o.Details = new(o.GetDetails())
	return o.Details
}

// GetLineItems returns at least one line item. The caller must not modify them.
func (o *Order) GetLineItems() []LineItem {
	if o.hasStoredLineItems() {
		return o.Details.LineItems
	}
	return []LineItem{{Item: o.Item, Quantity: o.Quantity, UnitPrice: o.Total / int64(max(1, o.Quantity))}}
}

func (o *Order) hasStoredLineItems() bool { return o.Details != nil && len(o.Details.LineItems) > 0 }

func (o *Order) hasPendingChoices() bool { return o.Details != nil && len(o.Details.Choices) > 0 }

// setLineItems sets the line items and the total. It stores the line items unless the columns imply them.
func (o *Order) setLineItems(lineItems []LineItem, total int64) {
	firstItem := lineItems[0]
	o.Item, o.Quantity, o.Total = firstItem.Item, firstItem.Quantity, total
	if o.hasStoredLineItems() || len(lineItems) > 1 || firstItem.RefundedQuantity > 0 || total != sumPrices(lineItems) {
		o.editDetails().LineItems = slices.Clone(lineItems)
	}
}

// getPricedLineItems is GetLineItems, with the item's current price for a discounted order of schema version 1, whose
// row has no unit price.
func (s *Sale) getPricedLineItems(order *Order) []LineItem {
	lineItems := order.GetLineItems()
	if order.hasStoredLineItems() || order.getEffectiveCoupon() == "" || !order.HasTotal() {
		return lineItems
	}
	quantity := int64(order.Quantity)
	lineItems[0].UnitPrice = (order.Total + quantity - 1) / quantity
	if item := s.FindItem(order.Item); item != nil {
		lineItems[0].UnitPrice = max(lineItems[0].UnitPrice, s.getPrice(item))
	}
	return lineItems
}

func (l LineItem) countRemaining() int { return l.Quantity - l.RefundedQuantity }

func sumPrices(lineItems []LineItem) (total int64) {
	for _, lineItem := range lineItems {
		total += lineItem.UnitPrice * int64(lineItem.Quantity)
	}
	return total
}

// LineItemAmounts is a line item with its share of the order's total, in minor units.
type LineItemAmounts struct {
	LineItem
	Total, RefundedTotal int64
}

// ComputeAmounts allocates the order's discount to its line items, and each line item's total to its units, by largest
// remainder. The totals sum to order.Total, and so do the refunded totals once every unit is refunded.
func (s *Sale) ComputeAmounts(order *Order) []LineItemAmounts {
	lineItems := s.getPricedLineItems(order)
	discounts := allocateDiscount(lineItems, sumPrices(lineItems)-order.Total)
	amounts := make([]LineItemAmounts, len(lineItems))
	for i, lineItem := range lineItems {
		if order.Reason == Refunded {
			lineItem.RefundedQuantity = lineItem.Quantity
		}
		quantity, refundedUnits := int64(lineItem.Quantity), int64(lineItem.RefundedQuantity)
		total := lineItem.UnitPrice*quantity - discounts[i]
		amounts[i] = LineItemAmounts{lineItem, total, total/quantity*refundedUnits + min(refundedUnits, total%quantity)}
	}
	return amounts
}

// allocateDiscount splits discount in proportion to the line items' prices. Equal remainders favour the earlier one.
func allocateDiscount(lineItems []LineItem, discount int64) []int64 {
	shares := make([]int64, len(lineItems))
	if discount <= 0 {
		return shares
	}
	remainders, indexes := make([]uint64, len(lineItems)), make([]int, len(lineItems))
	subtotal, remainingDiscount := uint64(sumPrices(lineItems)), discount
	for i, lineItem := range lineItems {
		// The product can exceed 64 bits.
		highBits, lowBits := bits.Mul64(uint64(discount), uint64(lineItem.UnitPrice)*uint64(lineItem.Quantity))
		share, remainder := bits.Div64(highBits, lowBits, subtotal)
		shares[i], remainders[i], indexes[i] = int64(share), remainder, i
		remainingDiscount -= shares[i]
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(remainders[b], remainders[a]) })
	for _, index := range indexes[:remainingDiscount] {
		shares[index]++
	}
	return shares
}
