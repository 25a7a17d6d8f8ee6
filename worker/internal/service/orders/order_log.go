package orders

import (
	"context"
	"encoding/hex"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"seckill/worker/internal/domain/sale"
)

var (
	orderChanges = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "seckill_order_changes_total", Help: "Orders that this process has committed, by their new state.",
	}, []string{"sale", "state"})
	commitLatency = promauto.NewHistogram(prometheus.HistogramOpts{
		Name:    "seckill_settle_seconds",
		Help:    "Latency from reservation to commit, for the first claim of each transaction.",
		Buckets: prometheus.ExponentialBuckets(0.005, 2, 15),
	})
	sweptClaims = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "seckill_swept_claims_total",
		Help: "Claims committed by the sweeper because the queue had not delivered them in time.",
	}, []string{"sale"})
)

// recordCommit updates the metrics and writes the order log. It logs one line per state and reason, to minimise the
// cost per order.
func recordCommit(ctx context.Context, changes *sale.Changes) {
	type outcome struct {
		state  sale.State
		reason sale.Reason
	}
	idsByOutcome := map[outcome][]byte{}
	for _, order := range changes.Orders {
		key := outcome{order.State, order.Reason}
		idsByOutcome[key] = hex.AppendEncode(append(idsByOutcome[key], ' '), order.ID[:])
	}
	for key, encodedIDs := range idsByOutcome {
		orderCount := len(encodedIDs) / (1 + hex.EncodedLen(len(sale.OrderID{})))
		orderChanges.WithLabelValues(changes.Sale.ID, string(key.state)).Add(float64(orderCount))
		slog.InfoContext(ctx, "orders committed",
			"sale", changes.Sale.ID, "state", key.state, "reason", key.reason, "orders", string(encodedIDs[1:]))
	}
	if len(changes.Added) > 0 {
		commitLatency.Observe(time.Since(changes.Added[0].CreatedAt).Seconds())
	}
}
