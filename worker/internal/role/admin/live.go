package admin

import (
	"context"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/service/history"
)

// If Redis does not respond within liveRedisTimeout, the response contains only MySQL's data.
const liveRedisTimeout = 500 * time.Millisecond

func (a *api) registerLiveRoutes(routes *router.Router) {
	routes.GET("/v1/sales/{sale}/live", handleJSON(a.getLiveStats))
	routes.GET("/v1/sales/{sale}/history", handleJSON(a.getHistory))
}

func (a *api) getHistory(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.History, error) {
	params := readQuery(httpCtx, "from", "step", "item", "quota")
	fromSecond := params.getInteger("from", 0, 0, maxUnixSeconds)
	step := params.getInteger("step", 1, 1, int64(history.Retention.Seconds()))
	scope := history.Scope{ItemID: params.getText("item"), QuotaID: params.getText("quota")}
	if scope.ItemID != "" && scope.QuotaID != "" {
		params.addError("quota", "cannot be combined with item")
	}
	if err := params.getError(); err != nil {
		return adminapi.History{}, err
	}
	currentSale, err := a.database.Sales.GetSale(ctx, getPathParam(httpCtx, "sale"))
	if err != nil {
		return adminapi.History{}, err
	}
	if scope.QuotaID != "" && currentSale.NewInventory().FindQuota(sale.NewSharedQuotaKey(scope.QuotaID)) == nil {
		return adminapi.History{}, sale.NewError(sale.NotFound, "sale %s has no quota %.80q", currentSale.ID, scope.QuotaID)
	}
	if scope.ItemID != "" && currentSale.FindItem(scope.ItemID) == nil {
		return adminapi.History{}, sale.NewError(sale.NotFound, "sale %s has no item %.80q", currentSale.ID, scope.ItemID)
	}
	return adminapi.History{Step: step, Points: a.historyRecorder.GetPoints(currentSale.ID, scope, fromSecond, step)}, nil
}

func (a *api) getLiveStats(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.LiveStats, error) {
	currentSale, err := a.database.Sales.GetSale(ctx, getPathParam(httpCtx, "sale"))
	if err != nil {
		return adminapi.LiveStats{}, err
	}
	stats := adminapi.LiveStats{Now: currentSale.Clock, Sale: adminapi.NewSaleView(currentSale)}
	if !currentSale.Archived {
		stats.Redis = a.getLiveRedisStats(ctx, currentSale.ID, currentSale.Version)
	}
	return stats, nil
}

func (a *api) getLiveRedisStats(ctx context.Context, saleID string, version int64) *adminapi.RedisStats {
	ctx, cancel := context.WithTimeout(ctx, liveRedisTimeout)
	defer cancel()
	snapshot, err := a.redisStore.GetCounters(ctx, saleID)
	if err != nil {
		return nil
	}
	view := &adminapi.RedisStats{
		Ready: snapshot.Ready, ProjectionLag: max(0, version-snapshot.Cursor),
		Backlog: snapshot.Backlog, BacklogAgeMillis: snapshot.OldestMillis, Queued: map[string]int{},
	}
	for key, counts := range snapshot.Items {
		if counts.Queued > 0 {
			view.Queued[string(key)] = counts.Queued
		}
	}
	return view
}
