package admin

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

func (a *api) registerFeedRoutes(routes *router.Router) {
	routes.GET("/v1/sales/{sale}/orders", handleJSON(a.getFeed))
	routes.GET("/v1/sales/{sale}/buyers", handleJSON(a.searchBuyers))
}

func (a *api) getFeed(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.OrderPage, error) {
	params := readQuery(httpCtx, "after", "limit", "buyer")
	saleID, buyer := getPathParam(httpCtx, "sale"), params.getText("buyer")
	afterVersion, limit := params.getInteger("after", 0, 0, math.MaxInt64), params.getLimit()
	if params.args.Has("buyer") && !sale.IsValidBuyer(buyer) {
		params.addError("buyer", "must be text of 1 to %d bytes", sale.MaxBuyerBytes)
	} else if strings.Contains("&"+string(httpCtx.URI().QueryString()), "&buyer=+") {
		params.addError("buyer",
			"starts with a +, which stands for a space in a query; write %%2B for a plus, or %%20 for a space")
	}
	feed := adminapi.OrderPage{Orders: []sale.OrderView{}, Next: afterVersion}
	if err := params.getError(); err != nil {
		return feed, err
	}
	orders, err := a.listChanges(ctx, saleID, buyer, afterVersion, limit)
	if err != nil {
		return feed, err
	}
	// The sale is read after the orders, because its currency can change until the first order exists.
	currentSale, err := a.database.Sales.GetSale(ctx, saleID)
	if err != nil {
		return feed, err
	}
	newView := currentSale.NewOrderViewMapper()
	for i := range orders {
		feed.Orders, feed.Next = append(feed.Orders, newView(&orders[i])), orders[i].Version
	}
	return feed, nil
}

func (a *api) listChanges(
	ctx context.Context, saleID, buyer string, afterVersion int64, limit int,
) ([]sale.Order, error) {
	if buyer == "" {
		return a.database.Orders.ListChanges(ctx, saleID, afterVersion, limit)
	}
	orders, err := a.database.Orders.ListBuyerOrders(ctx, saleID, buyer)
	orders = slices.DeleteFunc(orders, func(order sale.Order) bool { return order.Version <= afterVersion })
	return orders[:min(len(orders), limit)], err
}
