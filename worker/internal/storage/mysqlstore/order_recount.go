package mysqlstore

import (
	"context"
	"database/sql"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

// recountOrders reads every order of a sale, buyer by buyer, in constant memory.
func recountOrders(
	ctx context.Context, tx *sqlx.Tx, currentSale *sale.Sale, saleNumber int64,
) (*sale.OrderCounts, error) {
	rows, err := tx.QueryContext(ctx, "SELECT buyer, version, item, quantity, state, lane, details"+
		" FROM orders FORCE INDEX (by_buyer) WHERE sale = ? ORDER BY buyer", saleNumber)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var (
		counts               = sale.NewOrderCounts(currentSale)
		buyerOrders          []sale.Order
		order                sale.Order
		quantity             int64
		waitlistKey, details sql.RawBytes
	)
	columns := []any{&order.Buyer, &order.Version, &order.Item, &quantity, (*string)(&order.State), &waitlistKey, &details}
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return nil, err
		}
		order.Quantity = int(quantity)
		if err := decodeOrderColumns(&order, waitlistKey, details); err != nil {
			return nil, err
		}
		if len(buyerOrders) > 0 && buyerOrders[0].Buyer != order.Buyer {
			counts.AddBuyerOrders(buyerOrders)
			buyerOrders = buyerOrders[:0]
		}
		buyerOrders = append(buyerOrders, order)
	}
	counts.AddBuyerOrders(buyerOrders)
	return counts, rows.Err()
}
