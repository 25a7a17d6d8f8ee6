package consumer

import (
	"context"
	"time"

	"seckill/worker/internal/storage/mysqlstore"
)

// overdueClaimAge is how long a pending claim may take to arrive through RabbitMQ before the sweep commits it.
const overdueClaimAge = 3 * time.Second

// newSweepJob returns the job that commits claims whose messages were lost by a failed edge, intake or broker.
func (c *consumer) newSweepJob() job {
	return job{
		name: "sweep", interval: 500 * time.Millisecond,
		selectSales: func(ctx context.Context, sales []mysqlstore.SaleSummary) ([]string, error) {
			return c.RedisStore.ListSalesWithPendingClaims(ctx, mysqlstore.GetActiveSaleIDs(sales))
		},
		processSale: func(ctx context.Context, saleID string) (int, error) {
			return c.orderService.SweepClaims(ctx, saleID, overdueClaimAge)
		},
	}
}
