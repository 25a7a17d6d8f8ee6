package sale

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"
)

// OrderID is 6 bytes of time, a 6-byte key tag and a 4-byte request tag, written as 32 hexadecimal digits. The tags are
// MACs of the purchase's Idempotency-Key and body, or random if it had no key.
type OrderID [16]byte

// ParseOrderID parses 32 hexadecimal digits.
func ParseOrderID(text string) (OrderID, error) {
	var id OrderID
	err := id.UnmarshalText([]byte(text))
	return id, err
}

// hasSameKey reports whether two ids of one buyer were derived from the same Idempotency-Key.
func (id OrderID) hasSameKey(otherID OrderID) bool {
	return [6]byte(id[6:12]) == [6]byte(otherID[6:12])
}

func (id OrderID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText implements encoding.TextMarshaler.
func (id OrderID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *OrderID) UnmarshalText(text []byte) error {
	if len(text) == 2*len(id) {
		if _, err := hex.Decode(id[:], text); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%.80q is not an order id, which is 32 hexadecimal digits", text)
}

// State is an order's lifecycle state.
type State string

// The states of an order. Queued orders exist only in Redis.
const (
	Queued    State = "queued"
	Waiting   State = "waiting"
	Held      State = "held"
	Paid      State = "paid"
	Expired   State = "expired"
	Cancelled State = "cancelled"
	Rejected  State = "rejected"
)

// IsOpen reports whether an order in this state prevents its buyer from creating another.
func (s State) IsOpen() bool { return s == Queued || s == Waiting || s == Held }

// Reason is the cause of an order's rejection or cancellation, or of a request's rejection.
type Reason string

// Reasons that are also values of Error.Code.
const (
	NotFound           Reason = "not_found"
	NotOpen            Reason = "not_open"
	SalePaused         Reason = "paused"
	SaleClosed         Reason = "closed"
	AllHeld            Reason = "all_held"
	SoldOut            Reason = "sold_out"
	InsufficientStock  Reason = "insufficient_stock"
	LimitReached       Reason = "limit_reached"
	Conflict           Reason = "conflict"
	Unavailable        Reason = "unavailable"
	RequirementNotMet  Reason = "requirement_not_met"
	InvalidRequest     Reason = "invalid_request"
	PreconditionFailed Reason = "precondition_failed"
)

// Reasons that occur only in orders.
const (
	TooLate       Reason = "too_late"
	WaitlistFull  Reason = "line_full"
	Blocked       Reason = "blocked"
	CouponUnknown Reason = "coupon_unknown"
	CouponUsedUp  Reason = "coupon_used_up"
	ByBuyer       Reason = "by_buyer"
	ByShop        Reason = "by_shop"
	Refunded      Reason = "refunded"
)

// Error is returned for a request that violates a business rule. An immediate retry has the same result.
type Error struct {
	Code   Reason
	Detail string
	// Item, if set, is the first item that caused the error.
	Item string
}

func (e *Error) withItem(itemID string) *Error {
	e.Item = itemID
	return e
}

func (e *Error) Error() string { return e.Detail }

// NewError returns an Error with a formatted Detail.
func NewError(code Reason, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// IsNotFound reports whether err is an Error with the code NotFound.
func IsNotFound(err error) bool {
	domainErr, ok := errors.AsType[*Error](err)
	return ok && domainErr.Code == NotFound
}

// Claim is a reservation of units in Redis that has not been committed to the ledger yet.
type Claim struct {
	ID    OrderID
	Buyer string
	// LineItems has the prices at the time of the reservation. It can be shared between claims, and is not modified.
	LineItems []LineItem
	// Choices, if not empty, lists a draw entry's alternatives. The first is LineItems.
	Choices [][]LineItem
	// Presales has the ids of the presales of which the buyer is a member.
	Presales []string
	Coupon   string
	// CouponOptional accepts the order at full price if Coupon cannot be used.
	CouponOptional bool
	// At is the time of the reservation, by Redis's clock.
	At time.Time
}

// IsValid reports whether the ledger can store the claim.
func (c Claim) IsValid() bool {
	return IsValidBuyer(c.Buyer) && len(NormalizeCouponCode(c.Coupon)) <= MaxCouponBytes &&
		len(c.Choices) <= MaxChoices && !isInvalidCart(c.LineItems) && !slices.ContainsFunc(c.Choices, isInvalidCart)
}

func isInvalidCart(lineItems []LineItem) bool {
	for i, lineItem := range lineItems {
		if lineItem.Quantity < 1 || lineItem.Quantity > MaxLimitPerBuyer || countItemUnits(lineItems[:i], lineItem.Item) > 0 {
			return true
		}
	}
	return len(lineItems) == 0 || len(lineItems) > MaxLineItems
}

// ToOrder returns the claim as a queued order.
func (c Claim) ToOrder() Order {
	order := Order{
		ID: c.ID, Buyer: c.Buyer, State: Queued,
		Coupon: NormalizeCouponCode(c.Coupon), CouponOptional: c.CouponOptional && c.Coupon != "",
		CreatedAt: c.At, UpdatedAt: c.At,
	}
	order.setLineItems(c.LineItems, sumPrices(c.LineItems))
	if len(c.Choices) > 0 {
		order.editDetails().Choices = c.Choices
	}
	return order
}

// Order is a claim that has been committed to the ledger.
type Order struct {
	ID      OrderID
	Version int64
	Buyer   string
	// Item and Quantity are those of the first line item. GetLineItems returns all of them.
	Item     string
	Quantity int
	// Details is nil for an order of one item with no discount, presale, choices or refund.
	Details *OrderDetails
	State   State
	Reason  Reason
	Coupon  string
	// CouponError is the reason why an optional Coupon was not applied.
	CouponOptional bool
	CouponError    Reason
	// Total is in minor units, after the coupon. A refund does not change it.
	Total int64
	// ExpiresAt is the hold's deadline. It is zero for an order that never was a hold.
	ExpiresAt time.Time
	// HeldAt is the time at which the hold started.
	HeldAt time.Time
	// Attempt numbers a buyer's orders from 1. It increases only after an order has ended, and is 0 for an order that
	// was created while another was open.
	Attempt int64
	// Sequence is the order's waitlist sequence number, from 1, or 0 if it has none. In a draw it is the rank.
	Sequence int64
	// GroupKey is the order's key in WaitlistState.Groups. It is empty if the order needs only its item's own stock.
	GroupKey WaitlistKey
	// Assured is true for a waiting order whose units are already allocated.
	Assured bool
	// Reference identifies the accepted payment.
	Reference string
	CreatedAt time.Time
	UpdatedAt time.Time

	// isDirty is true while the order is in Aggregate.dirtyOrders.
	isDirty bool
}

// IsLapsed reports whether the hold expired or the buyer cancelled it. A cancellation by the shop counts only if it
// occurred at or after ExpiresAt.
func (o *Order) IsLapsed() bool {
	if o.State != Cancelled || o.ExpiresAt.IsZero() {
		return o.State == Expired
	}
	return o.Reason == ByBuyer || (o.Reason == ByShop && !o.UpdatedAt.Before(o.ExpiresAt))
}

// getEffectiveCoupon returns the code that the order uses or will use, or "".
func (o *Order) getEffectiveCoupon() string {
	if o.CouponError != "" {
		return ""
	}
	return o.Coupon
}

// HasTotal reports whether Total can be displayed. The coupon is not applied until the order is allocated stock.
func (o *Order) HasTotal() bool { return o.Assured || !o.ExpiresAt.IsZero() }

// HasDeadline reports whether ExpiresAt can be displayed.
func (o *Order) HasDeadline() bool { return o.State == Held || o.State == Expired }

func (o *Order) isWaitingForStock() bool { return o.State == Waiting && !o.Assured && o.Sequence > 0 }

// getPaidTime returns the time at which a paid order was paid.
func (o *Order) getPaidTime() time.Time {
	if paidAt := o.GetDetails().PaidAt; !paidAt.IsZero() {
		return paidAt
	}
	return o.UpdatedAt
}
