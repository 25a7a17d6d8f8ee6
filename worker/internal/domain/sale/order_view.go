package sale

import (
	"net/url"
	"strings"
	"time"

	"seckill/worker/internal/domain/money"
)

// OrderView is the representation of an order in the admin API, the order feed and webhooks.
type OrderView struct {
	ID   OrderID `json:"id"`
	Sale string  `json:"sale"`
	// Item and Quantity are set if the order has one line item.
	Item          string         `json:"item,omitempty"`
	Quantity      int            `json:"quantity,omitempty"`
	LineItems     []LineItemView `json:"line_items"`
	Buyer         string         `json:"buyer"`
	State         State          `json:"state"`
	Version       int64          `json:"version,omitempty"`
	Reason        Reason         `json:"reason,omitempty"`
	RejectedItem  string         `json:"rejected_item,omitempty"`
	Assured       bool           `json:"assured,omitempty"`
	Rank          int64          `json:"rank,omitempty"`
	Choice        *int           `json:"choice,omitempty"`
	Presale       string         `json:"presale,omitempty"`
	Coupon        string         `json:"coupon,omitempty"`
	CouponError   Reason         `json:"coupon_error,omitempty"`
	Total         string         `json:"total,omitempty"`
	RefundedTotal string         `json:"refunded_total,omitempty"`
	Currency      money.Currency `json:"currency,omitempty"`
	ExpiresAt     time.Time      `json:"expires_at,omitzero"`
	CheckoutURL   string         `json:"checkout_url,omitempty"`
	Reference     string         `json:"reference,omitempty"`
	CreatedAt     time.Time      `json:"created_at"`
	UpdatedAt     time.Time      `json:"updated_at"`
	Test          bool           `json:"test,omitempty"`
}

// LineItemView is a line item of an OrderView. The amounts are set if the order's total is.
type LineItemView struct {
	Item     string `json:"item"`
	Quantity int    `json:"quantity"`
	// UnitPrice is before the coupon, and Total after it.
	UnitPrice        string `json:"unit_price,omitempty"`
	Total            string `json:"total,omitempty"`
	RefundedQuantity int    `json:"refunded_quantity"`
}

// NewOrderViewMapper returns a function that converts an order of this sale to an OrderView.
func (s *Sale) NewOrderViewMapper() func(*Order) OrderView {
	formatAmount := s.Currency.NewFormatter()
	prefix, suffix := s.SplitCheckoutURL()
	return func(order *Order) OrderView {
		details := order.GetDetails()
		view := OrderView{
			ID: order.ID, Sale: s.ID, Buyer: order.Buyer, State: order.State, Version: order.Version,
			Reason: order.Reason, RejectedItem: details.RejectedItem, Presale: details.Presale,
			Assured: order.Assured, Reference: order.Reference,
			Coupon: order.getEffectiveCoupon(), CouponError: order.CouponError,
			CreatedAt: order.CreatedAt.UTC(), UpdatedAt: order.UpdatedAt.UTC(), Test: s.Test,
		}
		view.LineItems, view.RefundedTotal = s.formatLineItems(order, formatAmount)
		if len(view.LineItems) == 1 {
			view.Item, view.Quantity = order.Item, order.Quantity
		}
		if order.Sequence <= s.CountRankedEntries() {
			view.Rank = order.Sequence
		}
		if order.HasTotal() {
			view.Total, view.Currency, view.Choice = formatAmount(order.Total), s.Currency, details.Choice
		}
		if order.HasDeadline() {
			view.ExpiresAt = order.ExpiresAt.UTC()
		}
		if order.State == Held && prefix != "" {
			view.CheckoutURL = prefix + order.ID.String() + suffix
		}
		return view
	}
}

// formatLineItems returns an empty refundedTotal if no unit was refunded.
func (s *Sale) formatLineItems(
	order *Order, formatAmount func(int64) string,
) (views []LineItemView, refundedTotal string) {
	refundedUnits, refundedAmount := 0, int64(0)
	for _, amounts := range s.ComputeAmounts(order) {
		view := LineItemView{Item: amounts.Item, Quantity: amounts.Quantity, RefundedQuantity: amounts.RefundedQuantity}
		if order.HasTotal() {
			view.UnitPrice, view.Total = formatAmount(amounts.UnitPrice), formatAmount(amounts.Total)
		}
		views = append(views, view)
		refundedUnits += amounts.RefundedQuantity
		refundedAmount += amounts.RefundedTotal
	}
	if refundedUnits > 0 {
		refundedTotal = formatAmount(refundedAmount)
	}
	return views, refundedTotal
}

// SplitCheckoutURL returns the text before and after the order id in a hold's checkout URL. Both are empty if the sale
// has no checkout_url.
func (d *Document) SplitCheckoutURL() (prefix, suffix string) {
	parsedURL, err := url.Parse(d.CheckoutURL)
	if err != nil || d.CheckoutURL == "" {
		return "", ""
	}
	if parsedURL.Fragment != "" {
		suffix = "#" + parsedURL.EscapedFragment()
	}
	parsedURL.Fragment = ""
	parsedURL.RawQuery = strings.TrimPrefix(parsedURL.RawQuery+"&order=", "&")
	return parsedURL.String(), suffix
}
