package orders

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"seckill/lua"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/wire"
	"seckill/worker/internal/service/projection"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/redisstore"
)

// maxConcurrentAudits limits the audits per process, because each reads all orders of a sale.
const maxConcurrentAudits = 2

// AuditSale recounts a sale's orders in the ledger and compares Redis with the result.
// All counts are of one version, even under concurrent writes.
func (service *Service) AuditSale(ctx context.Context, saleID string) (*sale.Audit, error) {
	select {
	case service.auditSemaphore <- struct{}{}:
		defer func() { <-service.auditSemaphore }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The snapshot opens under the lock under which Redis is read. The slow count runs after the lock is released.
	var snapshot *mysqlstore.AuditSnapshot
	redisAudit := sale.Audit{Sale: saleID}
	projectedCounts, compareErr := service.compareUnderLock(ctx, &redisAudit, func() (err error) {
		snapshot, err = service.database.Orders.BeginAuditSnapshot(ctx, saleID)
		return err
	})
	var err error
	if snapshot == nil {
		snapshot, err = service.database.Orders.BeginAuditSnapshot(ctx, saleID)
		if err != nil {
			return nil, err
		}
		projectedCounts = nil
	}
	counts, err := snapshot.CountOrders(ctx)
	if err != nil {
		return nil, fmt.Errorf("audit the ledger: %w", err)
	}
	audit := snapshot.Sale.RunAudit(counts)
	if snapshot.Sale.Archived {
		return audit, nil
	}
	audit.AttachProjection(projectedCounts)
	for _, difference := range redisAudit.Differences {
		audit.AddDifference("%s", difference)
	}
	err = compareErr
	if err == nil {
		err = service.compareRecords(ctx, audit)
	}
	switch {
	case redisstore.IsCorruptionError(err):
		audit.AddDifference("Redis could not be compared: %v", err)
	case errors.Is(err, mysqlstore.ErrRestored):
		audit.Restored = true
		audit.AddDifference("%v", err)
	case err != nil:
		audit.MarkUnknown(err)
	}
	if snapshot.Sale.Suspended {
		return audit, service.reportRestore(ctx, audit)
	}
	return audit, nil
}

func (service *Service) reportRestore(ctx context.Context, audit *sale.Audit) error {
	restore, err := service.database.Restores.GetRestore(ctx, audit.Sale)
	if err != nil {
		return err
	}
	err = service.database.Restores.CountLostOrders(ctx, &restore)
	audit.Restored = true
	audit.AddDifference("%s; see `seckill restores %s`", restore.FormatSummary(), audit.Sale)
	return err
}

// recordScanTimeout bounds the response time of an audit of millions of orders. Audit.ComparedCount has the progress.
const recordScanTimeout = 10 * time.Second

func (service *Service) compareRecords(ctx context.Context, audit *sale.Audit) error {
	var scan projection.ConsistencyScan
	for startedAt := time.Now(); audit.OK && !scan.IsDone && time.Since(startedAt) < recordScanTimeout; {
		difference, err := service.projector.CompareNextPage(ctx, audit.Sale, &scan)
		if err != nil {
			return err
		}
		if difference != "" {
			audit.AddDifference("%s", difference)
		}
		audit.ComparedCount = scan.ComparedCount
	}
	return nil
}

// CompareCounters adds to audit every difference between the counters in Redis and those in the ledger.
func (service *Service) CompareCounters(ctx context.Context, audit *sale.Audit) error {
	_, err := service.compareUnderLock(ctx, audit, func() error { return nil })
	return err
}

// compareUnderLock briefly holds the sale's lock, so that no write is in flight between the ledger and Redis.
// If both are at the same version, it calls onVersionMatch under that lock, and returns the item counts in Redis.
func (service *Service) compareUnderLock(
	ctx context.Context, audit *sale.Audit, onVersionMatch func() error,
) (items map[sale.QuotaKey]sale.ProjectedCounts, err error) {
	if err := service.projector.CatchUpInline(ctx, audit.Sale); err != nil {
		return nil, err
	}
	_, err = service.database.Sales.EditSale(ctx, audit.Sale, func(aggregate *sale.Aggregate) error {
		if err := service.projector.CatchUpInline(ctx, aggregate.ID); err != nil {
			return err
		}
		counters, err := service.redisStore.GetAuditCounters(ctx, aggregate.ID)
		if err != nil {
			return err
		}
		if !counters.Ready || counters.Cursor != aggregate.Version || counters.Revision != aggregate.Revision {
			audit.AddDifference("Redis is at version %d of revision %d, and the ledger at %d of %d",
				counters.Cursor, counters.Revision, aggregate.Version, aggregate.Revision)
			return nil
		}
		items = counters.Items
		compareRulesAndCounts(audit, aggregate.Sale, &counters)
		if err := service.recountClaims(ctx, audit); err != nil {
			return err
		}
		return onVersionMatch()
	})
	return items, err
}

// compareRulesAndCounts requires currentSale and counters to have the same version and revision.
func compareRulesAndCounts(audit *sale.Audit, currentSale *sale.Sale, counters *redisstore.SaleCounters) {
	if !counters.MatchesRules(currentSale) {
		audit.AddDifference("Redis has other rules for revision %d than the ledger", currentSale.Revision)
	}
	audit.CompareProjection(currentSale, counters.Items)
	for _, presale := range currentSale.Presales {
		if actual, expected := counters.Presales[presale.ID].Taken, currentSale.PresaleUnits[presale.ID]; actual != expected {
			audit.AddDifference("presale %s: Redis counts %d units, but the ledger counts %d", presale.ID, actual, expected)
		}
	}
	compareGroupSizes(audit, currentSale, counters.WaitlistSizes)
}

// compareGroupSizes finds a bit that remains after its order has left a group, which the consistency scan cannot.
func compareGroupSizes(audit *sale.Audit, currentSale *sale.Sale, waitlistSizes map[string]int) {
	actual, expected := maps.Clone(waitlistSizes), map[string]int{}
	maps.DeleteFunc(actual, func(name string, _ int) bool { return !strings.HasPrefix(name, lua.Wire.GroupLinePrefix) })
	for key, group := range currentSale.Groups {
		expected[wire.GetGroupWaitlistName(key)] = group.OrderCount
	}
	if !maps.Equal(actual, expected) {
		audit.AddDifference("the sizes of the waitlist groups in Redis differ from those in the ledger")
	}
}

func (service *Service) recountClaims(ctx context.Context, audit *sale.Audit) error {
	differences, err := service.redisStore.RecountClaims(ctx, audit.Sale)
	for _, difference := range differences {
		audit.AddDifference("%s", difference)
	}
	return err
}

// CheckCounters is CompareCounters for periodic use. It avoids lock contention on an overloaded sale by taking the
// lock only to confirm a difference, which an in-flight write can also cause.
func (service *Service) CheckCounters(ctx context.Context, audit *sale.Audit) error {
	counters, err := service.redisStore.GetAuditCounters(ctx, audit.Sale)
	if err != nil {
		return err
	}
	currentSale, err := service.database.Sales.GetSale(ctx, audit.Sale)
	if err != nil {
		return err
	}
	unlockedAudit := sale.Audit{Sale: audit.Sale}
	if counters.Ready && counters.Cursor == currentSale.Version && counters.Revision == currentSale.Revision {
		compareRulesAndCounts(&unlockedAudit, currentSale, &counters)
	}
	if err := service.recountClaims(ctx, &unlockedAudit); err != nil || len(unlockedAudit.Differences) == 0 {
		return err
	}
	return service.CompareCounters(ctx, audit)
}

// RepairProjection rebuilds a sale's projection from the ledger. During the rebuild, buyers get a retryable error.
func (service *Service) RepairProjection(ctx context.Context, saleID string) error {
	if err := service.projector.ResetProjection(ctx, saleID); err != nil {
		return err
	}
	// The new epoch does not count earlier claims, so they are committed first.
	if _, err := service.SweepClaims(ctx, saleID, 0); err != nil {
		return err
	}
	_, err := service.projector.CatchUp(ctx, saleID)
	return err
}
