package benchmark

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"seckill/worker/internal/tool/loadgen"
)

const (
	itemID = "eu42"
	// longHoldDuration keeps the holds of one round from expiring in the middle of a later one.
	longHoldDuration = 24 * time.Hour
	// countPollInterval is the interval between reads of the ledger's counts, and so the resolution of a timed run.
	countPollInterval = 10 * time.Millisecond
	auditPollInterval = 50 * time.Millisecond
)

// callAdmin calls the admin API, and passes the body of a successful response to readBody.
func (b *bench) callAdmin(ctx context.Context, method, path string, body any, readBody func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	var payload []byte
	if body != nil {
		payload, _ = json.Marshal(body) // The bodies are maps of plain values, which always encode.
	}
	request, err := http.NewRequestWithContext(ctx, method, b.env["SECKILL_ADMIN_URL"]+path, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + b.env["SECKILL_ADMIN_TOKEN"]}, "Content-Type": {"application/json"},
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		problem, _ := io.ReadAll(io.LimitReader(response.Body, 1000))
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, problem)
	}
	return readBody(response.Body)
}

func decodeInto(target any) func(io.Reader) error {
	return func(body io.Reader) error { return json.NewDecoder(body).Decode(target) }
}

func discardBody(body io.Reader) error {
	_, err := io.Copy(io.Discard, body)
	return err
}

// jsonObject is a sale document, or part of one.
type jsonObject = map[string]any

// openSale creates a sale of one item, and returns its id once the edge reports it as open.
func (b *bench) openSale(ctx context.Context, stock int, hold time.Duration) (string, error) {
	return b.createSale(ctx, buildDocument(stock, hold, nil))
}

func buildDocument(stock int, hold time.Duration, extraFields jsonObject) jsonObject {
	document := jsonObject{
		"title": "Trail Runner 2", "currency": "EUR", "hold_seconds": int(hold.Seconds()),
		"opens_at":  time.Now().Add(-time.Minute).Format(time.RFC3339),
		"closes_at": time.Now().Add(longHoldDuration).Format(time.RFC3339),
		"items":     []any{map[string]any{"id": itemID, "name": "EU 42", "price": "129.00", "stock": stock}},
	}
	maps.Copy(document, extraFields)
	return document
}

func (b *bench) putSale(ctx context.Context, sale string, document jsonObject) error {
	return b.callAdmin(ctx, http.MethodPut, "/v1/sales/"+sale, document, discardBody)
}

func (b *bench) createSale(ctx context.Context, document jsonObject) (string, error) {
	b.saleCount++
	sale := fmt.Sprintf("bench-%d", b.saleCount)
	if err := b.putSale(ctx, sale, document); err != nil {
		return "", err
	}
	return sale, b.waitUntilOnSale(ctx, sale)
}

// waitUntilOnSale polls over many connections, because each nginx worker refreshes its own cache.
func (b *bench) waitUntilOnSale(ctx context.Context, sale string) error {
	const probeCount = 32
	requests := b.edge.PrepareRequests(newGetCall("/v1/sales/"+sale), make([]loadgen.Buyer, probeCount)...)
	return waitUntil(ctx, auditPollInterval, func() error {
		var availableCount atomic.Int64
		load := loadgen.Load{Connections: 1, Reconnect: true}
		load.OnResponse = func(_, _ int, body []byte) {
			if string(loadgen.FindStringField(body, "state")) == "open" &&
				string(loadgen.FindStringField(body, "availability")) == "available" {
				availableCount.Add(1)
			}
		}
		result, err := b.edge.Run(ctx, load, requests)
		if err == nil && availableCount.Load() < probeCount {
			return fmt.Errorf("%w: the edge does not report the sale as available: %s", errNotReady, result)
		}
		return err
	})
}

// unitCounts holds an item's unit counts in the ledger, by order state.
type unitCounts struct{ Held, Paid, Waiting int }

func (u unitCounts) addCounts(otherCounts unitCounts) unitCounts {
	return unitCounts{u.Held + otherCounts.Held, u.Paid + otherCounts.Paid, u.Waiting + otherCounts.Waiting}
}

// waitForLedgerCounts returns the time at which the ledger's committed counts first satisfied isExpected.
func (b *bench) waitForLedgerCounts(
	ctx context.Context, sale string, isExpected func(unitCounts) bool,
) (time.Time, error) {
	err := waitUntil(ctx, countPollInterval, func() error {
		var response struct{ Items []unitCounts }
		if err := b.callAdmin(ctx, http.MethodGet, "/v1/sales/"+sale, nil, decodeInto(&response)); err != nil {
			return err
		}
		var sum unitCounts
		for _, item := range response.Items {
			sum = sum.addCounts(item)
		}
		if !isExpected(sum) {
			return fmt.Errorf("%w: the ledger has %+v", errNotReady, sum)
		}
		return nil
	})
	return time.Now(), err
}

// auditRow is the audit of an item or a shared quota.
type auditRow struct {
	unitCounts
	// Redis is nil for an item that has no stock of its own. The rows of its quotas have its units.
	Redis *redisCounts
}

type redisCounts struct{ Taken, Queued int }

func (r auditRow) isBalanced() bool {
	return r.Redis == nil || *r.Redis == redisCounts{Taken: r.Held + r.Paid}
}

// String prints the Redis counters instead of their address.
func (r auditRow) String() string { return fmt.Sprintf("{%+v Redis:%+v}", r.unitCounts, r.Redis) }

// checkAudit waits until Redis matches the ledger, and fails unless the audit passes with exactly these counts.
func (b *bench) checkAudit(ctx context.Context, sale string, orderCount int, expected unitCounts) error {
	return waitUntil(ctx, auditPollInterval, func() error {
		var audit struct {
			OK            bool
			Orders        int
			Items, Quotas []auditRow
			Differences   []string
		}
		if err := b.callAdmin(ctx, http.MethodGet, "/v1/sales/"+sale+"/audit", nil, decodeInto(&audit)); err != nil {
			return err
		}
		actual, isBalanced := unitCounts{}, audit.OK
		for _, item := range audit.Items {
			actual = actual.addCounts(item.unitCounts)
		}
		for _, row := range slices.Concat(audit.Items, audit.Quotas) {
			isBalanced = isBalanced && row.isBalanced()
		}
		switch {
		case !isBalanced:
			return fmt.Errorf("%w: Redis differs from the ledger: %+v", errNotReady, audit)
		case audit.Orders != orderCount || actual != expected:
			return fmt.Errorf("the audit returned %+v; expected %d orders and %+v", audit, orderCount, expected)
		}
		return nil
	})
}
