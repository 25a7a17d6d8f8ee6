package orders

import (
	"context"

	"seckill/worker/internal/domain/sale"
)

// DiscardMissingSale removes the incident, the lost orders and the projection of a sale that the ledger lacks.
func (service *Service) DiscardMissingSale(ctx context.Context, saleID string) error {
	restore, err := service.database.Restores.GetRestore(ctx, saleID)
	if err != nil {
		return err
	}
	if !restore.SaleMissing {
		return sale.NewError(sale.Conflict, "sale %s is in the ledger; resume it to end the incident", saleID)
	}
	if err := service.redisStore.RemoveSale(ctx, saleID); err != nil {
		return err
	}
	return service.database.Restores.DeleteRestore(ctx, saleID)
}

// EraseBuyerInMissingSales erases a buyer in the sales that a restored ledger lacks, and returns the order count.
func (service *Service) EraseBuyerInMissingSales(ctx context.Context, buyer string) (orderCount int, err error) {
	restores, err := service.database.Restores.ListRestores(ctx)
	if err != nil {
		return 0, err
	}
	for _, restore := range restores {
		if !restore.SaleMissing {
			continue
		}
		if _, err := service.redisStore.DeleteBuyerRecord(ctx, restore.Sale, buyer); err != nil {
			return orderCount, err
		}
		erasedCount, err := service.database.Restores.EraseLostBuyer(ctx, restore.Sale, buyer)
		if err != nil {
			return orderCount, err
		}
		orderCount += erasedCount
	}
	return orderCount, nil
}
