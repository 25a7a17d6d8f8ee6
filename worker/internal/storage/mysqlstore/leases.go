package mysqlstore

import (
	"context"
	"time"
)

// AcquireLease grants or renews holder's lease on job for ttl, unless another holder has an unexpired lease.
// It reports whether holder has the lease. A ttl of zero releases it.
func (store LeaseStore) AcquireLease(ctx context.Context, job, holder string, ttl time.Duration) (bool, error) {
	// MySQL evaluates the assignments in order, so the second reads the holder that the first has set.
	_, err := store.db.ExecContext(ctx, "INSERT INTO leases (job, holder, until_ms) VALUES (?, ?, "+nowMillisSQL+" + ?)"+
		" ON DUPLICATE KEY UPDATE holder = IF(until_ms <= "+nowMillisSQL+", VALUES(holder), holder),"+
		" until_ms = IF(holder = VALUES(holder), VALUES(until_ms), until_ms)", job, holder, ttl.Milliseconds())
	if err != nil {
		return false, err
	}
	var isHeld bool
	err = store.db.GetContext(ctx, &isHeld, "SELECT holder = ? FROM leases WHERE job = ?", holder, job)
	return isHeld, err
}
