package sale

import "strings"

// ErasedPrefix starts the placeholder that replaces an erased buyer id. The suffix is the id of the buyer's first order
// in the sale, which groups the buyer's orders without identifying the buyer.
const ErasedPrefix = "erased:"

// IsErased reports whether buyer is a placeholder for an erased id.
func IsErased(buyer string) bool { return strings.HasPrefix(buyer, ErasedPrefix) }

// ErasureBlocker is the reason why a buyer id cannot be erased.
type ErasureBlocker string

// The erasure blockers. The force option overrides all except OpenOrder.
const (
	// OpenOrder means that the buyer has an order that erasure would make impossible to read or cancel.
	OpenOrder ErasureBlocker = "open_order"
	// SaleRunning means that erasure would reset the buyer's usage of limit_per_buyer.
	SaleRunning ErasureBlocker = "sale_running"
	// OnBlockList means that erasure would unblock the buyer.
	OnBlockList ErasureBlocker = "blocked"
)

// FindErasureBlocker returns the reason why the buyer of orders cannot be erased from the sale, or "".
func (a *Aggregate) FindErasureBlocker(orders []Order, isForced bool) ErasureBlocker {
	for i := range orders {
		if orders[i].State.IsOpen() {
			return OpenOrder
		}
	}
	if !isForced && a.GetPhase(a.Now) != PhaseClosed {
		return SaleRunning
	}
	return ""
}

// ArchiveForErasure archives a finished sale immediately, so that all its buyer ids can be erased.
func (a *Aggregate) ArchiveForErasure() error {
	switch phase := a.GetPhase(a.Now); {
	case phase != PhaseClosed:
		return NewError(Conflict, "the sale is %s; close it before you erase its buyers", phase)
	case a.Suspended:
		return NewError(Conflict, "the sale has an open restore incident; resume it first")
	case a.hasOpenOrders():
		return NewError(Conflict, "the sale has open orders; cancel them, or wait until they are paid or have expired")
	}
	setControl(a, &a.Archived, true)
	return nil
}
