package sale

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// allocationModel implements the group heads policy without the package's code. It keeps no counters, and rescans
// every order for each decision.
type allocationModel struct {
	doc    *Document
	now    time.Time
	orders []modelOrder
}

type modelOrder struct {
	state State
	cart  []LineItem
	// choices is cleared when one of them becomes the cart.
	choices [][]LineItem
}

// sumDemand returns the unrefunded units of cart by quota name.
func sumDemand(doc *Document, cart []LineItem) map[string]int {
	units := map[string]int{}
	for _, lineItem := range cart {
		item, remaining := doc.FindItem(lineItem.Item), lineItem.Quantity-lineItem.RefundedQuantity
		if remaining == 0 {
			continue
		}
		for _, id := range item.Quotas {
			units["shared "+id] += remaining
		}
		if item.Stock != nil {
			units["own "+item.ID] += remaining
		}
	}
	return units
}

// sumStock returns the stock released up to at, by quota name.
func sumStock(doc *Document, at time.Time) map[string]int {
	units := map[string]int{}
	addStock := func(name string, stock int, waves []Wave) {
		units[name] = stock
		for _, wave := range waves {
			if !wave.At.After(at) {
				units[name] += wave.Stock
			}
		}
	}
	for _, quota := range doc.Quotas {
		addStock("shared "+quota.ID, quota.Stock, quota.Waves)
	}
	for _, item := range doc.Items {
		if item.Stock != nil {
			addStock("own "+item.ID, *item.Stock, item.Waves)
		}
	}
	return units
}

// subtractOrders returns the stock released up to at, less the units of the orders in states.
func (m *allocationModel) subtractOrders(at time.Time, states ...State) map[string]int {
	units := sumStock(m.doc, at)
	for _, order := range m.orders {
		if slices.Contains(states, order.state) {
			for name, count := range sumDemand(m.doc, order.cart) {
				units[name] -= count
			}
		}
	}
	return units
}

func isWithin(needed, supply map[string]int) bool {
	for name, units := range needed {
		if units > supply[name] {
			return false
		}
	}
	return true
}

// sumSupply returns the units that a waiting order can ever get.
func (m *allocationModel) sumSupply() map[string]int {
	if m.doc.WaitingListAfterSellOut {
		return m.subtractOrders(MaxTime)
	}
	return m.subtractOrders(MaxTime, Paid)
}

func (m *allocationModel) promoteOrders() {
	free, unpaid, supply := m.subtractOrders(m.now, Held, Paid), m.subtractOrders(MaxTime, Paid), m.sumSupply()
	isGroupBlocked, isReserved := map[string]bool{}, map[string]bool{}
	getGroup := func(cart []LineItem) string { return fmt.Sprint(slices.Sorted(maps.Keys(sumDemand(m.doc, cart)))) }
	isPossible := func(cart []LineItem) bool { return isWithin(sumDemand(m.doc, cart), supply) }
	canPromote := func(cart []LineItem) bool {
		return isWithin(sumDemand(m.doc, cart), free) && !isGroupBlocked[getGroup(cart)]
	}
	for i := range m.orders {
		order := &m.orders[i]
		if order.state != Waiting {
			continue
		}
		if order.choices != nil {
			index := slices.IndexFunc(order.choices, canPromote)
			if index < 0 {
				index = max(0, slices.IndexFunc(order.choices, isPossible))
			}
			order.cart, order.choices = order.choices[index], nil
		}
		needed := sumDemand(m.doc, order.cart)
		switch {
		case !isPossible(order.cart):
			order.state = Rejected
		case canPromote(order.cart):
			order.state = Held
			for name, units := range needed {
				free[name] -= units
			}
		case !isGroupBlocked[getGroup(order.cart)]:
			isGroupBlocked[getGroup(order.cart)] = true
			names := slices.Collect(maps.Keys(needed))
			if slices.ContainsFunc(names, func(name string) bool { return unpaid[name] == 0 }) {
				continue
			}
			for _, name := range names {
				if !isReserved[name] {
					isReserved[name], free[name] = true, max(0, free[name]-needed[name])
				}
			}
		}
	}
}

// isPromotedAsNewOrder reports whether a new order for cart would be held at once.
func (m *allocationModel) isPromotedAsNewOrder(cart []LineItem) bool {
	trial := allocationModel{m.doc, m.now, append(slices.Clone(m.orders), modelOrder{state: Waiting, cart: cart})}
	trial.promoteOrders()
	return trial.orders[len(m.orders)].state == Held
}

// expectSameOrders compares the store with the model. The store may delay the rejection of an order that can never be
// fulfilled until that order is the head of its group.
func (m *allocationModel) expectSameOrders(t *testing.T, store *memoryStore, context string) {
	t.Helper()
	store.runDueWakeups(t)
	m.promoteOrders()
	for i, expected := range m.orders {
		actual := store.orders[i]
		isSameCart := slices.EqualFunc(actual.GetLineItems(), expected.cart, func(first, second LineItem) bool {
			return first.Item == second.Item && first.Quantity == second.Quantity
		})
		if expected.state == Rejected && (actual.State == Rejected || actual.State == Waiting) {
			continue
		}
		if actual.State != expected.state || !isSameCart {
			t.Fatalf("%s, batchSize %d, order %d: expected %+v, got %s %s %+v",
				context, store.batchSize, i, expected, actual.State, actual.Reason, actual.GetLineItems())
		}
	}
}

// generateInventory adds three shared quotas, and six items that take from random sets of quotas.
func generateInventory(random *rand.Rand, doc *Document) {
	generateWaves := func() []Wave {
		wave := Wave{At: doc.OpensAt.Add(time.Duration(1+random.IntN(60)) * time.Second), Stock: 1 + random.IntN(8)}
		return []Wave{wave}[:random.IntN(2)]
	}
	doc.MaxLineItems = 3
	for i := range 3 {
		doc.Quotas = append(doc.Quotas, Quota{ID: fmt.Sprint("q", i), Stock: 1 + random.IntN(20), Waves: generateWaves()})
	}
	for i := range 6 {
		item := Item{ID: fmt.Sprint("i", i), Name: "Item", Price: fmt.Sprint(random.IntN(50))}
		for _, index := range random.Perm(3)[:random.IntN(3)] {
			item.Quotas = append(item.Quotas, doc.Quotas[index].ID)
		}
		if len(item.Quotas) == 0 || random.IntN(4) == 0 {
			item.Stock, item.Waves = new(random.IntN(12)), generateWaves()
		}
		doc.Items = append(doc.Items, item)
	}
}

func generateCart(random *rand.Rand) (cart []LineItem) {
	for _, index := range random.Perm(6)[:1+random.IntN(2)*random.IntN(3)] {
		cart = append(cart, LineItem{Item: fmt.Sprint("i", index), Quantity: 1 + random.IntN(2)*random.IntN(3)})
	}
	return cart
}

func generateChoices(random *rand.Rand) (choices [][]LineItem) {
	for range 1 + random.IntN(MaxChoices) {
		choices = append(choices, generateCart(random))
	}
	return choices
}

// allocationSimulation applies the same random operations to a store and to the model.
type allocationSimulation struct {
	allocationModel
	store  *memoryStore
	random *rand.Rand
	// spareUnitPaymentCount counts the accepted late payments that needed a quota with waiting orders.
	spareUnitPaymentCount int
}

func (s *allocationSimulation) addOrder() {
	order := modelOrder{state: Waiting, cart: generateCart(s.random)}
	if !s.doc.DrawAt.IsZero() && s.random.IntN(2) == 0 {
		order.choices = generateChoices(s.random)
	}
	s.orders = append(s.orders, order)
	s.store.commitClaims(Claim{LineItems: order.cart, Choices: order.choices})
}

func (s *allocationSimulation) payLate(t *testing.T, index int) {
	cart, hasSpareUnits := s.orders[index].cart, false
	for _, lineItem := range cart {
		for _, key := range s.doc.FindItem(lineItem.Item).ListQuotaKeys() {
			hasSpareUnits = hasSpareUnits || s.store.sale.SpareUnits[key] > 0
		}
	}
	if err := s.store.payOrder(index); err != nil {
		return
	}
	if !s.isPromotedAsNewOrder(cart) {
		t.Errorf("the late payment of order %d passed a waiting order", index)
	}
	s.orders[index].state = Paid
	if hasSpareUnits {
		s.spareUnitPaymentCount++
	}
}

func (s *allocationSimulation) changeOrder(t *testing.T, index int) {
	order := &s.orders[index]
	switch percentile := s.random.IntN(100); {
	case order.state == Held && percentile < 35:
		order.state = Paid
		mustSucceed(t, s.store.payOrder(index))
	case order.state == Held && percentile < 85:
		order.state = Expired
		s.store.expireHold(index)
	case order.state == Held, order.state == Waiting && percentile < 30:
		order.state = Cancelled
		mustSucceed(t, s.store.cancelOrder(index, ByBuyer))
	case order.state == Expired:
		s.payLate(t, index)
	// Without waiting_list_after_sell_out, a refund could revive an order whose rejection the store has delayed.
	case order.state == Paid && s.doc.WaitingListAfterSellOut && order.cart[0].RefundedQuantity == 0:
		order.cart = slices.Clone(order.cart)
		order.cart[0].RefundedQuantity = 1
		mustSucceed(t, s.store.refundOrder(index, "refund", parseCart(order.cart[0].Item)))
		if len(order.cart) == 1 && order.cart[0].Quantity == 1 {
			order.state = Cancelled
		}
	}
}

// Equality with the model at every batch size also shows that the result is independent of the batch size.
func TestAllocationMatchesGroupHeadsModel(t *testing.T) {
	t.Parallel()
	spareUnitPaymentCount := 0
	for seed := range getSeedCount(75) {
		random := rand.New(rand.NewPCG(seed, 0))
		store := newMemoryStore([]int{1, 2, 5, 20, 1000}[seed%5], func(d *Document) {
			d.WaitingList, d.WaitingListAfterSellOut, d.LimitPerBuyer = true, seed%2 == 0, 9
			generateInventory(random, d)
			if seed%3 == 0 {
				d.DrawAt = d.OpensAt.Add(time.Second)
			}
		})
		simulation := allocationSimulation{doc: store.sale.Document, store: store, random: random}
		if !store.sale.DrawAt.IsZero() {
			for range 30 {
				simulation.addOrder()
			}
			store.assignRanks(store.freezeDraw())
		}
		for step := range 100 {
			simulation.now = store.now
			simulation.expectSameOrders(t, store, fmt.Sprintf("seed %d, step %d", seed, step))
			switch percentile := random.IntN(100); {
			case percentile < 30 || len(store.orders) == 0:
				simulation.addOrder()
			case percentile < 40:
				store.now = store.now.Add(8 * time.Second)
			default:
				simulation.changeOrder(t, random.IntN(len(store.orders)))
			}
		}
		spareUnitPaymentCount += simulation.spareUnitPaymentCount
	}
	if spareUnitPaymentCount == 0 {
		t.Error("expected a late payment that uses SpareUnits, got none")
	}
}

// With one unit of one quota in each choice, no head reserves a unit, so the draw is plain serial dictatorship.
func TestRankedChoicesAreSerialDictatorship(t *testing.T) {
	t.Parallel()
	for seed := range getSeedCount(100) {
		random, stocks := rand.New(rand.NewPCG(seed, 1)), map[string]int{}
		store := newMemoryStore(1+random.IntN(40), func(d *Document) {
			d.DrawAt = d.OpensAt.Add(time.Minute)
			for _, id := range []string{"a", "b", "c", "d", "e"} {
				stocks[id] = 1 + random.IntN(8)
				d.Items = append(d.Items, Item{ID: id, Price: "1", Stock: new(stocks[id])})
			}
		})
		claims := make([]Claim, 30)
		for i := range claims {
			for _, index := range random.Perm(5)[:1+random.IntN(MaxChoices)] {
				claims[i].Choices = append(claims[i].Choices, parseCart(store.sale.Items[index].ID))
			}
		}
		store.commitClaims(claims...)
		store.assignRanks(store.freezeDraw())
		store.runDueWakeups(t)
		formatOrder := store.sale.NewOrderViewMapper()
		for i, claim := range claims {
			view := formatOrder(&store.orders[i])
			index := slices.IndexFunc(claim.Choices, func(cart []LineItem) bool { return stocks[cart[0].Item] > 0 })
			isCorrect := view.State == Waiting && view.Choice == nil
			if index >= 0 {
				stocks[claim.Choices[index][0].Item]--
				isCorrect = view.State == Held && view.Choice != nil && *view.Choice == index
			}
			if !isCorrect || view.Item != claim.Choices[max(0, index)][0].Item || view.Rank != int64(i+1) {
				t.Fatalf("seed %d, entry %d: expected choice %d of %v, got %+v", seed, i, index, claim.Choices, view)
			}
		}
	}
}
