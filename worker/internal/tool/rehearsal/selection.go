package rehearsal

import (
	"encoding/json"
	"math"
	"slices"
	"sort"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/tool/loadgen"
)

// In a sale with carts, one buyer in each period adds a unit, a second item, or an add-on. The periods are coprime, so
// that every combination occurs.
const extraUnitPeriod, secondItemPeriod, addOnPeriod = 2, 3, 5

// maxSimulatedChoices is the maximum number of alternatives in a simulated draw entry.
const maxSimulatedChoices = 3

// cart is the line items of one order. An add-on follows the item that it requires.
type cart []sale.ItemQuantity

func (c cart) countUnits() (units int) {
	for _, lineItem := range c {
		units += lineItem.Quantity
	}
	return units
}

func (c cart) containsAny(itemIDs ...string) bool {
	return slices.ContainsFunc(c, func(lineItem sale.ItemQuantity) bool { return slices.Contains(itemIDs, lineItem.Item) })
}

type catalogItem struct {
	*sale.Item
	quotaKeys []sale.QuotaKey
	addOns    []*catalogItem
}

func (i *catalogItem) getMinQuantity() int { return max(1, i.MinQuantity) }

// catalog generates order requests that the sale's limits, minimums and requirements allow.
type catalog struct {
	document  *sale.Document
	itemsByID map[string]*catalogItem
	// mainItems are the items that are not add-ons, and cumulativeStock is the running sum of their stock.
	mainItems       []*catalogItem
	cumulativeStock []int
}

func newCatalog(doc *sale.Document) *catalog {
	c := &catalog{document: doc, itemsByID: map[string]*catalogItem{}}
	inventory, totalStock := (&sale.Sale{Document: doc}).NewInventory(), 0
	for i := range doc.Items {
		item := &catalogItem{Item: &doc.Items[i], quotaKeys: doc.Items[i].ListQuotaKeys()}
		c.itemsByID[item.ID] = item
		if !item.IsAddOn() {
			totalStock += inventory.CountItemStock(item.ID)
			c.mainItems, c.cumulativeStock = append(c.mainItems, item), append(c.cumulativeStock, totalStock)
		}
	}
	for _, item := range doc.Items {
		for _, id := range item.Requires {
			c.itemsByID[id].addOns = append(c.itemsByID[id].addOns, c.itemsByID[item.ID])
		}
	}
	return c
}

// hasMultiUnitOrders reports whether a generated order can have more than one unit.
func (c *catalog) hasMultiUnitOrders() bool {
	return c.document.GetMaxLineItems() > 1 ||
		slices.ContainsFunc(c.mainItems, func(item *catalogItem) bool { return item.MinQuantity > 1 })
}

// selectMainItem maps consecutive seeds to the main items in proportion to their stock.
func (c *catalog) selectMainItem(seed int) *catalogItem {
	// The fractional parts of multiples of the golden ratio are evenly distributed for any buyer count.
	_, fraction := math.Modf(float64(seed) * math.Phi)
	lastIndex := len(c.mainItems) - 1
	unit := int(fraction*float64(c.cumulativeStock[lastIndex])) + 1
	return c.mainItems[min(sort.SearchInts(c.cumulativeStock, unit), lastIndex)]
}

// generateCart returns the minimum quantity of one item, unless the sale has carts.
func (c *catalog) generateCart(seed int) cart {
	doc, item := c.document, c.selectMainItem(seed)
	lineItems := cart{{Item: item.ID, Quantity: item.getMinQuantity()}}
	if doc.GetMaxLineItems() == 1 {
		return lineItems
	}
	if seed%extraUnitPeriod == 0 {
		lineItems[0].Quantity = min(item.getMinQuantity()+1, doc.GetItemLimit(item.Item), doc.LimitPerBuyer)
	}
	secondItem := c.selectMainItem(seed + 1)
	if seed%secondItemPeriod == 0 && secondItem != item &&
		lineItems.countUnits()+secondItem.getMinQuantity() <= doc.LimitPerBuyer {
		lineItems = append(lineItems, sale.ItemQuantity{Item: secondItem.ID, Quantity: secondItem.getMinQuantity()})
	}
	// An add-on may have add-ons of its own. Validation excludes cycles, so no item is added twice.
	for seed%addOnPeriod == 0 && len(item.addOns) > 0 && len(lineItems) < doc.GetMaxLineItems() {
		item = item.addOns[seed/addOnPeriod%len(item.addOns)]
		lineItems = append(lineItems, sale.ItemQuantity{Item: item.ID, Quantity: item.getMinQuantity()})
	}
	return lineItems
}

// generateChoices returns one cart, or for a draw up to maxSimulatedChoices distinct carts.
func (c *catalog) generateChoices(seed int) []cart {
	choices := []cart{c.generateCart(seed)}
	for offset := 1; !c.document.DrawAt.IsZero() && offset <= seed%maxSimulatedChoices; offset++ {
		alternative := c.generateCart(seed + offset)
		if !slices.ContainsFunc(choices, func(choice cart) bool { return slices.Equal(choice, alternative) }) {
			choices = append(choices, alternative)
		}
	}
	return choices
}

// quotaUnits holds a number of units for each quota.
type quotaUnits map[sale.QuotaKey]int

// addDemand adds the units that lineItems take from each quota if sign is 1, and subtracts them if sign is -1.
func (c *catalog) addDemand(units quotaUnits, sign int, lineItems ...sale.ItemQuantity) {
	for _, lineItem := range lineItems {
		for _, key := range c.itemsByID[lineItem.Item].quotaKeys {
			units[key] += sign * lineItem.Quantity
		}
	}
}

// allocateAvailableUnits returns the part of lineItems that fits in available and is a valid order, and subtracts it.
func (c *catalog) allocateAvailableUnits(availableUnits quotaUnits, lineItems cart) (part cart) {
	for _, lineItem := range lineItems {
		item := c.itemsByID[lineItem.Item]
		for _, key := range item.quotaKeys {
			lineItem.Quantity = min(lineItem.Quantity, availableUnits[key])
		}
		if lineItem.Quantity >= item.getMinQuantity() && (!item.IsAddOn() || part.containsAny(item.Requires...)) {
			part = append(part, lineItem)
			c.addDemand(availableUnits, -1, lineItem)
		}
	}
	return part
}

// buildPurchaseCall returns the order request for choices, in the shortest form that the API has for it.
func buildPurchaseCall(saleID string, choices []cart) loadgen.Call {
	bodies := make([]any, len(choices))
	for i, lineItems := range choices {
		bodies[i] = lineItems[0]
		if len(lineItems) > 1 {
			bodies[i] = map[string]any{"line_items": lineItems}
		}
	}
	body := bodies[0]
	if len(bodies) > 1 {
		body = map[string]any{"choices": bodies}
	}
	call := loadgen.NewPurchaseCall(saleID, "")
	call.JSON, _ = json.Marshal(body) // Strings and numbers always encode.
	return call
}
