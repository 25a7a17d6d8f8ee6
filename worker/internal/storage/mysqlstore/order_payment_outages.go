package mysqlstore

import (
	"context"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

// outageRetention exceeds the maximum hold duration.
const outageRetention = 2 * sale.MaxHoldSeconds * time.Second

const selectConfirmedMillis = "SELECT COALESCE(MAX(confirmed_ms), 0) FROM payment_heartbeat"

// ConfirmPayments records that the caller can currently commit payments. An interval longer than maxGap since the
// previous confirmation by any process is stored as an outage.
func (store OrderStore) ConfirmPayments(ctx context.Context, maxGap time.Duration) error {
	rowCount, err := countAffectedRows(store.db.ExecContext(ctx,
		"UPDATE payment_heartbeat SET confirmed_ms = "+nowMillisSQL+" WHERE confirmed_ms >= "+nowMillisSQL+" - ?",
		maxGap.Milliseconds()))
	if err != nil || rowCount > 0 {
		return err
	}
	return store.runTransaction(ctx, nil, func(tx *sqlx.Tx) error {
		var confirmedMillis, nowMillis int64
		err := tx.GetContext(ctx, &confirmedMillis, selectConfirmedMillis+" FOR UPDATE")
		if err != nil {
			return err
		}
		err = tx.GetContext(ctx, &nowMillis, "SELECT "+nowMillisSQL)
		if err != nil {
			return err
		}
		if confirmedMillis > 0 && nowMillis-confirmedMillis > maxGap.Milliseconds() {
			err = storeOutage(ctx, tx, confirmedMillis, nowMillis)
			if err != nil {
				return err
			}
		}
		heartbeatTable := newTable("payment_heartbeat", "singleton confirmed_ms")
		return heartbeatTable.insertRows(ctx, tx, []any{true, nowMillis}, "confirmed_ms")
	})
}

func storeOutage(ctx context.Context, tx *sqlx.Tx, startMillis, endMillis int64) error {
	cutoffMillis := endMillis - outageRetention.Milliseconds()
	_, err := tx.ExecContext(ctx, "DELETE FROM payment_outages WHERE end_ms < ?", cutoffMillis)
	if err != nil {
		return err
	}
	return newTable("payment_outages", "end_ms start_ms").insertRows(ctx, tx, []any{endMillis, startMillis})
}

func (t *transaction) loadPaymentHeartbeat(ctx context.Context) error {
	var confirmedMillis int64
	err := t.tx.GetContext(ctx, &confirmedMillis, selectConfirmedMillis)
	t.ConfirmPayments(convertMillisToTime(confirmedMillis))
	return err
}

// readOutages returns, oldest first, the outages that can postpone the deadlines of holds. Call it after
// loadPaymentHeartbeat, so that it misses no outage that ended before that heartbeat.
func (t *transaction) readOutages(ctx context.Context, holds []*sale.Order) ([]sale.Outage, error) {
	if len(holds) == 0 {
		return nil, nil
	}
	oldestHold := slices.MinFunc(holds, func(a, b *sale.Order) int { return a.UpdatedAt.Compare(b.UpdatedAt) })
	var rows []struct {
		Start int64 `db:"start_ms"`
		End   int64 `db:"end_ms"`
	}
	err := t.tx.SelectContext(ctx, &rows,
		"SELECT start_ms, end_ms FROM payment_outages WHERE end_ms > ? ORDER BY end_ms", toMillis(oldestHold.UpdatedAt))
	outages := make([]sale.Outage, len(rows))
	for i, row := range rows {
		outages[i] = sale.Outage{Start: convertMillisToTime(row.Start), End: convertMillisToTime(row.End)}
	}
	return outages, err
}
