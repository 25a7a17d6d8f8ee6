package benchmark

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"seckill/worker/internal/tool/loadgen"
)

const (
	idleDuration = 20 * time.Second
	soakDuration = 20 * time.Minute
	soakRate     = 1000
)

// ownProcessGroups are the process groups that run this project's code.
var ownProcessGroups = []string{"nginx", "edge", "intake", "consumer", "admin"}

func init() {
	registerWorkload(workload{
		name: "rest", sortOrder: 5, isLong: true, description: "the CPU that an idle system with an open sale uses",
		run: benchmarkIdleCPU,
	})
	registerWorkload(workload{
		name: "soak", sortOrder: 300, isLong: true, description: "20 minutes of buying, polling, paying and expiring",
		run: benchmarkSoak,
	})
}

func benchmarkIdleCPU(ctx context.Context, bench *bench) error {
	if _, err := bench.createSoldOutSale(ctx, stampedeStock, longHoldDuration); err != nil {
		return err
	}
	return bench.runRounds(func() ([]sample, error) {
		meter, err := bench.startCPUMeter()
		if err != nil {
			return nil, err
		}
		time.Sleep(idleDuration)
		cpuUsage, err := meter.getMicrosecondsPerRequest(int(idleDuration.Microseconds()))
		result := sample{name: "idle, Seckill processes", unit: "% of a core", target: newMaximumTarget(3)}
		for _, groupName := range ownProcessGroups {
			result.value += 100 * cpuUsage[groupName]
		}
		return []sample{result}, err
	})
}

// benchmarkSoak compares the resident memory of the run's second quarter with that of its last. It has one round.
func benchmarkSoak(ctx context.Context, bench *bench) error {
	residentSizes := map[string][]float64{}
	for end := time.Now().Add(soakDuration); time.Now().Before(end); {
		if err := bench.runSoakIteration(ctx); err != nil {
			return err
		}
		processes, err := bench.listProcesses()
		if err != nil {
			return err
		}
		for _, groupName := range ownProcessGroups {
			stat, err := processes[groupName][len(processes[groupName])-1].Stat()
			if err != nil {
				return err
			}
			residentSizes[groupName] = append(residentSizes[groupName], float64(stat.ResidentMemory())/1e6)
		}
	}
	for _, groupName := range ownProcessGroups {
		readings := residentSizes[groupName]
		earlySample := sample{
			name: "soak, " + groupName + ", minutes 5 to 10", value: slices.Max(readings[len(readings)/4 : len(readings)/2]),
			unit: "MB",
		}
		lateSample := sample{
			name: "soak, " + groupName + ", minutes 15 to 20", value: slices.Max(readings[len(readings)*3/4:]),
			unit: "MB",
		}
		bench.samples = append(bench.samples, earlySample, lateSample.compareWith(earlySample, target{}))
	}
	return nil
}

// runSoakIteration sells a new sale at a steady rate. Every buyer polls, a tenth pay, and the other holds expire.
func (b *bench) runSoakIteration(ctx context.Context) error {
	buyers := b.Buyers / 10
	sale, payments, err := b.preparePayments(ctx, buyers/10, buyers)
	if err != nil {
		return err
	}
	load := b.newDefaultLoad()
	load.Rate = soakRate
	if _, err := sendRequests(ctx, b.admin, load, payments, statusCounts{http.StatusOK: len(payments)}); err != nil {
		return err
	}
	if err := b.putSale(ctx, sale, buildDocument(buyers, time.Second, nil)); err != nil {
		return err
	}
	run, err := b.newPurchaseRunForSale(sale, buyers-len(payments), buyers-len(payments))
	if err != nil {
		return err
	}
	run.load = load
	if _, err := run.sendPurchases(ctx); err != nil {
		return fmt.Errorf("%s: %w", sale, err)
	}
	polls := b.edge.PrepareRequests(loadgen.NewPollCall(sale), run.buyers...)
	if _, err := sendRequests(ctx, b.edge, load, polls, statusCounts{http.StatusOK: len(run.buyers)}); err != nil {
		return err
	}
	return b.checkAudit(ctx, sale, buyers, unitCounts{Paid: len(payments)})
}
