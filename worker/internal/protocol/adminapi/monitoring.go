package adminapi

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// RequestCounts counts requests by their kind, such as "buy", and then by their outcome.
type RequestCounts map[string]map[string]int64

// AddCount increases the counter for request and outcome by count.
func (r RequestCounts) AddCount(request, outcome string, count int64) {
	if r[request] == nil {
		r[request] = map[string]int64{}
	}
	r[request][outcome] += count
}

// Traffic is a time series of the requests that the edges served for one sale. Timestamps are Unix seconds.
type Traffic struct {
	Sale   string        `json:"sale"`
	Now    int64         `json:"now"`
	Step   int64         `json:"step"`
	Totals RequestCounts `json:"totals"`
	// PeakPerSecond is the maximum number of requests in one second, independent of Step.
	PeakPerSecond int64 `json:"peak_per_second"`
	// Points are in ascending time order. Steps without a request are omitted.
	Points []TrafficPoint `json:"points"`
	// Backlog is the current value, or nil while Redis is unavailable.
	Backlog *Backlog `json:"backlog"`
}

// TrafficPoint is one step of Traffic. Tier and Backlog are the maximum values within the step.
type TrafficPoint struct {
	At       int64         `json:"at"`
	Requests RequestCounts `json:"requests"`
	Tier     string        `json:"tier"`
	Backlog  int64         `json:"backlog"`
}

// Backlog has the number of claims that are not committed to the ledger yet, and the age of the oldest.
type Backlog struct {
	Claims    int   `json:"claims"`
	AgeMillis int64 `json:"age_ms"`
}

// ProcessList lists the running processes.
type ProcessList struct {
	Processes []Process `json:"processes"`
}

// Process is the status that one role reports in its heartbeat.
type Process struct {
	ID        string    `json:"id"`
	Role      string    `json:"role"`
	Host      string    `json:"host"`
	Version   string    `json:"version"`
	StartedAt time.Time `json:"started_at"`
	SeenAt    time.Time `json:"seen_at"`
	// ClockOffsetMillis is a lower bound on the process's clock skew. It is positive if the clock is ahead of MySQL's.
	ClockOffsetMillis int64  `json:"clock_offset_ms"`
	OpenFiles         uint64 `json:"open_files"`
	// ReadinessError is the error of the readiness check, or empty if the process is ready.
	ReadinessError string     `json:"trouble"`
	Edge           *EdgeStats `json:"edge,omitempty"`
}

// EdgeStats is the state of an edge's protection limits.
type EdgeStats struct {
	WorkerCount int `json:"workers"`
	// Capacity, which is reduced during warm-up, and Load are in requests per second.
	Capacity               int64    `json:"capacity"`
	Load                   int64    `json:"load"`
	Tier                   string   `json:"tier"`
	WarmingUp              bool     `json:"warming_up"`
	OpenBreakers           []string `json:"open_breakers"`
	RedisClockOffsetMillis int64    `json:"redis_clock_offset_ms"`
	// UntrustedProxy is the address of an untrusted peer that has recently sent X-Forwarded-For, or empty.
	UntrustedProxy string `json:"untrusted_proxy"`
}

// GetTraffic returns a sale's request counts between the Unix seconds from and to. A zero from or to is unbounded, and
// a zero step is one second.
func (c *Client) GetTraffic(ctx context.Context, saleID string, fromSecond, toSecond, step int64) (Traffic, error) {
	query := fmt.Sprintf("?from=%d&step=%d", fromSecond, max(step, 1))
	if toSecond > 0 {
		query += fmt.Sprintf("&to=%d", toSecond)
	}
	return fetchJSON[Traffic](ctx, c, http.MethodGet, buildSalePath(saleID)+"/traffic"+query, nil)
}

// ListProcesses returns the processes that have sent a heartbeat in the last few seconds.
func (c *Client) ListProcesses(ctx context.Context) ([]Process, error) {
	list, err := fetchJSON[ProcessList](ctx, c, http.MethodGet, "/v1/processes", nil)
	return list.Processes, err
}
