// Package projection replicates committed changes from the ledger to Redis, and verifies the result.
package projection

import (
	"context"
	"errors"
	"math"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/redisstore"
)

// maxInlineLag is the maximum number of versions replayed within a request. The consumer's job replays a larger lag.
const maxInlineLag = 5000

// ErrLagExceeded means that Redis lacks more than maxInlineLag versions.
var ErrLagExceeded = errors.New("the projection is far behind the ledger")

// Projector may run concurrently in any number of processes: the cursor check applies each batch exactly once.
type Projector struct {
	Database   *mysqlstore.Database
	RedisStore *redisstore.Store
}

// ApplyChanges projects just-committed changes. It reads the ledger only if the cursor is not changes.PreviousVersion.
func (p Projector) ApplyChanges(ctx context.Context, changes *sale.Changes) error {
	if changes.Sale.Archived {
		return nil
	}
	afterVersion, orders := changes.PreviousVersion, changes.Orders
	for {
		orderCount := min(len(orders), redisstore.MaxBatchSize)
		throughVersion := afterVersion + int64(orderCount)
		err := p.RedisStore.ApplyChanges(ctx, changes.Sale, afterVersion, throughVersion, orders[:orderCount])
		if errors.Is(err, redisstore.ErrCursorMismatch) {
			return p.CatchUpInline(ctx, changes.Sale.ID)
		}
		if err != nil {
			return err
		}
		afterVersion, orders = throughVersion, orders[orderCount:]
		if len(orders) == 0 {
			p.Database.Restores.MarkVerified(changes.Sale)
			return nil
		}
	}
}

// CatchUpInline is CatchUp limited to maxInlineLag versions, for use within a request. The caller may hold the sale's
// lock, so it only quarantines a restored sale, and returns mysqlstore.ErrRestored.
func (p Projector) CatchUpInline(ctx context.Context, saleID string) error {
	_, err := p.catchUpWithinLag(ctx, saleID, maxInlineLag)
	return err
}

// CatchUp updates a sale's projection to the ledger's version, rebuilding it if necessary.
// It returns the number of orders applied.
func (p Projector) CatchUp(ctx context.Context, saleID string) (int, error) {
	return p.catchUpWithinLag(ctx, saleID, math.MaxInt64)
}

func (p Projector) catchUpWithinLag(ctx context.Context, saleID string, maxLag int64) (appliedCount int, err error) {
	for targetVersion := int64(-1); ; {
		// Redis is read first, so a cursor that is ahead of the ledger cannot be a race.
		cursors, err := p.RedisStore.GetCursors(ctx, saleID)
		if err != nil {
			return appliedCount, err
		}
		currentSale, err := p.Database.Sales.GetSale(ctx, saleID)
		if err != nil || currentSale.Archived {
			return appliedCount, err
		}
		if targetVersion < 0 {
			targetVersion = currentSale.Version
		}
		cursor := cursors[0]
		err = p.Database.Restores.CheckHistory(ctx, currentSale, cursor.Checkpoint)
		switch {
		case cursor.Quarantined && maxLag == maxInlineLag:
			return appliedCount, mysqlstore.ErrRestored
		case cursor.Quarantined:
			err = p.handleRestore(ctx, currentSale, cursor.Checkpoint)
		case errors.Is(err, mysqlstore.ErrRestored) && cursor.Epoch != "":
			err = p.RedisStore.QuarantineSale(ctx, saleID, cursor.Epoch)
		case err != nil && !errors.Is(err, mysqlstore.ErrRestored):
			return appliedCount, err
		case !cursor.IsIntact:
			err = p.RedisStore.ResetProjection(ctx, currentSale, cursor.Checkpoint)
		case cursor.IsReady && cursor.Version >= targetVersion && cursor.Revision == currentSale.Revision:
			return appliedCount, nil
		case currentSale.Version-cursor.Version > maxLag:
			return appliedCount, ErrLagExceeded
		default:
			var orderCount int
			orderCount, err = p.replayChanges(ctx, saleID, cursor.Version)
			appliedCount += orderCount
			if err == nil {
				return appliedCount, nil
			}
		}
		if err != nil && !errors.Is(err, redisstore.ErrCursorMismatch) {
			return appliedCount, err
		}
	}
}

// replayChanges applies the changes after afterVersion. It reads the next page while Redis applies the current one.
func (p Projector) replayChanges(ctx context.Context, saleID string, afterVersion int64) (appliedCount int, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pages := make(chan changePage)
	go p.readPages(ctx, saleID, afterVersion, pages)
	for page := range pages {
		if page.err != nil {
			return appliedCount, page.err
		}
		if err := p.RedisStore.ApplyChanges(ctx, page.sale, afterVersion, page.throughVersion, page.orders); err != nil {
			return appliedCount, err
		}
		afterVersion, appliedCount = page.throughVersion, appliedCount+len(page.orders)
	}
	return appliedCount, ctx.Err()
}

type changePage struct {
	sale           *sale.Sale
	orders         []*sale.Order
	throughVersion int64
	err            error
}

// readPages reads each page and the sale from one snapshot. An order that changes during the replay gets a higher
// version; if the replay stopped at the sale's initial version, the projection would be marked current without it.
func (p Projector) readPages(ctx context.Context, saleID string, afterVersion int64, pages chan<- changePage) {
	defer close(pages)
	for {
		currentSale, orders, err := p.Database.Orders.GetSaleAndChanges(ctx,
			saleID, afterVersion, redisstore.MaxBatchSize)
		page := changePage{sale: currentSale, err: err}
		for i := range orders {
			page.orders = append(page.orders, &orders[i])
		}
		if len(orders) == redisstore.MaxBatchSize {
			page.throughVersion = orders[redisstore.MaxBatchSize-1].Version
		} else if err == nil {
			page.throughVersion = currentSale.Version
		}
		select {
		case pages <- page:
		case <-ctx.Done():
			return
		}
		afterVersion = page.throughVersion
		if err != nil || afterVersion >= currentSale.Version {
			return
		}
	}
}

// ResetProjection clears a sale's projection. Reservations are rejected until CatchUp has rebuilt it.
func (p Projector) ResetProjection(ctx context.Context, saleID string) error {
	checkpoint, err := p.ReadCheckpoint(ctx, saleID)
	if err != nil {
		return err
	}
	currentSale, err := p.Database.Sales.GetSale(ctx, saleID)
	if err != nil || currentSale.Archived {
		return err
	}
	err = p.Database.Restores.CheckHistory(ctx, currentSale, checkpoint)
	if errors.Is(err, mysqlstore.ErrRestored) {
		_, err = p.CatchUp(ctx, saleID) // CatchUp stores the lost orders before the reset
		return err
	}
	if err != nil {
		return err
	}
	return p.RedisStore.ResetProjection(ctx, currentSale, checkpoint)
}
