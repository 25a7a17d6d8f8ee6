package mysqlstore

import (
	"context"
	"database/sql"
	"encoding/json/v2"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

const selectOrders = "SELECT id, version, buyer, item, quantity, state, reason, coupon, coupon_status, total," +
	" reference, expires_ms, held_ms, created_ms, updated_ms, place, COALESCE(attempt, 0), lane, details FROM orders "

func queryOrders(ctx context.Context, db sqlx.QueryerContext, whereClause string, args ...any) ([]sale.Order, error) {
	return scanOrders(ctx, db, selectOrders+whereClause, args...)
}

// scanOrders avoids struct scanning: every replay and export calls it, and reflection doubles its cost.
func scanOrders(ctx context.Context, db sqlx.QueryerContext, query string, args ...any) ([]sale.Order, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var (
		orders                                      []sale.Order
		order                                       sale.Order
		id, waitlistKey, details                    sql.RawBytes
		couponStatus                                string
		quantity, heldMillis                        int64
		expiresMillis, createdMillis, updatedMillis int64
	)
	columns := []any{
		&id, &order.Version, &order.Buyer, &order.Item, &quantity, (*string)(&order.State), (*string)(&order.Reason),
		&order.Coupon, &couponStatus, &order.Total, &order.Reference,
		&expiresMillis, &heldMillis, &createdMillis, &updatedMillis, &order.Sequence, &order.Attempt,
		&waitlistKey, &details,
	}
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return nil, err
		}
		order.ID, order.Quantity = sale.OrderID(id), int(quantity)
		if err := decodeOrderColumns(&order, waitlistKey, details); err != nil {
			return nil, err
		}
		order.ExpiresAt, order.HeldAt = convertMillisToTime(expiresMillis), convertMillisToTime(heldMillis)
		order.CreatedAt, order.UpdatedAt = convertMillisToTime(createdMillis), convertMillisToTime(updatedMillis)
		order.CouponOptional, order.CouponError = decodeCouponStatus(couponStatus)
		orders = append(orders, order)
	}
	return orders, rows.Err()
}

// decodeOrderColumns sets the fields that the columns lane and details hold.
func decodeOrderColumns(order *sale.Order, waitlistKey, details []byte) error {
	key := sale.WaitlistKey(waitlistKey)
	order.Assured, order.GroupKey, order.Details = key == sale.CheckoutWaitlist, "", nil
	if key.IsGroupKey() {
		order.GroupKey = key
	}
	if len(details) == 0 {
		return nil
	}
	return json.Unmarshal(details, &order.Details)
}

// optionalCoupon is the coupon_status of an order with an optional coupon and no coupon error.
const optionalCoupon = "optional"

// usesCouponCondition is the SQL condition for an order whose coupon is or will be applied.
const usesCouponCondition = "coupon_status IN ('', '" + optionalCoupon + "')"

func encodeCouponStatus(order *sale.Order) string {
	if order.CouponOptional && order.CouponError == "" {
		return optionalCoupon
	}
	return string(order.CouponError)
}

func decodeCouponStatus(status string) (isOptional bool, couponError sale.Reason) {
	if status == optionalCoupon {
		return true, ""
	}
	return status != "", sale.Reason(status)
}

const changesAfterVersionClause = "FORCE INDEX (by_version) WHERE sale = " + saleNumberSubquery +
	" AND version > ? ORDER BY version LIMIT ?"

// ListChanges returns up to limit orders whose version exceeds afterVersion, sorted by version.
func (store OrderStore) ListChanges(
	ctx context.Context, saleID string, afterVersion int64, limit int,
) ([]sale.Order, error) {
	return queryOrders(ctx, store.db, changesAfterVersionClause, saleID, afterVersion, limit)
}

// GetSaleAndChanges returns the results of SaleStore.GetSale and ListChanges from one snapshot.
func (store OrderStore) GetSaleAndChanges(
	ctx context.Context, saleID string, afterVersion int64, limit int,
) (currentSale *sale.Sale, orders []sale.Order, err error) {
	err = store.withSnapshot(ctx, func(tx *sqlx.Tx) error {
		saleRecord, err := store.readSale(ctx, tx, saleID, "")
		if err == nil {
			currentSale = saleRecord.toCurrentSale()
			orders, err = queryOrders(ctx, tx, changesAfterVersionClause, saleID, afterVersion, limit)
		}
		return err
	})
	return currentSale, orders, err
}

// ListBuyerOrders returns all orders of buyer in a sale, sorted by version.
func (store OrderStore) ListBuyerOrders(ctx context.Context, saleID, buyer string) ([]sale.Order, error) {
	return queryOrders(ctx, store.db, "FORCE INDEX (by_buyer) WHERE sale = "+saleNumberSubquery+
		" AND buyer = ? ORDER BY version", saleID, buyer)
}

// ListOrdersByBuyers returns all orders of buyers in a sale, oldest first.
func (store OrderStore) ListOrdersByBuyers(ctx context.Context, saleID string, buyers []string) ([]sale.Order, error) {
	buyerSet := stringSet{}
	for _, buyer := range buyers {
		buyerSet.addValue(buyer)
	}
	if len(buyerSet) == 0 {
		return nil, nil
	}
	return queryOrders(ctx, store.db, "FORCE INDEX (by_buyer) WHERE sale = "+saleNumberSubquery+
		" AND buyer IN ("+formatPlaceholders(len(buyerSet))+") ORDER BY id", buyerSet.toArgs(saleID)...)
}

// Owner identifies the sale and the buyer of an order.
type Owner struct {
	Sale  string
	Buyer string
}

func encodeOrderIDs(ids []sale.OrderID) []any {
	args := make([]any, len(ids))
	for i := range ids {
		args[i] = ids[i][:]
	}
	return args
}

// GetOwners returns the owner of each order in ids, in one query. Unknown ids are omitted.
func (store OrderStore) GetOwners(ctx context.Context, ids []sale.OrderID) (map[sale.OrderID]Owner, error) {
	var rows []struct {
		ID []byte
		Owner
	}
	err := store.db.SelectContext(ctx, &rows, "SELECT o.id, s.id AS sale, o.buyer FROM orders o FORCE INDEX (PRIMARY)"+
		" STRAIGHT_JOIN sales s ON s.number = o.sale WHERE o.id IN ("+formatPlaceholders(len(ids))+")",
		encodeOrderIDs(ids)...)
	owners := make(map[sale.OrderID]Owner, len(rows))
	for _, row := range rows {
		owners[sale.OrderID(row.ID)] = row.Owner
	}
	return owners, err
}

// GetOrder returns one stored order.
func (store OrderStore) GetOrder(ctx context.Context, id sale.OrderID) (*sale.Order, error) {
	orders, err := queryOrders(ctx, store.db, "WHERE id = ?", id[:])
	if err != nil {
		return nil, err
	}
	if len(orders) == 0 {
		return nil, sale.NewOrderNotFoundError(id)
	}
	return &orders[0], nil
}
