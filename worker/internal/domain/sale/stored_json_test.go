package sale

import (
	jsonv1 "encoding/json"
	"encoding/json/v2"
	"reflect"
	"testing"
	"time"
)

// expectStoredJSON checks both directions, with the options that the MySQL store uses for the type.
func expectStoredJSON[T any](t *testing.T, value T, expected string, options ...json.Options) {
	t.Helper()
	encoded, err := json.Marshal(value, options...)
	if err != nil || string(encoded) != expected {
		t.Errorf("expected %s\ngot      %s (error: %v)", expected, encoded, err)
	}
	var decoded T
	err = json.Unmarshal([]byte(expected), &decoded, options...)
	if err != nil || !reflect.DeepEqual(decoded, value) {
		t.Errorf("expected %+v, got %+v (error: %v)", value, decoded, err)
	}
}

func TestOrderDetailsKeepStoredFormat(t *testing.T) {
	expectStoredJSON(t, OrderDetails{}, `{}`)
	expectStoredJSON(t, OrderDetails{
		LineItems: []LineItem{{"weekend", 2, 10000, 1}}, Choices: [][]LineItem{{{Item: "sat", Quantity: 1}}},
		Choice: new(0), Presale: "members", RejectedItem: "sat",
		Refunds: []Refund{{"re_1", []ItemQuantity{{"weekend", 1}}}}, PaidAt: planTime.Add(time.Millisecond),
	}, `{"line_items":[{"item":"weekend","quantity":2,"unit_price":10000,"refunded":1}],`+
		`"choices":[[{"item":"sat","quantity":1,"unit_price":0}]],"choice":0,"presale":"members","rejected_item":"sat",`+
		`"refunds":[{"reference":"re_1","line_items":[{"item":"weekend","quantity":1}]}],`+
		`"paid_at":"2027-03-01T12:00:00.001Z"}`)
}

func TestWaitlistStateKeepsStoredFormat(t *testing.T) {
	store := newConventionStore(0, 1, 3)
	store.commitCarts("sat", "weekend")
	state := store.sale.WaitlistState
	state.RateConsumedUntil, state.ClosedAt, state.ClaimsValidFrom, state.Suspended = planTime, planTime, planTime, true
	state.Draw = Draw{"secret", DrawAssigned, "value", 2, "entries", "ranking", 3, 4}
	state.PresaleUnits, state.PendingChoiceCount = map[string]int{"members": 5}, 6
	expectStoredJSON(t, WaitlistState{}, `{}`, jsonv1.DefaultOptionsV1())
	expectStoredJSON(t, state, `{"last_place":1,"paced_until":"2027-03-01T12:00:00Z",`+
		`"draw":{"secret":"secret","stage":3,"value":"value","entries":2,"entries_sha256":"entries",`+
		`"ranking_sha256":"ranking","open_until_ms":3,"dealt":4},"suspended":true,`+
		`"closed_at":"2027-03-01T12:00:00Z","claims_valid_from":"2027-03-01T12:00:00Z",`+
		`"groups":{"g498f5acac58e7af86ebc7394":{"quotas":["@sat","@sun"],"orders":1}},"spare_units":{"@sun":2},`+
		`"presale_units":{"members":5},"pending_choices":6}`, jsonv1.DefaultOptionsV1())
}
