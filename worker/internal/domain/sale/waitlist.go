package sale

import (
	"cmp"
	"math"
	"time"
)

// WaitlistState is the stored state of a sale's waitlists. A waiting order first waits for stock in the waitlist
// of its quotas, and then, as an assured order, for a hold in CheckoutWaitlist.
type WaitlistState struct {
	LastSequence int64 `json:"last_place,omitempty"`
	// RateConsumedUntil is the time up to which the holds_per_second budget has been consumed.
	RateConsumedUntil time.Time `json:"paced_until,omitzero"`
	Draw              Draw      `json:"draw,omitzero"`
	// Suspended is true from a detected restore until ResumeSale: no order is allocated units, and no hold expires.
	Suspended bool `json:"suspended,omitzero"`
	// ClosedAt is when an operator closed the sale, or zero. A later wave is never released.
	ClosedAt time.Time `json:"closed_at,omitzero"`
	// ClaimsValidFrom is when an earlier sale with the same id was deleted. Older claims belong to that sale.
	ClaimsValidFrom time.Time `json:"claims_valid_from,omitzero"`
	// Groups has the non-empty waitlists for stock, except those that need only one item's own stock.
	Groups map[WaitlistKey]WaitlistGroup `json:"groups,omitempty"`
	// SpareUnits has the available units that the last AdvanceWaitlists left over in quotas that have waiting orders,
	// because those orders are short of another quota. The status, late payments and the fallback read it.
	SpareUnits map[QuotaKey]int `json:"spare_units,omitempty"`
	// PresaleUnits has, by presale id, the units in open and paid orders, not counting add-ons.
	PresaleUnits map[string]int `json:"presale_units,omitempty"`
	// PendingChoiceCount is the number of waiting orders whose choice is not selected yet. Counts has only their first
	// choices, but they can need any quota.
	PendingChoiceCount int `json:"pending_choices,omitzero"`
}

// WaitlistKey identifies an ordered queue of a sale's orders. It is stored in the column orders.lane.
type WaitlistKey string

// The keys that all items share. Paid, expired, cancelled and rejected orders have NoWaitlist.
const (
	NoWaitlist       WaitlistKey = ""
	HoldsWaitlist    WaitlistKey = "h"
	CheckoutWaitlist WaitlistKey = "c"
	// EntriesWaitlist contains the orders to which the draw has not assigned a sequence number yet.
	EntriesWaitlist WaitlistKey = "e"
	// ChoicesWaitlist contains the orders that have a sequence number but no selected choice yet.
	ChoicesWaitlist WaitlistKey = "d"
)

func newItemWaitlistKey(itemID string) WaitlistKey { return WaitlistKey("i" + itemID) }

// GetWaitlistPosition returns the order's waitlist and its sort key in that waitlist.
func (o *Order) GetWaitlistPosition() (WaitlistKey, int64) {
	switch {
	case o.State == Held:
		return HoldsWaitlist, o.ExpiresAt.UnixMilli()
	case o.State != Waiting:
		return NoWaitlist, 0
	case o.Assured:
		return CheckoutWaitlist, o.Sequence
	case o.Sequence == 0:
		return EntriesWaitlist, o.CreatedAt.UnixMilli()
	case o.GroupKey != "":
		return o.GroupKey, o.Sequence
	}
	return newItemWaitlistKey(o.Item), o.Sequence
}

// GetWaitlistCapacity returns how many units may be requested in excess of a quota's stock. A draw implies a waitlist.
func (d *Document) GetWaitlistCapacity() int {
	if d.WaitingList || !d.DrawAt.IsZero() {
		return d.MaxWaiting
	}
	return 0
}

// WaitlistView is a sale's allocation method as shown in its public status.
type WaitlistView struct {
	WaitingList   bool       `json:"waiting_list"`
	IsRateLimited bool       `json:"paced"`
	DrawAt        *time.Time `json:"draw_at"`
	Drawn         bool       `json:"drawn"`
	Commitment    *string    `json:"commitment"`
	Beacon        string     `json:"beacon,omitempty"`
}

// ToWaitlistView returns nil for a sale that has no waitlist, checkout limit or draw.
func (s *Sale) ToWaitlistView() *WaitlistView {
	view := WaitlistView{
		WaitingList:   s.GetWaitlistCapacity() > 0,
		IsRateLimited: s.MaxOpenHolds > 0 || s.HoldsPerSecond > 0,
	}
	if !s.DrawAt.IsZero() {
		view.DrawAt, view.Commitment = new(s.DrawAt.UTC()), new(computeCommitment(s.ID, s.Draw.Secret, s.DrawBeacon))
		view.Drawn, view.Beacon = s.Draw.Stage >= DrawRanked, s.DrawBeacon
	}
	if view == (WaitlistView{}) {
		return nil
	}
	return &view
}

// checkStock rejects a new order that can neither be allocated stock now nor wait for it.
func (a *Aggregate) checkStock(entries demand) rejection {
	shortage := entries.findShortage((*QuotaState).checkAvailability)
	if shortage.reason == "" || a.GetWaitlistCapacity() == 0 {
		return shortage
	}
	checkCapacity := func(quota *QuotaState, units int) Reason {
		if quota.countClaimable() < units && quota.Counts.Waiting+units-quota.CountAvailable() > a.GetWaitlistCapacity() {
			return WaitlistFull
		}
		return ""
	}
	return cmp.Or(entries.findShortage((*QuotaState).checkFulfillable), entries.findShortage(checkCapacity))
}

func (a *Aggregate) allocateSequence() int64 {
	a.LastSequence++
	return a.LastSequence
}

// holdRateBurst is the burst allowance of holds_per_second. It compensates for the interval between two wakeups.
const holdRateBurst = 200 * time.Millisecond

func (a *Aggregate) getHoldInterval() time.Duration {
	return time.Second / time.Duration(a.HoldsPerSecond)
}

// getRateWindowStart returns the time since which the holds_per_second budget has accumulated.
func (a *Aggregate) getRateWindowStart() time.Time {
	return getLaterTime(a.RateConsumedUntil, a.Now.Add(-a.getHoldInterval()-holdRateBurst))
}

// getHoldAllowance returns how many holds max_open_holds and holds_per_second allow to start now.
func (a *Aggregate) getHoldAllowance() int {
	holdAllowance := math.MaxInt
	if a.MaxOpenHolds > 0 {
		holdAllowance = a.MaxOpenHolds - a.totalCounts.Holds
	}
	if a.HoldsPerSecond > 0 {
		holdAllowance = min(holdAllowance, int(a.Now.Sub(a.getRateWindowStart())/a.getHoldInterval()))
	}
	return max(0, holdAllowance)
}

// startHold sets the order's state to Held and sets its deadline.
func (a *Aggregate) startHold(order *Order) {
	if a.HoldsPerSecond > 0 {
		a.RateConsumedUntil = a.getRateWindowStart().Add(a.getHoldInterval())
	}
	order.ExpiresAt = getLaterTime(a.Now.Add(time.Duration(a.HoldSeconds)*time.Second), a.HoldsUntil)
	order.HeldAt = a.Now
	a.setState(order, Held, "")
	a.scheduleWakeup(order.ExpiresAt)
}
