package benchmark

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"sync/atomic"

	"seckill/worker/internal/tool/loadgen"
)

func init() {
	registerWorkload(workload{
		name: "polls", sortOrder: 50, description: "result polls of 100,000 buyers who have orders",
		run: benchmarkPolls,
	})
}

func benchmarkPolls(ctx context.Context, bench *bench) error {
	r, err := bench.createSoldOutSale(ctx, bench.Buyers, longHoldDuration)
	if err != nil {
		return err
	}
	requests := bench.edge.PrepareRequests(loadgen.NewPollCall(r.sale), r.buyers...)
	return bench.runRounds(func() ([]sample, error) {
		ceilingSample, err := bench.measureCeiling(ctx, ceilingName+", polls", bench.newDefaultLoad(), requests)
		if err != nil {
			return nil, err
		}
		result, err := bench.measureReads(ctx, "result polls", requests, func(index int, body []byte) bool {
			return bytes.Contains(body, []byte(`"held"`)) && string(loadgen.FindStringField(body, "buyer")) == r.buyers[index].ID
		})
		if err != nil {
			return nil, err
		}
		samples := []sample{ceilingSample, result.compareWith(ceilingSample, newMinimumTarget(0.65, 0.80))}
		return samples, bench.checkAudit(ctx, r.sale, bench.Buyers, unitCounts{Held: bench.Buyers})
	})
}

// measureReads measures read-only requests, and fails unless every response is a 200 that passes isExpectedBody.
func (b *bench) measureReads(
	ctx context.Context, name string, requests []loadgen.Request, isExpectedBody func(index int, body []byte) bool,
) (sample, error) {
	var unexpectedBody atomic.Pointer[string]
	load := b.newDefaultLoad()
	load.OnResponse = func(index, _ int, body []byte) {
		if !isExpectedBody(index, body) {
			unexpectedBody.Store(new(string(body)))
		}
	}
	meter, err := b.startCPUMeter()
	if err != nil {
		return sample{}, err
	}
	result, err := sendRequests(ctx, b.edge, load, requests, statusCounts{http.StatusOK: len(requests)})
	if err != nil {
		return sample{}, err
	}
	if body := unexpectedBody.Load(); body != nil {
		return sample{}, fmt.Errorf("unexpected response body: %.300q", *body)
	}
	cpu, err := meter.getMicrosecondsPerRequest(len(requests))
	return newResponseSample(name, result, cpu), err
}
