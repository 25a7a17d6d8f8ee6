package sale

import (
	"regexp"
	"strings"
	"unicode"

	"seckill/worker/internal/domain/money"
)

// Coupon subtracts an amount or a percentage from the total of up to Uses orders. Its field names are an input of
// ComputeETag.
type Coupon struct {
	Code string
	// AmountOff is in minor units and BasisPointsOff in hundredths of a percent. One of them is zero.
	AmountOff      int64
	BasisPointsOff int64
	Uses           int
	// Used counts the held and paid orders that have the code.
	Used int
	// Active is false for a deactivated coupon, which only existing orders can use.
	Active bool
}

// CouponTerms is the API representation of a coupon.
type CouponTerms struct {
	Code       string `json:"code"`
	AmountOff  string `json:"amount_off,omitempty"`
	PercentOff string `json:"percent_off,omitempty"`
	Uses       int    `json:"uses"`
	// Active, if nil, is true for a new coupon and unchanged for an existing one.
	Active *bool `json:"active,omitempty"`
}

const basisPointScale = 10_000

var couponPattern = regexp.MustCompile(`^[A-Z0-9_-]{1,64}$`)

// NormalizeCouponCode returns the stored spelling of a typed or pasted code. The result exceeds MaxCouponBytes only if
// code does.
func NormalizeCouponCode(code string) string {
	if code == "" {
		return ""
	}
	normalizedCode := strings.Map(func(char rune) rune {
		if unicode.Is(unicode.Pd, char) {
			return '-'
		}
		return unicode.ToUpper(char)
	}, NormalizeText(code))
	if len(normalizedCode) > MaxCouponBytes {
		return code
	}
	return normalizedCode
}

// CheckUsable returns the reason why a new order cannot use the coupon, or "". A nil coupon is an unknown code.
func (c *Coupon) CheckUsable() Reason {
	if c != nil && !c.Active {
		return CouponUnknown
	}
	return c.checkUses()
}

// checkUses is CheckUsable for an existing order, which may use a deactivated coupon.
func (c *Coupon) checkUses() Reason {
	switch {
	case c == nil:
		return CouponUnknown
	case c.Used >= c.Uses:
		return CouponUsedUp
	}
	return ""
}

// ComputeETag returns an entity tag that depends on every field except Used.
func (c Coupon) ComputeETag() string {
	c.Used = 0
	return hashToETag(c)
}

// ToCoupon validates and converts the terms. Its error is a ValidationError.
func (t CouponTerms) ToCoupon(currency money.Currency) (Coupon, error) {
	var fieldErrors ValidationError
	var err error
	coupon := Coupon{Code: NormalizeCouponCode(t.Code), Uses: t.Uses, Active: t.Active == nil || *t.Active}
	if !couponPattern.MatchString(coupon.Code) {
		fieldErrors.addError("code", "must be 1 to 64 letters, digits, '-' or '_', not %q", t.Code)
	}
	fieldErrors.checkRange("uses", t.Uses, 1, MaxStock)
	switch {
	case (t.AmountOff == "") == (t.PercentOff == ""):
		fieldErrors.addError("amount_off", "give either amount_off or percent_off")
	case t.AmountOff != "":
		coupon.AmountOff, err = currency.ParseAmount(t.AmountOff)
		if err != nil {
			fieldErrors.addError("amount_off", "%v", err)
		} else if coupon.AmountOff == 0 {
			fieldErrors.addError("amount_off", "must be more than 0")
		}
	default:
		coupon.BasisPointsOff, err = money.ParseDecimal(t.PercentOff, 2)
		if err != nil || coupon.BasisPointsOff == 0 || coupon.BasisPointsOff > basisPointScale {
			fieldErrors.addError("percent_off",
				"must be more than 0 and at most 100, with up to two decimals, not %q", t.PercentOff)
		}
	}
	return coupon, fieldErrors.toError()
}

// ToTerms is the inverse of CouponTerms.ToCoupon.
func (c *Coupon) ToTerms(currency money.Currency) CouponTerms {
	terms := CouponTerms{Code: c.Code, Uses: c.Uses, Active: new(c.Active)}
	if c.AmountOff > 0 {
		terms.AmountOff = currency.NewFormatter()(c.AmountOff)
	} else {
		terms.PercentOff = strings.TrimSuffix(strings.TrimRight(money.FormatDecimal(c.BasisPointsOff, 2), "0"), ".")
	}
	return terms
}

// ApplyDiscount returns the discounted total, which is at least 0. A percentage discount is rounded half up to a minor
// unit.
func (c *Coupon) ApplyDiscount(total int64) int64 {
	// Quotient and remainder are multiplied separately, because total * BasisPointsOff can overflow.
	percentDiscount := total/basisPointScale*c.BasisPointsOff +
		(total%basisPointScale*c.BasisPointsOff+basisPointScale/2)/basisPointScale
	return max(0, total-percentDiscount-c.AmountOff)
}
