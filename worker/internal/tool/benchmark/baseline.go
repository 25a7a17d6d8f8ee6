package benchmark

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// baselineDuration is the run time for each concurrency level.
const baselineDuration = time.Second

var baselineConcurrencies = []int{1, 4, 16}

var baselineSchema = []string{
	`DROP TABLE IF EXISTS bench_stock, bench_orders`,
	`CREATE TABLE bench_stock (id INT PRIMARY KEY, sold INT NOT NULL, stock INT NOT NULL)`,
	`CREATE TABLE bench_orders (id BINARY(16) PRIMARY KEY, item INT NOT NULL, buyer VARBINARY(128) NOT NULL,
		created_at DATETIME(6) NOT NULL, UNIQUE (item, buyer))`,
	`INSERT INTO bench_stock VALUES (1, 0, 1000000000)`,
}

func init() {
	registerWorkload(workload{
		name: "baseline", sortOrder: 30, run: benchmarkBaseline,
		description: "one MySQL transaction per order, without Seckill",
	})
}

func benchmarkBaseline(ctx context.Context, bench *bench) error {
	return bench.runRounds(func() ([]sample, error) {
		result, err := bench.measureBaseline(ctx)
		return []sample{result}, err
	})
}

// measureBaseline returns the best rate of one transaction per order, sent directly to MySQL with no HTTP layer.
func (b *bench) measureBaseline(ctx context.Context) (bestSample sample, err error) {
	for _, concurrency := range baselineConcurrencies {
		result, err := b.sellByTransaction(ctx, concurrency)
		if err != nil {
			return bestSample, fmt.Errorf("baseline: %w", err)
		}
		if result.value > bestSample.value {
			bestSample = result
		}
	}
	return bestSample, nil
}

func (b *bench) sellByTransaction(ctx context.Context, concurrency int) (result sample, err error) {
	b.db.SetMaxIdleConns(concurrency)
	for _, statement := range baselineSchema {
		if _, err := b.db.ExecContext(ctx, statement); err != nil {
			return result, err
		}
	}
	meter, err := b.startCPUMeter()
	if err != nil {
		return result, err
	}
	var orders atomic.Uint64
	var workers errgroup.Group
	startedAt := time.Now()
	for range concurrency {
		workers.Go(func() (err error) {
			for err == nil && time.Since(startedAt) < baselineDuration {
				err = b.sellOneUnit(ctx, orders.Add(1))
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return result, err
	}
	result = sample{
		name: "one transaction per order", value: float64(orders.Load()) / time.Since(startedAt).Seconds(),
		unit: "orders/s",
	}
	result.cpu, err = meter.getMicrosecondsPerRequest(int(orders.Load()))
	if err != nil {
		return result, err
	}
	var soldUnits, rowCount uint64
	row := b.db.QueryRowContext(ctx, `SELECT sold, (SELECT COUNT(*) FROM bench_orders) FROM bench_stock`)
	if err := row.Scan(&soldUnits, &rowCount); err != nil {
		return result, err
	}
	if soldUnits != orders.Load() || rowCount != soldUnits {
		return result, fmt.Errorf("%d orders inserted %d rows and reserved %d units", orders.Load(), rowCount, soldUnits)
	}
	return result, nil
}

// sellOneUnit updates the contended stock row last, to hold its lock for the shortest time.
func (b *bench) sellOneUnit(ctx context.Context, number uint64) error {
	tx, err := b.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	id := binary.BigEndian.AppendUint64(make([]byte, 8, 16), number)
	_, err = tx.ExecContext(ctx, `INSERT INTO bench_orders VALUES (?, 1, ?, NOW(6))`, id, fmt.Sprint("buyer-", number))
	if err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `UPDATE bench_stock SET sold = sold + 1 WHERE id = 1 AND sold < stock`); err != nil {
		return err
	}
	return tx.Commit()
}
