package wire

import (
	"cmp"
	"time"

	"seckill/lua"
	"seckill/worker/internal/domain/sale"
)

type presaleRules struct {
	ID          string        `json:"id"`
	OpensMillis int64         `json:"opens_ms"`
	OpensAt     time.Time     `json:"opens_at"`
	Quota       sale.QuotaKey `json:"quota"`
}

// NewPurchaseRules returns the rules of s that lua/shared/sale_status.lua and lua/redis/reserve.lua apply.
func NewPurchaseRules(currentSale *sale.Sale) map[string]any {
	rules := map[string]any{
		"opens_ms":          ceilToMillis(currentSale.OpensAt),
		"closes_ms":         ceilToMillis(currentSale.ClosesAt),
		"draw_ms":           ceilToMillis(currentSale.DrawAt),
		"paused":            currentSale.Paused,
		"closed":            currentSale.Closed,
		"limit":             currentSale.LimitPerBuyer,
		"max_lapsed":        currentSale.MaxLapsedHolds,
		"max_unpaid":        sale.MaxUnpaidOrders,
		"max_entries":       sale.MaxEntries,
		"max_waiting":       currentSale.GetWaitlistCapacity(),
		"waits_for_refunds": currentSale.WaitingListAfterSellOut && currentSale.GetWaitlistCapacity() > 0,
	}
	var presales []presaleRules
	for _, presale := range currentSale.Presales {
		presales = append(presales,
			presaleRules{presale.ID, ceilToMillis(presale.OpensAt), presale.OpensAt.UTC(), newPresaleQuotaKey(presale.ID)})
	}
	if presales != nil {
		rules["presales"] = presales
	}
	return rules
}

func newPresaleQuotaKey(id string) sale.QuotaKey {
	return sale.QuotaKey(lua.Wire.PresaleQuotaPrefix + id)
}

// unlimitedUnits is the stock of a presale without max_units. It exceeds the stock of every sale, and has at most the
// 14 digits that cjson encodes.
const unlimitedUnits = 10_000_000_000_000

// GetQuotaSteps returns the release steps of every quota in Redis, where a presale's max_units is a quota too.
func GetQuotaSteps(currentSale *sale.Sale) map[sale.QuotaKey][]ReleaseStep {
	steps := map[sale.QuotaKey][]ReleaseStep{}
	for _, quota := range currentSale.NewInventory().Quotas {
		steps[quota.Key] = newReleaseSteps(&quota.Quota)
	}
	for _, presale := range currentSale.Presales {
		steps[newPresaleQuotaKey(presale.ID)] = []ReleaseStep{{Released: cmp.Or(presale.MaxUnits, unlimitedUnits)}}
	}
	return steps
}

// GetQuotaCounts returns the ledger's counts of the quotas of GetQuotaSteps.
func GetQuotaCounts(currentSale *sale.Sale) map[sale.QuotaKey]sale.ProjectedCounts {
	counts := currentSale.NewInventory().GetProjectedCounts()
	for _, presale := range currentSale.Presales {
		counts[newPresaleQuotaKey(presale.ID)] = sale.ProjectedCounts{Taken: currentSale.PresaleUnits[presale.ID]}
	}
	return counts
}

// ReleaseStep is a quota's cumulative released stock from a given time.
type ReleaseStep struct {
	Millis   int64     `json:"ms"`
	At       time.Time `json:"at,omitzero"`
	Released int       `json:"released"`
}

// newReleaseSteps returns the steps of quota in time order, starting with its initial stock.
func newReleaseSteps(quota *sale.Quota) []ReleaseStep {
	var steps []ReleaseStep
	for _, step := range quota.ListReleaseSteps() {
		steps = append(steps, ReleaseStep{Millis: ceilToMillis(step.At), At: step.At.UTC(), Released: step.Released})
	}
	return steps
}

// ceilToMillis rounds timestamp up to a Unix time in milliseconds, or returns 0 for the zero time. Claims have
// millisecond timestamps, so Redis and the ledger then order each claim identically relative to timestamp.
func ceilToMillis(timestamp time.Time) int64 {
	if timestamp.IsZero() {
		return 0
	}
	return timestamp.Add(time.Millisecond - 1).UnixMilli()
}
