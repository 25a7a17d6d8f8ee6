package benchmark

import (
	"context"
	"os"
	"path/filepath"
	"slices"
)

func init() {
	registerWorkload(workload{
		name: "status", sortOrder: 60, description: "the sale's status, against the same bytes from a file",
		run: newStaticBenchmark("sale status", "/v1/sales/"),
	})
	registerWorkload(workload{
		name: "page", sortOrder: 61, description: "the sale's page, against the same bytes from a file",
		run: newStaticBenchmark("sale page", "/s/"),
	})
}

// newStaticBenchmark measures a response that is identical for all buyers.
func newStaticBenchmark(name, path string) func(context.Context, *bench) error {
	return func(ctx context.Context, b *bench) error {
		run, err := b.newPurchaseRun(ctx, b.Buyers, stampedeStock, longHoldDuration)
		if err != nil {
			return err
		}
		anonymousBuyers := slices.Clone(run.buyers)
		for i := range anonymousBuyers {
			anonymousBuyers[i].Token = ""
		}
		call := newGetCall(path + run.sale)
		call.Headers = map[string]string{"Accept-Encoding": "gzip, deflate, br"}
		body, err := fetchBody(ctx, b.edge, call)
		if err != nil {
			return err
		}
		//nolint:gosec // nginx's workers may run as another user.
		if err := os.WriteFile(filepath.Join(b.bareServer.filesDirectory, run.sale), body, 0o644); err != nil {
			return err
		}
		fromEdge := b.edge.PrepareRequests(call, anonymousBuyers...)
		call.Path = "/files/" + run.sale
		fromFile := b.bareServer.target.PrepareRequests(call, anonymousBuyers...)
		return b.runRounds(func() ([]sample, error) {
			file, err := b.measureCeiling(ctx, "file: "+name, b.newDefaultLoad(), fromFile)
			if err != nil {
				return nil, err
			}
			s, err := b.measureReads(ctx, name, fromEdge, func(_ int, response []byte) bool {
				return len(response) == len(body)
			})
			if err != nil {
				return nil, err
			}
			return []sample{file, s.compareWith(file, newMinimumTarget(0.85, 1))}, b.checkAudit(ctx, run.sale, 0, unitCounts{})
		})
	}
}
