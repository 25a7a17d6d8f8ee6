package sale

import (
	"fmt"
	"slices"
	"time"
)

// Checkpoint is the ledger position recorded in Redis. A ledger that is inconsistent with it has been restored.
type Checkpoint struct {
	// Epoch is empty if the sale is not in Redis.
	Epoch    string
	Version  int64
	Revision int64
	// LastOrder is the last projected order, LastOrderVersion its version, and LastClock the sale's Clock at that time.
	LastOrder        OrderID
	LastOrderVersion int64
	LastClock        time.Time
	// Quarantined is true from the detection of a restore until the lost orders have been stored.
	Quarantined bool
}

// Restore is an incident: the ledger was found to be older than Redis.
type Restore struct {
	Sale string `json:"sale"`
	// Open is true until the sale is resumed.
	Open           bool      `json:"open"`
	SaleMissing    bool      `json:"sale_missing"`
	DetectedAt     time.Time `json:"detected_at"`
	LedgerVersion  int64     `json:"ledger_version"`
	RedisVersion   int64     `json:"redis_version"`
	LedgerRevision int64     `json:"ledger_revision"`
	RedisRevision  int64     `json:"redis_revision"`
	LostOrderCount int       `json:"lost_orders"`
	// UnrecordedPaidUnits maps item ids to the units that were paid in Redis but have no payment in the ledger.
	UnrecordedPaidUnits map[string]int `json:"unrecorded_paid_units"`
}

// FormatSummary returns a one-line description of the incident.
func (r *Restore) FormatSummary() string {
	unitCount := 0
	for _, units := range r.UnrecordedPaidUnits {
		unitCount += units
	}
	condition := "is paused, because the ledger was restored to an older state than Redis had"
	if r.SaleMissing {
		condition = "is in Redis, but not in the restored ledger"
	}
	return fmt.Sprintf("sale %s %s (lost orders: %d, paid units missing from the ledger: %d)",
		r.Sale, condition, r.LostOrderCount, unitCount)
}

// LostOrder is an order's state in Redis before a restore.
type LostOrder struct {
	ID    OrderID `json:"id"`
	Buyer string  `json:"buyer"`
	// Item and Quantity are set if the order has one line item.
	Item          string         `json:"item,omitempty"`
	Quantity      int            `json:"quantity,omitempty"`
	LineItems     []LineItemView `json:"line_items"`
	State         State          `json:"state"`
	Version       int64          `json:"version"`
	Reason        Reason         `json:"reason,omitempty"`
	Total         string         `json:"total,omitempty"`
	RefundedTotal string         `json:"refunded_total,omitempty"`
	// LedgerState is the order's current state, or empty if the order is not in the ledger.
	LedgerState State `json:"ledger_state,omitempty"`
}

// IsCoveredBy reports whether stored, the ledger's row of the same order, includes the state that was in Redis. A
// restored ledger reuses versions, so a higher version does not prove that a payment was recorded.
func (l *LostOrder) IsCoveredBy(storedOrder *Order) bool {
	switch {
	case l.State == Paid:
		return (storedOrder.State == Paid && !l.hasRefundMissingFrom(storedOrder)) || storedOrder.Reason == Refunded
	case storedOrder.Version == l.Version:
		return storedOrder.State == l.State
	}
	return storedOrder.Version > l.Version
}

func (l *LostOrder) hasRefundMissingFrom(stored *Order) bool {
	return slices.ContainsFunc(l.LineItems, func(lineItem LineItemView) bool {
		return countItemUnits(stored.GetLineItems(), lineItem.Item) > lineItem.Quantity-lineItem.RefundedQuantity
	})
}

// CheckPaymentAfterRestore defers a payment in a suspended sale unless the order certainly has its units:
// those of an order that had ended may belong to a lost order. lostState is empty unless the order is a lost one.
func (a *Aggregate) CheckPaymentAfterRestore(id OrderID, lostState State) error {
	order := a.orders[id]
	if order == nil {
		return nil
	}
	hadUnits := lostState == Held || lostState == Paid
	switch {
	case order.State == Held && lostState != "" && !hadUnits,
		order.State == Expired && !hadUnits,
		order.State == Waiting && hadUnits:
		return NewError(Unavailable, "the ledger was restored from a backup, and this order's units are not certain; "+
			"repeat the payment after the sale is resumed")
	}
	return nil
}
