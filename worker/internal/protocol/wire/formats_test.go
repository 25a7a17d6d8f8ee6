package wire_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"os"
	"reflect"
	"testing"
	"time"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/wire"
)

// Each golden file in testdata sets every field of a stored or transmitted format, so that renaming or removing a field
// fails a test.

func readGoldenFile(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return bytes.TrimSuffix(content, []byte("\n"))
}

func TestStoredJSONRoundTrips(t *testing.T) {
	for name, value := range map[string]any{"document.json": &sale.Document{}, "line.json": &sale.WaitlistState{}} {
		expected := readGoldenFile(t, name)
		err := json.Unmarshal(expected, value)
		if err != nil {
			t.Fatal(err)
		}
		actual, err := json.Marshal(value)
		if err != nil || !bytes.Equal(actual, expected) {
			t.Errorf("%s: expected %s, got %s (error: %v)", name, expected, actual, err)
		}
	}
}

func TestVersion1ClaimMessageMatchesGoldenFile(t *testing.T) {
	saleID, claims, err := wire.DecodeClaims(readGoldenFile(t, "claims_v1.json"))
	expected := []sale.Claim{{
		ID: sale.OrderID{0: 1, 15: 2}, Buyer: "ann", Coupon: "save10", At: time.UnixMilli(1800000000000).UTC(),
		LineItems: []sale.LineItem{{Item: "eu42", Quantity: 2, UnitPrice: 12900}},
	}}
	if err != nil || saleID != "drop" || !reflect.DeepEqual(claims, expected) {
		t.Fatalf("expected %+v, got %q %+v (error: %v)", expected, saleID, claims, err)
	}
}

func TestVersion2ClaimMessageMatchesGoldenFile(t *testing.T) {
	saleID, claims, err := wire.DecodeClaims(readGoldenFile(t, "claims_v2.json"))
	at, prices := time.UnixMilli(1800000000000).UTC(), map[string]int64{"weekend": 10000, "shirt": 2000, "sat": 6000}
	newLineItem := func(item string, quantity int) sale.LineItem {
		return sale.LineItem{Item: item, Quantity: quantity, UnitPrice: prices[item]}
	}
	choices := [][]sale.LineItem{{newLineItem("weekend", 1)}, {newLineItem("sat", 1), newLineItem("shirt", 2)}}
	expected := []sale.Claim{
		{
			ID: sale.OrderID{0: 1, 15: 1}, Buyer: "ann", At: at, Presales: []string{"members"},
			LineItems: []sale.LineItem{newLineItem("sat", 2)},
		},
		{
			ID: sale.OrderID{0: 1, 15: 2}, Buyer: "bo", At: at, Coupon: "save10", CouponOptional: true,
			LineItems: []sale.LineItem{newLineItem("weekend", 2), newLineItem("shirt", 1)},
		},
		{ID: sale.OrderID{0: 1, 15: 3}, Buyer: "cy", At: at, LineItems: choices[0], Choices: choices},
	}
	if err != nil || saleID != "con" || !reflect.DeepEqual(claims, expected) {
		t.Fatalf("expected %+v, got %q %+v (error: %v)", expected, saleID, claims, err)
	}
}

// gob has no tags: it matches fields by their Go names.
func TestListFeedGobFieldNamesAreStable(t *testing.T) {
	type change struct {
		ID, Expires int64
		List, Value string
	}
	var encodedFeed bytes.Buffer
	err := gob.NewEncoder(&encodedFeed).Encode(struct {
		Changes    []change
		RemovedIDs []int64
		Next, Head int64
	}{[]change{{1, 2, "block/buyer", "ann"}}, []int64{3}, 4, 5})
	if err != nil {
		t.Fatal(err)
	}
	var actual accesslist.ListChanges
	err = gob.NewDecoder(&encodedFeed).Decode(&actual)
	expected := accesslist.ListChanges{
		Changes:    []accesslist.ListChange{{ID: 1, Expires: 2, List: accesslist.BlockedBuyers, Value: "ann"}},
		RemovedIDs: []int64{3}, Next: 4, Head: 5,
	}
	if err != nil || !reflect.DeepEqual(actual, expected) {
		t.Fatalf("expected %+v, got %+v (error: %v)", expected, actual, err)
	}
}
