package wire

import (
	"fmt"
	"strconv"
	"strings"

	"seckill/worker/internal/domain/sale"
)

// A selection is the text form of what a claim requests. lua/shared/selection.lua reads and writes the same form:
//
//	eu42                       one item, whose quantity is given separately
//	weekend*2+shirt*1          a cart
//	|weekend*1|sat*1+sun*1     ranked choices, each a cart, with a bar before each
//	weekend*2!members          any of these, made in a presale
const (
	quantitySeparator = "*"
	lineItemSeparator = "+"
	choiceSeparator   = "|"
	presaleSeparator  = "!"
)

// ParseSelection returns a claim with only LineItems, Choices and Presales set, and no prices. quantity applies to a
// selection that is only an item's id.
func ParseSelection(selection string, quantity int) (claim sale.Claim, err error) {
	carts, presales, hasPresales := strings.Cut(selection, presaleSeparator)
	if hasPresales {
		claim.Presales = strings.Split(presales, presaleSeparator)
	}
	carts, hasChoices := strings.CutPrefix(carts, choiceSeparator)
	if !hasChoices {
		claim.LineItems, err = parseCart(carts, quantity)
		return claim, err
	}
	for cart := range strings.SplitSeq(carts, choiceSeparator) {
		lineItems, err := parseCart(cart, quantity)
		if err != nil {
			return claim, err
		}
		claim.Choices = append(claim.Choices, lineItems)
	}
	claim.LineItems = claim.Choices[0]
	return claim, nil
}

func parseCart(cart string, defaultQuantity int) (lineItems []sale.LineItem, err error) {
	for text := range strings.SplitSeq(cart, lineItemSeparator) {
		itemID, quantityText, hasQuantity := strings.Cut(text, quantitySeparator)
		quantity := defaultQuantity
		if hasQuantity {
			quantity, err = strconv.Atoi(quantityText)
		}
		if err != nil || sale.ValidateID(itemID) != nil {
			return nil, fmt.Errorf("line item %.80q is not valid", text)
		}
		lineItems = append(lineItems, sale.LineItem{Item: itemID, Quantity: quantity})
	}
	return lineItems, nil
}

func appendChoices(buffer []byte, choices [][]sale.LineItem) []byte {
	for _, lineItems := range choices {
		separator := choiceSeparator
		for _, lineItem := range lineItems {
			buffer = appendCount(append(append(buffer, separator...), lineItem.Item...), lineItem.Quantity)
			separator = lineItemSeparator
		}
	}
	return buffer
}

func appendCount(buffer []byte, count int) []byte {
	return strconv.AppendInt(append(buffer, quantitySeparator...), int64(count), 10)
}
