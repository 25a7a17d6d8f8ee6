package orders

import (
	"context"
	"log/slog"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/wire"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/redisstore"
)

// SweepClaims commits a sale's claims that have been pending for at least minAge, one page at a time.
// It returns the number of claims passed to the ledger.
func (service *Service) SweepClaims(
	ctx context.Context, saleID string, minAge time.Duration,
) (sweptCount int, err error) {
	sweptCount, _, err = service.sweepPages(ctx, saleID, minAge)
	return sweptCount, err
}

// sweepPages is SweepClaims that also returns sweptThrough, the Redis timestamp up to which no claim remains pending.
func (service *Service) sweepPages(
	ctx context.Context, saleID string, minAge time.Duration,
) (sweptCount int, sweptThrough time.Time, err error) {
	for page := (redisstore.SweepPage{HasMore: true}); page.HasMore || len(page.Overdue) > 0; {
		page, err = service.redisStore.SweepPending(ctx, saleID, minAge, page)
		if err != nil {
			return sweptCount, sweptThrough, err
		}
		var claims []sale.Claim
		for _, message := range page.Overdue {
			_, decodedClaims, err := wire.DecodeClaims([]byte(message))
			if err != nil {
				slog.Error("dropping a malformed pending message", "sale", saleID, "error", err)
			}
			claims = append(claims, decodedClaims...)
		}
		if err := service.CommitValidClaims(ctx, saleID, claims); err != nil && !mysqlstore.IsDataError(err) {
			return sweptCount, sweptThrough, err
		} else if err != nil {
			slog.Error("dropping a pending claim that MySQL rejected", "sale", saleID, "error", err)
		}
		sweptThrough = time.UnixMilli(page.ThroughMillis)
		sweptCount += len(claims)
		sweptClaims.WithLabelValues(saleID).Add(float64(len(claims)))
	}
	return sweptCount, sweptThrough, nil
}

// CommitValidClaims is CommitClaims, except that a data error in one claim does not prevent committing the others.
func (service *Service) CommitValidClaims(ctx context.Context, saleID string, claims []sale.Claim) error {
	if len(claims) == 0 {
		return nil
	}
	err := service.CommitClaims(ctx, saleID, claims)
	if service.wasDeleted(ctx, saleID, err) {
		return nil
	} else if !mysqlstore.IsDataError(err) {
		return err
	}
	switch remainingClaims, filterErr := service.filterErasedClaims(ctx, claims); {
	case filterErr != nil:
		return filterErr
	case len(remainingClaims) < len(claims):
		return service.CommitValidClaims(ctx, saleID, remainingClaims)
	case len(claims) == 1:
		return err
	}
	var dataErr error
	for _, halfBatch := range [][]sale.Claim{claims[:len(claims)/2], claims[len(claims)/2:]} {
		if err := service.CommitValidClaims(ctx, saleID, halfBatch); mysqlstore.IsDataError(err) {
			dataErr = err
		} else if err != nil {
			return err
		}
	}
	return dataErr
}
