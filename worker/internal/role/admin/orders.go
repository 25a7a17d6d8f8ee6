package admin

import (
	"context"
	"fmt"
	"strings"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/salefile"
	"seckill/worker/internal/service/orders"
)

func (a *api) registerOrderRoutes(routes *router.Router) {
	routes.GET("/v1/orders/{id}", newOrderHandler(a.getOrder))
	routes.POST("/v1/orders/{id}/pay", newOrderHandler(a.payOrder))
	routes.POST("/v1/orders/{id}/cancel", newOrderHandler(a.cancelOrder))
	routes.POST("/v1/orders/{id}/refunds", newOrderHandler(a.refundOrder))
	routes.POST("/v1/orders/{id}/extend", newOrderHandler(a.extendOrder))
}

type orderHandler func(context.Context, *fasthttp.RequestCtx, sale.OrderID) (sale.OrderView, error)

func newOrderHandler(handler orderHandler) fasthttp.RequestHandler {
	return handleJSON(func(ctx context.Context, httpCtx *fasthttp.RequestCtx) (sale.OrderView, error) {
		id, err := sale.ParseOrderID(sale.NormalizeText(getPathParam(httpCtx, "id")))
		if err != nil {
			return sale.OrderView{}, sale.NewError(sale.NotFound, "%v", err)
		}
		return handler(ctx, httpCtx, id)
	})
}

func (a *api) getOrder(ctx context.Context, _ *fasthttp.RequestCtx, id sale.OrderID) (sale.OrderView, error) {
	return a.orderService.GetOrder(ctx, id)
}

func (a *api) payOrder(ctx context.Context, httpCtx *fasthttp.RequestCtx, id sale.OrderID) (sale.OrderView, error) {
	var body adminapi.Payment
	if err := httpserver.DecodeBody(httpCtx, &body); err != nil {
		return sale.OrderView{}, err
	}
	result, err := a.orderService.PayOrder(ctx, id, getIdempotencyKey(httpCtx), body.Reference)
	return buildOrderResponse(httpCtx, result, err)
}

func (a *api) cancelOrder(ctx context.Context, httpCtx *fasthttp.RequestCtx, id sale.OrderID) (sale.OrderView, error) {
	var body adminapi.Cancellation
	if err := httpserver.DecodeBody(httpCtx, &body); err != nil {
		return sale.OrderView{}, err
	}
	result, err := a.orderService.CancelOrder(ctx, id, getIdempotencyKey(httpCtx), body.Refund)
	return buildOrderResponse(httpCtx, result, err)
}

func (a *api) refundOrder(ctx context.Context, httpCtx *fasthttp.RequestCtx, id sale.OrderID) (sale.OrderView, error) {
	var body adminapi.Refund
	if err := httpserver.DecodeBody(httpCtx, &body); err != nil {
		return sale.OrderView{}, err
	}
	refund := body.ToDomain()
	result, err := a.orderService.RefundOrder(ctx, id, getIdempotencyKey(httpCtx), refund)
	if err == nil {
		httpCtx.SetUserValue(actionDetailKey{}, formatRefundedUnits(refund))
	}
	return buildOrderResponse(httpCtx, result, err)
}

func formatRefundedUnits(refund sale.Refund) string {
	parts := make([]string, len(refund.LineItems))
	for i, lineItem := range refund.LineItems {
		parts[i] = fmt.Sprintf("%s: %d", lineItem.Item, lineItem.Quantity)
	}
	return strings.Join(parts, ", ")
}

func (a *api) extendOrder(ctx context.Context, httpCtx *fasthttp.RequestCtx, id sale.OrderID) (sale.OrderView, error) {
	var body adminapi.Extension
	if err := salefile.DecodeStruct(httpCtx.PostBody(), &body); err != nil {
		return sale.OrderView{}, err
	}
	result, err := a.orderService.ExtendHold(ctx, id, getIdempotencyKey(httpCtx), body.ExpiresAt)
	return buildOrderResponse(httpCtx, result, err)
}

func buildOrderResponse(httpCtx *fasthttp.RequestCtx, result orders.CommandResult, err error) (sale.OrderView, error) {
	setChangedHeader(httpCtx, err != nil || result.Changed)
	return result.Order, err
}
