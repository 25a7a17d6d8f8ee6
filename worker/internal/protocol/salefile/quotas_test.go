package salefile_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/salefile"
)

const conventionYAML = `id: convention
title: Convention
opens_at: 2027-03-01T12:00:00+09:00
closes_at: 2027-03-08T12:00:00+09:00
currency: EUR
limit_per_buyer: 4
max_line_items: 10
quotas:
  - {id: sat, name: Saturday, stock: 20000, waves: [{at: 2027-03-02T12:00:00+09:00, stock: 5000}]}
  - {id: sun, name: Sunday, stock: 25000}
items:
  - {id: sat-pass, name: Saturday pass, price: 60.00, quotas: [sat]}
  - {id: sun-pass, name: Sunday pass, price: 60.00, quotas: [sun]}
  - {id: weekend, name: Weekend pass, price: 100.00, quotas: [sat, sun]}
  - {id: vip, name: VIP weekend, price: 250.00, quotas: [sat, sun], stock: 200, limit_per_buyer: 2}
  - {id: shirt, name: T-shirt, price: 20.00, stock: 500, requires: [weekend, vip], limit_per_buyer: 3}
presales:
  - {id: members, opens_at: 2027-02-28T12:00:00+09:00, max_units: 5000}
`

func TestQuotasAndPresalesSurviveGetAndPut(t *testing.T) {
	id, doc, err := salefile.ParseSale([]byte(conventionYAML), "")
	if err != nil {
		t.Fatal(err)
	}
	expectedItem := sale.Item{
		ID: "vip", Name: "VIP weekend", Price: "250.00", Quotas: []string{"sat", "sun"}, Stock: new(200), LimitPerBuyer: 2,
	}
	if !reflect.DeepEqual(doc.Items[3], expectedItem) || doc.Items[2].Stock != nil || !doc.Items[4].IsAddOn() ||
		doc.Quotas[0].CountTotalStock() != 25000 || doc.Presales[0].MaxUnits != 5000 || doc.MaxLineItems != 10 {
		t.Fatalf("got %s", marshalJSON(t, doc))
	}
	view := adminapi.NewSaleView(&sale.Sale{ID: id, Document: doc, Revision: 1, Clock: doc.OpensAt})
	_, reparsedDoc, err := salefile.ParseSale([]byte(marshalJSON(t, view)), id)
	if err != nil || marshalJSON(t, reparsedDoc) != marshalJSON(t, doc) {
		t.Fatalf("got %s, %v", marshalJSON(t, reparsedDoc), err)
	}
}

func TestQuotaAndPresaleErrorsNameFieldAndLine(t *testing.T) {
	for _, testCase := range []struct{ oldText, replacement, field, cause string }{
		{", stock: 25000", "", "quotas[1].stock", "is required; write 0 if all stock is released in waves (line 10)"},
		{"items:\n  -", "  - {stock: 1}\nitems:\n  -", "quotas[2].id", "is required (line 11)"},
		{"items:\n  -", "  - {id: sun, stock: 1}\nitems:\n  -", "quotas[2].id", "used twice (line 11)"},
		{", quotas: [sun]", "", "items[1].stock", "unless the item has quotas"},
		{"quotas: [sun]", "quotas: []", "items[1].stock", "(line 13)"},
		{"quotas: [sun]", "quotas: [mon]", "items[1].quotas[0]", `no quota "mon" (line 13)`},
		{"quotas: [sun]", "quotas: [sun, sun]", "items[1].quotas[1]", "listed twice (line 13)"},
		{"quotas: [sun]", "quotas: sun", "items[1].quotas", "write [sun] (line 13)"},
		{"quotas: [sun]", "quota: [sun]", "items[1].quota", `did you mean "quotas"?`},
		{"[weekend, vip]", "[weekend, VIP]", "items[4].requires[1]", `no item "VIP" (line 16)`},
		{"stock: 200,", "requires: [shirt],", "items[3].requires", "vip requires shirt requires vip (line 15)"},
		{"stock: 200,", "min_quantity: 3,", "items[3].min_quantity", "got 3 (line 15)"},
		{"max_line_items: 10", "max_line_items: 11", "max_line_items", "not 11 (line 7)"},
		{"id: members, ", "", "presales[0].id", "is required (line 18)"},
		{"opens_at: 2027-02-28T12:00:00+09:00, ", "", "presales[0].opens_at", "(line 18)"},
		{"02-28", "03-01", "presales[0].opens_at", "before the sale's opens_at (line 18)"},
		{"max_units", "units", "presales[0].units", `did you mean "max_units"? (line 18)`},
	} {
		text := strings.Replace(conventionYAML, testCase.oldText, testCase.replacement, 1)
		_, _, err := salefile.ParseSale([]byte(text), "")
		fieldErrors, _ := errors.AsType[sale.ValidationError](err)
		if len(fieldErrors) != 1 || fieldErrors[0].Field != testCase.field ||
			!strings.Contains(fieldErrors[0].Message, testCase.cause) {
			t.Errorf("expected %s: …%s…, got %v", testCase.field, testCase.cause, err)
		}
	}
}
