package consumer

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"seckill/worker/internal/storage/mysqlstore"
)

const (
	// When a process terminates, another takes over its jobs after leaseTTL.
	leaseTTL           = 2500 * time.Millisecond
	leaseRenewInterval = 500 * time.Millisecond
)

// leasedJobGroup is a set of jobs that run only in the process that holds the group's lease in MySQL.
type leasedJobGroup struct {
	name string
	// While checkReady fails, this process neither acquires nor renews the lease.
	checkReady func(context.Context) error
	jobs       []job
}

func (g leasedJobGroup) run(ctx context.Context, database *mysqlstore.Database) {
	// Each series is exported at 0, so that rate() sees its first increment.
	for _, j := range g.jobs {
		jobFailures.WithLabelValues(j.name)
	}
	holderID := rand.Text()
	var stop func()
	var renewedAt time.Time
	for tick := time.Tick(leaseRenewInterval); ctx.Err() == nil; {
		isHeld, err := g.acquireLease(ctx, database, holderID)
		if isHeld {
			renewedAt = time.Now()
		}
		// After a failed renewal the jobs continue until leaseTTL has elapsed, so one error does not cancel a long run.
		if isHeld && stop == nil {
			stop = g.startJobs(ctx, database)
		} else if !isHeld && stop != nil && (err == nil || time.Since(renewedAt) > leaseTTL) {
			stop()
			stop = nil
		}
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
	if stop != nil {
		stop()
		releaseCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseRenewInterval)
		defer cancel()
		// A TTL of 0 releases the lease. If that fails, the lease expires after leaseTTL.
		_, _ = database.Leases.AcquireLease(releaseCtx, g.name, holderID, 0)
	}
}

func (g leasedJobGroup) acquireLease(
	ctx context.Context, database *mysqlstore.Database, holderID string,
) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, leaseTTL)
	defer cancel()
	if err := g.checkReady(ctx); err != nil {
		return false, err
	}
	return database.Leases.AcquireLease(ctx, g.name, holderID, leaseTTL)
}

func (g leasedJobGroup) startJobs(ctx context.Context, database *mysqlstore.Database) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	for _, j := range g.jobs {
		group.Go(func() { j.run(ctx, database) })
	}
	return func() {
		cancel()
		group.Wait()
	}
}
