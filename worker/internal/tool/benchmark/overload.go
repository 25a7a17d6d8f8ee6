package benchmark

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"seckill/worker/internal/tool/loadgen"
	"seckill/worker/internal/tool/localstack"
)

const (
	overloadFactor, overloadSeconds = 10, 5
	// Accepted requests occupy their connections while queued, so more are needed for the rejected requests.
	overloadConnections = 1024
)

func init() {
	registerWorkload(workload{
		name: "overload", sortOrder: 70, description: "ten times an edge's configured capacity, for five seconds",
		run: benchmarkOverload,
	})
}

func benchmarkOverload(ctx context.Context, bench *bench) error {
	capacity := bench.Buyers / (overloadFactor * overloadSeconds)
	edge, target, err := bench.startSecondEdge(ctx, localstack.Settings{"SECKILL_EDGE_CAPACITY": fmt.Sprint(capacity)})
	if err != nil {
		return err
	}
	defer edge.Stop()
	return bench.runRounds(func() ([]sample, error) {
		run, err := bench.newPurchaseRun(ctx, bench.Buyers, bench.Buyers, longHoldDuration)
		if err != nil {
			return nil, err
		}
		isAccepted := make([]atomic.Bool, len(run.requests))
		load := loadgen.Load{
			Connections: overloadConnections, Rate: float64(overloadFactor * capacity), RunTimeout: runTimeout,
		}
		load.OnResponse = func(index, status int, _ []byte) { isAccepted[index].Store(status == http.StatusAccepted) }
		result, err := target.Run(ctx, load, run.requests)
		if err != nil {
			return nil, err
		}
		orders := result.CountStatus(http.StatusAccepted)
		overloadedOutcome := loadgen.Outcome{Status: http.StatusServiceUnavailable, Code: "overloaded"}
		if orders+result.Outcomes[overloadedOutcome] != len(run.requests) {
			return nil, fmt.Errorf("expected only 202 and 503 overloaded, got %s", result)
		}
		// Every request got a response, so the latencies are in request order.
		var latencies loadgen.Latencies
		for i, latency := range result.Latencies {
			if isAccepted[i].Load() {
				latencies = append(latencies, latency)
			}
		}
		goodput := sample{name: "overload, accepted", value: float64(orders) / result.Elapsed.Seconds(), unit: "orders/s"}
		return []sample{
			newResponseSample("overload, offered", result, nil),
			goodput.compareWith(sample{name: "capacity", value: float64(capacity)}, newMinimumTarget(0.9, 0)),
			{
				name: "overload, p99 of the accepted", value: toMilliseconds(latencies.GetPercentile(99)), unit: "ms",
				target: newMaximumTarget(250),
			},
		}, bench.checkAudit(ctx, run.sale, orders, unitCounts{Held: orders})
	})
}

// startSecondEdge starts an edge with the first edge's environment, overridden by settings.
func (b *bench) startSecondEdge(
	ctx context.Context, settings localstack.Settings,
) (*localstack.Process, loadgen.Target, error) {
	port, err := localstack.ReserveFreePort()
	if err != nil {
		return nil, loadgen.Target{}, err
	}
	target, err := loadgen.ParseTarget(localstack.FormatURL(localstack.FormatAddress(port)))
	if err != nil {
		return nil, target, err
	}
	processes, err := b.listProcesses()
	if err != nil {
		return nil, target, err
	}
	variables, err := processes["edge"][0].Environ()
	if err != nil {
		return nil, target, err
	}
	settings["SECKILL_EDGE_LISTEN"] = localstack.FormatAddress(port)
	settings["SECKILL_EDGE_DIR"] = filepath.Join(b.dir, "second-edge")
	edge := localstack.PrepareRole(b.Seckill, "edge", settings, filepath.Join(b.dir, "second-edge.log"))
	edge.Env = slices.Concat(variables, edge.Env) // The last value of a variable takes precedence.
	startCtx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := edge.StartReady(startCtx); err != nil {
		edge.Stop()
		return nil, target, err
	}
	return edge, target, nil
}
