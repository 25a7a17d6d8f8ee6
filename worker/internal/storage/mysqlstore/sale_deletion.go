package mysqlstore

import (
	"context"
	"time"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

// deletionRetention is how long a deleted sale's id stays reserved. Until then, an in-flight claim for the deleted
// sale could reserve the stock of a new sale with the same id.
const deletionRetention = sale.MaxClaimAge + time.Minute

// purgeBatchSize is the maximum number of rows that one statement deletes.
const purgeBatchSize = 5000

// tablesBySale lists the tables, besides orders, whose column sale holds a sale's number.
var tablesBySale = []string{
	"stock", "added_stock", "draw_chunks", "coupons", "webhook_retries", "webhook_cursors", "traffic", "actions",
}

// Deletion is the tombstone of a deleted sale.
type Deletion struct {
	ID     string `db:"id"`
	Number int64  `db:"number"`
	// IsExpired is true after deletionRetention, when no claim for the sale can be in flight.
	IsExpired bool `db:"is_expired"`
	// IsReusable is true once a sale without orders is purged. A new sale may then reuse its id at any time.
	IsReusable bool `db:"is_reusable"`
}

// DeleteSale deletes the row of a test sale, or of a sale without orders, which atomically hides the sale from every
// reader and writer. PurgeSale deletes the dependent rows.
func (store SaleStore) DeleteSale(ctx context.Context, saleID string) error {
	return store.withLock(ctx, saleID, func(t *transaction) error {
		reusableRevision := t.Revision
		if t.Version > 0 {
			if !t.Test {
				return sale.NewError(sale.Conflict, "sale %s has orders and is not a test sale, so it cannot be deleted; "+
					"it can be closed, and its buyers erased", saleID)
			}
			reusableRevision = 0
		}
		_, err := t.tx.ExecContext(ctx, "INSERT INTO deletions (id, number, deleted_ms, revision) VALUES (?, ?, ?, ?)",
			saleID, t.saleNumber, toMillis(t.Now), reusableRevision)
		if err != nil {
			return err
		}
		_, err = t.tx.ExecContext(ctx, "DELETE FROM sales WHERE number = ?", t.saleNumber)
		return err
	})
}

// ListDeletions returns the tombstones of deleted sales, keyed by sale id.
func (store SaleStore) ListDeletions(ctx context.Context) (map[string]Deletion, error) {
	var rows []Deletion
	err := store.db.SelectContext(ctx, &rows, "SELECT id, number, deleted_ms + ? < "+nowMillisSQL+" AS is_expired,"+
		" revision > 0 AND is_purged AS is_reusable FROM deletions", deletionRetention.Milliseconds())
	deletions := make(map[string]Deletion, len(rows))
	for _, row := range rows {
		deletions[row.ID] = row
	}
	return deletions, err
}

type deletionRow struct {
	DeletedMillis int64 `db:"deleted_ms"`
	Revision      int64 `db:"revision"`
	IsPurged      bool  `db:"is_purged"`
}

// readReusableDeletion returns the zero value if saleID has no tombstone, and an error if saleID is still reserved.
func readReusableDeletion(ctx context.Context, db sqlx.QueryerContext, saleID string) (deletionRow, error) {
	var rows []deletionRow
	err := sqlx.SelectContext(ctx, db, &rows,
		"SELECT deleted_ms, revision, is_purged FROM deletions WHERE id = ?", saleID)
	switch {
	case len(rows) == 0:
		return deletionRow{}, err
	case rows[0].Revision == 0:
		err = sale.NewError(sale.Conflict, "a test sale with this id was deleted, and its claims may still arrive; "+
			"choose another id, or wait until %.0f minutes after the deletion", deletionRetention.Minutes())
	case !rows[0].IsPurged:
		err = sale.NewError(sale.Unavailable, "a sale with this id is being deleted; repeat the request shortly")
	}
	return rows[0], err
}

// consumeDeletion calls readReusableDeletion and deletes the tombstone, so that a new sale can reuse saleID.
func consumeDeletion(ctx context.Context, tx *sqlx.Tx, saleID string) (deletionRow, error) {
	deletion, err := readReusableDeletion(ctx, tx, saleID)
	if err == nil && deletion.IsPurged {
		_, err = tx.ExecContext(ctx, "DELETE FROM deletions WHERE id = ?", saleID)
	}
	return deletion, err
}

// PurgeSale deletes a deleted sale's dependent rows in batches, and its tombstone if deletion.IsExpired.
// It is idempotent.
func (store SaleStore) PurgeSale(ctx context.Context, deletion Deletion) error {
	steps := []func() (int, error){func() (int, error) { return store.purgeOrders(ctx, deletion.Number) }}
	if !deletion.IsReusable { // rows keyed by the id may belong to a new sale by now
		steps = append(steps,
			func() (int, error) { return ErasureStore(store).deleteChallengesAndInvitations(ctx, deletion.ID) },
			func() (int, error) { return 0, RestoreStore(store).DeleteRestore(ctx, deletion.ID) })
	}
	for _, table := range tablesBySale {
		steps = append(steps, func() (int, error) {
			return countAffectedRows(store.db.ExecContext(ctx,
				"DELETE FROM "+table+" WHERE sale = ? LIMIT ?", deletion.Number, purgeBatchSize))
		})
	}
	for len(steps) > 0 {
		rowCount, err := steps[0]()
		if err != nil {
			return err
		}
		if rowCount == 0 {
			steps = steps[1:]
		}
	}
	store.documents.Delete(deletion.ID)
	statement := "UPDATE deletions SET is_purged = TRUE"
	if deletion.IsExpired {
		statement = "DELETE FROM deletions"
	}
	_, err := store.db.ExecContext(ctx, statement+" WHERE id = ? AND number = ?", deletion.ID, deletion.Number)
	return err
}

func (store SaleStore) purgeOrders(ctx context.Context, saleNumber int64) (int, error) {
	var ids []any
	err := store.db.SelectContext(ctx, &ids,
		"SELECT id FROM orders FORCE INDEX (by_version) WHERE sale = ? LIMIT ?", saleNumber, purgeBatchSize)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	for _, tableAndKey := range []string{"refused_payments WHERE order_id", "orders WHERE id"} {
		statement := "DELETE FROM " + tableAndKey + " IN (" + formatPlaceholders(len(ids)) + ")"
		if _, err := store.db.ExecContext(ctx, statement, ids...); err != nil {
			return 0, err
		}
	}
	return len(ids), nil
}
