package intake

import (
	"context"
	"strings"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/wire"
)

// writeTimeout is shorter than the edge's response timeout, so that a slow transaction returns "unavailable" and does
// not open the edge's circuit breaker for this intake.
const writeTimeout = 2500 * time.Millisecond

// registerLedgerRoutes adds the routes that use the ledger directly: cancellation, coupons, the published draw, and the
// fallbacks for the status, results and reserve scripts when the sale is not available in Redis.
func (in *intake) registerLedgerRoutes(routes *router.Router) {
	routes.GET("/v1/sales/{sale}/status", httpserver.AdaptHandler(in.getStatus))
	routes.GET("/v1/sales/{sale}/draw", httpserver.AdaptHandler(in.getDrawPart))
	routes.POST("/v1/sales/{sale}/results", httpserver.AdaptHandler(in.getResults))
	routes.POST("/v1/sales/{sale}/sell", httpserver.AdaptHandler(in.sellFromLedger))
	routes.POST("/v1/sales/{sale}/coupons/check", httpserver.AdaptHandler(in.checkCoupon))
	routes.POST("/v1/sales/{sale}/coupons/compare", httpserver.AdaptHandler(in.compareCoupon))
	routes.POST("/v1/sales/{sale}/cancel", httpserver.AdaptHandler(in.cancelOrder))
}

func (in *intake) getStatus(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	currentSale, err := in.Database.Sales.GetSale(ctx, getSaleID(httpCtx))
	if err != nil {
		return err
	}
	status, err := wire.NewStatus(currentSale)
	if err != nil {
		return err
	}
	response := map[string]any{"status": status, "now_ms": currentSale.Clock.UnixMilli()}
	httpserver.WriteJSON(httpCtx, fasthttp.StatusOK, response)
	return nil
}

func (in *intake) getResults(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
	var request struct {
		Buyers []string `json:"buyers"`
	}
	if err := httpserver.DecodeBody(httpCtx, &request); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	currentSale, err := in.Database.Sales.GetSale(ctx, getSaleID(httpCtx))
	if err != nil {
		return err
	}
	orders, err := in.Database.Orders.ListOrdersByBuyers(ctx, currentSale.ID, request.Buyers)
	if err != nil {
		return err
	}
	entries, writer := map[string][]string{}, wire.NewEntryWriter(currentSale)
	for i := range orders {
		entries[orders[i].Buyer] = append(entries[orders[i].Buyer], writer.FormatEntry(&orders[i]))
	}
	records := make([]any, len(request.Buyers))
	for i, buyer := range request.Buyers {
		records[i] = false
		if entries[buyer] != nil {
			records[i] = strings.Join(entries[buyer], ";")
		}
	}
	httpserver.WriteJSON(httpCtx, fasthttp.StatusOK, map[string]any{"records": records})
	return nil
}

func (in *intake) sellFromLedger(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
	var request struct {
		ID             sale.OrderID `json:"id"`
		Buyer          string       `json:"buyer"`
		Item           string       `json:"item"`
		Quantity       int          `json:"quantity"`
		Coupon         string       `json:"coupon"`
		CouponOptional bool         `json:"coupon_optional"`
		MayBeQueued    bool         `json:"may_be_queued"`
	}
	if err := httpserver.DecodeBody(httpCtx, &request); err != nil {
		return err
	}
	claim, err := wire.ParseSelection(request.Item, request.Quantity)
	claim.ID, claim.Buyer = request.ID, request.Buyer
	claim.Coupon, claim.CouponOptional = request.Coupon, request.CouponOptional
	if err != nil || !claim.IsValid() {
		return sale.ValidationError{{Field: "body", Message: "is not a valid claim"}}
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	currentSale, order, err := in.orderService.ReserveWithoutRedis(ctx, getSaleID(httpCtx), claim, request.MayBeQueued)
	if err != nil {
		return err
	}
	writeEntry(httpCtx, currentSale, order)
	return nil
}

func (in *intake) cancelOrder(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
	var request struct {
		ID    sale.OrderID `json:"id"`
		Buyer string       `json:"buyer"`
	}
	if err := httpserver.DecodeBody(httpCtx, &request); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	currentSale, order, err := in.orderService.WithdrawOrder(ctx, getSaleID(httpCtx), request.Buyer, request.ID)
	if err != nil {
		return err
	}
	writeEntry(httpCtx, currentSale, order)
	return nil
}

func writeEntry(httpCtx *fasthttp.RequestCtx, currentSale *sale.Sale, order *sale.Order) {
	entry := wire.NewEntryWriter(currentSale).FormatEntry(order)
	httpserver.WriteJSON(httpCtx, fasthttp.StatusOK, map[string]string{"entry": entry})
}
