package orders

import (
	"context"

	"seckill/worker/internal/domain/sale"
)

// DeleteSale deletes a test sale, or a sale without orders, and all of its data.
// After an error, a retry or PurgeSale completes the deletion.
func (service *Service) DeleteSale(ctx context.Context, saleID string) error {
	currentSale, err := service.database.Sales.GetSale(ctx, saleID)
	if err == nil && !currentSale.Test && currentSale.Version == 0 {
		_, err = service.SweepClaims(ctx, saleID, 0) // a queued claim counts as an order
	}
	if err == nil {
		err = service.database.Sales.DeleteSale(ctx, saleID)
	}
	if err != nil && !service.wasDeleted(ctx, saleID, err) {
		return err
	}
	return service.PurgeSale(ctx, saleID)
}

// wasDeleted reports whether err is a not-found error and saleID has a tombstone.
func (service *Service) wasDeleted(ctx context.Context, saleID string, err error) bool {
	if !sale.IsNotFound(err) {
		return false
	}
	deletions, _ := service.database.Sales.ListDeletions(ctx) // on failure, the caller returns err
	return deletions[saleID].ID != ""
}

// PurgeSale deletes the remaining data of a deleted sale, including writes that were in flight at the deletion.
func (service *Service) PurgeSale(ctx context.Context, saleID string) error {
	deletions, err := service.database.Sales.ListDeletions(ctx)
	deletion, isDeleted := deletions[saleID]
	if err != nil || !isDeleted {
		return err
	}
	cursors, err := service.redisStore.GetCursors(ctx, saleID)
	if err != nil {
		return err
	}
	// RemoveSale scans the whole keyspace, so it runs only if the sale has an epoch, and once at tombstone expiry.
	if cursors[0].Epoch != "" || deletion.IsExpired {
		if err := service.redisStore.RemoveSale(ctx, saleID); err != nil {
			return err
		}
	}
	return service.database.Sales.PurgeSale(ctx, deletion)
}
