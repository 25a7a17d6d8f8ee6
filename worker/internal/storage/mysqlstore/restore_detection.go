package mysqlstore

import (
	"context"
	"errors"
	"time"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

const (
	// verificationTTL is how long writes reuse one comparison with Redis. A dump and restore takes longer.
	verificationTTL = time.Second
	// checkpointTimeout limits a write's wait for Redis, because writes must succeed while Redis is unavailable.
	checkpointTimeout = 500 * time.Millisecond
)

// ErrRestored means that the ledger contradicts Redis's checkpoint, and the lost orders have not been stored yet.
var ErrRestored = errors.New("the ledger is older than Redis: it was restored from a backup")

// Projection is the copy of the ledger by which a restore is detected.
type Projection interface {
	ReadCheckpoint(ctx context.Context, saleID string) (sale.Checkpoint, error)
	// CatchUp updates the projection, and runs restore recovery if the ledger is older than the checkpoint.
	CatchUp(ctx context.Context, saleID string) (int, error)
}

// SetProjection enables restore detection: every change to a sale is first checked against projection's checkpoint.
func (store RestoreStore) SetProjection(projection Projection) { store.projection.Store(&projection) }

type verification struct {
	expiresAt         time.Time
	version, revision int64
}

// MarkVerified caches for verificationTTL that Redis is consistent with currentSale, so that writes to a busy sale
// skip the comparison.
func (store RestoreStore) MarkVerified(currentSale *sale.Sale) {
	expiresAt := time.Now().Add(verificationTTL)
	store.verifications.Store(currentSale.ID, verification{expiresAt, currentSale.Version, currentSale.Revision})
}

// withVerifiedLock is withLock, except that a restored sale is suspended before callback runs.
func (p *pool) withVerifiedLock(ctx context.Context, id string, callback func(*transaction) error) error {
	projection := p.projection.Load()
	if projection == nil {
		return p.withLock(ctx, id, callback)
	}
	err := p.verifyAndRun(ctx, *projection, id, callback)
	if !errors.Is(err, ErrRestored) {
		return err
	}
	p.verifications.Delete(id)
	if _, err := (*projection).CatchUp(ctx, id); err != nil {
		return errors.Join(ErrRestored, err)
	}
	return p.verifyAndRun(ctx, *projection, id, callback)
}

func (p *pool) verifyAndRun(
	ctx context.Context, projection Projection, id string, callback func(*transaction) error,
) error {
	storedValue, _ := p.verifications.Load(id)
	lastVerification, _ := storedValue.(verification)
	checkpoint, shouldRenew := sale.Checkpoint{Version: lastVerification.version, Revision: lastVerification.revision},
		false
	if time.Now().After(lastVerification.expiresAt) {
		// Redis is read before the lock is taken, so a checkpoint that is ahead cannot be a race.
		checkpoint, shouldRenew = readCheckpoint(ctx, projection, id)
	}
	return p.withLock(ctx, id, func(t *transaction) error {
		if err := checkHistory(ctx, t.tx, t.Sale, checkpoint); err != nil {
			return err
		}
		if shouldRenew {
			(RestoreStore{p}).MarkVerified(t.Sale)
		}
		return callback(t)
	})
}

// readCheckpoint returns an empty checkpoint if Redis does not respond. shouldRenew is false after an immediate
// failure, which the next write can retry without added latency.
func readCheckpoint(
	ctx context.Context, projection Projection, saleID string,
) (checkpoint sale.Checkpoint, shouldRenew bool) {
	type result struct {
		checkpoint sale.Checkpoint
		err        error
	}
	results := make(chan result, 1)
	// A deadline of checkpointTimeout on the call would open the circuit breaker of every other caller.
	go func() {
		checkpoint, err := projection.ReadCheckpoint(context.WithoutCancel(ctx), saleID)
		results <- result{checkpoint, err}
	}()
	select {
	case response := <-results:
		return response.checkpoint, response.err == nil
	case <-time.After(checkpointTimeout):
		return sale.Checkpoint{}, true
	}
}

// CheckHistory returns ErrRestored if currentSale, which must have been read after checkpoint, contradicts it.
func (store RestoreStore) CheckHistory(ctx context.Context, currentSale *sale.Sale, checkpoint sale.Checkpoint) error {
	err := checkHistory(ctx, store.db, currentSale, checkpoint)
	if errors.Is(err, ErrRestored) {
		store.verifications.Delete(currentSale.ID)
	}
	return err
}

func checkHistory(
	ctx context.Context, db sqlx.QueryerContext, currentSale *sale.Sale, checkpoint sale.Checkpoint,
) error {
	switch {
	case currentSale.Archived:
		return nil
	case checkpoint.Quarantined, checkpoint.Version > currentSale.Version, checkpoint.Revision > currentSale.Revision:
		return ErrRestored
	case checkpoint.LastOrderVersion == 0:
		return nil
	}
	// The version of a restored ledger can exceed the cursor while Redis is unreachable. The ledger then lacks the
	// last projected change, or has reassigned a projected version after checkpoint.LastClock.
	var hasDiverged bool
	err := sqlx.GetContext(ctx, db, &hasDiverged, "SELECT COALESCE((SELECT version FROM orders WHERE id = ?), 0) < ?"+
		" OR COALESCE((SELECT updated_ms FROM orders FORCE INDEX (by_version) WHERE sale = "+saleNumberSubquery+
		" AND version <= ? ORDER BY version DESC LIMIT 1), 0) > ?",
		checkpoint.LastOrder[:], checkpoint.LastOrderVersion,
		currentSale.ID, checkpoint.LastOrderVersion, toMillis(checkpoint.LastClock))
	if err != nil || !hasDiverged {
		return err
	}
	// The rows are also absent if the sale has just been deleted.
	var isFound bool
	err = sqlx.GetContext(ctx, db, &isFound, "SELECT EXISTS (SELECT 1 FROM sales WHERE id = ?)", currentSale.ID)
	switch {
	case err != nil:
		return err
	case !isFound:
		return newSaleNotFoundError(currentSale.ID)
	}
	return ErrRestored
}
