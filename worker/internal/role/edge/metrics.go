package edge

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"seckill/lua"
	"seckill/worker/internal/protocol/intakeapi"
)

var requestsTotal = prometheus.NewCounterVec(prometheus.CounterOpts{
	Name: "seckill_edge_requests_total",
	Help: "Requests that this edge has handled. The label sale is empty for an unknown sale.",
}, []string{"sale", "request", "outcome"})

// commonOutcomes are possible for every request type.
var commonOutcomes = []string{"ok", "not_found", "method_not_allowed", "overloaded", "unavailable"}

// outcomesByRequest lists the additional outcomes of each request type on a sale, by its name in the Lua router.
var outcomesByRequest = map[string][]string{
	"buy": {
		"queued", "held", "invalid_request", "unauthenticated", "blocked", "not_invited", "captcha_required",
		"not_open", "paused", "closed", "all_held", "sold_out", "insufficient_stock", "limit_reached", "conflict",
		"requirement_not_met", "rate_limited",
	},
	"result":  {"unauthenticated", "rate_limited"},
	"cancel":  {"unauthenticated", "rate_limited", "conflict"},
	"captcha": {"invalid_request", "unauthenticated", "blocked", "not_invited", "captcha_required", "rate_limited"},
	"coupon":  {"invalid_request", "unauthenticated", "blocked", "not_invited", "rate_limited"},
	"status":  nil, "draw": nil, "page": nil,
}

// outcomesWithoutSale is outcomesByRequest for the requests that name no sale.
var outcomesWithoutSale = map[string][]string{"asset": nil, "time": nil, "other": {"invalid_request", "too_large"}}

// createSeries exports counters at 0. Prometheus's rate and increase miss a series' first value, which in a flash
// sale is most of the traffic.
func createSeries(saleID string, outcomes map[string][]string) {
	for request, specificOutcomes := range outcomes {
		for _, outcome := range slices.Concat(commonOutcomes, specificOutcomes) {
			requestsTotal.WithLabelValues(saleID, request, outcome)
		}
	}
}

func updateSaleSeries(changes []saleChange) {
	for _, change := range changes {
		if change.Deleted {
			requestsTotal.DeletePartialMatch(prometheus.Labels{"sale": change.ID})
		} else {
			createSeries(change.ID, outcomesByRequest)
		}
	}
}

func countRequests(counts []intakeapi.RequestCount) {
	for _, count := range counts {
		requestsTotal.WithLabelValues(count.Sale, count.Request, count.Outcome).Add(float64(count.Requests))
	}
}

var (
	workersGauge = prometheus.NewDesc("seckill_edge_workers",
		"nginx workers that have sent a recent status report.", nil, nil)
	capacityGauge = prometheus.NewDesc("seckill_edge_capacity",
		"Maximum downstream requests per second; lower during a warm-up.", nil, nil)
	loadGauge = prometheus.NewDesc("seckill_edge_load",
		"Requests in the last second that could not be served from memory.", nil, nil)
	tierGauge = prometheus.NewDesc("seckill_edge_tier",
		"Load shedding tier: 0 normal, 1 slowed, 2 essential, 3 overloaded.", nil, nil)
	breakerGauge = prometheus.NewDesc("seckill_edge_breaker_open",
		"1 for each server whose circuit breaker is open.", []string{"server"}, nil)
	proxyGauge = prometheus.NewDesc("seckill_edge_untrusted_proxy",
		"1 if an untrusted peer has sent X-Forwarded-For in the last 5 minutes.", nil, nil)
	delayGauge = prometheus.NewDesc("seckill_edge_queue_delay_seconds",
		"The maximum standing queueing delay of any sale; 0 if there is no standing queue.", nil, nil)
)

// Describe sends no descriptors, which registers an unchecked collector: its set of series may change.
func (s *workerStats) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (s *workerStats) Collect(metrics chan<- prometheus.Metric) {
	requestsTotal.Collect(metrics)
	edge := s.getSummary()
	for desc, value := range map[*prometheus.Desc]int64{
		workersGauge: int64(edge.WorkerCount), capacityGauge: edge.Capacity, loadGauge: edge.Load,
		tierGauge: int64(slices.Index(lua.Tiers, edge.Tier)), proxyGauge: int64(min(len(edge.UntrustedProxy), 1)),
	} {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value))
	}
	metrics <- prometheus.MustNewConstMetric(delayGauge, prometheus.GaugeValue, s.getMaxQueueDelaySeconds())
	for _, server := range edge.OpenBreakers {
		metrics <- prometheus.MustNewConstMetric(breakerGauge, prometheus.GaugeValue, 1, server)
	}
}
