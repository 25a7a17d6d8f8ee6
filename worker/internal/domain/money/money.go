// Package money parses and formats amounts in the minor unit of a currency.
package money

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Currency is an ISO 4217 code. Amounts are integers in its minor unit.
type Currency string

// currenciesByDecimals groups the ISO 4217 codes by their number of decimal digits.
var currenciesByDecimals = map[int][]string{
	0: strings.Fields("BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF"),
	3: strings.Fields("BHD IQD JOD KWD LYD OMR TND"),
	2: strings.Fields(`AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BRL BSD BTN BWP
		BYN BZD CAD CDF CHF CNY COP CRC CUP CVE CZK DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD
		GTQ GYD HKD HNL HTG HUF IDR ILS INR IRR JMD KES KGS KHR KPW KYD KZT LAK LBP LKR LRD LSL MAD MDL MGA
		MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD PAB PEN PGK PHP PKR PLN QAR RON
		RSD RUB SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SVC SYP SZL THB TJS TMT TOP TRY TTD TWD TZS
		UAH USD UYU UZS VED VES WST XCD XCG YER ZAR ZMW ZWG`),
}

// GetDecimals returns the currency's number of decimals, and whether the code is known.
func (c Currency) GetDecimals() (int, bool) {
	for _, decimals := range []int{0, 3, 2} {
		if slices.Contains(currenciesByDecimals[decimals], string(c)) {
			return decimals, true
		}
	}
	return 0, false
}

// ParseAmount converts an amount such as "129.00" to minor units.
func (c Currency) ParseAmount(amount string) (int64, error) {
	decimals, _ := c.GetDecimals()
	return ParseDecimal(amount, decimals)
}

// NewFormatter returns a function that formats minor units as an amount such as "129.00".
func (c Currency) NewFormatter() func(minorUnits int64) string {
	decimals, _ := c.GetDecimals()
	return func(minorUnits int64) string { return FormatDecimal(minorUnits, decimals) }
}

// decimalPattern allows 11 integer digits, so that an amount with 3 decimals times the maximum quantity fits an int64.
var decimalPattern = regexp.MustCompile(`^([0-9]{1,11})(?:\.([0-9]+))?$`)

// ParseDecimal converts text to an integer scaled by 10^decimals.
func ParseDecimal(text string, decimals int) (int64, error) {
	submatches := decimalPattern.FindStringSubmatch(text)
	if submatches == nil {
		return 0, fmt.Errorf("%q is not an amount: write up to 11 digits and a decimal point, like %q",
			text, FormatDecimal(12900, decimals))
	}
	fraction := strings.TrimRight(submatches[2], "0")
	// In a currency with fewer than 3 decimals, the point in "1.000" may be a thousands separator.
	if len(fraction) > decimals || (len(submatches[2]) > decimals && len(submatches[2]) >= 3) {
		return 0, fmt.Errorf("%q has more than %d decimals", text, decimals)
	}
	return strconv.ParseInt(submatches[1]+fraction+strings.Repeat("0", decimals-len(fraction)), 10, 64)
}

// FormatDecimal is the inverse of ParseDecimal.
func FormatDecimal(value int64, decimals int) string {
	digits := strconv.FormatInt(value, 10)
	if decimals == 0 {
		return digits
	}
	digits = strings.Repeat("0", max(0, decimals+1-len(digits))) + digits
	return digits[:len(digits)-decimals] + "." + digits[len(digits)-decimals:]
}
