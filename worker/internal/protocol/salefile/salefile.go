// Package salefile parses sales and coupons from YAML or JSON, and accepts common variations in their syntax.
package salefile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"seckill/worker/internal/domain/money"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

// MaxBytes is the maximum size of the input.
const MaxBytes = 4 << 20

// ParseSale returns a valid document and its sale's id, or a sale.ValidationError. If knownID is not empty, the id in
// text is optional and must equal knownID.
func ParseSale(text []byte, knownID string) (id string, doc *sale.Document, err error) {
	// Decoding into adminapi.Sale makes the response to a GET a valid input.
	file := adminapi.Sale{Document: sale.NewDocument()}
	d, err := runDecoder(text, &file)
	if err != nil {
		return "", nil, err
	}
	id, doc = cmp.Or(knownID, file.ID), file.ToDocument()
	doc.Currency = money.Currency(strings.ToUpper(strings.TrimSpace(string(doc.Currency))))
	switch {
	case id == "":
		d.addError("id", "is required")
	case file.ID != "" && file.ID != id:
		d.addError("id", "is %q, but the URL names %q; use the same id, or omit the field", file.ID, id)
	}
	// Only a GET response has a revision. Without one, "state: paused" is an attempted edit and must not be ignored.
	fields := getFields(reflect.TypeOf(file))
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if isReadOnly(fields[name]) && d.hasValue(name) && !d.hasValue("revision") {
			d.addError(name, "cannot be set by the document; omit it, and see the live controls in docs/reference/sales.md")
		}
	}
	d.checkEntries(doc)
	if isLikelyMilliseconds(doc.HoldSeconds) {
		d.addError("hold_seconds", "is in seconds, and %d looks like milliseconds; write %d for %s, or %d if %s is intended",
			doc.HoldSeconds, doc.HoldSeconds/1000, time.Duration(doc.HoldSeconds)*time.Millisecond,
			doc.HoldSeconds+1, time.Duration(doc.HoldSeconds)*time.Second)
	}
	for _, err := range []error{sale.ValidateID(id), doc.Validate()} {
		fieldErrors, _ := errors.AsType[sale.ValidationError](err)
		for _, fieldError := range fieldErrors {
			d.addError(fieldError.Field, "%s", fieldError.Message)
		}
	}
	if len(d.fieldErrors) > 0 {
		return "", nil, d.fieldErrors
	}
	return id, doc, nil
}

// checkEntries reports the errors that depend on which fields the text has, which Document.Validate cannot know.
func (d *decoder) checkEntries(doc *sale.Document) {
	const wavesHint = "write 0 if all stock is released in waves"
	for i := range doc.Quotas {
		if path := fmt.Sprintf("quotas[%d].id", i); !d.hasValue(path) {
			d.addError(path, "is required")
		}
		if path := fmt.Sprintf("quotas[%d].stock", i); !d.hasValue(path) {
			d.addError(path, "is required; %s", wavesHint)
		}
	}
	for i, item := range doc.Items {
		if item.Stock == nil && len(item.Quotas) == 0 {
			d.addError(fmt.Sprintf("items[%d].stock", i), "is required, unless the item has quotas; %s", wavesHint)
		}
	}
	for i := range doc.Presales {
		if path := fmt.Sprintf("presales[%d].id", i); !d.hasValue(path) {
			d.addError(path, "is required")
		}
		// Ignoring units would leave the presale without the cap that its author intended.
		if path := fmt.Sprintf("presales[%d].units", i); d.hasValue(path) && !d.hasValue("revision") {
			d.addError(path, `cannot be set by the document; did you mean "max_units"?`)
		}
	}
}

// isLikelyMilliseconds reports whether a valid hold_seconds is a multiple of 30 s when read as milliseconds, and is
// not a whole number of days when read as seconds.
func isLikelyMilliseconds(seconds int) bool {
	return seconds > 0 && seconds <= sale.MaxHoldSeconds && seconds%30_000 == 0 && seconds%86_400 != 0
}

// DecodeStruct fills the struct that target points to, by its JSON tags. Its error is a sale.ValidationError.
func DecodeStruct(text []byte, target any) error {
	_, err := runDecoder(text, target)
	return err
}

func runDecoder(rawBytes []byte, target any) (*decoder, error) {
	text, err := decodeText(rawBytes)
	if err != nil {
		return nil, sale.ValidationError{{Field: rootFieldName, Message: err.Error()}}
	}
	root, err := parseTree(text)
	if err != nil {
		return nil, sale.ValidationError{{Field: rootFieldName, Message: err.Error()}}
	}
	saleDecoder := &decoder{linesByPath: map[string]int{}, truncations: findTruncations(text, root)}
	saleDecoder.decodeValue(root, "", reflect.ValueOf(target).Elem())
	if len(saleDecoder.fieldErrors) > 0 {
		return nil, saleDecoder.fieldErrors
	}
	return saleDecoder, nil
}
