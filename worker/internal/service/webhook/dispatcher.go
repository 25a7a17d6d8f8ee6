package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/storage/mysqlstore"
)

// JobName is the name of the lease that the sending process holds.
const JobName = "webhooks"

const (
	batchSize = 500
	// No attempt starts after maxPassDuration, so a pass ends within maxPassDuration + attemptTimeout.
	maxPassDuration = 2 * time.Second

	initialRetryDelay = 250 * time.Millisecond
	// maxDispatcherBackoff caps a dispatcher's delay after consecutive passes that deliver nothing.
	maxDispatcherBackoff = 4 * time.Second
	// Retries never stop. After slowRetryThreshold attempts (about two hours), slowRetryDelay replaces maxRetryDelay.
	maxRetryDelay      = 30 * time.Second
	slowRetryThreshold = 250
	slowRetryDelay     = 10 * time.Minute
)

// Dispatcher delivers either first attempts or retries. They are separate so that a message that the shop rejects,
// or responds to slowly, does not delay other messages.
type Dispatcher struct {
	database       *mysqlstore.Database
	endpoint       *Endpoint
	listSales      func(context.Context) ([]string, error)
	listMessages   func(ctx context.Context, saleID string, limit int) ([]mysqlstore.Webhook, error)
	recordAttempts func(context.Context, []mysqlstore.Webhook) error

	failedPassCount    atomic.Int64
	backoffUntilMillis atomic.Int64
}

// NewDispatchers returns the dispatcher of new order versions and the dispatcher of failed messages.
func NewDispatchers(database *mysqlstore.Database, endpoint *Endpoint) (firstAttempts, retries *Dispatcher) {
	store := database.Webhooks
	firstAttempts = &Dispatcher{
		database:       database,
		endpoint:       endpoint,
		listSales:      store.ListSalesWithNewWebhooks,
		listMessages:   store.ListNewWebhooks,
		recordAttempts: store.RecordNewWebhooks,
	}
	retries = &Dispatcher{
		database:       database,
		endpoint:       endpoint,
		listSales:      store.ListSalesWithDueWebhooks,
		listMessages:   store.ListDueWebhooks,
		recordAttempts: store.RecordRetriedWebhooks,
	}
	return firstAttempts, retries
}

// ListSales returns the sales with messages to deliver, or none during a backoff or a suspension.
func (d *Dispatcher) ListSales(ctx context.Context) ([]string, error) {
	if time.Now().UnixMilli() < d.backoffUntilMillis.Load() {
		return nil, nil
	}
	isSuspended, err := d.database.Webhooks.CheckWebhookSuspension(ctx, d.endpoint.urlHash)
	if err != nil || isSuspended {
		return nil, err
	}
	return d.listSales(ctx)
}

// DeliverBatch attempts up to batchSize messages of a sale, and returns the number delivered.
// If every attempt fails, it stores the failures and returns the first error.
func (d *Dispatcher) DeliverBatch(ctx context.Context, saleID string) (int, error) {
	// The suspension is checked again, because it may have started after this pass was queued.
	suspensionCount := d.endpoint.suspensionCount.Load()
	isSuspended, err := d.database.Webhooks.CheckWebhookSuspension(ctx, d.endpoint.urlHash)
	if err != nil || isSuspended {
		return 0, err
	}
	messages, err := d.listMessages(ctx, saleID, batchSize)
	if err != nil || len(messages) == 0 {
		return 0, err
	}
	currentSale, err := d.database.Sales.GetSale(ctx, saleID)
	if err != nil {
		return 0, err
	}
	attemptedMessages, deliveredCount := d.deliverMessages(ctx, messages, currentSale.NewOrderViewMapper(),
		suspensionCount)
	if len(attemptedMessages) == 0 {
		return 0, nil
	}
	// After a shutdown this call fails, so cancelled attempts are not recorded as endpoint failures.
	if err := d.recordAttempts(ctx, attemptedMessages); err != nil {
		return 0, err
	}
	if deliveredCount > 0 {
		d.failedPassCount.Store(0)
		d.backoffUntilMillis.Store(0)
		return deliveredCount, nil
	}
	backoff := min(getRetryDelay(int(d.failedPassCount.Add(1))), maxDispatcherBackoff)
	d.backoffUntilMillis.Store(time.Now().Add(backoff).UnixMilli())
	return 0, fmt.Errorf("webhook for order %s: %s", attemptedMessages[0].Order.ID, attemptedMessages[0].Error)
}

// deliverMessages attempts messages in order, maxConcurrentRequests at a time, and records each failure in its message.
// It stops early during an endpoint outage, so that the cursor does not advance past the backlog, and when
// d.endpoint.suspensionCount differs from suspensionCount.
func (d *Dispatcher) deliverMessages(
	ctx context.Context, messages []mysqlstore.Webhook, toView func(*sale.Order) sale.OrderView, suspensionCount int64,
) (attemptedMessages []mysqlstore.Webhook, deliveredCount int) {
	var startedCount, successCount atomic.Int64
	var senders sync.WaitGroup
	deadline := time.Now().Add(maxPassDuration)
	isSuspended := func() bool { return d.endpoint.suspensionCount.Load() != suspensionCount }
	for range maxConcurrentRequests {
		senders.Go(func() {
			for failureCount := 0; failureCount <= int(successCount.Load()) && !isSuspended(); {
				i := int(startedCount.Add(1) - 1)
				if i >= len(messages) {
					return
				}
				if d.attemptDelivery(ctx, &messages[i], toView) {
					successCount.Add(1)
				} else {
					failureCount++
				}
				if time.Now().After(deadline) {
					return
				}
			}
		})
	}
	senders.Wait()
	return messages[:min(int(startedCount.Load()), len(messages))], int(successCount.Load())
}

// attemptDelivery reports whether message was delivered. A rejected first attempt counts as delivered; otherwise
// consecutive events of a type that the shop always rejects would be classified as an outage.
func (d *Dispatcher) attemptDelivery(
	ctx context.Context, message *mysqlstore.Webhook, toView func(*sale.Order) sale.OrderView,
) bool {
	err := d.endpoint.sendEvent(ctx, toView(&message.Order))
	if err == nil {
		message.Error = ""
		return true
	}
	message.Attempts++
	status, _ := errors.AsType[statusError](err)
	message.Error, message.RetryDelay = err.Error(), max(getRetryDelay(message.Attempts), status.retryAfter)
	if suspension := status.getSuspension(); suspension != (mysqlstore.WebhookSuspension{}) {
		d.suspendEndpoint(ctx, suspension)
	}
	return message.Attempts == 1 && isMessageRejection(err)
}

// suspendEndpoint increments suspensionCount before the write, to stop the running passes, and after it, to stop
// those that read the ledger during the write.
func (d *Dispatcher) suspendEndpoint(ctx context.Context, suspension mysqlstore.WebhookSuspension) {
	d.endpoint.suspensionCount.Add(1)
	defer d.endpoint.suspensionCount.Add(1)
	if err := d.database.Webhooks.SuspendWebhooks(ctx, d.endpoint.urlHash, suspension); err != nil {
		slog.Warn("cannot store the webhook endpoint's suspension; the next response will repeat it", "error", err)
	}
}

// getRetryDelay returns the exponential backoff after failureCount consecutive failures.
// initialRetryDelay is short because a hold lasts only minutes.
func getRetryDelay(failureCount int) time.Duration {
	if failureCount >= slowRetryThreshold {
		return slowRetryDelay
	}
	return min(initialRetryDelay<<min(failureCount-1, 16), maxRetryDelay)
}
