package edge

import (
	"cmp"
	"runtime"
)

// defaultCapacityPerWorker exceeds a worker's throughput, so by default only queueing delay and backlog shed load.
const defaultCapacityPerWorker = 200_000

// Limits holds the edge's protection limits. Rates are in requests per second, and 0 disables a rate limit.
type Limits struct {
	// Capacity is 0 for the default.
	Capacity      int     `json:"capacity"`
	WarmUpSeconds float64 `json:"warm_up_seconds"`
	// MaxBacklog limits a sale's uncommitted claims; further purchases get 503 with Retry-After.
	MaxBacklog   int     `json:"max_backlog"`
	BuyerRate    int     `json:"buyer_rate"`
	AddressRate  int     `json:"address_rate"`
	BlockSeconds float64 `json:"block_seconds"`
}

func (c Config) getWorkerCount() int { return cmp.Or(c.Workers, runtime.GOMAXPROCS(0)) }

func (c Config) getLimits() Limits {
	c.Limits.Capacity = cmp.Or(c.Limits.Capacity, defaultCapacityPerWorker*c.getWorkerCount())
	return c.Limits
}
