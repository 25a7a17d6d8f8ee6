package sale

import (
	"fmt"
	"slices"
)

// MaxRefunds is the maximum number of partial refunds of one order.
const MaxRefunds = 200

// Refund returns some units of a paid order. It is the body of the API request, and is stored.
type Refund struct {
	Reference string         `json:"reference"`
	LineItems []ItemQuantity `json:"line_items"`
}

// ItemQuantity is a number of units of one item.
type ItemQuantity struct {
	Item     string `json:"item"`
	Quantity int    `json:"quantity"`
}

// Validate returns a ValidationError if the refund is invalid for any order.
func (r Refund) Validate() error {
	var fieldErrors ValidationError
	fieldErrors.checkReference(r.Reference)
	if len(r.LineItems) == 0 || len(r.LineItems) > MaxLineItems {
		fieldErrors.addError("line_items", "must list 1 to %d line items, got %d", MaxLineItems, len(r.LineItems))
		return fieldErrors
	}
	for i, lineItem := range r.LineItems {
		path := fmt.Sprintf("line_items[%d]", i)
		fieldErrors.checkID(path+".item", lineItem.Item)
		fieldErrors.checkRange(path+".quantity", lineItem.Quantity, 1, MaxLimitPerBuyer)
		if slices.ContainsFunc(r.LineItems[:i],
			func(otherItem ItemQuantity) bool { return otherItem.Item == lineItem.Item }) {
			fieldErrors.addError(path+".item", "%q is listed twice", lineItem.Item)
		}
	}
	return fieldErrors.toError()
}

func (r Refund) hasSameLineItems(otherRefund Refund) bool {
	isMissing := func(lineItem ItemQuantity) bool { return !slices.Contains(otherRefund.LineItems, lineItem) }
	return len(r.LineItems) == len(otherRefund.LineItems) && !slices.ContainsFunc(r.LineItems, isMissing)
}

// RefundOrder returns the refund's units to stock. It is idempotent by reference. Refunding the last unit cancels the
// order with the reason Refunded.
func (a *Aggregate) RefundOrder(id OrderID, refund Refund) (*Order, error) {
	if err := refund.Validate(); err != nil {
		return nil, err
	}
	order, err := a.getOrder(id)
	if err != nil {
		return nil, err
	}
	refunds := order.GetDetails().Refunds
	index := slices.IndexFunc(refunds, func(otherRefund Refund) bool { return otherRefund.Reference == refund.Reference })
	switch {
	case index >= 0 && refunds[index].hasSameLineItems(refund):
		return order, nil
	case index >= 0:
		return nil, NewError(Conflict, "refund %q was made with other line items", refund.Reference)
	case order.State != Paid:
		return nil, NewError(Conflict, "the order is %s; only a paid order can be refunded", order.State)
	case len(refunds) >= MaxRefunds:
		return nil, NewError(Conflict, "the order has %d refunds; cancel it to refund the rest", MaxRefunds)
	}
	lineItems, err := subtractRefund(a.getPricedLineItems(order), refund)
	if err != nil {
		return nil, err
	}
	paidAt := order.getPaidTime()
	a.updateOrder(order, func() {
		order.setLineItems(lineItems, order.Total)
		details := order.editDetails()
		details.Refunds, details.PaidAt = append(slices.Clip(refunds), refund), paidAt
	})
	if !slices.ContainsFunc(lineItems, func(lineItem LineItem) bool { return lineItem.countRemaining() > 0 }) {
		a.setState(order, Cancelled, Refunded)
	}
	return order, nil
}

// subtractRefund returns a copy of lineItems that includes the refund.
func subtractRefund(lineItems []LineItem, refund Refund) ([]LineItem, error) {
	lineItems = slices.Clone(lineItems)
	for i, returnedItem := range refund.LineItems {
		index := slices.IndexFunc(lineItems, func(lineItem LineItem) bool { return lineItem.Item == returnedItem.Item })
		if index < 0 {
			field := fmt.Sprintf("line_items[%d].item", i)
			return nil, ValidationError{{field, fmt.Sprintf("the order has no item %q", returnedItem.Item)}}
		}
		if remainingUnits := lineItems[index].countRemaining(); returnedItem.Quantity > remainingUnits {
			return nil, NewError(Conflict, "line_items[%d]: cannot refund %d units of item %s, because %d remain",
				i, returnedItem.Quantity, returnedItem.Item, remainingUnits).withItem(returnedItem.Item)
		}
		lineItems[index].RefundedQuantity += returnedItem.Quantity
	}
	return lineItems, nil
}
