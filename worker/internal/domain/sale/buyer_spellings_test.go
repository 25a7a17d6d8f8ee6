package sale

import (
	"slices"
	"testing"
)

func TestBuyerSpellingsAppendsNormalizedAndCanonicalForms(t *testing.T) {
	for text, expectedAlternatives := range map[string][]string{
		"Alice":                        nil,
		"auth0|Ann@Example.org":        nil,
		"2027-01-05":                   nil,
		"203.10.113.200":               nil,
		"-12025550143":                 nil,
		"+12025550143":                 nil,
		" ａｎｎ\u200b":                   {"ann"},
		"Two@Example.ORG":              {"two@example.org"},
		"mailto:ann@example.org":       {"ann@example.org"},
		`"Lee, Ann" <Ann@example.org>`: {"Ann@example.org", "ann@example.org"},
		"(202) 555-0143":               {"2025550143"},
		"138-0013-8000":                {"13800138000"},
		"+44 (0)20 7946 0958":          {"+442079460958"},
		"\u202a＋１\u00a0202\u2011555\u20110143\u202c": {"+1 202\u2010555\u20100143", "+12025550143"},
	} {
		expected := append([]string{text}, expectedAlternatives...)
		if actual := ListBuyerSpellings(text); !slices.Equal(actual, expected) {
			t.Errorf("BuyerSpellings(%q) = %q, expected %q", text, actual, expected)
		}
	}
	for _, text := range []string{"", "zo\xeb"} {
		if actual := ListBuyerSpellings(text); len(actual) > 0 {
			t.Errorf("BuyerSpellings(%q) = %q, expected none", text, actual)
		}
	}
}
