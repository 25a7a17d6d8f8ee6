package consumer

import (
	"context"
	"time"

	"seckill/worker/internal/storage/mysqlstore"
)

// newArchiveJob returns the job that deletes finished, inactive sales from Redis.
func (c *consumer) newArchiveJob() job {
	return job{
		name: "archive", interval: time.Minute, selectSales: c.selectArchivableSales,
		processSale: func(ctx context.Context, saleID string) (int, error) {
			return 0, c.orderService.ArchiveSale(ctx, saleID)
		},
	}
}

func (c *consumer) selectArchivableSales(ctx context.Context, sales []mysqlstore.SaleSummary) ([]string, error) {
	var saleIDs, archivedIDs []string
	for _, summary := range sales {
		if summary.Archived {
			archivedIDs = append(archivedIDs, summary.ID)
		} else if summary.IsIdle {
			saleIDs = append(saleIDs, summary.ID)
		}
	}
	cursors, err := c.RedisStore.GetCursors(ctx, archivedIDs...)
	for i, cursor := range cursors {
		if cursor.Epoch != "" {
			saleIDs = append(saleIDs, archivedIDs[i])
		}
	}
	return saleIDs, err
}
