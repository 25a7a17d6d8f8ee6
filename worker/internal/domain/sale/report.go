package sale

import (
	"cmp"
	"math/big"
	"slices"
	"time"
)

// ReportBuilder aggregates a sale's orders. Call AddOrder once for each order, then read the results.
type ReportBuilder struct {
	Sale      *Sale
	Inventory *Inventory
	// OrderCount counts all orders, HoldCount those that were ever held, and PaidCount those in the state Paid.
	OrderCount, HoldCount, PaidCount int
	FirstOrderAt                     time.Time
	OutcomeCounts                    map[OrderOutcome]int

	items                  map[string]*itemStats
	quotas                 map[QuotaKey]*quotaStats
	paymentLatenciesMillis []int64
}

// OrderOutcome is an order's state and reason.
type OrderOutcome struct {
	State  State
	Reason Reason
}

type itemStats struct {
	count UnitCounts
	// revenue and refunds are big.Int because a sum of totals can overflow int64.
	revenue, refunds big.Int
	refundedUnits    int
}

type quotaStats struct {
	lastPaidAt time.Time
	paidUnits  int
	demand     []demandChange
	restocks   []Wave
}

// demandChange is an increase or decrease in the units that open and paid orders request.
type demandChange struct {
	atMillis int64
	units    int
}

// NewReportBuilder returns an empty builder. s.Clock must be the time of the snapshot from which the orders are read.
func NewReportBuilder(currentSale *Sale) *ReportBuilder {
	return &ReportBuilder{
		Sale: currentSale, Inventory: currentSale.NewInventory(), OutcomeCounts: map[OrderOutcome]int{},
		items: map[string]*itemStats{}, quotas: map[QuotaKey]*quotaStats{},
	}
}

func getOrCreate[K comparable, V any](values map[K]*V, key K) *V {
	if values[key] == nil {
		values[key] = new(V)
	}
	return values[key]
}

// AddOrder adds order to the statistics. It does not retain the pointer.
func (r *ReportBuilder) AddOrder(order *Order) {
	r.OrderCount++
	if r.OrderCount == 1 || order.CreatedAt.Before(r.FirstOrderAt) {
		r.FirstOrderAt = order.CreatedAt
	}
	r.OutcomeCounts[OrderOutcome{order.State, order.Reason}]++
	for itemID, counts := range order.iterateUnitCounts(1) {
		stats := getOrCreate(r.items, itemID)
		stats.count = stats.count.addCounts(counts)
	}
	if !order.HeldAt.IsZero() {
		r.HoldCount++
	}
	if order.State == Paid {
		r.PaidCount++
		r.paymentLatenciesMillis = append(r.paymentLatenciesMillis, order.getPaidTime().Sub(order.HeldAt).Milliseconds())
	}
	if order.State == Paid || order.Reason == Refunded {
		r.addAmounts(order)
	}
	if order.State != Rejected || order.Sequence > 0 { // otherwise it never had stock or a sequence number
		r.addDemand(order)
	}
}

func (r *ReportBuilder) addAmounts(order *Order) {
	for _, amounts := range r.Sale.ComputeAmounts(order) {
		stats := getOrCreate(r.items, amounts.Item)
		stats.revenue.Add(&stats.revenue, big.NewInt(amounts.Total-amounts.RefundedTotal))
		stats.refunds.Add(&stats.refunds, big.NewInt(amounts.RefundedTotal))
		stats.refundedUnits += amounts.RefundedQuantity
	}
}

func (r *ReportBuilder) addDemand(order *Order) {
	for _, lineItem := range order.GetLineItems() {
		returnedUnits := lineItem.RefundedQuantity
		if !order.State.IsOpen() && order.State != Paid {
			returnedUnits = lineItem.Quantity
		}
		for _, quota := range r.Inventory.ListItemQuotas(lineItem.Item) {
			stats := getOrCreate(r.quotas, quota.Key)
			stats.demand = append(stats.demand, demandChange{order.CreatedAt.UnixMilli(), lineItem.Quantity})
			if returnedUnits > 0 {
				stats.demand = append(stats.demand, demandChange{order.UpdatedAt.UnixMilli(), -returnedUnits})
			}
			if order.State == Paid {
				stats.lastPaidAt = getLaterTime(stats.lastPaidAt, order.getPaidTime())
				stats.paidUnits += lineItem.countRemaining()
			}
		}
	}
}

// AddRestock records units that an operator added. The document includes them in the quota's initial stock.
func (r *ReportBuilder) AddRestock(key QuotaKey, restock Wave) {
	if stats := getOrCreate(r.quotas, key); !restock.At.After(r.Sale.Clock) {
		stats.restocks = append(stats.restocks, restock)
	}
}

// listReleaseSteps includes the released waves, and each restock at its own time unless an edit has removed its units.
func (r *ReportBuilder) listReleaseSteps(quota *QuotaState) []ReleaseStep {
	isUnreleased := func(wave Wave) bool { return quota.CountReleasedAt(wave.At) > quota.CountReleased() }
	schedule := Quota{Stock: quota.Stock, Waves: slices.DeleteFunc(slices.Clone(quota.Waves), isUnreleased)}
	for _, restock := range getOrCreate(r.quotas, quota.Key).restocks {
		if restock.Stock <= schedule.Stock {
			schedule.Stock, schedule.Waves = schedule.Stock-restock.Stock, append(schedule.Waves, restock)
		}
	}
	return schedule.ListReleaseSteps()
}

// GetCounts returns the item's unit counts computed from the orders, independently of the counters in Sale.Counts.
func (r *ReportBuilder) GetCounts(itemID string) UnitCounts {
	return getOrCreate(r.items, itemID).count
}

// CountRefundedUnits returns the item's units in partial and full refunds.
func (r *ReportBuilder) CountRefundedUnits(itemID string) int {
	return getOrCreate(r.items, itemID).refundedUnits
}

// IsBalanced reports whether the item's orders match its counters and none of its quotas is oversold.
func (r *ReportBuilder) IsBalanced(itemID string) bool {
	return r.GetCounts(itemID) == r.Sale.Counts[itemID] && r.Inventory.CountItemAvailable(itemID) >= 0
}

// FormatRevenue returns what was paid for these items and not refunded, as a decimal amount.
func (r *ReportBuilder) FormatRevenue(itemIDs ...string) string {
	return r.formatSum(itemIDs, func(stats *itemStats) *big.Int { return &stats.revenue })
}

// FormatRefunds returns what was refunded for these items, as a decimal amount.
func (r *ReportBuilder) FormatRefunds(itemIDs ...string) string {
	return r.formatSum(itemIDs, func(stats *itemStats) *big.Int { return &stats.refunds })
}

func (r *ReportBuilder) formatSum(itemIDs []string, getAmount func(*itemStats) *big.Int) string {
	var sum big.Int
	for _, id := range itemIDs {
		sum.Add(&sum, getAmount(getOrCreate(r.items, id)))
	}
	decimals, _ := r.Sale.Currency.GetDecimals()
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(decimals)), nil)
	return new(big.Rat).SetFrac(&sum, scale).FloatString(decimals)
}

// GetFullyPaidTime returns the earliest time at which one of the quotas was fully paid, or the zero time if none is.
func (r *ReportBuilder) GetFullyPaidTime(quotas ...*QuotaState) (earliestTime time.Time) {
	for _, quota := range quotas {
		stats := getOrCreate(r.quotas, quota.Key)
		isFullyPaid := stats.paidUnits > 0 && stats.paidUnits >= quota.CountTotalStock()
		if isFullyPaid && (earliestTime.IsZero() || stats.lastPaidAt.Before(earliestTime)) {
			earliestTime = stats.lastPaidAt
		}
	}
	return earliestTime
}

// ListPaymentLatenciesMillis returns each paid order's time from hold to payment, in ascending order.
func (r *ReportBuilder) ListPaymentLatenciesMillis() []int64 {
	slices.Sort(r.paymentLatenciesMillis)
	return r.paymentLatenciesMillis
}

// Release is a quota's initial stock, one of its waves, or stock that an operator added.
type Release struct {
	At    time.Time `json:"at"`
	Units int       `json:"units"`
	// ExhaustedAt is the first time, not before At, at which open and paid orders requested all units released by then. It
	// is zero if that did not happen before the next release.
	ExhaustedAt time.Time `json:"taken_at,omitzero"`
}

// ListReleases returns the quota's releases up to the sale's Clock.
func (r *ReportBuilder) ListReleases(quota *QuotaState) []Release {
	releases, previousReleased := []Release{}, 0
	for _, step := range r.listReleaseSteps(quota) {
		releasedAt, units := getLaterTime(step.At, r.Sale.GetFirstOpening()).UTC(), step.Released-previousReleased
		previousReleased = step.Released
		if units == 0 || releasedAt.After(r.Sale.Clock) {
			continue
		}
		if lastIndex := len(releases) - 1; lastIndex >= 0 && releases[lastIndex].At.Equal(releasedAt) {
			releases[lastIndex].Units += units
		} else {
			releases = append(releases, Release{At: releasedAt, Units: units})
		}
	}
	changes := getOrCreate(r.quotas, quota.Key).demand
	// Decreases sort first, so that a unit that is reallocated within one millisecond is not counted twice.
	slices.SortFunc(changes, func(a, b demandChange) int {
		return cmp.Or(cmp.Compare(a.atMillis, b.atMillis), a.units-b.units)
	})
	demand, releasedUnits := 0, 0
	for i := range releases {
		releasedAt, end := releases[i].At.UnixMilli(), MaxTime.UnixMilli()
		if i+1 < len(releases) {
			end = releases[i+1].At.UnixMilli()
		}
		releasedUnits += releases[i].Units
		for len(changes) > 0 && changes[0].atMillis < end && (demand < releasedUnits || changes[0].atMillis <= releasedAt) {
			demand, releasedAt, changes = demand+changes[0].units, max(releasedAt, changes[0].atMillis), changes[1:]
		}
		if demand >= releasedUnits {
			releases[i].ExhaustedAt = time.UnixMilli(releasedAt).UTC()
		}
	}
	return releases
}

// GetTimeToSellOut returns the maximum, over all quotas, of the time from the first release to the first ExhaustedAt.
// isSoldOut is false if a quota has a release but no ExhaustedAt.
func (r *ReportBuilder) GetTimeToSellOut() (maxDuration time.Duration, isSoldOut bool) {
	for _, quota := range r.Inventory.Quotas {
		releases := r.ListReleases(quota)
		if len(releases) == 0 {
			continue
		}
		exhaustedIndex := slices.IndexFunc(releases, func(release Release) bool { return !release.ExhaustedAt.IsZero() })
		if exhaustedIndex < 0 {
			return 0, false
		}
		maxDuration, isSoldOut = max(maxDuration, releases[exhaustedIndex].ExhaustedAt.Sub(releases[0].At)), true
	}
	return maxDuration, isSoldOut
}
