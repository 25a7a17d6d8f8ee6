package intake

import (
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"seckill/worker/internal/protocol/wire"
)

var claimsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "seckill_intake_claims_total",
	Help: "Claims from the edges: published to RabbitMQ, or failed, in which case the sweeper commits them.",
}, []string{"outcome"})

// InitializeCounters exports each series at 0, so that rate() sees its first increment.
func InitializeCounters() {
	claimsTotal.WithLabelValues("published")
	claimsTotal.WithLabelValues("failed")
}

// logClaims counts and logs the claims of one POST, in one line.
func logClaims(body []byte, err error) {
	ids, claimCount := wire.ExtractClaimIDs(body)
	if err != nil {
		claimsTotal.WithLabelValues("failed").Add(float64(claimCount))
		slog.Warn("failed to publish claims; the sweeper will commit them", "error", err, "orders", ids)
		return
	}
	claimsTotal.WithLabelValues("published").Add(float64(claimCount))
	slog.Info("claims published", "orders", ids)
}
