package mysqlstore

import (
	"context"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

// OrderCursor reads each order of a sale once, oldest first, and holds no connection between pages.
// It paginates by id, because an order's version increases on every change.
type OrderCursor struct {
	db         sqlx.QueryerContext
	saleNumber int64
	// The unread orders have ids from nextID to lastID inclusive. nextID is nil after the last page.
	nextID, lastID []byte
}

// OpenCursor returns a cursor over the orders that currently exist in a sale.
func (store OrderStore) OpenCursor(ctx context.Context, saleID string) (*OrderCursor, error) {
	return openCursor(ctx, store.db, saleID)
}

func openCursor(ctx context.Context, db sqlx.QueryerContext, saleID string) (*OrderCursor, error) {
	cursor := &OrderCursor{db: db}
	err := db.QueryRowxContext(ctx, "SELECT COALESCE(MIN(sale), 0), MIN(id), MAX(id) FROM orders"+
		" FORCE INDEX (by_version) WHERE sale = "+saleNumberSubquery, saleID).
		Scan(&cursor.saleNumber, &cursor.nextID, &cursor.lastID)
	return cursor, err
}

// Next returns the next page of up to limit orders, or no orders after the last page.
func (cursor *OrderCursor) Next(ctx context.Context, limit int) ([]sale.Order, error) {
	if cursor.nextID == nil {
		return nil, nil
	}
	orders, err := queryOrders(ctx, cursor.db,
		"FORCE INDEX (PRIMARY) WHERE id BETWEEN ? AND ? AND sale = ? ORDER BY id LIMIT ?",
		cursor.nextID, cursor.lastID, cursor.saleNumber, limit+1)
	if err != nil {
		return nil, err
	}
	cursor.nextID = nil
	if len(orders) > limit {
		nextID := orders[limit].ID
		cursor.nextID, orders = nextID[:], orders[:limit]
	}
	return orders, nil
}
