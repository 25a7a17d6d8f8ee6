// Package adminapi defines the admin API's wire types, and a client for it.
package adminapi

import (
	"cmp"
	"fmt"
	"time"

	"seckill/worker/internal/domain/sale"
)

// Sale is a sale's document with its controls and counts. It is also a valid body for a PUT of the sale.
type Sale struct {
	ID         string     `json:"id"`
	Revision   int64      `json:"revision" readonly:"true"`
	Version    int64      `json:"version" readonly:"true"`
	State      sale.Phase `json:"state" readonly:"true"`
	Notice     string     `json:"notice,omitempty" readonly:"true"`
	HoldsUntil time.Time  `json:"holds_until,omitzero" readonly:"true"`
	Archived   bool       `json:"archived,omitempty" readonly:"true"`
	Draw       *Draw      `json:"draw,omitempty" readonly:"true"`
	sale.Document
	// Quotas, Items and Presales shadow the fields of Document.
	Quotas   []Quota   `json:"quotas,omitempty"`
	Items    []Item    `json:"items"`
	Presales []Presale `json:"presales,omitempty"`
	// Unchanged is set by the client if the call that returned the sale changed nothing.
	Unchanged bool `json:"-"`
}

// Plan describes the effect of replacing a sale's document.
type Plan = sale.Plan

// The headers of a write request and its response.
const (
	IdempotencyKeyHeader = "Idempotency-Key"
	// ChangedHeader is "false" in the response to a write that changed nothing.
	ChangedHeader = "Seckill-Changed"
)

// Item is an item with its counts. Its Released and Available are the minimum over its quotas.
type Item struct {
	sale.Item
	Counts
	// OwnReleased is the released part of the item's own stock. It is set only if the item also has shared quotas.
	OwnReleased *int `json:"own_released,omitempty" readonly:"true"`
}

// Quota is a shared quota with the counts of all its items.
type Quota struct {
	sale.Quota
	Counts
}

// Presale is a presale with the units in its open and paid orders.
type Presale struct {
	sale.Presale
	Units int `json:"units" readonly:"true"`
}

// Counts is the state of an item's or quota's stock, in units.
type Counts struct {
	Released  int `json:"released" readonly:"true"`
	Available int `json:"available" readonly:"true"`
	Held      int `json:"held" readonly:"true"`
	Paid      int `json:"paid" readonly:"true"`
	Assured   int `json:"assured" readonly:"true"`
	Waiting   int `json:"waiting" readonly:"true"`
}

func newCounts(releasedUnits, availableUnits int, units sale.UnitCounts) Counts {
	return Counts{releasedUnits, availableUnits, units.Held, units.Paid, units.Assured, units.Waiting}
}

// Draw is the progress of a sale's draw. It never contains the secret.
type Draw struct {
	Stage      string `json:"stage"`
	Commitment string `json:"commitment"`
	Entries    int64  `json:"entries"`
	Value      string `json:"value,omitempty"`
}

var drawStageNames = map[sale.DrawStage]string{
	sale.DrawOpen:     "open",
	sale.DrawListed:   "listed",
	sale.DrawRanked:   "ranked",
	sale.DrawAssigned: "dealt",
}

// DrawValue is the request body that sets a draw's public random value.
type DrawValue struct {
	Value string `json:"value"`
}

// NewSaleView returns the API representation of s at s.Clock.
func NewSaleView(s *sale.Sale) Sale {
	view := Sale{
		ID: s.ID, Revision: s.Revision, Version: s.Version, State: s.GetPhase(s.Clock),
		Notice: s.Notice, Archived: s.Archived, Document: *s.Document,
	}
	if s.HoldsUntil.After(s.Clock) {
		view.HoldsUntil = s.HoldsUntil
	}
	if !s.DrawAt.IsZero() {
		view.Draw = &Draw{drawStageNames[s.Draw.Stage], *s.ToWaitlistView().Commitment, s.Draw.EntryCount, s.Draw.Value}
	}
	inventory := s.NewInventory()
	for _, quota := range inventory.Quotas[:len(s.Quotas)] {
		counts := newCounts(quota.CountReleased(), quota.CountAvailable(), quota.Counts)
		view.Quotas = append(view.Quotas, Quota{quota.Quota, counts})
	}
	for _, item := range s.Items {
		counts := newCounts(inventory.CountItemReleased(item.ID), inventory.CountItemAvailable(item.ID), s.Counts[item.ID])
		itemView := Item{Item: item, Counts: counts}
		if item.Stock != nil && len(item.Quotas) > 0 {
			itemView.OwnReleased = new(inventory.FindQuota(sale.QuotaKey(item.ID)).CountReleased())
		}
		view.Items = append(view.Items, itemView)
	}
	for _, presale := range s.Presales {
		view.Presales = append(view.Presales, Presale{presale, s.PresaleUnits[presale.ID]})
	}
	return view
}

// ToDocument returns the document without the controls and counts.
func (s *Sale) ToDocument() *sale.Document {
	doc := s.Document
	doc.Items = make([]sale.Item, len(s.Items))
	for i := range s.Items {
		doc.Items[i] = s.Items[i].Item
	}
	doc.Quotas, doc.Presales = nil, nil
	for _, quota := range s.Quotas {
		doc.Quotas = append(doc.Quotas, quota.Quota)
	}
	for _, presale := range s.Presales {
		doc.Presales = append(doc.Presales, presale.Presale)
	}
	return &doc
}

// SumUnits returns the sale's totals. Released and Available are summed over the shared quotas and the items' own
// stock, because items that share a quota would count it twice. The other counts are summed over the items.
func (s *Sale) SumUnits() (sum Counts) {
	for _, quota := range s.Quotas {
		sum.Released += quota.Released
		sum.Available += quota.Available
	}
	for _, item := range s.Items {
		if item.Stock != nil {
			releasedUnits := *cmp.Or(item.OwnReleased, &item.Released)
			sum.Released += releasedUnits
			sum.Available += releasedUnits - item.Held - item.Paid - item.Assured
		}
		sum.Held, sum.Paid = sum.Held+item.Held, sum.Paid+item.Paid
		sum.Assured, sum.Waiting = sum.Assured+item.Assured, sum.Waiting+item.Waiting
	}
	return sum
}

// SaleList lists every sale, newest first.
type SaleList struct {
	Sales []Sale `json:"sales"`
}

// MaxPageSize is the maximum number of orders or coupons in one response.
const MaxPageSize = 1000

// OrderPage is a page of a sale's orders, by version. The next page starts after Next.
type OrderPage struct {
	Orders []sale.OrderView `json:"orders"`
	Next   int64            `json:"next"`
}

// The formats of an export.
const (
	CSV    = "csv"
	NDJSON = "ndjson"
)

// Payment is the request body of the pay endpoint.
type Payment struct {
	Reference string `json:"reference"`
}

// Cancellation is the request body of the cancel endpoint.
type Cancellation struct {
	Refund bool `json:"refund"`
}

// Refund is the request body of the refunds endpoint.
type Refund struct {
	Reference string           `json:"reference"`
	LineItems []RefundLineItem `json:"line_items"`
}

// RefundLineItem is the units of one item in a Refund. A nil Quantity means 1.
type RefundLineItem struct {
	Item     string `json:"item"`
	Quantity *int   `json:"quantity,omitempty"`
}

// ToDomain returns the refund with every quantity set.
func (r Refund) ToDomain() sale.Refund {
	refund := sale.Refund{Reference: r.Reference}
	for _, lineItem := range r.LineItems {
		quantity := *cmp.Or(lineItem.Quantity, new(1))
		refund.LineItems = append(refund.LineItems, sale.ItemQuantity{Item: lineItem.Item, Quantity: quantity})
	}
	return refund
}

// Extension is the request body of the extend endpoints, for one hold or for all holds of a sale.
type Extension struct {
	ExpiresAt time.Time `json:"expires_at"`
}

// Notice is the request body of the notice endpoint. An empty Text removes the notice.
type Notice struct {
	Text string `json:"text"`
}

// Restock is the body that adds stock to an item or quota.
type Restock struct {
	Add int `json:"add"`
}

// Coupon is a coupon's terms, and the number of held and paid orders that have it.
type Coupon struct {
	sale.CouponTerms
	Used int `json:"used" readonly:"true"`
	// ETag is set by the client.
	ETag string `json:"-"`
}

// CouponPage is a page of a sale's coupons, by code. The next page starts after Next.
type CouponPage struct {
	Coupons []Coupon `json:"coupons"`
	Next    string   `json:"next"`
}

// The states of webhook delivery.
const (
	WebhooksOff     = "off"
	WebhooksOK      = "ok"
	WebhooksFailing = "failing"
)

// WebhookStatus is the state of webhook delivery.
type WebhookStatus struct {
	State string `json:"state"`
	// Backlog counts the order changes without a delivery attempt, and Retrying the messages whose delivery failed.
	Backlog      int64     `json:"backlog"`
	Retrying     int64     `json:"retrying"`
	FailingSince time.Time `json:"failing_since,omitzero"`
	LastError    string    `json:"last_error,omitempty"`
	// Disabled is true after a 410 from the endpoint, and PausedUntil is set during its Retry-After.
	Disabled    bool      `json:"disabled,omitempty"`
	PausedUntil time.Time `json:"paused_until,omitzero"`
	// Failures lists the most recently failed messages.
	Failures []WebhookFailure `json:"failures"`
}

// WebhookFailure is a message that the shop has not accepted yet.
type WebhookFailure struct {
	Sale          string       `json:"sale"`
	Order         sale.OrderID `json:"order"`
	Version       int64        `json:"version"`
	Attempts      int          `json:"attempts"`
	Error         string       `json:"error"`
	NextAttemptAt time.Time    `json:"next_attempt_at"`
}

// Problem is the error for every response with a status of 300 or above.
type Problem struct {
	Status int                  `json:"status"`
	Code   string               `json:"code"`
	Detail string               `json:"detail"`
	Errors sale.ValidationError `json:"errors"`
	// Item is the first item that caused the error, if any.
	Item string `json:"item"`
}

func (p *Problem) Error() string { return fmt.Sprintf("%s (%d %s)", p.Detail, p.Status, p.Code) }
