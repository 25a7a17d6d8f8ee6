package orders

import (
	"context"
	"time"

	"seckill/worker/internal/domain/sale"
)

// drawSweepTimeout is how long after draw_at a draw waits for the in-flight entries in Redis. It then proceeds with
// the entries in the ledger.
const drawSweepTimeout = 30 * time.Second

// runDrawStep freezes or ranks the entries if that is the draw's next step, and reports whether it ran a step.
func (service *Service) runDrawStep(ctx context.Context, currentSale *sale.Sale) (bool, error) {
	var changes sale.Changes
	var err error
	switch currentSale.GetNextDrawStep() {
	case sale.FreezeEntriesStep:
		// Once the Redis clock has passed draw_at, no entry can follow those that this sweep commits.
		_, sweptThrough, sweepErr := service.sweepPages(ctx, currentSale.ID, 0)
		isSweepIncomplete := sweepErr != nil || sweptThrough.Before(currentSale.DrawAt)
		if isSweepIncomplete && currentSale.Clock.Sub(currentSale.DrawAt) < drawSweepTimeout {
			return false, sweepErr
		}
		changes, err = service.database.Draws.FreezeEntries(ctx, currentSale.ID)
	case sale.RankEntriesStep:
		changes, err = service.database.Draws.RankEntries(ctx, currentSale)
	default:
		return false, nil
	}
	if err == nil {
		service.projectChanges(ctx, &changes)
	}
	return err == nil, err
}
