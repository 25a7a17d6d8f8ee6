package benchmark

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/redis/rueidis"
	"golang.org/x/sync/errgroup"

	"seckill/lua"
)

func init() {
	registerWorkload(workload{
		name: "rebuild", sortOrder: 220, isLong: true, description: "Redis is rebuilt from a million orders",
		run: benchmarkRebuild,
	})
}

func benchmarkRebuild(ctx context.Context, bench *bench) error {
	orders := largeScaleFactor * bench.Buyers
	run, err := bench.createSoldOutSale(ctx, orders, longHoldDuration)
	if err != nil {
		return err
	}
	options, err := rueidis.ParseURL(bench.env["SECKILL_REDIS_URL"])
	if err != nil {
		return err
	}
	redis, err := rueidis.NewClient(options)
	if err != nil {
		return err
	}
	defer redis.Close()
	sale, key := run.sale, fmt.Sprintf(lua.Wire.Keys.Sale, run.sale)
	sampleRebuild := func(trigger string, startRebuild func() error) (sample, error) {
		elapsed, err := measureRebuild(ctx, redis, key, startRebuild)
		return sample{
			name: "rebuild of " + formatInteger(orders) + " orders, " + trigger, value: elapsed.Seconds(), unit: "s",
			target: newMaximumTarget(20),
		}, err
	}
	return bench.runRounds(func() ([]sample, error) {
		// Only this sale's key is deleted: FLUSHALL would add the other workloads' sales to the timing.
		afterLossSample, err := sampleRebuild("after a loss", func() error {
			return redis.Do(ctx, redis.B().Del().Key(key).Build()).Error()
		})
		if err != nil {
			return nil, err
		}
		onDemandSample, err := sampleRebuild("on demand", func() error {
			return bench.callAdmin(ctx, http.MethodPost, "/v1/sales/"+sale+"/repair", nil, discardBody)
		})
		if err != nil {
			return nil, err
		}
		entries, err := redis.Do(ctx, redis.B().Eval().Script(maxEntriesScript).Numkeys(0).Build()).AsInt64()
		if err != nil {
			return nil, err
		}
		largestSample := sample{
			name: "rebuild, the largest Redis key", value: float64(entries), unit: "entries",
			target: newMaximumTarget(10_000),
		}
		return []sample{afterLossSample, onDemandSample, largestSample},
			bench.checkAudit(ctx, sale, orders, unitCounts{Held: orders})
	})
}

// measureRebuild returns the time from calling startRebuild until the sale is ready under a new epoch.
func measureRebuild(
	ctx context.Context, redis rueidis.Client, key string, startRebuild func() error,
) (elapsed time.Duration, err error) {
	readEpoch := func() ([]string, error) {
		return redis.Do(ctx, redis.B().Hmget().Key(key).Field("epoch", "ready").Build()).AsStrSlice()
	}
	previousEpoch, err := readEpoch()
	if err != nil {
		return 0, err
	}
	startedAt := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(startRebuild)
	group.Go(func() error {
		return waitUntil(ctx, auditPollInterval, func() error {
			currentEpoch, err := readEpoch()
			elapsed = time.Since(startedAt)
			if err == nil && (currentEpoch[0] == previousEpoch[0] || currentEpoch[1] == "") {
				return fmt.Errorf("%w: the rebuild is in progress", errNotReady)
			}
			return err
		})
	})
	err = group.Wait()
	return elapsed, err
}

// maxEntriesScript returns the largest member count of any key. A buyer log chunk has one member per 4-byte hash,
// and any other string has one.
const maxEntriesScript = `
local count_commands = { hash = "HLEN", list = "LLEN", set = "SCARD", zset = "ZCARD", stream = "XLEN" }
local max_entries, cursor = 0, "0"
repeat
    local page = redis.call("SCAN", cursor, "COUNT", 10000)
    for _, key in ipairs(page[2]) do
        local command = count_commands[redis.call("TYPE", key).ok]
        local entries = command and redis.call(command, key)
            or key:find("}:log:", 1, true) and redis.call("STRLEN", key) / 4 or 1
        max_entries = math.max(max_entries, entries)
    end
    cursor = page[1]
until cursor == "0"
return max_entries`
