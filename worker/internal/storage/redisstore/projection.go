package redisstore

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/redis/rueidis"

	"seckill/lua"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/wire"
)

// MaxBatchSize is the maximum number of orders per ApplyChanges call, which blocks Redis for a few milliseconds.
const MaxBatchSize = 2000

// Cursor is the progress of a sale's projection. Epoch is empty if the sale does not exist in Redis.
type Cursor struct {
	sale.Checkpoint
	IsReady bool
	// IsIntact is false if the projection must be reset: after an interrupted removal, or if it was written with
	// another projection version.
	IsIntact bool
	// IsLoaded is false if the sale's node did not respond.
	IsLoaded bool
}

// GetCursors reads the cursors of saleIDs in one round trip. On error, those with IsLoaded set are still valid.
func (s *Store) GetCursors(ctx context.Context, saleIDs ...string) ([]Cursor, error) {
	cursors := make([]Cursor, len(saleIDs))
	return cursors, s.querySales(ctx, saleIDs, func(builder rueidis.Builder, key string) rueidis.Completed {
		return builder.Hmget().Key(key).
			Field("epoch", "cursor", "revision", "ready", "format", "quarantined", "last_change").Build()
	}, func(i int, reply rueidis.RedisResult) error {
		fields, err := reply.AsStrSlice()
		if err != nil {
			return err
		}
		version, _ := strconv.ParseInt(fields[1], 10, 64) // a missing field reads as zero
		revision, _ := strconv.ParseInt(fields[2], 10, 64)
		epoch, readyFormat, format := fields[0], fields[3], strconv.Itoa(lua.Wire.ProjectionVersion)
		cursors[i] = Cursor{
			Epoch: epoch, Version: version, Revision: revision, Quarantined: fields[5] != "",
			IsReady: readyFormat == format, IsLoaded: true,
			IsIntact: epoch != "" && fields[1] != "" && fields[4] == format && (readyFormat == "" || readyFormat == format),
		}
		parseLastChange(fields[6], &cursors[i].Checkpoint)
		return nil
	})
}

// ResetProjection clears the sale's projection. It has no effect if the epoch differs from expected.Epoch, or if the
// sale was quarantined after expected was read.
func (s *Store) ResetProjection(ctx context.Context, currentSale *sale.Sale, expected sale.Checkpoint) error {
	waitlistNames := currentSale.ListItemIDs()
	for key := range currentSale.Groups {
		waitlistNames = append(waitlistNames, wire.GetGroupWaitlistName(key))
	}
	request := map[string]any{
		"seen": expected.Epoch, "quarantined": expected.Quarantined,
		"epoch": rand.Text()[:6], "waitlists": waitlistNames,
	}
	return s.RunScript(ctx, "reset", currentSale.ID, request, &struct{}{})
}

// ErrCursorMismatch means that the projection's cursor differs from the afterVersion passed to ApplyChanges.
var ErrCursorMismatch = errors.New("the cursor in Redis does not match the start version of the changes")

type changeBatch struct {
	AfterVersion       int64             `json:"after"`
	ThroughVersion     int64             `json:"through"`
	Revision           int64             `json:"revision"`
	Buyers             []string          `json:"buyers"`
	Hashes             []uint32          `json:"hashes"`
	Entries            []string          `json:"entries"`
	HasWaitlistEntries bool              `json:"has_waitlist_entries"`
	Counts             map[string]string `json:"counts,omitempty"`
	Rules              *saleRules        `json:"rules,omitempty"`
	// LastChange is omitted from a batch without orders.
	LastChange string `json:"last_change,omitempty"`
	// IsAssigningRanks is set only in a sale with a draw. It is true while some entries have no sequence number.
	IsAssigningRanks *bool `json:"is_assigning_ranks,omitempty"`
}

// ApplyChanges projects the sale's rules and orders, which are the changes in (afterVersion, throughVersion].
// If throughVersion equals currentSale.Version, it also writes the unit counts and marks the projection current.
func (s *Store) ApplyChanges(
	ctx context.Context, currentSale *sale.Sale, afterVersion, throughVersion int64, orders []*sale.Order,
) error {
	orderCount, writer := len(orders), wire.NewEntryWriter(currentSale)
	batch := changeBatch{
		AfterVersion: afterVersion, ThroughVersion: throughVersion, Revision: currentSale.Revision,
		Buyers: make([]string, orderCount), Hashes: make([]uint32, orderCount), Entries: make([]string, orderCount),
	}
	for i, order := range orders {
		batch.Buyers[i], batch.Hashes[i] = order.Buyer, wire.HashBuyer(order.Buyer)
		batch.Entries[i] = writer.FormatEntry(order)
		batch.HasWaitlistEntries = batch.HasWaitlistEntries || wire.GetWaitlistName(order) != ""
	}
	if !currentSale.DrawAt.IsZero() {
		stage := currentSale.Draw.Stage
		batch.IsAssigningRanks = new(stage == sale.DrawListed || stage == sale.DrawRanked)
	}
	if orderCount > 0 {
		batch.LastChange = formatLastChange(currentSale, orders[orderCount-1])
	}
	if throughVersion == currentSale.Version {
		batch.Counts = make(map[string]string, len(currentSale.Items))
		for key, counts := range wire.GetQuotaCounts(currentSale) {
			count, err := json.Marshal(counts)
			if err != nil {
				return err
			}
			batch.Counts[string(key)] = string(count)
		}
	}
	var reply struct {
		Outcome string `json:"outcome"`
	}
	err := s.RunScript(ctx, "project", currentSale.ID, batch, &reply)
	if err == nil && reply.Outcome == "needs_rules" {
		batch.Rules, err = buildRules(currentSale)
		if err == nil {
			err = s.RunScript(ctx, "project", currentSale.ID, batch, &reply)
		}
	}
	if err == nil && reply.Outcome != "applied" {
		return ErrCursorMismatch
	}
	return err
}

// SaleCounters is a snapshot of a sale's cursor and counters in Redis.
type SaleCounters struct {
	Cursor   int64  `json:"cursor"`
	Revision int64  `json:"revision"`
	Digest   string `json:"digest"`
	Ready    bool   `json:"ready"`
	// Backlog is the number of uncommitted claims. Pending is the number of messages not yet checked by a sweep.
	Backlog      int   `json:"backlog"`
	Pending      int   `json:"pending"`
	OldestMillis int64 `json:"oldest_ms"`
	// Items has the counters of the items' own stock and of the shared quotas.
	Items map[sale.QuotaKey]sale.ProjectedCounts `json:"items"`
	// Presales has, by presale id, the units that count toward max_units.
	Presales map[string]sale.ProjectedCounts `json:"presales"`
	// WaitlistSizes has the number of orders by waitlist name. Only GetAuditCounters sets it.
	WaitlistSizes map[string]int `json:"waitlists"`
}

// GetCounters reads a sale's counters atomically.
func (s *Store) GetCounters(ctx context.Context, saleID string) (counters SaleCounters, err error) {
	err = s.RunScript(ctx, "inspect", saleID, struct{}{}, &counters)
	return counters, err
}

// GetAuditCounters is GetCounters with WaitlistSizes, for which Redis reads every waitlist bitmap.
func (s *Store) GetAuditCounters(ctx context.Context, saleID string) (counters SaleCounters, err error) {
	err = s.RunScript(ctx, "inspect", saleID, map[string]bool{"count_waitlists": true}, &counters)
	return counters, err
}
