package cli

import (
	"context"
	"errors"

	"seckill/worker/internal/role/admin"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/redisstore"
)

func init() {
	registerCommand("admin", groupRun, "Serve the admin API: sales, payments, orders and audits.", &adminCommand{})
}

type adminCommand struct {
	Listen string `env:"SECKILL_ADMIN_LISTEN" default:"127.0.0.1:8081"`
	Token  string `name:"admin-token" env:"SECKILL_ADMIN_TOKEN" placeholder:"TOKEN"`

	storeSettings `embed:""`
}

func (c *adminCommand) Run(ctx context.Context) error {
	err := errors.Join(checkListen("SECKILL_ADMIN_LISTEN", c.Listen), checkSecret("SECKILL_ADMIN_TOKEN", c.Token))
	if err != nil {
		return err
	}
	return c.withStores(func(database *mysqlstore.Database, redisStore *redisstore.Store) error {
		return admin.Run(ctx, admin.Config{Listen: c.Listen, Token: c.Token}, database, redisStore)
	})
}
