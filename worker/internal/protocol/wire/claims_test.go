package wire

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
)

// Messages in this format may be stored in queues, so it must remain decodable.
const version1Message = `{"v":1,"sale":"drop","at":1803873600123,"prices":{"eu42":"12900"},` +
	`"ids":["01a3ff0c2a7b00112233445566778899"],"buyers":["张三"],"items":["eu42"],"quantities":[2],"coupons":["half"]}`

func TestDecodeClaimsReadsVersion1Message(t *testing.T) {
	id, _ := sale.ParseOrderID("01a3ff0c2a7b00112233445566778899")
	expected := sale.Claim{
		ID: id, Buyer: "张三", LineItems: []sale.LineItem{{Item: "eu42", Quantity: 2, UnitPrice: 12900}}, Coupon: "half",
		At: time.UnixMilli(1803873600123).UTC(),
	}
	saleID, claims, err := DecodeClaims([]byte(version1Message))
	if err != nil || saleID != "drop" || len(claims) != 1 || !reflect.DeepEqual(claims[0], expected) {
		t.Fatalf("got %s, %+v, %v", saleID, claims, err)
	}
}

func newVersion2Message(selection string) string {
	return strings.NewReplacer(`"v":1`, `"v":2`, `["eu42"]`, `["`+selection+`"]`).Replace(version1Message)
}

func TestDecodeClaimsRejectsInvalidSelections(t *testing.T) {
	for _, selection := range []string{
		"", "|", "eu42*", "eu42*0", "eu42*-1", "eu42*1001", "eu42*1+", "eu42*1+eu42*1", "eu42*1+unpriced*1", "|eu42*1|",
		"|eu42*1|unpriced*1", strings.Repeat("|eu42*1", sale.MaxChoices+1),
	} {
		if _, claims, err := DecodeClaims([]byte(newVersion2Message(selection))); !errors.Is(err, ErrMalformed) {
			t.Errorf("selection %q: expected ErrMalformed, got %+v and %v", selection, claims, err)
		}
	}
}

func FuzzDecodeClaims(f *testing.F) {
	for _, seed := range []string{
		version1Message, newVersion2Message("|eu42*1|eu42*2!members"), "", "null", `{"v":3}`, `{"v":1,"ids":[null]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		saleID, claims, err := DecodeClaims(text)
		if err != nil {
			if !errors.Is(err, ErrMalformed) || claims != nil {
				t.Fatalf("got %v with %v", err, claims)
			}
			return
		}
		for _, claim := range claims {
			for _, lineItem := range claim.LineItems {
				hasValidIDs := sale.ValidateID(saleID) == nil && sale.ValidateID(lineItem.Item) == nil
				if !hasValidIDs || !claim.IsValid() || claim.ToOrder().Total < lineItem.UnitPrice {
					t.Fatalf("accepted %+v of sale %q", claim, saleID)
				}
			}
		}
	})
}
