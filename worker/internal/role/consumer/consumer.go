// Package consumer is the role that commits queued claims to MySQL, and runs the background jobs.
package consumer

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v7"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/wire"
	"seckill/worker/internal/service/heartbeat"
	"seckill/worker/internal/service/orders"
	"seckill/worker/internal/service/projection"
	"seckill/worker/internal/service/webhook"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/rabbitmq"
	"seckill/worker/internal/storage/redisstore"
)

// While MySQL is unavailable, a message stays unacknowledged and its commit is retried after retryDelay.
const retryDelay = 250 * time.Millisecond

// Config holds the role's settings and dependencies.
type Config struct {
	// Listen, if set, is where /healthz, /readyz and /metrics are served.
	Listen     string
	Database   *mysqlstore.Database
	RedisStore *redisstore.Store
	Broker     rabbitmq.Broker
	// Webhooks, if set, receives every order change.
	Webhooks *webhook.Endpoint
}

type consumer struct {
	Config
	orderService *orders.Service
	projector    projection.Projector
	outageLog    rate.Sometimes
}

// Run consumes messages and runs the background jobs until ctx is cancelled.
func Run(ctx context.Context, config Config) error {
	role := &consumer{
		Config: config, orderService: orders.New(config.Database, config.RedisStore),
		projector: projection.Projector{Database: config.Database, RedisStore: config.RedisStore},
		outageLog: rate.Sometimes{Interval: 10 * time.Second},
	}
	queueConsumer := rabbitmq.NewConsumer(role.Broker)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { queueConsumer.Run(ctx, role.handleMessage); return nil })
	for _, jobGroup := range append(role.newJobGroups(), role.newWebhookJobGroups()...) {
		group.Go(func() error { jobGroup.run(ctx, role.Database); return nil })
	}
	checkReady := func(ctx context.Context) error {
		return errors.Join(queueConsumer.CheckReady(),
			httpserver.CombineChecks(role.Database.Ping, role.RedisStore.Ping)(ctx))
	}
	stopHeartbeat := heartbeat.Start(heartbeat.Role{
		Name: "consumer", CheckReady: checkReady, RecordReport: role.Database.Monitoring.RecordReport,
	})
	defer stopHeartbeat()
	if role.Listen != "" {
		group.Go(func() error { return httpserver.Serve(ctx, role.Listen, httpserver.NewRouter(checkReady).Handler) })
	}
	return group.Wait()
}

// newJobGroups returns the background jobs. Those that need Redis have a separate lease, which only a process with a
// Redis connection acquires.
func (c *consumer) newJobGroups() []leasedJobGroup {
	return []leasedJobGroup{
		{name: "ledger", checkReady: c.Database.Ping, jobs: []job{
			c.newExpireHoldsJob(), c.newPruneJob(), c.newRestoreReminderJob(),
		}},
		{name: "projection", checkReady: c.RedisStore.Ping, jobs: []job{
			c.newProjectionJob(), c.newSweepJob(), c.newReconcileJob(),
			c.newArchiveJob(), c.newPurgeJob(), c.newMissingSalesJob(),
		}},
	}
}

// handleMessage returns after the commit, so the acknowledgement cannot precede it. The valid claims of a message are
// committed even if an invalid line then sends the message to the dead-letter queue.
func (c *consumer) handleMessage(ctx context.Context, body []byte) error {
	var errs []error
	claimsBySale := map[string][]sale.Claim{}
	for line := range bytes.SplitSeq(body, []byte("\n")) {
		if saleID, claims, err := wire.DecodeClaims(line); err != nil {
			errs = append(errs, err)
		} else {
			claimsBySale[saleID] = append(claimsBySale[saleID], claims...)
		}
	}
	// Sales are committed concurrently, so that a slow one does not delay the others.
	results := make(chan error, len(claimsBySale))
	for saleID, claims := range claimsBySale {
		go func() { results <- c.commitClaims(ctx, saleID, claims) }()
	}
	for range claimsBySale {
		errs = append(errs, <-results)
	}
	return errors.Join(errs...)
}

func (c *consumer) commitClaims(ctx context.Context, saleID string, claims []sale.Claim) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := c.orderService.CommitValidClaims(ctx, saleID, claims)
		if _, isRefused := errors.AsType[*sale.Error](err); isRefused || mysqlstore.IsDataError(err) {
			return struct{}{}, backoff.Permanent(err)
		} else if err != nil && ctx.Err() == nil {
			c.outageLog.Do(func() { slog.Warn("failed to commit claims to MySQL; retrying", "sale", saleID, "error", err) })
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(retryDelay)), backoff.WithMaxElapsedTime(0))
	return backoff.LastError(err)
}
