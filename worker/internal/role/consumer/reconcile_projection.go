package consumer

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/service/projection"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/redisstore"
)

const (
	// Every reconcileInterval, the job checks each sale whose version has changed, and the least recently checked idle
	// sale if its last check is older than idleCheckInterval.
	reconcileInterval = time.Second
	idleCheckInterval = 5 * time.Second
	// A rebuild interrupts the sale, so the delay after an ineffective one doubles, up to maxRebuildDelay.
	minRebuildDelay = 2 * time.Second
	maxRebuildDelay = 10 * time.Minute
)

// reconcileState is the reconcile job's state for one sale.
type reconcileState struct {
	// mutex is held during a check, and guards the other fields.
	mutex     sync.Mutex
	version   int64
	checkedAt time.Time

	scan projection.ConsistencyScan
	// mismatchEpoch is the epoch in which the last check found a difference, or "" if it found none.
	mismatchEpoch string
	rebuiltAt     time.Time
	rebuildDelay  time.Duration
}

// newReconcileJob returns the job that rebuilds a sale's projection when two consecutive checks find that it differs
// from MySQL.
func (c *consumer) newReconcileJob() job {
	var states sync.Map
	getState := func(saleID string) *reconcileState {
		state, _ := states.LoadOrStore(saleID, &reconcileState{})
		return state.(*reconcileState)
	}
	return job{
		name: "reconcile", interval: reconcileInterval,
		selectSales: func(_ context.Context, sales []mysqlstore.SaleSummary) (saleIDs []string, _ error) {
			var oldestIdle []string
			oldestCheckTime := time.Now().Add(-idleCheckInterval)
			for _, summary := range sales {
				if summary.Archived {
					states.Delete(summary.ID)
				} else if isDue, checkedAt := getState(summary.ID).observeVersion(summary.Version); isDue {
					saleIDs = append(saleIDs, summary.ID)
				} else if checkedAt.Before(oldestCheckTime) {
					oldestIdle, oldestCheckTime = []string{summary.ID}, checkedAt
				}
			}
			return append(saleIDs, oldestIdle...), nil
		},
		processSale: func(ctx context.Context, saleID string) (int, error) {
			return 0, c.reconcileSale(ctx, saleID, getState(saleID))
		},
	}
}

func (state *reconcileState) observeVersion(version int64) (isDue bool, checkedAt time.Time) {
	if !state.mutex.TryLock() {
		return false, time.Now()
	}
	defer state.mutex.Unlock()
	isDue = state.version != version || (state.mismatchEpoch != "" && state.canRebuild())
	state.version = version
	return isDue, state.checkedAt
}

func (state *reconcileState) canRebuild() bool {
	return time.Since(state.rebuiltAt) >= state.rebuildDelay
}

func (c *consumer) reconcileSale(ctx context.Context, saleID string, state *reconcileState) error {
	state.mutex.Lock()
	defer state.mutex.Unlock()
	state.checkedAt = time.Now()
	cursors, err := c.RedisStore.GetCursors(ctx, saleID)
	if err != nil || cursors[0].Epoch == "" {
		return err
	}
	epoch := cursors[0].Epoch
	difference, err := c.checkConsistency(ctx, saleID, &state.scan)
	switch {
	case redisstore.IsCorruptionError(err):
		difference = err.Error()
	case errors.Is(err, projection.ErrLagExceeded), errors.Is(err, mysqlstore.ErrRestored):
		return nil // the projection job handles both cases
	case err != nil:
		return err
	}
	switch {
	case difference == "":
		state.mismatchEpoch = ""
		if state.scan.IsDone {
			state.scan, state.rebuildDelay = projection.ConsistencyScan{}, 0
		}
	case state.mismatchEpoch != epoch || !state.canRebuild():
		state.mismatchEpoch = epoch
	default:
		slog.Error("rebuilding Redis from the ledger, because they differ", "sale", saleID, "difference", difference)
		err := c.orderService.RepairProjection(ctx, saleID)
		state.mismatchEpoch, state.scan, state.rebuiltAt = "", projection.ConsistencyScan{}, time.Now()
		state.rebuildDelay = min(max(2*state.rebuildDelay, minRebuildDelay), maxRebuildDelay)
		return err
	}
	return nil
}

// consistencyCheckTimeout prevents an unresponsive server from blocking a sale's checks indefinitely.
const consistencyCheckTimeout = 5 * time.Second

func (c *consumer) checkConsistency(
	ctx context.Context, saleID string, scan *projection.ConsistencyScan,
) (difference string, err error) {
	ctx, cancel := context.WithTimeout(ctx, consistencyCheckTimeout)
	defer cancel()
	audit := sale.Audit{Sale: saleID}
	if err := c.orderService.CheckCounters(ctx, &audit); err != nil {
		return "", err
	}
	if len(audit.Differences) > 0 {
		return audit.Differences[0], nil
	}
	return c.projector.CompareNextPage(ctx, saleID, scan)
}
