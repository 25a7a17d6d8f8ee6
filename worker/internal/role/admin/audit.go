package admin

import (
	"context"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
)

func (a *api) registerAuditRoutes(routes *router.Router) {
	routes.GET("/v1/sales/{sale}/audit", handleJSON(a.auditSale))
	routes.POST("/v1/sales/{sale}/repair", handleJSON(a.repairSale))
	routes.GET("/v1/restores", handleJSON(a.listRestores))
	routes.GET("/v1/restores/{sale}/orders", handleJSON(a.listLostOrders))
	routes.DELETE("/v1/restores/{sale}", httpserver.AdaptHandler(a.discardRestore))
}

func (a *api) auditSale(ctx context.Context, httpCtx *fasthttp.RequestCtx) (*sale.Audit, error) {
	return a.orderService.AuditSale(ctx, getPathParam(httpCtx, "sale"))
}

func (a *api) repairSale(ctx context.Context, httpCtx *fasthttp.RequestCtx) (*sale.Audit, error) {
	if err := a.orderService.RepairProjection(ctx, getPathParam(httpCtx, "sale")); err != nil {
		return nil, err
	}
	return a.auditSale(ctx, httpCtx)
}
