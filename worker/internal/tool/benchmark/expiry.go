package benchmark

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

const (
	// expiryHoldDuration must outlast selling the holds and extending them; the round fails if it does not.
	expiryHoldDuration = 10 * time.Second
	// finalCheckLeadTime is how long before the deadline the holds are counted, to verify that none expired early.
	finalCheckLeadTime = 200 * time.Millisecond
)

func init() {
	registerWorkload(workload{
		name: "expiry", sortOrder: 70, description: "50,000 holds that expire together", run: benchmarkExpiry,
	})
}

func benchmarkExpiry(ctx context.Context, bench *bench) error {
	holds := bench.Buyers / 2
	return bench.runRounds(func() ([]sample, error) {
		run, err := bench.createSoldOutSale(ctx, holds, expiryHoldDuration)
		if err != nil {
			return nil, err
		}
		deadline := time.Now().Add(expiryHoldDuration).Truncate(time.Millisecond)
		extension := jsonObject{"expires_at": deadline}
		err = bench.callAdmin(ctx, http.MethodPost, "/v1/sales/"+run.sale+"/extend", extension, discardBody)
		if err != nil {
			return nil, err
		}
		time.Sleep(time.Until(deadline) - finalCheckLeadTime)
		var countsBefore unitCounts
		if _, err := bench.waitForLedgerCounts(ctx, run.sale,
			func(u unitCounts) bool { countsBefore = u; return true }); err != nil {
			return nil, err
		}
		if countsBefore.Held != holds {
			return nil, fmt.Errorf("only %d of %d holds lasted until their common deadline", countsBefore.Held, holds)
		}
		meter, err := bench.startCPUMeter()
		if err != nil {
			return nil, err
		}
		if _, err := bench.waitForLedgerCounts(ctx, run.sale, func(u unitCounts) bool { return u.Held == 0 }); err != nil {
			return nil, err
		}
		// Only the audit verifies that every unit is available in Redis again, so the timing includes it.
		if err := bench.checkAudit(ctx, run.sale, holds, unitCounts{}); err != nil {
			return nil, err
		}
		if err := bench.waitUntilOnSale(ctx, run.sale); err != nil {
			return nil, err
		}
		result := sample{
			name: formatInteger(holds) + " holds expire, to back on sale", value: time.Since(deadline).Seconds(),
			unit: "s", target: newMaximumTarget(5),
		}
		result.cpu, err = meter.getMicrosecondsPerRequest(holds)
		return []sample{result}, err
	})
}
