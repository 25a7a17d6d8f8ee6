package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
)

// The cart sale has day passes and a weekend pass over two shared quotas, an add-on, a waitlist and partial refunds.

const (
	cartsMode          = "carts"
	chaosAddOnID       = "shirt"
	chaosCartPrice     = "10.00"
	chaosRefundPercent = 70 // of the paid orders that have several units
)

var (
	chaosPassIDs = []string{"sat-pass", "sun-pass", "weekend"}
	// chaosCarts need seven different sets of quotas, and so seven waitlist groups.
	chaosCarts = [][]cartLine{
		{{Item: "sat-pass", Quantity: 1}},
		{{Item: "sun-pass", Quantity: 1}},
		{{Item: "sun-pass", Quantity: 2}},
		{{Item: "weekend", Quantity: 1}},
		{{Item: "sat-pass", Quantity: 1}, {Item: "sun-pass", Quantity: 1}},
		{{Item: "weekend", Quantity: 1}, {Item: "sat-pass", Quantity: 1}},
		{{Item: "weekend", Quantity: 2}, {Item: chaosAddOnID, Quantity: 1}},
		{{Item: "sat-pass", Quantity: 1}, {Item: chaosAddOnID, Quantity: 2}},
		{{Item: chaosAddOnID, Quantity: 1}, {Item: "sun-pass", Quantity: 1}},
		{{Item: chaosAddOnID, Quantity: 1}},
	}
)

// configureCarts replaces the sale's only item with passes that share its stock, and an add-on.
func (s *saleHistory) configureCarts(stock int) {
	s.hasCarts, s.quotas = true, []chaosQuota{
		{id: "sat", stock: stock / 2, itemIDs: []string{"sat-pass", "weekend"}},
		{id: "sun", stock: stock / 2, itemIDs: []string{"sun-pass", "weekend"}},
		{id: chaosAddOnID, stock: stock / 5, itemIDs: []string{chaosAddOnID}},
	}
	s.document = copyWithFields(s.document, object{
		"max_line_items": 2, "waiting_list": true, "max_waiting": stock / 2,
		"quotas": []object{{"id": "sat", "stock": stock / 2}, {"id": "sun", "stock": stock / 2}},
		"items": []object{
			{"id": "sat-pass", "name": "Saturday", "price": chaosCartPrice, "quotas": []string{"sat"}},
			{"id": "sun-pass", "name": "Sunday", "price": chaosCartPrice, "quotas": []string{"sun"}},
			{"id": "weekend", "name": "Weekend", "price": chaosCartPrice, "quotas": []string{"sat", "sun"}},
			{"id": chaosAddOnID, "name": "T-shirt", "price": chaosCartPrice, "stock": stock / 5, "requires": chaosPassIDs},
		},
	})
}

func (s *simulatedBuyer) pickCart() []cartLine {
	switch {
	case s.history.hasCarts:
		return chaosCarts[s.random.IntN(len(chaosCarts))]
	case s.sampleProbability(20):
		return []cartLine{{Item: defaultItemID, Quantity: 2}}
	}
	return singleUnitCart
}

// sampleRefund may refund one unit of the order in payment, and then repeats that request, as after a lost response.
func (s *simulatedBuyer) sampleRefund(ctx context.Context, payment *requestRecord) {
	if !s.history.hasCarts || payment.State != "paid" || payment.Quantity == 1 ||
		s.history.alwaysPay.Load() || !s.sampleProbability(chaosRefundPercent) {
		return
	}
	itemID := payment.LineItems[s.random.IntN(len(payment.LineItems))].Item
	body := fmt.Sprintf(`{"reference":"refund","line_items":[{"item":%q}]}`, itemID)
	for range 2 {
		s.retryRequest(ctx, func() *requestRecord {
			record := &requestRecord{action: "refund", orderID: payment.ID, cart: []cartLine{{Item: itemID, Quantity: 1}}}
			return s.callOrderAction(record, "refunds", body)
		})
	}
}

// checkRefunds requires each accepted refund to be stored exactly once, and no unit to be refunded without a request.
func (c *invariantChecker) checkRefunds() {
	requestedItems := map[string]string{}
	for _, record := range c.listRecords() {
		if record.action != "refund" {
			continue
		}
		requestedItems[record.orderID] = record.cart[0].Item
		row := c.rowsByID[record.orderID]
		if record.isRetryable() || row == nil { // checkResponse reports the payment of a missing row.
			continue
		}
		if record.status != http.StatusOK || record.RefundedTotal != chaosCartPrice {
			c.addViolation("incorrect response", "expected a refunded_total of %s in %s", chaosCartPrice, record)
		} else if _, refundedUnits := countUnits(row.lineItems, []string{record.cart[0].Item}); refundedUnits == 0 {
			c.addViolation("not durable", "%s, but the row is %+v", record, *row)
		}
	}
	for _, row := range c.rows {
		for _, lineItem := range row.lineItems {
			if lineItem.Refunded > 1 || (lineItem.Refunded == 1 && requestedItems[row.ID] != lineItem.Item) {
				c.addViolation("unrequested refund", "no request matches %+v", *row)
			}
		}
	}
}

// checkAddOns requires a pass for each add-on that was held: in the same order, or in one that was paid before.
func (c *invariantChecker) checkAddOns(buyerRows []*orderRow) {
	for _, row := range buyerRows {
		providesPass := func(other *orderRow) bool {
			passCount, _ := countUnits(other.lineItems, chaosPassIDs)
			return passCount > 0 && (other == row || (other.State == "paid" && other.paidAt <= row.HeldAt))
		}
		addOnCount, _ := countUnits(row.lineItems, []string{chaosAddOnID})
		if addOnCount > 0 && row.ExpiresAt > 0 && !slices.ContainsFunc(buyerRows, providesPass) {
			c.addViolation("unmet requirement", "%+v has an add-on without a pass", *row)
		}
	}
}
