package adminapi

import (
	"context"
	"net/http"
	"time"

	"seckill/worker/internal/domain/sale"
)

// LiveStats is a sale's statistics, computed only from counters so that it can be polled every second.
type LiveStats struct {
	Now  time.Time `json:"now"`
	Sale Sale      `json:"sale"`
	// Redis is nil if Redis is unavailable or the sale is archived.
	Redis *RedisStats `json:"redis"`
}

// RedisStats describes the lag between Redis and the ledger, in both directions.
type RedisStats struct {
	Ready bool `json:"ready"`
	// ProjectionLag counts the order changes that have not been projected to Redis yet.
	ProjectionLag    int64 `json:"behind"`
	Backlog          int   `json:"backlog"`
	BacklogAgeMillis int64 `json:"backlog_age_ms"`
	// Queued maps quota keys (see sale.QuotaKey) to their units in the backlog. Quotas without any are omitted.
	Queued map[string]int `json:"queued"`
}

// History is a time series of a sale's stock and backlog. Timestamps are Unix seconds.
type History struct {
	Step int64 `json:"step"`
	// Points are in ascending time order. Steps without a sample are omitted.
	Points []HistoryPoint `json:"points"`
}

// HistoryPoint has a step's last stock counts and its maximum backlog. A nil field is unknown.
type HistoryPoint struct {
	At      int64       `json:"at"`
	Units   *StockUnits `json:"units"`
	Backlog *Backlog    `json:"backlog"`
}

// StockUnits counts released units by state.
type StockUnits struct {
	Paid      int `json:"paid"`
	Held      int `json:"held"`
	Assured   int `json:"assured"`
	Available int `json:"available"`
}

// Dependencies reports whether an admin process can use each of its servers.
type Dependencies struct {
	MySQL DependencyStatus `json:"mysql"`
	Redis DependencyStatus `json:"redis"`
}

// DependencyStatus is the result of one ping.
type DependencyStatus struct {
	Available bool   `json:"available"`
	Error     string `json:"error,omitempty"`
}

// BuyerSearch is the result of a look-up of typed or pasted text.
type BuyerSearch struct {
	// Buyers has each spelling with an order or a list entry. If there is none, it has the normalised text.
	Buyers []BuyerRecord `json:"buyers"`
	// QueuedUnknown is true if Redis could not be read, so that queued orders may be missing.
	QueuedUnknown bool `json:"queued_unknown"`
}

// BuyerRecord is one buyer id's orders in a sale, and its list memberships.
type BuyerRecord struct {
	Buyer   string           `json:"buyer"`
	Orders  []sale.OrderView `json:"orders"`
	Blocked bool             `json:"blocked"`
	Allowed bool             `json:"allowed"`
	Invited bool             `json:"invited"`
	// Presales has the ids of the presales whose invitation lists have the buyer.
	Presales []string `json:"presales"`
	// Spellings has the ids to block or unblock together: only Buyer if an order confirms it, or else every spelling.
	Spellings []string `json:"spellings"`
}

// GetLiveStats returns a sale's current counters.
func (c *Client) GetLiveStats(ctx context.Context, saleID string) (LiveStats, error) {
	return fetchJSON[LiveStats](ctx, c, http.MethodGet, buildSalePath(saleID)+"/live", nil)
}
