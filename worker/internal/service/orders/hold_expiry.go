package orders

import (
	"context"
)

// ExpireHolds runs all due work of a sale: it expires holds, runs the draw and advances the waitlists.
// It returns the number of changed orders.
func (service *Service) ExpireHolds(ctx context.Context, saleID string) (changedCount int, err error) {
	for {
		changes, err := service.database.Orders.ExpireHolds(ctx, saleID)
		if err != nil {
			return changedCount, err
		}
		service.projectChanges(ctx, &changes)
		changedCount += len(changes.Orders)
		hasRunDrawStep, err := service.runDrawStep(ctx, changes.Sale)
		if err != nil {
			return changedCount, err
		}
		dueAt := changes.Sale.DueAt
		hasMoreBatches := !changes.IsEmpty && !dueAt.IsZero() && !dueAt.After(changes.Sale.Clock)
		if !hasRunDrawStep && !hasMoreBatches {
			return changedCount, nil
		}
	}
}
