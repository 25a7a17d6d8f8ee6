package mysqlstore

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/money"
	"seckill/worker/internal/domain/sale"
)

const selectCoupons = "SELECT code, amount_off AS amountoff, basis_points_off AS basispointsoff, uses, used, active" +
	" FROM coupons "

var couponsTable = newTable("coupons", "sale code amount_off basis_points_off uses used active")

func readCoupon(
	ctx context.Context, tx *sqlx.Tx, saleNumber int64, code string,
) (coupon sale.Coupon, isFound bool, err error) {
	err = tx.GetContext(ctx, &coupon, selectCoupons+"WHERE sale = ? AND code = ?", saleNumber, code)
	if errors.Is(err, sql.ErrNoRows) {
		return coupon, false, nil
	}
	return coupon, err == nil, err
}

// GetCoupon returns one coupon and the currency of its AmountOff.
func (store CouponStore) GetCoupon(
	ctx context.Context, saleID, code string,
) (coupon sale.Coupon, currency money.Currency, err error) {
	err = store.withSnapshot(ctx, func(tx *sqlx.Tx) error {
		saleRecord, err := store.readSale(ctx, tx, saleID, "")
		if err != nil {
			return err
		}
		storedCoupon, isFound, err := readCoupon(ctx, tx, saleRecord.saleNumber, code)
		if err == nil && !isFound {
			return sale.NewError(sale.NotFound, "sale %s has no coupon %.80q", saleID, code)
		}
		coupon, currency = storedCoupon, saleRecord.Currency
		return err
	})
	return coupon, currency, err
}

// ListCoupons returns up to limit coupons whose codes sort after afterCode, and the currency of their amounts.
func (store CouponStore) ListCoupons(
	ctx context.Context, saleID, afterCode string, limit int,
) (coupons []sale.Coupon, currency money.Currency, err error) {
	err = store.withSnapshot(ctx, func(tx *sqlx.Tx) error {
		saleRecord, err := store.readSale(ctx, tx, saleID, "")
		if err != nil {
			return err
		}
		currency = saleRecord.Currency
		return tx.SelectContext(ctx, &coupons, selectCoupons+"WHERE sale = ? AND code > ? ORDER BY code LIMIT ?",
			saleRecord.saleNumber, afterCode, limit)
	})
	return coupons, currency, err
}

// CouponWrite is the result of PutCoupon.
type CouponWrite struct {
	Coupon           sale.Coupon
	Currency         money.Currency
	Created, Changed bool
}

// PutCoupon creates a coupon or replaces its terms. The totals of existing orders do not change.
func (store CouponStore) PutCoupon(
	ctx context.Context, saleID string, terms sale.CouponTerms, precondition sale.Precondition,
) (result CouponWrite, err error) {
	err = store.withLock(ctx, saleID, func(t *transaction) error {
		coupon, err := terms.ToCoupon(t.Currency)
		if err != nil {
			return err
		}
		storedCoupon, isFound, err := readCoupon(ctx, t.tx, t.saleNumber, coupon.Code)
		if err != nil {
			return err
		}
		etag := ""
		if isFound {
			etag, coupon.Used = storedCoupon.ComputeETag(), storedCoupon.Used
			coupon.Active = coupon.Active && (terms.Active != nil || storedCoupon.Active)
		}
		err = precondition.CheckETag(etag)
		if err == nil && coupon.Uses < storedCoupon.Uses {
			err = t.checkReducedUses(ctx, &coupon)
		}
		if err != nil {
			return err
		}
		result = CouponWrite{Coupon: coupon, Currency: t.Currency, Created: !isFound, Changed: coupon != storedCoupon}
		return couponsTable.insertRows(ctx, t.tx, encodeCouponRow(t.saleNumber, &coupon), couponsTable.columns[2:]...)
	})
	return result, err
}

const deactivationHint = `to stop further use, set "active": false`

// checkReducedUses returns a conflict if coupon.Uses is below coupon.Used plus the waiting orders with the code.
func (t *transaction) checkReducedUses(ctx context.Context, coupon *sale.Coupon) error {
	waitingCount, err := t.countWaitingOrders(ctx, coupon.Code)
	if err == nil && coupon.Uses < coupon.Used+waitingCount {
		return sale.NewError(sale.Conflict, "uses cannot be %d: %d orders have the coupon already; %s",
			coupon.Uses, coupon.Used+waitingCount, deactivationHint)
	}
	return err
}

func (t *transaction) checkNoWaitingOrders(ctx context.Context, code string) error {
	waitingCount, err := t.countWaitingOrders(ctx, code)
	if waitingCount > 0 {
		return sale.NewError(sale.Conflict, "%d waiting orders have the coupon; %s", waitingCount, deactivationHint)
	}
	return err
}

// countWaitingOrders counts the orders that will redeem code when stock is allocated to them.
func (t *transaction) countWaitingOrders(ctx context.Context, code string) (count int, err error) {
	err = t.tx.GetContext(ctx, &count, "SELECT COUNT(*) FROM orders FORCE INDEX (by_lane) WHERE sale = ?"+
		" AND lane NOT IN (?, ?, ?) AND coupon = ? AND "+usesCouponCondition,
		t.saleNumber, string(sale.NoWaitlist), string(sale.HoldsWaitlist), string(sale.CheckoutWaitlist), code)
	return count, err
}

func encodeCouponRow(saleNumber int64, coupon *sale.Coupon) []any {
	return []any{
		saleNumber, coupon.Code, coupon.AmountOff, coupon.BasisPointsOff, coupon.Uses, coupon.Used, coupon.Active,
	}
}

// DeleteCoupon deletes a coupon that no open or paid order references. It is idempotent.
func (store CouponStore) DeleteCoupon(ctx context.Context, saleID, code string) (didExist bool, err error) {
	err = store.withLock(ctx, saleID, func(t *transaction) error {
		storedCoupon, isFound, err := readCoupon(ctx, t.tx, t.saleNumber, code)
		didExist = isFound
		if !isFound {
			return err
		}
		if storedCoupon.Used > 0 {
			return sale.NewError(sale.Conflict, "%d orders have the coupon; %s", storedCoupon.Used, deactivationHint)
		}
		err = t.checkNoWaitingOrders(ctx, code)
		if err != nil {
			return err
		}
		_, err = t.tx.ExecContext(ctx, "DELETE FROM coupons WHERE sale = ? AND code = ?", t.saleNumber, code)
		return err
	})
	return didExist, err
}

// checkCouponCurrency rejects a currency change while a coupon has an AmountOff: 10.00 EUR would become 1000 JPY.
func (t *transaction) checkCouponCurrency(ctx context.Context, currency money.Currency) error {
	if currency == t.Currency {
		return nil
	}
	var codes []string
	err := t.tx.SelectContext(ctx, &codes,
		"SELECT code FROM coupons WHERE sale = ? AND amount_off > 0 LIMIT 1", t.saleNumber)
	if len(codes) > 0 {
		return sale.NewError(sale.Conflict, "the currency cannot change from %s while coupon %s has an amount in it",
			t.Currency, codes[0])
	}
	return err
}
