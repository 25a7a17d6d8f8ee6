package sale

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// NormalizeText returns typed or pasted text in the form in which it is compared: NFKC, without format characters
// such as direction marks and zero-width spaces, and without surrounding white space.
func NormalizeText(text string) string {
	return strings.TrimSpace(strings.Map(func(char rune) rune {
		if unicode.Is(unicode.Cf, char) {
			return -1
		}
		return char
	}, norm.NFKC.String(text)))
}
