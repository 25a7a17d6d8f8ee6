package sale

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Limits on a document's values, all far above typical use.
const (
	MaxItems         = 2000
	MaxQuotas        = 2000
	MaxQuotasPerItem = 32
	MaxRequiredItems = 200
	MaxPresales      = 20
	MaxLineItems     = 10
	MaxChoices       = 5
	MaxWavesPerItem  = 100
	MaxStock         = 1_000_000_000
	MaxLimitPerBuyer = 1000
	MaxHoldSeconds   = 30 * 24 * 3600
	MaxBuyerBytes    = 128
	MaxCouponBytes   = 64
	// MaxPrice, in minor units, exceeds every amount with 11 integer digits and 3 decimals.
	MaxPrice = 100_000_000_000_000
	// MaxUnpaidOrders is the maximum number of one buyer's orders that may end unpaid in one sale. It bounds the size
	// of a buyer's Redis record, and the number of guesses at a coupon code.
	MaxUnpaidOrders = 20
)

// FieldError describes one invalid field. Field is a path such as "items[0].price".
type FieldError struct {
	Field   string `json:"field"`
	Message string `json:"message"`
}

// ValidationError is the error for invalid input. It lists every invalid field.
type ValidationError []FieldError

func (v ValidationError) Error() string {
	lines := make([]string, len(v))
	for i, fieldError := range v {
		lines[i] = fieldError.Field + ": " + fieldError.Message
	}
	return strings.Join(lines, "; ")
}

func (v *ValidationError) addError(field, format string, args ...any) {
	*v = append(*v, FieldError{field, fmt.Sprintf(format, args...)})
}

func (v ValidationError) toError() error {
	if len(v) == 0 {
		return nil
	}
	return v
}

func (v *ValidationError) checkRange(field string, value, minValue, maxValue int) {
	if value < minValue || value > maxValue {
		v.addError(field, "must be from %d to %d, not %d", minValue, maxValue, value)
	}
}

func (v *ValidationError) checkText(field, value string, isRequired bool, maxCharacters int) {
	if isRequired && strings.TrimSpace(value) == "" {
		v.addError(field, "is required")
	} else if utf8.RuneCountInString(value) > maxCharacters {
		v.addError(field, "must be at most %d characters", maxCharacters)
	}
}

func (v *ValidationError) checkSingleLine(field, value string, isRequired bool, maxCharacters int) {
	v.checkText(field, value, isRequired, maxCharacters)
	if strings.ContainsFunc(value, unicode.IsControl) {
		v.addError(field, "must be one line of text")
	}
}

func (v *ValidationError) checkURL(field, value string) {
	if value == "" {
		return
	}
	v.checkText(field, value, false, 2000)
	if !IsValidURL(value) {
		v.addError(field, "must be an http or https address, not %q", value)
	}
}

func (v *ValidationError) checkTimestamp(field string, value time.Time) {
	if value.IsZero() {
		v.addError(field, "is required")
	} else if value.Unix() <= 0 || value.Year() >= 2286 { // Lua formats 13-digit milliseconds exactly
		v.addError(field, "must be between the years 1970 and 2285")
	}
}

func (v *ValidationError) checkID(field, value string) {
	if !idPattern.MatchString(value) {
		v.addError(field, "must be 1 to 64 letters, digits, '-', '_' or '.', and start with a letter or digit, not %q", value)
	}
}

// idPattern is restrictive because ids appear unescaped in URL paths, Redis keys and records.
var idPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// ValidateID checks a sale's id.
func ValidateID(id string) error {
	var fieldErrors ValidationError
	fieldErrors.checkID("id", id)
	return fieldErrors.toError()
}

// IsValidURL reports whether text is an absolute http or https URL.
func IsValidURL(text string) bool {
	parsedURL, err := url.Parse(text)
	return err == nil && (parsedURL.Scheme == "http" || parsedURL.Scheme == "https") && parsedURL.Hostname() != ""
}

// IsValidBuyer reports whether buyer is 1 to MaxBuyerBytes bytes of UTF-8.
func IsValidBuyer(buyer string) bool {
	return buyer != "" && len(buyer) <= MaxBuyerBytes && utf8.ValidString(buyer)
}

// Validate returns a ValidationError if any field of the document is invalid.
func (d *Document) Validate() error {
	var fieldErrors ValidationError
	fieldErrors.checkText("title", d.Title, true, 200)
	fieldErrors.checkText("description", d.Description, false, 5000)
	fieldErrors.checkURL("image_url", d.ImageURL)
	fieldErrors.checkURL("login_url", d.LoginURL)
	fieldErrors.checkURL("checkout_url", d.CheckoutURL)
	fieldErrors.checkTimestamp("opens_at", d.OpensAt)
	fieldErrors.checkTimestamp("closes_at", d.ClosesAt)
	if !d.ClosesAt.IsZero() && !d.ClosesAt.After(d.OpensAt) {
		fieldErrors.addError("closes_at", "must be after opens_at")
	}
	_, isKnownCurrency := d.Currency.GetDecimals()
	if !isKnownCurrency {
		fieldErrors.addError("currency", "must be an ISO 4217 code in upper case, such as EUR, not %q", d.Currency)
	}
	fieldErrors.checkRange("limit_per_buyer", d.LimitPerBuyer, 1, MaxLimitPerBuyer)
	fieldErrors.checkRange("hold_seconds", d.HoldSeconds, 1, MaxHoldSeconds)
	fieldErrors.checkRange("max_lapsed_holds", d.MaxLapsedHolds, 1, MaxUnpaidOrders)
	fieldErrors.checkRange("fallback_percent", d.FallbackPercent, 0, 100)
	d.validateWaitlist(&fieldErrors)
	if d.MaxLineItems != 0 {
		fieldErrors.checkRange("max_line_items", d.MaxLineItems, 1, MaxLineItems)
	}
	d.validatePresales(&fieldErrors)
	d.validateQuotasAndItems(&fieldErrors)
	return fieldErrors.toError()
}

// ValidateNewDraw rejects a new draw whose draw_at is not after now, because it would have no entries.
func (d *Document) ValidateNewDraw(now time.Time) error {
	var fieldErrors ValidationError
	if !d.DrawAt.IsZero() && !d.DrawAt.After(now) {
		fieldErrors.addError("draw_at", "must be in the future for a new draw, got %s", d.DrawAt.Format(time.RFC3339))
	}
	return fieldErrors.toError()
}

func (d *Document) validateWaitlist(fieldErrors *ValidationError) {
	fieldErrors.checkRange("max_waiting", d.MaxWaiting, 1, MaxEntries)
	fieldErrors.checkRange("max_open_holds", d.MaxOpenHolds, 0, MaxStock)
	fieldErrors.checkRange("holds_per_second", d.HoldsPerSecond, 0, 1_000_000)
	if d.WaitingListAfterSellOut && !d.WaitingList && d.DrawAt.IsZero() {
		fieldErrors.addError("waiting_list_after_sell_out", "requires waiting_list or draw_at")
	}
	fieldErrors.checkSingleLine("draw_beacon", d.DrawBeacon, false, 500)
	switch {
	case d.DrawAt.IsZero() && d.DrawBeacon != "":
		fieldErrors.addError("draw_beacon", "needs draw_at")
	case !d.DrawAt.IsZero() && (!d.DrawAt.After(d.OpensAt) || !d.DrawAt.Before(d.ClosesAt)):
		fieldErrors.addError("draw_at", "must be after opens_at and before closes_at")
	}
}
