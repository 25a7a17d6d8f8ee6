package benchmark

import (
	"cmp"
	"context"
	"sync"
	"time"

	"seckill/worker/internal/tool/loadgen"
)

// probeInterval is the interval between the probe buyers, whose time from click to `held` is measured under load.
const probeInterval = 20 * time.Millisecond

func init() {
	registerWorkload(workload{
		name: "open-loop", sortOrder: 250, isLong: true,
		description: "arrivals at half the sell-through's rate, independent of the responses", run: benchmarkOpenLoop,
	})
}

func benchmarkOpenLoop(ctx context.Context, bench *bench) error {
	return bench.runRounds(func() ([]sample, error) {
		run, err := bench.newPurchaseRun(ctx, bench.Buyers, bench.Buyers, longHoldDuration)
		if err != nil {
			return nil, err
		}
		closedLoop, err := run.runAndAudit(ctx)
		if err != nil {
			return nil, err
		}
		probes, err := bench.population.GenerateBuyers(bench.Buyers / 100)
		if err != nil {
			return nil, err
		}
		run, err = bench.newPurchaseRun(ctx, bench.Buyers, bench.Buyers+len(probes), longHoldDuration)
		if err != nil {
			return nil, err
		}
		run.load.Rate = closedLoop.toOrderSample("").value / 2
		result, latencies, err := run.sendWithProbes(ctx, probes)
		if err != nil {
			return nil, err
		}
		orders := bench.Buyers + len(latencies)
		return []sample{
			{name: "open loop, arrivals", value: run.load.Rate, unit: "buyers/s"},
			{
				name: "open loop, p99 of a response", value: toMilliseconds(result.Latencies.GetPercentile(99)),
				unit: "ms", target: newMaximumTarget(20),
			},
			{
				name: "open loop, p99 from click to `held`", value: toMilliseconds(latencies.GetPercentile(99)),
				unit: "ms", target: newMaximumTarget(200),
			},
		}, bench.checkAudit(ctx, run.sale, orders, unitCounts{Held: orders})
	})
}

// sendWithProbes starts each probe on time, whether or not the earlier ones are done.
func (r *purchaseRun) sendWithProbes(
	ctx context.Context, probes []loadgen.Buyer,
) (result *loadgen.Result, latencies loadgen.Latencies, err error) {
	doneSignal := make(chan struct{})
	go func() {
		defer close(doneSignal)
		result, err = r.sendPurchases(ctx)
	}()
	var probeGroup sync.WaitGroup
	var mutex sync.Mutex
	var failure error
	for tick := time.Tick(probeInterval); len(probes) > 0; {
		select {
		case <-doneSignal:
			probes = nil
		case <-tick:
			probe := probes[0]
			probes = probes[1:]
			probeGroup.Go(func() {
				latency, err := r.measureTimeToHold(ctx, r.sale, probe, probeInterval/2)
				mutex.Lock()
				defer mutex.Unlock()
				latencies, failure = append(latencies, latency), cmp.Or(failure, err)
			})
		}
	}
	probeGroup.Wait()
	<-doneSignal
	return result, latencies, cmp.Or(err, failure)
}
