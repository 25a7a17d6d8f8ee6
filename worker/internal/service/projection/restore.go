package projection

import (
	"context"
	"log/slog"

	"seckill/worker/internal/domain/sale"
)

// ReadCheckpoint returns the sale's checkpoint from Redis.
func (p Projector) ReadCheckpoint(ctx context.Context, saleID string) (sale.Checkpoint, error) {
	cursors, err := p.RedisStore.GetCursors(ctx, saleID)
	return cursors[0].Checkpoint, err
}

// handleRestore pauses a quarantined sale, stores the orders that exist only in Redis, and clears the projection.
// Every step is idempotent, and the ledger rejects changes to the sale until the last step ends the quarantine.
func (p Projector) handleRestore(ctx context.Context, currentSale *sale.Sale, checkpoint sale.Checkpoint) error {
	if err := p.Database.Restores.SuspendSale(ctx, currentSale.ID, checkpoint); err != nil {
		return err
	}
	if err := p.storeLostOrders(ctx, currentSale.ID, checkpoint.Epoch); err != nil {
		return err
	}
	if err := p.LogRestore(ctx, currentSale.ID); err != nil {
		return err
	}
	return p.RedisStore.ResetProjection(ctx, currentSale, checkpoint)
}

func (p Projector) storeLostOrders(ctx context.Context, saleID, epoch string) error {
	return p.RedisStore.ScanOrders(ctx, saleID, epoch, func(orders []sale.LostOrder) error {
		return p.Database.Restores.StoreLostOrders(ctx, saleID, orders)
	})
}

// LogRestore writes a sale's incident to the log.
func (p Projector) LogRestore(ctx context.Context, saleID string) error {
	restore, err := p.Database.Restores.GetRestore(ctx, saleID)
	if err == nil {
		err = p.Database.Restores.CountLostOrders(ctx, &restore)
	}
	if err == nil {
		slog.Error("the ledger version regressed; see `seckill restores`",
			"sale", saleID, "detail", restore.FormatSummary())
	}
	return err
}

// HandleMissingSale opens an incident for an indexed sale that is missing from the ledger, unless it was deleted.
// Its projection stays in quarantine, so the sale starts paused if it is created again.
func (p Projector) HandleMissingSale(ctx context.Context, saleID string) error {
	if _, err := p.Database.Sales.GetSale(ctx, saleID); !sale.IsNotFound(err) {
		return err
	}
	deletions, err := p.Database.Sales.ListDeletions(ctx)
	if err != nil {
		return err
	}
	checkpoint, err := p.ReadCheckpoint(ctx, saleID)
	if err != nil {
		return err
	}
	if _, isDeleted := deletions[saleID]; isDeleted || checkpoint.Epoch == "" {
		return p.RedisStore.UnindexSale(ctx, saleID)
	}
	if _, err := p.Database.Restores.GetRestore(ctx, saleID); !sale.IsNotFound(err) {
		return err
	}
	// The id of a deleted sale may have been reused since the first read.
	if _, err := p.Database.Sales.GetSale(ctx, saleID); !sale.IsNotFound(err) {
		return err
	}
	if err := p.RedisStore.QuarantineSale(ctx, saleID, checkpoint.Epoch); err != nil {
		return err
	}
	if err := p.storeLostOrders(ctx, saleID, checkpoint.Epoch); err != nil {
		return err
	}
	if err := p.Database.Restores.RecordMissingSale(ctx, saleID, checkpoint); err != nil {
		return err
	}
	return p.LogRestore(ctx, saleID)
}
