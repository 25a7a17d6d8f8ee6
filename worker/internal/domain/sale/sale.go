package sale

import (
	"iter"
	"time"
)

// Sale is a sale's state in the ledger: the document, the operator's controls and the counts.
type Sale struct {
	ID string
	// Document is shared between copies of a Sale: replace the pointer, never mutate the value.
	*Document
	// Revision increases with every change to the document or the controls.
	Revision int64
	// Version is the version of the most recently changed order.
	Version int64

	Paused bool
	Closed bool
	Notice string
	// HoldsUntil, if set, is the earliest deadline that any hold may have.
	HoldsUntil time.Time
	// Archived is true for a sale that has been removed from Redis and is served from the ledger.
	Archived bool

	// Clock is the latest timestamp that any transaction has used. Waves up to Clock count as released, so a lagging
	// clock cannot revert a release.
	Clock time.Time
	// DueAt, if set, is no later than the next time at which a hold expires or a waitlist can advance.
	DueAt time.Time
	// FallbackUnits counts the quota units sold by SellFromLedger while Redis was unavailable.
	FallbackUnits int
	Counts        map[string]UnitCounts
	WaitlistState
}

// UnitCounts counts an item's units by order state.
type UnitCounts struct {
	Held int
	Paid int
	// Assured counts the units allocated to waiting orders, and Waiting those that the other waiting orders request.
	Assured int
	Waiting int
	// Holds is the number of held orders. An order counts for the item of its first line item.
	Holds int
}

// CountAllocatedUnits returns the number of units that are allocated to orders.
func (c UnitCounts) CountAllocatedUnits() int { return c.Held + c.Paid + c.Assured }

// newUnitCounts returns the counts for orderCount orders in one state that have unitCount units in total.
func newUnitCounts(state State, isAssured bool, orderCount, unitCount int) UnitCounts {
	switch {
	case state == Held:
		return UnitCounts{Held: unitCount, Holds: orderCount}
	case state == Paid:
		return UnitCounts{Paid: unitCount}
	case state == Waiting && isAssured:
		return UnitCounts{Assured: unitCount}
	case state == Waiting:
		return UnitCounts{Waiting: unitCount}
	}
	return UnitCounts{}
}

// iterateUnitCounts yields the id and counts of each of the order's items, multiplied by sign.
func (o *Order) iterateUnitCounts(sign int) iter.Seq2[string, UnitCounts] {
	return func(yield func(string, UnitCounts) bool) {
		orderCount := sign
		for _, lineItem := range o.GetLineItems() {
			if !yield(lineItem.Item, newUnitCounts(o.State, o.Assured, orderCount, sign*lineItem.countRemaining())) {
				return
			}
			orderCount = 0
		}
	}
}

func (c UnitCounts) addCounts(otherCounts UnitCounts) UnitCounts {
	return UnitCounts{
		Held:    c.Held + otherCounts.Held,
		Paid:    c.Paid + otherCounts.Paid,
		Assured: c.Assured + otherCounts.Assured,
		Waiting: c.Waiting + otherCounts.Waiting,
		Holds:   c.Holds + otherCounts.Holds,
	}
}

// SumCounts returns the sum of the counts of all items.
func (s *Sale) SumCounts() (total UnitCounts) {
	for _, count := range s.Counts {
		total = total.addCounts(count)
	}
	return total
}

// Phase is a sale's public state.
type Phase string

// The phases of a sale.
const (
	PhaseScheduled Phase = "scheduled"
	PhaseOpen      Phase = "open"
	PhasePaused    Phase = "paused"
	PhaseClosed    Phase = "closed"
)

// GetPhase returns the sale's state at the given time.
func (s *Sale) GetPhase(timestamp time.Time) Phase {
	switch {
	case s.Closed || !timestamp.Before(s.ClosesAt):
		return PhaseClosed
	case s.Paused:
		return PhasePaused
	case timestamp.Before(s.OpensAt):
		return PhaseScheduled
	}
	return PhaseOpen
}

func getLaterTime(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
