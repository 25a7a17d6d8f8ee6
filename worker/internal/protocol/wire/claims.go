// Package wire encodes and decodes the formats in which Go and Lua exchange claims and orders.
package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"seckill/lua"
	"seckill/worker/internal/domain/sale"
)

// claimMessage is the output of the reservation script: one batch of claims in columnar form. Items holds
// selections; in version 1, every selection is only an item's id.
type claimMessage struct {
	Version    int               `json:"v"`
	Sale       string            `json:"sale"`
	AtMillis   int64             `json:"at"`
	Prices     map[string]string `json:"prices"`
	IDs        []sale.OrderID    `json:"ids"`
	Buyers     []string          `json:"buyers"`
	Items      []string          `json:"items"`
	Quantities []int             `json:"quantities"`
	Coupons    []string          `json:"coupons"`
	// OptionalCoupons holds the ids of the claims with coupon_optional, and is absent if there are none.
	OptionalCoupons map[sale.OrderID]bool `json:"optional_coupons"`
}

// ErrMalformed is the error for a message that cannot be decoded. It is permanent, so the message must not be retried.
var ErrMalformed = errors.New("malformed claims")

// DecodeClaims decodes and validates one claim message.
func DecodeClaims(text []byte) (saleID string, claims []sale.Claim, err error) {
	var message claimMessage
	err = json.Unmarshal(text, &message)
	if err == nil {
		claims, err = message.toClaims()
	}
	if err != nil {
		return "", nil, fmt.Errorf("%w: %s", ErrMalformed, err.Error())
	}
	return message.Sale, claims, nil
}

func (m *claimMessage) toClaims() ([]sale.Claim, error) {
	claimCount := len(m.IDs)
	switch {
	case m.Version < 1 || m.Version > lua.Wire.Version:
		return nil, fmt.Errorf("format version %d is unknown", m.Version)
	case claimCount == 0, len(m.Buyers) != claimCount, len(m.Items) != claimCount,
		len(m.Quantities) != claimCount, len(m.Coupons) != claimCount:
		return nil, errors.New("the columns are empty or differ in length")
	case m.AtMillis <= 0 || m.AtMillis >= 1e13:
		return nil, fmt.Errorf("timestamp %d is out of range", m.AtMillis)
	}
	if err := sale.ValidateID(m.Sale); err != nil {
		return nil, err
	}
	prices := make(map[string]int64, len(m.Prices))
	for item, text := range m.Prices {
		price, err := strconv.ParseInt(text, 10, 64)
		if err != nil || price < 0 || price > sale.MaxPrice || sale.ValidateID(item) != nil {
			return nil, fmt.Errorf("item %.80q with price %.80q is not valid", item, text)
		}
		prices[item] = price
	}
	claims, reservedAt := make([]sale.Claim, claimCount), time.UnixMilli(m.AtMillis).UTC()
	type request struct {
		selection string
		quantity  int
	}
	// Most claims of a batch request the same, and share its parsed line items.
	templates := map[request]sale.Claim{}
	for i, id := range m.IDs {
		key := request{m.Items[i], m.Quantities[i]}
		claim, isParsed := templates[key]
		if !isParsed {
			var err error
			claim, err = parsePricedSelection(key.selection, key.quantity, prices)
			if err != nil {
				return nil, fmt.Errorf("claim %s is not valid: %w", id, err)
			}
			templates[key] = claim
		}
		claim.ID, claim.Buyer, claim.At = id, m.Buyers[i], reservedAt
		claim.Coupon, claim.CouponOptional = m.Coupons[i], m.OptionalCoupons[id]
		if !claim.IsValid() {
			return nil, fmt.Errorf("claim %s is not valid", id)
		}
		claims[i] = claim
	}
	return claims, nil
}

func parsePricedSelection(selection string, quantity int, prices map[string]int64) (sale.Claim, error) {
	claim, err := ParseSelection(selection, quantity)
	if err != nil {
		return claim, err
	}
	for _, lineItems := range append([][]sale.LineItem{claim.LineItems}, claim.Choices...) {
		for i := range lineItems {
			price, hasPrice := prices[lineItems[i].Item]
			if !hasPrice {
				return claim, fmt.Errorf("item %s has no price", lineItems[i].Item)
			}
			lineItems[i].UnitPrice = price
		}
	}
	return claim, nil
}
