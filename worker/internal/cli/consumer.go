package cli

import (
	"context"

	"seckill/worker/internal/role/consumer"
	"seckill/worker/internal/service/webhook"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/redisstore"
)

func init() {
	registerCommand("consumer", groupRun, "Commit queued claims to MySQL, and run background jobs.", &consumerCommand{})
}

type consumerCommand struct {
	Listen          string `env:"SECKILL_CONSUMER_LISTEN" placeholder:"HOST:PORT"`
	storeSettings   `embed:""`
	brokerSettings  `embed:""`
	webhookSettings `embed:""`
}

func (c *consumerCommand) Run(ctx context.Context) error {
	if c.Listen != "" {
		if err := checkListen("SECKILL_CONSUMER_LISTEN", c.Listen); err != nil {
			return err
		}
	}
	broker, err := c.newBroker()
	if err != nil {
		return err
	}
	webhooks, err := c.newEndpoint()
	if err != nil {
		return err
	}
	return c.withStores(func(database *mysqlstore.Database, redisStore *redisstore.Store) error {
		return consumer.Run(ctx, consumer.Config{
			Listen: c.Listen, Database: database, RedisStore: redisStore, Broker: broker, Webhooks: webhooks,
		})
	})
}

type webhookSettings struct {
	WebhookURL            string `name:"webhook-url" env:"SECKILL_WEBHOOK_URL" placeholder:"URL"`
	WebhookSecret         string `env:"SECKILL_WEBHOOK_SECRET" placeholder:"whsec_…"`
	WebhookSecretPrevious string `env:"SECKILL_WEBHOOK_SECRET_PREVIOUS" placeholder:"whsec_…"`
}

// newEndpoint returns nil if webhooks are disabled.
func (s webhookSettings) newEndpoint() (*webhook.Endpoint, error) {
	if s.WebhookURL == "" {
		return nil, nil
	}
	return webhook.NewEndpoint(s.WebhookURL, s.WebhookSecret, s.WebhookSecretPrevious)
}
