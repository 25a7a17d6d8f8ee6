package mysqlstore

import (
	"context"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

// AuditSnapshot is a consistent read-only snapshot of a sale and its orders.
type AuditSnapshot struct {
	Sale       *sale.Sale
	saleNumber int64
	tx         *sqlx.Tx
}

// BeginAuditSnapshot opens the snapshot. The caller must call CountOrders within idleTimeout, or cancel ctx.
func (store OrderStore) BeginAuditSnapshot(ctx context.Context, saleID string) (*AuditSnapshot, error) {
	tx, err := store.db.BeginTxx(ctx, snapshotOptions)
	if err != nil {
		return nil, err
	}
	saleRecord, err := store.readSale(ctx, tx, saleID, "")
	if err != nil {
		_ = tx.Rollback() // the transaction is read-only
		return nil, err
	}
	return &AuditSnapshot{saleRecord.toCurrentSale(), saleRecord.saleNumber, tx}, nil
}

// CountOrders counts the snapshot's orders and closes the snapshot.
func (snapshot *AuditSnapshot) CountOrders(ctx context.Context) (counts *sale.OrderCounts, err error) {
	tx, saleNumber := snapshot.tx, snapshot.saleNumber
	defer tx.Rollback() //nolint:errcheck // the transaction is read-only
	const entriesKey = string(sale.EntriesWaitlist)
	counts, err = recountOrders(ctx, tx, snapshot.Sale, saleNumber)
	if err != nil {
		return counts, err
	}
	err = tx.QueryRowContext(ctx,
		"SELECT COALESCE(SUM(lane = ?), 0), COALESCE(SUM(lane <> ?), 0) - COUNT(DISTINCT IF(lane <> ?, turn, NULL))"+
			" FROM orders FORCE INDEX (by_lane) WHERE sale = ? AND lane NOT IN (?, ?)",
		entriesKey, entriesKey, entriesKey, saleNumber, string(sale.NoWaitlist), string(sale.HoldsWaitlist),
	).Scan(&counts.UnsequencedCount, &counts.DuplicateSequenceCount)
	if err != nil {
		return counts, err
	}
	err = tx.SelectContext(ctx, &counts.Coupons, `SELECT code, uses, used, COALESCE(orders, 0) AS orders FROM coupons
		LEFT JOIN (SELECT coupon, COUNT(*) AS orders FROM orders WHERE sale = ? AND coupon <> '' AND `+usesCouponCondition+`
			AND (state IN ('held', 'paid') OR lane = ?)
			GROUP BY coupon) counted ON coupon = code
		WHERE sale = ? AND (used > uses OR used <> COALESCE(orders, 0)) LIMIT 10`,
		saleNumber, string(sale.CheckoutWaitlist), saleNumber)
	return counts, err
}
