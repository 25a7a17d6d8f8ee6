package e2e

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"
)

const maxTimestamp = math.MaxInt64

// orderRow is a row of `orders`. Timestamps are Unix milliseconds.
type orderRow struct {
	ID, Buyer, Item, State, Reason, Reference, Details string
	Quantity                                           int
	Version                                            int64
	SequenceNumber                                     int64 `db:"place"`
	HeldAt                                             int64 `db:"held_ms"`
	ExpiresAt                                          int64 `db:"expires_ms"`
	CreatedAt                                          int64 `db:"created_ms"`
	UpdatedAt                                          int64 `db:"updated_ms"`

	// lineItems and paidAt are decoded from Details. paidAt is UpdatedAt unless the order has a refund.
	lineItems []cartLine
	paidAt    int64
}

// cartLine is a line item of a request, a response or a row. Only a row sets Refunded.
type cartLine struct {
	Item     string `json:"item"`
	Quantity int    `json:"quantity"`
	Refunded int    `json:"refunded,omitzero"`
}

func queryOrderRows(ctx context.Context, db *sqlx.DB, saleID string) (rows []*orderRow, err error) {
	err = db.SelectContext(ctx, &rows, `SELECT LOWER(HEX(o.id)) AS id, buyer, item, state, reason, reference, quantity,
		COALESCE(details, '{}') AS details, o.version, place, held_ms, expires_ms, created_ms, updated_ms
		FROM orders o JOIN sales s ON s.number = o.sale WHERE s.id = ?`, saleID)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		details := struct {
			LineItems []cartLine `json:"line_items"`
			PaidAt    time.Time  `json:"paid_at"`
		}{[]cartLine{{Item: row.Item, Quantity: row.Quantity}}, time.UnixMilli(row.UpdatedAt)}
		if err := json.Unmarshal([]byte(row.Details), &details); err != nil {
			return nil, err
		}
		row.lineItems, row.paidAt = details.LineItems, details.PaidAt.UnixMilli()
	}
	return rows, nil
}

// countUnits returns the units of itemIDs in lineItems, and how many of them are refunded.
func countUnits(lineItems []cartLine, itemIDs []string) (units, refundedUnits int) {
	for _, lineItem := range lineItems {
		if slices.Contains(itemIDs, lineItem.Item) {
			units, refundedUnits = units+lineItem.Quantity, refundedUnits+lineItem.Refunded
		}
	}
	return units, refundedUnits
}

func countPaidUnits(rows []*orderRow, itemIDs ...string) (unitCount int) {
	for _, row := range rows {
		if units, refundedUnits := countUnits(row.lineItems, itemIDs); row.State == "paid" {
			unitCount += units - refundedUnits
		}
	}
	return unitCount
}

func (r *orderRow) getHoldExpiry() int64 {
	if r.State == "held" {
		return r.ExpiresAt
	}
	return min(r.ExpiresAt, r.paidAt)
}

// unitInterval is a time range during which a number of units was certainly held or paid.
type unitInterval struct {
	start, end int64
	units      int
}

// listIntervals returns the intervals of the row's units of itemIDs.
func (r *orderRow) listIntervals(itemIDs []string) []unitInterval {
	intervals := r.listPaidIntervals(itemIDs, 0)
	if units, _ := countUnits(r.lineItems, itemIDs); r.ExpiresAt > 0 {
		intervals = append(intervals, unitInterval{r.HeldAt, r.getHoldExpiry(), units})
	}
	return intervals
}

// listPaidIntervals ends refunded units refundDelayMillis after UpdatedAt, the time of the order's only refund.
func (r *orderRow) listPaidIntervals(itemIDs []string, refundDelayMillis int64) []unitInterval {
	if r.State != "paid" {
		return nil
	}
	units, refundedUnits := countUnits(r.lineItems, itemIDs)
	return []unitInterval{
		{r.paidAt, maxTimestamp, units - refundedUnits}, {r.paidAt, r.UpdatedAt + refundDelayMillis, refundedUnits},
	}
}

// iterateUnitSums yields, in time order, each time at which an interval starts or ends, and the sum of units then.
func iterateUnitSums(intervals []unitInterval) iter.Seq2[int64, int] {
	deltaByTime := map[int64]int{}
	for _, interval := range intervals {
		deltaByTime[interval.start] += interval.units
		deltaByTime[interval.end] -= interval.units
	}
	return func(yield func(int64, int) bool) {
		unitCount := 0
		for _, timestamp := range slices.Sorted(maps.Keys(deltaByTime)) {
			unitCount += deltaByTime[timestamp]
			if !yield(timestamp, unitCount) {
				return
			}
		}
	}
}

// computePeakUnits returns the maximum sum of units over intervals that overlap.
func computePeakUnits(intervals []unitInterval) (peak int) {
	for _, unitCount := range iterateUnitSums(intervals) {
		peak = max(peak, unitCount)
	}
	return peak
}

// findFirstTimeWithUnits returns the first time at which intervals sum to at least minUnits, or maxTimestamp.
func findFirstTimeWithUnits(intervals []unitInterval, minUnits int) int64 {
	for timestamp, unitCount := range iterateUnitSums(intervals) {
		if unitCount >= minUnits {
			return timestamp
		}
	}
	return maxTimestamp
}
