package adminapi

import (
	"context"
	"net/http"
	"time"

	"seckill/worker/internal/domain/money"
	"seckill/worker/internal/domain/sale"
)

// Report is a sale's summary at the time At. Revenue is net of Refunds.
type Report struct {
	Sale         string           `json:"sale"`
	Title        string           `json:"title"`
	State        sale.Phase       `json:"state"`
	At           time.Time        `json:"at"`
	Currency     money.Currency   `json:"currency"`
	Revenue      string           `json:"revenue"`
	Refunds      string           `json:"refunds"`
	Funnel       Funnel           `json:"funnel"`
	Rejections   []RejectionCount `json:"refusals"`
	Outcomes     []OutcomeCount   `json:"outcomes"`
	FirstOrderAt time.Time        `json:"first_order_at,omitzero"`
	// TimeToSellOutMillis is nil if a quota never sold out, and PaymentLatency is nil if no order is paid.
	TimeToSellOutMillis *int64          `json:"time_to_sell_out_ms"`
	PaymentLatency      *PaymentLatency `json:"time_to_pay"`
	Balanced            bool            `json:"balanced"`
	Quotas              []ReportStock   `json:"quotas"`
	Items               []ReportItem    `json:"items"`
	Actions             []Action        `json:"actions"`
}

// Funnel has the request counts from the edges, and the order counts from the ledger.
type Funnel struct {
	PageViews   int64 `json:"page_views"`
	BuyRequests int64 `json:"buy_requests"`
	Orders      int   `json:"orders"`
	Holds       int   `json:"holds"`
	Paid        int   `json:"paid"`
}

// RejectionCount counts the purchase requests (Source "edge") or orders (Source "ledger") rejected for one reason.
type RejectionCount struct {
	Source string `json:"by"`
	Reason string `json:"reason"`
	Count  int64  `json:"count"`
}

// OutcomeCount counts the orders that are in one state for one reason.
type OutcomeCount struct {
	State  sale.State  `json:"state"`
	Reason sale.Reason `json:"reason,omitempty"`
	Orders int         `json:"orders"`
}

// PaymentLatency is the distribution of the time from the start of a hold to its payment.
type PaymentLatency struct {
	MedianMillis int64           `json:"median_ms"`
	P90Millis    int64           `json:"p90_ms"`
	P99Millis    int64           `json:"p99_ms"`
	MaxMillis    int64           `json:"longest_ms"`
	Buckets      []LatencyBucket `json:"bands"`
}

// LatencyBucket counts the payments that took less than UpperBoundMillis and are not in an earlier bucket.
type LatencyBucket struct {
	UpperBoundMillis int64 `json:"under_ms"`
	Orders           int   `json:"orders"`
}

// ReportStock is a quota's stock equation: Stock = Unreleased + Available + Assured + Held + Paid.
// Available comes from the counter that sold the units, and the last three from a recount of the orders.
type ReportStock struct {
	ID          string         `json:"id"`
	Name        string         `json:"name"`
	Stock       int            `json:"stock"`
	Unreleased  int            `json:"unreleased"`
	Available   int            `json:"available"`
	Assured     int            `json:"assured"`
	Held        int            `json:"held"`
	Paid        int            `json:"paid"`
	Balanced    bool           `json:"balanced"`
	Releases    []sale.Release `json:"releases"`
	FullyPaidAt time.Time      `json:"paid_out_at,omitzero"`
}

// ReportItem is an item's sales. Stock, Unreleased, Available and Releases describe its own stock, and are zero if it
// has none.
type ReportItem struct {
	ReportStock
	Quotas []string `json:"quotas,omitempty"`
	// Revenue is net of Refunds.
	Revenue       string `json:"revenue"`
	Refunds       string `json:"refunds"`
	RefundedUnits int    `json:"refunded"`
}

// OperatorHeader contains the caller's percent-encoded name, which is stored in the action log.
const OperatorHeader = "Seckill-Operator"

// Action is an entry in the log of operator actions.
type Action struct {
	At       time.Time `json:"at"`
	Operator string    `json:"operator"`
	Address  string    `json:"address"`
	Action   string    `json:"action"`
	Detail   string    `json:"detail"`
}

// GetReport returns a sale's report, for which the server scans all of the sale's orders.
func (c *Client) GetReport(ctx context.Context, saleID string) (Report, error) {
	return fetchJSON[Report](ctx, c, http.MethodGet, buildSalePath(saleID)+"/report", nil)
}
