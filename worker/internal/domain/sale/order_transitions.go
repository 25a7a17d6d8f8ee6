package sale

import (
	"time"
	"unicode/utf8"
)

// MaxReferenceBytes is the maximum length of Payment.Reference.
const MaxReferenceBytes = 255

func (v *ValidationError) checkReference(reference string) {
	if reference == "" || len(reference) > MaxReferenceBytes || !utf8.ValidString(reference) {
		v.addError("reference", "must be text of 1 to %d bytes", MaxReferenceBytes)
	}
}

func (a *Aggregate) getOrder(id OrderID) (*Order, error) {
	if order := a.orders[id]; order != nil {
		return order, nil
	}
	return nil, NewOrderNotFoundError(id)
}

// NewOrderNotFoundError returns the error for an unknown order id.
func NewOrderNotFoundError(id OrderID) error { return NewError(NotFound, "there is no order %s", id) }

// PayOrder marks an order as paid. It is idempotent: the result for a payment reference never changes, so the shop may
// retry after a timeout and act on any response.
func (a *Aggregate) PayOrder(payment Payment) (*Order, error) {
	var fieldErrors ValidationError
	fieldErrors.checkReference(payment.Reference)
	if len(fieldErrors) > 0 {
		return nil, fieldErrors
	}
	order, err := a.getOrder(payment.Order)
	if err != nil || order.Reference == payment.Reference {
		return order, err
	}
	if a.rejectedPayments[payment] {
		return nil, NewError(Conflict, "this payment was refused before; void or refund it")
	}
	if domainErr := a.checkPayable(order); domainErr != nil {
		a.rejectedPayments[payment] = true
		a.newRejectedPayments = append(a.newRejectedPayments, payment)
		domainErr.Detail += "; void or refund this payment"
		return nil, domainErr
	}
	if order.State == Expired {
		a.consumeSpareUnits(order.GetLineItems())
	}
	order.Reference = payment.Reference
	a.setState(order, Paid, "")
	return order, nil
}

func (a *Aggregate) checkPayable(order *Order) *Error {
	switch order.State {
	case Held:
		return nil
	case Expired:
	case Paid:
		return NewError(Conflict, "the order was paid under another reference")
	default:
		return NewError(Conflict, "the order is %s", order.State)
	}
	inventory, lineItems := a.getInventory(), order.GetLineItems()
	switch cause := inventory.checkBuyerRules(a.getBuyerUsage(order.Buyer), lineItems); cause.reason {
	case NotFound:
		return NewError(Conflict, "the hold has expired and its item was removed from the sale").withItem(cause.itemID)
	case LimitReached:
		return NewError(LimitReached, "the hold has expired and the buyer has reached the limit since").
			withItem(cause.itemID)
	case RequirementNotMet:
		return NewError(RequirementNotMet, "the hold has expired and the buyer no longer has the item that %s requires",
			cause.itemID).withItem(cause.itemID)
	}
	if shortage := a.checkImmediateAllocation(inventory.computeDemand(lineItems)); shortage.reason != "" {
		return NewError(shortage.reason, "the hold has expired and the units of item %s are allocated to other orders",
			shortage.itemID).withItem(shortage.itemID)
	}
	if !a.hasPresaleCapacity(order.GetDetails().Presale, lineItems) {
		return NewError(Conflict, "the hold has expired and its presale has reached max_units since")
	}
	if order.getEffectiveCoupon() != "" && a.coupons[order.Coupon].checkUses() != "" {
		return NewError(Conflict, "the hold has expired and its coupon has been used up or deleted since")
	}
	return nil
}

// CancelOrder cancels an order. reason is ByBuyer, ByShop or Refunded; only Refunded cancels a paid order. The shop can
// also cancel an expired order, which prevents a late payment. An order in any other final state is returned unchanged.
func (a *Aggregate) CancelOrder(id OrderID, reason Reason) (*Order, error) {
	order, err := a.getOrder(id)
	switch {
	case err != nil:
		return nil, err
	case order.State == Paid && reason == ByBuyer:
		return nil, NewError(Conflict, "the order is paid; ask the shop for a refund")
	case order.State == Paid && reason == ByShop:
		return nil, NewError(Conflict, `the order is paid; cancelling it requires {"refund": true}`)
	case order.State == Paid:
		a.setState(order, Cancelled, Refunded)
	case (order.State.IsOpen() || order.State == Expired) && reason != ByBuyer:
		a.setState(order, Cancelled, ByShop)
	case order.State.IsOpen():
		a.setState(order, Cancelled, reason)
	}
	return order, nil
}

// ExtendHold postpones a hold's deadline to until. It never shortens a hold, so calls may be repeated or reordered.
func (a *Aggregate) ExtendHold(id OrderID, deadline time.Time) (*Order, error) {
	deadline, err := a.validateDeadline(deadline)
	if err != nil {
		return nil, err
	}
	order, err := a.getOrder(id)
	if err != nil {
		return nil, err
	}
	if order.State != Held {
		return nil, NewError(Conflict, "the order is %s; only a hold can be extended", order.State)
	}
	if deadline.After(order.ExpiresAt) {
		order.ExpiresAt = deadline
		a.markDirty(order)
	}
	return order, nil
}

// validateDeadline checks until and truncates it to milliseconds, the precision stored in MySQL.
func (a *Aggregate) validateDeadline(deadline time.Time) (time.Time, error) {
	var fieldErrors ValidationError
	fieldErrors.checkTimestamp("expires_at", deadline)
	if len(fieldErrors) == 0 && !deadline.After(a.Now) {
		fieldErrors.addError("expires_at", "must be in the future, got %s", deadline.Format(time.RFC3339))
	}
	if deadline.After(a.Now.Add(MaxHoldSeconds * time.Second)) {
		fieldErrors.addError("expires_at", "must be within %d days from now", MaxHoldSeconds/(24*3600))
	}
	return deadline.Truncate(time.Millisecond), fieldErrors.toError()
}
