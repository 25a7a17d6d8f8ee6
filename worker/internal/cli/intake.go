package cli

import (
	"context"
	"errors"

	"seckill/worker/internal/role/intake"
	"seckill/worker/internal/service/page"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/redisstore"
)

func init() {
	registerCommand("intake", groupRun, "Receive the edges' claims and publish them to RabbitMQ.", &intakeCommand{})
}

type intakeCommand struct {
	Listen         string `env:"SECKILL_INTAKE_LISTEN" default:"127.0.0.1:8082"`
	IntakeSecret   string `env:"SECKILL_INTAKE_SECRET" required:"" placeholder:"SECRET"`
	AssetBaseURL   string `name:"asset-base-url" env:"SECKILL_ASSET_BASE_URL" placeholder:"URL"`
	storeSettings  `embed:""`
	brokerSettings `embed:""`
}

func (c *intakeCommand) Run(ctx context.Context) error {
	broker, err := c.newBroker()
	err = errors.Join(err,
		checkListen("SECKILL_INTAKE_LISTEN", c.Listen), checkSecret("SECKILL_INTAKE_SECRET", c.IntakeSecret))
	if c.AssetBaseURL != "" {
		_, urlErr := parseURL("SECKILL_ASSET_BASE_URL", c.AssetBaseURL, "http", "https")
		err = errors.Join(err, urlErr)
	}
	if err != nil {
		return err
	}
	intake.InitializeCounters()
	return c.withStores(func(database *mysqlstore.Database, redisStore *redisstore.Store) error {
		return intake.Run(ctx, intake.Config{
			Listen: c.Listen, Secret: c.IntakeSecret, Page: page.Options{AssetBaseURL: c.AssetBaseURL},
			Database: database, RedisStore: redisStore, Broker: broker,
		})
	})
}
