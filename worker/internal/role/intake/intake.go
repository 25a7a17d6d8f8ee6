// Package intake is the role that edges call. It publishes their claims to RabbitMQ, and serves from MySQL the data
// that Redis does not hold.
package intake

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/intakeapi"
	"seckill/worker/internal/service/heartbeat"
	"seckill/worker/internal/service/orders"
	"seckill/worker/internal/service/page"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/rabbitmq"
	"seckill/worker/internal/storage/redisstore"
)

// A failed publish is retried until publishTimeout. After that, the consumer's sweep job commits the claims.
const (
	publishTimeout    = time.Second
	publishRetryDelay = 100 * time.Millisecond
)

// Config holds the role's settings and dependencies.
type Config struct {
	Listen string
	// Secret is shared with the edges.
	Secret     string
	Page       page.Options
	Database   *mysqlstore.Database
	RedisStore *redisstore.Store
	Broker     rabbitmq.Broker
}

type intake struct {
	Config
	orderService *orders.Service
	publisher    *rabbitmq.Publisher
}

// Run serves the intake API until ctx is cancelled.
func Run(ctx context.Context, config Config) error {
	role := &intake{config, orders.New(config.Database, config.RedisStore), rabbitmq.NewPublisher(config.Broker)}
	// The publisher stops after the server, because in-flight requests still need it.
	publisherCtx, stopPublisher := context.WithCancel(context.WithoutCancel(ctx))
	stoppedSignal := make(chan struct{})
	go func() {
		defer close(stoppedSignal)
		role.publisher.Run(publisherCtx)
	}()
	defer func() {
		stopPublisher()
		<-stoppedSignal
	}()

	checkReady := func(ctx context.Context) error {
		return errors.Join(role.publisher.CheckReady(), role.Database.Ping(ctx))
	}
	stopHeartbeat := heartbeat.Start(heartbeat.Role{
		Name: "intake", CheckReady: checkReady, RecordReport: role.Database.Monitoring.RecordReport,
	})
	defer stopHeartbeat()
	routes := httpserver.NewRouter(checkReady)
	routes.POST(intakeapi.ReportsPath, httpserver.AdaptHandler(role.recordReport))
	routes.POST("/v1/claims", httpserver.AdaptHandler(role.publishClaims))
	routes.GET(intakeapi.ListChangesPath, httpserver.AdaptHandler(role.listChanges))
	routes.GET("/v1/versions", httpserver.AdaptHandler(role.listVersions))
	role.registerCaptchaRoutes(routes)
	role.registerCatalogRoutes(routes)
	role.registerLedgerRoutes(routes)
	// /metrics is public, so that Prometheus does not need Secret, which also authorizes orders.
	return httpserver.Serve(ctx, role.Listen, httpserver.RequireBearerToken(role.Secret, routes.Handler, "/metrics"))
}

// publishClaims publishes the request body unchanged. Each line is one message of the reserve script.
func (in *intake) publishClaims(ctx context.Context, c *fasthttp.RequestCtx) error {
	if len(c.PostBody()) == 0 {
		return sale.ValidationError{{Field: "body", Message: "is empty"}}
	}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{},
			in.publisher.PublishMessage(ctx, c.PostBody())
	},
		backoff.WithBackOff(backoff.NewConstantBackOff(publishRetryDelay)), backoff.WithMaxElapsedTime(publishTimeout))
	err = backoff.LastError(err)
	logClaims(c.PostBody(), err)
	c.SetStatusCode(fasthttp.StatusNoContent)
	return err
}

func getSaleID(httpCtx *fasthttp.RequestCtx) string {
	id, _ := httpCtx.UserValue("sale").(string)
	return id
}
