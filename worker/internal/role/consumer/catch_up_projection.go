package consumer

import (
	"context"
	"slices"
	"time"

	"seckill/worker/internal/storage/mysqlstore"
)

// newProjectionJob returns the job that applies to Redis the changes that it has missed or lost.
func (c *consumer) newProjectionJob() job {
	return job{
		name: "project", interval: 200 * time.Millisecond,
		selectSales: c.newLaggingSaleSelector(), processSale: c.projector.CatchUp,
	}
}

// newLaggingSaleSelector skips a sale while its cursor advances, because each writer projects its own changes.
func (c *consumer) newLaggingSaleSelector() func(context.Context, []mysqlstore.SaleSummary) ([]string, error) {
	previousVersions := map[string]int64{}
	return func(ctx context.Context, sales []mysqlstore.SaleSummary) (saleIDs []string, err error) {
		sales = slices.DeleteFunc(sales, func(summary mysqlstore.SaleSummary) bool { return summary.Archived })
		cursors, err := c.RedisStore.GetCursors(ctx, mysqlstore.GetActiveSaleIDs(sales)...)
		for i, summary := range sales {
			cursor := cursors[i]
			if !cursor.IsLoaded {
				continue
			}
			isStalled := cursor.Version != summary.Version && cursor.Version <= previousVersions[summary.ID]
			if !cursor.IsReady || cursor.Revision != summary.Revision || isStalled {
				saleIDs = append(saleIDs, summary.ID)
			}
			previousVersions[summary.ID] = cursor.Version
		}
		return saleIDs, err
	}
}
