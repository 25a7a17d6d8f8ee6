package orders

import (
	"context"

	"seckill/worker/internal/domain/sale"
)

// ArchiveSale removes a sale from Redis if it has ended, has no open orders and has been idle for sale.ArchiveDelay.
// A test sale is deleted instead.
func (service *Service) ArchiveSale(ctx context.Context, saleID string) error {
	var wasArchived bool
	currentSale, err := service.EditSale(ctx, saleID, func(aggregate *sale.Aggregate) error {
		wasArchived = aggregate.Archived
		aggregate.ArchiveIfIdle()
		return nil
	})
	if err != nil || !currentSale.Archived {
		return err
	}
	if currentSale.Test && !wasArchived {
		return service.DeleteSale(ctx, saleID)
	}
	return service.redisStore.RemoveSale(ctx, saleID)
}
