package consumer

import (
	"context"
	"time"

	"seckill/worker/internal/service/webhook"
	"seckill/worker/internal/storage/mysqlstore"
)

const webhookPollInterval = 100 * time.Millisecond

// newWebhookJobGroups returns nil if c.Webhooks is nil, so that only a process with an endpoint acquires the lease.
func (c *consumer) newWebhookJobGroups() []leasedJobGroup {
	if c.Webhooks == nil {
		return nil
	}
	firstAttempts, retries := webhook.NewDispatchers(c.Database, c.Webhooks)
	jobs := []job{newWebhookJob("webhooks", firstAttempts), newWebhookJob("webhook retries", retries)}
	return []leasedJobGroup{{name: webhook.JobName, checkReady: c.Database.Ping, jobs: jobs}}
}

func newWebhookJob(name string, dispatcher *webhook.Dispatcher) job {
	return job{
		name: name, interval: webhookPollInterval, processSale: dispatcher.DeliverBatch,
		selectSales: func(ctx context.Context, _ []mysqlstore.SaleSummary) ([]string, error) {
			return dispatcher.ListSales(ctx)
		},
	}
}
