package rehearsal

import (
	"slices"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
)

func newCartDocument() *sale.Document {
	doc, opensAt := sale.NewDocument(), time.Unix(1_800_000_000, 0)
	doc.Title, doc.Currency, doc.LimitPerBuyer, doc.MaxLineItems = "Convention", "EUR", 4, 3
	doc.OpensAt, doc.DrawAt, doc.ClosesAt = opensAt, opensAt.Add(time.Hour), opensAt.Add(3*time.Hour)
	doc.Presales = []sale.Presale{{ID: "members", OpensAt: opensAt.Add(-time.Hour)}}
	doc.Quotas = []sale.Quota{{ID: "hall", Stock: 50, Waves: []sale.Wave{{At: opensAt.Add(2 * time.Hour), Stock: 10}}}}
	hall := []string{"hall"}
	doc.Items = []sale.Item{
		{ID: "pass", Name: "Pass", Price: "10", Quotas: hall},
		{ID: "family", Name: "Family", Price: "8", Quotas: hall, MinQuantity: 3},
		{ID: "vip", Name: "VIP", Price: "30", Quotas: hall, Stock: new(20), LimitPerBuyer: 1},
		{ID: "shirt", Name: "Shirt", Price: "5", Stock: new(9), Requires: []string{"pass"}, MinQuantity: 2},
		{ID: "print", Name: "Print", Price: "1", Stock: new(9), Requires: []string{"shirt"}},
	}
	return &doc
}

func TestGeneratedChoicesAreValidAndUseEveryItem(t *testing.T) {
	doc := newCartDocument()
	catalog, orderedItems, maxChoiceCount := newCatalog(doc), map[string]bool{}, 0
	for seed := range 1000 {
		choices := catalog.generateChoices(seed)
		maxChoiceCount = max(maxChoiceCount, len(choices))
		for _, lineItems := range choices {
			mainUnits := 0
			for index, lineItem := range lineItems {
				item := doc.FindItem(lineItem.Item)
				orderedItems[item.ID] = true
				if !item.IsAddOn() {
					mainUnits += lineItem.Quantity
				}
				if index >= doc.MaxLineItems || mainUnits > doc.LimitPerBuyer || lineItems[:index].containsAny(item.ID) ||
					lineItem.Quantity < max(1, item.MinQuantity) || lineItem.Quantity > doc.GetItemLimit(item) ||
					(item.IsAddOn() && !lineItems.containsAny(item.Requires...)) {
					t.Fatalf("seed %d: line item %d of %v is invalid", seed, index, lineItems)
				}
			}
		}
	}
	if len(orderedItems) != len(doc.Items) || maxChoiceCount != maxSimulatedChoices {
		t.Errorf("got the items %v and at most %d choices", orderedItems, maxChoiceCount)
	}
}

func TestASaleWithoutCartsGetsOneUnitRequests(t *testing.T) {
	doc := NewSampleDocument(30)
	doc.LimitPerBuyer = 4
	actual := string(buildPurchaseCall("sale", newCatalog(doc).generateChoices(0)).JSON)
	if expected := `{"item":"s","quantity":1}`; actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestTheAvailablePartOfACartIsAValidOrder(t *testing.T) {
	catalog := newCatalog(newCartDocument())
	lineItems := cart{{Item: "vip", Quantity: 1}, {Item: "pass", Quantity: 2}, {Item: "shirt", Quantity: 2}}
	for _, test := range []struct {
		hallUnits, shirtUnits int
		expected              cart
	}{
		{3, 2, lineItems},
		{3, 1, lineItems[:2]},
		{2, 2, cart{lineItems[0], {Item: "pass", Quantity: 1}, lineItems[2]}},
		{1, 2, lineItems[:1]},
		{0, 2, nil},
	} {
		availableUnits := quotaUnits{sale.NewSharedQuotaKey("hall"): test.hallUnits, "vip": 1, "shirt": test.shirtUnits}
		if actual := catalog.allocateAvailableUnits(availableUnits, lineItems); !slices.Equal(actual, test.expected) {
			t.Errorf("%+v: got %v", test, actual)
		}
	}
}
