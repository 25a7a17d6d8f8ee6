package admin

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

var (
	// phoneLikePattern is less strict than sale.ParsePhoneNumber, because a search stores nothing.
	phoneLikePattern = regexp.MustCompile(`^\(?\+?[\d ()./\p{Pd}]{6,}$`)
	nonDigitPattern  = regexp.MustCompile(`\D`)
)

// listSearchSpellings returns sale.ListBuyerSpellings(text) and, for a phone number, its digits with and without
// the prefix "+" or "00".
func listSearchSpellings(text string) []string {
	spellings := sale.ListBuyerSpellings(text)
	normalizedText := strings.TrimPrefix(sale.NormalizeText(text), "tel:")
	if !phoneLikePattern.MatchString(normalizedText) {
		return spellings
	}
	digits := nonDigitPattern.ReplaceAllString(normalizedText, "")
	phoneDigits := nonDigitPattern.ReplaceAllString(strings.Replace(normalizedText, "(0)", "", 1), "")
	phoneDigits = strings.TrimPrefix(phoneDigits, "00")
	for _, spelling := range []string{"+" + phoneDigits, phoneDigits, digits} {
		if phoneDigits != "" && !slices.Contains(spellings, spelling) {
			spellings = append(spellings, spelling)
		}
	}
	return spellings
}

// searchBuyers looks up every spelling of the parameter text, with the orders that are still queued in Redis.
func (a *api) searchBuyers(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.BuyerSearch, error) {
	params := readQuery(httpCtx, "text")
	result := adminapi.BuyerSearch{Buyers: []adminapi.BuyerRecord{}}
	normalizedText := sale.ExtractEmailAddress(sale.NormalizeText(params.getText("text")))
	if number, isPhone := sale.ParsePhoneNumber(normalizedText); isPhone {
		normalizedText = number
	}
	if !sale.IsValidBuyer(normalizedText) {
		params.addError("text", "must be text of 1 to %d bytes", sale.MaxBuyerBytes)
	}
	if err := params.getError(); err != nil {
		return result, err
	}
	currentSale, err := a.database.Sales.GetSale(ctx, getPathParam(httpCtx, "sale"))
	if err != nil {
		return result, err
	}
	for _, buyer := range listSearchSpellings(params.getText("text")) {
		// Redis is read before MySQL, so that an order which is committed in between is not missed.
		orderIDs, isKnown := a.getProjectedOrderIDs(ctx, currentSale, buyer)
		result.QueuedUnknown = result.QueuedUnknown || !isKnown
		record, err := a.getBuyerRecord(ctx, currentSale, buyer, orderIDs)
		if err != nil {
			return result, err
		}
		if len(record.Orders) > 0 || record.Blocked || record.Allowed || record.Invited || len(record.Presales) > 0 {
			result.Buyers = append(result.Buyers, record)
		}
	}
	// A list entry under another spelling does not apply to the searched id, so that id gets its own record.
	isSearchedBuyer := func(record adminapi.BuyerRecord) bool {
		return len(record.Orders) > 0 || record.Buyer == normalizedText
	}
	if !slices.ContainsFunc(result.Buyers, isSearchedBuyer) {
		result.Buyers = append(result.Buyers, newBuyerRecord(normalizedText))
	}
	for i, record := range result.Buyers {
		result.Buyers[i].Spellings = []string{record.Buyer}
		if len(record.Orders) == 0 {
			result.Buyers[i].Spellings = listSearchSpellings(record.Buyer)
		}
	}
	return result, nil
}

func newBuyerRecord(buyer string) adminapi.BuyerRecord {
	return adminapi.BuyerRecord{Buyer: buyer, Orders: []sale.OrderView{}, Presales: []string{}}
}

func (a *api) getProjectedOrderIDs(ctx context.Context, s *sale.Sale, buyer string) (ids []sale.OrderID, isKnown bool) {
	if s.Archived {
		return nil, true
	}
	ctx, cancel := context.WithTimeout(ctx, liveRedisTimeout)
	defer cancel()
	ids, err := a.redisStore.GetBuyerOrderIDs(ctx, s.ID, buyer)
	return ids, err == nil
}

// getBuyerRecord reads the buyer's orders in MySQL, and adds those of projectedIDs that are still queued.
func (a *api) getBuyerRecord(
	ctx context.Context, currentSale *sale.Sale, buyer string, projectedIDs []sale.OrderID,
) (adminapi.BuyerRecord, error) {
	record := newBuyerRecord(buyer)
	orders, err := a.database.Orders.ListBuyerOrders(ctx, currentSale.ID, buyer)
	if err != nil {
		return record, err
	}
	newView := currentSale.NewOrderViewMapper()
	for i := range orders {
		record.Orders = append(record.Orders, newView(&orders[i]))
	}
	for _, id := range projectedIDs {
		if slices.ContainsFunc(orders, func(order sale.Order) bool { return order.ID == id }) {
			continue
		}
		order, err := a.orderService.GetOrder(ctx, id)
		if err != nil && !sale.IsNotFound(err) {
			return record, err
		}
		// An erased buyer's order no longer has the id under which Redis lists it.
		if err == nil && order.Buyer == buyer {
			record.Orders = append(record.Orders, order)
		}
	}
	for list, isListed := range map[accesslist.List]*bool{
		accesslist.BlockedBuyers:                     &record.Blocked,
		accesslist.AllowedBuyers:                     &record.Allowed,
		accesslist.NewInvitationList(currentSale.ID): &record.Invited,
	} {
		*isListed, err = a.database.Lists.IsListed(ctx, list, buyer)
		if err != nil {
			return record, err
		}
	}
	record.Presales, err = a.database.Lists.ListInvitedPresales(ctx, currentSale, buyer)
	return record, err
}
