package benchmark

import "context"

const stampedeStock = 100

func init() {
	registerWorkload(workload{
		name: "stampede", sortOrder: 10, description: "100,000 buyers for 100 units", run: benchmarkStampede,
	})
}

func benchmarkStampede(ctx context.Context, bench *bench) error {
	return bench.runRounds(func() ([]sample, error) {
		run, err := bench.newPurchaseRun(ctx, bench.Buyers, stampedeStock, longHoldDuration)
		if err != nil {
			return nil, err
		}
		ceilingSample, result, err := run.runAfterCeiling(ctx, ceilingName)
		if err != nil {
			return nil, err
		}
		stampedeSample := newResponseSample("stampede", result.Result, result.cpu)
		return []sample{ceilingSample, stampedeSample.compareWith(ceilingSample, newMinimumTarget(0.75, 0.85))}, nil
	})
}
