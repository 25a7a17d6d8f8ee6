package mysqlstore

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"slices"

	"seckill/worker/internal/domain/sale"
)

// The columns from version onwards are mutable.
var (
	ordersTable = newTable("orders", "id sale buyer attempt coupon created_ms version item quantity "+
		"state reason total reference expires_ms held_ms updated_ms place lane turn coupon_status details")
	mutableColumns = ordersTable.columns[slices.Index(ordersTable.columns, "version"):]
)

// preparedRowCounts are the row counts of the prepared statements that write orders. Parsing the same rows as SQL
// text would add a fifth to MySQL's load, so only the remainder is sent as text.
var preparedRowCounts = []int{128, 16}

// orderStatements has one INSERT and one upsert statement for each element of preparedRowCounts.
type orderStatements struct{ insert, upsert []*sql.Stmt }

// prepareStatements must be called outside a transaction, because it needs its own connection.
func (p *pool) prepareStatements(ctx context.Context) (*orderStatements, error) {
	if cachedStatements := p.statements.Load(); cachedStatements != nil {
		return cachedStatements, nil
	}
	statements := &orderStatements{}
	defer func() {
		if p.statements.Load() != statements {
			for _, statement := range append(statements.insert, statements.upsert...) {
				_ = statement.Close() // on failure, the statement is closed with its connection
			}
		}
	}()
	updateColumnsByTarget := map[*[]*sql.Stmt][]string{&statements.insert: nil, &statements.upsert: mutableColumns}
	for _, rowCount := range preparedRowCounts {
		for target, updateColumns := range updateColumnsByTarget {
			statement, err := p.db.PrepareContext(ctx, ordersTable.formatInsert(rowCount, updateColumns))
			if err != nil {
				return nil, err
			}
			*target = append(*target, statement)
		}
	}
	p.statements.CompareAndSwap(nil, statements)
	return p.statements.Load(), nil
}

func (t *transaction) storeOrders(
	ctx context.Context, orders []*sale.Order, statements []*sql.Stmt, updateColumns []string,
) error {
	var values []any
	for i, rowCount := range preparedRowCounts {
		for ; len(orders) >= rowCount; orders = orders[rowCount:] {
			values = appendOrders(values[:0], t.saleNumber, orders[:rowCount])
			if _, err := t.tx.StmtContext(ctx, statements[i]).ExecContext(ctx, values...); err != nil {
				return err
			}
		}
	}
	return ordersTable.insertRows(ctx, t.tx, appendOrders(values[:0], t.saleNumber, orders), updateColumns...)
}

// boxCache reuses the previous interface value for an equal value, because boxing allocates.
type boxCache[T comparable] struct{ boxedValue any }

func (cache *boxCache[T]) boxValue(value T) any {
	if previousValue, ok := cache.boxedValue.(T); !ok || previousValue != value {
		cache.boxedValue = value
	}
	return cache.boxedValue
}

func appendOrders(values []any, saleNumber int64, orders []*sale.Order) []any {
	values = slices.Grow(values, len(orders)*len(ordersTable.columns))
	var itemCache, stateCache, waitlistKeyCache boxCache[string]
	var saleCache, createdCache, totalCache, expiresCache, heldCache, updatedCache, sortKeyCache boxCache[int64]
	for _, order := range orders {
		var attempt any
		if order.Attempt > 0 {
			attempt = order.Attempt
		}
		waitlistKey, sortKey := order.GetWaitlistPosition()
		values = append(values,
			order.ID[:], saleCache.boxValue(saleNumber), order.Buyer, attempt, order.Coupon,
			createdCache.boxValue(toMillis(order.CreatedAt)), order.Version, itemCache.boxValue(order.Item),
			int64(order.Quantity), stateCache.boxValue(string(order.State)), string(order.Reason),
			totalCache.boxValue(order.Total), order.Reference, expiresCache.boxValue(toMillis(order.ExpiresAt)),
			heldCache.boxValue(toMillis(order.HeldAt)), updatedCache.boxValue(toMillis(order.UpdatedAt)),
			order.Sequence, waitlistKeyCache.boxValue(string(waitlistKey)), sortKeyCache.boxValue(sortKey),
			encodeCouponStatus(order), encodeDetails(order.Details))
	}
	return values
}

func encodeDetails(details *sale.OrderDetails) any {
	if details == nil {
		return nil
	}
	encodedJSON, _ := json.Marshal(details) // Its strings are validated as UTF-8, so it always encodes.
	return encodedJSON
}
