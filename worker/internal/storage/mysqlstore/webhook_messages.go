package mysqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

var webhookRetriesTable = newTable("webhook_retries",
	"sale version order_id first_failed_ms last_failed_ms due_ms attempts error")

// Webhook is one change of an order that the shop has not acknowledged.
type Webhook struct {
	Sale  string
	Order sale.Order
	// Attempts counts the failed attempts. Error describes the last failure, and is empty after a success.
	Attempts int
	Error    string
	// DueAt is the time of a stored message's next attempt. RetryDelay is the backoff to store after a failure.
	DueAt      time.Time
	RetryDelay time.Duration

	saleNumber int64
}

const behindCursorClause = " FROM sales s LEFT JOIN webhook_cursors c ON c.sale = s.number" +
	" WHERE s.version > COALESCE(c.version, 0)"

// ListSalesWithNewWebhooks lists the sales that have changes beyond their cursor.
func (store WebhookStore) ListSalesWithNewWebhooks(ctx context.Context) (ids []string, err error) {
	err = store.db.SelectContext(ctx, &ids, "SELECT s.id"+behindCursorClause)
	return ids, err
}

// maxWaitingWebhookLag is the number of newer versions after which the webhook of a waiting order is skipped.
// Otherwise, with a million waiting orders queued before it, a new hold would expire before its webhook is sent.
const maxWaitingWebhookLag = 1000

// ListNewWebhooks returns up to limit changes of a sale that have had no delivery attempt, sorted by version.
func (store WebhookStore) ListNewWebhooks(ctx context.Context, saleID string, limit int) ([]Webhook, error) {
	var saleNumber, version, cursor int64
	err := store.db.QueryRowContext(ctx, "SELECT number, s.version, COALESCE(c.version, 0) FROM sales s"+
		" LEFT JOIN webhook_cursors c ON c.sale = s.number WHERE s.id = ?", saleID).
		Scan(&saleNumber, &version, &cursor)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil // the sale was deleted after ListSalesWithNewWebhooks returned it
	} else if err != nil {
		return nil, err
	}
	orders, err := queryOrders(ctx, store.db, "FORCE INDEX (by_version) WHERE sale = ? AND version > ?"+
		" AND (state <> 'waiting' OR version > ?) ORDER BY version LIMIT ?",
		saleNumber, cursor, version-maxWaitingWebhookLag, limit)
	messages := make([]Webhook, len(orders))
	for i, order := range orders {
		messages[i] = Webhook{Sale: saleID, Order: order, saleNumber: saleNumber}
	}
	return messages, err
}

// RecordNewWebhooks advances the cursor past attempted, a prefix of the result of ListNewWebhooks, and stores the
// failed messages for retry.
func (store WebhookStore) RecordNewWebhooks(ctx context.Context, attempts []Webhook) error {
	return store.runTransaction(ctx, nil, func(tx *sqlx.Tx) error {
		if err := storeFailedWebhooks(ctx, tx, attempts); err != nil {
			return err
		}
		lastWebhook := attempts[len(attempts)-1]
		_, err := tx.ExecContext(ctx, "INSERT INTO webhook_cursors (sale, version) VALUES (?, ?)"+
			" ON DUPLICATE KEY UPDATE version = GREATEST(version, VALUES(version))", lastWebhook.saleNumber,
			lastWebhook.Order.Version)
		return err
	})
}

func storeFailedWebhooks(ctx context.Context, tx *sqlx.Tx, attempts []Webhook) error {
	if err := recordEndpointHealth(ctx, tx, attempts); err != nil {
		return err
	}
	var nowMillis int64
	if err := tx.GetContext(ctx, &nowMillis, "SELECT "+nowMillisSQL); err != nil {
		return err
	}
	var values []any
	for _, message := range attempts {
		if message.Error != "" {
			values = append(values, message.saleNumber, message.Order.Version, message.Order.ID[:],
				nowMillis, nowMillis, nowMillis+message.RetryDelay.Milliseconds(),
				message.Attempts, fmt.Sprintf("%.200s", message.Error))
		}
	}
	return webhookRetriesTable.insertRows(ctx, tx, values, "last_failed_ms", "due_ms", "attempts", "error")
}

// readStoredWebhooks sets only ID and Version in each message's Order.
func (store WebhookStore) readStoredWebhooks(ctx context.Context, clause string, args ...any) ([]Webhook, error) {
	var rows []struct {
		Sale, Error          string
		ID                   []byte
		Number, Version, Due int64
		Attempts             int
	}
	err := store.db.SelectContext(ctx, &rows,
		"SELECT s.id AS sale, error, order_id AS id, number, r.version, r.due_ms AS due, attempts"+
			" FROM webhook_retries r STRAIGHT_JOIN sales s ON s.number = r.sale "+clause, args...)
	messages := make([]Webhook, len(rows))
	for i, row := range rows {
		messages[i] = Webhook{
			Sale: row.Sale, Order: sale.Order{ID: sale.OrderID(row.ID), Version: row.Version},
			Attempts: row.Attempts, Error: row.Error, DueAt: convertMillisToTime(row.Due), saleNumber: row.Number,
		}
	}
	return messages, err
}

// ListSalesWithDueWebhooks lists the sales that have failed messages whose due_ms has passed.
func (store WebhookStore) ListSalesWithDueWebhooks(ctx context.Context) (ids []string, err error) {
	err = store.db.SelectContext(ctx, &ids, "SELECT id FROM sales WHERE number IN"+
		" (SELECT sale FROM webhook_retries r WHERE r.due_ms <= "+nowMillisSQL+")")
	return ids, err
}

// ListDueWebhooks returns up to limit failed messages of a sale whose due_ms has passed. They are sorted by fewest
// attempts, then newest first, so that permanently failing messages cannot starve one with a transient failure.
// It deletes the messages whose order has a newer version, because that version has its own message.
func (store WebhookStore) ListDueWebhooks(ctx context.Context, saleID string, limit int) ([]Webhook, error) {
	storedWebhooks, err := store.readStoredWebhooks(ctx,
		"WHERE s.id = ? AND r.due_ms <= "+nowMillisSQL+" ORDER BY attempts, r.due_ms DESC LIMIT ?", saleID, limit)
	if err != nil || len(storedWebhooks) == 0 {
		return nil, err
	}
	ids := make([]any, len(storedWebhooks))
	for i := range storedWebhooks {
		ids[i] = storedWebhooks[i].Order.ID[:]
	}
	orders, err := queryOrders(ctx, store.db, "WHERE id IN ("+formatPlaceholders(len(ids))+")", ids...)
	if err != nil {
		return nil, err
	}
	currentOrders := make(map[sale.OrderID]sale.Order, len(orders))
	for _, order := range orders {
		currentOrders[order.ID] = order
	}
	var dueWebhooks, outdatedWebhooks []Webhook
	for _, message := range storedWebhooks {
		if order := currentOrders[message.Order.ID]; order.Version == message.Order.Version {
			message.Order = order
			dueWebhooks = append(dueWebhooks, message)
		} else {
			outdatedWebhooks = append(outdatedWebhooks, message)
		}
	}
	return dueWebhooks, deleteWebhookRetries(ctx, store.db, outdatedWebhooks)
}

// RecordRetriedWebhooks deletes the delivered messages in attempted, and reschedules the failed ones.
func (store WebhookStore) RecordRetriedWebhooks(ctx context.Context, attempts []Webhook) error {
	var deliveredWebhooks []Webhook
	for _, message := range attempts {
		if message.Error == "" {
			deliveredWebhooks = append(deliveredWebhooks, message)
		}
	}
	return store.runTransaction(ctx, nil, func(tx *sqlx.Tx) error {
		if err := storeFailedWebhooks(ctx, tx, attempts); err != nil {
			return err
		}
		return deleteWebhookRetries(ctx, tx, deliveredWebhooks)
	})
}

func deleteWebhookRetries(ctx context.Context, db sqlx.ExecerContext, messages []Webhook) error {
	versionsBySale := map[int64][]any{}
	for _, message := range messages {
		versionsBySale[message.saleNumber] = append(versionsBySale[message.saleNumber], message.Order.Version)
	}
	for saleNumber, versions := range versionsBySale {
		_, err := db.ExecContext(ctx,
			"DELETE FROM webhook_retries WHERE version IN ("+formatPlaceholders(len(versions))+") AND sale = ?",
			append(versions, saleNumber)...)
		if err != nil {
			return err
		}
	}
	return nil
}

// WebhookStatus is the state of webhook delivery across all sales.
type WebhookStatus struct {
	// Sending is true while some process holds the sender's lease.
	Sending           bool
	Backlog, Retrying int64
	// FailingSince is zero unless delivery is failing.
	FailingSince time.Time
	// Gone and PausedUntil describe the current WebhookSuspension.
	Gone        bool
	PausedUntil time.Time
	// LatestFailures are the most recently failed messages. Their orders have only ID and Version set.
	LatestFailures []Webhook
}

// GetWebhookStatus returns the status with up to limit failed messages. job is the name of the sender's lease.
func (store WebhookStore) GetWebhookStatus(
	ctx context.Context, job string, limit int,
) (status WebhookStatus, err error) {
	var failingSinceMillis, pausedUntilMillis int64
	var lastBatchFailed bool
	err = store.db.QueryRowContext(ctx,
		"SELECT EXISTS (SELECT 1 FROM leases WHERE job = ? AND until_ms > "+nowMillisSQL+"),"+
			" (SELECT COALESCE(SUM(s.version - COALESCE(c.version, 0)), 0)"+behindCursorClause+"),"+
			" (SELECT COUNT(*) FROM webhook_retries r JOIN sales ON sales.number = r.sale),"+
			" failing, failing_since_ms, gone, IF(paused_until_ms > "+nowMillisSQL+", paused_until_ms, 0)"+
			" FROM webhook_endpoint", job,
	).Scan(&status.Sending, &status.Backlog, &status.Retrying,
		&lastBatchFailed, &failingSinceMillis, &status.Gone, &pausedUntilMillis)
	if err != nil {
		return status, err
	}
	status.PausedUntil = convertMillisToTime(pausedUntilMillis)
	if status.Gone || status.Retrying > 0 || (lastBatchFailed && status.Backlog > 0) {
		status.FailingSince = convertMillisToTime(failingSinceMillis)
	}
	status.LatestFailures, err = store.readStoredWebhooks(ctx, "ORDER BY last_failed_ms DESC LIMIT ?", limit)
	return status, err
}
