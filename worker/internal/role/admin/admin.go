// Package admin serves the API through which a shop and its operators run sales.
package admin

import (
	"context"
	"net/url"
	"strings"
	"sync"

	"github.com/fasthttp/router"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/service/heartbeat"
	"seckill/worker/internal/service/history"
	"seckill/worker/internal/service/orders"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/redisstore"
)

// Config holds the role's settings.
type Config struct {
	Listen string
	Token  string
}

type api struct {
	adminToken      string
	database        *mysqlstore.Database
	redisStore      *redisstore.Store
	orderService    *orders.Service
	historyRecorder *history.Recorder
	exportSemaphore chan struct{}
	// importMutex limits memory use to that of one import file.
	importMutex sync.Mutex
}

// Run serves the admin API until ctx is cancelled. The role has its own MySQL connection pool, so admin requests do
// not compete with claim commits for connections.
func Run(ctx context.Context, config Config, database *mysqlstore.Database, redisStore *redisstore.Store) error {
	adminAPI := &api{
		adminToken:      config.Token,
		database:        database,
		redisStore:      redisStore,
		orderService:    orders.New(database, redisStore),
		historyRecorder: history.NewRecorder(database, redisStore),
		exportSemaphore: make(chan struct{}, maxConcurrentExports),
	}
	go adminAPI.historyRecorder.Run(ctx)
	checkReady := httpserver.CombineChecks(database.Ping, redisStore.Ping)
	stopHeartbeat := heartbeat.Start(heartbeat.Role{
		Name: "admin", CheckReady: checkReady, RecordReport: database.Monitoring.RecordReport,
	})
	defer stopHeartbeat()
	prometheus.MustRegister(deploymentCollector{adminAPI})
	defer adminAPI.startPaymentHeartbeat(ctx)()
	routes, handlers := httpserver.NewRouter(checkReady), router.New()
	for _, registerRoutes := range []func(*router.Router){
		adminAPI.registerSaleRoutes,
		adminAPI.registerControlRoutes,
		adminAPI.registerDrawRoutes,
		adminAPI.registerOrderRoutes,
		adminAPI.registerFeedRoutes,
		adminAPI.registerExportRoutes,
		adminAPI.registerCouponRoutes,
		adminAPI.registerListRoutes,
		adminAPI.registerAuditRoutes,
		adminAPI.registerRetentionRoutes,
		adminAPI.registerMonitoringRoutes,
		adminAPI.registerWebhookRoutes,
		adminAPI.registerLiveRoutes,
		adminAPI.registerReportRoutes,
		adminAPI.registerPreviewRoutes,
	} {
		registerRoutes(handlers)
	}
	for method, paths := range handlers.List() {
		for _, path := range paths {
			route := formatRoute(method, path)
			routes.Handle(method, path, rejectUnusedInput(route, adminAPI.handleIdempotencyKey(route, handlers.Handler)))
		}
	}
	handler := withConsole(httpserver.RequireBearerToken(config.Token, adminAPI.logActions(routes)))
	return httpserver.Serve(ctx, config.Listen, handler, allowImports(config.Token))
}

// formatRoute returns a route's key in the tables of this package. A presale's invitation routes share the entries of
// the sale's.
func formatRoute(method, path string) string {
	return method + " " + strings.Replace(path, "/presales/{presale}/invitations", "/invitations", 1)
}

// handleJSON adapts a handler that returns the JSON body of a 200 response.
func handleJSON[Body any](handler func(context.Context, *fasthttp.RequestCtx) (Body, error)) fasthttp.RequestHandler {
	return httpserver.AdaptHandler(func(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
		body, err := handler(ctx, httpCtx)
		if err == nil {
			httpserver.WriteJSON(httpCtx, fasthttp.StatusOK, body)
		}
		return err
	})
}

// getPathParam returns a decoded path parameter. One with an invalid escape is returned undecoded, and matches no ID.
func getPathParam(httpCtx *fasthttp.RequestCtx, name string) string {
	rawText := httpCtx.UserValue(name).(string)
	if decodedText, err := url.PathUnescape(rawText); err == nil {
		return decodedText
	}
	return rawText
}

// setChangedHeader sets Seckill-Changed: false on the response to a write that changed nothing.
func setChangedHeader(httpCtx *fasthttp.RequestCtx, isChanged bool) {
	if !isChanged {
		httpCtx.Response.Header.Set(adminapi.ChangedHeader, "false")
	}
}

func getPutStatus(isCreated bool) int {
	if isCreated {
		return fasthttp.StatusCreated
	}
	return fasthttp.StatusOK
}

func newValidationError(field, message string) error {
	return sale.ValidationError{{Field: field, Message: message}}
}
