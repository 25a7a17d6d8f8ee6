package mysqlstore

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"seckill/worker/internal/protocol/intakeapi"

	"github.com/jmoiron/sqlx"
)

const (
	// PrunedSecond is the at_s of the rows that hold the sums of a sale's pruned counts.
	// A TimeRange whose From is PrunedSecond includes them.
	PrunedSecond = -1

	trafficRetention = 30 * 24 * time.Hour
	// trafficPruneBatchSize is the maximum number of rows that one transaction prunes.
	trafficPruneBatchSize = 5000
)

// PruneTraffic adds the counts that are older than trafficRetention to their sale's rows at PrunedSecond, and deletes
// them. It keeps each sale's busiest second, so totals and the peak rate do not change. It returns the rows deleted.
func (store MonitoringStore) PruneTraffic(ctx context.Context) (deletedCount int, err error) {
	var cutoffSecond int64
	err = store.db.GetContext(ctx, &cutoffSecond,
		"SELECT ("+nowMillisSQL+" - ?) DIV 1000", trafficRetention.Milliseconds())
	if err != nil {
		return 0, err
	}
	var saleNumbers []int64
	if err := store.db.SelectContext(ctx, &saleNumbers, "SELECT number FROM sales"); err != nil {
		return 0, err
	}
	for _, saleNumber := range saleNumbers {
		var peakSecond int64
		err := store.db.GetContext(ctx, &peakSecond, "SELECT at_s FROM traffic WHERE sale = ? AND at_s >= 0"+
			" AND at_s < ? GROUP BY at_s ORDER BY SUM(requests) DESC, at_s LIMIT 1", saleNumber, cutoffSecond)
		if errors.Is(err, sql.ErrNoRows) {
			continue
		}
		for rowCount := trafficPruneBatchSize; err == nil && rowCount == trafficPruneBatchSize; {
			rowCount, err = store.pruneTrafficBatch(ctx, saleNumber, cutoffSecond, peakSecond)
			deletedCount += rowCount
		}
		if err != nil {
			return deletedCount, err
		}
	}
	return deletedCount, nil
}

func (store MonitoringStore) pruneTrafficBatch(
	ctx context.Context, saleNumber, cutoffSecond, peakSecond int64,
) (int, error) {
	var counts []intakeapi.RequestCount
	err := store.runTransaction(ctx, nil, func(tx *sqlx.Tx) error {
		counts = nil
		err := tx.SelectContext(ctx, &counts,
			"SELECT at_s AS at, request, outcome, requests, tier, backlog FROM traffic"+
				" WHERE sale = ? AND at_s >= 0 AND at_s < ? AND at_s <> ? ORDER BY at_s LIMIT ? FOR UPDATE",
			saleNumber, cutoffSecond, peakSecond, trafficPruneBatchSize)
		if err != nil || len(counts) == 0 {
			return err
		}
		// Rows are deleted by key, so that one that was inserted after the SELECT is not lost.
		keys, sums := []any{saleNumber}, []any{}
		for _, count := range counts {
			keys = append(keys, count.At, count.Request, count.Outcome)
			sums = append(sums,
				saleNumber, PrunedSecond, count.Request, count.Outcome, count.Requests, count.Tier, count.Backlog)
		}
		if err := upsertTraffic(ctx, tx, sums); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, "DELETE FROM traffic WHERE sale = ? AND (at_s, request, outcome) IN ("+
			strings.Repeat(",(?,?,?)", len(counts))[1:]+") AND at_s BETWEEN 0 AND ?",
			append(keys, counts[len(counts)-1].At)...)
		return err
	})
	return len(counts), err
}
