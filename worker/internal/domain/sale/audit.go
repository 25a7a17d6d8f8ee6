package sale

import (
	"fmt"
	"maps"
)

// Audit is the result of a sale's consistency check.
type Audit struct {
	// OK is true only if Status is AuditOK.
	OK     bool        `json:"ok"`
	Status AuditStatus `json:"status"`
	// UnknownReason is the error that prevented the comparison with Redis.
	UnknownReason string `json:"unknown,omitempty"`
	// Restored is true while a restore incident is open.
	Restored    bool        `json:"restored,omitzero"`
	Sale        string      `json:"sale"`
	Version     int64       `json:"version"`
	OrderCount  int         `json:"orders"`
	Items       []AuditItem `json:"items"`
	Quotas      []AuditItem `json:"quotas,omitempty"`
	Differences []string    `json:"differences"`
	// ComparedCount is the number of orders whose Redis records were compared with the ledger.
	ComparedCount int `json:"compared"`
}

// AuditStatus is an audit's outcome.
type AuditStatus string

// The outcomes. AuditUnknown means that no difference was found, but Redis could not be compared.
const (
	AuditOK      AuditStatus = "ok"
	AuditDiffers AuditStatus = "differs"
	AuditUnknown AuditStatus = "unknown"
)

// MarkUnknown records that Redis could not be compared, which is not a difference.
func (a *Audit) MarkUnknown(cause error) {
	a.OK, a.UnknownReason = false, "Redis could not be compared: "+cause.Error()
	if a.Status != AuditDiffers {
		a.Status = AuditUnknown
	}
}

// AuditItem is the unit counts of one item or shared quota. Redis is nil if Redis could not be read, the sale is
// archived, or the item has no stock of its own.
type AuditItem struct {
	ID       string           `json:"id"`
	Released int              `json:"released"`
	Held     int              `json:"held"`
	Paid     int              `json:"paid"`
	Assured  int              `json:"assured"`
	Waiting  int              `json:"waiting"`
	Redis    *ProjectedCounts `json:"redis,omitempty"`
}

// ProjectedCounts is a quota's unit counters in Redis.
type ProjectedCounts struct {
	Taken   int `json:"taken"`
	Paid    int `json:"paid"`
	Waiting int `json:"waiting"`
	Queued  int `json:"queued"`
	// Spare is the quota's entry in WaitlistState.SpareUnits.
	Spare int `json:"spare,omitzero"`
}

// AddDifference records an inconsistency and sets Status to AuditDiffers.
func (a *Audit) AddDifference(format string, args ...any) {
	a.OK, a.Status = false, AuditDiffers
	a.Differences = append(a.Differences, fmt.Sprintf(format, args...))
}

// AttachProjection adds the Redis counters, read at the audit's Version, to Items and Quotas.
func (a *Audit) AttachProjection(counters map[QuotaKey]ProjectedCounts) {
	for i, item := range a.Items {
		if actual, ok := counters[QuotaKey(item.ID)]; ok {
			a.Items[i].Redis = &actual
		}
	}
	for i, quota := range a.Quotas {
		if actual, ok := counters[NewSharedQuotaKey(quota.ID)]; ok {
			a.Quotas[i].Redis = &actual
		}
	}
}

// CompareProjection compares the Redis counters with those of s at the same version.
func (a *Audit) CompareProjection(currentSale *Sale, counters map[QuotaKey]ProjectedCounts) {
	inventory := currentSale.NewInventory()
	expectedCounters := inventory.GetProjectedCounts()
	for _, quota := range inventory.Quotas {
		actual, expected := counters[quota.Key], expectedCounters[quota.Key]
		expected.Queued = actual.Queued
		if actual != expected {
			a.AddDifference("%s: Redis counts %+v, but the ledger counts %+v", quota.Key.FormatLabel(), actual, expected)
		}
	}
}

func newAuditItem(id string, releasedUnits int, counts UnitCounts) AuditItem {
	return AuditItem{
		ID: id, Released: releasedUnits, Held: counts.Held, Paid: counts.Paid, Assured: counts.Assured,
		Waiting: counts.Waiting,
	}
}

// auditStock checks the counters of s, and every quota, against the recounts by item.
func (a *Audit) auditStock(s *Sale, recounts map[string]UnitCounts) {
	recountedSale := *s
	recountedSale.Counts = recounts
	inventory := recountedSale.NewInventory()
	for _, id := range s.ListItemIDs() {
		a.Items = append(a.Items, newAuditItem(id, inventory.CountItemReleased(id), recounts[id]))
		if recounts[id] != s.Counts[id] {
			a.AddDifference("item %s: its orders add up to %+v, but its counter is %+v", id, recounts[id], s.Counts[id])
		}
	}
	for _, quota := range inventory.Quotas {
		if _, isShared := quota.Key.SplitKey(); isShared {
			a.Quotas = append(a.Quotas, newAuditItem(quota.ID, quota.CountReleased(), quota.Counts))
		}
		if quota.CountAvailable() < 0 {
			a.AddDifference("%s is oversold: %d held, %d paid and %d assured, of %d released", quota.Key.FormatLabel(),
				quota.Counts.Held, quota.Counts.Paid, quota.Counts.Assured, quota.CountReleased())
		}
	}
	for id, counts := range recounts {
		if inventory.FindItem(id) == nil && counts.CountAllocatedUnits() > 0 {
			a.AddDifference("item %s has %d units in orders, but is not in the sale", id, counts.CountAllocatedUnits())
		}
	}
}

// RunAudit checks the sale's counters and invariants against orderCounts.
func (s *Sale) RunAudit(orderCounts *OrderCounts) *Audit {
	audit := &Audit{
		OK: true, Status: AuditOK, Sale: s.ID, Version: s.Version, OrderCount: orderCounts.orderCount,
		Differences: []string{},
	}
	if orderCounts.maxVersion > s.Version {
		audit.AddDifference("an order has version %d, above the sale's version %d", orderCounts.maxVersion, s.Version)
	}
	audit.auditStock(s, orderCounts.itemCounts)
	for _, violation := range orderCounts.BuyerMaximums.listViolations(s.Document) {
		audit.AddDifference("%s", violation)
	}
	for _, presale := range s.Presales {
		if actual, counter := orderCounts.presaleUnits[presale.ID], s.PresaleUnits[presale.ID]; actual != counter {
			audit.AddDifference("presale %s: its orders have %d units, but its counter is %d", presale.ID, actual, counter)
		}
	}
	hasSize := func(group WaitlistGroup, size int) bool { return group.OrderCount == size }
	if !maps.EqualFunc(s.Groups, orderCounts.groupSizes, hasSize) {
		audit.AddDifference("the sizes of the waitlist groups differ from their counters")
	}
	if actual := orderCounts.pendingChoiceCount; actual != s.PendingChoiceCount {
		audit.AddDifference("%d orders have no selected choice, but their counter is %d", actual, s.PendingChoiceCount)
	}
	if orderCounts.DuplicateSequenceCount > 0 {
		audit.AddDifference("%d waiting orders have a duplicate sequence number", orderCounts.DuplicateSequenceCount)
	}
	if orderCounts.UnsequencedCount > 0 && (s.DrawAt.IsZero() || s.Draw.Stage == DrawAssigned) {
		audit.AddDifference("%d waiting orders have no sequence number", orderCounts.UnsequencedCount)
	}
	for _, coupon := range orderCounts.Coupons {
		audit.AddDifference("coupon %s allows %d uses; its counter is %d, and %d orders use it",
			coupon.Code, coupon.Uses, coupon.Used, coupon.OrderCount)
	}
	return audit
}
