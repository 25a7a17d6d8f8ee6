package mysqlstore

import (
	"context"
	"strings"

	"seckill/worker/internal/domain/sale"
)

// waitlistBatchSize limits the orders per waitlist that one transaction advances, and therefore its lock duration.
const waitlistBatchSize = 2000

const waitlistHeadClause = "FORCE INDEX (by_lane) WHERE sale = ? AND lane = ? ORDER BY turn LIMIT ?"

// advanceWaitlists runs no query unless a waiting order can advance.
func (t *transaction) advanceWaitlists(ctx context.Context) (err error) {
	queries := t.ListWaitlistQueries(waitlistBatchSize)
	var storedOrders []sale.Order
	if len(queries) > 0 {
		var args []any
		for _, query := range queries {
			args = append(args, t.saleNumber, string(query.Key), query.Limit)
		}
		statement := strings.Repeat(" UNION ALL ("+selectOrders+waitlistHeadClause+")", len(queries))
		storedOrders, err = scanOrders(ctx, t.tx, strings.TrimPrefix(statement, " UNION ALL "), args...)
		if err != nil {
			return err
		}
		if err := t.loadCoupons(ctx, stringSet{}, storedOrders); err != nil {
			return err
		}
	}
	t.AdvanceWaitlists(queries, storedOrders)
	return nil
}
