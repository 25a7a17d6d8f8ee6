package admin

import (
	"context"
	"fmt"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/money"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/salefile"
)

func (a *api) registerCouponRoutes(routes *router.Router) {
	routes.GET("/v1/sales/{sale}/coupons", handleJSON(a.listCoupons))
	routes.GET("/v1/sales/{sale}/coupons/{code}", handleJSON(a.getCoupon))
	routes.PUT("/v1/sales/{sale}/coupons/{code}", httpserver.AdaptHandler(a.putCoupon))
	routes.DELETE("/v1/sales/{sale}/coupons/{code}", httpserver.AdaptHandler(a.deleteCoupon))
}

func getCouponCode(httpCtx *fasthttp.RequestCtx) string {
	return sale.NormalizeCouponCode(getPathParam(httpCtx, "code"))
}

func newCouponView(coupon sale.Coupon, currency money.Currency) adminapi.Coupon {
	return adminapi.Coupon{CouponTerms: coupon.ToTerms(currency), Used: coupon.Used}
}

func (a *api) listCoupons(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.CouponPage, error) {
	params := readQuery(httpCtx, "after", "limit")
	limit, afterCode := params.getLimit(), sale.NormalizeCouponCode(params.getText("after"))
	page := adminapi.CouponPage{Coupons: []adminapi.Coupon{}, Next: afterCode}
	if err := params.getError(); err != nil {
		return page, err
	}
	coupons, currency, err := a.database.Coupons.ListCoupons(ctx, getPathParam(httpCtx, "sale"), page.Next, limit)
	for _, coupon := range coupons {
		page.Coupons, page.Next = append(page.Coupons, newCouponView(coupon, currency)), coupon.Code
	}
	return page, err
}

func (a *api) getCoupon(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.Coupon, error) {
	coupon, currency, err := a.database.Coupons.GetCoupon(ctx, getPathParam(httpCtx, "sale"), getCouponCode(httpCtx))
	if err == nil {
		httpCtx.Response.Header.Set("ETag", coupon.ComputeETag())
	}
	return newCouponView(coupon, currency), err
}

func (a *api) putCoupon(ctx context.Context, c *fasthttp.RequestCtx) error {
	body := adminapi.Coupon{Code: getCouponCode(c)}
	if err := salefile.DecodeStruct(c.PostBody(), &body); err != nil {
		return err
	}
	if sale.NormalizeCouponCode(body.Code) != getCouponCode(c) {
		return newValidationError("code", fmt.Sprintf("is %.80q, but the URL path has %.80q", body.Code, getCouponCode(c)))
	}
	result, err := a.orderService.PutCoupon(ctx, getPathParam(c, "sale"), body.CouponTerms, readPrecondition(c))
	if err != nil {
		return err
	}
	setChangedHeader(c, result.Changed)
	c.Response.Header.Set("ETag", result.Coupon.ComputeETag())
	httpserver.WriteJSON(c, getPutStatus(result.Created), newCouponView(result.Coupon, result.Currency))
	return nil
}

func (a *api) deleteCoupon(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
	didExist, err := a.orderService.DeleteCoupon(ctx, getPathParam(httpCtx, "sale"), getCouponCode(httpCtx))
	if err != nil {
		return err
	}
	setChangedHeader(httpCtx, didExist)
	httpCtx.SetStatusCode(fasthttp.StatusNoContent)
	return nil
}
