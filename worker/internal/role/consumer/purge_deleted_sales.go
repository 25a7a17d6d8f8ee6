package consumer

import (
	"context"
	"maps"
	"slices"
	"time"

	"seckill/worker/internal/storage/mysqlstore"
)

// newPurgeJob returns the job that completes the deletion of sales, and removes data that other jobs wrote during it.
func (c *consumer) newPurgeJob() job {
	return job{
		name: "purge", interval: 5 * time.Second,
		selectSales: func(ctx context.Context, _ []mysqlstore.SaleSummary) ([]string, error) {
			deletions, err := c.Database.Sales.ListDeletions(ctx)
			return slices.Collect(maps.Keys(deletions)), err
		},
		processSale: func(ctx context.Context, saleID string) (int, error) {
			return 0, c.orderService.PurgeSale(ctx, saleID)
		},
	}
}
