package orders

import (
	"cmp"
	"context"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/storage/mysqlstore"
)

// orderLocation identifies an order's sale and buyer. pendingClaims has its claim while that is uncommitted.
type orderLocation struct {
	mysqlstore.Owner
	pendingClaims []sale.Claim
}

type ownerLookup struct {
	id    sale.OrderID
	owner mysqlstore.Owner
	err   error
}

func (service *Service) lookUpOwners(_ string, lookups []*ownerLookup) {
	ctx, cancel := context.WithTimeout(context.Background(), transactionTimeout)
	defer cancel()
	ids := make([]sale.OrderID, len(lookups))
	for i, lookup := range lookups {
		ids[i] = lookup.id
	}
	owners, err := service.database.Orders.GetOwners(ctx, ids)
	for _, lookup := range lookups {
		lookup.owner, lookup.err = owners[lookup.id], err
	}
}

func (service *Service) getOwner(ctx context.Context, id sale.OrderID) (mysqlstore.Owner, error) {
	lookup := &ownerLookup{id: id}
	if err := service.lookupBatcher.SubmitJob(ctx, "", lookup); err != nil {
		return mysqlstore.Owner{}, err
	}
	return lookup.owner, lookup.err
}

// locateOrder finds an order in the ledger, or among the pending claims of saleIDs, which default to all active sales.
func (service *Service) locateOrder(ctx context.Context, id sale.OrderID, saleIDs ...string) (orderLocation, error) {
	if owner, err := service.getOwner(ctx, id); err != nil || owner.Sale != "" {
		return orderLocation{Owner: owner}, err
	}
	if len(saleIDs) == 0 {
		sales, err := service.database.Sales.ListSales(ctx)
		if err != nil {
			return orderLocation{}, err
		}
		saleIDs = mysqlstore.GetActiveSaleIDs(sales)
	}
	// searchErr is deferred, so that an unavailable Redis node does not hide the claims on the other nodes.
	saleIDs, searchErr := service.redisStore.ListSalesWithPendingClaims(ctx, saleIDs)
	for _, saleID := range saleIDs {
		if claim, err := service.redisStore.FindClaim(ctx, saleID, id); err != nil {
			return orderLocation{}, err
		} else if claim != nil {
			return orderLocation{mysqlstore.Owner{Sale: saleID, Buyer: claim.Buyer}, []sale.Claim{*claim}}, nil
		}
	}
	// The claim may have been committed and swept since the first lookup.
	owner, err := service.getOwner(ctx, id)
	if err == nil && owner.Sale == "" {
		err = cmp.Or[error](searchErr, sale.NewOrderNotFoundError(id))
	}
	return orderLocation{Owner: owner}, err
}

// GetOrder returns a committed or queued order.
func (service *Service) GetOrder(ctx context.Context, id sale.OrderID) (sale.OrderView, error) {
	location, err := service.locateOrder(ctx, id)
	if err != nil {
		return sale.OrderView{}, err
	}
	currentSale, err := service.database.Sales.GetSale(ctx, location.Sale)
	if err != nil {
		return sale.OrderView{}, err
	}
	if location.pendingClaims != nil {
		order := location.pendingClaims[0].ToOrder()
		return currentSale.NewOrderViewMapper()(&order), nil
	}
	order, err := service.database.Orders.GetOrder(ctx, id)
	if err != nil {
		return sale.OrderView{}, err
	}
	return currentSale.NewOrderViewMapper()(order), nil
}

// CommandResult is an order after a command.
type CommandResult struct {
	Order   sale.OrderView
	Changed bool
}

// executeCommand first commits a queued order, in the same transaction, so that its message is later a no-op.
func (service *Service) executeCommand(
	ctx context.Context, key *sale.IdempotencyKey, command sale.Command,
) (CommandResult, error) {
	location, err := service.locateOrder(ctx, command.OrderID)
	if err != nil {
		return CommandResult{}, err
	}
	command.Buyer, command.Key = location.Buyer, key
	request := &writeRequest{claims: location.pendingClaims, command: &command}
	currentSale, order, err := service.submitRequest(ctx, location.Sale, request)
	if err != nil {
		return CommandResult{}, err
	}
	return CommandResult{currentSale.NewOrderViewMapper()(order), request.isChanged}, nil
}

// PayOrder marks an order as paid.
func (service *Service) PayOrder(
	ctx context.Context, id sale.OrderID, key *sale.IdempotencyKey, reference string,
) (CommandResult, error) {
	return service.executeCommand(ctx, key, sale.NewPayCommand(sale.Payment{Order: id, Reference: reference}))
}

// CancelOrder cancels an order on behalf of the shop. A paid order requires isRefund.
func (service *Service) CancelOrder(
	ctx context.Context, id sale.OrderID, key *sale.IdempotencyKey, isRefund bool,
) (CommandResult, error) {
	reason := sale.ByShop
	if isRefund {
		reason = sale.Refunded
	}
	return service.executeCommand(ctx, key, sale.NewCancelCommand(id, reason))
}

// RefundOrder returns some units of a paid order to stock. It is idempotent by refund.Reference.
func (service *Service) RefundOrder(
	ctx context.Context, id sale.OrderID, key *sale.IdempotencyKey, refund sale.Refund,
) (CommandResult, error) {
	if err := refund.Validate(); err != nil {
		return CommandResult{}, err
	}
	return service.executeCommand(ctx, key, sale.NewRefundCommand(id, refund))
}

// ExtendHold postpones the expiry of a hold to deadline.
func (service *Service) ExtendHold(
	ctx context.Context, id sale.OrderID, key *sale.IdempotencyKey, deadline time.Time,
) (CommandResult, error) {
	return service.executeCommand(ctx, key, sale.NewExtendCommand(id, deadline))
}

// GetCouponCode returns the normalised code that one of a sale's orders was placed with, or "".
func (service *Service) GetCouponCode(ctx context.Context, saleID string, id sale.OrderID) (string, error) {
	location, err := service.locateOrder(ctx, id, saleID)
	if err != nil {
		return "", err
	}
	if location.pendingClaims != nil {
		return location.pendingClaims[0].ToOrder().Coupon, nil
	}
	order, err := service.database.Orders.GetOrder(ctx, id)
	if err != nil {
		return "", err
	}
	return order.Coupon, nil
}

// WithdrawOrder cancels an unpaid order on behalf of its buyer.
func (service *Service) WithdrawOrder(
	ctx context.Context, saleID, buyer string, id sale.OrderID,
) (*sale.Sale, *sale.Order, error) {
	location, err := service.locateOrder(ctx, id, saleID)
	if err != nil {
		return nil, nil, err
	}
	if location.Sale != saleID || location.Buyer != buyer {
		return nil, nil, sale.NewOrderNotFoundError(id)
	}
	command := sale.NewCancelCommand(id, sale.ByBuyer)
	command.Buyer = buyer
	return service.submitRequest(ctx, saleID, &writeRequest{claims: location.pendingClaims, command: &command})
}
