package consumer

import (
	"context"
	"errors"
	"slices"
	"time"

	"seckill/worker/internal/storage/mysqlstore"
)

// restoreReminderInterval is how often an open restore incident is logged again.
const restoreReminderInterval = time.Minute

// newMissingSalesJob returns the job that maintains the sale index in Redis, and detects indexed sales that MySQL
// lacks after a restore from backup.
func (c *consumer) newMissingSalesJob() job {
	return job{
		name: "missing_sales", interval: time.Second, selectSales: c.findMissingSales,
		processSale: func(ctx context.Context, saleID string) (int, error) {
			return 0, c.projector.HandleMissingSale(ctx, saleID)
		},
	}
}

func (c *consumer) findMissingSales(ctx context.Context, sales []mysqlstore.SaleSummary) ([]string, error) {
	indexedIDs, err := c.RedisStore.ListIndexedSales(ctx)
	if err != nil {
		return nil, err
	}
	slices.Sort(indexedIDs)
	var unindexedIDs []string
	isStored := make(map[string]bool, len(sales))
	for _, summary := range sales {
		isStored[summary.ID] = true
		switch _, isIndexed := slices.BinarySearch(indexedIDs, summary.ID); {
		case summary.Archived && isIndexed:
			err = errors.Join(err, c.RedisStore.UnindexSale(ctx, summary.ID))
		case !summary.Archived && !isIndexed:
			unindexedIDs = append(unindexedIDs, summary.ID)
		}
	}
	missingIDs := slices.DeleteFunc(indexedIDs, func(id string) bool { return isStored[id] })
	return missingIDs, errors.Join(err, c.RedisStore.IndexSales(ctx, unindexedIDs))
}

// newRestoreReminderJob returns the job that logs each open restore incident until an operator resolves it.
func (c *consumer) newRestoreReminderJob() job {
	return job{
		name: "restore_reminder", interval: restoreReminderInterval,
		selectSales: func(ctx context.Context, _ []mysqlstore.SaleSummary) (saleIDs []string, _ error) {
			restores, err := c.Database.Restores.ListRestores(ctx)
			for _, restore := range restores {
				if restore.Open {
					saleIDs = append(saleIDs, restore.Sale)
				}
			}
			return saleIDs, err
		},
		processSale: func(ctx context.Context, saleID string) (int, error) {
			return 0, c.projector.LogRestore(ctx, saleID)
		},
	}
}
