package mysqlstore

import (
	"context"
	"slices"
	"time"

	"seckill/worker/internal/domain/sale"
)

// Action is one entry in the log of operator actions.
type Action struct {
	At       time.Time
	Operator string
	Address  string
	Action   string
	Detail   string
}

// Restock is the stock that an action added, if any.
type Restock struct {
	Quota sale.QuotaKey `db:"item"`
	Units int
}

// LogAction stores action with the server's timestamp. An empty saleID applies to all sales.
// If saleID no longer exists, nothing is stored.
func (store MonitoringStore) LogAction(ctx context.Context, saleID string, action Action, restock Restock) error {
	_, err := store.db.ExecContext(ctx,
		"INSERT INTO actions (sale, at_ms, operator, address, action, detail, item, units)"+
			" SELECT number, "+nowMillisSQL+", ?, ?, ?, ?, ?, ?"+
			" FROM (SELECT number FROM sales WHERE id = ? UNION ALL SELECT 0 FROM DUAL WHERE ? = '') target",
		action.Operator, action.Address, action.Action, action.Detail, string(restock.Quota), restock.Units, saleID, saleID)
	return err
}

// ListActions returns the latest limit actions on saleID, oldest first. It includes the actions that apply to all
// sales and have a timestamp between from and to.
func (store MonitoringStore) ListActions(
	ctx context.Context, saleID string, startTime, endTime time.Time, limit int,
) ([]Action, error) {
	var rows []struct {
		Millis                            int64 `db:"at_ms"`
		Operator, Address, Action, Detail string
	}
	err := store.db.SelectContext(ctx, &rows,
		"SELECT at_ms, operator, address, action, detail FROM actions WHERE sale = "+saleNumberSubquery+
			" OR (sale = 0 AND at_ms BETWEEN ? AND ?) ORDER BY number DESC LIMIT ?",
		saleID, toMillis(startTime), toMillis(endTime), limit)
	var actions []Action
	for _, row := range slices.Backward(rows) {
		actions = append(actions, Action{convertMillisToTime(row.Millis), row.Operator, row.Address, row.Action, row.Detail})
	}
	return actions, err
}
