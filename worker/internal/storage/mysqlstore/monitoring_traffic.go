package mysqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/protocol/intakeapi"
)

// addTraffic skips the counts of a sale that no longer exists.
func addTraffic(ctx context.Context, tx *sqlx.Tx, counts []intakeapi.RequestCount) error {
	// Sorting gives all transactions the same lock order, so that two edges' reports cannot deadlock.
	slices.SortFunc(counts, func(a, b intakeapi.RequestCount) int {
		return cmp.Or(strings.Compare(a.Sale, b.Sale), cmp.Compare(a.At, b.At),
			strings.Compare(a.Request, b.Request), strings.Compare(a.Outcome, b.Outcome))
	})
	var values []any
	var saleNumber sql.Null[int64]
	for i, count := range counts {
		if i == 0 || count.Sale != counts[i-1].Sale {
			if err := tx.GetContext(ctx, &saleNumber, "SELECT "+saleNumberSubquery, count.Sale); err != nil {
				return err
			}
		}
		if saleNumber.Valid {
			values = append(values,
				saleNumber.V, count.At, count.Request, count.Outcome, count.Requests, count.Tier, count.Backlog)
		}
	}
	return upsertTraffic(ctx, tx, values)
}

var trafficTable = newTable("traffic", "sale at_s request outcome requests tier backlog")

// upsertTraffic adds rows, given as consecutive values in the order of trafficTable's columns, to the stored ones.
func upsertTraffic(ctx context.Context, tx *sqlx.Tx, values []any) error {
	if len(values) == 0 {
		return nil
	}
	_, err := tx.ExecContext(ctx, trafficTable.formatInsert(len(values)/len(trafficTable.columns), nil)+
		" ON DUPLICATE KEY UPDATE requests = requests + VALUES(requests),"+
		" tier = GREATEST(tier, VALUES(tier)), backlog = GREATEST(backlog, VALUES(backlog))", values...)
	return err
}

// TimeRange is the half-open interval [From, To) of Unix seconds, divided into steps of Step seconds.
type TimeRange struct{ From, To, Step int64 }

// GetTraffic sums a sale's counts per step, oldest first. The returned step is timeRange.Step, increased if necessary
// so that there are at most maxSteps steps.
func (store MonitoringStore) GetTraffic(
	ctx context.Context, saleID string, timeRange TimeRange, maxSteps int64,
) (counts []intakeapi.RequestCount, step int64, err error) {
	var saleNumber, firstSecond, lastSecond int64
	err = store.db.GetContext(ctx, &saleNumber, "SELECT number FROM sales WHERE id = ?", saleID)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, 0, newSaleNotFoundError(saleID)
	}
	if err != nil {
		return nil, 0, err
	}
	const rangeClause = " FROM traffic WHERE sale = ? AND at_s >= ? AND at_s < ?"
	err = store.db.QueryRowContext(ctx, "SELECT COALESCE(MIN(at_s), 0), COALESCE(MAX(at_s), 0)"+rangeClause,
		saleNumber, timeRange.From, timeRange.To).Scan(&firstSecond, &lastSecond)
	if err != nil {
		return nil, 0, err
	}
	step = max(timeRange.Step, (lastSecond-firstSecond)/(maxSteps-1)+1)
	err = store.db.SelectContext(ctx, &counts,
		"SELECT at_s DIV ? * ? AS at, request, outcome, SUM(requests) AS requests,"+
			" MAX(tier) AS tier, MAX(backlog) AS backlog"+rangeClause+" GROUP BY 1, 2, 3 ORDER BY 1",
		step, step, saleNumber, timeRange.From, lastSecond+1)
	return counts, step, err
}
