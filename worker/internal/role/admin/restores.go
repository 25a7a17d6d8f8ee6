package admin

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

var openRestoresGauge = prometheus.NewDesc("seckill_open_restores",
	"Sales whose ledger was found to be older than Redis, and that no operator has resumed.", nil, nil)

func (d deploymentCollector) collectRestores(ctx context.Context, setGauge gaugeSetter) error {
	restores, err := d.database.Restores.ListRestores(ctx)
	if err != nil {
		return err
	}
	openCount := 0
	for _, restore := range restores {
		if restore.Open {
			openCount++
		}
	}
	setGauge(openRestoresGauge, float64(openCount))
	return nil
}

func (a *api) listRestores(ctx context.Context, _ *fasthttp.RequestCtx) (adminapi.RestoreList, error) {
	restores, err := a.database.Restores.ListRestores(ctx)
	for i := 0; i < len(restores) && err == nil; i++ {
		err = a.database.Restores.CountLostOrders(ctx, &restores[i])
	}
	return adminapi.RestoreList{Restores: restores}, err
}

func (a *api) listLostOrders(ctx context.Context, c *fasthttp.RequestCtx) (page adminapi.LostOrderPage, err error) {
	params := readQuery(c, "after", "limit")
	saleID, limit := getPathParam(c, "sale"), params.getLimit()
	var afterID sale.OrderID
	if params.args.Has("after") {
		afterID, err = sale.ParseOrderID(params.getText("after"))
	}
	if err != nil {
		params.addError("after", "%v", err)
	}
	if err := params.getError(); err != nil {
		return page, err
	}
	if _, err := a.database.Restores.GetRestore(ctx, saleID); err != nil {
		return page, err
	}
	page.Orders, err = a.database.Restores.ListLostOrders(ctx, saleID, afterID, limit+1)
	if len(page.Orders) > limit {
		page.Orders, page.Next = page.Orders[:limit], page.Orders[limit-1].ID
	}
	return page, err
}

func (a *api) discardRestore(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
	if err := a.orderService.DiscardMissingSale(ctx, getPathParam(httpCtx, "sale")); err != nil {
		return err
	}
	httpCtx.SetStatusCode(fasthttp.StatusNoContent)
	return nil
}
