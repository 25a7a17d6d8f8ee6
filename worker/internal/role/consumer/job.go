package consumer

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/storage/mysqlstore"
)

// maxConcurrentSales limits the number of sales that one job processes concurrently.
const maxConcurrentSales = 4

var jobFailures = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "seckill_job_failures_total", Help: "Runs of a background job that failed and will be retried.",
}, []string{"job_name"})

// job is a periodic task that is partitioned by sale. Running it in two processes at once is redundant but safe.
type job struct {
	name     string
	interval time.Duration
	// selectSales returns the IDs of the sales to process.
	selectSales func(context.Context, []mysqlstore.SaleSummary) ([]string, error)
	// processSale processes one sale, and returns the number of affected orders.
	processSale func(ctx context.Context, saleID string) (int, error)
}

// run processes each selected sale in its own goroutine, so that a slow sale does not delay the others.
func (j job) run(ctx context.Context, database *mysqlstore.Database) {
	var group sync.WaitGroup
	defer group.Wait()
	var runningSales sync.Map
	semaphore, failureLog := make(chan struct{}, maxConcurrentSales), rate.Sometimes{Interval: 10 * time.Second}
	reportError := func(err error) {
		// A test sale may be deleted between selectSales and processSale.
		if err != nil && ctx.Err() == nil && !sale.IsNotFound(err) {
			jobFailures.WithLabelValues(j.name).Inc()
			failureLog.Do(func() { slog.Warn("a background job failed and will be retried", "job", j.name, "error", err) })
		}
	}
	for tick := time.Tick(j.interval); ; {
		saleIDs, err := j.listDueSales(ctx, database)
		reportError(err)
		for _, id := range saleIDs {
			if _, isRunning := runningSales.LoadOrStore(id, true); isRunning {
				continue
			}
			group.Go(func() {
				defer runningSales.Delete(id)
				semaphore <- struct{}{}
				defer func() { <-semaphore }()
				orderCount, err := j.processSale(ctx, id)
				reportError(err)
				slog.Debug("a background job ran", "job", j.name, "sale", id, "orders", orderCount)
			})
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

// selectTimeout prevents an unresponsive server from blocking a job indefinitely.
const selectTimeout = 3 * time.Second

func (j job) listDueSales(ctx context.Context, database *mysqlstore.Database) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, selectTimeout)
	defer cancel()
	sales, err := database.Sales.ListSales(ctx)
	if err != nil {
		return nil, err
	}
	return j.selectSales(ctx, sales)
}
