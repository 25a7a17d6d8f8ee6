package admin

import (
	"context"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/adminapi"
)

func (a *api) registerDrawRoutes(routes *router.Router) {
	routes.POST("/v1/sales/{sale}/draw", handleJSON(a.supplyDrawValue))
}

func (a *api) supplyDrawValue(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.Sale, error) {
	var body adminapi.DrawValue
	if err := httpserver.DecodeBody(httpCtx, &body); err != nil {
		return adminapi.Sale{}, err
	}
	return a.editSale(ctx, httpCtx, func(aggregate *sale.Aggregate) error { return aggregate.SupplyDrawValue(body.Value) })
}
