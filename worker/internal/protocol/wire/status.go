package wire

import (
	"time"

	"seckill/lua"
	"seckill/worker/internal/domain/sale"
)

// StaticStatus is the part of a sale's status that changes only with its revision.
type StaticStatus struct {
	ID       string             `json:"id"`
	Revision int64              `json:"revision"`
	OpensAt  time.Time          `json:"opens_at"`
	ClosesAt time.Time          `json:"closes_at"`
	Notice   string             `json:"notice"`
	Line     *sale.WaitlistView `json:"line,omitempty"`
}

// NewStaticStatus returns the StaticStatus of s.
func NewStaticStatus(s *sale.Sale) StaticStatus {
	return StaticStatus{s.ID, s.Revision, s.OpensAt.UTC(), s.ClosesAt.UTC(), s.Notice, s.ToWaitlistView()}
}

// Status is a sale's public status.
type Status struct {
	StaticStatus
	State      sale.Phase      `json:"state"`
	NextWaveAt *time.Time      `json:"next_wave_at"`
	Items      []ItemStatus    `json:"items"`
	Presales   []PresaleStatus `json:"presales,omitempty"`
}

// PresaleStatus is the state of one presale: "scheduled", "open", "full" or "ended".
type PresaleStatus struct {
	ID      string    `json:"id"`
	OpensAt time.Time `json:"opens_at"`
	State   string    `json:"state"`
}

// ItemStatus is the availability of one item.
type ItemStatus struct {
	ID           string `json:"id"`
	Availability string `json:"availability"`
	Joinable     bool   `json:"joinable,omitempty"`
}

// saleSnapshot is the type SaleSnapshot of lua/shared/sale_status.lua.
type saleSnapshot struct {
	Rules     map[string]any                  `json:"rules"`
	Public    StaticStatus                    `json:"public"`
	Items     []itemSnapshot                  `json:"items"`
	Quotas    map[sale.QuotaKey]quotaSnapshot `json:"quotas"`
	NowMillis int64                           `json:"now_ms"`
}

type itemSnapshot struct {
	ID     string          `json:"id"`
	Quotas []sale.QuotaKey `json:"quotas"`
}

type quotaSnapshot struct {
	Steps  []ReleaseStep        `json:"steps"`
	Counts sale.ProjectedCounts `json:"counts"`
}

// NewStatus returns the status of s at s.Clock, without Redis and so without uncommitted claims. It runs the same Lua
// function as lua/redis/status.lua.
func NewStatus(s *sale.Sale) (Status, error) {
	// s.Clock is rounded like the rules, so that a sale is open at exactly s.OpensAt.
	snapshot := saleSnapshot{Rules: NewPurchaseRules(s), Public: NewStaticStatus(s), NowMillis: ceilToMillis(s.Clock)}
	for i := range s.Items {
		snapshot.Items = append(snapshot.Items, itemSnapshot{s.Items[i].ID, s.Items[i].ListQuotaKeys()})
	}
	counts := GetQuotaCounts(s)
	snapshot.Quotas = make(map[sale.QuotaKey]quotaSnapshot, len(counts))
	for key, steps := range GetQuotaSteps(s) {
		snapshot.Quotas[key] = quotaSnapshot{steps, counts[key]}
	}
	var status Status
	err := lua.CallFunction("shared.sale_status", "build_status", snapshot, &status)
	return status, err
}
