package sale

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// E.164 allows at most maxPhoneDigits.
	minPhoneDigits, maxPhoneDigits = 7, 15
	// Fewer digits that are joined by hyphens alone are more likely a date or a composite id.
	minHyphenatedPhoneDigits = 10
)

var (
	emailPattern   = regexp.MustCompile(`^[^\s@<>,;:"|]+@[^\s@<>,;:"|]+\.[^\s@<>,;:"|]+$`)
	mailboxPattern = regexp.MustCompile(`^(?:(?:"[^"]*"|[^<>@])*<(?i:mailto:)?([^<>]+)>|(?i:mailto:)(.+))$`)
)

// ListBuyerSpellings returns the distinct buyer ids that typed or pasted text can represent: the text itself, its
// normalised form, the bare address of a mailbox such as "Ann <ann@example.org>", and last the canonical form of an
// e-mail address (lower case) or a phone number (no separators). Spellings that fail IsValidBuyer are omitted.
func ListBuyerSpellings(text string) []string {
	normalizedText := text
	if !IsASCIIWord(text) {
		normalizedText = NormalizeText(text)
	}
	bareAddress := ExtractEmailAddress(normalizedText)
	canonicalBuyer := bareAddress
	if IsEmailAddress(bareAddress) {
		canonicalBuyer = strings.ToLower(bareAddress)
	} else if number, isPhone := ParsePhoneNumber(bareAddress); isPhone {
		canonicalBuyer = number
	}
	var spellings []string
	for _, spelling := range [...]string{text, normalizedText, bareAddress, canonicalBuyer} {
		if IsValidBuyer(spelling) && utf8.ValidString(text) && !slices.Contains(spellings, spelling) {
			spellings = append(spellings, spelling)
		}
	}
	return spellings
}

// IsASCIIWord reports whether text consists only of printable ASCII characters other than space.
func IsASCIIWord(text string) bool {
	return !strings.ContainsFunc(text, func(char rune) bool { return char <= ' ' || char > '~' })
}

// IsEmailAddress reports whether text has the form local@domain.tld.
func IsEmailAddress(text string) bool {
	return strings.Contains(text, "@") && emailPattern.MatchString(text)
}

// ExtractEmailAddress returns the address in "Name <address>" or "mailto:address", and any other text unchanged.
func ExtractEmailAddress(text string) string {
	if !strings.Contains(text, "@") || !strings.ContainsAny(text, "<:") {
		return text
	}
	match := mailboxPattern.FindStringSubmatch(text)
	if match == nil || !IsEmailAddress(match[1]+match[2]) {
		return text
	}
	return match[1] + match[2]
}

// ParsePhoneNumber returns a phone number's digits, after its plus sign if it has one. It adds no country code.
func ParsePhoneNumber(text string) (number string, isPhone bool) {
	text = strings.TrimPrefix(text, "tel:")
	isInternational := strings.HasPrefix(strings.TrimPrefix(text, "("), "+")
	digits := make([]byte, 0, maxPhoneDigits+1)
	minDigits := minHyphenatedPhoneDigits
	if isInternational {
		// "(0)" is the trunk prefix, which is not dialled after a country code.
		text = strings.Replace(strings.Replace(text, "+", "", 1), "(0)", "", 1)
	}
	if isInternational || strings.ContainsAny(text, " (") {
		minDigits = minPhoneDigits
	}
	for _, char := range text {
		switch {
		case char >= '0' && char <= '9':
			digits = append(digits, byte(char))
		case char == ' ' || char == '(' || char == ')':
		case len(digits) > 0 && (unicode.Is(unicode.Dash, char) || isInternational && (char == '.' || char == '/')):
		default:
			return "", false
		}
	}
	if len(digits) < minDigits || len(digits) > maxPhoneDigits {
		return "", false
	}
	if isInternational {
		return "+" + string(digits), true
	}
	return string(digits), true
}
