package sale

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// memoryStore is an in-memory replacement for the MySQL store, with a clock that the test controls.
type memoryStore struct {
	sale Sale
	// orders is indexed by the argument of makeOrderID.
	orders    []Order
	coupons   []Coupon
	now       time.Time
	batchSize int
}

func newMemoryStore(batchSize int, editDocument func(*Document)) *memoryStore {
	doc, now := NewDocument(), time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	doc.Title, doc.OpensAt, doc.ClosesAt, doc.Currency = "Sale", now, now.Add(time.Hour), "EUR"
	editDocument(&doc)
	return &memoryStore{sale: Sale{ID: "s", Document: &doc}, now: now, batchSize: batchSize}
}

// makeOrderID returns an id with a distinct key tag for each index.
func makeOrderID(index int) (id OrderID) {
	binary.BigEndian.PutUint32(id[8:], uint32(index))
	return id
}

// getSeedCount returns fullCount, or a fifth of it with -short.
func getSeedCount(fullCount uint64) uint64 {
	if testing.Short() {
		return fullCount / 5
	}
	return fullCount
}

// getErrorCode returns "" for nil, and the message of an error that is not an Error.
func getErrorCode(err error) Reason {
	if domainErr, ok := errors.AsType[*Error](err); ok {
		return domainErr.Code
	}
	if err != nil {
		return Reason(err.Error())
	}
	return ""
}

// parseCart converts text such as "weekend*2+shirt" to line items without prices.
func parseCart(text string) (lineItems []LineItem) {
	for part := range strings.SplitSeq(text, "+") {
		item, quantityText, _ := strings.Cut(part, "*")
		quantity, _ := strconv.Atoi(quantityText)
		lineItems = append(lineItems, LineItem{Item: item, Quantity: max(1, quantity)})
	}
	return lineItems
}

func (m *memoryStore) runTransaction(operation func(*Aggregate)) {
	aggregate := NewAggregate(m.sale, m.now)
	aggregate.LoadCoupons(m.coupons)
	operation(aggregate)
	queries := aggregate.ListWaitlistQueries(m.batchSize)
	waitlists := map[WaitlistKey][]Order{}
	for _, order := range m.orders {
		if order.State == Waiting {
			key, _ := order.GetWaitlistPosition()
			waitlists[key] = append(waitlists[key], order)
		}
	}
	var storedOrders []Order
	for _, query := range queries {
		waitlist := waitlists[query.Key]
		slices.SortFunc(waitlist, func(a, aggregate Order) int { return cmp.Compare(a.Sequence, aggregate.Sequence) })
		storedOrders = append(storedOrders, waitlist[:min(len(waitlist), query.Limit)]...)
	}
	aggregate.AdvanceWaitlists(queries, storedOrders)
	changes := aggregate.CollectChanges()
	for _, order := range changes.Updated {
		m.orders[binary.BigEndian.Uint32(order.ID[8:])] = *order
	}
	for _, order := range changes.Added {
		m.orders = append(m.orders, *order)
	}
	if !changes.IsEmpty {
		m.sale = *changes.Sale
	}
}

func (m *memoryStore) listBuyerOrders(buyer string) (orders []Order) {
	for _, order := range m.orders {
		if order.Buyer == buyer {
			orders = append(orders, order)
		}
	}
	return orders
}

// commitClaims sets each claim's id, time and prices, and a new buyer if it has none, and commits them as one batch.
func (m *memoryStore) commitClaims(claims ...Claim) {
	m.runTransaction(func(a *Aggregate) {
		for i := range claims {
			claim, index := &claims[i], len(m.orders)+i
			claim.ID, claim.At, claim.Buyer = makeOrderID(index), m.now, cmp.Or(claim.Buyer, fmt.Sprint(index))
			claim.Choices = slices.Clone(claim.Choices)
			for choiceIndex, choice := range slices.Backward(claim.Choices) {
				claim.Choices[choiceIndex], claim.LineItems = a.applyCurrentPrices(choice), choice
			}
			claim.LineItems = a.applyCurrentPrices(claim.LineItems)
			a.LoadOrders(m.listBuyerOrders(claim.Buyer))
		}
		a.CommitClaims(claims)
	})
}

func (m *memoryStore) commitClaim(item string, quantity int) {
	m.commitClaims(Claim{LineItems: []LineItem{{Item: item, Quantity: quantity}}})
}

// commitCarts commits each cart in its own transaction, for a new buyer.
func (m *memoryStore) commitCarts(carts ...string) {
	for _, cart := range carts {
		m.commitClaims(Claim{LineItems: parseCart(cart)})
	}
}

func (m *memoryStore) executeCommand(buyer string, command Command) (err error) {
	m.runTransaction(func(a *Aggregate) {
		a.LoadOrders(m.listBuyerOrders(buyer))
		err = a.ExecuteCommand(&command, false).Err
	})
	return err
}

func (m *memoryStore) payOrder(index int) error {
	return m.executeCommand(m.orders[index].Buyer, NewPayCommand(Payment{makeOrderID(index), "card"}))
}

func (m *memoryStore) cancelOrder(index int, reason Reason) error {
	return m.executeCommand(m.orders[index].Buyer, NewCancelCommand(makeOrderID(index), reason))
}

func (m *memoryStore) refundOrder(index int, reference string, lineItems []LineItem) error {
	refund := Refund{Reference: reference}
	for _, lineItem := range lineItems {
		refund.LineItems = append(refund.LineItems, ItemQuantity{lineItem.Item, lineItem.Quantity})
	}
	return m.executeCommand(m.orders[index].Buyer, NewRefundCommand(makeOrderID(index), refund))
}

// expireHold expires the order at index, as if its deadline had passed.
func (m *memoryStore) expireHold(index int) {
	order := m.orders[index]
	order.ExpiresAt = m.now
	m.runTransaction(func(a *Aggregate) { a.ExpireHolds(a.LoadOrders([]Order{order}), a.DueAt, nil) })
}

// copyDocument returns a copy of the sale's document, with edit applied.
func (m *memoryStore) copyDocument(edit func(*Document)) *Document {
	doc := *m.sale.Document
	doc.Items, doc.Quotas, doc.Presales = slices.Clone(doc.Items), slices.Clone(doc.Quotas), slices.Clone(doc.Presales)
	edit(&doc)
	return &doc
}

func (m *memoryStore) editDocument(edit func(*Document)) error {
	doc := m.copyDocument(edit)
	err := doc.Validate()
	if err != nil {
		return err
	}
	m.runTransaction(func(a *Aggregate) {
		var maximums BuyerMaximums
		if a.HasLowerLimits(doc) {
			maximums = m.recountOrders().BuyerMaximums
		}
		err = a.ReplaceDocument(doc, maximums)
	})
	return err
}

func (m *memoryStore) recountOrders() *OrderCounts {
	counts, ordersByBuyer := NewOrderCounts(&m.sale), map[string][]Order{}
	for _, order := range m.orders {
		ordersByBuyer[order.Buyer] = append(ordersByBuyer[order.Buyer], order)
	}
	for _, orders := range ordersByBuyer {
		counts.AddBuyerOrders(orders)
	}
	return counts
}

// freezeDraw advances the clock past draw_at, and ranks the entries in the order of their indexes.
func (m *memoryStore) freezeDraw() (ranking []OrderID) {
	m.now = getLaterTime(m.now, m.sale.DrawAt.Add(drawGracePeriod))
	for _, order := range m.orders {
		if order.State == Waiting {
			ranking = append(ranking, order.ID)
		}
	}
	m.runTransaction(func(a *Aggregate) { a.FreezeEntries(ranking, 0) })
	m.runTransaction(func(a *Aggregate) { a.FreezeRanking(ranking) })
	return ranking
}

// assignRanks completes the draw, with one transaction for each batch of ranking.
func (m *memoryStore) assignRanks(ranking []OrderID) {
	for rankedIDs := range slices.Chunk(ranking, m.batchSize) {
		m.runTransaction(func(a *Aggregate) {
			for _, id := range rankedIDs {
				a.LoadOrders([]Order{m.orders[binary.BigEndian.Uint32(id[8:])]})
			}
			a.AssignRanks(rankedIDs)
		})
	}
	m.runTransaction(func(a *Aggregate) { a.AssignLateEntries(nil) })
}

// runDueWakeups simulates the expiry job: it runs transactions only while the sale's DueAt is not in the future.
func (m *memoryStore) runDueWakeups(t *testing.T) {
	t.Helper()
	for passCount := 0; !m.sale.DueAt.IsZero() && !m.sale.DueAt.After(m.now); passCount++ {
		if passCount > len(m.orders)*3+3 {
			t.Fatal("DueAt did not advance")
		}
		m.runTransaction(func(aggregate *Aggregate) { aggregate.ExpireHolds(nil, time.Time{}, nil) })
	}
}

// expectStates compares the states of all orders, separated by spaces, and requires a passing audit.
func (m *memoryStore) expectStates(t *testing.T, expected string) {
	t.Helper()
	m.runDueWakeups(t)
	var states []string
	for _, order := range m.orders {
		states = append(states, cmp.Or(string(order.Reason), string(order.State)))
	}
	if actual := strings.Join(states, " "); actual != expected {
		t.Fatalf("expected %q, got %q", expected, actual)
	}
	if audit := m.sale.RunAudit(m.recountOrders()); !audit.OK {
		t.Fatalf("expected a passing audit, got %q", audit.Differences)
	}
}

// newConventionStore returns a sale with a waitlist, day passes for three shared quotas, and an add-on.
func newConventionStore(fridayStock, saturdayStock, sundayStock int, edits ...func(*Document)) *memoryStore {
	return newMemoryStore(1000, func(d *Document) {
		d.WaitingList, d.LimitPerBuyer, d.MaxLineItems, d.FallbackPercent = true, 4, MaxLineItems, 100
		d.Quotas = []Quota{
			{ID: "fri", Stock: fridayStock}, {ID: "sat", Stock: saturdayStock}, {ID: "sun", Stock: sundayStock},
		}
		d.Items = []Item{
			{ID: "fri", Name: "Friday", Price: "40.00", Quotas: []string{"fri"}},
			{ID: "sat", Name: "Saturday", Price: "60.00", Quotas: []string{"sat"}},
			{ID: "sun", Name: "Sunday", Price: "60.00", Quotas: []string{"sun"}},
			{ID: "weekend", Name: "Weekend", Price: "100.00", Quotas: []string{"sat", "sun"}},
			{ID: "shirt", Name: "T-shirt", Price: "20.00", Stock: new(5), Requires: []string{"weekend"}, LimitPerBuyer: 3},
		}
		for _, edit := range edits {
			edit(d)
		}
	})
}

func mustSucceed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
