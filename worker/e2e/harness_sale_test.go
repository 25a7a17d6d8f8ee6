package e2e

import (
	"maps"
	"time"
)

// object is a decoded or encodable JSON object.
type object = map[string]any

// defaultItemID is the id of newOpenSale's only item, which buyItem orders.
const defaultItemID = "eu42"

// newOpenSale returns the document of a sale that is open now, with one item at 129.00 EUR. The caller may modify it.
func newOpenSale(stock int) object {
	now := time.Now().Truncate(time.Second)
	return object{
		"title": "Trail Runner 2", "currency": "EUR",
		"opens_at": now.Add(-time.Minute), "closes_at": now.Add(time.Hour),
		"items": []object{{"id": defaultItemID, "name": "EU 42", "price": "129.00", "stock": stock}},
	}
}

func newSaleWith(stock int, field string, value any) object {
	return newSaleWithFields(stock, object{field: value})
}

func newSaleWithFields(stock int, fields object) object {
	return copyWithFields(newOpenSale(stock), fields)
}

func copyWithFields(doc, fields object) object {
	doc = maps.Clone(doc)
	maps.Copy(doc, fields)
	return doc
}

// copyWithItem returns a copy of doc whose only item has fields overridden.
func copyWithItem(doc, fields object) object {
	item := maps.Clone(doc["items"].([]object)[0])
	maps.Copy(item, fields)
	return copyWithFields(doc, object{"items": []object{item}})
}
