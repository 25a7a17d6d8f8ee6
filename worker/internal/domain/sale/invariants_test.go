package sale

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// saleSimulation runs random operations of returning buyers on a sale that has a random set of features.
type saleSimulation struct {
	*memoryStore
	random *rand.Rand
}

func generateSale(random *rand.Rand, d *Document) {
	generateInventory(random, d)
	d.LimitPerBuyer, d.MaxLapsedHolds, d.FallbackPercent = 3+random.IntN(5), 5, 50
	d.WaitingList, d.MaxWaiting, d.MaxOpenHolds = random.IntN(3) > 0, 1+random.IntN(2)*random.IntN(12), 3*random.IntN(2)
	d.WaitingListAfterSellOut = d.WaitingList && random.IntN(2) == 0
	d.Items[0].LimitPerBuyer, d.Items[1].MinQuantity = 2, 2*random.IntN(2)
	d.Items[5].Requires, d.Items[5].LimitPerBuyer = []string{"i0", "i2", "i3"}, random.IntN(4)
	d.Presales = []Presale{{"members", d.OpensAt, 1 + random.IntN(6)}, {"press", d.OpensAt, random.IntN(3)}}
	d.OpensAt = d.OpensAt.Add(time.Duration(1+random.IntN(25)) * time.Second)
	if random.IntN(4) == 0 {
		d.DrawAt = d.OpensAt.Add(15 * time.Second)
	}
}

func (s *saleSimulation) generateClaim() Claim {
	claim := Claim{
		Buyer: fmt.Sprint("buyer", s.random.IntN(20)), LineItems: generateCart(s.random),
		Presales: []string{"members", "press"}[:s.random.IntN(3)],
	}
	if s.random.IntN(4) == 0 {
		claim.Coupon, claim.CouponOptional = "SAVE", s.random.IntN(2) == 0
	}
	if !s.sale.DrawAt.IsZero() && s.random.IntN(2) == 0 {
		claim.Choices = [][]LineItem{claim.LineItems, generateCart(s.random)}
	}
	return claim
}

func (s *saleSimulation) editRandomField(d *Document) {
	item := &d.Items[s.random.IntN(len(d.Items))]
	switch s.random.IntN(9) {
	case 0:
		d.Quotas[s.random.IntN(len(d.Quotas))].Stock = s.random.IntN(25)
	case 1:
		item.Stock = new(s.random.IntN(12))
	case 2:
		item.Quotas = []string{d.Quotas[s.random.IntN(len(d.Quotas))].ID}
	case 3:
		item.LimitPerBuyer = s.random.IntN(4)
	case 4:
		d.LimitPerBuyer = 2 + s.random.IntN(6)
	case 5:
		item.Requires = []string{"i2"}[:s.random.IntN(2)]
	case 6:
		d.Presales[0].MaxUnits = 1 + s.random.IntN(6)
	case 7:
		item.Price = fmt.Sprint(s.random.IntN(50))
	default:
		d.WaitingList, d.WaitingListAfterSellOut = !d.WaitingList, !d.WaitingList && s.random.IntN(2) == 0
	}
}

func (s *saleSimulation) runRandomOperation() (name string, err error) {
	index := s.random.IntN(max(1, len(s.orders)))
	switch percentile := s.random.IntN(100); {
	case percentile < 20 || len(s.orders) == 0:
		s.commitClaims([]Claim{s.generateClaim(), s.generateClaim(), s.generateClaim()}[s.random.IntN(3):]...)
	case percentile < 25:
		claim := s.generateClaim()
		claim.ID = makeOrderID(len(s.orders))
		return "fallback", s.executeCommand(claim.Buyer, NewSellCommand(claim, true))
	case percentile < 35:
		return "edit", s.editDocument(s.editRandomField)
	case percentile < 42:
		s.now = s.now.Add(7 * time.Second)
		if s.sale.IsCollectingEntries() && s.now.After(s.sale.DrawAt) {
			s.assignRanks(s.freezeDraw())
		}
	default:
		// Rejected and cancelled orders cannot change.
		for range s.orders {
			if s.orders[index].State == Rejected || s.orders[index].State == Cancelled {
				index = (index + 1) % len(s.orders)
			}
		}
		return s.changeOrder(index)
	}
	return "", nil
}

func (s *saleSimulation) changeOrder(index int) (name string, err error) {
	switch order, percentile := s.orders[index], s.random.IntN(100); {
	case percentile < 10:
		return "cancel", s.cancelOrder(index, []Reason{ByBuyer, ByShop, Refunded}[s.random.IntN(3)])
	case order.State == Held && percentile < 50:
		s.expireHold(index)
		return "", nil
	case order.State == Paid && percentile < 50:
		lineItem := order.GetLineItems()[s.random.IntN(len(order.GetLineItems()))]
		return "refund", s.refundOrder(index, fmt.Sprint(s.random.IntN(5)), parseCart(lineItem.Item))
	default:
		return "pay " + string(order.State), s.payOrder(index)
	}
}

// findViolation recomputes every quota, limit and cap from the orders, without the package's counters.
func (s *saleSimulation) findViolation() string {
	doc, units, limits := s.sale.Document, map[string]int{}, sumStock(s.sale.Document, s.now)
	addUnits := func(name string, count, limit int) { units[name], limits[name] = units[name]+count, limit }
	couponUses := 0
	for _, order := range s.orders {
		if order.State != Waiting && order.State != Held && order.State != Paid {
			continue
		}
		if order.State != Waiting || order.Assured {
			for name, count := range sumDemand(doc, order.GetLineItems()) {
				units[name] += count
			}
			if order.Coupon != "" && order.CouponError == "" {
				couponUses++
			}
		}
		if order.State == Held && doc.MaxOpenHolds > 0 {
			addUnits("holds", 1, doc.MaxOpenHolds)
		}
		presale := doc.FindPresale(order.GetDetails().Presale)
		if presale == nil && order.CreatedAt.Before(doc.OpensAt) {
			return fmt.Sprintf("%+v precedes opens_at without a presale", order)
		}
		for _, lineItem := range order.GetLineItems() {
			item, count := doc.FindItem(lineItem.Item), lineItem.Quantity-lineItem.RefundedQuantity
			addUnits(order.Buyer+" "+item.ID, count, cmp.Or(item.LimitPerBuyer, doc.LimitPerBuyer))
			if len(item.Requires) > 0 {
				continue
			}
			addUnits(order.Buyer, count, doc.LimitPerBuyer)
			if presale != nil && presale.MaxUnits > 0 && s.now.Before(doc.OpensAt) {
				addUnits("presale "+presale.ID, count, presale.MaxUnits)
			}
		}
	}
	for name, count := range units {
		if count > limits[name] {
			return fmt.Sprintf("%s: expected at most %d units, got %d", name, limits[name], count)
		}
	}
	if coupon := s.coupons[0]; couponUses != coupon.Used || couponUses > coupon.Uses {
		return fmt.Sprintf("%d orders use %+v", couponUses, coupon)
	}
	return ""
}

func TestRandomOperationsExceedNoQuotaLimitOrCap(t *testing.T) {
	t.Parallel()
	outcomes := map[string]int{}
	for seed := range getSeedCount(100) {
		random := rand.New(rand.NewPCG(seed, 2))
		store := newMemoryStore(1+random.IntN(10), func(d *Document) { generateSale(random, d) })
		store.coupons = []Coupon{{Code: "SAVE", BasisPointsOff: 3333, Uses: 3, Active: true}}
		mustSucceed(t, store.sale.Validate())
		simulation := saleSimulation{store, random}
		for step := range 120 {
			name, err := simulation.runRandomOperation()
			outcomes[name+": "+string(getErrorCode(err))]++
			if random.IntN(2) == 0 { // The expiry job can lag.
				store.runDueWakeups(t)
			}
			violation, audit := simulation.findViolation(), store.sale.RunAudit(store.recountOrders())
			if violation != "" || !audit.OK {
				t.Fatalf("seed %d, step %d (%s): %s %q", seed, step, name, violation, audit.Differences)
			}
		}
		store.now = store.sale.ClosesAt
		store.runDueWakeups(t)
		if slices.ContainsFunc(store.orders, func(order Order) bool { return order.State == Waiting && !order.Assured }) {
			t.Fatalf("seed %d: an order still waits for stock after closes_at", seed)
		}
		for _, order := range store.orders {
			outcomes[string(order.Reason)]++
		}
	}
	for _, outcome := range []string{
		"edit: ", "edit: conflict", "fallback: ", "refund: ", "refund: conflict", "pay expired: ", "pay expired: all_held",
		"not_open", "limit_reached", "requirement_not_met", "invalid_request", "line_full", "sold_out", "refunded",
	} {
		if outcomes[outcome] == 0 {
			t.Errorf("the operations never had the outcome %q", outcome)
		}
	}
}
