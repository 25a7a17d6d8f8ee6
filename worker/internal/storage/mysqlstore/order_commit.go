package mysqlstore

import (
	"context"

	"seckill/worker/internal/domain/sale"
)

// CommitClaims commits claims and then runs commands, in one transaction without per-order statements.
// It returns one result per command.
func (store OrderStore) CommitClaims(
	ctx context.Context, saleID string, claims []sale.Claim, commands []sale.Command,
) (sale.Changes, []sale.CommandResult, error) {
	// Optimistic path: at peak load no buyer has an existing order, and the lookup is a sixth of MySQL's load. If a
	// buyer has one, the unique index by_buyer rejects the duplicate attempt, and the batch reruns with the lookup.
	if _, hasRepeatBuyers := store.salesWithRepeatBuyers.Load(saleID); !hasRepeatBuyers && len(commands) == 0 {
		changes, err := store.withSale(ctx, saleID, func(t *transaction) error {
			err := t.loadCoupons(ctx, collectCouponCodes(claims, nil), nil)
			t.CommitClaims(claims)
			return err
		})
		if !IsDataError(err) {
			return changes, nil, err
		}
	}
	var outcomes []sale.CommandResult
	changes, err := store.withSale(ctx, saleID, func(t *transaction) error {
		existingOrders, err := t.loadBuyerOrders(ctx, claims, commands)
		if err != nil {
			return err
		}
		if len(commands) == 0 && len(existingOrders) > 0 {
			store.salesWithRepeatBuyers.Store(saleID, true)
		} else if len(commands) == 0 {
			store.salesWithRepeatBuyers.Delete(saleID)
		}
		if err := t.loadRejectedPayments(ctx, commands); err != nil {
			return err
		}
		guardedCommands, err := t.guardPayments(ctx, commands)
		if err != nil {
			return err
		}
		t.CommitClaims(claims)
		outcomes, err = t.executeCommands(ctx, guardedCommands)
		return err
	})
	return changes, outcomes, err
}

// loadBuyerOrders loads the orders of every buyer in claims and commands. These include the orders of
// already committed claims, because an order id always has the same buyer.
func (t *transaction) loadBuyerOrders(
	ctx context.Context, claims []sale.Claim, commands []sale.Command,
) ([]*sale.Order, error) {
	buyers := make(stringSet, len(claims)+len(commands))
	for i := range claims {
		buyers.addValue(claims[i].Buyer)
	}
	for _, command := range commands {
		buyers.addValue(command.Buyer)
	}
	if len(buyers) == 0 {
		return nil, nil
	}
	return t.loadOrders(ctx, collectCouponCodes(claims, commands),
		"FORCE INDEX (by_buyer) WHERE sale = ? AND buyer IN ("+formatPlaceholders(len(buyers))+")",
		buyers.toArgs(t.saleNumber)...)
}

func collectCouponCodes(claims []sale.Claim, commands []sale.Command) stringSet {
	codes := stringSet{}
	for i := range claims {
		codes.addValue(sale.NormalizeCouponCode(claims[i].Coupon))
	}
	for _, command := range commands {
		codes.addValue(command.Coupon)
	}
	return codes
}
