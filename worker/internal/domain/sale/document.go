// Package sale defines sales and orders, and the rules that allocate stock to orders. It performs no I/O.
package sale

import (
	"time"

	"seckill/worker/internal/domain/money"
)

// Document is a sale's operator-defined configuration.
type Document struct {
	Title           string         `json:"title"`
	Description     string         `json:"description,omitempty"`
	ImageURL        string         `json:"image_url,omitempty"`
	LoginURL        string         `json:"login_url,omitempty"`
	CheckoutURL     string         `json:"checkout_url,omitempty"`
	OpensAt         time.Time      `json:"opens_at"`
	ClosesAt        time.Time      `json:"closes_at"`
	Currency        money.Currency `json:"currency"`
	LimitPerBuyer   int            `json:"limit_per_buyer"`
	HoldSeconds     int            `json:"hold_seconds"`
	MaxLapsedHolds  int            `json:"max_lapsed_holds"`
	FallbackPercent int            `json:"fallback_percent"`
	Captcha         bool           `json:"captcha"`
	InviteOnly      bool           `json:"invite_only"`
	WaitingList     bool           `json:"waiting_list"`
	MaxWaiting      int            `json:"max_waiting"`
	MaxOpenHolds    int            `json:"max_open_holds,omitempty"`
	HoldsPerSecond  int            `json:"holds_per_second,omitempty"`
	DrawAt          time.Time      `json:"draw_at,omitzero"`
	DrawBeacon      string         `json:"draw_beacon,omitempty"`
	// WaitingListAfterSellOut keeps orders waiting for a fully paid quota, so that they get its refunded units.
	WaitingListAfterSellOut bool `json:"waiting_list_after_sell_out,omitempty"`
	// MaxLineItems is zero if not set. Read it with GetMaxLineItems.
	MaxLineItems int `json:"max_line_items,omitempty"`
	// Test is true for a test sale. Only a test sale can be deleted, so the flag is immutable.
	Test     bool      `json:"test,omitempty"`
	Quotas   []Quota   `json:"quotas,omitempty"`
	Items    []Item    `json:"items"`
	Presales []Presale `json:"presales,omitempty"`
}

// Item is a product or variant.
type Item struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Price string `json:"price"`
	// Stock and Waves are the item's private quota. Stock is nil if the item takes only from shared quotas.
	Stock *int   `json:"stock,omitempty"`
	Waves []Wave `json:"waves,omitempty"`
	// Quotas has the ids of the shared quotas.
	Quotas []string `json:"quotas,omitempty"`
	// LimitPerBuyer and MinQuantity are zero if not set.
	LimitPerBuyer int `json:"limit_per_buyer,omitempty"`
	MinQuantity   int `json:"min_quantity,omitempty"`
	// Requires has the ids of the items of which the same order, or a paid order of the buyer, must contain one.
	Requires []string `json:"requires,omitempty"`
}

// IsAddOn reports whether the item requires another. An add-on does not count toward the sale's limit_per_buyer.
func (i *Item) IsAddOn() bool { return len(i.Requires) > 0 }

// ListQuotaKeys returns the keys of the item's shared quotas, and then that of its own stock if it has any.
func (i *Item) ListQuotaKeys() []QuotaKey {
	keys := make([]QuotaKey, 0, len(i.Quotas)+1)
	for _, id := range i.Quotas {
		keys = append(keys, NewSharedQuotaKey(id))
	}
	if i.Stock != nil {
		keys = append(keys, QuotaKey(i.ID))
	}
	return keys
}

// NewDocument returns a document with the default value of every optional field.
func NewDocument() Document {
	return Document{LimitPerBuyer: 1, HoldSeconds: 600, MaxLapsedHolds: 2, FallbackPercent: 10, MaxWaiting: 1_000_000}
}

// FindItem returns the item with this id, or nil.
func (d *Document) FindItem(id string) *Item {
	for i := range d.Items {
		if d.Items[i].ID == id {
			return &d.Items[i]
		}
	}
	return nil
}

// ListItemIDs lists the items' ids, in the document's order.
func (d *Document) ListItemIDs() []string {
	ids := make([]string, len(d.Items))
	for i := range d.Items {
		ids[i] = d.Items[i].ID
	}
	return ids
}

// GetMaxLineItems returns the maximum number of line items in one order.
func (d *Document) GetMaxLineItems() int { return max(1, d.MaxLineItems) }

// getPrice returns the item's price in minor units.
func (d *Document) getPrice(item *Item) int64 {
	price, _ := d.Currency.ParseAmount(item.Price) // A stored document has valid prices.
	return price
}

// MaxTime is later than every valid timestamp in a document or an order.
var MaxTime = time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)
