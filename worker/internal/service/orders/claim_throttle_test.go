package orders

import (
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
)

func TestThrottleDelaysClaimsByUnitsPaidSincePreviousBatch(t *testing.T) {
	for name, testCase := range map[string]struct {
		paidUnits               int
		batchDuration, expected time.Duration
	}{
		"no payments":        {0, 10 * time.Millisecond, 0},
		"refunds":            {-50, 10 * time.Millisecond, 0},
		"a few payments":     {10, 10 * time.Millisecond, 5 * time.Millisecond},
		"capped by share":    {100_000, 10 * time.Millisecond, 110 * time.Millisecond},
		"capped at maxDelay": {100_000, 5 * time.Second, 500 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			var throttle claimThrottle
			endedAt := time.Now()
			recordAndGetDelay := func(paidUnits int) time.Duration {
				currentSale := &sale.Sale{Counts: map[string]sale.UnitCounts{"a": {Paid: 7}, "b": {Paid: paidUnits}}}
				currentSale.ID = "drop"
				throttle.recordBatch(currentSale, endedAt.Add(-testCase.batchDuration), endedAt)
				return max(0, throttle.getNextBatchTime("drop").Sub(endedAt))
			}
			if delay := recordAndGetDelay(1000); delay != 0 {
				t.Errorf("expected no delay after the first batch, got %v", delay)
			}
			if delay := recordAndGetDelay(1000 + testCase.paidUnits); delay != testCase.expected {
				t.Errorf("expected a delay of %v, got %v", testCase.expected, delay)
			}
			if !throttle.getNextBatchTime("another").IsZero() {
				t.Error("expected no delay for another sale")
			}
		})
	}
}
