// Package orders is the only entry point for changes to a sale. It batches concurrent changes into one transaction,
// commits it, and updates the projection in Redis.
package orders

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/batch"
	"seckill/worker/internal/service/projection"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/redisstore"
)

const (
	// maxBatchSize bounds the claims and commands in one transaction.
	maxBatchSize = 2000
	// After transactionTimeout a transaction's outcome is unknown.
	transactionTimeout = 15 * time.Second
)

// Service is safe for concurrent use, and any number of processes may have one.
type Service struct {
	database       *mysqlstore.Database
	redisStore     *redisstore.Store
	projector      projection.Projector
	writeBatcher   *batch.Group[*writeRequest]
	lookupBatcher  *batch.Group[*ownerLookup]
	throttle       claimThrottle
	auditSemaphore chan struct{}
	lagLog         rate.Sometimes
}

// New returns a Service, and enables restore detection on database.
func New(database *mysqlstore.Database, redisStore *redisstore.Store) *Service {
	service := &Service{
		database:       database,
		redisStore:     redisStore,
		projector:      projection.Projector{Database: database, RedisStore: redisStore},
		auditSemaphore: make(chan struct{}, maxConcurrentAudits),
		lagLog:         rate.Sometimes{Interval: 10 * time.Second},
	}
	database.Restores.SetProjection(service.projector)
	getRequestSize := func(request *writeRequest) int { return len(request.claims) + 1 }
	service.writeBatcher = batch.NewGroup(maxBatchSize, getRequestSize, service.commitThrottled)
	service.lookupBatcher = batch.NewGroup(maxBatchSize, func(*ownerLookup) int { return 1 }, service.lookUpOwners)
	return service
}

// writeRequest is one caller's part of a transaction: claims to commit, and an optional command to run after them.
type writeRequest struct {
	claims  []sale.Claim
	command *sale.Command
	// isRedisUnavailable skips the projection of the request's batch.
	isRedisUnavailable bool

	sale      *sale.Sale
	order     *sale.Order
	isChanged bool
	err       error
}

// CommitClaims returns once claims are committed to the ledger. It is idempotent.
func (service *Service) CommitClaims(ctx context.Context, saleID string, claims []sale.Claim) error {
	request := &writeRequest{claims: claims}
	if err := service.writeBatcher.SubmitJob(ctx, saleID, request); err != nil {
		return err
	}
	return request.err
}

// ReserveWithoutRedis is the fallback for a Redis outage. It defers the projection to the consumer's job, because an
// unresponsive Redis would delay every batch.
func (service *Service) ReserveWithoutRedis(
	ctx context.Context, saleID string, claim sale.Claim, mayBeQueued bool,
) (*sale.Sale, *sale.Order, error) {
	command := sale.NewSellCommand(claim, mayBeQueued)
	return service.submitRequest(ctx, saleID, &writeRequest{command: &command, isRedisUnavailable: true})
}

func (service *Service) submitRequest(
	ctx context.Context, saleID string, request *writeRequest,
) (*sale.Sale, *sale.Order, error) {
	if err := service.writeBatcher.SubmitJob(ctx, saleID, request); err != nil {
		return nil, nil, err
	}
	return request.sale, request.order, request.err
}

func (service *Service) commitThrottled(saleID string, batch []*writeRequest) {
	if slices.ContainsFunc(batch, func(request *writeRequest) bool { return request.command != nil }) {
		service.commitBatch(saleID, batch)
		return
	}
	time.Sleep(time.Until(service.throttle.getNextBatchTime(saleID)))
	startedAt := time.Now()
	service.commitBatch(saleID, batch)
	if batch[0].err == nil {
		service.throttle.recordBatch(batch[0].sale, startedAt, time.Now())
	}
}

func (service *Service) commitBatch(saleID string, batch []*writeRequest) {
	ctx, cancel := context.WithTimeout(context.Background(), transactionTimeout)
	defer cancel()
	var claims []sale.Claim
	var commands []sale.Command
	for _, request := range batch {
		claims = append(claims, request.claims...)
		if request.command != nil {
			commands = append(commands, *request.command)
		}
	}
	changes, outcomes, err := service.database.Orders.CommitClaims(ctx, saleID, claims, commands)
	if mysqlstore.IsDataError(err) && len(batch) > 1 {
		// Bisection isolates the request that the ledger rejects, and commits the others.
		service.commitBatch(saleID, batch[:len(batch)/2])
		service.commitBatch(saleID, batch[len(batch)/2:])
		return
	}
	for _, request := range batch {
		request.sale, request.err = changes.Sale, err
		if err == nil && request.command != nil {
			request.order, request.isChanged, request.err = outcomes[0].Order, outcomes[0].Changed, outcomes[0].Err
			outcomes = outcomes[1:]
		}
	}
	if err != nil {
		return
	}
	if slices.ContainsFunc(batch, func(request *writeRequest) bool { return request.isRedisUnavailable }) {
		recordCommit(ctx, &changes)
	} else {
		service.projectChanges(ctx, &changes)
	}
}

// projectChanges updates Redis before the caller's request returns, so that callers read their own writes.
// A failure is only logged: changes is already committed, and the consumer's projection job replays it.
func (service *Service) projectChanges(ctx context.Context, changes *sale.Changes) {
	if changes.IsEmpty {
		return
	}
	defer recordCommit(ctx, changes)
	if err := service.projector.ApplyChanges(ctx, changes); err != nil && !errors.Is(err, projection.ErrLagExceeded) {
		service.lagLog.Do(func() { slog.Warn("Redis lags behind the ledger", "sale", changes.Sale.ID, "error", err) })
	}
}
