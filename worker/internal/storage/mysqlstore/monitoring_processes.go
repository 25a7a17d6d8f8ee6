package mysqlstore

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/protocol/intakeapi"
)

// A process row that has had no report for processRetention is deleted when another process starts.
const processRetention = 24 * time.Hour

var processesTable = newTable("processes", "id sequence seen_ms stopped description")

// RecordReport stores report, at most once per report.Sequence, and returns the server's time.
func (store MonitoringStore) RecordReport(ctx context.Context, report intakeapi.Report) (time.Time, error) {
	var nowMillis int64
	err := store.runTransaction(ctx, nil, func(tx *sqlx.Tx) error {
		if err := tx.GetContext(ctx, &nowMillis, "SELECT "+nowMillisSQL); err != nil {
			return err
		}
		var lastSequence int64
		// A first report that races with its own retry fails on the primary key, and is retried.
		var updateColumns []string
		err := tx.GetContext(ctx, &lastSequence,
			"SELECT sequence FROM processes WHERE id = ? FOR UPDATE", report.Process)
		if errors.Is(err, sql.ErrNoRows) {
			cutoffMillis := nowMillis - processRetention.Milliseconds()
			_, err = tx.ExecContext(ctx, "DELETE FROM processes WHERE seen_ms < ?", cutoffMillis)
		} else {
			updateColumns = processesTable.columns[1:]
		}
		if err != nil || report.Sequence < lastSequence {
			return err
		}
		values := []any{report.Process, report.Sequence, nowMillis, report.Stopped, []byte(report.Description)}
		err = processesTable.insertRows(ctx, tx, values, updateColumns...)
		if err != nil || report.Sequence == lastSequence {
			return err
		}
		return addTraffic(ctx, tx, report.Counts)
	})
	return convertMillisToTime(nowMillis), err
}

// ProcessRecord is the description from a process's latest report.
type ProcessRecord struct {
	SeenMillis  int64 `db:"seen_ms"`
	Description []byte
}

// ListProcesses returns the processes that have reported within maxAge and have not stopped.
func (store MonitoringStore) ListProcesses(
	ctx context.Context, maxAge time.Duration,
) (processes []ProcessRecord, err error) {
	err = store.db.SelectContext(ctx, &processes, "SELECT seen_ms, description FROM processes"+
		" WHERE NOT stopped AND seen_ms >= "+nowMillisSQL+" - ? ORDER BY id", maxAge.Milliseconds())
	return processes, err
}
