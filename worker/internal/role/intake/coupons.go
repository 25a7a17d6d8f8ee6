package intake

import (
	"context"

	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
)

// couponCheck is the public result of a coupon check.
type couponCheck struct {
	Valid       bool        `json:"valid"`
	Code        string      `json:"code,omitempty"`
	AmountOff   string      `json:"amount_off,omitempty"`
	PercentOff  string      `json:"percent_off,omitempty"`
	CouponError sale.Reason `json:"coupon_error,omitempty"`
}

// checkCoupon reports whether a new order could use a code now.
func (in *intake) checkCoupon(ctx context.Context, c *fasthttp.RequestCtx) error {
	var request struct {
		Coupon string `json:"coupon"`
	}
	err := httpserver.DecodeBody(c, &request)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	// An unknown code leaves the zero Coupon, which is inactive.
	coupon, currency, err := in.Database.Coupons.GetCoupon(ctx, getSaleID(c), sale.NormalizeCouponCode(request.Coupon))
	if err != nil && !sale.IsNotFound(err) {
		return err
	}
	result := couponCheck{CouponError: coupon.CheckUsable()}
	if result.CouponError == "" {
		terms := coupon.ToTerms(currency)
		result = couponCheck{Valid: true, Code: terms.Code, AmountOff: terms.AmountOff, PercentOff: terms.PercentOff}
	}
	httpserver.WriteJSON(c, fasthttp.StatusOK, result)
	return nil
}

// compareCoupon reports whether an order was placed with a code. The edge cannot normalise codes, and Redis's records
// do not hold them.
func (in *intake) compareCoupon(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
	var request struct {
		ID     sale.OrderID `json:"id"`
		Coupon string       `json:"coupon"`
	}
	err := httpserver.DecodeBody(httpCtx, &request)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	code, err := in.orderService.GetCouponCode(ctx, getSaleID(httpCtx), request.ID)
	if err == nil {
		isSame := code == sale.NormalizeCouponCode(request.Coupon)
		httpserver.WriteJSON(httpCtx, fasthttp.StatusOK, map[string]bool{"is_same": isSame})
	}
	return err
}
