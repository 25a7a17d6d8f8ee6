package admin

import (
	"context"
	"log/slog"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/salefile"
	"seckill/worker/internal/storage/mysqlstore"
)

func (a *api) registerControlRoutes(routes *router.Router) {
	routes.POST("/v1/sales/{sale}/pause", a.newControlHandler((*sale.Aggregate).PauseSale))
	routes.POST("/v1/sales/{sale}/resume", a.newControlHandler((*sale.Aggregate).ResumeSale))
	routes.POST("/v1/sales/{sale}/close", a.newControlHandler((*sale.Aggregate).CloseSale))
	routes.POST("/v1/sales/{sale}/notice", handleJSON(a.postNotice))
	routes.POST("/v1/sales/{sale}/extend", handleJSON(a.extendHolds))
	routes.DELETE("/v1/sales/{sale}/extend", a.newControlHandler((*sale.Aggregate).ClearExtension))
	routes.POST("/v1/sales/{sale}/items/{item}/stock", handleJSON(a.addItemStock))
	routes.POST("/v1/sales/{sale}/quotas/{quota}/stock", handleJSON(a.addQuotaStock))
}

func (a *api) editSale(
	ctx context.Context, httpCtx *fasthttp.RequestCtx, applyEdit func(*sale.Aggregate) error,
) (adminapi.Sale, error) {
	changes, err := a.orderService.EditSaleOnce(ctx, getPathParam(httpCtx, "sale"), getIdempotencyKey(httpCtx), applyEdit)
	return buildEditResponse(httpCtx, changes, err)
}

func buildEditResponse(httpCtx *fasthttp.RequestCtx, changes sale.Changes, err error) (adminapi.Sale, error) {
	setChangedHeader(httpCtx, err != nil || changes.IsEdited)
	return buildSaleResponse(httpCtx, changes.Sale, err)
}

func (a *api) newControlHandler(applyEdit func(*sale.Aggregate) error) fasthttp.RequestHandler {
	return handleJSON(func(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.Sale, error) {
		return a.editSale(ctx, httpCtx, applyEdit)
	})
}

func (a *api) postNotice(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.Sale, error) {
	var body adminapi.Notice
	if err := httpserver.DecodeBody(httpCtx, &body); err != nil {
		return adminapi.Sale{}, err
	}
	return a.editSale(ctx, httpCtx, func(aggregate *sale.Aggregate) error { return aggregate.SetNotice(body.Text) })
}

func (a *api) extendHolds(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.Sale, error) {
	var body adminapi.Extension
	if err := salefile.DecodeStruct(httpCtx.PostBody(), &body); err != nil {
		return adminapi.Sale{}, err
	}
	return a.editSale(ctx, httpCtx, func(aggregate *sale.Aggregate) error { return aggregate.ExtendHolds(body.ExpiresAt) })
}

func (a *api) addItemStock(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.Sale, error) {
	return a.addStock(ctx, httpCtx, "item", sale.QuotaKey(getPathParam(httpCtx, "item")))
}

func (a *api) addQuotaStock(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.Sale, error) {
	return a.addStock(ctx, httpCtx, "quota", sale.NewSharedQuotaKey(getPathParam(httpCtx, "quota")))
}

// addStock adds to the quota with this key, which was built from the path parameter idParam.
func (a *api) addStock(
	ctx context.Context, httpCtx *fasthttp.RequestCtx, idParam string, key sale.QuotaKey,
) (adminapi.Sale, error) {
	// Without this check, the item "@sat" would have the key of the shared quota "sat".
	if id := getPathParam(httpCtx, idParam); sale.ValidateID(id) != nil {
		return adminapi.Sale{}, sale.NewError(sale.NotFound, "the sale has no %s %.80q", idParam, id)
	}
	var body adminapi.Restock
	if err := httpserver.DecodeBody(httpCtx, &body); err != nil {
		return adminapi.Sale{}, err
	}
	saleID := getPathParam(httpCtx, "sale")
	httpCtx.SetUserValue(actionRestockKey{}, mysqlstore.Restock{Quota: key, Units: body.Add})
	changes, err := a.orderService.AddStock(ctx, saleID, getIdempotencyKey(httpCtx), key, body.Add)
	// Without an Idempotency-Key, this is the only request that is not safe to retry.
	if err != nil && !httpserver.IsDomainError(err) && getIdempotencyKey(httpCtx) == nil {
		slog.Error("adding stock has an unknown outcome", "sale", saleID, "error", err)
		err = sale.NewError(sale.Unavailable, "MySQL is unavailable, and the stock may or may not have been added; "+
			"read the sale before you repeat this, and send an Idempotency-Key")
	}
	return buildEditResponse(httpCtx, changes, err)
}
