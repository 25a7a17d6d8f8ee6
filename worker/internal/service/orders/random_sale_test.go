package orders_test

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/storage/mysqlstore"
)

var (
	items        = []string{"a", "b", "c", "d"}
	sharedQuotas = []string{"sat", "sun"}
	presaleIDs   = []string{"members", "press", "later"}
	buyers       = []string{"ann", "Ann", "bo", "张三", `"{x};,`, "eve ", "fay", "gus"}
	// prices are even, so that half of any total is exact.
	prices = map[string]int64{"a": 1000, "b": 702, "c": 34, "d": 200}
)

// drawSubset returns up to maxLength distinct values in random order.
func drawSubset(t *rapid.T, values []string, minLength, maxLength int, label string) []string {
	return rapid.SliceOfNDistinct(rapid.SampledFrom(values), minLength, maxLength, rapid.ID).Draw(t, label)
}

func drawWaves(t *rapid.T) []sale.Wave {
	wave := sale.Wave{At: time.Now().Add(10 * time.Minute), Stock: 2}
	return slices.Repeat([]sale.Wave{wave}, rapid.IntRange(0, 1).Draw(t, "waves"))
}

func drawItemStock(t *rapid.T, item *sale.Item, maxQuotaCount int) {
	item.Quotas, item.Stock, item.Waves = drawSubset(t, sharedQuotas, 0, maxQuotaCount, "quotas"), nil, nil
	if len(item.Quotas) == 0 || rapid.IntRange(0, 2).Draw(t, "has own stock") == 2 {
		item.Stock, item.Waves = new(rapid.SampledFrom([]int{3, 2, 4, 1, 0}).Draw(t, "stock")), drawWaves(t)
	}
}

func drawWaitlistSettings(t *rapid.T, document *sale.Document) {
	document.WaitingList = rapid.Bool().Draw(t, "waitlist")
	document.WaitingListAfterSellOut = document.WaitingList && rapid.Bool().Draw(t, "after sell-out")
	document.MaxOpenHolds = rapid.SampledFrom([]int{0, 0, 1, 2}).Draw(t, "max holds")
}

func (f *fixture) createSale(t *rapid.T) {
	mustSucceed(f.runRedisCommand("FLUSHALL").Error())
	now, document := time.Now(), sale.NewDocument()
	document.Title, document.Currency = "Model", "EUR"
	document.OpensAt, document.ClosesAt = now.Add(-time.Hour), now.Add(time.Hour)
	document.LimitPerBuyer = rapid.SampledFrom([]int{3, 4, 2, 1}).Draw(t, "limit")
	drawWaitlistSettings(t, &document)
	switch rapid.SampledFrom([]string{"first come", "draw", "presale", "first come"}).Draw(t, "mode") {
	case "draw":
		document.DrawAt, f.model.isDrawPending = now.Add(10*time.Minute), true
	case "presale":
		document.OpensAt = now.Add(30 * time.Minute)
		document.Presales = []sale.Presale{
			{ID: "members", OpensAt: now.Add(-2 * time.Hour), MaxUnits: rapid.IntRange(1, 4).Draw(t, "max units")},
			{ID: "press", OpensAt: now.Add(-2 * time.Hour), MaxUnits: rapid.IntRange(0, 2).Draw(t, "max units")},
			{ID: "later", OpensAt: now.Add(20 * time.Minute)},
		}
	}
	hasCarts := rapid.IntRange(0, 4).Draw(t, "has carts") < 4
	for _, id := range sharedQuotas {
		stock := rapid.SampledFrom([]int{4, 3, 6, 2, 1}).Draw(t, "quota stock")
		document.Quotas = append(document.Quotas, sale.Quota{ID: id, Stock: stock, Waves: drawWaves(t)})
	}
	for _, id := range items {
		item := sale.Item{ID: id, Name: id, Price: fmt.Sprintf("%d.%02d", prices[id]/100, prices[id]%100)}
		if !hasCarts {
			drawItemStock(t, &item, 0)
		} else {
			drawItemStock(t, &item, len(sharedQuotas))
			item.LimitPerBuyer = rapid.SampledFrom([]int{0, 0, 2, 1}).Draw(t, "item limit")
		}
		document.Items = append(document.Items, item)
	}
	if hasCarts {
		document.MaxLineItems, document.Items[3].Requires = 3, drawSubset(t, items[:3], 0, 2, "requires")
	}
	f.saleID = rand.Text()
	f.putSale(t, document)
	f.model.couponUses = 2
	mustGet(f.db.Exec(
		"INSERT INTO coupons SELECT number, 'HALF', 0, 5000, 2, 0, TRUE FROM sales WHERE id = ?", f.saleID))
}

func (f *fixture) putSale(t *rapid.T, document sale.Document) {
	isAllowed := f.model.canReplaceDocument(document)
	_, _, err := f.orderService.PutSale(t.Context(), f.saleID, &document, mysqlstore.PutOptions{})
	if isDomainError(err) == isAllowed {
		t.Fatalf("isAllowed is %v, but PutSale returned %v", isAllowed, err)
	}
	if isAllowed {
		f.model.document = document
		f.model.advanceWaitlists()
	}
}

func (f *fixture) editSale(t *rapid.T) {
	document, anHourAgo := f.model.document, time.Now().Add(-time.Hour)
	document.Items, document.Quotas = slices.Clone(document.Items), slices.Clone(document.Quotas)
	item := &document.Items[rapid.IntRange(0, len(items)-1).Draw(t, "item")]
	quota := &document.Quotas[rapid.IntRange(0, len(sharedQuotas)-1).Draw(t, "quota")]
	stock, waves := &quota.Stock, &quota.Waves
	if item.Stock != nil && rapid.Bool().Draw(t, "edit own stock") {
		item.Stock = new(*item.Stock)
		stock, waves = item.Stock, &item.Waves
	}
	edits := []string{"quotas", "stock", "wave", "limit", "waitlist"}
	switch rapid.SampledFrom(slices.Concat(edits, edits, edits, []string{"open", "close"})).Draw(t, "edit") {
	case "quotas":
		drawItemStock(t, item, len(sharedQuotas))
	case "stock":
		*stock = max(0, *stock+rapid.IntRange(-2, 2).Draw(t, "stock delta"))
	case "wave":
		*waves = slices.Repeat([]sale.Wave{{At: anHourAgo.Add(time.Minute), Stock: 2}}, len(*waves))
	case "limit":
		document.LimitPerBuyer = rapid.IntRange(1, 4).Draw(t, "limit")
	case "waitlist":
		drawWaitlistSettings(t, &document)
	case "open":
		if f.model.isInPresale() {
			document.OpensAt, document.Presales = anHourAgo, document.Presales[:2]
		}
	case "close":
		mustGet(f.orderService.EditSale(t.Context(), f.saleID, (*sale.Aggregate).CloseSale))
		f.model.isClosed = true
		f.model.advanceWaitlists()
		return
	}
	if !f.model.isClosed { // A closed sale releases no wave, which the model does not implement.
		f.putSale(t, document)
	}
}

func drawCart(t *rapid.T, itemIDs []string, maxLength int) (c cart) {
	for _, id := range drawSubset(t, itemIDs, 1, maxLength, "items") {
		c = append(c, sale.ItemQuantity{Item: id, Quantity: rapid.SampledFrom([]int{1, 1, 2}).Draw(t, "quantity")})
	}
	return c
}

func (c cart) String() string {
	var parts []string
	for _, lineItem := range c {
		parts = append(parts, fmt.Sprint(lineItem.Item, "*", lineItem.Quantity))
	}
	return strings.Join(parts, "+")
}

// orderRequest is a request as the edge passes it to the reserve script.
type orderRequest struct {
	id, buyer, selection, coupon string
	quantity                     int
	alternatives                 []cart
	presales                     []string
}

func (f *fixture) drawRequest(t *rapid.T) orderRequest {
	maxLength := max(1, f.model.document.MaxLineItems)
	first := drawCart(t, items, maxLength)
	request := orderRequest{
		id: newOrderID(), buyer: rapid.SampledFrom(buyers).Draw(t, "buyer"),
		coupon:    rapid.SampledFrom([]string{"", "", "half"}).Draw(t, "coupon"),
		selection: first.String(), quantity: 1, alternatives: []cart{first},
	}
	if !f.model.document.DrawAt.IsZero() && rapid.Bool().Draw(t, "has choices") {
		request.selection = "|" + request.selection
		for range rapid.IntRange(0, 2).Draw(t, "later choices") {
			choice := drawCart(t, items, maxLength)
			request.selection, request.alternatives = request.selection+"|"+choice.String(), append(request.alternatives, choice)
		}
	} else if len(first) == 1 {
		request.selection, request.quantity = first[0].Item, first[0].Quantity
	}
	if len(f.model.document.Presales) > 0 {
		request.presales = drawSubset(t, presaleIDs, 0, len(presaleIDs), "presales")
		request.selection = strings.Join(append([]string{request.selection}, request.presales...), "!")
	}
	return request
}
