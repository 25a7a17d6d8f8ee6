package wire

import (
	"encoding/hex"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"

	"seckill/lua"
	"seckill/worker/internal/domain/sale"
)

// EntryWriter formats one sale's orders as entries of lua/shared/record.lua. It is not safe for concurrent use.
type EntryWriter struct {
	sale         *sale.Sale
	formatAmount func(int64) string
	buffer       []byte
	// amounts has the line items of the order that is being formatted. It is nil if the order's columns describe them.
	amounts []sale.LineItemAmounts
	// total, unitPrice and expiry cache the last formatted value, which most orders in a batch share.
	total, unitPrice, expiry formatCache
}

type formatCache struct {
	key  int64
	text string
}

func (c *formatCache) getOrFormat(key int64, formatValue func(int64) string) string {
	if c.text == "" || c.key != key {
		c.key, c.text = key, formatValue(key)
	}
	return c.text
}

// NewEntryWriter returns a writer for the sale's orders.
func NewEntryWriter(currentSale *sale.Sale) *EntryWriter {
	return &EntryWriter{sale: currentSale, formatAmount: currentSale.Currency.NewFormatter()}
}

// FormatEntry returns the comma-separated record entry of order.
func (w *EntryWriter) FormatEntry(order *sale.Order) string {
	w.amounts = nil
	if order.Details != nil || order.Coupon != "" || order.Reason == sale.Refunded {
		w.amounts = w.sale.ComputeAmounts(order)
	}
	buffer := w.buffer[:0]
	for _, field := range lua.Wire.Entry {
		buffer = append(w.appendField(buffer, field, order), ',')
	}
	w.buffer = buffer
	return string(buffer[:len(buffer)-1])
}

// MatchesEntry reports whether entry is the projection of order. The row of a discounted order may lack its unit price,
// which is then derived from the item's current price. An edit changes that, so it is not compared.
func (w *EntryWriter) MatchesEntry(order *sale.Order, entry string) bool {
	expected := w.FormatEntry(order)
	if expected == entry || order.Coupon == "" || len(order.GetDetails().LineItems) > 0 {
		return expected == entry
	}
	actualFields, expectedFields := entryFields(strings.Split(entry, ",")), entryFields(strings.Split(expected, ","))
	return !slices.ContainsFunc(lua.Wire.Entry, func(name string) bool {
		return name != "unit_price" && name != "line_items" && actualFields.getField(name) != expectedFields.getField(name)
	})
}

func (w *EntryWriter) appendField(buffer []byte, field string, order *sale.Order) []byte {
	switch field {
	case "id":
		return hex.AppendEncode(buffer, order.ID[:])
	case "state":
		return append(buffer, order.State...)
	case "version":
		return strconv.AppendInt(buffer, order.Version, 10)
	case "reason":
		return append(buffer, order.Reason...)
	case "coupon_error":
		return append(buffer, order.CouponError...)
	case "line":
		return append(buffer, GetWaitlistName(order)...)
	case "lapsed":
		if order.IsLapsed() {
			return append(buffer, '1')
		}
	case "place":
		if order.Sequence > 0 {
			return strconv.AppendInt(buffer, order.Sequence, 10)
		}
	case "total":
		if order.HasTotal() {
			return append(buffer, w.total.getOrFormat(order.Total, w.formatAmount)...)
		}
	case "expires_at":
		if order.HasDeadline() {
			return append(buffer, w.expiry.getOrFormat(order.ExpiresAt.UnixMilli(), formatMillis)...)
		}
	case "choice":
		if order.Details != nil && order.Details.Choice != nil && order.HasTotal() {
			return strconv.AppendInt(buffer, int64(*order.Details.Choice), 10)
		}
	case "presale":
		if order.Details != nil {
			return append(buffer, order.Details.Presale...)
		}
	case "rejected_item":
		if order.Details != nil {
			return append(buffer, order.Details.RejectedItem...)
		}
	default:
		return w.appendLineItemField(buffer, field, order)
	}
	return buffer
}

func (w *EntryWriter) appendLineItemField(buffer []byte, field string, order *sale.Order) []byte {
	// The edge compares a repeated draw entry with the choices of the open one.
	hasChoices := order.Details != nil && len(order.Details.Choices) > 0 && order.State.IsOpen()
	switch {
	case hasChoices && field == "item":
		return appendChoices(buffer, order.Details.Choices)
	case hasChoices && field == "quantity":
		return append(buffer, '1')
	case len(w.amounts) > 1 || (len(w.amounts) == 1 && w.amounts[0].RefundedQuantity > 0):
		return w.appendCartField(buffer, field, order)
	}
	return w.appendSingleItemField(buffer, field, order)
}

// appendSingleItemField appends a line item field of an order that has one line item and no refund.
func (w *EntryWriter) appendSingleItemField(buffer []byte, field string, order *sale.Order) []byte {
	switch field {
	case "item":
		return append(buffer, order.Item...)
	case "quantity":
		return strconv.AppendInt(buffer, int64(order.Quantity), 10)
	case "unit_price":
		if !order.HasTotal() {
			return buffer
		}
		unitPrice := order.Total / int64(order.Quantity)
		if w.amounts != nil {
			unitPrice = w.amounts[0].UnitPrice
		}
		return append(buffer, w.unitPrice.getOrFormat(unitPrice, w.formatAmount)...)
	case "line_items", "refunded_total":
		return buffer
	}
	panic("lua.Wire.Entry has an unknown field: " + field)
}

// appendCartField appends a line item field of an order that has several line items or a refund.
func (w *EntryWriter) appendCartField(buffer []byte, field string, order *sale.Order) []byte {
	switch field {
	case "item":
		for _, lineItem := range w.amounts {
			buffer = appendCount(append(buffer, lineItem.Item...), lineItem.Quantity-lineItem.RefundedQuantity)
			buffer = append(buffer, lineItemSeparator...)
		}
		return buffer[:len(buffer)-len(lineItemSeparator)]
	case "quantity":
		return append(buffer, '1')
	case "unit_price":
		return buffer
	case "line_items":
		for _, lineItem := range w.amounts {
			buffer = appendCount(appendCount(append(buffer, lineItem.Item...), lineItem.Quantity), lineItem.RefundedQuantity)
			for _, amount := range [...]int64{lineItem.UnitPrice, lineItem.Total} {
				buffer = append(buffer, quantitySeparator...)
				if order.HasTotal() {
					buffer = append(buffer, w.unitPrice.getOrFormat(amount, w.formatAmount)...)
				}
			}
			buffer = append(buffer, lineItemSeparator...)
		}
		return buffer[:len(buffer)-len(lineItemSeparator)]
	case "refunded_total":
		refundedUnits, refundedTotal := 0, int64(0)
		for _, lineItem := range w.amounts {
			refundedUnits, refundedTotal = refundedUnits+lineItem.RefundedQuantity, refundedTotal+lineItem.RefundedTotal
		}
		if refundedUnits == 0 {
			return buffer
		}
		return append(buffer, w.formatAmount(refundedTotal)...)
	}
	panic("lua.Wire.Entry has an unknown field: " + field)
}

func formatMillis(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }

// GetWaitlistName returns the Redis name of the waitlist in which order has a sequence number, or "".
func GetWaitlistName(order *sale.Order) string {
	switch {
	case order.State != sale.Waiting || order.Sequence == 0:
		return ""
	case order.Assured:
		return lua.Wire.CheckoutLine
	case order.GroupKey != "":
		return GetGroupWaitlistName(order.GroupKey)
	}
	return order.Item
}

// GetGroupWaitlistName returns the Redis name of the waitlist with this key in sale.WaitlistState.Groups.
func GetGroupWaitlistName(key sale.WaitlistKey) string { return lua.Wire.GroupLinePrefix + string(key) }

// HashBuyer returns the hash that the buyer log stores: CRC-32, which nginx also provides. It is never 0, because zeros
// indicate a lost part of the log.
func HashBuyer(buyer string) uint32 { return max(1, crc32.ChecksumIEEE([]byte(buyer))) }
