package orders

import (
	"context"
	"errors"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/storage/mysqlstore"
)

// PutSale creates a sale or replaces its document, and returns the applied plan.
func (service *Service) PutSale(
	ctx context.Context, id string, document *sale.Document, options mysqlstore.PutOptions,
) (*sale.Sale, sale.Plan, error) {
	err := errors.Join(sale.ValidateID(id), document.Validate())
	if err != nil {
		return nil, sale.Plan{}, err
	}
	changes, plan, err := service.database.Sales.PutSale(ctx, id, document, options)
	if err != nil {
		return nil, plan, err
	}
	changes.IsEmpty = changes.IsEmpty && !plan.Created
	service.projectChanges(ctx, &changes)
	return changes.Sale, plan, nil
}

// EditSale runs an operation that needs no orders, such as (*sale.Aggregate).PauseSale.
func (service *Service) EditSale(
	ctx context.Context, id string, operation func(*sale.Aggregate) error,
) (*sale.Sale, error) {
	changes, err := service.EditSaleOnce(ctx, id, nil, operation)
	return changes.Sale, err
}

// EditSaleOnce is EditSale with an idempotency key, which may be nil.
func (service *Service) EditSaleOnce(
	ctx context.Context, id string, key *sale.IdempotencyKey, operation func(*sale.Aggregate) error,
) (sale.Changes, error) {
	changes, err := service.database.Sales.EditSaleOnce(ctx, id, key, operation)
	if err == nil {
		service.projectChanges(ctx, &changes)
	}
	return changes, err
}

// AddStock adds units to the released stock of itemID, once per key.
func (service *Service) AddStock(
	ctx context.Context, id string, key *sale.IdempotencyKey, quotaKey sale.QuotaKey, units int,
) (sale.Changes, error) {
	changes, err := service.database.Sales.AddStock(ctx, id, key, quotaKey, units)
	if err == nil {
		service.projectChanges(ctx, &changes)
	}
	return changes, err
}
