package benchmark

import (
	"context"
	"strings"
)

func init() {
	registerWorkload(workload{
		name: "crowds", sortOrder: 230, isLong: true,
		description: "stampedes with 10,000 connections, a connection each, and 2 kB tokens",
		run:         benchmarkClientVariants,
	})
}

func benchmarkClientVariants(ctx context.Context, bench *bench) error {
	variants := []struct {
		name         string
		claims       map[string]any
		configureRun func(*purchaseRun)
	}{
		{"10,000 connections", nil, func(run *purchaseRun) { run.load.Connections = bench.Buyers / 10 }},
		{"a new connection for each", nil, func(run *purchaseRun) { run.load.Reconnect = true }},
		{"2 kB of other claims", buildLargeClaims(), func(*purchaseRun) {}},
	}
	return bench.runRounds(func() (samples []sample, _ error) {
		for _, variant := range variants {
			bench.population.Claims = variant.claims
			run, err := bench.newPurchaseRun(ctx, bench.Buyers, stampedeStock, longHoldDuration)
			bench.population.Claims = nil
			if err != nil {
				return nil, err
			}
			variant.configureRun(run)
			ceilingSample, result, err := run.runAfterCeiling(ctx, ceilingName+", "+variant.name)
			if err != nil {
				return nil, err
			}
			stampedeSample := newResponseSample("stampede, "+variant.name, result.Result, result.cpu)
			samples = append(samples, ceilingSample, stampedeSample.compareWith(ceilingSample, target{}))
		}
		return samples, nil
	})
}

// buildLargeClaims returns about 2 kB of claims like those of an identity provider.
func buildLargeClaims() map[string]any {
	var groups []string
	for i := range 40 {
		groups = append(groups, "members/"+strings.Repeat("g", 24)+formatInteger(i))
	}
	return map[string]any{
		"groups": groups, "picture": "https://shop.example/" + strings.Repeat("p", 480), "name": "A. Buyer",
	}
}
