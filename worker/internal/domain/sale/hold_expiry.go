package sale

import "time"

const (
	// maxOutageGracePeriod, or hold_seconds if less, is the minimum time remaining on a hold after a payment outage. It
	// allows for the shop's next retry.
	maxOutageGracePeriod = 30 * time.Second
	// unconfirmedRetryInterval is the delay before an overdue hold is checked again while payments are not confirmed.
	unconfirmedRetryInterval = 100 * time.Millisecond
)

// Outage is a period in which no admin process could commit a payment.
type Outage struct{ Start, End time.Time }

// ConfirmPayments sets the latest time at which an admin process could commit a payment. No hold with a later deadline
// expires.
func (a *Aggregate) ConfirmPayments(deadline time.Time) { a.paymentsConfirmedUntil = deadline }

// GetExpiryCutoff returns the time before which a hold's deadline makes it due for ExpireHolds.
func (a *Aggregate) GetExpiryCutoff() time.Time {
	if a.HoldsUntil.After(a.Now) {
		return a.HoldsUntil
	}
	if !a.paymentsConfirmedUntil.IsZero() && a.paymentsConfirmedUntil.Before(a.Now) {
		return a.paymentsConfirmedUntil.Add(time.Millisecond)
	}
	return a.Now.Add(time.Millisecond)
}

// ExpireHolds expires each of dueHolds, unless outages (oldest first) or HoldsUntil postpone its deadline. nextDeadline
// is the earliest deadline among the other holds, or zero.
func (a *Aggregate) ExpireHolds(dueHolds []*Order, nextDeadline time.Time, outages []Outage) {
	if a.Suspended {
		return
	}
	cutoff := a.GetExpiryCutoff()
	switch {
	case nextDeadline.IsZero():
		a.DueAt = time.Time{}
	case nextDeadline.Before(cutoff):
		a.DueAt = a.Now
	case nextDeadline.After(a.Now):
		a.DueAt = nextDeadline
	default:
		a.DueAt = a.Now.Add(unconfirmedRetryInterval)
	}
	for _, order := range dueHolds {
		deadline := getLaterTime(a.addOutages(order, outages), a.HoldsUntil)
		if deadline.Before(cutoff) {
			a.setState(order, Expired, "")
			continue
		}
		order.ExpiresAt = deadline
		a.markDirty(order)
		a.scheduleWakeup(deadline)
	}
}

// addOutages returns the hold's deadline, postponed by the outages that have ended since it was set at order.UpdatedAt.
// An outage is recorded when it ends, so none of one that was then in progress has been credited.
func (a *Aggregate) addOutages(order *Order, outages []Outage) time.Time {
	deadline, gracePeriod := order.ExpiresAt, min(maxOutageGracePeriod, time.Duration(a.HoldSeconds)*time.Second)
	for _, outage := range outages {
		if outage.End.After(order.UpdatedAt) && outage.Start.Before(deadline) {
			overlap := outage.End.Sub(getLaterTime(outage.Start, order.HeldAt))
			deadline = getLaterTime(deadline.Add(overlap), outage.End.Add(gracePeriod))
		}
	}
	return deadline
}
