package benchmark

import (
	"context"
	"slices"
	"strconv"
	"time"
)

// largeScaleFactor is the size of the long workloads, as a multiple of --buyers.
const largeScaleFactor = 10

func init() {
	registerWorkload(workload{
		name: "sell-through", sortOrder: 20, description: "100,000 buyers for 100,000 units, to the last row",
		run: benchmarkSellThrough,
	})
	registerWorkload(workload{
		name: "million", sortOrder: 200, isLong: true, description: "a sell-through of ten times the size",
		run: benchmarkLargeSellThrough,
	})
}

func benchmarkSellThrough(ctx context.Context, bench *bench) error {
	return bench.measureSellThrough(ctx, "sell-through", newMinimumTarget(0.27, 0.35))
}

func (b *bench) measureSellThrough(ctx context.Context, name string, t target) error {
	return b.runRounds(func() ([]sample, error) {
		run, err := b.newPurchaseRun(ctx, b.Buyers, b.Buyers, longHoldDuration)
		if err != nil {
			return nil, err
		}
		ceilingSample, result, err := run.runAfterCeiling(ctx, ceilingName)
		if err != nil {
			return nil, err
		}
		return []sample{ceilingSample, result.toOrderSample(name).compareWith(ceilingSample, t)}, nil
	})
}

func benchmarkLargeSellThrough(ctx context.Context, bench *bench) error {
	measureSellThrough := func(name string, buyerCount int) (sample, error) {
		run, err := bench.newPurchaseRun(ctx, buyerCount, buyerCount, longHoldDuration)
		if err != nil {
			return sample{}, err
		}
		result, err := run.runAndAudit(ctx)
		if err != nil {
			return sample{}, err
		}
		bench.largestRun = &purchaseRun{bench: bench, sale: run.sale, buyers: slices.Clone(run.buyers[:1])}
		return result.toOrderSample(name), nil
	}
	return bench.runRounds(func() ([]sample, error) {
		reference, err := measureSellThrough("usual size", bench.Buyers)
		if err != nil {
			return nil, err
		}
		bytesBefore, err := bench.readRedisMemoryBytes(ctx)
		if err != nil {
			return nil, err
		}
		largeSample, err := measureSellThrough("sell-through, ten times the size", largeScaleFactor*bench.Buyers)
		if err != nil {
			return nil, err
		}
		bytesAfter, err := bench.readRedisMemoryBytes(ctx)
		memory := sample{
			name: "Redis memory for each order", value: (bytesAfter - bytesBefore) / float64(largeScaleFactor*bench.Buyers),
			unit: "bytes", target: newMaximumTarget(250),
		}
		return []sample{reference, largeSample.compareWith(reference, newMinimumTarget(0.8, 0)), memory}, err
	})
}

// getLargeSale returns a sale of ten times the size in which every buyer has a hold.
func (b *bench) getLargeSale(ctx context.Context) (run *purchaseRun, err error) {
	if b.largestRun == nil {
		b.largestRun, err = b.createSoldOutSale(ctx, largeScaleFactor*b.Buyers, longHoldDuration)
	}
	return b.largestRun, err
}

// readRedisMemoryBytes returns used_memory after the sweeper has had time to remove the committed claims.
func (b *bench) readRedisMemoryBytes(ctx context.Context) (float64, error) {
	time.Sleep(5 * time.Second)
	redisInfo, err := readRedisInfo(ctx, b.env["SECKILL_REDIS_URL"])
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(redisInfo("\nused_memory"), 64)
}

// toOrderSample returns the commit rate of a run in which every request creates one order.
func (r runResult) toOrderSample(name string) sample {
	result := newResponseSample(name, r.Result, r.cpu)
	result.value, result.unit = float64(r.CountResponses())/r.commitDuration.Seconds(), "orders/s"
	return result
}
