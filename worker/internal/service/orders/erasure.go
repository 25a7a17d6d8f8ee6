package orders

import (
	"context"
	"slices"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/storage/mysqlstore"
)

// maxErasureDuration is the time after which an EraseBuyers call starts no further batch.
const maxErasureDuration = 3 * time.Second

// EraseBuyer removes buyer from one sale, in the ledger and in Redis. It is idempotent.
func (service *Service) EraseBuyer(
	ctx context.Context, summary mysqlstore.SaleSummary, buyer string, isForced bool,
) (mysqlstore.BuyerErasure, error) {
	erasure, err := service.eraseOrders(ctx, summary, buyer, isForced)
	if err != nil || erasure.Blocker != "" {
		return erasure, err
	}
	lostOrderCount, err := service.database.Restores.EraseLostBuyer(ctx, summary.ID, buyer)
	erasure.OrderCount = max(erasure.OrderCount, lostOrderCount)
	return erasure, err
}

func (service *Service) eraseOrders(
	ctx context.Context, summary mysqlstore.SaleSummary, buyer string, isForced bool,
) (mysqlstore.BuyerErasure, error) {
	if summary.Archived {
		return service.database.Erasures.EraseBuyer(ctx, summary.ID, buyer, isForced)
	}
	// The sweep commits any queued order, and deletes the pending messages that contain the buyer id.
	if _, err := service.SweepClaims(ctx, summary.ID, 0); err != nil {
		return mysqlstore.BuyerErasure{}, err
	}
	erasure, err := service.database.Erasures.EraseBuyer(ctx, summary.ID, buyer, isForced)
	if err != nil || erasure.Blocker != "" {
		return erasure, err
	}
	// Once the cursor has passed the buyer's orders, no projector that read them earlier can write the record again.
	if _, err := service.projector.CatchUp(ctx, summary.ID); err != nil {
		return erasure, err
	}
	isDeleted, err := service.redisStore.DeleteBuyerRecord(ctx, summary.ID, buyer)
	if err == nil && !isDeleted {
		erasure.Blocker = sale.OpenOrder
	}
	return erasure, err
}

// EraseBuyers archives a finished sale and erases its buyers for about maxErasureDuration.
// Call it until remainingCount is 0.
func (service *Service) EraseBuyers(ctx context.Context, saleID string) (erasedCount, remainingCount int, err error) {
	// A queued claim counts as an open order.
	if _, err := service.SweepClaims(ctx, saleID, 0); err != nil {
		return 0, 0, err
	}
	if _, err := service.EditSale(ctx, saleID, (*sale.Aggregate).ArchiveForErasure); err != nil {
		return 0, 0, err
	}
	if err := service.database.Restores.EraseLostBuyers(ctx, saleID); err != nil {
		return 0, 0, err
	}
	for startedAt := time.Now(); time.Since(startedAt) < maxErasureDuration; {
		rowCount, err := service.database.Erasures.EraseBuyers(ctx, saleID)
		erasedCount += rowCount
		if err != nil {
			return erasedCount, 0, err
		}
		if rowCount == 0 {
			break
		}
	}
	remainingCount, err = service.database.Erasures.CountUnerasedRows(ctx, saleID)
	if err != nil || remainingCount > 0 {
		return erasedCount, remainingCount, err
	}
	return erasedCount, 0, service.redisStore.RemoveSale(ctx, saleID)
}

// filterErasedClaims removes the claims that were committed before their buyer was erased. The ledger's lookup by
// buyer id no longer detects them as duplicates.
func (service *Service) filterErasedClaims(ctx context.Context, claims []sale.Claim) ([]sale.Claim, error) {
	ids := make([]sale.OrderID, len(claims))
	for i := range claims {
		ids[i] = claims[i].ID
	}
	owners, err := service.database.Orders.GetOwners(ctx, ids)
	isErased := func(claim sale.Claim) bool { return sale.IsErased(owners[claim.ID].Buyer) }
	return slices.DeleteFunc(slices.Clone(claims), isErased), err
}
