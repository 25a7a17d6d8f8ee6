package consumer

import (
	"context"
	"errors"
	"time"

	"seckill/worker/internal/storage/mysqlstore"
)

// newPruneJob returns the job that deletes expired rows and aggregates old traffic counts. It runs once for all sales,
// with an empty sale ID.
func (c *consumer) newPruneJob() job {
	steps := []func(context.Context) (int, error){
		c.Database.Lists.PruneLists,
		c.Database.Challenges.PruneChallenges,
		c.Database.IdempotencyKeys.PruneIdempotencyKeys,
		c.Database.Monitoring.PruneTraffic,
	}
	return job{
		name: "prune", interval: time.Hour,
		selectSales: func(context.Context, []mysqlstore.SaleSummary) ([]string, error) { return []string{""}, nil },
		processSale: func(ctx context.Context, _ string) (totalCount int, joinedErr error) {
			for _, pruneStep := range steps {
				rowCount, err := pruneStep(ctx)
				totalCount, joinedErr = totalCount+rowCount, errors.Join(joinedErr, err)
			}
			return totalCount, joinedErr
		},
	}
}
