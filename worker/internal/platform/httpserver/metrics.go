package httpserver

import (
	"strconv"
	"time"

	"github.com/fasthttp/router"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttpadaptor"
)

var requestDurationSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
	Name:    "seckill_http_request_seconds",
	Help:    "Request duration in seconds. route is empty if no route matched.",
	Buckets: prometheus.DefBuckets,
}, []string{"route", "status"})

// serveMetrics uses ContinueOnError, so that it serves the remaining metrics while a dependency is unavailable.
var serveMetrics = fasthttpadaptor.NewFastHTTPHandler(
	promhttp.HandlerFor(prometheus.DefaultGatherer, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))

func measureRequests(nextHandler fasthttp.RequestHandler) fasthttp.RequestHandler {
	return func(httpCtx *fasthttp.RequestCtx) {
		nextHandler(httpCtx)
		route, isMatched := httpCtx.UserValue(router.MatchedRoutePathParam).(string)
		if isMatched {
			route = string(httpCtx.Method()) + " " + route
		}
		status := strconv.Itoa(httpCtx.Response.StatusCode())
		requestDurationSeconds.WithLabelValues(route, status).Observe(time.Since(httpCtx.Time()).Seconds())
	}
}
