package mysqlstore

import (
	"context"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

var rejectedPaymentsTable = newTable("refused_payments", "order_id reference")

// transaction is a sale's aggregate and the database transaction that holds the sale's row lock.
type transaction struct {
	*sale.Aggregate
	tx         *sqlx.Tx
	saleNumber int64
}

// withLock runs callback under the sale's row lock. Unlike withSale, it does not store changes to the aggregate.
func (p *pool) withLock(ctx context.Context, id string, callback func(*transaction) error) error {
	return p.runTransaction(ctx, nil, func(tx *sqlx.Tx) error {
		saleRecord, err := p.readSale(ctx, tx, id, " FOR UPDATE")
		if err != nil {
			return err
		}
		return callback(&transaction{sale.NewAggregate(saleRecord.Sale, saleRecord.readAt), tx, saleRecord.saleNumber})
	})
}

// withSale locks the sale, runs callback on its aggregate, advances the waitlists, and commits the changes.
func (p *pool) withSale(ctx context.Context, id string, callback func(*transaction) error) (sale.Changes, error) {
	var changes sale.Changes
	statements, err := p.prepareStatements(ctx)
	if err != nil {
		return changes, err
	}
	err = p.withVerifiedLock(ctx, id, func(t *transaction) error {
		if err := callback(t); err != nil {
			return err
		}
		if err := t.advanceWaitlists(ctx); err != nil {
			return err
		}
		changes = t.CollectChanges()
		if changes.IsEmpty {
			return nil
		}
		return t.storeChanges(ctx, &changes, statements)
	})
	return changes, err
}

func (t *transaction) storeChanges(ctx context.Context, changes *sale.Changes, statements *orderStatements) error {
	if err := t.storeOrders(ctx, changes.Updated, statements.upsert, mutableColumns); err != nil {
		return err
	}
	if err := t.storeOrders(ctx, changes.Added, statements.insert, nil); err != nil {
		return err
	}
	var couponValues, paymentValues []any
	for _, coupon := range changes.Coupons {
		couponValues = append(couponValues, encodeCouponRow(t.saleNumber, coupon)...)
	}
	if err := couponsTable.insertRows(ctx, t.tx, couponValues, "used"); err != nil {
		return err
	}
	for _, payment := range changes.RejectedPayments {
		paymentValues = append(paymentValues, payment.Order[:], payment.Reference)
	}
	if err := rejectedPaymentsTable.insertRows(ctx, t.tx, paymentValues); err != nil {
		return err
	}
	return storeSale(ctx, t.tx, t.saleNumber, changes)
}

// loadOrders loads the orders that match where into the aggregate, with their coupons and the coupons in codes.
func (t *transaction) loadOrders(
	ctx context.Context, codes stringSet, whereClause string, args ...any,
) ([]*sale.Order, error) {
	orders, err := queryOrders(ctx, t.tx, whereClause, args...)
	if err != nil {
		return nil, err
	}
	return t.LoadOrders(orders), t.loadCoupons(ctx, codes, orders)
}

func (t *transaction) loadCoupons(ctx context.Context, codes stringSet, orders []sale.Order) error {
	for i := range orders {
		codes.addValue(orders[i].Coupon)
	}
	if len(codes) == 0 {
		return nil
	}
	var coupons []sale.Coupon
	err := t.tx.SelectContext(ctx, &coupons,
		selectCoupons+"WHERE sale = ? AND code IN ("+formatPlaceholders(len(codes))+")", codes.toArgs(t.saleNumber)...)
	t.LoadCoupons(coupons)
	return err
}

func (t *transaction) loadRejectedPayments(ctx context.Context, commands []sale.Command) error {
	var ids []any
	for _, command := range commands {
		if command.Payment != nil {
			ids = append(ids, command.Payment.Order[:])
		}
	}
	if len(ids) == 0 {
		return nil
	}
	var rows []struct {
		OrderID   []byte `db:"order_id"`
		Reference string
	}
	err := t.tx.SelectContext(ctx, &rows,
		"SELECT order_id, reference FROM refused_payments WHERE order_id IN ("+formatPlaceholders(len(ids))+")", ids...)
	for _, row := range rows {
		t.LoadRejectedPayments([]sale.Payment{{Order: sale.OrderID(row.OrderID), Reference: row.Reference}})
	}
	return err
}
