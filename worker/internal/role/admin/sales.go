package admin

import (
	"context"
	"slices"
	"strings"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/salefile"
	"seckill/worker/internal/storage/mysqlstore"
)

const planRoute = "/v1/sales/{sale}/plan"

func (a *api) registerSaleRoutes(routes *router.Router) {
	routes.POST(planRoute, handleJSON(a.planSale))
	routes.GET("/v1/sales", handleJSON(a.listSales))
	routes.GET("/v1/sales/{sale}", handleJSON(a.getSale))
	routes.PUT("/v1/sales/{sale}", httpserver.AdaptHandler(a.putSale))
}

func newSaleView(currentSale *sale.Sale, err error) (adminapi.Sale, error) {
	if err != nil {
		return adminapi.Sale{}, err
	}
	return adminapi.NewSaleView(currentSale), nil
}

func (a *api) listSales(ctx context.Context, _ *fasthttp.RequestCtx) (adminapi.SaleList, error) {
	list := adminapi.SaleList{Sales: []adminapi.Sale{}}
	summaries, err := a.database.Sales.ListSales(ctx)
	if err != nil {
		return list, err
	}
	for _, summary := range slices.Backward(summaries) {
		view, err := newSaleView(a.database.Sales.GetSale(ctx, summary.ID))
		if sale.IsNotFound(err) {
			continue
		} else if err != nil {
			return list, err
		}
		list.Sales = append(list.Sales, view)
	}
	return list, nil
}

// buildSaleResponse returns the response body for a sale, and sets its ETag.
func buildSaleResponse(httpCtx *fasthttp.RequestCtx, currentSale *sale.Sale, err error) (adminapi.Sale, error) {
	if err == nil {
		httpCtx.Response.Header.Set("ETag", currentSale.ComputeETag())
	}
	return newSaleView(currentSale, err)
}

func (a *api) getSale(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.Sale, error) {
	currentSale, err := a.database.Sales.GetSale(ctx, getPathParam(httpCtx, "sale"))
	return buildSaleResponse(httpCtx, currentSale, err)
}

func readDocumentRequest(c *fasthttp.RequestCtx) (*sale.Document, mysqlstore.PutOptions, error) {
	params := readQuery(c, "keep_added_stock")
	options := mysqlstore.PutOptions{Precondition: readPrecondition(c), KeepAddedStock: params.getFlag("keep_added_stock")}
	if params.getError() != nil {
		return nil, options, params.getError()
	}
	_, doc, err := salefile.ParseSale(c.PostBody(), getPathParam(c, "sale"))
	return doc, options, err
}

func (a *api) planSale(ctx context.Context, httpCtx *fasthttp.RequestCtx) (sale.Plan, error) {
	doc, options, err := readDocumentRequest(httpCtx)
	if err != nil {
		return sale.Plan{}, err
	}
	return a.database.Sales.PlanPut(ctx, getPathParam(httpCtx, "sale"), doc, options)
}

func (a *api) putSale(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
	doc, options, err := readDocumentRequest(httpCtx)
	if err != nil {
		return err
	}
	// Only a specific entity tag shows that the caller has seen the added stock.
	tags := options.Precondition.Match
	options.KeepAddedStock = options.KeepAddedStock || len(tags) == 0 || slices.Contains(tags, sale.AnyETag)
	currentSale, plan, err := a.orderService.PutSale(ctx, getPathParam(httpCtx, "sale"), doc, options)
	view, err := buildSaleResponse(httpCtx, currentSale, err)
	if err != nil {
		return err
	}
	if !plan.Created {
		httpCtx.SetUserValue(actionDetailKey{}, listChangedFields(plan.Changes))
		setChangedHeader(httpCtx, len(plan.Changes) > 0)
	}
	httpserver.WriteJSON(httpCtx, getPutStatus(plan.Created), view)
	return nil
}

// listChangedFields names the top-level fields of changes, sorted and separated by commas.
func listChangedFields(changes []sale.FieldChange) string {
	names := make([]string, len(changes))
	for i, change := range changes {
		names[i], _, _ = strings.Cut(change.Field, "[")
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}
