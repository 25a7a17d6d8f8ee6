package mysqlstore

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

// suspendedCondition is true while no webhook may be sent.
const suspendedCondition = "(gone OR paused_until_ms > " + nowMillisSQL + ")"

// WebhookSuspension stops delivery after a response with status 410 or a Retry-After header.
type WebhookSuspension struct {
	// Gone lasts until ResumeWebhooks, or until the URL changes.
	Gone  bool
	Delay time.Duration
}

// SuspendWebhooks suspends the endpoint whose URL has the SHA-256 hash urlHash. It never shortens a suspension.
func (store WebhookStore) SuspendWebhooks(ctx context.Context, urlHash []byte, suspension WebhookSuspension) error {
	_, err := store.db.ExecContext(ctx, "UPDATE webhook_endpoint SET url_hash = ?, gone = gone OR ?,"+
		" paused_until_ms = GREATEST(paused_until_ms, "+nowMillisSQL+" + ?)",
		urlHash, suspension.Gone, suspension.Delay.Milliseconds())
	return err
}

// CheckWebhookSuspension reports whether the endpoint with urlHash is suspended. It clears a suspension that was
// stored for a different URL.
func (store WebhookStore) CheckWebhookSuspension(ctx context.Context, urlHash []byte) (isSuspended bool, err error) {
	var isSameURL bool
	err = store.db.QueryRowContext(ctx, "SELECT "+suspendedCondition+", url_hash = ? FROM webhook_endpoint", urlHash).
		Scan(&isSuspended, &isSameURL)
	if err != nil || !isSuspended || isSameURL {
		return isSuspended, err
	}
	_, err = store.ResumeWebhooks(ctx)
	return false, err
}

// ResumeWebhooks ends a suspension and makes the failed messages due. It reports whether there was a suspension.
func (store WebhookStore) ResumeWebhooks(ctx context.Context) (wasSuspended bool, err error) {
	err = store.runTransaction(ctx, nil, func(tx *sqlx.Tx) error {
		rowCount, err := countAffectedRows(tx.ExecContext(ctx,
			"UPDATE webhook_endpoint SET gone = FALSE, paused_until_ms = 0 WHERE "+suspendedCondition))
		wasSuspended = rowCount > 0
		if err != nil || !wasSuspended {
			return err
		}
		_, err = tx.ExecContext(ctx,
			"UPDATE webhook_retries SET due_ms = "+nowMillisSQL+" WHERE due_ms > "+nowMillisSQL)
		return err
	})
	return wasSuspended, err
}

// recordEndpointHealth must run before the failures in attempted are stored. A failure period ends only when a batch
// has succeeded and no failed message remains: dropping a message because its order changed does not end it.
func recordEndpointHealth(ctx context.Context, tx *sqlx.Tx, attempts []Webhook) error {
	if !slices.ContainsFunc(attempts, func(message Webhook) bool { return message.Error != "" }) {
		_, err := tx.ExecContext(ctx, "UPDATE webhook_endpoint SET failing = FALSE WHERE failing")
		return err
	}
	var hasRetries bool
	if err := tx.GetContext(ctx, &hasRetries, "SELECT EXISTS (SELECT 1 FROM webhook_retries)"); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, "UPDATE webhook_endpoint SET failing_since_ms ="+
		" IF(failing_since_ms > 0 AND (failing OR ?), failing_since_ms, "+nowMillisSQL+"), failing = TRUE", hasRetries)
	return err
}

// DisableSaleWebhooks stops the webhooks of a test sale permanently, and reports whether they were enabled.
func (store WebhookStore) DisableSaleWebhooks(ctx context.Context, saleID string) (wasEnabled bool, err error) {
	err = store.withLock(ctx, saleID, func(t *transaction) error {
		if !t.Test {
			return sale.NewError(sale.Conflict,
				"sale %s is not a test sale, so its webhooks cannot be disabled", saleID)
		}
		// No order version can exceed this cursor.
		const cursor = int64(math.MaxInt64)
		err := t.tx.GetContext(ctx, &wasEnabled,
			"SELECT NOT EXISTS (SELECT 1 FROM webhook_cursors WHERE sale = ? AND version = ?)", t.saleNumber, cursor)
		if err != nil {
			return err
		}
		if _, err := t.tx.ExecContext(ctx, "DELETE FROM webhook_retries WHERE sale = ?", t.saleNumber); err != nil {
			return err
		}
		_, err = t.tx.ExecContext(ctx,
			"REPLACE INTO webhook_cursors (sale, version) VALUES (?, ?)", t.saleNumber, cursor)
		return err
	})
	return wasEnabled, err
}
