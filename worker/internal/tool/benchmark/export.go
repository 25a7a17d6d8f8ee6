package benchmark

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

func init() {
	registerWorkload(workload{
		name: "export", sortOrder: 210, isLong: true, description: "a million orders as CSV and as NDJSON",
		run: benchmarkExport,
	})
}

// lineCounter counts the lines that are written to it. No value in these orders holds a line break.
type lineCounter int

func (c *lineCounter) Write(text []byte) (int, error) {
	*c += lineCounter(bytes.Count(text, []byte("\n")))
	return len(text), nil
}

func benchmarkExport(ctx context.Context, bench *bench) error {
	orders := largeScaleFactor * bench.Buyers
	run, err := bench.getLargeSale(ctx)
	if err != nil {
		return err
	}
	sale := run.sale
	return bench.runRounds(func() ([]sample, error) {
		csv, err := bench.measureExport(ctx, sale, "csv", orders, 1)
		if err != nil {
			return nil, err
		}
		ndjson, err := bench.measureExport(ctx, sale, "ndjson", orders, 0)
		if err != nil {
			return nil, err
		}
		processes, err := bench.listProcesses()
		if err != nil {
			return nil, err
		}
		memory := sample{name: "export, the admin's peak memory", unit: "MB", target: newMaximumTarget(100)}
		memory.value, err = readPeakMegabytes(processes["admin"])
		if err != nil {
			return nil, err
		}
		return []sample{csv, ndjson, memory}, bench.checkAudit(ctx, sale, orders, unitCounts{Held: orders})
	})
}

func (b *bench) measureExport(
	ctx context.Context, sale, format string, orderCount, headerLineCount int,
) (result sample, err error) {
	meter, err := b.startCPUMeter()
	if err != nil {
		return result, err
	}
	var lines lineCounter
	startedAt := time.Now()
	err = b.callAdmin(ctx, http.MethodGet, "/v1/sales/"+sale+"/export?format="+format, nil, func(body io.Reader) error {
		_, err := io.Copy(&lines, body)
		return err
	})
	if err != nil {
		return result, err
	}
	result = sample{
		name:  fmt.Sprintf("export of %s orders, %s", formatInteger(orderCount), format),
		value: time.Since(startedAt).Seconds(), unit: "s", target: newMaximumTarget(15),
	}
	if int(lines) != orderCount+headerLineCount {
		return result, fmt.Errorf("the %s export has %d lines, not %d", format, lines, orderCount+headerLineCount)
	}
	result.cpu, err = meter.getMicrosecondsPerRequest(orderCount)
	return result, err
}
