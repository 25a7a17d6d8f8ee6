package benchmark

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"seckill/worker/internal/tool/loadgen"
)

const (
	idleBuyerCount = 20
	// idleBuyerInterval lets batches, timers and connections become idle between two buyers.
	idleBuyerInterval = 100 * time.Millisecond
	// idlePollInterval is the interval between polls, and so the resolution of the measurement.
	idlePollInterval = 2 * time.Millisecond
)

func init() {
	registerWorkload(workload{
		name: "idle", sortOrder: 40, description: "one buyer at a time, from the click to `held`",
		run: benchmarkSingleBuyer,
	})
}

func benchmarkSingleBuyer(ctx context.Context, bench *bench) error {
	return bench.runRounds(func() ([]sample, error) {
		run, err := bench.newPurchaseRun(ctx, idleBuyerCount, idleBuyerCount, longHoldDuration)
		if err != nil {
			return nil, err
		}
		var latencies loadgen.Latencies
		for _, buyer := range run.buyers {
			time.Sleep(idleBuyerInterval)
			latency, err := bench.measureTimeToHold(ctx, run.sale, buyer, idlePollInterval)
			if err != nil {
				return nil, err
			}
			latencies = append(latencies, latency)
		}
		return []sample{{
			name: "one buyer, click to `held`", value: toMilliseconds(latencies.GetPercentile(50)), unit: "ms",
			p99: latencies.GetPercentile(99), target: newMaximumTarget(50),
		}}, bench.checkAudit(ctx, run.sale, idleBuyerCount, unitCounts{Held: idleBuyerCount})
	})
}

// measureTimeToHold sends a purchase and polls until the order is held. Rate-limited polls count toward the time.
func (b *bench) measureTimeToHold(
	ctx context.Context, sale string, buyer loadgen.Buyer, pollInterval time.Duration,
) (time.Duration, error) {
	var state string
	load := loadgen.Load{Connections: 1}
	load.OnResponse = func(_, _ int, body []byte) { state = string(loadgen.FindStringField(body, "state")) }
	purchase := b.edge.PrepareRequests(loadgen.NewPurchaseCall(sale, itemID), buyer)
	poll := b.edge.PrepareRequests(loadgen.NewPollCall(sale), buyer)
	startedAt := time.Now()
	if _, err := sendRequests(ctx, b.edge, load, purchase, statusCounts{http.StatusAccepted: 1}); err != nil {
		return 0, err
	}
	err := waitUntil(ctx, pollInterval, func() error {
		result, err := b.edge.Run(ctx, load, poll)
		switch {
		case err != nil || state == "held":
			return err
		case state == "queued" || result.CountStatus(http.StatusTooManyRequests) > 0:
			return fmt.Errorf("%w: the order is not held: %s", errNotReady, result)
		}
		return fmt.Errorf("a poll got %s, with the state %q", result, state)
	})
	return time.Since(startedAt), err
}
