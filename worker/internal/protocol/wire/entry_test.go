package wire

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
)

func newSaleWithPrice(price string) *sale.Sale {
	return &sale.Sale{Document: &sale.Document{Currency: "EUR", Items: []sale.Item{{ID: "eu42", Price: price}}}}
}

func TestRecordEntryLayoutIsStable(t *testing.T) {
	deadline := time.UnixMilli(1800000000000)
	shoes, socks := sale.LineItem{Item: "eu42", Quantity: 2, UnitPrice: 12900}, sale.LineItem{Item: "socks", Quantity: 1}
	refundedShoes := shoes
	socks.UnitPrice, refundedShoes.RefundedQuantity = 200, 1
	cart, currentSale := []sale.LineItem{shoes, socks}, newSaleWithPrice("129")
	// One writer formats every order, so that a value cached for one order cannot appear in another.
	writer := NewEntryWriter(currentSale)
	for expected, order := range map[string]sale.Order{
		"expired,eu42,2,1,,3,7,258.00,2027-01-15T08:00:00Z,,coupon_used_up,129.00,,,,,": {
			State: sale.Expired, Sequence: 3, Total: 25800, ExpiresAt: deadline, CouponError: sale.CouponUsedUp,
		},
		"waiting,eu42,2,,eu42,3,7,,,,,,,,,,": {State: sale.Waiting, Sequence: 3, Total: 25800},
		"paid,eu42,2,,,,7,129.00,,,,129.00,,,0,members,": {
			State: sale.Paid, Total: 12900, ExpiresAt: deadline, Coupon: "HALF",
			Details: &sale.OrderDetails{LineItems: cart[:1], Choice: new(0), Presale: "members"},
		},
		"paid,eu42*1+socks*1,1,,,,7,130.00,,,,,eu42*2*1*129.00*129.00+socks*1*0*2.00*1.00,64.50,,,": {
			State: sale.Paid, Total: 13000, ExpiresAt: deadline, Coupon: "HALF",
			Details: &sale.OrderDetails{LineItems: []sale.LineItem{refundedShoes, socks}},
		},
		"cancelled,eu42*0,1,,,,7,258.00,,refunded,,,eu42*2*2*129.00*258.00,258.00,,,": {
			State: sale.Cancelled, Reason: sale.Refunded, Total: 25800, ExpiresAt: deadline,
		},
		"waiting,eu42*2+socks*1,1,,@g1,3,7,,,,,,eu42*2*0**+socks*1*0**,,,,": {
			State: sale.Waiting, Sequence: 3, GroupKey: "g1", Total: 26000,
			Details: &sale.OrderDetails{LineItems: cart, Choice: new(1)},
		},
		"waiting,|eu42*2|eu42*2+socks*1,1,,,,7,,,,,,,,,,": {
			State: sale.Waiting, Total: 25800, Details: &sale.OrderDetails{Choices: [][]sale.LineItem{cart[:1], cart}},
		},
		"rejected,eu42*2+socks*1,1,,,,7,,,sold_out,,,eu42*2*0**+socks*1*0**,,,,socks": {
			State: sale.Rejected, Reason: sale.SoldOut, Total: 26000,
			Details: &sale.OrderDetails{LineItems: cart, RejectedItem: "socks"},
		},
	} {
		order.ID, order.Item, order.Quantity, order.Version = sale.OrderID{0: 1, 15: 2}, "eu42", 2, 7
		actual := writer.FormatEntry(&order)
		expected = "01000000000000000000000000000002," + expected
		if actual != expected {
			t.Errorf("expected %s, got %s", expected, actual)
		}
		view := currentSale.NewOrderViewMapper()(&order)
		expectedLost := sale.LostOrder{
			ID: view.ID, Item: view.Item, Quantity: view.Quantity, LineItems: view.LineItems, State: view.State,
			Version: view.Version, Reason: view.Reason, Total: view.Total, RefundedTotal: view.RefundedTotal,
		}
		if lost, err := ParseLostOrder("", actual); err != nil || !reflect.DeepEqual(lost, expectedLost) {
			t.Errorf("%s: expected the lost order %+v, got %+v (error: %v)", actual, expectedLost, lost, err)
		}
	}
}

func TestParseLostOrderReadsAnEntryOfProjectionVersion2(t *testing.T) {
	lost, err := ParseLostOrder("ann", "01000000000000000000000000000002,paid,eu42,2,,,,7,258.00,,,")
	expected := sale.LostOrder{
		ID: sale.OrderID{0: 1, 15: 2}, Buyer: "ann", Item: "eu42", Quantity: 2, State: sale.Paid, Version: 7,
		Total: "258.00", LineItems: []sale.LineItemView{{Item: "eu42", Quantity: 2, Total: "258.00"}},
	}
	if err != nil || !reflect.DeepEqual(lost, expected) {
		t.Fatalf("expected %+v, got %+v (error: %v)", expected, lost, err)
	}
}

func TestMatchesEntryIgnoresOnlyAUnitPriceThatTheRowLacks(t *testing.T) {
	order := sale.Order{Item: "eu42", Quantity: 1, State: sale.Paid, Coupon: "HALF", Total: 6450, ExpiresAt: time.Now()}
	entry, writer := NewEntryWriter(newSaleWithPrice("129")).FormatEntry(&order), NewEntryWriter(newSaleWithPrice("150"))
	if !writer.MatchesEntry(&order, entry) || writer.MatchesEntry(&order, strings.Replace(entry, "64.50", "1.00", 1)) {
		t.Errorf("expected %s to match after a price edit, but not with another total", entry)
	}
	order.Details = &sale.OrderDetails{LineItems: []sale.LineItem{{Item: "eu42", Quantity: 1, UnitPrice: 15000}}}
	if writer.MatchesEntry(&order, entry) {
		t.Errorf("expected %s not to match a stored unit price of 150.00", entry)
	}
}
