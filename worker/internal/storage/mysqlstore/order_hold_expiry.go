package mysqlstore

import (
	"context"

	"seckill/worker/internal/domain/sale"
)

// expiryBatchSize limits the holds that one transaction expires, and therefore its lock duration.
const expiryBatchSize = 2000

// ExpireHolds expires or extends one batch of due holds, assigns one batch of draw ranks, and advances the waitlists.
// Further batches remain while the returned sale's DueAt is not after its Clock.
func (store OrderStore) ExpireHolds(ctx context.Context, saleID string) (sale.Changes, error) {
	return store.withSale(ctx, saleID, func(t *transaction) error {
		err := t.loadPaymentHeartbeat(ctx)
		if err != nil {
			return err
		}
		holdsKey := string(sale.HoldsWaitlist)
		dueHolds, err := t.loadOrders(ctx, stringSet{}, "FORCE INDEX (by_lane) WHERE sale = ? AND lane = ?"+
			" AND turn < ? ORDER BY turn LIMIT ?",
			t.saleNumber, holdsKey, toMillis(t.GetExpiryCutoff()), expiryBatchSize)
		if err != nil {
			return err
		}
		var nextDeadlineMillis int64
		err = t.tx.GetContext(ctx, &nextDeadlineMillis,
			"SELECT COALESCE((SELECT turn FROM orders "+waitlistHeadClause+", 1), 0)", t.saleNumber, holdsKey, len(dueHolds))
		if err != nil {
			return err
		}
		outages, err := t.readOutages(ctx, dueHolds)
		if err != nil {
			return err
		}
		t.ExpireHolds(dueHolds, convertMillisToTime(nextDeadlineMillis), outages)
		if t.GetNextDrawStep() == sale.AssignRanksStep {
			return t.assignRanks(ctx)
		}
		return nil
	})
}
