package wire

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"seckill/lua"
	"seckill/worker/internal/domain/sale"
)

// entryFields is a record entry split at its commas. An entry of an earlier projection version has fewer fields.
type entryFields []string

func (fields entryFields) getField(name string) string {
	if index := slices.Index(lua.Wire.Entry, name); index < len(fields) {
		return fields[index]
	}
	return ""
}

// ParseLostOrder reads one entry of a buyer's record. A queued claim has version 0.
func ParseLostOrder(buyer, entry string) (sale.LostOrder, error) {
	fields := entryFields(strings.Split(entry, ","))
	order := sale.LostOrder{
		Buyer: buyer, Total: fields.getField("total"), RefundedTotal: fields.getField("refunded_total"),
		State: sale.State(fields.getField("state")), Reason: sale.Reason(fields.getField("reason")),
	}
	var idErr, lineItemsErr, versionErr error
	order.ID, idErr = sale.ParseOrderID(fields.getField("id"))
	if text := fields.getField("line_items"); text != "" {
		order.LineItems, lineItemsErr = parseLineItemsField(text)
	} else {
		order.LineItems, lineItemsErr = fields.parseSelectionFields()
	}
	if len(order.LineItems) == 1 {
		order.Item, order.Quantity = order.LineItems[0].Item, order.LineItems[0].Quantity
	}
	if order.State != sale.Queued {
		order.Version, versionErr = strconv.ParseInt(fields.getField("version"), 10, 64)
	}
	return order, errors.Join(idErr, lineItemsErr, versionErr)
}

// parseSelectionFields returns the line items of an entry whose field line_items is empty. If it has amounts, it has
// only one line item.
func (fields entryFields) parseSelectionFields() (views []sale.LineItemView, err error) {
	quantity, err := strconv.Atoi(fields.getField("quantity"))
	if err != nil {
		return nil, err
	}
	claim, err := ParseSelection(fields.getField("item"), quantity)
	for _, lineItem := range claim.LineItems {
		views = append(views, sale.LineItemView{
			Item: lineItem.Item, Quantity: lineItem.Quantity,
			UnitPrice: fields.getField("unit_price"), Total: fields.getField("total"),
		})
	}
	return views, err
}

func parseLineItemsField(field string) (views []sale.LineItemView, err error) {
	for text := range strings.SplitSeq(field, lineItemSeparator) {
		values := strings.Split(text, quantitySeparator)
		if len(values) != 5 {
			return nil, fmt.Errorf("line item %.200q has %d values, expected 5", text, len(values))
		}
		quantity, quantityErr := strconv.Atoi(values[1])
		refundedQuantity, refundedErr := strconv.Atoi(values[2])
		if err := errors.Join(quantityErr, refundedErr); err != nil {
			return nil, err
		}
		views = append(views, sale.LineItemView{
			Item: values[0], Quantity: quantity, RefundedQuantity: refundedQuantity, UnitPrice: values[3], Total: values[4],
		})
	}
	return views, nil
}
