package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/storage/mysqlstore"
)

// buyerErasureTimeout allows for a scan of lists with millions of entries.
const buyerErasureTimeout = time.Minute

func (a *api) registerRetentionRoutes(routes *router.Router) {
	routes.POST("/v1/buyers/erase", handleJSON(a.eraseBuyer))
	routes.POST("/v1/sales/{sale}/erase", handleJSON(a.eraseSale))
	routes.DELETE("/v1/sales/{sale}", httpserver.AdaptHandler(a.deleteSale))
}

// eraseBuyer reads the buyer ID from the request body, so that it does not appear in a proxy's access log.
func (a *api) eraseBuyer(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.BuyerErasure, error) {
	var body adminapi.ErasureRequest
	result := adminapi.BuyerErasure{Retained: []adminapi.RetainedReference{}}
	if err := httpserver.DecodeBody(httpCtx, &body); err != nil {
		return result, err
	}
	spellings := sale.ListBuyerSpellings(body.Buyer)
	if len(spellings) == 0 {
		return result, newValidationError("buyer", fmt.Sprintf("must be text of 1 to %d bytes", sale.MaxBuyerBytes))
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), buyerErasureTimeout)
	defer cancel()
	// A list stores both the canonical spelling of an ID and the spelling in which it was added.
	listedSpellings, err := a.database.Erasures.FindListedSpellings(ctx, spellings[len(spellings)-1])
	if err != nil {
		return result, err
	}
	sales, err := a.database.Sales.ListSales(ctx)
	if err != nil {
		return result, err
	}
	for _, buyer := range slices.Compact(slices.Sorted(slices.Values(append(spellings, listedSpellings...)))) {
		if err := a.eraseFromSales(ctx, sales, buyer, body.Force, &result); err != nil {
			return result, err
		}
		if err := a.eraseFromLists(ctx, buyer, body.Force, &result); err != nil {
			return result, err
		}
	}
	return result, nil
}

func (a *api) eraseFromSales(
	ctx context.Context, sales []mysqlstore.SaleSummary, buyer string, isForced bool, result *adminapi.BuyerErasure,
) error {
	for _, summary := range sales {
		switch erasure, err := a.orderService.EraseBuyer(ctx, summary, buyer, isForced); {
		case sale.IsNotFound(err):
		case err != nil:
			return err
		case erasure.Blocker != "":
			addRetainedReference(result, adminapi.RetainedReference{Sale: summary.ID, Reason: erasure.Blocker})
		default:
			result.Orders += erasure.OrderCount
			result.ListEntries += erasure.InvitationCount
		}
	}
	lostOrderCount, err := a.orderService.EraseBuyerInMissingSales(ctx, buyer)
	result.Orders += lostOrderCount
	return err
}

func (a *api) eraseFromLists(ctx context.Context, buyer string, isForced bool, result *adminapi.BuyerErasure) error {
	for _, list := range []accesslist.List{accesslist.AllowedBuyers, accesslist.BlockedBuyers} {
		isListed, err := a.database.Lists.IsListed(ctx, list, buyer)
		if err != nil {
			return err
		}
		if isListed && list == accesslist.BlockedBuyers && !isForced {
			addRetainedReference(result, adminapi.RetainedReference{Reason: sale.OnBlockList})
			continue
		}
		// isListed is false for an expired entry, whose row must be removed too.
		if err := a.database.Lists.RemoveEntries(ctx, list, []accesslist.ListEntry{{Value: buyer}}); err != nil {
			return err
		}
		if isListed {
			result.ListEntries++
		}
	}
	return nil
}

func addRetainedReference(result *adminapi.BuyerErasure, reference adminapi.RetainedReference) {
	if !slices.Contains(result.Retained, reference) {
		result.Retained = append(result.Retained, reference)
	}
}

func (a *api) eraseSale(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.SaleErasure, error) {
	// Reject all body fields: a request that names one buyer must not erase all buyers.
	if err := httpserver.DecodeBody(httpCtx, &struct{}{}); err != nil {
		return adminapi.SaleErasure{}, err
	}
	erasedCount, remainingCount, err := a.orderService.EraseBuyers(ctx, getPathParam(httpCtx, "sale"))
	return adminapi.SaleErasure{Erased: erasedCount, Remaining: remainingCount}, err
}

func (a *api) deleteSale(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
	if err := a.orderService.DeleteSale(ctx, getPathParam(httpCtx, "sale")); err != nil {
		return err
	}
	httpCtx.SetStatusCode(fasthttp.StatusNoContent)
	return nil
}
