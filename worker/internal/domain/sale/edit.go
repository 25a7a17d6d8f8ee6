package sale

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// ReplaceDocument replaces the sale's document with doc, which must be valid, unless doc conflicts with existing
// orders. maximums may be zero unless HasLowerLimits is true.
func (a *Aggregate) ReplaceDocument(doc *Document, maximums BuyerMaximums) error {
	if a.Document != nil && isSameDocument(a.Document, doc) {
		return nil
	}
	if a.Document != nil && doc.Test != a.Test {
		return NewError(Conflict, "test cannot change from %t; use a different id for the new sale", a.Test)
	}
	if a.Version > 0 && doc.Currency != a.Currency {
		return NewError(Conflict, "the currency cannot change from %s: the sale has orders", a.Currency)
	}
	if err := a.checkDrawEdit(doc); err != nil {
		return err
	}
	if a.DrawAt.IsZero() {
		err := doc.ValidateNewDraw(a.Now)
		if err != nil {
			return err
		}
	}
	if violations := maximums.listViolations(doc); len(violations) > 0 {
		return NewError(Conflict, "the limit is too low for existing orders: %s", violations[0])
	}
	if err := a.checkStockEdit(doc); err != nil {
		return err
	}
	a.updateEntryCutoff(doc)
	a.Document, a.Archived = doc, false
	a.Revision++
	return nil
}

// checkStockEdit rejects a document that would oversell a quota, strand waiting orders, or change what an existing
// order takes.
func (a *Aggregate) checkStockEdit(doc *Document) error {
	editedSale := *a.Sale
	editedSale.Document = doc
	currentInventory, editedInventory := a.getInventory(), editedSale.NewInventory()
	for _, item := range a.Items {
		counts, editedItem := a.Counts[item.ID], editedInventory.FindItem(item.ID)
		switch {
		case counts.CountAllocatedUnits()+counts.Waiting == 0:
		case editedItem == nil && counts.CountAllocatedUnits() > 0:
			return newOversoldError(QuotaKey(item.ID), counts, 0)
		case editedItem == nil:
			return newStrandedError(QuotaKey(item.ID), counts)
		case !slices.Equal(slices.Sorted(slices.Values(item.ListQuotaKeys())),
			slices.Sorted(slices.Values(editedItem.ListQuotaKeys()))):
			return NewError(Conflict, "item %s has open or paid orders, so its quotas cannot change, and its own stock "+
				"cannot be added or removed; add a new item instead", item.ID)
		case item.IsAddOn() != editedItem.IsAddOn():
			return NewError(Conflict, "item %s has open or paid orders, so requires cannot be added or removed; "+
				"add a new item instead", item.ID)
		}
	}
	for _, quota := range editedInventory.Quotas {
		if quota.CountAvailable() < 0 {
			return newOversoldError(quota.Key, quota.Counts, quota.CountReleased())
		}
		currentQuota := currentInventory.FindQuota(quota.Key)
		if quota.hasWaitingOrders() && quota.isFullyPaid() && currentQuota != nil && !currentQuota.isFullyPaid() {
			return newStrandedError(quota.Key, quota.Counts)
		}
	}
	return a.checkPresaleEdit(doc)
}

func newOversoldError(key QuotaKey, counts UnitCounts, releasedUnits int) error {
	return NewError(Conflict, "%s would be oversold: %d units are in orders, and %d would be released",
		key.FormatLabel(), counts.CountAllocatedUnits(), releasedUnits)
}

func newStrandedError(key QuotaKey, counts UnitCounts) error {
	return NewError(Conflict, "%s would have no unit left for the %d that waiting orders and draw entries "+
		"request; keep its id and stock, or cancel those orders first", key.FormatLabel(), counts.Waiting)
}

// isSameDocument compares the JSON encodings, because equal time.Time values need not be ==.
func isSameDocument(firstDoc, secondDoc *Document) bool {
	firstJSON, firstErr := json.Marshal(firstDoc)
	secondJSON, secondErr := json.Marshal(secondDoc)
	return firstErr == nil && secondErr == nil && bytes.Equal(firstJSON, secondJSON)
}

func setControl[T comparable](aggregate *Aggregate, control *T, value T) {
	if *control != value {
		*control = value
		aggregate.Revision++
	}
}

// PauseSale rejects new reservations until ResumeSale.
func (a *Aggregate) PauseSale() error { return a.setPaused(true) }

// ResumeSale reverts PauseSale, but not CloseSale.
func (a *Aggregate) ResumeSale() error {
	if !a.Suspended {
		return a.setPaused(false)
	}
	// This also applies to a closed sale, because its holds cannot expire while Suspended is true.
	a.Suspended, a.Paused = false, false
	a.Revision++
	a.scheduleWakeup(a.Now)
	return nil
}

func (a *Aggregate) setPaused(isPaused bool) error {
	if a.GetPhase(a.Now) == PhaseClosed {
		return NewError(Conflict, "sale %s is closed, so it cannot be paused or resumed", a.ID)
	}
	setControl(a, &a.Paused, isPaused)
	return nil
}

// CloseSale rejects new reservations permanently. Existing holds can still be paid.
func (a *Aggregate) CloseSale() error {
	if !a.Closed {
		a.ClosedAt = a.Clock
	}
	setControl(a, &a.Closed, true)
	return nil
}

// SetNotice sets the text that the sale page displays. An empty text removes the notice.
func (a *Aggregate) SetNotice(text string) error {
	var fieldErrors ValidationError
	fieldErrors.checkText("text", text, false, 500)
	if len(fieldErrors) > 0 {
		return fieldErrors
	}
	setControl(a, &a.Notice, text)
	return nil
}

// AddStock adds units to a quota's initial stock, which releases them immediately.
func (a *Aggregate) AddStock(key QuotaKey, units int) error {
	id, isShared := key.SplitKey()
	quota := a.getInventory().FindQuota(key)
	if item := a.FindItem(id); quota == nil && !isShared && item != nil {
		return NewError(Conflict, "item %s has no stock of its own; add stock to its quotas: %s",
			id, strings.Join(item.Quotas, ", "))
	}
	if quota == nil {
		return NewError(NotFound, "sale %s has no %.100s", a.ID, key.FormatLabel())
	}
	var fieldErrors ValidationError
	fieldErrors.checkRange("add", units, 1, MaxStock-quota.Stock)
	if len(fieldErrors) > 0 {
		return fieldErrors
	}
	doc := *a.Document
	doc.Items, doc.Quotas = slices.Clone(doc.Items), slices.Clone(doc.Quotas)
	if isShared {
		doc.Quotas[slices.IndexFunc(doc.Quotas, func(otherQuota Quota) bool { return otherQuota.ID == id })].Stock += units
	} else {
		doc.FindItem(id).Stock = new(quota.Stock + units)
	}
	return a.ReplaceDocument(&doc, BuyerMaximums{})
}

// ExtendHolds sets a minimum deadline for all existing and new holds. It takes effect immediately; ExpireHolds then
// updates each order's ExpiresAt. A value of until below the previous one applies only to new holds.
func (a *Aggregate) ExtendHolds(deadline time.Time) error {
	deadline, err := a.validateDeadline(deadline)
	if err != nil {
		return err
	}
	if a.GetPhase(a.Now) == PhaseClosed && !a.hasOpenOrders() {
		return NewError(Conflict, "sale %s is closed and has no hold to extend", a.ID)
	}
	if !deadline.Equal(a.HoldsUntil) {
		a.HoldsUntil = deadline
		a.Revision++
		a.scheduleWakeup(a.Now)
	}
	return nil
}

// ClearExtension reverts ExtendHolds for new holds. Existing holds keep their deadlines.
func (a *Aggregate) ClearExtension() error {
	if a.HoldsUntil.After(a.Now) {
		setControl(a, &a.HoldsUntil, time.Time{})
	}
	return nil
}

// ArchiveDelay is how long a closed sale remains in Redis after its last change.
const ArchiveDelay = 24 * time.Hour

// ArchiveIfIdle archives a sale that has no open order and has been closed and unchanged for ArchiveDelay. It reports
// whether the sale is archived.
func (a *Aggregate) ArchiveIfIdle() bool {
	if a.hasOpenOrders() || a.Suspended {
		return false
	}
	if a.GetPhase(a.Now.Add(-ArchiveDelay)) == PhaseClosed && a.Now.Sub(a.originalSale.Clock) >= ArchiveDelay {
		setControl(a, &a.Archived, true)
	}
	return a.Archived
}

func (a *Aggregate) hasOpenOrders() bool {
	return a.totalCounts.CountAllocatedUnits()+a.totalCounts.Waiting > a.totalCounts.Paid
}
