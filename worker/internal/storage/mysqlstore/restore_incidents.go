package mysqlstore

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

// lostOrderBatchSize is the maximum number of lost orders per statement.
const lostOrderBatchSize = 2000

var lostOrdersTable = newTable("lost_orders",
	"sale id buyer item quantity line_items state reason total refunded_total version")

// SuspendSale pauses a restored sale and opens its incident, once per epoch. The version and the revision continue
// from those in checkpoint, so that the shop's feed cursor and the edges' caches miss no later change.
func (store RestoreStore) SuspendSale(ctx context.Context, saleID string, checkpoint sale.Checkpoint) error {
	return store.withLock(ctx, saleID, func(t *transaction) error {
		var isRecorded bool
		err := t.tx.GetContext(ctx, &isRecorded,
			"SELECT EXISTS (SELECT 1 FROM restores WHERE sale = ? AND epoch = ? AND ledger_revision > 0)",
			saleID, checkpoint.Epoch)
		if err != nil || isRecorded {
			return err
		}
		if err := storeRestore(ctx, t.tx, t.Sale, checkpoint); err != nil {
			return err
		}
		// No order has the skipped versions, so they must not count as a webhook backlog.
		_, err = t.tx.ExecContext(ctx, "UPDATE webhook_cursors SET version = ? WHERE sale = ? AND version = ?",
			max(t.Version, checkpoint.Version), t.saleNumber, t.Version)
		if err != nil {
			return err
		}
		t.Suspended, t.Paused = true, true
		t.Version, t.Revision = max(t.Version, checkpoint.Version), max(t.Revision, checkpoint.Revision)+1
		return storeSale(ctx, t.tx, t.saleNumber, &sale.Changes{Sale: t.Sale, IsEdited: true})
	})
}

// RecordMissingSale opens an incident for a sale that exists only in Redis.
func (store RestoreStore) RecordMissingSale(ctx context.Context, saleID string, checkpoint sale.Checkpoint) error {
	return storeRestore(ctx, store.db, &sale.Sale{ID: saleID}, checkpoint)
}

func storeRestore(
	ctx context.Context, db sqlx.ExecerContext, currentSale *sale.Sale, checkpoint sale.Checkpoint,
) error {
	_, err := db.ExecContext(ctx, "REPLACE INTO restores (sale, epoch, detected_ms, ledger_version, ledger_revision,"+
		" redis_version, redis_revision) VALUES (?, ?, "+nowMillisSQL+", ?, ?, ?, ?)",
		currentSale.ID, checkpoint.Epoch, currentSale.Version, currentSale.Revision,
		checkpoint.Version, checkpoint.Revision)
	return err
}

// StoreLostOrders stores the orders in projected that the ledger lacks or has in an older state. It is idempotent.
func (store RestoreStore) StoreLostOrders(ctx context.Context, saleID string, projectedOrders []sale.LostOrder) error {
	for batch := range slices.Chunk(projectedOrders, lostOrderBatchSize) {
		ids := make([]sale.OrderID, len(batch))
		for i := range batch {
			ids[i] = batch[i].ID
		}
		orders, err := queryOrders(ctx, store.db,
			"WHERE id IN ("+formatPlaceholders(len(ids))+")", encodeOrderIDs(ids)...)
		if err != nil {
			return err
		}
		storedOrders := make(map[sale.OrderID]*sale.Order, len(orders))
		for i := range orders {
			storedOrders[orders[i].ID] = &orders[i]
		}
		var values []any
		for i := range batch {
			order := &batch[i]
			if storedOrders[order.ID] != nil && order.IsCoveredBy(storedOrders[order.ID]) {
				continue
			}
			lineItems, err := json.Marshal(order.LineItems)
			if err != nil {
				return err
			}
			values = append(values, saleID, order.ID[:], order.Buyer, order.Item, order.Quantity, lineItems,
				string(order.State), string(order.Reason), order.Total, order.RefundedTotal, order.Version)
		}
		mutableColumns := lostOrdersTable.columns[slices.Index(lostOrdersTable.columns, "item"):]
		if err := lostOrdersTable.insertRows(ctx, store.db, values, mutableColumns...); err != nil {
			return err
		}
	}
	return nil
}

// ListRestores returns every sale's latest incident, newest first, without the fields that CountLostOrders sets.
func (store RestoreStore) ListRestores(ctx context.Context) ([]sale.Restore, error) {
	rows, err := store.db.QueryContext(ctx, "SELECT r.sale, r.detected_ms, r.ledger_version, r.ledger_revision,"+
		" r.redis_version, r.redis_revision, s.line FROM restores r LEFT JOIN sales s ON s.id = r.sale"+
		" ORDER BY r.detected_ms DESC, r.sale")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	restores := []sale.Restore{}
	for rows.Next() {
		var (
			restore        sale.Restore
			detectedMillis int64
			waitlistJSON   []byte
			waitlist       sale.WaitlistState
		)
		err := rows.Scan(&restore.Sale, &detectedMillis, &restore.LedgerVersion, &restore.LedgerRevision,
			&restore.RedisVersion, &restore.RedisRevision, &waitlistJSON)
		if err == nil && waitlistJSON != nil {
			err = json.Unmarshal(waitlistJSON, &waitlist)
		}
		if err != nil {
			return nil, err
		}
		restore.DetectedAt, restore.SaleMissing = convertMillisToTime(detectedMillis), waitlistJSON == nil
		restore.Open = restore.SaleMissing || waitlist.Suspended
		restores = append(restores, restore)
	}
	return restores, rows.Err()
}

// GetRestore returns a sale's latest incident, without the fields that CountLostOrders sets.
func (store RestoreStore) GetRestore(ctx context.Context, saleID string) (sale.Restore, error) {
	restores, err := store.ListRestores(ctx)
	if err != nil {
		return sale.Restore{}, err
	}
	index := slices.IndexFunc(restores, func(restore sale.Restore) bool { return restore.Sale == saleID })
	if index < 0 {
		return sale.Restore{}, sale.NewError(sale.NotFound, "no restore has been detected for sale %q", saleID)
	}
	return restores[index], nil
}

const lostOrdersJoinClause = " FROM lost_orders l LEFT JOIN orders o ON o.id = l.id WHERE l.sale = ?"

// CountLostOrders sets restore.LostOrderCount and restore.UnrecordedPaidUnits.
func (store RestoreStore) CountLostOrders(ctx context.Context, restore *sale.Restore) error {
	var rows []struct {
		Item                string `db:"item"`
		Quantity            int    `db:"quantity"`
		LineItems           []byte `db:"line_items"`
		OrderCount          int    `db:"order_count"`
		UnrecordedPaidCount int    `db:"unrecorded_paid_count"`
	}
	// The ledger has a reference for every payment that it has recorded, also after a refund. The hash is the grouping
	// key because MySQL compares only a prefix of a BLOB.
	err := store.db.SelectContext(ctx, &rows, "SELECT l.item, l.quantity, MAX(l.line_items) AS line_items,"+
		" COUNT(*) AS order_count, SUM(l.state = 'paid' AND COALESCE(o.reference, '') = '') AS unrecorded_paid_count"+
		lostOrdersJoinClause+" GROUP BY l.item, l.quantity, SHA2(l.line_items, 256)", restore.Sale)
	restore.LostOrderCount, restore.UnrecordedPaidUnits = 0, map[string]int{}
	for _, row := range rows {
		restore.LostOrderCount += row.OrderCount
		lineItems, err := decodeLostLineItems(row.LineItems, sale.LineItemView{Item: row.Item, Quantity: row.Quantity})
		if err != nil {
			return err
		}
		for _, lineItem := range lineItems {
			if units := row.UnrecordedPaidCount * (lineItem.Quantity - lineItem.RefundedQuantity); units > 0 {
				restore.UnrecordedPaidUnits[lineItem.Item] += units
			}
		}
	}
	return err
}

// decodeLostLineItems returns onlyLineItem for a row that was stored before the column line_items existed.
func decodeLostLineItems(encoded []byte, onlyLineItem sale.LineItemView) (lineItems []sale.LineItemView, err error) {
	if encoded == nil {
		return []sale.LineItemView{onlyLineItem}, nil
	}
	err = json.Unmarshal(encoded, &lineItems)
	return lineItems, err
}

// ListLostOrders returns up to limit lost orders whose ids sort after afterID.
func (store RestoreStore) ListLostOrders(
	ctx context.Context, saleID string, afterID sale.OrderID, limit int,
) ([]sale.LostOrder, error) {
	rows, err := store.db.QueryContext(ctx, "SELECT l.id, l.buyer, l.item, l.quantity, l.state, l.reason, l.total,"+
		" l.version, COALESCE(o.state, ''), l.line_items, l.refunded_total"+lostOrdersJoinClause+
		" AND l.id > ? ORDER BY l.id LIMIT ?", saleID, afterID[:], limit)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	orders := []sale.LostOrder{}
	for rows.Next() {
		var order sale.LostOrder
		var id, lineItems []byte
		err := rows.Scan(&id, &order.Buyer, &order.Item, &order.Quantity, &order.State, &order.Reason, &order.Total,
			&order.Version, &order.LedgerState, &lineItems, &order.RefundedTotal)
		if err == nil {
			onlyLineItem := sale.LineItemView{Item: order.Item, Quantity: order.Quantity, Total: order.Total}
			order.LineItems, err = decodeLostLineItems(lineItems, onlyLineItem)
		}
		if err != nil {
			return nil, err
		}
		order.ID = sale.OrderID(id)
		orders = append(orders, order)
	}
	return orders, rows.Err()
}

const eraseLostOrdersSQL = "UPDATE lost_orders SET buyer = CONCAT('" + sale.ErasedPrefix + "', LOWER(HEX(id)))" +
	" WHERE sale = ? AND "

// EraseLostBuyer pseudonymizes buyer in a sale's lost orders, and returns the number of rows changed.
func (store RestoreStore) EraseLostBuyer(ctx context.Context, saleID, buyer string) (int, error) {
	return countAffectedRows(store.db.ExecContext(ctx, eraseLostOrdersSQL+"buyer = ?", saleID, buyer))
}

// EraseLostBuyers pseudonymizes every buyer id in a sale's lost orders.
func (store RestoreStore) EraseLostBuyers(ctx context.Context, saleID string) error {
	_, err := store.db.ExecContext(ctx, eraseLostOrdersSQL+notErasedCondition, saleID)
	return err
}

// DeleteRestore deletes a sale's lost orders and then its incident. It is idempotent.
func (store RestoreStore) DeleteRestore(ctx context.Context, saleID string) error {
	for _, table := range []string{"lost_orders", "restores"} {
		if _, err := store.db.ExecContext(ctx, "DELETE FROM "+table+" WHERE sale = ?", saleID); err != nil {
			return err
		}
	}
	return nil
}

// guardPayments returns commands in which, if the sale is suspended, each payment is checked against the lost orders.
func (t *transaction) guardPayments(ctx context.Context, commands []sale.Command) ([]sale.Command, error) {
	if !t.Suspended {
		return commands, nil
	}
	guardedCommands := slices.Clone(commands)
	for i, command := range commands {
		if command.Payment == nil {
			continue
		}
		var lostState sale.State
		err := t.tx.GetContext(ctx, &lostState,
			"SELECT COALESCE(MAX(state), '') FROM lost_orders WHERE sale = ? AND id = ?",
			t.ID, command.Payment.Order[:])
		if err != nil {
			return nil, err
		}
		guardedCommands[i].Operation = func(aggregate *sale.Aggregate) (*sale.Order, error) {
			if err := aggregate.CheckPaymentAfterRestore(command.Payment.Order, lostState); err != nil {
				return nil, err
			}
			return command.Operation(aggregate)
		}
	}
	return guardedCommands, nil
}
