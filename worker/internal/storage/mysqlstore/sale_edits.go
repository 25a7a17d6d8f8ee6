package mysqlstore

import (
	"context"
	"encoding/json"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

// PutOptions are the preconditions of PutSale and PlanPut.
type PutOptions struct {
	Precondition sale.Precondition
	// KeepAddedStock rejects a document that would remove units added by AddStock.
	KeepAddedStock bool
}

// PutSale creates a sale or replaces its document, which must be valid.
func (store SaleStore) PutSale(
	ctx context.Context, id string, document *sale.Document, options PutOptions,
) (changes sale.Changes, plan sale.Plan, err error) {
	isCreated, err := store.createSale(ctx, id, document, options.Precondition)
	if err != nil {
		return changes, plan, err
	}
	changes, err = store.withSale(ctx, id, func(t *transaction) (err error) {
		if isCreated {
			plan = sale.NewCreationPlan()
			return nil
		}
		overriddenKeys := t.ListReducedQuotas(document)
		if options.KeepAddedStock {
			overriddenKeys = t.ListReducedQuotas(&sale.Document{}) // all of them
		}
		plan, err = t.replaceDocument(ctx, document, options)
		if err != nil {
			return err
		}
		return t.clearAddedStock(ctx, overriddenKeys)
	})
	return changes, plan, err
}

// PlanPut is a dry run of PutSale: it returns the same plan or error, and stores nothing.
func (store SaleStore) PlanPut(
	ctx context.Context, id string, document *sale.Document, options PutOptions,
) (plan sale.Plan, err error) {
	err = store.withLock(ctx, id, func(t *transaction) (err error) {
		plan, err = t.replaceDocument(ctx, document, options)
		return err
	})
	if !sale.IsNotFound(err) {
		return plan, err
	}
	err = checkCreation(ctx, store.db, document, options.Precondition)
	if err == nil {
		_, err = readReusableDeletion(ctx, store.db, id)
	}
	return sale.NewCreationPlan(), err
}

func checkCreation(
	ctx context.Context, db sqlx.QueryerContext, document *sale.Document, precondition sale.Precondition,
) error {
	err := precondition.CheckETag("")
	if err != nil {
		return err
	}
	var nowMillis int64
	err = sqlx.GetContext(ctx, db, &nowMillis, "SELECT "+nowMillisSQL)
	if err != nil {
		return err
	}
	return document.ValidateNewDraw(convertMillisToTime(nowMillis))
}

// createSale inserts the sale unless its id exists.
func (store SaleStore) createSale(
	ctx context.Context, id string, document *sale.Document, precondition sale.Precondition,
) (isCreated bool, err error) {
	encodedDocument, err := json.Marshal(document)
	if err != nil {
		return false, err
	}
	err = store.runTransaction(ctx, nil, func(tx *sqlx.Tx) error {
		// due_ms is 1, so that the draw is scheduled even if this process crashes after the commit.
		rowCount, err := countAffectedRows(tx.ExecContext(ctx,
			"INSERT INTO sales (id, document, line, due_ms, clock_ms) VALUES (?, ?, '', 1, "+nowMillisSQL+")"+
				" ON DUPLICATE KEY UPDATE id = id", id, encodedDocument))
		isCreated = rowCount == 1
		if !isCreated {
			return err
		}
		err = checkCreation(ctx, tx, document, precondition)
		if err != nil {
			return err
		}
		// This must follow the INSERT, which blocks until any concurrent deletion has committed.
		previousDeletion, err := consumeDeletion(ctx, tx, id)
		if err != nil {
			return err
		}
		waitlist := sale.NewWaitlistState()
		waitlist.ClaimsValidFrom = convertMillisToTime(previousDeletion.DeletedMillis)
		encodedWaitlist, err := json.Marshal(waitlist)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, "UPDATE sales SET line = ?, revision = ? WHERE id = ?",
			encodedWaitlist, previousDeletion.Revision+1, id)
		return err
	})
	return isCreated, err
}

// replaceDocument changes only the in-memory aggregate.
func (t *transaction) replaceDocument(
	ctx context.Context, document *sale.Document, options PutOptions,
) (sale.Plan, error) {
	err := options.Precondition.CheckETag(t.ComputeETag())
	if err != nil {
		return sale.Plan{}, err
	}
	addedStock, err := t.readAddedStock(ctx)
	if err != nil {
		return sale.Plan{}, err
	}
	plan, err := t.PlanReplacement(document, addedStock, options.KeepAddedStock)
	if err != nil {
		return plan, err
	}
	err = t.checkCouponCurrency(ctx, document.Currency)
	if err != nil {
		return plan, err
	}
	var maximums sale.BuyerMaximums
	if t.HasLowerLimits(document) {
		counts, err := recountOrders(ctx, t.tx, t.Sale, t.saleNumber)
		if err != nil {
			return plan, err
		}
		maximums = counts.BuyerMaximums
	}
	return plan, t.ReplaceDocument(document, maximums)
}

// EditSale runs an operation that needs no orders, such as a pause, under the sale's lock.
func (store SaleStore) EditSale(
	ctx context.Context, saleID string, operation func(*sale.Aggregate) error,
) (sale.Changes, error) {
	return store.EditSaleOnce(ctx, saleID, nil, operation)
}

// EditSaleOnce is EditSale with an idempotency key, which may be nil.
func (store SaleStore) EditSaleOnce(
	ctx context.Context, saleID string, key *sale.IdempotencyKey, operation func(*sale.Aggregate) error,
) (sale.Changes, error) {
	return store.withSale(ctx, saleID, func(t *transaction) error {
		return t.runOnce(ctx, key, func() error { return operation(t.Aggregate) })
	})
}

// AddStock adds units to itemID, once per key, and records them so that a stale document cannot remove them.
func (store SaleStore) AddStock(
	ctx context.Context, saleID string, key *sale.IdempotencyKey, quotaKey sale.QuotaKey, units int,
) (sale.Changes, error) {
	return store.withSale(ctx, saleID, func(t *transaction) error {
		return t.runOnce(ctx, key, func() error {
			err := t.AddStock(quotaKey, units)
			if err != nil {
				return err
			}
			_, err = t.tx.ExecContext(ctx, "INSERT INTO added_stock (sale, item, units) VALUES (?, ?, ?)"+
				" ON DUPLICATE KEY UPDATE units = units + VALUES(units)", t.saleNumber, string(quotaKey), units)
			return err
		})
	})
}

func (t *transaction) readAddedStock(ctx context.Context) (map[sale.QuotaKey]int, error) {
	var rows []Restock
	err := t.tx.SelectContext(ctx, &rows, "SELECT item, units FROM added_stock WHERE sale = ?", t.saleNumber)
	unitsByQuota := make(map[sale.QuotaKey]int, len(rows))
	for _, row := range rows {
		unitsByQuota[row.Quota] = row.Units
	}
	return unitsByQuota, err
}

// clearAddedStock deletes the added_stock rows of quotaKeys, whose added units a new document accounts for.
func (t *transaction) clearAddedStock(ctx context.Context, quotaKeys []sale.QuotaKey) error {
	if len(quotaKeys) == 0 {
		return nil
	}
	query, args, err := sqlx.In("DELETE FROM added_stock WHERE sale = ? AND item IN (?)", t.saleNumber, quotaKeys)
	if err == nil {
		_, err = t.tx.ExecContext(ctx, query, args...)
	}
	return err
}
