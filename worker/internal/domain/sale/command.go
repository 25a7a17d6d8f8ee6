package sale

import "time"

// Command is a synchronous change to one order.
type Command struct {
	// Buyer, Coupon and Payment select the rows that the store loads before Operation runs.
	Buyer     string
	Coupon    string
	Payment   *Payment
	Operation func(*Aggregate) (*Order, error)
	// OrderID identifies the order that Operation changes or creates.
	OrderID OrderID
	// Key, if not nil, is stored with the change, so that a retry does not run Operation again.
	Key *IdempotencyKey
}

// IdempotencyKey identifies an admin request by hashes of its credential and key, and of its method, URL and body.
type IdempotencyKey struct{ KeyHash, RequestHash [16]byte }

// ExecuteCommand runs command.Operation. If isReplay is true, it only returns the order's current state.
func (a *Aggregate) ExecuteCommand(command *Command, isReplay bool) CommandResult {
	if isReplay {
		order, err := a.getOrder(command.OrderID)
		return CommandResult{Order: order, Err: err}
	}
	var originalOrder Order
	if storedOrder := a.orders[command.OrderID]; storedOrder != nil {
		originalOrder = *storedOrder
	}
	order, err := command.Operation(a)
	return CommandResult{Order: order, Err: err, Changed: err == nil && *order != originalOrder}
}

// NewPayCommand wraps Aggregate.PayOrder. The caller sets Buyer, as for NewCancelCommand and NewExtendCommand.
func NewPayCommand(payment Payment) Command {
	return Command{
		OrderID: payment.Order, Payment: &payment,
		Operation: func(aggregate *Aggregate) (*Order, error) { return aggregate.PayOrder(payment) },
	}
}

// NewCancelCommand wraps Aggregate.CancelOrder.
func NewCancelCommand(id OrderID, reason Reason) Command {
	return Command{OrderID: id, Operation: func(a *Aggregate) (*Order, error) { return a.CancelOrder(id, reason) }}
}

// NewExtendCommand wraps Aggregate.ExtendHold.
func NewExtendCommand(id OrderID, deadline time.Time) Command {
	return Command{OrderID: id, Operation: func(a *Aggregate) (*Order, error) { return a.ExtendHold(id, deadline) }}
}

// NewRefundCommand returns a command that calls Aggregate.RefundOrder.
func NewRefundCommand(id OrderID, refund Refund) Command {
	return Command{OrderID: id, Operation: func(a *Aggregate) (*Order, error) { return a.RefundOrder(id, refund) }}
}

// NewSellCommand wraps Aggregate.SellFromLedger.
func NewSellCommand(claim Claim, mayBeQueued bool) Command {
	return Command{
		Buyer: claim.Buyer, OrderID: claim.ID, Coupon: NormalizeCouponCode(claim.Coupon),
		Operation: func(aggregate *Aggregate) (*Order, error) { return aggregate.SellFromLedger(claim, mayBeQueued) },
	}
}

// CommandResult is the result of a Command: the order's state after the transaction, or an error.
type CommandResult struct {
	Order   *Order
	Err     error
	Changed bool
}
