package sale

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"seckill/worker/internal/domain/money"
)

// newPaidCartStore returns a store whose only order is a paid cart with random prices, quantities and coupon.
func newPaidCartStore(t *testing.T, random *rand.Rand) *memoryStore {
	var cart []LineItem
	store := newMemoryStore(1, func(d *Document) {
		d.Currency, d.LimitPerBuyer, d.MaxLineItems = "KWD", MaxLimitPerBuyer, MaxLineItems
		for i := range 1 + random.IntN(MaxLineItems) {
			price := []int64{0, random.Int64N(10), random.Int64N(100_000), MaxPrice - 1 - random.Int64N(10)}[random.IntN(4)]
			item := Item{ID: fmt.Sprint(i), Price: money.FormatDecimal(price, 3), Stock: new(MaxLimitPerBuyer)}
			if i > 0 { // Add-ons allow MaxLimitPerBuyer units in every line item.
				item.Requires = []string{"0"}
			}
			quantity := []int{1 + random.IntN(7), MaxLimitPerBuyer - random.IntN(3)}[random.IntN(2)]
			d.Items, cart = append(d.Items, item), append(cart, LineItem{Item: item.ID, Quantity: quantity})
		}
	})
	store.coupons = []Coupon{
		{Code: "PERCENT", BasisPointsOff: 1 + random.Int64N(basisPointScale), Uses: 1, Active: true},
		{Code: "SMALL", AmountOff: 1 + random.Int64N(100), Uses: 1, Active: true},
		{Code: "LARGE", AmountOff: 1 + random.Int64N(MaxPrice-1), Uses: 1, Active: true},
	}
	store.commitClaims(Claim{LineItems: cart, Coupon: []string{"", "PERCENT", "SMALL", "LARGE"}[random.IntN(4)]})
	mustSucceed(t, store.payOrder(0))
	return store
}

// isRoundedShare reports whether actual differs from total * part / whole by less than tolerance.
func isRoundedShare(actual, total, part, whole, tolerance int64) bool {
	difference := big.NewRat(part, max(1, whole))
	difference.Mul(difference, big.NewRat(total, 1)).Sub(difference, big.NewRat(actual, 1))
	return difference.Abs(difference).Cmp(big.NewRat(tolerance, 1)) < 0
}

func TestAnySequenceOfRefundsSumsToTotal(t *testing.T) {
	t.Parallel()
	for seed := range getSeedCount(250) {
		random := rand.New(rand.NewPCG(seed, 3))
		store := newPaidCartStore(t, random)
		total, amounts := store.orders[0].Total, store.sale.ComputeAmounts(&store.orders[0])
		subtotal, refundedTotal := int64(0), int64(0)
		for _, amount := range amounts {
			subtotal += amount.UnitPrice * int64(amount.Quantity)
		}
		for _, amount := range amounts {
			if !isRoundedShare(amount.Total, total, amount.UnitPrice*int64(amount.Quantity), subtotal, 1) {
				t.Fatalf("seed %d: %+v is not its share of the total %d", seed, amount, total)
			}
		}
		for refundCount := 0; store.orders[0].State == Paid; {
			index := random.IntN(len(amounts))
			before := amounts[index]
			if before.RefundedQuantity == before.Quantity {
				continue
			}
			quantity := 1 + random.IntN(before.Quantity-before.RefundedQuantity)
			refundCount++
			mustSucceed(t, store.refundOrder(0, fmt.Sprint(refundCount), []LineItem{{Item: before.Item, Quantity: quantity}}))
			amounts = store.sale.ComputeAmounts(&store.orders[0])
			amount := amounts[index].RefundedTotal - before.RefundedTotal
			if amount < 0 || !isRoundedShare(amount, before.Total, int64(quantity), int64(before.Quantity), int64(quantity)) {
				t.Fatalf("seed %d: %d units of %+v were refunded with %d", seed, quantity, before, amount)
			}
			refundedTotal += amount
		}
		view := store.sale.NewOrderViewMapper()(&store.orders[0])
		if refundedTotal != total || view.RefundedTotal != view.Total {
			t.Fatalf("seed %d: expected refunds of %d, got %d and %+v", seed, total, refundedTotal, view)
		}
		store.expectStates(t, "refunded")
	}
}

func TestRefundIsIdempotentAndRejectsInvalidLineItems(t *testing.T) {
	store := newConventionStore(0, 3, 3)
	store.commitCarts("weekend*2+shirt", "sun")
	mustSucceed(t, store.payOrder(0))
	mustSucceed(t, store.refundOrder(0, "first", parseCart("weekend+shirt")))
	version := store.sale.Version
	mustSucceed(t, store.refundOrder(0, "first", parseCart("shirt+weekend")))
	for _, testCase := range []struct {
		index           int
		reference       string
		lineItems       []LineItem
		expectedMessage string
	}{
		{0, "first", parseCart("weekend"), `refund "first" was made with other line items`},
		{0, "second", parseCart("weekend+shirt"), "line_items[1]: cannot refund 1 units of item shirt, because 0 remain"},
		{0, "second", parseCart("weekend+sat"), `line_items[1].item: the order has no item "sat"`},
		{0, "second", parseCart("weekend+weekend"), `line_items[1].item: "weekend" is listed twice`},
		{0, "second", []LineItem{{Item: "weekend", Quantity: -1}}, "line_items[0].quantity: must be from 1"},
		{0, "second", slices.Repeat(parseCart("weekend"), 11), "line_items: must list 1 to 10 line items, got 11"},
		{0, "second", nil, "line_items: must list 1 to 10 line items, got 0"},
		{0, "", parseCart("weekend"), "reference: must be text"},
		{1, "second", parseCart("sun"), "the order is held"},
	} {
		err := store.refundOrder(testCase.index, testCase.reference, testCase.lineItems)
		if err == nil || !strings.Contains(err.Error(), testCase.expectedMessage) {
			t.Errorf("expected %q, got %v", testCase.expectedMessage, err)
		}
	}
	if store.sale.Version != version {
		t.Errorf("expected version %d, got %d", version, store.sale.Version)
	}
	for range 2 {
		mustSucceed(t, store.refundOrder(0, "last", parseCart("weekend")))
	}
	store.expectStates(t, "refunded held")
}

// A row of schema version 1 has a discounted total and no unit price.
func TestDiscountedOrderWithoutDetailsCanBeRefundedInPart(t *testing.T) {
	store := newConventionStore(0, 3, 3)
	store.orders = []Order{{
		ID: makeOrderID(0), Version: 1, Item: "sat", Quantity: 3, State: Paid,
		Coupon: "LESS", Total: 17000, ExpiresAt: store.now,
	}}
	store.sale.Version, store.sale.Counts = 1, map[string]UnitCounts{"sat": {Paid: 3}}
	mustSucceed(t, store.refundOrder(0, "first", parseCart("sat")))
	mustSucceed(t, store.editDocument(func(d *Document) { d.Items[1].Price = "70.00" }))
	view := store.sale.NewOrderViewMapper()(&store.orders[0])
	expected := []LineItemView{{Item: "sat", Quantity: 3, UnitPrice: "60.00", Total: "170.00", RefundedQuantity: 1}}
	if !reflect.DeepEqual(view.LineItems, expected) || view.RefundedTotal != "56.67" {
		t.Errorf("expected %+v and a refunded_total of 56.67, got %+v", expected, view)
	}
	store.expectStates(t, "paid")
}
