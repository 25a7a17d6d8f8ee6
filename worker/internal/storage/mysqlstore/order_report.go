package mysqlstore

import (
	"context"
	"fmt"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

const reportPageSize = 5000

// BuildReport adds every order of a sale to a new builder, reading from one snapshot.
func (store OrderStore) BuildReport(ctx context.Context, saleID string) (builder *sale.ReportBuilder, err error) {
	err = store.withSnapshot(ctx, func(tx *sqlx.Tx) error {
		saleRecord, err := store.readSale(ctx, tx, saleID, "")
		if err != nil {
			return err
		}
		builder = sale.NewReportBuilder(saleRecord.toCurrentSale())
		var restocks []struct {
			Millis int64 `db:"at_ms"`
			Restock
		}
		err = tx.SelectContext(ctx, &restocks,
			"SELECT at_ms, item, units FROM actions WHERE sale = ? AND units > 0 ORDER BY at_ms", saleRecord.saleNumber)
		if err != nil {
			return err
		}
		for _, restock := range restocks {
			builder.AddRestock(restock.Quota, sale.Wave{At: convertMillisToTime(restock.Millis), Stock: restock.Units})
		}
		cursor, err := openCursor(ctx, tx, saleID)
		for hasMore := true; hasMore && err == nil; {
			var orders []sale.Order
			orders, err = cursor.Next(ctx, reportPageSize)
			for i := range orders {
				builder.AddOrder(&orders[i])
			}
			hasMore = len(orders) > 0
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("build the sale report: %w", err)
	}
	return builder, nil
}

// GetPeakRequestRate returns the highest number of requests in one second of timeRange. It ignores timeRange.Step.
func (store OrderStore) GetPeakRequestRate(
	ctx context.Context, saleID string, timeRange TimeRange,
) (peakRate int64, err error) {
	err = store.db.GetContext(ctx, &peakRate,
		"SELECT COALESCE(MAX(total), 0) FROM (SELECT SUM(requests) AS total FROM traffic"+
			" WHERE sale = "+saleNumberSubquery+" AND at_s >= ? AND at_s < ? GROUP BY at_s) seconds",
		saleID, timeRange.From, timeRange.To)
	return peakRate, err
}
