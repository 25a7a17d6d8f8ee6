package consumer

import (
	"context"
	"time"

	"seckill/worker/internal/storage/mysqlstore"
)

// newExpireHoldsJob returns the job that expires overdue holds, runs due draws and advances the waitlist. Its name,
// "review", is a public metric label.
func (c *consumer) newExpireHoldsJob() job {
	return job{
		name: "review", interval: 200 * time.Millisecond, processSale: c.orderService.ExpireHolds,
		selectSales: func(_ context.Context, sales []mysqlstore.SaleSummary) (saleIDs []string, _ error) {
			for _, summary := range sales {
				if summary.Due {
					saleIDs = append(saleIDs, summary.ID)
				}
			}
			return saleIDs, nil
		},
	}
}
