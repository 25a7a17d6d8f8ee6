package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/testenv"
	"seckill/worker/internal/tool/loadgen"
)

// slowConnection delays the first read after each write, which adds latency to every round trip.
type slowConnection struct {
	net.Conn
	latency    *atomic.Int64
	hasWritten atomic.Bool
}

func (c *slowConnection) Write(dataBytes []byte) (int, error) {
	c.hasWritten.Store(true)
	return c.Conn.Write(dataBytes)
}

func (c *slowConnection) Read(buffer []byte) (int, error) {
	byteCount, err := c.Conn.Read(buffer)
	if c.hasWritten.Swap(false) {
		time.Sleep(time.Duration(c.latency.Load()))
	}
	return byteCount, err
}

func TestQueueingDelayShedsLoadWithNoCapacitySet(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withoutRoles("edge"))
	var latency atomic.Int64
	redisAddress := loopbackAddressPattern.FindString(sys.redis.URL)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	proxy := testenv.NewProxyOnListener(t, listener, func() (net.Conn, error) {
		connection, err := net.Dial("tcp", redisAddress)
		return &slowConnection{Conn: connection, latency: &latency}, err
	})
	edge := sys.addRole("edge", "SECKILL_EDGE_WORKERS=1", "SECKILL_EDGE_METRICS_LISTEN="+findFreeAddress(t),
		"SECKILL_REDIS_URL="+strings.Replace(sys.redis.URL, redisAddress, proxy.Address, 1))
	// With fallback_percent 0, a Redis call that times out on a loaded machine creates no order in MySQL.
	edge.putSale("hot", newSaleWith(100_000, "fallback_percent", 0))
	edge.putSale("quiet", newOpenSale(10))
	const buyerCount = 2000
	overloadedOutcome := loadgen.Outcome{Status: http.StatusServiceUnavailable, Code: "overloaded"}
	target, requests := edge.prepareLoad(loadgen.NewPurchaseCall("hot", defaultItemID), buyerCount)

	// At 50 ms of latency, 4 full batches are always queued, and each completes within a few hundred milliseconds.
	latency.Store(int64(50 * time.Millisecond))
	// CPU contention from other tests also causes queueing delay, so one run without shedding is sufficient.
	orderCount := 0
	for attempt := 1; ; attempt++ {
		result, err := target.Run(t.Context(), loadgen.Load{Connections: buyerCount}, slices.Repeat(requests, 4))
		must(t, err)
		orderCount += result.CountStatus(http.StatusAccepted)
		if result.Outcomes[overloadedOutcome] == 0 {
			break
		}
		if attempt == 10 {
			t.Fatalf("expected no shedding at low latency, got %s", result)
		}
	}
	assertEqual(t, "order count", orderCount, buyerCount)

	// Redis now serves 500 requests in 0.4 s, and twice as many arrive.
	latency.Store(int64(400 * time.Millisecond))
	var rejectionCount atomic.Int64
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	doneSignal := make(chan struct{})
	go func() {
		defer close(doneSignal)
		load := loadgen.Load{Connections: buyerCount, Rate: 2500, OnResponse: func(_, _ int, body []byte) {
			if string(loadgen.FindStringField(body, "code")) == overloadedOutcome.Code {
				rejectionCount.Add(1)
			}
		}}
		_, _ = target.Run(ctx, load, slices.Repeat(requests, 60)) // ends with ctx
	}()
	edge.waitForPollInterval("hot", 8000)
	edge.waitForEdgeStats(func() {}, func(stats *adminapi.EdgeStats) bool { return stats.Tier == "overloaded" })
	waitUntil(t, func() error {
		delay := edge.getMetric("seckill_edge_queue_delay_seconds")
		if rejectionCount.Load() < 500 || delay < 1 || delay > 2 {
			return fmt.Errorf("expected 500 rejections and a delay of 1 to 2 s, got %d and %v s",
				rejectionCount.Load(), delay)
		}
		return nil
	})
	if response := edge.buyItem("quiet", "alice"); response.status >= http.StatusBadRequest {
		t.Errorf("expected a purchase in another sale to succeed, got %s", response)
	}
	cancel()
	<-doneSignal

	latency.Store(0)
	edge.waitForPollInterval("hot", 1000)
	edge.waitForMetric("seckill_edge_queue_delay_seconds", 0)
	edge.expectAudit("hot", buyerCount, buyerCount)
}
