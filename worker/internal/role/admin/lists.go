package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/adminapi"
)

type listHandler func(context.Context, *fasthttp.RequestCtx, accesslist.List) error

func (a *api) registerListRoutes(routes *router.Router) {
	for _, path := range []string{
		"/v1/lists/{list}/{kind}", "/v1/sales/{sale}/invitations", "/v1/sales/{sale}/presales/{presale}/invitations",
	} {
		routes.GET(path, a.newListHandler(a.listEntries))
		routes.POST(path, a.newListHandler(a.importEntries))
		routes.PATCH(path, a.newListHandler(a.editEntries))
		// value matches the rest of the path, because clients often leave the slash of a CIDR range unescaped.
		routes.GET(path+"/{value:*}", a.newListHandler(a.getEntry))
		routes.PUT(path+"/{value:*}", a.newListHandler(a.putEntry))
		routes.DELETE(path+"/{value:*}", a.newListHandler(a.deleteEntry))
	}
}

func (a *api) newListHandler(handler listHandler) fasthttp.RequestHandler {
	return httpserver.AdaptHandler(func(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
		list, err := getRequestedList(httpCtx)
		if err == nil {
			err = a.database.Lists.CheckList(ctx, list)
		}
		if err != nil {
			return err
		}
		return handler(ctx, httpCtx, list)
	})
}

func getRequestedList(httpCtx *fasthttp.RequestCtx) (accesslist.List, error) {
	if httpCtx.UserValue("sale") != nil {
		saleID := getPathParam(httpCtx, "sale")
		if sale.ValidateID(saleID) != nil { // an escaped slash would select a presale's list
			return "", sale.NewError(sale.NotFound, "there is no sale %.80q", saleID)
		}
		if httpCtx.UserValue("presale") != nil {
			return accesslist.NewPresaleList(saleID, getPathParam(httpCtx, "presale")), nil
		}
		return accesslist.NewInvitationList(saleID), nil
	}
	switch list := accesslist.List(getPathParam(httpCtx, "list") + "/" + getPathParam(httpCtx, "kind")); list {
	case accesslist.BlockedBuyers, accesslist.BlockedAddresses, accesslist.AllowedBuyers, accesslist.AllowedAddresses:
		return list, nil
	}
	return "", sale.NewError(sale.NotFound, "the lists are block/buyer, block/ip, allow/buyer and allow/ip")
}

func (a *api) listEntries(ctx context.Context, httpCtx *fasthttp.RequestCtx, list accesslist.List) (err error) {
	params := readQuery(httpCtx, "prefix", "covers", "after", "limit")
	page := adminapi.ListPage{Next: params.getText("after")}
	prefix, limit, coveringRanges := params.getText("prefix"), params.getLimit(), readCoveringRanges(params, list)
	if err := params.getError(); err != nil {
		return err
	}
	if page.Next == "" && prefix == "" && coveringRanges == nil {
		page.Total = new(int)
		*page.Total, err = a.database.Lists.CountEntries(ctx, list)
		if err != nil {
			return err
		}
	}
	if coveringRanges != nil {
		page.Entries, err = a.database.Lists.FindEntries(ctx, list, coveringRanges)
		page.Entries = slices.DeleteFunc(page.Entries, func(entry accesslist.ListEntry) bool {
			return entry.Value <= page.Next
		})
		page.Entries = page.Entries[:min(len(page.Entries), limit)]
	} else {
		page.Entries, err = a.searchEntries(ctx, list, prefix, page.Next, limit)
	}
	if err != nil {
		return err
	}
	if count := len(page.Entries); count > 0 {
		page.Next = page.Entries[count-1].Value
	}
	httpserver.WriteJSON(httpCtx, fasthttp.StatusOK, page)
	return nil
}

// readCoveringRanges returns every range that contains the covers parameter, or nil if there is no such parameter.
func readCoveringRanges(params *query, list accesslist.List) []string {
	if params.getText("covers") == "" {
		return nil
	}
	prefixes, err := accesslist.ParseRanges(params.getText("covers"))
	switch {
	case !list.IsAddressList():
		params.addError("covers", "applies only to a list of addresses")
	case params.getText("prefix") != "":
		params.addError("covers", "cannot be combined with prefix")
	case err != nil:
		params.addError("covers", "%s", err)
	case len(prefixes) > 1:
		params.addError("covers", "must be one address or CIDR range, got %d ranges", len(prefixes))
	default:
		return accesslist.ListCoveringRanges(prefixes[0])
	}
	return nil
}

// searchEntries returns a page of the entries that begin with any spelling of prefix.
func (a *api) searchEntries(
	ctx context.Context, list accesslist.List, prefix, afterValue string, limit int,
) ([]accesslist.ListEntry, error) {
	spellings := sale.ListBuyerSpellings(prefix)
	if list.IsAddressList() {
		spellings = []string{strings.ToLower(accesslist.NormalizeAddressText(prefix))}
	} else if len(spellings) == 0 {
		spellings = []string{prefix}
	}
	entries := []accesslist.ListEntry{}
	for _, spelling := range spellings {
		matches, err := a.database.Lists.ListEntries(ctx, list, spelling, afterValue, limit)
		if err != nil {
			return nil, err
		}
		entries = append(entries, matches...)
	}
	entries = accesslist.CompactEntries(entries)
	return entries[:min(len(entries), limit)], nil
}

func (a *api) getEntry(ctx context.Context, httpCtx *fasthttp.RequestCtx, list accesslist.List) error {
	requestedEntry := accesslist.ListEntry{Value: getPathParam(httpCtx, "value")}
	candidates, fieldError := list.ExpandEntry(nil, requestedEntry, accesslist.MatchSpellings, time.Now())
	if fieldError != nil {
		return sale.ValidationError{*fieldError}
	}
	if list.IsAddressList() && len(candidates) > 1 {
		return newValidationError("value", fmt.Sprintf("must be one address or CIDR range, got %d ranges", len(candidates)))
	}
	for _, candidate := range candidates {
		matches, err := a.database.Lists.FindEntries(ctx, list, []string{candidate.Value})
		if err != nil {
			return err
		}
		if len(matches) > 0 {
			httpserver.WriteJSON(httpCtx, fasthttp.StatusOK, matches[0])
			return nil
		}
	}
	return sale.NewError(sale.NotFound, "the list has no entry %q", candidates[0].Value)
}
