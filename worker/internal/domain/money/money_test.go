package money

import (
	"math/rand/v2"
	"testing"
)

func TestParseAmountReturnsMinorUnits(t *testing.T) {
	for _, testCase := range []struct {
		currency Currency
		amount   string
		expected int64
	}{
		{"EUR", "129", 12900},
		{"EUR", "129.1", 12910},
		{"EUR", "0.05", 5},
		{"JPY", "1200", 1200},
		{"JPY", "1200.00", 1200},
		{"KWD", "1.000", 1000},
		{"KWD", "99999999999.999", 99_999_999_999_999},
	} {
		actual, err := testCase.currency.ParseAmount(testCase.amount)
		if err != nil || actual != testCase.expected {
			t.Errorf("%+v: got %d (error: %v)", testCase, actual, err)
		}
	}
}

func TestParseAmountRejectsInvalidOrAmbiguousText(t *testing.T) {
	for currency, amounts := range map[Currency][]string{
		"EUR": {"", "-1", "+1", "1,50", "1.", ".5", " 1", "1e3", "1.005", "1.000", "100000000000"},
		"JPY": {"1.5", "1.000"},
		"KWD": {"1.0005"},
	} {
		for _, amount := range amounts {
			if actual, err := currency.ParseAmount(amount); err == nil {
				t.Errorf("%q in %s: expected an error, got %d", amount, currency, actual)
			}
		}
	}
}

func TestGetDecimalsReportsUnknownCurrency(t *testing.T) {
	for _, currency := range []Currency{"", "eur", "XXX"} {
		if _, isKnown := currency.GetDecimals(); isKnown {
			t.Errorf("%q is reported as a known currency", currency)
		}
	}
}

func TestFormatterPadsToCurrencyDecimals(t *testing.T) {
	for currency, expected := range map[Currency]string{"JPY": "5", "EUR": "0.05", "KWD": "0.005"} {
		if actual := currency.NewFormatter()(5); actual != expected {
			t.Errorf("%s: expected %q, got %q", currency, expected, actual)
		}
	}
}

func TestFormatAndParseRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		// The shift varies the number of digits.
		expected, decimals := random.Int64N(1e11)>>random.IntN(37), random.IntN(4)
		text := FormatDecimal(expected, decimals)
		if actual, err := ParseDecimal(text, decimals); err != nil || actual != expected {
			t.Fatalf("%q with %d decimals: expected %d, got %d (error: %v)", text, decimals, expected, actual, err)
		}
	}
}
