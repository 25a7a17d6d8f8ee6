package salefile_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/salefile"
)

const validYAML = `id: drop
title: 跑鞋 👟
opens_at: 2027-03-01T09:00:00+08:00
closes_at: 2027-03-01T18:00:00Z
currency: EUR
captcha: true
items:
  - id: "042"
    name: EU 42
    price: "129.10"
    stock: 100
`

const validJSON = "{\n\t" +
	`"id": "drop", "title": "跑鞋 \ud83d\udc5f", "opens_at": "2027-03-01T09:00:00+08:00", "description": null,
	"closes_at": "2027-03-01T18:00:00Z", "currency": "EUR", "captcha": true, "invite_only": null,
	"items": [{"id": "042", "name": "EU 42", "price": 129.10, "stock": 100}]}`

func replaceInYAML(oldText, replacement string) string {
	return strings.Replace(validYAML, oldText, replacement, 1)
}

func marshalJSON(t rapid.TB, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestSyntaxVariantsParseToSameSale(t *testing.T) {
	expected := sale.NewDocument()
	expected.Title, expected.Currency, expected.Captcha = "跑鞋 👟", "EUR", true
	expected.OpensAt = time.Date(2027, 3, 1, 9, 0, 0, 0, time.FixedZone("", 8*3600))
	expected.ClosesAt = time.Date(2027, 3, 1, 18, 0, 0, 0, time.UTC)
	expected.Items = []sale.Item{{ID: "042", Name: "EU 42", Price: "129.10", Stock: new(100)}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(validYAML)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean": validYAML, "JSON": validJSON, "BOM": "\ufeff" + validYAML, "JSON with a BOM": "\ufeff" + validJSON,
		"UTF-16": utf16, "CRLF": strings.ReplaceAll(validYAML, "\n", "\r\n"), "markers": "---\n" + validYAML + "---\n",
		"unquoted price and id": strings.ReplaceAll(validYAML, `"`, ""),
		"quoted number":         replaceInYAML("100", `"100"`),
		"lower-case currency":   replaceInYAML("EUR", "eur"),
		"capital in a name":     replaceInYAML("title", "Title"),
		"yes":                   replaceInYAML("true", "Yes"),
		"space for the T":       replaceInYAML("01T09:00:00+08:00", "01 09:00:00 +0800"),
		"short time":            replaceInYAML("2027-03-01T09:00:00+08:00", "2027/3/1 9:00 UTC+8"),
		"UTC":                   replaceInYAML("18:00:00Z", "18:00 UTC"),
		"trailing comments":     strings.ReplaceAll(validYAML, "\n", " # 100 pairs\n"),
		"aligned comments":      strings.ReplaceAll(validYAML, "\n", "   #note\n"),
		"comment after a token": replaceInYAML("EUR", "EUR #euro") + "hold_seconds: 600 #10 minutes\n",
		"comment after quotes":  replaceInYAML("EU 42", `"EU 42" #2`),
		"commented-out field":   replaceInYAML("EU 42\n", "EU 42\n    #name: old\n") + "description: # none\n",
		"anchor with an alias":  replaceInYAML("EU 42", "&name EU 42") + "    <<: {name: *name}\n",
		"empty optional field":  validYAML + "image_url:\n",
		"explicit null":         validYAML + "hold_seconds: null\ninvite_only: ~\n",
		"merged fields":         replaceInYAML("stock: 100", "stock: 100\n    <<: {stock: 1, name: other}"),
	} {
		id, doc, err := salefile.ParseSale([]byte(text), "")
		if err != nil || id != "drop" || marshalJSON(t, doc) != marshalJSON(t, expected) {
			t.Errorf("%s: got %q, %s, %v", name, id, marshalJSON(t, doc), err)
		}
	}
}

func TestValidationErrorNamesFieldAndCause(t *testing.T) {
	exponentialAliases := "items: [&i {waves: [&w {stock: 1}" + strings.Repeat(", *w", 5000) + "]}" +
		strings.Repeat(", *i", 5000) + "]"
	for _, testCase := range []struct{ text, field, cause string }{
		{validYAML + "hold_second: 5\n", "hold_second", `did you mean "hold_seconds"? (line 12)`},
		{replaceInYAML("opens_at", "opensAt"), "opensat", `did you mean "opens_at"?`},
		{replaceInYAML("price", "prize"), "items[0].prize", `did you mean "price"?`},
		{validYAML + "invite_only:\n", "invite_only", "has no value; write true or false, or remove the field (line 12)"},
		{replaceInYAML("currency", "hold_seconds: # to do\ncurrency"), "hold_seconds", "remove the field (line 5)"},
		{replaceInYAML(" 100", ""), "items[0].stock", "has no value; write a whole number"},
		{validYAML + "colour: red\n", "colour", "the fields are captcha, "},
		{replaceInYAML("  - id", "\t- id"), "document", `the line is "\t- id`},
		{replaceInYAML("09:00:00+08:00", "09:00"), "opens_at", "write 2027-03-01T09:00:00Z for UTC"},
		{replaceInYAML("T09:00:00+08:00", ""), "opens_at", "no offset"},
		{replaceInYAML("2027-03-01T09", "01/03/2027 09"), "opens_at", "is not a time"},
		{replaceInYAML("03-01T09", "02-30T09"), "opens_at", "out of range"},
		{replaceInYAML("+08:00", "+24:00"), "opens_at", "out of range"},
		{replaceInYAML("100", "1.000"), "items[0].stock", "whole number"},
		{replaceInYAML("    stock: 100\n", ""), "items[0].stock", "is required"},
		{replaceInYAML("129.10", "129,10"), "items[0].price", "(line 10)"},
		{replaceInYAML("id: drop\n", ""), "id", "is required"},
		{validYAML + "currency: USD\n", "currency", "twice"},
		{strings.Replace(validJSON, `"captcha"`, `"currency"`, 1), "currency", "twice (line 3)"},
		{validYAML + "state: paused\n", "state", "live controls"},
		{replaceInYAML("  - id", "    id"), "items", "must be a list"},
		{replaceInYAML("EU 42", "[new]"), "items[0].name", "in quotes"},
		{validYAML + "---\n" + validYAML, "document", "second document"},
		{replaceInYAML("EU 42", "Gr\xf6\xdfe"), "document", "save it as UTF-8"},
		{`{"title": "a`, "document", "neither JSON nor YAML"},
		{replaceInYAML("👟", "👟 #2: Trail Runner"), "title", `would lose "#2: Trail Runner"`},
		{strings.ReplaceAll(replaceInYAML("👟", "👟  #2"), "\n", "\r\n"), "title", "in quotes (line 2)"},
		{replaceInYAML("EU 42", "Lot # 7"), "items[0].name", `would lose "# 7"`},
		{replaceInYAML("EU 42", "&More shoes"), "items[0].name", `would lose "&More"`},
		{replaceInYAML("EU 42", "!New shoes"), "items[0].name", `would lose "!New"`},
		{validYAML + "description: #1 seller\n", "description", `would lose "#1 seller"`},
		{validYAML + "description: Light\n  and fast #trail\n", "description", `would lose "#trail"`},
		{validYAML + "description: Light, and\n  #1 in tests\n", "description", `would lose "#1 in tests"`},
		{validYAML + "  - {id: b, name: Lot #2, price: 1, stock: 1}\n", "document", "put the text in quotes"},
		{replaceInYAML("👟", "👟: Trail Runner"), "document", "put the text in quotes"},
		{validYAML + "  - {id: b, name: Shoe, red, price: 1, stock: 1}\n", "items[1].red", "a comma ends a value"},
		{validYAML + "hold_seconds: 600000\n", "hold_seconds", "looks like milliseconds; write 600 for 10m0s"},
		{replaceInYAML("2027-03-01T18:00:00Z", "1803924000000"), "closes_at", "is not a time"},
		{replaceInYAML("title: ", "title:\u00a0"), "document", "replace the non-ASCII space"},
		{"// the drop\n" + validJSON, "document", "remove the comment"},
		{"# nothing\n", "document", "is empty"},
		{"[]", "document", "must be fields"},
		{"&a {<<: *a}", "document", "nests"},
		{exponentialAliases, "document", "more than 1000000 values"},
		{strings.Repeat(" ", salefile.MaxBytes+1), "document", "larger than 4 MiB"},
	} {
		_, _, err := salefile.ParseSale([]byte(testCase.text), "")
		fieldErrors, _ := errors.AsType[sale.ValidationError](err)
		if len(fieldErrors) != 1 || fieldErrors[0].Field != testCase.field ||
			!strings.Contains(fieldErrors[0].Message, testCase.cause) {
			t.Errorf("expected %s: …%s…, got %v", testCase.field, testCase.cause, err)
		}
	}
	_, _, err := salefile.ParseSale([]byte(validYAML), "other")
	if err == nil || !strings.Contains(err.Error(), `names "other"`) {
		t.Errorf("a file with another sale's id: got %v", err)
	}
}

func TestGetResponseParsesAsDocument(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		_, doc, err := salefile.ParseSale([]byte(validYAML), "")
		if err != nil {
			t.Fatal(err)
		}
		doc.Description = rapid.StringN(0, 50, -1).Draw(t, "description")
		delay := time.Duration(rapid.Int64Range(0, 1e12).Draw(t, "delay"))
		doc.Items[0].Waves = []sale.Wave{{At: doc.OpensAt.Add(delay), Stock: 1}}
		storedSale := sale.Sale{
			ID: "drop", Document: doc, Revision: 3, Paused: true, Notice: "Back soon",
			Clock: doc.OpensAt, HoldsUntil: doc.ClosesAt,
		}
		view := adminapi.NewSaleView(&storedSale)
		view.Draw = &adminapi.Draw{Stage: "open"}
		_, reparsedDoc, err := salefile.ParseSale([]byte(marshalJSON(t, view)), "drop")
		if err != nil || marshalJSON(t, reparsedDoc) != marshalJSON(t, doc) {
			t.Fatalf("got %s, %v", marshalJSON(t, reparsedDoc), err)
		}
	})
}

func TestEveryDocumentFieldIsDecodedAndDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/reference/sales.md")
	if err != nil {
		t.Fatal(err)
	}
	for field := range reflect.TypeFor[sale.Document]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		var doc sale.Document
		text := marshalJSON(t, map[string]any{name: reflect.Zero(field.Type).Interface()})
		if err := salefile.DecodeStruct([]byte(text), &doc); err != nil {
			t.Error(err)
		}
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/reference/sales.md does not describe %s", name)
		}
	}
}

func TestExampleFilesAreValid(t *testing.T) {
	paths, _ := filepath.Glob("../../../../docs/examples/*.[jy][sa][om][nl]")
	if len(paths) < 2 {
		t.Fatalf("found only %v", paths)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil {
			_, _, err = salefile.ParseSale(text, "")
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}
